"""Route classes that parse request bodies within limits. NaN and Infinity are not JSON, and are rejected."""

import re
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.routing import Match
from starlette.types import Scope

from digitlab.app.web.limits import MAX_JSON_VALUES
from digitlab.model.errors import InputError, LimitError

MAX_UNCLOSED_BRACKETS = 100


def parse_json(text: bytes) -> Any:
    """Decode `text`, unless it has more than MAX_JSON_VALUES values."""
    if len(text) > MAX_JSON_VALUES and sum(map(text.count, b",[{")) > MAX_JSON_VALUES:
        raise LimitError(f"The JSON has over {MAX_JSON_VALUES:,} values. The limit for a drawing is 100,000 points.")
    return decode_json(text, Any)


def decode_json(text: bytes, expected_type: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=expected_type)
    except msgspec.ValidationError as error:
        raise InputError(f"The JSON does not match the schema: {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # RecursionError depends on the stack size, so the decoder may reach the end of unclosed nesting without it.
        unclosed_count = sum(map(text.count, b"[{")) - sum(map(text.count, b"]}"))
        if isinstance(error, RecursionError) or unclosed_count > MAX_UNCLOSED_BRACKETS:
            raise LimitError("The JSON is nested too deeply. No call takes more than six levels.") from None
        if match := re.search(rb"NaN|Infinity", text):
            last_key = text[: match.start()].rpartition(b'":')[0].rpartition(b'"')[2][:60].decode(errors="replace")
            raise InputError(f"numbers must be finite, got {match[0].decode()}.", field=last_key or None) from None
        raise InputError(f"The body is not valid JSON: {error}.") from None


class JsonRequest(Request):
    async def body(self) -> bytes:
        if (body := await super().body()) and "json" not in self.headers.get("content-type", "").lower():
            raise HTTPException(415, "Send the body as JSON, with the header Content-Type: application/json.")
        return body

    async def json(self) -> Any:
        return parse_json(await self.body())


class JsonRoute(APIRoute):
    request_class: ClassVar[type[Request]] = JsonRequest

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()

        async def handle_with_request_class(request: Request) -> Response:
            return await handle_request(self.request_class(request.scope, request.receive))

        return handle_with_request_class


class _InMemoryFormRequest(Request):
    async def form(self, **_limits: Any) -> Any:  # type: ignore[override]
        parser = MultiPartParser(self.headers, self.stream(), max_files=1, max_fields=20)
        parser.spool_max_size = 0  # No rollover to a temporary file: images must never reach the disk.
        try:
            return await parser.parse()
        except MultiPartException as error:
            raise HTTPException(400, f"The form cannot be parsed: {error.message}") from None


class ImageFormRoute(JsonRoute):
    """Matches only multipart requests, so that a JSON route can follow it at the same path."""

    request_class = _InMemoryFormRequest

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_form = Headers(scope=scope).get("content-type", "").startswith("multipart/form-data")
        return super().matches(scope) if is_form else (Match.NONE, {})


def create_api_router(tag: str, route_class: type[JsonRoute] = JsonRoute) -> APIRouter:
    """Return a router with the prefix /api, listed under `tag` in /docs."""
    return APIRouter(prefix="/api", tags=[tag], route_class=route_class)
