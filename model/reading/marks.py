"""From what the finder saw to words of marks and signs, each in its row and column."""

from dataclasses import dataclass

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.reading import boxes, layout
from digitlab.model.reading.cutout import cut_out
from digitlab.model.reading.normalize import normalize
from digitlab.model.reading.outputs import EQUALS, SIGNS
from digitlab.model.reading.picture import Box, Picture, check_count
from digitlab.model.reading.sightings import DIGIT, POINTS, SEEN, are
from digitlab.model.reading.words import split_into_words


@dataclass(frozen=True, eq=False)
class Mark:
    """A digit, or something that is none. `ink` is cropped to the `box`, and `image` is that ink in 28×28.

    The rest is what the finder thinks: the `chance` that it is there, that it `is_digit`, and the odds of each digit.
    """

    box: Box
    ink: Array
    image: Array
    chance: float = 1.0
    is_digit: float = 1.0
    opinion: Array | None = None


@dataclass(frozen=True)
class Word:
    """`parts` are marks and signs. `certainty` is the chance that the signs are right and nothing is missing."""

    parts: list[Mark | str]
    box: Box
    row: int = 0
    column: int = 0
    certainty: float = 1.0

    @property
    def marks(self) -> list[Mark]:
        return [part for part in self.parts if isinstance(part, Mark)]


def find_words(picture: Picture, found: Array, length: int | None) -> list[Word]:
    """Place and cut out the chosen sightings."""
    # The finder's focal loss teaches it to understate. Squared, its odds fit how often it is right.
    found["chance"] = found["chance"] ** 2 / (found["chance"] ** 2 + (1 - found["chance"]) ** 2)
    seen, faint = found[found["chance"] > SEEN], found[found["chance"] <= SEEN]
    options = {"is_drawing": bool(picture.strokes), "length_is_given": bool(length)}
    lines = [runs for line in layout.find_lines(seen) if (runs := split_into_words(line, **options))]
    rows, runs = [row for row, line in enumerate(lines) for _ in line], [run for line in lines for run in line]
    if not runs:
        return []
    check_count(sum(kind not in SIGNS for run in runs for kind in run.seen["kind"]))
    parts = [[_part(picture, one, seen["box"], bool(length)) for one in run.seen] for run in runs]
    corners, size = np.array([boxes.around(run.seen["box"]) for run in runs]), float(np.median(seen["size"]))
    columns = layout.find_columns(corners, rows, [DIGIT in run.seen["kind"] for run in runs], size)
    certainties = _none_missed(corners, size, faint) * [run.certainty for run in runs]
    return list(map(Word, parts, map(picture.box_in_input, corners), rows, columns, certainties.tolist(), strict=True))


def _none_missed(corners: Array, size: float, faint: Array) -> Array:
    """Return for each word the chance that nothing that was nearly seen, in it or beside it, is really there."""
    word, near = boxes.touching(corners + np.array([-size, 0, size, 0]), faint["box"])
    is_after = boxes.middles(faint["box"][near])[:, 0] > corners[word, 2]
    matters = ~(is_after & are(faint[near], (*POINTS, EQUALS)))  # Those would be left out anyway.
    chances: Array = np.exp(np.bincount(word, np.log1p(-faint["chance"][near]) * matters, len(corners)))
    return chances


def _part(picture: Picture, seen: np.void, all_boxes: Array, must_be_digit: bool) -> Mark | str:
    """Return a sign as it is. Anything else is cut out, and its box then fitted to its ink."""
    if seen["kind"] in SIGNS:
        return str(seen["kind"])
    box, digits = seen["box"].copy(), seen["classes"][:DIGIT_COUNT]
    near = all_boxes[boxes.touching(boxes.grown(box[None], 0.2 * seen["size"]), all_boxes)[1]]
    ink, seen["box"] = cut_out(picture, box, seen["look"], near[(near != box).any(axis=1)])
    is_digit = 1.0 if must_be_digit else min(float(digits.sum()), 1 - 1e-6)
    return Mark(picture.box_in_input(seen["box"]), ink, normalize(ink), float(seen["chance"]), is_digit, digits + 1e-12)
