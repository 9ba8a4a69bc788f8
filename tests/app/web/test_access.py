import json
import re
import shlex
import sys

import httpx
import psutil
import pytest

from digitlab.app import server as serving
from digitlab.model.core.pretrained import PRETRAINED_MODELS
from digitlab.model.errors import InputError

INJECTION_NAME = '../<b>"x"\r\nSet-Cookie: $(id); =1+1 \'é名'


@pytest.fixture
def shared_server(start_server):
    return start_server(require_token=True)


def test_server_defaults_to_loopback_without_authentication(server):
    assert {socket.laddr.ip for socket in psutil.Process(server.process.pid).net_connections()} == {"127.0.0.1"}
    assert server.client.get("/api/session").json() == {"role": "owner", "shared": False}


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "10.0.0.1"])
def test_foreign_host_header_is_rejected(client, assert_problem, host):
    assert_problem(client.get("/api/models", headers={"Host": host}), 403, "Host")


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8000"])
def test_all_loopback_hostnames_are_allowed(client, host):
    assert client.get("/api/models", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_foreign_origin_can_neither_read_nor_write(client, assert_problem, origin):
    before = client.get("/api/jobs").json()
    for method in ("GET", "POST", "OPTIONS"):
        response = client.request(method, "/api/jobs", json={"preset": "ng"}, headers={"Origin": origin})
        assert_problem(response, 403, "Origin")
        assert "access-control-allow-origin" not in response.headers
    assert client.get("/api/jobs").json() == before


def test_allowed_origin_passes_cors(start_server, seven, assert_problem):
    client, origin = start_server(origins=["https://App.example/"]).client, "https://app.example"
    preflight = client.options("/api/predict", headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
    for response in (preflight, client.post("/api/predict", json=seven, headers={"Origin": origin})):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, origin)
    assert_problem(client.post("/api/predict", json=seven, headers={"Origin": "https://other.example"}), 403)


@pytest.mark.parametrize("origin", ["*", "example.org", "https://example.org/page"])
def test_invalid_origin_is_rejected_at_startup(origin):
    with pytest.raises(InputError, match="not an origin"):
        serving.parse_origin(origin)


def test_guest_accesses_only_built_in_resources(shared_server, seven, model_file, csv_file, assert_problem):
    guest = shared_server.create_client("guest")
    model = shared_server.client.post("/api/models", files=model_file).json()["id"]
    dataset = shared_server.client.post("/api/datasets", files=csv_file).json()["id"]
    assert guest.get("/api/session").json() == {"role": "guest", "shared": True}
    assert tuple(item["id"] for item in guest.get("/api/models").json()["items"]) == PRETRAINED_MODELS

    def generate_responses(model, dataset):
        yield from (guest.get(f"/api/models/{model}{part}") for part in ("", "/file", "/weights", "/mistakes"))
        yield from (guest.post(path, json=seven | {"model": model}) for path in ("/api/predict", "/api/inspect"))
        yield guest.post("/api/jobs/preview", json={"start_from": model})
        yield guest.post("/api/jobs/preview", json={"preset": "ng", "dataset": dataset})
        yield guest.post("/api/models/ng/evaluate", json={"dataset": dataset})
        yield guest.get("/api/models/ng/mistakes", params={"dataset": dataset})

    assert {response.status_code for response in generate_responses("ng", "ex4")} == {200}
    for response in [*generate_responses(model, dataset), *generate_responses("job:1", "corrections")]:
        assert_problem(response, 401, "token")
    (result,) = guest.post("/api/predict/batch", json={"inputs": [seven | {"model": model}]}).json()["results"]
    assert result["error"]["status"] == 401
    assert model not in guest.post("/api/compare", json=seven).text


def test_token_is_not_in_a_cookie_and_openapi_declares_it(shared_server, client, assert_problem):
    with httpx.Client(base_url=shared_server.url, trust_env=False) as browser:
        assert "set-cookie" not in browser.get(shared_server.links["owner"]).headers
        assert_problem(browser.get("/api/jobs?token=wröng"), 401)
        assert browser.get(f"/api/session?token={shared_server.tokens['class']}").json()["role"] == "class"
        assert browser.get("/openapi.json").json()["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
        for host, status in [("192.168.1.5:8000", 200), ("teacher.local", 200), ("other.example", 403)]:
            assert browser.get("/health", headers={"Host": host}).status_code == status
    assert "security" not in client.get("/openapi.json").json()
    assert (shared_server.home / "digitlab.sqlite").stat().st_mode & 0o077 == 0 or sys.platform == "win32"


def test_responses_have_a_strict_content_security_policy(client):
    for path in ("/", "/static/icon.svg", "/api/nothing"):
        policy = client.get(path).headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert client.get("/static/%2e%2e/pyproject.toml").status_code == 404


def test_images_are_neither_stored_nor_logged(start_server, image_of_seven):
    no_temporary_files = "import tempfile; tempfile.TemporaryFile = None"
    server = start_server(prelude=no_temporary_files)

    def snapshot_log_and_files():
        paths = (path for path in server.home.rglob("*") if "shm" not in path.name)
        return server.output, {path: path.is_file() and path.read_bytes() for path in paths}

    before = snapshot_log_and_files()
    assert server.client.post("/api/predict", files={"file": image_of_seven + bytes(2**21)}).json()["text"] == "7"
    assert snapshot_log_and_files() == before


def test_names_are_escaped_in_headers_and_shell_commands(server, client):
    job = server.train(preset="ng", max_evaluations=1, name=INJECTION_NAME)
    assert client.get(f"/api/models/{job['model']}").json()["name"] == " ".join(INJECTION_NAME.split())
    assert not [path for path in server.home.parent.rglob("*") if "Cookie" in path.name]
    for path in (f"/api/models/{job['model']}/file", f"/api/jobs/{job['id']}/history.csv"):
        disposition = client.get(path).headers["content-disposition"]
        assert re.fullmatch(r"attachment; filename=\"[\w \-]+\.\w+\"; filename\*=UTF-8''[\w%.\-]+", disposition)
    preview = client.post("/api/jobs/preview", json={"preset": "ng", "name": INJECTION_NAME}).json()
    assert shlex.split(preview["command"]) == [
        "digitlab",
        "train",
        "ng",
        "--name",
        job["name"],
        "--home",
        str(server.home),
    ]
    assert json.loads(shlex.split(preview["curl"])[-1])["name"] == job["name"]
