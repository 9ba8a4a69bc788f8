"""Joining a class, and managing its members."""

from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from digitlab.app.errors import ForbiddenError, NotFoundError, UnauthorizedError
from digitlab.app.store.people import CLASS, OWNER, Person
from digitlab.app.web.dependencies import SHARED_SERVER_ONLY, TEACHER_ONLY, CurrentUserDep, StoreDep
from digitlab.app.web.join_rate_limiter import JoinRateLimiter
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, RequestBody, configure_example
from digitlab.app.web.users import Role

router = create_api_router("people")
router.dependencies += SHARED_SERVER_ONLY
_join_rate_limiter = JoinRateLimiter()


class Nickname(RequestBody):
    model_config = configure_example(name="Ada")

    name: str = Field(max_length=1000)


class Joining(Nickname):
    code: str | None = Field(None, max_length=100, description="The class code, instead of the class's token.")


class Joined(Person):
    token: str = Field(description="This person's token. It is returned only once.")


@router.post("/people", status_code=201)
async def join(user: CurrentUserDep, body: Joining) -> Joined:
    """Join the class, with its token or its code."""
    if user.role is Role.GUEST:
        if body.code is None:
            raise UnauthorizedError(user.revocation_reason or "To join, send the class's token or its code.")
        _join_rate_limiter.verify_code(user.ip_address, body.code, user.store.classroom.get_links().code)
    elif user.person_id not in (OWNER, CLASS):
        raise ForbiddenError("You are in the class already.")
    person, token = await run_in_threadpool(user.store.people.add, body.name)
    return Joined(**dict(person), token=token)


@router.get("/people", dependencies=TEACHER_ONLY)
def list_people(store: StoreDep) -> Page[Person]:
    """Those who have joined, newest first."""
    return Page(items=store.people.list())


@router.patch("/people/{id}", dependencies=TEACHER_ONLY)
def rename_person(store: StoreDep, id: str, body: Nickname) -> Person:
    return store.people.rename(id, body.name)


@router.delete("/people/{id}", status_code=204, dependencies=TEACHER_ONLY)
def remove_person(store: StoreDep, id: str) -> None:
    """Remove a person, with all their runs, models, data sets and drawings."""
    if not store.people.get(id).created:
        raise NotFoundError(f"{id!r} is not the id of a person who has joined.")
    store.remove_person(id, "The teacher has removed you from the class.")
