"""A problem response names each invalid field in `errors`, and the first in `field`."""

import pytest

JSON_HEADERS = {"Content-Type": "application/json"}
STROKES = [[[10, 10], [70, 10], [35, 100]]]


def list_error_fields(problem):
    fields = [error["field"] for error in problem["errors"]]
    assert problem["field"] == (fields[0] if fields else None)
    assert all(f"{error['field']}: {error['detail']}" in problem["detail"] for error in problem["errors"])
    return fields


@pytest.mark.parametrize(
    ("path", "body", "status", "expected_fields"),
    [
        ("predict", {"strokes": STROKES, "length": 0, "rotation": 45}, 422, ["length", "rotation"]),
        ("predict/batch", {"input": []}, 422, ["input", "inputs"]),
        ("predict/batch", {"inputs": 5}, 422, ["inputs"]),
        ("corrections", {"strokes": STROKES, "digit": -1}, 422, ["digit", "label"]),
        ("predict", {"strokes": STROKES, "pixels": [0]}, 422, ["pixels"]),
        ("predict", {"image": "ä"}, 422, ["image"]),
        ("predict", {"strokes": STROKES, "model": "unknown"}, 404, ["model"]),
        ("predict", {}, 422, []),
        ("corrections", {"strokes": STROKES, "label": 7, "digit": 3}, 422, ["digit"]),
        ("corrections", {"pixels": [0] * 400, "label": 7}, 422, ["pixels"]),
        ("backpropagation", {"strokes": [], "label": 7}, 422, ["strokes"]),
        ("models/ng/evaluate", {"dataset": "unknown"}, 404, ["dataset"]),
        ("models/unknown/evaluate", {}, 404, []),
        ("gradient-check", {"start_from": "unknown"}, 404, ["start_from"]),
    ],
)
def test_json_body_reports_each_invalid_field(client, path, body, status, expected_fields):
    problem = client.post(f"/api/{path}", json=body).json()
    assert (problem["status"], sorted(list_error_fields(problem))) == (status, expected_fields)


def test_form_query_and_batch_input_report_two_invalid_fields(client, image_of_seven):
    fields = {"length": 0, "page": -1}
    problem = client.post("/api/predict", files={"file": image_of_seven}, data=fields).json()
    assert list_error_fields(problem) == ["length", "page"]
    (result,) = client.post("/api/predict/batch", json={"inputs": [{"strokes": STROKES, **fields}]}).json()["results"]
    assert list_error_fields(result["error"]) == ["length", "page"]
    assert list_error_fields(client.get("/api/models?limit=0&before=x").json()) == ["limit", "before"]


def test_non_finite_number_reports_its_field(client):
    problem = client.post("/api/predict", content='{"length": 1, "pixels": [NaN]}', headers=JSON_HEADERS).json()
    assert list_error_fields(problem) == ["pixels"]


def test_forbidden_dataset_reports_its_setting(start_server, csv_file):
    server = start_server(require_token=True)
    dataset_id = server.join("Ada").post("/api/datasets", files=csv_file).json()["id"]
    problem = server.join("Bo").post("/api/jobs", json={"extra_dataset": dataset_id}).json()
    assert (problem["status"], list_error_fields(problem)) == (403, ["extra_dataset"])
