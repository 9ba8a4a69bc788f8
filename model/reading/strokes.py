"""From the strokes of a pen to a picture."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError, LimitError
from digitlab.model.reading import boxes
from digitlab.model.reading.picture import MOST_MARKS, Picture, check_count

Strokes = Sequence[Sequence[Sequence[float]]] | Sequence[Array]

MOST_POINTS = 100_000
LARGEST_COORDINATE = 1e15
STROKE_HEIGHT = 64  # In pixels, for a typical stroke.
MOST_PIXELS = 4_000_000
PEN, MARGIN = 0.06, 0.35  # As shares of that height.


class _Frame(NamedTuple):
    """The strokes that are `kept` lie in a picture of this `size`, from the corner `low`. Most are a `unit` tall."""

    points: Array
    starts: Array
    kept: Array
    unit: float
    pixel: float
    low: Array
    size: tuple[int, int]


def draw(strokes: Strokes) -> Picture:
    """`strokes` is [[[x, y], ...], ...] in any unit, with y pointing down."""
    if (count := sum(map(len, strokes))) > MOST_POINTS:
        raise LimitError(f"The drawing has {count:,} points. The limit is {MOST_POINTS:,}.")
    if not count:
        return Picture(Image.new("L", (1, 1)), (0, 0, 1, 1), Image.new("I", (1, 1)))
    points, starts, kept, unit, pixel, low, size = _frame(strokes)
    canvas = Image.new("I", size)
    pen, pen_width, ends = ImageDraw.Draw(canvas), max(2, round(PEN * unit / pixel)), [*starts[1:], count]
    for number in kept.tolist():
        path = np.rint((points[starts[number] : ends[number]] - low) / pixel).ravel().tolist()
        pen.line(path + path[-2:], fill=number + 1, width=pen_width)
        for end in (path[:2], path[-2:]):
            pen.circle(end, pen_width / 2, fill=number + 1)
    inked = np.asarray(canvas) > 0
    if len(kept) > MOST_MARKS:  # Known without the slow part.
        check_count(int(np.sum(boxes.extents(boxes.of_pieces(inked))[:, 1] > 0.6 * unit / pixel)))
    grey = Image.fromarray(~inked).convert("L")
    x, y = (low - pixel / 2).tolist()
    return Picture(grey, (x, y, canvas.width * pixel, canvas.height * pixel), canvas, pen_width)


def pixels_for(strokes: Strokes) -> int:
    """Return how large a picture they make, which is what reading them costs."""
    return prod(_frame(strokes).size) if any(map(len, strokes)) else 0


def _frame(strokes: Strokes) -> _Frame:
    points, starts = _gather(strokes)
    lows, highs = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    sizes = ((highs - lows) / (4, 1)).max(axis=1)  # An underline says little about the size of the writing.
    votes = (ordered := np.sort(sizes)).cumsum()  # Tall strokes count for more, so that dots cannot outvote digits.
    typical = ordered[votes.searchsorted(votes[-1] / 2)]
    unit = max(float(typical or np.ptp(points, axis=0).max() or 1), 1e-100)

    # A stray tap far away must not shrink the writing to nothing.
    main = sizes >= unit / 20 if typical else sizes == 0
    near = (lows >= lows[main].min(axis=0) - 3 * unit) & (highs <= highs[main].max(axis=0) + 3 * unit)
    kept = np.flatnonzero(near.all(axis=1))
    low, high = lows[kept].min(axis=0), highs[kept].max(axis=0)
    margins = MARGIN * unit + (unit - (high - low)).clip(0) / 2  # In a narrow frame, a 1 would be its edge.
    low, (width, height) = low - margins, (high - low + 2 * margins).tolist()
    pixel = max(unit / STROKE_HEIGHT, sqrt(width * height / MOST_PIXELS), (width + height) / 60_000)
    return _Frame(points, starts, kept, unit, pixel, low, (round(width / pixel) + 1, round(height / pixel) + 1))


def _gather(strokes: Strokes) -> tuple[Array, Array]:
    """Return all the points as (n, 2), and where each stroke starts among them."""
    drawn = [stroke for stroke in strokes if len(stroke)]
    try:
        points = np.concatenate(drawn, dtype=np.float64)
    except TypeError, ValueError:
        points = np.empty(0)
    if points.shape[1:] != (2,):
        raise InputError("each stroke is a list of points, and each point is [x, y].", field="strokes")
    if not np.abs(points).max() <= LARGEST_COORDINATE:
        raise InputError(f"each coordinate is a number within ±{LARGEST_COORDINATE:g}.", field="strokes")
    return points, np.cumsum([0, *map(len, drawn[:-1])])
