"""One character's ink, without the paper, the ruling or its neighbours."""

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array
from digitlab.model.reading import boxes
from digitlab.model.reading.finder import Look
from digitlab.model.reading.outputs import CELL, SPOT
from digitlab.model.reading.picture import Picture

SIDE, WIDEST_PEN = 56, 21  # In pixels of the cutout.
MARGIN = 0.14  # The finder's box may be a little off.
MOSTLY = 0.7  # A connected line goes whole to the character that has this share of it. For a stroke, half is enough.


class _Window:
    """The part of the picture around a box. `x` and `y` say where its columns and rows lie."""

    def __init__(self, box: Array, size: tuple[int, int]) -> None:
        region = boxes.grown(box, MARGIN * boxes.extents(box).max())
        self.corner = region[:2].clip(0, np.subtract(size, 1))
        self.end = region[2:].clip(self.corner + 1, size)
        extent = self.end - self.corner
        self.counts = np.rint(extent * SIDE / extent.max()).clip(3).astype(int)
        self.step = extent / self.counts
        self.x, self.y = (self.corner[axis] + (np.arange(self.counts[axis]) + 0.5) * self.step[axis] for axis in (0, 1))

    def of_image(self, image: Image.Image, resampling: Image.Resampling) -> Array:
        return np.asarray(image.resize(tuple(self.counts.tolist()), resampling, (*self.corner, *self.end)))

    def of_map(self, values: Array, look: Look, pixels_per_value: int) -> Array:
        columns = ((self.x - look.origin[0]) * look.scale[0] / pixels_per_value).astype(int)
        rows = ((self.y - look.origin[1]) * look.scale[1] / pixels_per_value).astype(int)
        part: Array = values.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        return part


def cut_out(picture: Picture, box: Array, look: Look | None, neighbours: Array) -> tuple[Array, Array]:
    """Return the ink from 0 to 1, cropped, and its box. With no `look`, all that is dark in the box counts."""
    window = _Window(box, picture.grey.size)
    grey = window.of_image(picture.grey, Image.Resampling.BILINEAR).astype(np.float32)
    darkness = ndimage.grey_closing(grey, (WIDEST_PEN, WIDEST_PEN)) - grey
    if look and not picture.strokes:
        darkness *= (3 * window.of_map(look.ink, look, SPOT // 2)).clip(max=1)
    full = max(np.sort(darkness, axis=None)[int(0.97 * darkness.size)], 0.3 * darkness.max(), 1e-3)
    ink = (darkness / full * 1.7 - 0.2).clip(0, 1)
    if look and len(neighbours):
        own = ink * _is_own(picture, window, ink, look, boxes.middles(np.vstack([box, neighbours])))
        ink = own if own.max() >= 0.5 else ink
    if ink.max() < 0.5:
        return np.ones((1, 1), np.float32), box
    (top, bottom), (left, right) = (np.flatnonzero((ink >= 0.5).any(axis=axis))[[0, -1]] for axis in (1, 0))
    corners = window.corner + np.array([(left, top), (right + 1, bottom + 1)]) * window.step
    return ink[top : bottom + 1, left : right + 1].astype(np.float32), corners.ravel()


def _is_own(picture: Picture, window: _Window, ink: Array, look: Look, middles: Array) -> Array:
    """Tell for each pixel whether it belongs to the first of the middles. The finder points from ink to its middle."""
    across, down = (window.of_map(look.offsets[axis], look, SPOT) * CELL / look.scale[axis] for axis in (0, 1))
    apart = [(window.x + across - x) ** 2 + (window.y[:, None] + down - y) ** 2 for x, y in middles.tolist()]
    pointed_at = apart[0] <= np.min(apart[1:], axis=0)
    if picture.strokes:
        parts = window.of_image(picture.strokes, Image.Resampling.NEAREST)
    else:
        parts, _ = ndimage.label(ink > 0.3, np.ones((3, 3), bool))
    share = (np.bincount(parts.ravel(), pointed_at.ravel()) / np.bincount(parts.ravel()).clip(1))[parts]
    own = (parts > 0) & ((share > (0.5 if picture.strokes else MOSTLY)) | (pointed_at & (share > 1 - MOSTLY)))
    return ndimage.maximum_filter(own, 3)
