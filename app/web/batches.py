"""Batch prediction. To bound memory, inputs and results stay serialized except while they are processed."""

from collections import defaultdict
from math import prod
from typing import Any

import msgspec
from pydantic import ValidationError

from digitlab.app.web.limits import MAX_BATCH_BYTES, MAX_BATCH_INPUTS, MAX_JSON_VALUES, MEGABYTE
from digitlab.app.web.problems import build_problem
from digitlab.app.web.reading import build_prediction, list_requested_pages, load_requested_model, predict_pages
from digitlab.app.web.routing import JsonRequest, JsonRoute, decode_json, parse_json
from digitlab.app.web.schemas.predictions import Failure, Input, Prediction
from digitlab.app.web.users import CurrentUser
from digitlab.app.web.worker_pools import Steps
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.reading.reader import Found, find, read_together
from digitlab.model.validation import convert_validation_errors

MAX_PENDING_PIXELS, MAX_PENDING_MODELS = 200_000, 4

# Any JSON object, decoded one level deep. FastAPI validates its fields.
_ShallowObject = dict[str, list[msgspec.Raw] | dict[str, msgspec.Raw] | str | float | bool | None]


class _SkippedObject(msgspec.Struct):
    """Matches any JSON object without decoding its fields."""


class _BatchRequest(JsonRequest):
    async def json(self) -> Any:
        if _has_bounded_length(text := await self.body()):
            body = decode_json(text, _ShallowObject)
            if not isinstance(inputs := body.get("inputs"), list) or len(inputs) <= MAX_BATCH_INPUTS:
                return body
        raise LimitError(f"must be at most {MAX_BATCH_INPUTS:,} JSON objects. Split the batch.", field="inputs")


class BatchRoute(JsonRoute):
    request_class = _BatchRequest


def _has_bounded_length(text: bytes) -> bool:
    """Each list item takes memory, however short. Commas bound their count, and so do braces if all are objects."""
    if text.count(b",") <= MAX_JSON_VALUES:
        return True
    try:
        has_few_objects = text.count(b"{") <= MAX_JSON_VALUES
        return has_few_objects and bool(msgspec.json.decode(text, type=dict[str, list[_SkippedObject]]))
    except (msgspec.DecodeError, RecursionError) as error:  # decode_json reports syntax errors.
        return not isinstance(error, msgspec.ValidationError)


def _count_retained_pixels(detections: Found) -> int:
    picture = detections.picture
    image = picture and (picture.preview.image if picture.preview else picture.grey)
    return sum(mark.image.size for mark in detections.marks) + (prod(image.size) if image else 0)


def predict_batch_inputs(user: CurrentUser, raw_inputs: list[Any]) -> Steps[str]:
    """Return BatchResults as JSON. Single-page inputs are grouped by model, to share one forward pass."""
    results, result_bytes, pending_pixels = [""] * len(raw_inputs), 0, 0
    pending: dict[Model, list[tuple[int, Input, Found]]] = defaultdict(list)

    def store_result(index: int, result: Prediction | Failure) -> None:
        nonlocal result_bytes
        results[index] = result.model_dump_json(exclude_defaults=isinstance(result, Prediction))
        if (result_bytes := result_bytes + len(results[index])) > MAX_BATCH_BYTES:
            raise LimitError(f"The results exceed {MAX_BATCH_BYTES // MEGABYTE} MB. Split the batch.")

    for index, raw_input in enumerate(raw_inputs):
        result: Prediction | Failure | None = None
        try:
            body = Input.model_validate(parse_json(bytes(raw_input)))
            model, pages = load_requested_model(user, body), list_requested_pages(body)
            if len(pages) > 1:
                result = yield from predict_pages(model, pages, body)
            else:
                detections = find(pages[0], body.length, body.rotation)
                pending[model].append((index, body, detections))
                pending_pixels += _count_retained_pixels(detections)
        except (InputError, ValidationError) as error:
            cause = convert_validation_errors(error.errors()) if isinstance(error, ValidationError) else error
            result = Failure(error=build_problem(cause))
        if result:
            store_result(index, result)
        is_last = index == len(raw_inputs) - 1
        while pending and (is_last or pending_pixels > MAX_PENDING_PIXELS or len(pending) > MAX_PENDING_MODELS):
            model, group = pending.popitem()
            readings = read_together(model, [detections for _, _, detections in group])
            for (input_index, body, detections), reading in zip(group, readings, strict=True):
                pending_pixels -= _count_retained_pixels(detections)
                store_result(input_index, build_prediction(reading, body, detections))
        yield
    return f'{{"results":[{",".join(results)}]}}'
