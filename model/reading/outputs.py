"""What the finder takes and what it gives: the one agreement between training it and reading with it."""

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_CLASSES

SIGNS, EQUALS, OTHER = tuple(".,-+/:"), "=", "?"
CLASSES = (*DIGIT_CLASSES, *SIGNS, EQUALS, OTHER)

# Heights of writing, in pixels. It has learnt to pass over what is much smaller or larger.
SMALLEST, BEST_SIZE, LARGEST = 13, 26, 50

CELL = 8  # The network has one column of outputs for each cell of so many pixels square,
SPOT = 4  # which holds these channels for each of the cell's four spots:
CENTRE = 0  # Is the middle of a character here?
OFFSET = slice(1, 3)  # From here to the middle of the character whose ink this is: x and y, in cells.
EXTENT = slice(3, 6)  # The logarithms of its width, its height and the height of its writing, by BEST_SIZE.
JOINS = slice(6, 8)  # Does its number go on to the left, and to the right?
INK = slice(8, 12)  # Is there writing in each quarter of the spot?
TURNS = slice(12, 16)  # How many quarter turns to the left make it upright?
CLASS = slice(16, 16 + len(CLASSES))
CHANNELS = CLASS.stop


def contrast(grey: Array) -> Array:
    """Return how much darker than its surroundings each pixel is, by their spread. Blank paper fills the last cells."""
    darkness = _local_mean(grey, 7) - grey
    spread = np.sqrt(_local_mean(darkness * darkness, 13).clip(0))
    seen = np.zeros([length + -length % CELL for length in grey.shape], np.float32)
    np.divide(darkness, 2 * spread + 2, out=seen[: len(grey), : grey.shape[1]])
    return seen


def _local_mean(values: Array, spots: int) -> Array:
    picture = Image.fromarray(values)
    means = ndimage.uniform_filter(np.asarray(picture.reduce(SPOT)), spots, mode="reflect")
    whole = (0, 0, picture.width / SPOT, picture.height / SPOT)
    return np.asarray(Image.fromarray(means).resize(picture.size, Image.Resampling.BILINEAR, whole))


def by_spot(z: Array) -> Array:
    """Turn the network's (cell rows, channels × 4, cell columns) into (channels, rows, columns) of spots."""
    rows, _, columns = z.shape
    return z.reshape(rows, -1, 2, 2, columns).transpose(1, 0, 2, 4, 3).reshape(-1, 2 * rows, 2 * columns)
