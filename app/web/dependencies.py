"""FastAPI dependencies. Functions that do not block are async, because FastAPI runs the others in a thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Path, Query, Request

from digitlab.app.errors import ConflictError, ForbiddenError
from digitlab.app.store.database import PAGE_SIZE, Listing
from digitlab.app.store.people import OWNER
from digitlab.app.store.store import Store
from digitlab.app.web.schemas.common import Page
from digitlab.app.web.users import CurrentUser


async def get_current_user(request: Request) -> CurrentUser:
    user: CurrentUser = request.auth
    return user


CurrentUserDep = Annotated[CurrentUser, Depends(get_current_user)]


async def get_store(user: CurrentUserDep) -> Store:
    return user.store


async def require_shared_server(request: Request) -> None:
    if not request.app.state.config.is_shared:
        raise ConflictError("This server has no class. Start it with --host 0.0.0.0 to share it.")


async def require_teacher(user: CurrentUserDep) -> None:
    if user.person_id != OWNER:
        raise ForbiddenError("Only the teacher may do that.")


def _require_owner(resource_name: str, id_type: Any, get_owner_id: Callable[[Store, Any], str | None]) -> Any:
    """Create a dependency that returns the `id` in the path, if the user may change that resource."""

    def get_owned_id(user: CurrentUserDep, id: id_type) -> Any:
        user.require_ownership(get_owner_id(user.store, id), resource_name)
        return id

    return Depends(get_owned_id)


@dataclass(frozen=True)
class Pagination:
    request: Request
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")] = PAGE_SIZE
    before: Annotated[int | None, Query(ge=1, lt=2**53, description="As given in `next`.")] = None

    def build_page[Item](self, listing: Listing[Item], **filters: str) -> Page[Item]:
        """`filters` are query parameters to repeat in the URL of the next page."""
        query = urlencode({"limit": self.limit, "before": listing.before, **filters})
        return Page(items=listing.items, next=f"{self.request.scope['path']}?{query}" if listing.before else None)


StoreDep = Annotated[Store, Depends(get_store)]
PaginationDep = Annotated[Pagination, Depends()]
ModelId = Annotated[str, Path(openapi_examples={"shipped": {"value": "nielsen"}})]
RowId = Annotated[int, Path(ge=1, lt=2**53)]
OwnedModelId = Annotated[str, _require_owner("model", str, lambda store, id: store.models.get_owner_id(id))]
OwnedDatasetId = Annotated[str, _require_owner("data set", str, lambda store, id: store.datasets.get_owner_id(id))]
OwnedJobId = Annotated[str, _require_owner("run", str, lambda store, id: store.jobs.get_owner_id(id))]
OwnedDrawingId = Annotated[int, _require_owner("drawing", RowId, lambda store, id: store.handwriting.get(id).person)]
OwnedCorrectionId = Annotated[
    int, _require_owner("correction", RowId, lambda store, id: store.corrections.get_owner_id(id))
]
SHARED_SERVER_ONLY, TEACHER_ONLY = [Depends(require_shared_server)], [Depends(require_teacher)]
