"""The page, the health check and the session."""

from functools import cache
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader
from pydantic import BaseModel, Field

from digitlab.app.store.classroom import Rules
from digitlab.app.store.people import Person
from digitlab.app.web.addresses import list_network_urls
from digitlab.app.web.dependencies import CurrentUserDep
from digitlab.app.web.users import Role
from digitlab.model.inspection.homework.problem import PROBLEM_FORMATS

PACKAGE_ROOT = Path(__file__).parents[3]

router = APIRouter(tags=["server"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Session(BaseModel):
    """All fields but `role` and `shared` are set only on a shared server."""

    role: Role
    shared: bool = Field(description="Whether this server requires tokens.")
    ended: str | None = Field(default=None, description="Why the request's token was revoked.")
    person: Person | None = None
    rules: Rules | None = None
    to_write: tuple[int, ...] | None = Field(default=None, description="Your missing digits in the open round.")
    address: str | None = Field(default=None, description="The server's URL for other devices.")


@router.get("/health")
async def health() -> Health:
    """Responds once predictions can be served."""
    return Health()


@router.get("/api/session", response_model_exclude_none=True)
def session(user: CurrentUserDep, request: Request) -> Session:
    """The current user."""
    config, store = request.app.state.config, user.store
    result = Session(role=user.role, shared=config.is_shared, ended=user.revocation_reason)
    if config.is_shared and user.role is not Role.GUEST:
        result.person, result.rules = store.people.get(user.person_id), store.classroom.get_rules()
        result.to_write = store.handwriting.list_missing_digits(user.person_id) if result.rules.round_is_open else ()
        result.address = list_network_urls(config)[0]
    return result


@router.get("/", include_in_schema=False)
async def get_index_page() -> Response:
    return HTMLResponse(_render_index_page())


@router.get("/join", include_in_schema=False)
async def redirect_to_class_view() -> Response:
    return RedirectResponse("/#class", 303)


@cache
def _render_index_page() -> str:
    templates = Environment(loader=FileSystemLoader(PACKAGE_ROOT / "templates"), autoescape=True)
    return templates.get_template("index.html").render(homework=PROBLEM_FORMATS)
