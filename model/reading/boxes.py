"""Many boxes at once, as rows of left, top, right and bottom."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from digitlab.model.arrays import Array


def of_pieces(inked: Array, least: int = 1) -> Array:
    """Return a box around each connected piece of at least so many pixels."""
    pieces, _ = ndimage.label(inked, np.ones((3, 3), bool))
    slices = filter(None, ndimage.find_objects(pieces))
    corners = np.array([[x.start, y.start, x.stop, y.stop] for y, x in slices], float)
    return corners.reshape(-1, 4)[np.bincount(pieces[inked])[1:] >= least]


def middles(boxes: Array) -> Array:
    halfway: Array = (boxes[..., :2] + boxes[..., 2:]) / 2
    return halfway


def extents(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def grown(boxes: Array, margins: Array | float) -> Array:
    wider: Array = boxes + np.multiply.outer(margins, (-1, -1, 1, 1))
    return wider


def around(boxes: Array) -> Array:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def shared_areas(some: Array, others: Array) -> Array:
    sides = np.minimum(some[:, 2:], others[:, 2:]) - np.maximum(some[:, :2], others[:, :2])
    areas: Array = sides.clip(0).prod(axis=1)
    return areas


def touching(some: Array, others: Array) -> tuple[Array, Array]:
    """Return the places of each pair that overlaps. Of many, only neighbours in the longer direction are compared."""
    if len(some) * len(others) < 2_000:
        one, other = np.nonzero(((some[:, None, :2] < others[:, 2:]) & (others[:, :2] < some[:, None, 2:])).all(axis=2))
        return one, other
    along = int(np.ptp(others[:, :2], axis=0).argmax())
    order = np.argsort(others[:, along])
    firsts = np.searchsorted(np.maximum.accumulate(others[order, along + 2]), some[:, along])
    counts = (np.searchsorted(others[order, along], some[:, along + 2]) - firsts).clip(0)
    one = np.repeat(np.arange(len(some)), counts)
    other = order[np.arange(len(one)) - np.repeat(counts.cumsum() - counts - firsts, counts)]
    for axis in (1 - along, along):
        meet = (some[one, axis] < others[other, axis + 2]) & (others[other, axis] < some[one, axis + 2])
        one, other = one[meet], other[meet]
    return one, other


def turned(shares: Sequence[float], rotation: int) -> Sequence[float]:
    """Return where a box, in shares of its picture's sides, lies once that is turned clockwise."""
    for _ in range(rotation % 360 // 90):
        left, top, right, bottom = shares
        shares = 1 - bottom, left, 1 - top, right
    return shares
