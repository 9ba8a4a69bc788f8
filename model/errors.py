"""Exceptions whose messages are shown to the user."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """The input is invalid. `message` names the cause and, if possible, the fix. `field` names the parameter."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.message, self.field = message, field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message

    def get_field_errors(self) -> Sequence[InputError]:
        """Return one error for each invalid field."""
        return [self] if self.field else []


class InvalidFieldsError(InputError):
    """One or more fields are invalid. `field` is that of the first of `errors`."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        super().__init__(errors[0].message, field=errors[0].field)
        self.args, self.errors = (errors,), errors  # Unpickling calls the class with `args`.

    def __str__(self) -> str:
        return " ".join(map(str, self.errors))

    def get_field_errors(self) -> Sequence[InputError]:
        return [error for error in self.errors if error.field]


class LimitError(InputError):
    """The input exceeds a documented limit."""


class MissingLibraryError(InputError):
    """The input may be valid, but the library that decodes it cannot be imported."""


class DivergedError(ArithmeticError):
    """Training diverged."""


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix the message of an InputError with `location`, such as a file name or a line number."""
    try:
        yield
    except InputError as error:
        error_class = InputError if isinstance(error, InvalidFieldsError) else type(error)
        raise error_class(f"{location}: {error.message if error.field else error}", field=error.field) from error
