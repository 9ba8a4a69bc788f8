"""Requests and responses of the prediction routes."""

import base64
from typing import Annotated, Any, Self

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, field_validator, model_validator

from digitlab.app.web.limits import MAX_BATCH_INPUTS
from digitlab.app.web.schemas.common import Problem, RequestBody, configure_example
from digitlab.model.core.pretrained import DEFAULT_MODEL
from digitlab.model.errors import InputError
from digitlab.model.reading.pixels import Pixels
from digitlab.model.reading.reader import ROTATIONS, Writing
from digitlab.model.reading.results import Judge, Number

EXAMPLE_SEVEN: dict[str, Any] = {"strokes": [[[10, 10], [70, 10], [35, 100]]]}
EXAMPLE_ONE: dict[str, Any] = {"strokes": [[[50, 10], [48, 100]]], "model": "quick"}

Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Stroke = Annotated[list[Point], Field(fail_fast=True)]


class Options(RequestBody):
    model: str | None = Field(None, description="A model's id, or `job:<id>`.", examples=[DEFAULT_MODEL])
    length: int | None = Field(None, ge=1, le=1000, description="The number of digits, if known, without signs.")
    rotation: int | None = Field(None, description="0, 90, 180 or 270 degrees clockwise. By default it is detected.")
    page: int | None = Field(None, ge=0, description="The one page of a PDF or TIFF to read, from 0. By default all.")
    region: list[float] | None = Field(
        None, min_length=4, max_length=4, description="The part of an image to read: x, y, width and height."
    )
    images: bool = Field(False, description="Also return the network inputs, and a preview of an image.")

    @property
    def model_id(self) -> str:
        return self.model or DEFAULT_MODEL

    @field_validator("rotation")
    @classmethod
    def _check_rotation(cls, rotation: int | None) -> int | None:
        """The library checks it too, but later, so that it would not be reported together with other fields."""
        if rotation not in (None, *ROTATIONS):
            raise InputError(f"must be 0, 90, 180 or 270, got {rotation}.", field="rotation")
        return rotation


class Input(Options):
    """Exactly one of `strokes`, `image` and `pixels`."""

    model_config = configure_example(**EXAMPLE_SEVEN)

    strokes: Annotated[list[Stroke], Field(fail_fast=True)] | None = Field(
        None, description="Lists of [x, y] in any unit, with y pointing down."
    )
    image: str | None = Field(None, description="An image file, as base64 or as a data URL.")
    # The library checks these with NumPy, which is faster than validating each number.
    pixels: SkipValidation[list[float] | list[list[float]] | None] = Field(
        None, description="One preprocessed digit: 784 or 400 numbers, row by row. Paper is 0, and ink is 1 or 255."
    )

    @property
    def input_fields(self) -> list[str]:
        """Those of `strokes`, `image` and `pixels` that are set."""
        return [name for name in ("strokes", "image", "pixels") if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _check_single_input(self) -> Self:
        if len(fields := self.input_fields) != 1:
            raise InputError("Give exactly one of strokes, image and pixels.", field=fields[1] if fields else None)
        return self

    def decode_input(self) -> Writing:
        if self.image is None:
            return self.strokes or [] if self.pixels is None else Pixels(self.pixels)
        encoded = self.image.partition(",")[2] if self.image.startswith("data:") else self.image
        try:
            return base64.b64decode(encoded + "==", altchars=b"-_")  # Either alphabet, padded or not.
        except ValueError:
            raise InputError("must be base64 or a data URL.", field="image") from None


class PictureForm(Options):
    model_config = ConfigDict(strict=False)  # Form values are strings.

    file: UploadFile

    def decode_input(self) -> Writing:
        return self.file.file.read()


class Batch(RequestBody):
    model_config = configure_example(inputs=[EXAMPLE_SEVEN, EXAMPLE_ONE])

    # Each is validated when it is processed, so that an invalid input does not fail the batch.
    inputs: list[SkipValidation[Input]] = Field(description=f"At most {MAX_BATCH_INPUTS:,}.")


class DigitReading(BaseModel):
    digit: int | None = Field(description="Null for a character that is not a digit.")
    confidence: float = Field(description="The probability that the most likely digit is correct.")
    probabilities: list[float] = Field(description="For 0 to 9, given that it is a digit. They sum to 1.")
    box: list[float] = Field(description="x, y, width and height, in the input's own coordinates.")
    image: list[list[float]] | None = Field(None, description="With `images`: the network input, row by row.")
    judged_by: Judge | None = Field(None, description="With `images`, without `length`: the source of digit-or-not.")
    chosen_by: Judge | None = Field(None, description="With `images`: the source of the `probabilities`.")


class Picture(BaseModel):
    """The whole page in the boxes' coordinates, for clients that cannot decode its format or apply its orientation."""

    width: int | float
    height: int | float
    url: str = Field(description="A JPEG of at most 4 megapixels, as a data URL.")


class Prediction(BaseModel):
    text: str = Field(description="Digits, signs and `?`, with a space between numbers and a line break between lines.")
    model: str
    rotation: int = Field(description="The degrees by which the (first) page was rotated clockwise.")
    pages: int = Field(1, description="How many pages the file has, if more than one.")
    digits: list[DigitReading] = Field(description="The digits and `?` characters of `text`, without the signs.")
    numbers: list[Number] = Field(description="One for each word of `text`.")
    picture: Picture | None = Field(None, description="With `images`, if one page of an image was read.")


class Failure(BaseModel):
    error: Problem


class BatchResults(BaseModel):
    results: list[Prediction | Failure] = Field(description="One for each input, in order.")
