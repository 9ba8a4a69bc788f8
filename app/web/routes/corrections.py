"""Adding, deleting and downloading corrections, which also form the data set `corrections`."""

from io import BytesIO

import numpy as np
from fastapi import Response
from pydantic import Field

from digitlab.app.errors import ConflictError
from digitlab.app.store.corrections import Correction, Drawing
from digitlab.app.store.datasets import CORRECTIONS, SplitSizes
from digitlab.app.web.dependencies import CurrentUserDep, OwnedCorrectionId, PaginationDep, StoreDep
from digitlab.app.web.downloads import build_download_response, describe_download
from digitlab.app.web.reading import crop_character, select_pool
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, configure_example
from digitlab.app.web.schemas.predictions import EXAMPLE_SEVEN, Input
from digitlab.app.web.worker_pools import ANALYSIS_POOL

router = create_api_router("corrections")


class CorrectionRequest(Input):
    """An input as it was sent for prediction, with the label of one of its characters."""

    model_config = configure_example(**EXAMPLE_SEVEN, label=7)

    label: int = Field(ge=0, le=9, description="The true digit.")
    digit: int | None = Field(None, ge=0, description="The index in `digits`. Omit it if all the ink is one digit.")
    held_out: bool | None = Field(
        None, description="Whether it is a test image. By default false with `digit`, and else true for one in five."
    )


class CorrectionPage(Page[Correction]):
    counts: list[int] = Field(description="The total for each digit, 0 to 9.")
    splits: SplitSizes


@router.get("/corrections")
def list_corrections(user: CurrentUserDep, pagination: PaginationDep) -> CorrectionPage:
    """Your own."""
    page = pagination.build_page(user.store.corrections.list(pagination.limit, pagination.before, user.person_id))
    dataset = user.store.datasets.get(CORRECTIONS, user.person_id)
    return CorrectionPage(**dict(page), counts=dataset.counts, splits=dataset.splits)


@router.post("/corrections", status_code=201)
async def add_correction(user: CurrentUserDep, body: CorrectionRequest) -> Correction:
    """Store one character, as 28×28 pixels, with its label. Sending the same character again adds no duplicate."""
    held_out = False if body.held_out is None and body.digit is not None else body.held_out

    def store_correction() -> Correction:
        image, drawing = crop_character(body, body.digit), None
        if body.strokes and not body.rotation:
            drawing = Drawing(strokes=body.strokes, digit=body.digit, length=body.length)
        return user.store.corrections.add(image, body.label, held_out, drawing, user.person_id)

    return await select_pool(body).run(store_correction)


@router.get("/corrections/file", **describe_download())
@ANALYSIS_POOL.offload
def download_corrections(user: CurrentUserDep) -> Response:
    """Your corrections in the layout of Keras's mnist.npz. It can be uploaded again as a data set."""
    dataset, buffer = user.load_dataset(CORRECTIONS), BytesIO()
    if not len(dataset):
        raise ConflictError("There are no corrections to download yet.")
    train, test = dataset.train, dataset.test
    np.savez_compressed(buffer, x_train=train.images, y_train=train.labels, x_test=test.images, y_test=test.labels)
    return build_download_response(buffer.getvalue(), CORRECTIONS, ".npz")


@router.delete("/corrections/{id}", status_code=204)
def delete_correction(store: StoreDep, id: OwnedCorrectionId) -> None:
    store.corrections.delete(id)
