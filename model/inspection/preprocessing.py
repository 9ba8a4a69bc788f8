"""Thumbnails of the preprocessing steps from the user's input to the network's input."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO
from math import ceil

import numpy as np
from PIL import Image, ImageDraw

from digitlab.model.arrays import Array
from digitlab.model.core.dataset import convert_to_uint8
from digitlab.model.reading.marks import Mark
from digitlab.model.reading.picture import Picture

MAX_THUMBNAIL_SIDE = 160


@dataclass(frozen=True)
class Step:
    """`image` is a grayscale PNG thumbnail, as a data URL."""

    title: str
    description: str
    image: str


def render_preprocessing_steps(network_input: Array, character: Mark, source: Picture | None) -> list[Step]:
    """Return the steps from the `source` image to `network_input`, the (side, side) pixels of one `character`.

    `source` is None if the user sent preprocessed pixels.
    """
    size, input_image = f"{len(network_input)}×{len(network_input)}", _render_ink(network_input)
    if not source:
        return [_build_step("Pixels", f"Prepared pixels reach the network as they are, in {size}.", input_image)]
    source_description = "The strokes, drawn with an even pen." if source.strokes else "The picture in grey."
    boxed = _draw_bounding_box(source, character)
    cropped, centered = _render_ink(character.ink), _render_ink(character.image)
    steps = [
        _build_step("Picture", source_description, source.grey),
        _build_step("Found", "Another network, the finder, says where each mark is.", boxed),
        _build_step("Cropped", "The ink of this mark alone, without paper, ruling or neighbours.", cropped),
        _build_step("Centred", "Scaled, given MNIST's pen width, and centred by mass in 28×28 pixels.", centered),
    ]
    if network_input.shape != character.image.shape:
        steps.append(_build_step("Shrunk", f"This model reads {size} pixels.", input_image))
    return steps


def _draw_bounding_box(source: Picture, character: Mark) -> Image.Image:
    """Return a thumbnail of `source` with a rectangle around `character`."""
    thumbnail, frame = _create_thumbnail(source.grey), np.array(source.frame)
    corner, size = (np.array([character.box[:2] - frame[:2], character.box[2:]]) / frame[2:] * thumbnail.size).round()
    ImageDraw.Draw(thumbnail).rectangle([*(corner - 2), *(corner + size + 1)], outline=128, width=2)
    return thumbnail


def _render_ink(ink: Array) -> Image.Image:
    """Render `ink`, in [0, 1], as black on white."""
    return Image.fromarray(255 - convert_to_uint8(ink))


def _create_thumbnail(image: Image.Image) -> Image.Image:
    scale = min(1, MAX_THUMBNAIL_SIDE / max(image.size))
    return image.resize((ceil(image.width * scale), ceil(image.height * scale)), Image.Resampling.BOX)


def _build_step(title: str, description: str, image: Image.Image) -> Step:
    _create_thumbnail(image).save(buffer := BytesIO(), "PNG", compress_level=1)
    return Step(title, description, f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}")
