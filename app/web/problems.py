"""Converting exceptions to RFC 9457 problem+json."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from digitlab.app import errors
from digitlab.app.web.schemas.common import FieldError, Problem
from digitlab.model.errors import InputError, LimitError
from digitlab.model.validation import convert_validation_errors

MEDIA_TYPE = "application/problem+json"
STATUS_CODES = {  # The first matching class applies.
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    LimitError: 413,
    errors.QueueFullError: 429,
    errors.BusyError: 503,
    errors.StorageError: 507,
    InputError: 422,
}
STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "1"}}
ROUTING_DETAILS = {
    404: "No route matches this path. /docs lists the routes.",
    405: "This path does not allow that method. /docs lists the routes.",
}

_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was rejected. `detail` gives the cause.", "content": _CONTENT},
    503: {"description": "The server is busy. Try again after `Retry-After` seconds.", "content": _CONTENT},
    507: {"description": "The disk is full, or the data directory cannot be written.", "content": _CONTENT},
}


def build_problem(error: Exception) -> Problem:
    match error:
        case RequestValidationError():  # Each location starts with "body", "query", "path" or "header".
            causes = [cause | {"loc": cause["loc"][1:]} for cause in error.errors()]
            return build_problem(convert_validation_errors(causes))
        case InputError():
            status = next(code for error_type, code in STATUS_CODES.items() if isinstance(error, error_type))
            detail = str(error)
        case HTTPException(__cause__=InputError() as cause):  # FastAPI wraps errors raised while it reads a body.
            return build_problem(cause)
        case HTTPException(__cause__=OSError() as cause):
            status, detail = 507, f"The upload cannot be written to the temporary directory: {cause.strerror}."
        case HTTPException():
            status, detail = error.status_code, ROUTING_DETAILS.get(error.status_code, error.detail)
        case ClientDisconnect():
            status, detail = 400, "The connection closed before the request was complete."
        case MemoryError():
            status, detail = 503, "The server is out of memory. Try again, or send a smaller request."
        case _:
            status, detail = 500, "Internal server error. The server's terminal has the traceback."
    field_errors = [
        FieldError(field=_replace_surrogates(str(cause.field)), detail=_replace_surrogates(cause.message))
        for cause in (error.get_field_errors() if isinstance(error, InputError) else ())
    ]
    return Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=_replace_surrogates(detail),
        field=field_errors[0].field if field_errors else None,
        errors=field_errors,
    )


def _replace_surrogates(text: str) -> str:
    """An error may quote the request, which need not be valid Unicode."""
    return text.encode(errors="replace").decode()


def build_problem_response(error: Exception) -> Response:
    problem = build_problem(error)
    headers = getattr(error, "headers", None) or STATUS_HEADERS.get(problem.status)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def register_error_handlers(app: FastAPI) -> None:
    async def handle_error(_request: Request, error: Exception) -> Response:
        is_no_content = isinstance(error, HTTPException) and error.status_code == 204
        return Response(status_code=204) if is_no_content else build_problem_response(error)

    for error_type in (InputError, RequestValidationError, HTTPException, ClientDisconnect, MemoryError, Exception):
        app.add_exception_handler(error_type, handle_error)
