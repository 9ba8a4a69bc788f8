"""Data sets of strokes or image files, which get the same preprocessing as an input for prediction."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError

from digitlab.model.arrays import Array
from digitlab.model.core.dataset import Split, convert_to_uint8
from digitlab.model.errors import InputError, LimitError, prefix_errors
from digitlab.model.interop.containers.source import MEGABYTE, Source, check_uncompressed_size
from digitlab.model.interop.datasets.members import Member
from digitlab.model.interop.datasets.samples import NO_IMAGES_MESSAGE, ProgressCallback
from digitlab.model.reading.files.formats import MAX_FILE_BYTES
from digitlab.model.reading.files.pages import list_pages
from digitlab.model.reading.reader import Writing, find
from digitlab.model.validation import convert_validation_errors

DIGITS_BY_LABEL = {str(digit): digit for digit in range(10)}
MAX_LINE_LENGTH = 8 * MEGABYTE
EXAMPLE_LINE = '{"text": "7", "strokes": [[[x, y], ...], ...]}'

Stroke = Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(fail_fast=True)]


class LabeledDrawing(BaseModel):
    label: str | int = Field(validation_alias=AliasChoices("text", "label", "digit"))
    strokes: Annotated[list[Stroke], Field(fail_fast=True)]


def extract_digit_image(writing: Writing) -> Array:
    """Return all the ink of `writing` as one normalized digit, (28, 28)."""
    if characters := find(writing, length=1).marks:
        return characters[0].image
    raise InputError("There is no ink.")


def read_strokes(source: Source, progress: ProgressCallback) -> Split:
    def generate_samples() -> Iterator[tuple[Array, int]]:
        with source.open_text() as text:
            for line_number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
                if line.strip():
                    with prefix_errors(f"Line {line_number}"):
                        drawing = _parse_drawing(line)
                        yield extract_digit_image(drawing.strokes), _parse_label(drawing.label)
                    progress(source.file.tell() / source.size)

    return _collect_samples(generate_samples())


def read_image_files(members: list[Member], progress: ProgressCallback) -> Split:
    """Each page of a file is one sample, and its label is the name of the file's directory."""
    labels = []
    for member in members:  # Validate all labels before the slow decoding.
        with prefix_errors(str(member.path)):
            if not member.path.parent.name:
                raise InputError("The image is not in a directory. Put each image into a directory named 0 to 9.")
            labels.append(_parse_label(member.path.parent.name))

    def generate_samples() -> Iterator[tuple[Array, int]]:
        for file_count, (member, label) in enumerate(zip(members, labels, strict=True), 1):
            with prefix_errors(str(member.path)), member.open() as file:
                yield from ((extract_digit_image(page), label) for page in list_pages(file.read(MAX_FILE_BYTES + 1)))
            progress(file_count / len(members))

    return _collect_samples(generate_samples())


def _parse_drawing(line: str) -> LabeledDrawing:
    if len(line) == MAX_LINE_LENGTH:
        raise LimitError(f"The line exceeds the limit of {MAX_LINE_LENGTH // MEGABYTE} MB. Save one digit per line.")
    try:
        return LabeledDrawing.model_validate_json(line.lstrip("\ufeff"))
    except ValidationError as error:
        details = error.errors()[:1]
        cause = convert_validation_errors(details) if details[0]["loc"] else "It is truncated or not a JSON object."
        raise InputError(f"{cause} Save one digit per line, like {EXAMPLE_LINE}.") from None


def _parse_label(label: str | int) -> int:
    if (digit := DIGITS_BY_LABEL.get(str(label).strip())) is None:
        raise InputError(f"The label must be a digit from 0 to 9, got {str(label)[:20]!r}. Correct or remove it.")
    return digit


def _collect_samples(samples: Iterable[tuple[Array, int]]) -> Split:
    images, labels = bytearray(), bytearray()
    for image, label in samples:
        images += convert_to_uint8(image).tobytes()
        labels.append(label)
        check_uncompressed_size(len(images))
    if not labels:
        raise InputError(NO_IMAGES_MESSAGE)
    return Split(np.frombuffer(images, np.uint8).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8))
