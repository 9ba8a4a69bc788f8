"""From one mark's ink to an image like MNIST's: in a box of 20 pixels, with an even pen, centred by mass."""

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array

SIDE, BOX = 28, 20
PEN_WIDTH = 2.4  # About the mean in MNIST, in its pixels.
FINE = 3  # The pen is evened out at three times the final resolution.
_SHRINK = np.eye(SIDE, dtype=np.float32).repeat(FINE, axis=1) / FINE


def normalize(ink: Array, pen_width: float = PEN_WIDTH) -> Array:
    """Return 28×28 float32, given ink that is cropped to its bounds."""
    pen, wanted = stroke_width(ink), pen_width * FINE
    extent = max(ink.shape)
    # It is the pen's path, not the outline of the ink, that gets the same size every time.
    scale = (BOX * FINE - wanted) / max(extent - pen, extent * 0.7)
    rows, columns = (max(1, round(length * scale)) for length in ink.shape)
    scaled = np.asarray(Image.fromarray(ink).resize((columns, rows), Image.Resampling.BILINEAR))
    pen *= scale

    margin = int(wanted / 2) + 2
    inked = np.zeros((rows + 2 * margin, columns + 2 * margin), bool)
    inked[margin:-margin, margin:-margin] = scaled >= min(0.5, 0.35 * pen, scaled.max())
    return _centre(_widen(inked, (wanted - max(pen, 1.4)) / 2))


def stroke_width(ink: Array) -> float:
    """A line's area is its width times half of its outline."""
    padded = np.zeros((ink.shape[0] + 2, ink.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = ink
    down, across = padded[1:] - padded[:-1], padded[:, 1:] - padded[:, :-1]
    outline = np.sqrt((down[:, 1:] + down[:, :-1]) ** 2 + (across[1:] + across[:-1]) ** 2).sum() / 2
    return float(2 * ink.sum() / outline)


def _widen(inked: Array, amount: float) -> Array:
    """Move the outline outwards, or inwards by a negative amount. Thin lines keep their middle."""
    if amount >= 0:
        return np.asarray(np.clip(amount + 1.2 - ndimage.distance_transform_edt(~inked), 0, 1))
    depth = ndimage.distance_transform_edt(inked)
    deepest_nearby = ndimage.maximum_filter(depth, 4 * FINE + 1)
    return np.asarray(np.clip(depth - np.minimum(-amount, (deepest_nearby - FINE).clip(min=0)), 0, 1))


def _centre(fine: Array) -> Array:
    size = SIDE * FINE
    fine, shifts = fine[:size, :size], []  # A blot's margin may be a little too wide.
    for mass in (fine.sum(axis=1), fine.sum(axis=0)):
        middle = mass @ np.arange(len(mass)) / mass.sum()
        # MNIST's centre of mass is on pixel 14 of 0 to 27. Ink is never pushed out of the frame for it.
        shifts.append(min(max(round(14.5 * FINE - 0.5 - middle), 0), size - len(mass)))
    frame = np.zeros((size, size), np.float32)
    frame[shifts[0] :, shifts[1] :][: len(fine), : fine.shape[1]] = fine
    shrunk: Array = _SHRINK @ frame @ _SHRINK.T
    return shrunk
