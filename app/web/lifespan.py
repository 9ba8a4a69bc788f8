"""Start-up and shutdown of a server process."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI

from digitlab.app.web.job_events import JobEventBroker
from digitlab.app.web.memory import configure_memory
from digitlab.model.core.pretrained import DEFAULT_MODEL
from digitlab.model.errors import InputError
from digitlab.model.reading import finder
from digitlab.model.sandbox import exit_when_parent_dies
from digitlab.model.threads import configure_process

SHUTDOWN_GRACE_SECONDS = 0.8
STORE_THREADS = 8


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    configure_process()
    current_default_thread_limiter().total_tokens = STORE_THREADS
    store, loop = app.state.store, asyncio.get_running_loop()
    with suppress(InputError):  # A damaged file must not stop the calls that do not need it.
        store.models.load(DEFAULT_MODEL)
        finder.network()
    job_events = app.state.job_events = JobEventBroker(store.jobs)

    def handle_stop_signal(uvicorn_handler: Callable[..., object], *arguments: object) -> None:
        """Uvicorn waits for every response. So end the event streams, and abandon slow work after a grace period."""
        loop.call_soon_threadsafe(job_events.close_streams)
        timer = threading.Timer(SHUTDOWN_GRACE_SECONDS, os._exit, [0])  # Every write to the home is atomic.
        timer.daemon = True
        timer.start()
        uvicorn_handler(*arguments)

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        if callable(uvicorn_handler := signal.getsignal(signal_number)):
            signal.signal(signal_number, partial(handle_stop_signal, uvicorn_handler))
    if multiprocessing.parent_process():  # This is one of several workers.
        exit_when_parent_dies()
    configure_memory()
    with store.database.notifier.subscribe(partial(loop.call_soon_threadsafe, job_events.wake_streams)):
        yield
