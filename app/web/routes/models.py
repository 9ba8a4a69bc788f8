"""Listing, importing, exporting and evaluating models."""

from typing import Annotated

from anyio import from_thread
from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from digitlab.app.store.models import ModelRecord
from digitlab.app.web.dependencies import CurrentUserDep, ModelId, OwnedModelId, PaginationDep, StoreDep
from digitlab.app.web.downloads import build_download_response, describe_download
from digitlab.app.web.evaluations import SplitName, evaluate_model
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, RequestBody, configure_example
from digitlab.app.web.worker_pools import ANALYSIS_POOL, IMPORT_POOL
from digitlab.model.interop.weights import importing
from digitlab.model.interop.weights.choices import parse_choices
from digitlab.model.interop.weights.exporting import EXTENSIONS, Format, export_model
from digitlab.model.names import MAX_NAME_LENGTH

router = create_api_router("models")


class Renaming(RequestBody):
    model_config = configure_example(name="My homework")

    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)


class EvaluationRequest(RequestBody):
    model_config = configure_example(dataset="ex4", split="train", l2=1)

    dataset: str = "mnist"
    split: SplitName = "test"
    l2: float = Field(default=0, ge=0, le=1e12, description="λ, the weight of the penalty in the cost.")


class EvaluationResult(BaseModel):
    cost: float
    accuracy: float
    confusion: list[list[int]] = Field(description="Counts: rows are labels, and columns are predictions.")


@router.get("/models")
def list_models(user: CurrentUserDep, pagination: PaginationDep, own: bool = False) -> Page[ModelRecord]:
    """Everyone's models, or only your `own`, newest first. The shipped ones end the first page."""
    listing = user.list_models(pagination.limit, pagination.before, only_own=own)
    return pagination.build_page(listing, **{"own": "true"} if own else {})


@router.post("/models", status_code=201)
@IMPORT_POOL.offload
def import_model(
    user: CurrentUserDep,
    response: Response,
    file: Annotated[list[UploadFile], File(description="One network, in one file or several.")],
    choose: Annotated[list[str] | None, Form(description="NAME=VALUE, for one of the model's `choices`.")] = None,
) -> ModelRecord:
    """Import a network from Keras, PyTorch, ONNX, NumPy, the two lessons or digitlab."""
    files = [(upload.filename or "", upload.file.read()) for upload in file]
    imported = importing.import_model_files(files, parse_choices(choose or ()))
    from_thread.check_cancelled()
    record = user.store.models.add(*imported, user.person_id)
    response.headers["Location"] = f"/api/models/{record.id}"
    return record


@router.get("/models/{id}")
def get_model(user: CurrentUserDep, id: ModelId) -> ModelRecord:
    user.load_model(id)  # Raises if its file is damaged.
    return user.store.models.get(id)


@router.patch("/models/{id}")
def rename_model(store: StoreDep, id: OwnedModelId, body: Renaming) -> ModelRecord:
    return store.models.rename(id, body.name)


@router.delete("/models/{id}", status_code=204)
def delete_model(store: StoreDep, id: OwnedModelId) -> None:
    store.models.delete(id)


@router.get("/models/{id}/file", **describe_download())
@ANALYSIS_POOL.offload
def export(user: CurrentUserDep, id: ModelId, format: Format = "safetensors") -> Response:
    """Download a model in one of its `formats`."""
    model = user.store.models.load_with_current_name(user.authorize_model(id))
    return build_download_response(export_model(model, format), model.name, EXTENSIONS[format])


@router.post("/models/{id}/evaluate")
@ANALYSIS_POOL.offload
def evaluate(user: CurrentUserDep, id: ModelId, body: EvaluationRequest | None = None) -> EvaluationResult:
    """Score a model on a whole split of a data set."""
    body = body or EvaluationRequest()
    result = evaluate_model(user, id, body.dataset, body.split, body.l2)
    return EvaluationResult(cost=result.cost, accuracy=result.accuracy, confusion=result.confusion.tolist())
