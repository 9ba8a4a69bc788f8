"""The server conforms to its OpenAPI document. Set DIGITLAB_FUZZ_EXAMPLES=200 for the long run."""

import os
import re
import subprocess
import sys

import pytest

MAX_EXAMPLES = os.environ.get("DIGITLAB_FUZZ_EXAMPLES", "10")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_docs_page_uses_only_local_assets(client):
    page = client.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    assert all(asset.startswith("/") and client.get(asset).status_code == 200 for asset in assets)


def test_request_examples_succeed(start_server, model_file):
    client = (server := start_server(require_token=True)).client
    ids = {"models": client.post("/api/models", files=model_file).json()["id"], "people": server.join("Bo").id}
    document, tested_paths = client.get("/openapi.json").json(), set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if media := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                schema = media["schema"].get("anyOf", [media["schema"]])[0]
                referenced_schema = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {})
                for example in (referenced_schema | schema)["examples"]:
                    response = client.request(method, path.format(id=ids.get(path.split("/")[2])), json=example)
                    assert response.is_success or "“Ada” already" in response.text, (path, response.text)
                    tested_paths.add(path)
    assert {"/api/predict", "/api/predict/batch", "/api/jobs", "/api/models/{id}/evaluate"} <= tested_paths


@pytest.mark.long
def test_schemathesis_finds_no_server_error_or_schema_violation(start_server, tmp_path):
    server = start_server(require_token=True)
    server.train(preset="ng", max_evaluations=1)
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--checks", CHECKS, "--max-examples", MAX_EXAMPLES, "--seed", "1"]
    options += ["--phases", "examples,coverage,fuzzing", "--request-timeout", "60"]
    options += ["--header", f"Authorization: Bearer {server.tokens['owner']}"]
    # The stream of a queued job stays open, as it should, and new links would revoke the token.
    options += ["--exclude-path-regex", "(events|links)$", "--suppress-health-check", "all", "--no-color"]
    result = subprocess.run(
        [*command, f"{server.url}/openapi.json", *options], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in server.output
