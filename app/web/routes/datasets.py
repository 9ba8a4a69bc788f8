"""Listing, uploading and previewing data sets."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from anyio import from_thread
from fastapi import File, Header, Path, Query, Response, UploadFile
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from digitlab.app.store.datasets import DatasetRecord
from digitlab.app.store.people import OWNER
from digitlab.app.web.dependencies import CurrentUserDep, OwnedDatasetId, PaginationDep, StoreDep
from digitlab.app.web.evaluations import SplitName
from digitlab.app.web.problems import build_problem
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, Problem
from digitlab.app.web.worker_pools import ANALYSIS_POOL, IMPORT_POOL
from digitlab.model.arrays import Array
from digitlab.model.errors import InputError
from digitlab.model.interop.datasets.importing import read_dataset, read_dataset_pair

NDJSON = "application/x-ndjson"
MIN_PROGRESS_STEP = 0.01  # Bounds the response, so that a slow client cannot block the import thread.

router = create_api_router("data sets")

DatasetId = Annotated[str, Path(openapi_examples={"built in": {"value": "mnist"}})]
ProgressCallback = Callable[[float], None]


class LabelledImage(BaseModel):
    index: int = Field(description="Its index in the split.")
    label: int
    pixels: list[list[float]] = Field(description="Rows of numbers. Paper is 0 and ink is 1.")


class UploadReport(BaseModel):
    progress: float | None = None
    dataset: DatasetRecord | None = None
    error: Problem | None = None


class _ImportProgressResponse(Response):
    """Runs `import_files` while it is being sent, and streams an UploadReport on each line."""

    def __init__(self, import_files: Callable[[ProgressCallback], DatasetRecord]) -> None:
        super().__init__()
        self.import_files, self.progress = import_files, 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_report(report: UploadReport) -> None:
            line = report.model_dump_json(exclude_none=True).encode() + b"\n"
            await send({"type": "http.response.body", "body": line, "more_body": report.progress is not None})

        def report_progress(progress: float) -> None:
            from_thread.check_cancelled()
            if progress >= self.progress + MIN_PROGRESS_STEP:
                self.progress = progress
                from_thread.run(send_report, UploadReport(progress=progress))

        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", NDJSON.encode())]})
        await send_report(UploadReport(progress=0))
        try:
            await send_report(UploadReport(dataset=await IMPORT_POOL.run(self.import_files, report_progress)))
        except (InputError, MemoryError, ClientDisconnect) as error:
            await send_report(UploadReport(error=build_problem(error)))


@router.get("/datasets")
def list_datasets(user: CurrentUserDep, pagination: PaginationDep) -> Page[DatasetRecord]:
    """Your data sets and the teacher's, newest first. The built-in ones end the first page."""
    owner_ids = user.owner_filter and [user.person_id, OWNER]
    listing = user.store.datasets.list(pagination.limit, pagination.before, owner_ids, user.person_id)
    return pagination.build_page(listing)


@router.post(
    "/datasets",
    status_code=201,
    response_model=DatasetRecord,
    responses={200: {"description": "Progress, line by line.", "content": {NDJSON: {}}}},
)
async def upload_dataset(
    user: CurrentUserDep,
    response: Response,
    file: Annotated[
        list[UploadFile], File(max_length=2, description="One file, an IDX pair, or a training and a test set.")
    ],
    labels: Annotated[UploadFile | None, File(description="The labels of an IDX pair.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> DatasetRecord | Response:
    """Upload labelled digits.

    With `Accept: application/x-ndjson` the response is lines of `{"progress": 0.4}`, and then one of
    `{"dataset": ...}` or `{"error": ...}`.
    """
    files = [(upload.filename or "", upload.file) for upload in (*file, labels) if upload][:2]

    def import_files(report_progress: ProgressCallback) -> DatasetRecord:
        name, content = files[0]
        if len(files) == 2:
            dataset, name = read_dataset_pair(files, report_progress)
        else:
            dataset = read_dataset(content, name, progress=report_progress)
        from_thread.check_cancelled()
        return user.store.datasets.add(dataset, name, user.person_id)

    if NDJSON in accept:
        return _ImportProgressResponse(import_files)
    record = await IMPORT_POOL.run(import_files, lambda _: from_thread.check_cancelled())
    response.headers["Location"] = f"/api/datasets/{record.id}"
    return record


@router.get("/datasets/{id}")
def get_dataset(user: CurrentUserDep, id: DatasetId) -> DatasetRecord:
    return user.store.datasets.get(user.authorize_dataset(id), user.person_id)


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(store: StoreDep, id: OwnedDatasetId) -> None:
    store.datasets.delete(id)


@router.get("/datasets/{id}/images")
@ANALYSIS_POOL.offload
def list_images(
    user: CurrentUserDep,
    id: DatasetId,
    split: SplitName = "train",
    digit: Annotated[int | None, Query(ge=0, le=9)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Page[LabelledImage]:
    """A preview of images evenly spaced over the split, because files are often sorted by label."""

    def select_indices(labels: Array) -> Array:
        indices = np.arange(len(labels)) if digit is None else np.flatnonzero(labels == digit)
        return indices[:: max(1, len(indices) // limit)][:limit]

    user.authorize_dataset(id)
    indices, sample = user.store.datasets.load_selection(id, user.person_id, split, select_indices)
    images = sample.pixels(sample.images.shape[-1]).astype(np.float64).round(3).tolist()
    rows = zip(indices.tolist(), sample.labels.tolist(), images, strict=True)
    return Page(items=[LabelledImage(index=index, label=label, pixels=pixels) for index, label, pixels in rows])
