"""The one way from writing to text, for the page, the API, the command line and Python."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import prod

import numpy as np
from PIL.Image import Image

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import Model
from digitlab.model.core.resize import resize_images
from digitlab.model.errors import InputError, prefix_errors
from digitlab.model.reading.choice import choose
from digitlab.model.reading.files.pages import Page, decode_page, list_pages
from digitlab.model.reading.files.pixel_formats import convert_array_to_image, is_image_array
from digitlab.model.reading.likeness import with_lookalikes
from digitlab.model.reading.marks import Mark, Word, find_words
from digitlab.model.reading.picture import MOST_MARKS, Picture
from digitlab.model.reading.pixels import Pixels
from digitlab.model.reading.results import SURE, Digit, Judge, Number, Reading, joined
from digitlab.model.reading.search import search
from digitlab.model.reading.strokes import Strokes, draw

ROTATIONS = (0, 90, 180, 270)
LEAST_DIGIT_CHANCE = 0.3  # With less, a mark is answered with "?".
DOUBT = 0.003  # The model is never trusted to be surer than this.
MODEL_SAY = 0.5  # Beside the finder's 1, which also sees the neighbours and the pen.

Writing = bytes | Page | Strokes | Pixels  # Bytes are a picture file.


@dataclass(frozen=True, eq=False)
class Found:
    """The words in some writing, which are the same for every model. Prepared pixels have no `picture`."""

    words: list[Word]
    length: int | None
    picture: Picture | None = None
    rotation: int = 0
    page: int = 0
    pages: int = 1

    @cached_property
    def marks(self) -> list[Mark]:
        return [mark for word in self.words for mark in word.marks]


def read(model: Model, writing: Writing | Found, length: int | None = None, rotation: int | None = None) -> Reading:
    """With a `length` there are so many digits. To ask several models, `find` the marks once and pass those."""
    if isinstance(writing, bytes):
        return read_pages(model, list_pages(writing), length, rotation)
    return read_together(model, [writing if isinstance(writing, Found) else find(writing, length, rotation)])[0]


def pages_in(
    writing: Writing | Image | Array, page: int | None = None, region: Sequence[float] | None = None
) -> Sequence[Writing]:
    """Return all pages, or the one that is asked for. Strokes and prepared pixels are one page."""
    if isinstance(writing, np.ndarray):
        writing = convert_array_to_image(writing) if is_image_array(writing) else list(writing)
    if isinstance(writing, bytes | Image):
        return list_pages(writing, page, region)
    if not isinstance(writing, Sequence | Pixels):
        raise InputError(f"Give a path, bytes, a PIL image, an array or strokes, not {type(writing).__name__}.")
    if page or region is not None:
        raise InputError("this is for pictures, not for strokes or pixels.", field="page" if page else "region")
    return [writing]


def only_page(pages: Sequence[Writing]) -> Writing:
    if len(pages) > 1:
        raise InputError(
            f"this takes one page, and the file has {len(pages)}. Say which, counting from 0.", field="page"
        )
    return pages[0]


def read_pages(model: Model, pages: Sequence[Writing], length: int | None, rotation: int | None) -> Reading:
    return joined(read(model, page, length, rotation) for page in pages)


def find(writing: Writing, length: int | None = None, rotation: int | None = None) -> Found:
    if length is not None and not 1 <= length <= MOST_MARKS:
        raise InputError(f"it is at least 1 and at most {MOST_MARKS:,}.", field="length")
    if rotation not in (None, *ROTATIONS):
        raise InputError("it is 0, 90, 180 or 270.", field="rotation")
    if isinstance(writing, Pixels):
        return Found(writing.words(length, rotation or 0), length, None, rotation or 0)
    if isinstance(writing, bytes):
        return find(only_page(list_pages(writing)), length, rotation)
    if not isinstance(writing, Page):
        return _find_in(draw(writing), length, rotation)
    with prefix_errors(f"Page {writing.number + 1} of {writing.count}") if writing.count > 1 else nullcontext():
        return replace(_find_in(decode_page(writing), length, rotation), page=writing.number, pages=writing.count)


def _find_in(picture: Picture, length: int | None, rotation: int | None) -> Found:
    upright, sightings = search(picture, rotation)
    return Found(find_words(upright, choose(upright, sightings, length), length), length, picture, upright.rotation)


def read_together(model: Model, inputs: Sequence[Found]) -> list[Reading]:
    """The marks of all inputs pass through the network at once, which costs far less than a pass for each."""
    images = np.array([resize_images(mark.image, model.side) for found in inputs for mark in found.marks], np.float32)
    probabilities, is_digit = model.classify(images)
    opinions = zip(images, probabilities, is_digit.tolist(), strict=True)
    readings = []
    for found in inputs:
        digits = [
            _digit(model, mark, found.length, len(word.parts) == 1, *next(opinions))
            for word in found.words
            for mark in word.marks
        ]
        numbers = list(_numbers(found, digits := with_lookalikes(digits)))
        lines = (" ".join(number.text for number in row) for _, row in groupby(numbers, lambda number: number.row))
        readings.append(Reading("\n".join(lines), digits, numbers, found.rotation, found.pages))
    return readings


def _digit(
    model: Model, mark: Mark, length: int | None, alone: bool, image: Array, shares: Array, is_digit: float
) -> Digit:
    """A learner's model alone says which digit it is. One that knows real handwriting shares that with the finder."""
    chance = mark.is_digit
    judged_by: Judge = "finder"
    chosen_by: Judge = "model"
    if mark.opinion is None:
        chance, judged_by = 1.0 if length else is_digit, "model"
    elif model.settings.get("start_from") and model.other_classes and is_digit * shares.max() >= SURE:
        if 0 < chance < is_digit:  # What a user has taught wins.
            chance, judged_by = is_digit, "model"
    elif model.other_classes:
        shares, chosen_by = (
            mark.opinion * (shares * is_digit + (1 - is_digit) / DIGIT_COUNT + DOUBT) ** MODEL_SAY,
            "both",
        )
        shares /= shares.sum()
        if alone:  # It has learnt from single marks, and would take a hurried digit in a number for a letter.
            chance /= chance + (1 - chance) * ((1 - is_digit + DOUBT) / (is_digit + DOUBT)) ** MODEL_SAY
            judged_by = "both"
    top = int(shares.argmax())
    # Prepared pixels are a digit, as they are to an evaluation.
    digit = top if chance >= LEAST_DIGIT_CHANCE or mark.opinion is None else None
    confidence = mark.chance * chance * float(shares[top])
    return Digit(digit, confidence, shares.tolist(), list(mark.box), image, None if length else judged_by, chosen_by)


def _numbers(found: Found, digits: list[Digit]) -> Iterator[Number]:
    upcoming = iter(range(len(digits)))
    for word in found.words:
        parts = [part if isinstance(part, str) else next(upcoming) for part in word.parts]
        places = [part for part in parts if isinstance(part, int)]
        text = "".join(part if isinstance(part, str) else str(digits[part]) for part in parts)
        confidence = word.certainty * prod(digits[place].confidence for place in places)
        yield Number(text, confidence, list(word.box), found.page, word.row, word.column, places)
