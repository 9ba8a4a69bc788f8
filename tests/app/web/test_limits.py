"""A request that exceeds a limit gets a descriptive 4xx, using little CPU time and less than 1 GB."""

import gzip
import json
import select
import socket
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from io import BytesIO

import psutil
import pytest
from PIL import Image

MEGABYTE = 2**20
JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="big"\r\n\r\n'
# Only Linux enforces this limit.
MEMORY_CAP = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))" * (sys.platform == "linux")


@pytest.fixture(scope="module")
def capped_server(start_module_server):
    return start_module_server(prelude=MEMORY_CAP)


def generate_chunks(prefix, megabytes):
    yield prefix
    yield from [b"A" * MEGABYTE] * megabytes


def build_image_request(image):
    image.save(file := BytesIO(), "PNG")
    return {"files": {"file": file.getvalue()}}


def build_gzip_bomb():
    return gzip.compress((b"0," * 784 + b"0\n") * 20_000) * 20


def build_zip_bomb():
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(20):
            archive.writestr(f"1/{number}.bmp", bytes(30 * MEGABYTE))
    return file.getvalue()


def build_json_request(content):
    return {"content": content, "headers": JSON}


def build_strokes(count):
    return [[[n % 40 * 30, n // 40 * 50], [n % 40 * 30 + 5, n // 40 * 50 + 20]] for n in range(count)]


OVERSIZED_REQUESTS = {
    "picture bytes": ("predict", lambda: {"files": {"file": bytes(32 * MEGABYTE + 1)}}, "32 MB"),
    "picture bytes in JSON": ("predict", lambda: {"json": {"image": "A" * 43 * MEGABYTE}}, "32 MB"),
    "declared body": ("predict", lambda: build_json_request(bytes(50 * MEGABYTE)), "32 MB"),
    "chunked body": ("predict", lambda: build_json_request(generate_chunks(b'{"image": "', 100)), "32 MB"),
    "chunked form": ("predict", lambda: {"content": generate_chunks(FORM_START, 100), "headers": FORM}, "32 MB"),
    "chunked settings": ("jobs", lambda: build_json_request(generate_chunks(b'{"name": "', 5)), "1 MB"),
    "megapixels": ("predict", lambda: build_image_request(Image.new("1", (9000, 9000))), "64 megapixels"),
    "points": ("predict", lambda: {"json": {"strokes": [[[1, 2]] * 100_001]}}, "100,000"),
    "values": ("predict", lambda: build_json_request(b'{"strokes": [' + b"[]," * 14_000_000 + b"[]]}"), "100,000"),
    "values elsewhere": (
        "inspect",
        lambda: build_json_request(b'{"strokes": [' + b"[]," * 14_000_000 + b"[]]}"),
        "100,000",
    ),
    "marks": ("predict", lambda: {"json": {"strokes": build_strokes(1100)}}, "1,000"),
    "inputs": ("predict/batch", lambda: {"json": {"inputs": [{"pixels": [0] * 784}] * 10_001}}, "10,000"),
    "tiny inputs": (
        "predict/batch",
        lambda: build_json_request(b'{"inputs": [' + b"0," * 30_000_000 + b"0]}"),
        "10,000",
    ),
    "nesting": ("predict", lambda: build_json_request(b"[" * 100_000), "nested"),
    "nesting in a batch": ("predict/batch", lambda: build_json_request(b'{"inputs":' + b"[" * 100_000), "nested"),
    "nesting in settings": ("jobs", lambda: build_json_request(b'{"a":' * 100_000), "nested"),
    "gzipped data set": ("datasets", lambda: {"files": {"file": ("a.csv.gz", build_gzip_bomb())}}, "512 MB"),
    "zipped data set": ("datasets", lambda: {"files": {"file": ("a.zip", build_zip_bomb())}}, "512 MB"),
    "parameters": ("jobs", lambda: {"json": {"preset": "nielsen", "sizes": [784, 10**6, 1000, 10]}}, "2 GB"),
    "optimizer": ("jobs", lambda: {"json": {"preset": "ng", "sizes": [400, 20_000, 10], "optimizer": "lbfgs"}}, "2 GB"),
}


@contextmanager
def measure_cpu_time(server):
    """Yield a list, which afterwards holds the server's user CPU time in seconds."""
    process, seconds = psutil.Process(server.process.pid), []
    before = process.cpu_times().user
    yield seconds
    seconds.append(process.cpu_times().user - before)


@pytest.fixture(scope="module")
def baseline_cpu_seconds(capped_server, seven):
    """The CPU time for 1,000 drawings: about a second, and it scales with the speed of the machine."""
    with measure_cpu_time(capped_server) as seconds:
        capped_server.client.post("/api/predict/batch", json={"inputs": [seven] * 1000}).raise_for_status()
    return seconds[0]


@pytest.mark.parametrize("case", OVERSIZED_REQUESTS)
def test_oversized_request_is_rejected_cheaply(capped_server, baseline_cpu_seconds, assert_problem, seven, case):
    path, build_request, expected_text = OVERSIZED_REQUESTS[case]
    with measure_cpu_time(capped_server) as seconds:
        assert_problem(capped_server.client.post(f"/api/{path}", **build_request()), 413, expected_text)
    assert seconds[0] < baseline_cpu_seconds
    assert capped_server.client.post("/api/predict", json=seven).json()["text"] == "7"


@pytest.mark.parametrize("depth", [7, 2_000, 20_000, 400_000])
@pytest.mark.parametrize(("path", "field"), [("predict", b"strokes"), ("jobs", b"sizes"), ("sweeps", b"values")])
def test_deeply_nested_valid_json_is_rejected(capped_server, path, field, depth):
    body = b'{"%s": %s}' % (field, b"[" * depth + b"]" * depth)
    assert capped_server.client.post(f"/api/{path}", **build_json_request(body)).status_code in (413, 422)


def test_requests_at_the_limit_are_served(capped_server, digits):
    inputs = ",".join([json.dumps({"pixels": (digits.images[0].ravel() / 255).tolist(), "model": "quick"})] * 10_000)
    results = capped_server.client.post("/api/predict/batch", **build_json_request(f'{{"inputs": [{inputs}]}}')).json()[
        "results"
    ]
    assert [result["text"] for result in results] == ["7"] * 10_000
    line = [[n / 10_000, n / 100] for n in range(100_000)]
    assert len(capped_server.client.post("/api/predict", json={"strokes": [line]}).json()["digits"]) == 1
    assert (
        capped_server.client.post(
            "/api/predict", **build_image_request(Image.new("RGB", (8000, 8000), "white"))
        ).json()["text"]
        == ""
    )


def open_partial_request(server, path, length, partial_body=b"", role="owner"):
    connection = socket.create_connection(("127.0.0.1", server.options["port"]), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}"
    connection.sendall(f"{head}\r\nAuthorization: Bearer {server.tokens.get(role)}\r\n\r\n".encode() + partial_body)
    return connection


def test_oversized_content_length_is_rejected_before_the_body(capped_server):
    with open_partial_request(capped_server, "/api/datasets", 600 * MEGABYTE) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_job_queue_is_limited_to_100(start_server, long_job_settings, assert_problem):
    server = start_server(cores=1)
    server.wait_for(server.submit(**long_job_settings), lambda job: job["status"] == "running")
    queued = [server.submit(**long_job_settings) for _ in range(100)]
    assert_problem(response := server.client.post("/api/jobs", json=long_job_settings), 429, "100")
    assert int(response.headers["retry-after"]) > 0
    server.client.post(f"/api/jobs/{queued[0]}/cancel")
    assert server.client.post("/api/jobs", json=long_job_settings).status_code == 202


def test_stalled_uploads_are_evicted_when_memory_is_low(capped_server, seven):
    large_request = build_json_request(json.dumps(seven) + " " * 10 * MEGABYTE)
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(
                open_partial_request(capped_server, "/api/predict", 40 * MEGABYTE, bytes(39 * MEGABYTE))
            )
            for _ in range(5)
        ]
        assert capped_server.client.post("/api/predict", json=seven).status_code == 200
        assert select.select(stalled, [], [], 20)[0][0].recv(12) == b"HTTP/1.1 408"
        capped_server.wait_until(lambda: capped_server.client.post("/api/predict", **large_request).is_success, 20)
    assert "Traceback" not in capped_server.output


def test_batch_result_size_is_limited(start_server, assert_problem):
    client = start_server(prelude="from digitlab.app.web import limits; limits.MAX_BATCH_BYTES = 2**20").client
    inputs = [{"strokes": build_strokes(100), "images": True}] * 5
    assert_problem(client.post("/api/predict/batch", json={"inputs": inputs}), 413, "results", "1 MB")


def test_concurrent_request_count_is_limited(start_server, assert_problem):
    server = start_server(prelude="from digitlab.app.web import limits; limits.MAX_CONCURRENT_REQUESTS = 5")
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(open_partial_request(server, "/api/predict", 10))
        assert_problem(
            server.wait_until(lambda: (response := server.client.get("/health")).is_error and response), 503, "busy"
        )
    server.wait_until(lambda: server.client.get("/health").is_success)


def test_full_image_pool_returns_503_and_does_not_block_drawings(start_server, seven, tmp_path):
    release_file = tmp_path / "open"
    prelude = f"""
import os, time
from digitlab.app.web import reading

def find_when_released(content, *options, find=reading.find):
    while not isinstance(content, list) and not os.path.exists({str(release_file)!r}):
        time.sleep(0.01)
    return find(content, *options)

reading.find = find_when_released
"""
    server, blank = start_server(prelude=prelude), build_image_request(Image.new("L", (9, 9)))
    with ThreadPoolExecutor(70) as pool:
        responses = [pool.submit(server.client.post, "/api/predict", **blank) for _ in range(70)]
        server.wait_until(lambda: sum(response.done() for response in responses) == 6)
        assert server.client.post("/api/predict", json=seven).json()["text"] == "7"
        release_file.touch()
    assert sorted(response.result().status_code for response in responses) == [200] * 64 + [503] * 6


def test_stalled_upload_is_evicted_when_memory_becomes_low_later(capped_server):
    with ExitStack() as stack:
        first, *others = (
            stack.enter_context(open_partial_request(capped_server, "/api/predict", 40 * MEGABYTE)) for _ in range(5)
        )
        first.sendall(bytes(39 * MEGABYTE))
        assert not select.select([first], [], [], 2.5)[0]
        for connection in others:
            connection.sendall(bytes(39 * MEGABYTE))
        first.settimeout(15)
        assert first.recv(12) == b"HTTP/1.1 408"


def test_stalled_body_times_out(start_server):
    server = start_server(prelude="from digitlab.app.web import limits; limits.STALL_TIMEOUT_SECONDS = 2")
    with open_partial_request(server, "/api/predict", 10, b"{") as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
