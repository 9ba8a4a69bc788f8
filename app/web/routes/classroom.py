"""The class: its links and limits, its drawings, and its leaderboard."""

import csv
from io import StringIO

from fastapi import Request, Response
from pydantic import BaseModel, Field

from digitlab.app.store.classroom import Rules
from digitlab.app.store.handwriting import WrittenDigit
from digitlab.app.web.addresses import build_token_link, get_local_url, list_network_urls
from digitlab.app.web.board import Board, build_board
from digitlab.app.web.dependencies import (
    SHARED_SERVER_ONLY,
    TEACHER_ONLY,
    CurrentUserDep,
    OwnedDrawingId,
    PaginationDep,
    StoreDep,
)
from digitlab.app.web.downloads import build_download_response, describe_download
from digitlab.app.web.reading import crop_character, select_pool
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, RequestBody, configure_example
from digitlab.app.web.schemas.predictions import EXAMPLE_SEVEN, Input
from digitlab.model.names import escape_csv_formula

router = create_api_router("class")
router.dependencies += SHARED_SERVER_ONLY


class Invitation(BaseModel):
    address: str
    link: str
    qr: str = Field(description="The link as a QR code, in a data URL.")


class ClassSettings(Rules):
    code: str
    invitations: list[Invitation] = Field(description="One for each network interface of the server.")


class Changes(RequestBody):
    model_config = configure_example(time_limit=120, round_is_open=True)

    time_limit: float | None = Field(None, ge=1, le=10**6, description="In seconds, for each run of a student.")
    quota_megabytes: float | None = Field(None, gt=0, le=10**6)
    round_is_open: bool | None = None


class NewLinks(BaseModel):
    owner_token: str
    owner_link: str
    class_token: str


class Writing(Input):
    model_config = configure_example(**EXAMPLE_SEVEN, label=7)

    label: int = Field(ge=0, le=9, description="The true digit. All the ink is one digit.")


@router.get("/class", dependencies=TEACHER_ONLY)
def get_class(store: StoreDep, request: Request) -> ClassSettings:
    """The code, the invitation links and the limits."""
    import segno  # Only this route needs it.

    links, invitations = store.classroom.get_links(), []
    for base_url in list_network_urls(request.app.state.config):
        link = build_token_link(base_url, links.class_token)
        qr_code = segno.make_qr(link).svg_data_uri(light="white", omitsize=True)
        invitations.append(Invitation(address=base_url, link=link, qr=qr_code))
    return ClassSettings(**dict(store.classroom.get_rules()), code=links.code, invitations=invitations)


@router.patch("/class", dependencies=TEACHER_ONLY)
def change_class(store: StoreDep, body: Changes) -> Rules:
    """Set the limits, or open or close a round of writing."""
    return store.classroom.update_rules(**dict(body))


@router.delete("/class", status_code=204, dependencies=TEACHER_ONLY)
def clear_class(store: StoreDep) -> None:
    """Remove everyone with all their data, and revoke the class's link. Your own data and link remain."""
    store.clear_class()


@router.post("/class/links", dependencies=TEACHER_ONLY)
def make_new_links(store: StoreDep, request: Request) -> NewLinks:
    """Replace your link, the class's link and the code. The tokens of those who have joined remain valid."""
    links = store.classroom.renew_links()
    owner_link = build_token_link(get_local_url(request.app.state.config), links.owner_token)
    return NewLinks(owner_token=links.owner_token, owner_link=owner_link, class_token=links.class_token)


@router.post("/class/drawings", status_code=201)
async def add_drawing(user: CurrentUserDep, body: Writing) -> WrittenDigit:
    """Submit one digit in the open round. The drawings form the data set `class`, which is only a test set."""
    repository = user.store.handwriting
    return await select_pool(body).run(lambda: repository.add(crop_character(body, None), body.label, user.person_id))


@router.get("/class/drawings")
def list_drawings(user: CurrentUserDep, pagination: PaginationDep) -> Page[WrittenDigit]:
    """Your own, or for the teacher everyone's."""
    return pagination.build_page(user.store.handwriting.list(pagination.limit, pagination.before, user.owner_filter))


@router.delete("/class/drawings/{id}", status_code=204)
def delete_drawing(store: StoreDep, id: OwnedDrawingId) -> None:
    store.handwriting.delete(id)


@router.get("/class/board")
async def get_board(store: StoreDep) -> Board:
    """Each person's best model, scored on MNIST and on the class's drawings, and the most misclassified drawings."""
    return await build_board(store)


@router.get("/class/board.csv", **describe_download("text/csv"))
async def download_board(store: StoreDep) -> Response:
    board, writer = await build_board(store), csv.writer(buffer := StringIO())
    writer.writerow(["person", "model", "mnist_accuracy", "class_accuracy", "class_drawings"])
    for standing in board.standings:
        names = (escape_csv_formula(name, escape_numbers=True) for name in (standing.person_name or "", standing.name))
        writer.writerow([*names, standing.mnist_accuracy, standing.class_accuracy, board.drawings])
    content = buffer.getvalue().encode("utf-8-sig")  # Excel needs the BOM to decode the names.
    return build_download_response(content, "board", ".csv", "text/csv")
