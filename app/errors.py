"""The application's errors, each of which maps to an HTTP status. As with InputError, the user sees the message."""

from collections.abc import Iterator
from contextlib import contextmanager

from digitlab.model.errors import InputError


class NotFoundError(InputError):
    """No resource has the given id."""


class ConflictError(InputError):
    """The resource exists, but its state does not allow the request."""


class UnauthorizedError(InputError):
    """The request requires a valid token."""


class ForbiddenError(InputError):
    """The user lacks the permission."""


class QueueFullError(InputError):
    """Too many jobs are queued."""


class BusyError(InputError):
    """The server is overloaded."""


class StorageError(InputError):
    """The data directory cannot be read or written."""


@contextmanager
def attach_field(field: str) -> Iterator[None]:
    """Attribute a missing or forbidden resource to the request field that holds its id."""
    try:
        yield
    except (NotFoundError, ForbiddenError) as error:
        error.field = field
        raise
