"""No caller can starve the others of worker threads or of memory."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from digitlab.app.web.reading import select_pool
from digitlab.app.web.schemas.predictions import Input
from digitlab.app.web.worker_pools import DRAWING_POOL, IMAGE_POOL

from .test_limits import MEGABYTE, build_json_request, open_partial_request


@pytest.fixture(scope="module")
def long_batch(image_of_seven):
    """A batch that takes minutes to process."""
    return json.dumps({"inputs": [{"image": base64.b64encode(image_of_seven).decode()}] * 10_000}).encode()


def test_long_batches_are_preempted_and_stop_on_disconnect(start_server, long_batch, seven):
    server = start_server(require_token=True)
    process = psutil.Process(server.process.pid)
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(
                open_partial_request(server, "/api/predict/batch", len(long_batch), long_batch, "guest")
            )
        server.wait_until(lambda: process.cpu_percent(0.3) > 20)
        assert server.client.post("/api/predict/batch", json={"inputs": [seven]}, timeout=10).is_success
    server.wait_until(lambda: process.cpu_percent(0.5) < 5, 10)
    assert "Traceback" not in server.output


def test_guest_uploads_leave_buffer_memory_for_students(start_server, seven):
    server = start_server(
        require_token=True, prelude="from digitlab.app.web import limits; limits.MAX_INPUT_BYTES = -2**40"
    )
    with ExitStack() as stack:  # The prelude disables the eviction of stalled bodies.
        for _ in range(8):
            with suppress(ConnectionError):
                stack.enter_context(
                    open_partial_request(server, "/api/predict", 40 * MEGABYTE, bytes(39 * MEGABYTE), "guest")
                )
        large_request = build_json_request(json.dumps(seven) + " " * 30 * MEGABYTE)
        assert server.join("Ada").post("/api/predict", **large_request).json()["text"] == "7"
        assert server.create_client("guest").post("/api/predict", **large_request).status_code == 503


def test_a_flood_from_one_caller_does_not_delay_another(start_server, image_of_seven):
    prelude = "import time; from digitlab.app.web import reading; find = reading.find\n"
    server = start_server(
        require_token=True, prelude=prelude + "reading.find = lambda *args: time.sleep(0.2) or find(*args)"
    )
    guest, request = server.create_client("guest"), {"files": {"file": image_of_seven}}
    with ThreadPoolExecutor(40) as pool:
        flood = [pool.submit(guest.post, "/api/predict", **request) for _ in range(40)]
        server.wait_until(lambda: sum(future.done() for future in flood) >= 3)
        assert server.client.post("/api/predict", **request).is_success
        assert sum(future.done() for future in flood) < 25


@pytest.mark.parametrize(
    ("strokes", "expected_pool"),
    [
        ([[[0, 0], [9, 90]]] * 3, DRAWING_POOL),
        ([[[n % 50 * 10, n // 50 * 10], [n % 50 * 10 + 6, n // 50 * 10]] for n in range(2490)], IMAGE_POOL),
        ([[[0, 0], [0, 9]], [[900, 900], [900, 909]]], IMAGE_POOL),
    ],
)
def test_expensive_drawings_use_the_image_pool(strokes, expected_pool):
    assert select_pool(Input(strokes=strokes)) is expected_pool
