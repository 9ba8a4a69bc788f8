import json
import struct
import tracemalloc

import numpy as np
import pytest
from filelock import FileLock

from digitlab.app.store.store import Store
from digitlab.model.core.builtin import BUILT_IN_DATASETS

NDJSON_HEADERS = {"Accept": "application/x-ndjson"}


@pytest.fixture
def uploaded_dataset(client, csv_file):
    response = client.post("/api/datasets", files=csv_file)
    assert response.status_code == 201, response.text
    return response.json()


@pytest.mark.parametrize("name", BUILT_IN_DATASETS)
def test_built_in_dataset_records_match_their_contents(client, assert_problem, name):
    dataset, record = BUILT_IN_DATASETS[name](), client.get(f"/api/datasets/{name}").json()
    assert record["splits"] == {"train": len(dataset.train), "test": len(dataset.test)}
    assert record["counts"] == np.bincount(np.concatenate([dataset.train.labels, dataset.test.labels])).tolist()
    assert record["side"] == dataset.train.images.shape[-1]
    assert_problem(client.delete(f"/api/datasets/{name}"), 409, "cannot be deleted")


def test_upload_is_counted_and_previewed(client, uploaded_dataset, digits):
    assert (uploaded_dataset["size"], uploaded_dataset["counts"]) == (300, np.bincount(digits.labels).tolist())
    assert client.get("/api/datasets").json()["items"][0] == uploaded_dataset
    images = client.get(f"/api/datasets/{uploaded_dataset['id']}/images?digit=3&limit=5").json()["items"]
    assert [image["label"] for image in images] == [3] * 5
    threes = digits.pixels(28)[digits.labels == 3]
    assert np.abs(threes - images[0]["pixels"]).max(axis=(1, 2)).min() < 1e-3


def test_upload_supports_training_evaluation_and_deletion(server, client, uploaded_dataset, assert_problem):
    assert server.train(preset="ng", max_evaluations=60, dataset=uploaded_dataset["id"])["train_accuracy"] > 0.5
    result = client.post("/api/models/quick/evaluate", json={"dataset": uploaded_dataset["id"]}).json()
    assert np.sum(result["confusion"]) == uploaded_dataset["splits"]["test"]
    assert client.delete(f"/api/datasets/{uploaded_dataset['id']}").status_code == 204
    assert_problem(
        client.post("/api/models/quick/evaluate", json={"dataset": uploaded_dataset["id"]}), 404, "no data set"
    )


def test_dataset_is_stored_and_loaded_without_copies(tmp_path):
    datasets, mnist = Store(tmp_path).datasets, BUILT_IN_DATASETS["mnist"]()
    tracemalloc.start()
    try:
        id = datasets.add(mnist, "large").id
        peak_store_bytes = tracemalloc.get_traced_memory()[1]
        loaded = datasets.load(id)
        peak_load_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_store_bytes < 0.5 * mnist.train.images.nbytes
    assert peak_load_bytes < 1.5 * mnist.train.images.nbytes
    assert np.array_equal(loaded.train.images, mnist.train.images)


def test_dataset_in_use_by_a_job_cannot_be_deleted(server, client, uploaded_dataset, long_job_settings, assert_problem):
    jobs = [server.submit(**long_job_settings), server.submit(preset="ng", dataset=uploaded_dataset["id"])]
    assert_problem(client.delete(f"/api/datasets/{uploaded_dataset['id']}"), 409, "The run “my ng”")
    for job_id in reversed(jobs):
        client.delete(f"/api/jobs/{job_id}")


@pytest.mark.parametrize("second_field", ["file", "labels"])
def test_idx_pair_is_uploaded_as_two_parts(client, digits, second_field):
    images = struct.pack(">4I", 2051, len(digits), 28, 28) + digits.images.tobytes()
    labels = struct.pack(">2I", 2049, len(digits)) + digits.labels.tobytes()
    assert client.post("/api/datasets", files=[("file", images), (second_field, labels)]).json()["size"] == 300


def test_upload_streams_progress_as_ndjson(client, csv_file):
    *reports, last = map(
        json.loads, client.post("/api/datasets", files=csv_file, headers=NDJSON_HEADERS).text.splitlines()
    )
    assert reports[0] == {"progress": 0}
    fractions = [report["progress"] for report in reports]
    assert fractions == sorted(set(fractions)) and 0 < fractions[-1] <= 1
    assert last["dataset"] == client.get("/api/datasets").json()["items"][0]


def test_invalid_upload_reports_the_row_and_stores_nothing(client, csv_file, assert_problem):
    before, invalid_file = client.get("/api/datasets").json(), {"file": ("bad.csv", csv_file["file"][1] + b"7,0,0\n")}
    assert_problem(client.post("/api/datasets", files=invalid_file), 422, "301")
    last = client.post("/api/datasets", files=invalid_file, headers=NDJSON_HEADERS).text.splitlines()[-1]
    assert "301" in json.loads(last)["error"]["detail"]
    assert client.get("/api/datasets").json() == before


def test_partial_files_are_removed_at_startup(tmp_path):
    (directory := tmp_path / "datasets").mkdir()
    for name in (".a.partial", ".tmpyZd6M0", "whole.safetensors"):
        (directory / name).touch()
    with FileLock(tmp_path / "datasets.lock"):  # As while another process adds one.
        Store(tmp_path).prepare()
    assert len(list(directory.iterdir())) == 3
    Store(tmp_path).prepare()
    assert [path.name for path in directory.iterdir()] == ["whole.safetensors"]
