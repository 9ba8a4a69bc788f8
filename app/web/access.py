"""Middleware that authenticates a request from its headers, before its body is read, and adds security headers."""

import re
import socket
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from digitlab.app.config import Config
from digitlab.app.errors import ForbiddenError
from digitlab.app.store.people import OWNER
from digitlab.app.store.store import Store
from digitlab.app.web.problems import build_problem_response
from digitlab.app.web.users import CurrentUser
from digitlab.model.errors import InputError

# Every other route under /api requires a token. Within these, CurrentUser restricts guests to built-in resources.
GUEST_ROUTES = re.compile(
    r"""(GET|HEAD)\ /(?!api/).*
      | (GET|HEAD)\ /api/(session|presets|homework/problem|lessons(/[^/]+)?|models(/[^/]+(/(file|weights|mistakes))?)?)
      | POST\ /api/(predict(/batch)?|inspect|compare|backpropagation|people|jobs/preview|models/[^/]+/evaluate)""",
    re.VERBOSE,
)
SECURITY_HEADERS = [
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]
BASE_CSP = b"object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
DEFAULT_CSP = b"default-src 'self'; img-src 'self' data: blob:; form-action 'self'; " + BASE_CSP
DOCS_CSP = b"default-src 'self' 'unsafe-inline'; img-src 'self' data:; " + BASE_CSP  # Swagger UI has an inline script.


class AccessMiddleware:
    """Sets scope["auth"] to the CurrentUser, or rejects the request. Pure ASGI, which costs a few microseconds."""

    def __init__(self, app: ASGIApp, config: Config, store: Store) -> None:
        self.app, self.config, self.store = app, config, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = DOCS_CSP if scope["path"] == "/docs" else DEFAULT_CSP
                message["headers"] = [*message["headers"], (b"content-security-policy", policy), *SECURITY_HEADERS]
            await send(message)

        app = self.app
        if scope["type"] == "http":
            connection = HTTPConnection(scope)
            try:
                self._check_host_and_origin(connection.headers.get("host", ""), connection.headers.get("origin"))
                user = scope["auth"] = self._authenticate_user(connection)
                if not GUEST_ROUTES.fullmatch(f"{scope['method']} {scope['path']}"):
                    user.require_person_id()
            except InputError as error:
                app = build_problem_response(error)
        await app(scope, receive, send_with_headers)

    def _check_host_and_origin(self, host: str, origin: str | None) -> None:
        """Reject DNS rebinding and cross-site requests."""
        if not _is_allowed_host(host, self.config):
            raise ForbiddenError(
                "The Host header does not name this machine. Use the link that digitlab printed, "
                "or start it with --allow-origin and the address that you use."
            )
        if origin and origin not in (f"http://{host}", f"https://{host}", *self.config.origins):
            raise ForbiddenError(
                "Calls from another website's Origin are rejected. To allow one, start digitlab with --allow-origin."
            )

    def _authenticate_user(self, connection: HTTPConnection) -> CurrentUser:
        """The token is never in a cookie, because a browser would send that to every port of this host."""
        if not self.config.is_shared:
            return CurrentUser(self.store, OWNER)
        token = connection.headers.get("authorization", "").rpartition(" ")[2] or connection.query_params.get("token")
        person_id, revocation_reason = self.store.people.resolve_token(token) if token else (None, None)
        client_address = connection.client.host if connection.client else ""
        return CurrentUser(self.store, person_id, client_address, revocation_reason)


@lru_cache(maxsize=64)
def _is_allowed_host(host_header: str, config: Config) -> bool:
    """A shared server also accepts any IP address, and hostnames that resolve only on the local network."""
    hostname = re.sub(r":\d*$", "", host_header.lower()).strip("[]")
    try:
        return ip_address(hostname).is_loopback or config.is_shared
    except ValueError:
        allowed = {"localhost", config.host.lower(), *(urlsplit(origin).hostname for origin in config.origins)}
        is_local = "." not in hostname or hostname.endswith(".local") or hostname == socket.gethostname().lower()
        return hostname in allowed or (config.is_shared and is_local)
