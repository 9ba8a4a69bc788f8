"""From characters to lines, and from words to columns."""

from itertools import pairwise

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.reading import boxes
from digitlab.model.reading.outputs import SIGNS
from digitlab.model.reading.sightings import are

SLOPES = np.tan(np.radians(np.arange(-20, 20.1, 0.5)))
# As shares of the height of the writing:
LEVEL = 0.62  # Characters of one line lie no further above one another.
BELOW_THE_MIDDLE = {".": 0.25, ",": 0.45}
BESIDE = 1.0  # Words of one column lie no further apart.


def find_slope(places: Array, sizes: Array | float) -> float:
    """Return the slope at which the places, (n, 2), line up best. Without good reason that is 0."""
    if len(places) < 4:
        return 0.0
    levels = (places[:, 1] - SLOPES[:, None] * (places[:, 0] - places[:, 0].mean())) / (np.median(sizes) / 4)
    bins = (levels - levels.min()).astype(int)
    length = bins.max() + 3
    counts = np.bincount((bins + length * np.arange(len(SLOPES))[:, None]).ravel(), minlength=length * len(SLOPES))
    smooth = np.convolve(counts, (1, 2, 1), "same").reshape(len(SLOPES), -1)
    return float(SLOPES[((smooth**2).sum(axis=1) * (1 - SLOPES**2)).argmax()])


def find_lines(seen: Array) -> list[Array]:
    """From left to right, each character follows the line whose end is most level with it, so lines may bend."""
    if len(seen) == 1:
        return [seen]
    places, sizes, is_sign = boxes.middles(seen["box"]), seen["size"], are(seen, SIGNS)
    slope = find_slope(places[~is_sign], sizes)
    levels = places[:, 1] - slope * places[:, 0] - sizes * [BELOW_THE_MIDDLE.get(kind, 0) for kind in seen["kind"]]
    weights = np.where(is_sign, 0.1, 1)  # A sign says little about the level of its line, and may lie further off.
    lines: list[list[int]] = []
    ends = np.zeros((len(seen), 3))  # Of each line: level and size, both times a weight, and that weight.
    for index in np.argsort(places[:, 0]).tolist():
        level, size = ends[: len(lines), :2].T / ends[: len(lines), 2]
        apart = np.abs(level - levels[index]) / np.maximum(size, sizes[index])
        apart *= np.where(np.minimum(ends[: len(lines), 2], weights[index]) < 0.5, 0.65, 1)
        if (at := int(np.append(apart, LEVEL).argmin())) == len(lines):
            lines.append([])
        lines[at].append(index)
        ends[at] += weights[index] * (np.array([levels[index], sizes[index], 1]) - ends[at] / 2)
    return [seen[line] for line in sorted(lines, key=lambda line: np.average(levels[line], weights=weights[line]))]


def find_columns(words: Array, rows: list[int], is_number: list[bool], size: float) -> list[int]:
    """Given boxes in reading order. From the top down, each word joins the column whose end is most in line with it.

    Numbers go first, so that a heading across several columns does not tie them together.
    """
    if len(set(rows)) == 1:
        return list(range(len(words)))
    middles = boxes.middles(words)
    shift = find_slope(middles[:, ::-1], 2 * size) * middles[:, 1] if len(set(rows)) > 3 else 0
    places, halves = middles[:, 0] - shift, boxes.extents(words)[:, 0] / 2
    ends, count = np.empty((len(words), 2)), 0
    taken: set[tuple[int, int]] = set()
    columns = np.zeros(len(words), int)
    for index in sorted(range(len(words)), key=lambda index: not is_number[index]):
        apart = np.abs(ends[:count, 0] - places[index])
        reach = ends[:count, 1] + halves[index] + BESIDE * size
        rivals = [at for at in (index - 1, index + 1) if 0 <= at < len(words) and rows[at] == rows[index]]
        rivals = [at for at in rivals if is_number[at] >= is_number[index]]
        nearest = np.abs(ends[:count, :1] - places[rivals]).min(axis=1, initial=np.inf)
        fitting = np.flatnonzero((apart < reach) & (apart <= nearest)).tolist()
        free = [at for at in fitting if (rows[index], at) not in taken]
        column = min(free, key=lambda at: apart[at], default=count)
        if column == count:
            ends[column], count = (places[index], halves[index]), count + 1
        elif is_number[index]:
            ends[column] += 0.4 * ((places[index], halves[index]) - ends[column])
        columns[index] = column
        taken.add((rows[index], column))
    means = np.bincount(columns, places) / np.bincount(columns)
    ranks: list[int] = np.argsort(np.argsort(means))[columns].tolist()
    for before, index in pairwise(range(len(words))):
        if rows[before] == rows[index]:
            ranks[index] = max(ranks[index], ranks[before] + 1)
    return ranks
