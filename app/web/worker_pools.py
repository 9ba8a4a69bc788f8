"""Thread pools for slow work, one for each type of request, so that a photo never delays a drawing.

Each pool serves its callers round-robin, and cancels the work of a client that has disconnected.
"""

from collections.abc import Awaitable, Callable, Generator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, wraps
from time import monotonic

from anyio import CancelScope, CapacityLimiter, Lock, Semaphore, create_task_group, from_thread, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from digitlab.app.errors import BusyError
from digitlab.app.web.limits import BUSY_MESSAGE
from digitlab.app.web.memory import schedule_memory_release
from digitlab.model.sandbox import CANCELLATION_CHECK

LONG_REQUEST_SECONDS = 0.2
TIME_SLICE_SECONDS = 0.05

type Steps[Result] = Generator[None, None, Result]  # A computation that yields wherever it may be preempted.

# The current request's rate limit key and ASGI channel. Its body must have been read before it uses a pool.
CURRENT_CALLER: ContextVar[tuple[str, Receive]] = ContextVar("CURRENT_CALLER")


@dataclass
class _CallerQueue:
    """Only the request that holds `lock` waits for a thread, which makes the pool's FIFO order round-robin."""

    lock: Lock = field(default_factory=lambda: Lock(fast_acquire=True))
    request_count: int = 0


class WorkerPool:
    def __init__(self, thread_count: int, max_requests_per_caller: int) -> None:
        self._max_requests_per_caller = max_requests_per_caller
        self._free_threads = Semaphore(thread_count, fast_acquire=True)
        self._thread_limiter = CapacityLimiter(thread_count)  # Keeps these threads out of the default limiter.
        self._queues: dict[str, _CallerQueue] = {}

    async def run[*Arguments, Result](self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Call `function` in a thread. It may call anyio.from_thread.check_cancelled, as the sandbox does."""

        def call_function() -> Steps[Result]:
            yield from ()
            return function(*arguments)

        return await self.run_steps(call_function())

    def offload[**Parameters, Result](
        self, endpoint: Callable[Parameters, Result]
    ) -> Callable[Parameters, Awaitable[Result]]:
        """Decorate a blocking route, so that it runs in this pool."""

        @wraps(endpoint)
        async def run_endpoint(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            return await self.run(partial(endpoint, *args, **kwargs))

        return run_endpoint

    async def run_steps[Result](self, steps: Steps[Result]) -> Result:
        """Run `steps` in time slices, between which other callers are served."""
        key, receive = CURRENT_CALLER.get()
        queue, start_time = self._queues.setdefault(key, _CallerQueue()), monotonic()
        if queue.request_count == self._max_requests_per_caller:
            raise BusyError(BUSY_MESSAGE)
        queue.request_count += 1
        try:
            async with create_task_group() as task_group:
                task_group.start_soon(_cancel_on_disconnect, receive, task_group.cancel_scope)
                while not (completion := await self._schedule_time_slice(queue, steps)):
                    pass
                task_group.cancel_scope.cancel()
                result: Result = completion.value
                return result
        except ExceptionGroup as group:  # Only `steps` can fail, and error handlers expect the bare exception.
            raise group.exceptions[0] from group.exceptions[0].__cause__
        finally:
            queue.request_count -= 1
            if not queue.request_count:
                del self._queues[key]
            if not self._queues and monotonic() - start_time > LONG_REQUEST_SECONDS:
                schedule_memory_release(delay_seconds=0.5)
        raise ClientDisconnect

    async def _schedule_time_slice(self, queue: _CallerQueue, steps: Steps[object]) -> StopIteration | None:
        async with queue.lock:
            await self._free_threads.acquire()
        try:
            return await to_thread.run_sync(_run_time_slice, steps, limiter=self._thread_limiter)
        finally:
            self._free_threads.release()


def _run_time_slice(steps: Steps[object]) -> StopIteration | None:
    """Return the StopIteration that holds the result of `steps`, or None if they are unfinished."""
    CANCELLATION_CHECK.set(from_thread.check_cancelled)
    deadline = monotonic() + TIME_SLICE_SECONDS
    try:
        while monotonic() < deadline:
            next(steps)
    except StopIteration as completion:
        return completion
    return None


async def _cancel_on_disconnect(receive: Receive, cancel_scope: CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    cancel_scope.cancel()


# A drawing's NumPy calls are so short that a second thread would mostly wait for the GIL.
DRAWING_POOL = WorkerPool(thread_count=1, max_requests_per_caller=256)
IMAGE_POOL = WorkerPool(thread_count=2, max_requests_per_caller=64)
BATCH_POOL = WorkerPool(thread_count=2, max_requests_per_caller=64)
ANALYSIS_POOL = WorkerPool(thread_count=2, max_requests_per_caller=128)  # Evaluations, previews and exports.
IMPORT_POOL = WorkerPool(thread_count=1, max_requests_per_caller=32)
