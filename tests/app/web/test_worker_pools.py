"""Scheduling and cancellation in a WorkerPool, without a server."""

import threading
import time

import anyio
import pytest
from starlette.requests import ClientDisconnect

from digitlab.app.errors import BusyError
from digitlab.app.web.worker_pools import CURRENT_CALLER, WorkerPool
from digitlab.model.sandbox import CANCELLATION_CHECK

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def run_as(caller, pool, function, *arguments, disconnected=None):
    """Return the result, or the type of the pool's error. Setting the event `disconnected` closes the connection."""

    async def receive():
        await (disconnected or anyio.Event()).wait()
        return {"type": "http.disconnect"}

    CURRENT_CALLER.set((caller, receive))
    try:
        return await pool.run(function, *arguments)
    except (BusyError, ClientDisconnect) as error:
        return type(error)


async def test_callers_are_served_round_robin():
    pool, release, order = WorkerPool(thread_count=1, max_requests_per_caller=9), threading.Event(), []
    async with anyio.create_task_group() as task_group:
        task_group.start_soon(run_as, "blocker", pool, release.wait, 30)
        for caller in "aaaabbc":
            await anyio.wait_all_tasks_blocked()
            task_group.start_soon(run_as, caller, pool, order.append, caller)
        await anyio.wait_all_tasks_blocked()
        release.set()
    assert "".join(order) == "abcabaa"


async def test_one_caller_can_use_all_threads_up_to_its_request_limit():
    pool, barrier = WorkerPool(thread_count=2, max_requests_per_caller=2), threading.Barrier(3, timeout=30)
    async with anyio.create_task_group() as task_group:
        for _ in range(2):
            task_group.start_soon(run_as, "a", pool, barrier.wait)
        await anyio.wait_all_tasks_blocked()
        rejection = await run_as("a", pool, int)
        await anyio.to_thread.run_sync(barrier.wait)
    assert (rejection, await run_as("a", pool, int)) == (BusyError, 0)


async def test_disconnect_cancels_running_and_queued_work_and_frees_the_thread():
    pool, disconnected = WorkerPool(thread_count=1, max_requests_per_caller=3), anyio.Event()
    started, results = [], []

    def run_until_cancelled():
        started.append(True)
        anyio.from_thread.run_sync(disconnected.set)
        for _ in range(3000):
            CANCELLATION_CHECK.get()()
            time.sleep(0.01)
        pytest.fail("The cancellation check never raised.")

    async def send_request():
        results.append(await run_as("a", pool, run_until_cancelled, disconnected=disconnected))

    async with anyio.create_task_group() as task_group:
        for _ in range(3):
            task_group.start_soon(send_request)
    assert (len(started), results, await run_as("a", pool, int)) == (1, [ClientDisconnect] * 3, 0)
