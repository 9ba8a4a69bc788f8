"""Middleware that limits body sizes, concurrent requests and buffered bytes, in total and for each user."""

from collections import Counter

from anyio import CancelScope, move_on_after
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from digitlab.app.errors import BusyError
from digitlab.app.web import limits
from digitlab.app.web.memory import schedule_memory_release
from digitlab.app.web.problems import build_problem_response
from digitlab.app.web.users import CurrentUser, Role
from digitlab.app.web.worker_pools import CURRENT_CALLER
from digitlab.model.errors import LimitError

SMALL_BODY_BYTES = 2**16  # Up to this size, such as a drawing's, a body is accepted even when memory is low.
LARGE_BODY_BYTES = 2**23
ALL_USERS, ALL_GUESTS = "all users", "all guests"


class LoadLimitMiddleware:
    """Pure ASGI, which costs a few microseconds."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.request_counts, self.buffered_bytes = Counter[str](), Counter[str]()  # By user, ALL_USERS and ALL_GUESTS.
        self.stalled_readers: dict[_BodyReader, CancelScope] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        user: CurrentUser = scope["auth"]
        quotas = _get_request_quotas(user)
        if any(self.request_counts[key] >= quota * limits.MAX_CONCURRENT_REQUESTS for key, quota in quotas.items()):
            return await build_problem_response(BusyError(limits.BUSY_MESSAGE))(scope, receive, send)
        limit = limits.BODY_LIMITS.get(scope["path"], limits.DEFAULT_BODY_LIMIT)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit.max_bytes:
            return await build_problem_response(LimitError(limit.message))(scope, receive, send)
        reader = _BodyReader(self, receive, limit, user.optional_person_id or ALL_GUESTS)
        CURRENT_CALLER.set((user.rate_limit_key, receive))
        self.request_counts.update(quotas.keys())
        try:
            return await self.app(scope, reader.receive_message, send)
        finally:
            self.request_counts -= Counter(quotas.keys())
            reader.release_buffer()


def _get_request_quotas(user: CurrentUser) -> dict[str, float]:
    """Return the fraction of MAX_CONCURRENT_REQUESTS for each counter that applies to `user`."""
    if user.role is Role.OWNER:
        return {ALL_USERS: 1}
    return {ALL_USERS: 0.9, user.rate_limit_key: 0.2} | ({ALL_GUESTS: 0.4} if user.role is Role.GUEST else {})


class _BodyReader:
    def __init__(self, owner: LoadLimitMiddleware, receive: Receive, limit: limits.BodyLimit, user_key: str) -> None:
        self.receive, self.limit, self.user_key = receive, limit, user_key
        self.buffered_bytes, self.stalled_readers = owner.buffered_bytes, owner.stalled_readers
        self.received_bytes, self.is_complete = 0, False

    async def receive_message(self) -> Message:
        if self.is_complete:
            return await self.receive()
        message = await self._receive_with_timeout()
        self.is_complete = not message.get("more_body")
        self.received_bytes += (chunk_bytes := len(message.get("body", b"")))
        if self.limit.is_buffered:
            self.buffered_bytes.update({ALL_USERS: chunk_bytes, self.user_key: chunk_bytes})
        if self._get_free_bytes() < limits.MAX_INPUT_BYTES:
            for reader, cancel_scope in self.stalled_readers.items():
                if reader.is_evictable(limits.MAX_INPUT_BYTES):
                    cancel_scope.cancel()
        if self.is_evictable(0):
            raise BusyError(limits.BUSY_MESSAGE)
        if self.received_bytes > self.limit.max_bytes:
            raise LimitError(self.limit.message)
        return message

    def is_evictable(self, required_bytes: int) -> bool:
        """Whether this is a large buffered body, and less than `required_bytes` are free."""
        is_large = self.limit.is_buffered and self.received_bytes > SMALL_BODY_BYTES
        return is_large and self._get_free_bytes() < required_bytes

    def _get_free_bytes(self) -> int:
        user_free_bytes = limits.MAX_BUFFERED_BYTES_PER_USER - self.buffered_bytes[self.user_key]
        return min(limits.MAX_BUFFERED_BYTES - self.buffered_bytes[ALL_USERS], user_free_bytes)

    def release_buffer(self) -> None:
        if self.limit.is_buffered:
            self.buffered_bytes -= Counter({ALL_USERS: self.received_bytes, self.user_key: self.received_bytes})
        if self.received_bytes > LARGE_BODY_BYTES:
            schedule_memory_release(delay_seconds=0)

    async def _receive_with_timeout(self) -> Message:
        """After the short timeout, a stalled body is dropped as soon as its memory is needed for another input."""
        with move_on_after(limits.LOW_MEMORY_STALL_TIMEOUT_SECONDS):
            return await self.receive()
        if not self.is_evictable(limits.MAX_INPUT_BYTES):
            remaining_seconds = limits.STALL_TIMEOUT_SECONDS - limits.LOW_MEMORY_STALL_TIMEOUT_SECONDS
            with move_on_after(remaining_seconds) as self.stalled_readers[self]:
                try:
                    return await self.receive()
                finally:
                    del self.stalled_readers[self]
        raise HTTPException(408, "The rest of the request did not arrive. Send it again.", {"Connection": "close"})
