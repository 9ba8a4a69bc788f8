"""The user of a request, and their permissions."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from digitlab.app.errors import ForbiddenError, NotFoundError, UnauthorizedError, attach_field
from digitlab.app.store.database import Listing
from digitlab.app.store.models import ModelRecord
from digitlab.app.store.people import OWNER
from digitlab.app.store.store import Store
from digitlab.model.core.builtin import BUILT_IN_DATASETS
from digitlab.model.core.dataset import Dataset
from digitlab.model.core.model import Model
from digitlab.model.core.pretrained import PRETRAINED_MODELS
from digitlab.model.training.settings import Settings

TOKEN_REQUIRED = "This needs a token. Join the class, or open the link that digitlab printed when it started."


class Role(StrEnum):
    """The owner may do everything, a class member change their own resources, and a guest use the shipped models."""

    OWNER = "owner"
    CLASS = "class"
    GUEST = "guest"


@dataclass(frozen=True)
class CurrentUser:
    """A user, and the part of `store` that they may access.

    A class member may use everyone's models and the owner's data sets. A guest has only the built-in ones, has no
    `optional_person_id`, and is identified by `ip_address`. `revocation_reason` says why their token is invalid.
    """

    store: Store
    optional_person_id: str | None
    ip_address: str = ""
    revocation_reason: str | None = None

    @property
    def role(self) -> Role:
        return {None: Role.GUEST, OWNER: Role.OWNER}.get(self.optional_person_id, Role.CLASS)

    @property
    def person_id(self) -> str:
        """Raises UnauthorizedError for a guest."""
        return self.require_person_id()

    @property
    def rate_limit_key(self) -> str:
        """Requests with the same key share their limits, and are scheduled as one caller."""
        return self.optional_person_id or self.ip_address

    @property
    def owner_filter(self) -> str | None:
        """The person id to which listings are restricted. None for the owner, who sees everyone's resources."""
        return None if self.role is Role.OWNER else self.person_id

    def require_person_id(self) -> str:
        if self.optional_person_id is None:
            raise UnauthorizedError(self.revocation_reason or TOKEN_REQUIRED)
        return self.optional_person_id

    def load_model(self, id: str) -> Model:
        return self.store.models.load(self.authorize_model(id))

    def load_dataset(self, id: str) -> Dataset:
        return self.store.datasets.load(self.authorize_dataset(id), self.optional_person_id or "")

    def list_models(self, limit: int, before: int | None = None, *, only_own: bool = False) -> Listing[ModelRecord]:
        owner_ids = [] if self.role is Role.GUEST else [self.person_id] if only_own else None
        return self.store.models.list(limit, before, owner_ids)

    def authorize_model(self, id: str) -> str:
        """Return `id` if the user may read that model."""
        if id not in PRETRAINED_MODELS:
            self.require_person_id()
        return id

    def authorize_dataset(self, id: str) -> str:
        """Return `id` if the user may read that data set."""
        if id not in BUILT_IN_DATASETS and self.person_id != OWNER:
            owner_id = self.store.datasets.get_owner_id(id)
            self.require_ownership(None if owner_id == OWNER else owner_id, "data set")
        return id

    def authorize_settings(self, settings: Settings) -> Settings:
        """Return `settings` if the user may read the data sets and the model that they name."""
        for field in ("dataset", "extra_dataset"):
            if id := getattr(settings, field):
                with suppress(NotFoundError), attach_field(field):  # Planning the job reports a missing data set.
                    self.authorize_dataset(id)
        if settings.start_from:
            self.authorize_model(settings.start_from)
        return settings

    def require_ownership(self, owner_id: str | None, resource_name: str) -> None:
        if self.person_id != OWNER and owner_id not in (None, self.person_id):
            raise ForbiddenError(f"That {resource_name} is someone else's.")
