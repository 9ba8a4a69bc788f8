"""Converting a request to a prediction. Everything but select_pool blocks, and must run in a WorkerPool."""

import base64
from collections.abc import Sequence
from io import BytesIO

import numpy as np

from digitlab.app.errors import attach_field
from digitlab.app.store.corrections import IMAGE_SIDE
from digitlab.app.web.schemas.predictions import DigitReading, Input, Options, Picture, PictureForm, Prediction
from digitlab.app.web.users import CurrentUser
from digitlab.app.web.worker_pools import DRAWING_POOL, IMAGE_POOL, Steps, WorkerPool
from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.core.resize import resize_images
from digitlab.model.errors import InputError, LimitError
from digitlab.model.reading.picture import MOST_MARKS, Preview
from digitlab.model.reading.reader import Found, Writing, find, only_page, pages_in, read
from digitlab.model.reading.results import Digit, Reading, joined
from digitlab.model.reading.strokes import pixels_for

MAX_DRAWING_POINTS, MAX_DRAWING_STROKES, MAX_DRAWING_PIXELS = 5_000, 60, 250_000  # Larger is as slow as an image.


def select_pool(body: Input) -> WorkerPool:
    """Runs on the event loop, so it must not decode `body.image`."""
    strokes = body.strokes or ()
    is_long = len(strokes) > MAX_DRAWING_STROKES or sum(map(len, strokes)) > MAX_DRAWING_POINTS
    return IMAGE_POOL if body.image is not None or is_long or pixels_for(strokes) > MAX_DRAWING_PIXELS else DRAWING_POOL


def load_requested_model(user: CurrentUser, options: Options) -> Model:
    with attach_field("model"):
        return user.load_model(options.model_id)


def list_requested_pages(body: Input | PictureForm) -> Sequence[Writing]:
    return pages_in(body.decode_input(), body.page, body.region)


def detect_characters(body: Input) -> Found:
    """For routes that take a single page."""
    return find(only_page(list_requested_pages(body)), body.length, body.rotation)


def predict_pages(model: Model, pages: Sequence[Writing], options: Options) -> Steps[Prediction]:
    if len(pages) == 1:
        detections = find(pages[0], options.length, options.rotation)
        return build_prediction(read(model, detections), options, detections)
    readings = []
    for page in pages:
        readings.append(read(model, find(page, options.length, options.rotation)))
        yield
    return build_prediction(joined(readings), options)


def build_prediction(reading: Reading, options: Options, detections: Found | None = None) -> Prediction:
    if options.images and len(reading.digits) > MOST_MARKS:
        raise LimitError(f"is limited to {MOST_MARKS:,} characters. Request one `page` at a time.", field="images")
    digits = [_build_digit_reading(digit, options.images) for digit in reading.digits]
    preview = detections.picture.preview if options.images and detections and detections.picture else None
    picture = preview and _encode_preview(preview)
    return Prediction.model_validate(vars(reading) | {"digits": digits, "model": options.model_id, "picture": picture})


def _build_digit_reading(digit: Digit, include_image: bool) -> DigitReading:
    if include_image:
        return DigitReading.model_validate(vars(digit) | {"image": digit.image.astype(np.float64).round(3).tolist()})
    return DigitReading.model_validate(vars(digit) | {"image": None, "judged_by": None, "chosen_by": None})


def _encode_preview(preview: Preview) -> Picture:
    preview.image.save(buffer := BytesIO(), "JPEG", quality=80)
    url = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return Picture(width=preview.width, height=preview.height, url=url)


def crop_character(body: Input, index: int | None) -> Array:
    """Return the character at `index` as (28, 28), to be stored with a label. With None, all ink is one digit."""
    if index is None and body.length not in (None, 1):
        raise InputError(f"is required, to say which of the {body.length} characters has the label.", field="digit")
    if not (characters := detect_characters(body.model_copy(update={"length": 1}) if index is None else body).marks):
        raise InputError("there is no ink to correct.", field=body.input_fields[0])
    if (index := index or 0) >= len(characters):
        raise InputError(f"must be between 0 and {len(characters) - 1}, got {index}.", field="digit")
    has_only_taps = body.strokes is not None and all(point == stroke[0] for stroke in body.strokes for point in stroke)
    if body.pixels is None and (has_only_taps or _is_solid_blob(characters[index].ink)):
        raise InputError("that is only a dot, which cannot be learned. Write the digit.", field=body.input_fields[0])
    return resize_images(characters[index].image, IMAGE_SIDE)


def _is_solid_blob(ink: Array) -> bool:
    return max(ink.shape) < 1.5 * min(ink.shape) and bool(ink.mean() > 0.65)
