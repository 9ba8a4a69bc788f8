"""What reading gives."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from digitlab.model.arrays import Array

Judge = Literal["finder", "model", "both"]

SURE = 0.9  # With less confidence, a number needs a look.


@dataclass(frozen=True, eq=False)
class Digit:
    """`digit` is None for a mark that is no digit. `image` is what the network saw.

    `judged_by` says who decided whether it is a digit, and `chosen_by` who gave the `probabilities`.
    """

    digit: int | None
    confidence: float
    probabilities: list[float]
    box: list[float]
    image: Array
    judged_by: Judge | None
    chosen_by: Judge

    def __str__(self) -> str:
        return "?" if self.digit is None else str(self.digit)


@dataclass(frozen=True)
class Number:
    """One word of the text, in its cell. `confidence` is the chance that all of it is right, signs included.

    `digits` are places in the reading's `digits`.
    """

    text: str
    confidence: float
    box: list[float]
    page: int
    row: int
    column: int
    digits: list[int]


@dataclass(frozen=True)
class Reading:
    """`rotation` is how far the (first) page was turned clockwise to read it. `pages` counts those of its file."""

    text: str
    digits: list[Digit]
    numbers: list[Number]
    rotation: int
    pages: int = 1

    @property
    def rows(self) -> list[list[str]]:
        """The table, with "" for an empty cell. Each page follows the one before."""
        columns = range(max((number.column + 1 for number in self.numbers), default=0))
        lines = (row for _, row in groupby(self.numbers, lambda number: (number.page, number.row)))
        texts = ({number.column: number.text for number in line} for line in lines)
        return [[text.get(column, "") for column in columns] for text in texts]


def joined(pages: Iterable[Reading]) -> Reading:
    """Return the readings of several pages as one."""
    readings, digits, numbers = list(pages), list[Digit](), list[Number]()
    for reading in readings:
        numbers += [replace(one, digits=[len(digits) + place for place in one.digits]) for one in reading.numbers]
        digits += reading.digits
    text = "\n\n".join(reading.text for reading in readings) if numbers else ""
    return replace(readings[0], text=text, digits=digits, numbers=numbers)
