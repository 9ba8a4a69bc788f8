"""A PDF that exhausts its decoder costs only a sandbox worker."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ...conftest import is_alive
from ...model.reading.test_files import build_pdf_of_rectangles
from .test_limits import MEGABYTE, open_partial_request
from .test_pages import PDF


@pytest.fixture(scope="module")
def pdf_bomb():
    return build_pdf_of_rectangles()


def read_valid_pdf(server):
    assert server.client.post("/api/predict", files={"file": PDF}).json()["text"] == "12\n\n70"


def start_worker(server):
    """Return the sandbox worker, which is idle and will take the next file."""
    read_valid_pdf(server)
    (worker,) = (child for child in server.children() if "_serve_requests" in " ".join(child.cmdline()))
    return worker


def suspend_while_decoding(server, worker):
    """Hold `worker` inside the PDF, however fast it would reach the memory limit."""
    server.wait_until(lambda: worker.memory_info().rss > 350 * MEGABYTE)
    worker.suspend()


def test_pdf_bomb_gets_413_while_the_server_keeps_serving(
    start_server, pdf_bomb, seven, image_of_seven, assert_problem
):
    server = start_server(require_token=True)
    worker = start_worker(server)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(server.create_client("guest").post, "/api/predict", files={"file": pdf_bomb})
        suspend_while_decoding(server, worker)
        for request in {"json": seven}, {"files": {"file": image_of_seven}}:
            assert server.client.post("/api/predict", **request).json()["text"] == "7"
        assert not future.done()
        worker.resume()
        assert_problem(future.result(), 413, "limit")
    assert not is_alive(worker)
    read_valid_pdf(server)
    assert "Traceback" not in server.output


@pytest.mark.parametrize("path", ["/api/predict", "/api/predict/batch"])
def test_disconnect_kills_the_worker(start_server, pdf_bomb, path):
    server = start_server(prelude="from digitlab.model import sandbox; sandbox.TIMEOUT_SECONDS = 600")
    worker, fields = start_worker(server), {"image": base64.b64encode(pdf_bomb).decode()}
    body = json.dumps({"inputs": [fields]} if path.endswith("batch") else fields).encode()
    with open_partial_request(server, path, len(body), body):
        suspend_while_decoding(server, worker)
        assert server.client.get("/health").is_success
        assert is_alive(worker)
    server.wait_until(lambda: not is_alive(worker), 20)
    read_valid_pdf(server)
    assert "Traceback" not in server.output
