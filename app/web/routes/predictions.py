"""Reading digits."""

from typing import Annotated

from fastapi import Form, Response

from digitlab.app.web.batches import BatchRoute, predict_batch_inputs
from digitlab.app.web.dependencies import CurrentUserDep
from digitlab.app.web.reading import list_requested_pages, load_requested_model, predict_pages, select_pool
from digitlab.app.web.routing import ImageFormRoute, create_api_router
from digitlab.app.web.schemas.predictions import Batch, BatchResults, Input, PictureForm, Prediction
from digitlab.app.web.users import CurrentUser
from digitlab.app.web.worker_pools import BATCH_POOL, IMAGE_POOL, Steps

# OpenAPI has one operation for each path and method, so the JSON route also documents the form.
FORM_OPENAPI = {"requestBody": {"content": {"multipart/form-data": {"schema": PictureForm.model_json_schema()}}}}

form_router = create_api_router("predictions", ImageFormRoute)
router = create_api_router("predictions")
batch_router = create_api_router("predictions", BatchRoute)


@form_router.post("/predict", include_in_schema=False, response_model_exclude_defaults=True)
async def predict_from_form(user: CurrentUserDep, form: Annotated[PictureForm, Form()]) -> Prediction:
    return await IMAGE_POOL.run_steps(_predict_input(user, form))


@router.post("/predict", openapi_extra=FORM_OPENAPI, response_model_exclude_defaults=True)
async def predict(user: CurrentUserDep, body: Input) -> Prediction:
    """Read the digits in strokes, an image, a PDF or preprocessed pixels."""
    return await select_pool(body).run_steps(_predict_input(user, body))


@batch_router.post("/predict/batch", response_model=BatchResults)
async def predict_batch(user: CurrentUserDep, batch: Batch) -> Response:
    """Read many inputs. The result of an invalid input is an `error`."""
    return Response(await BATCH_POOL.run_steps(predict_batch_inputs(user, batch.inputs)), media_type="application/json")


def _predict_input(user: CurrentUser, body: Input | PictureForm) -> Steps[Prediction]:
    """A generator, so that loading the model and counting the pages also run in the pool."""
    return (yield from predict_pages(load_requested_model(user, body), list_requested_pages(body), body))
