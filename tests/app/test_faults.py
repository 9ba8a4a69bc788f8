"""Faults of the disk, the files and the port each give one clear message."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import safetensors.numpy

from digitlab.app.errors import StorageError
from digitlab.app.store.store import Store
from digitlab.model.core.pretrained import WEIGHTS_DIRECTORY

RELEASED_HOME = Path(__file__).with_name("home_version_1")


def get_startup_error(*options):
    command = [sys.executable, "-c", "from digitlab.app.cli import main; main()", "serve", "--no-browser", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def released_home(tmp_path):
    return shutil.copytree(RELEASED_HOME, tmp_path / "home")


def test_a_port_in_use(server, tmp_path):
    port = str(server.options["port"])
    assert f"Port {port} is in use" in get_startup_error("--port", port, "--home", str(tmp_path))


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    assert "Cannot write to the home directory" in get_startup_error(
        "--port", "0", "--home", str(tmp_path / "file/home")
    )


def test_a_damaged_database(released_home):
    (released_home / "digitlab.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match="is damaged"):
        Store(released_home).prepare()


def test_a_home_from_a_newer_version_is_left_untouched(released_home):
    with closing(sqlite3.connect(released_home / "digitlab.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = read_all_files(released_home)
    assert "newer digitlab" in get_startup_error("--port", "0", "--home", str(released_home))
    assert read_all_files(released_home) == before


def test_a_home_made_by_the_first_release_opens(start_server, released_home, seven):
    server = start_server(home=released_home)
    (job,) = server.client.get("/api/jobs").json()["items"]
    assert server.wait_for(job["id"])["history"][-1]["cost"] == job["cost"]
    request_body = {"dataset": job["settings"]["dataset"], "split": "train", "l2": job["settings"]["l2"]}
    result = server.client.post(f"/api/models/{job['model']}/evaluate", json=request_body).json()
    assert result["cost"] == pytest.approx(job["cost"], rel=1e-4)
    assert [correction["label"] for correction in server.client.get("/api/corrections").json()["items"]] == [7]
    assert server.client.post("/api/corrections", json=seven | {"label": 7}).json()["drawing"]["strokes"]
    on_mnist = server.client.post(f"/api/models/{job['model']}/evaluate").json()["accuracy"]
    assert server.wait_until(lambda: server.client.get("/api/models").json()["items"][0]["mnist_accuracy"]) == on_mnist
    server.train(**job["settings"])


def test_a_home_of_release_0_2_0_opens(start_server, tmp_path, seven):
    """It has a student, her cancelled job's model with no score, and a job that was killed after a checkpoint."""
    server = start_server(home=shutil.copytree(RELEASED_HOME.with_name("home_version_3"), tmp_path / "home"))
    interrupted, cancelled = server.client.get("/api/jobs").json()["items"]
    assert (cancelled["status"], cancelled["person_name"]) == ("cancelled", "Ada")
    model_path = f"/api/models/{cancelled['model']}"
    accuracy = server.wait_until(lambda: server.client.get(model_path).json()["mnist_accuracy"])
    assert accuracy == server.client.post(f"{model_path}/evaluate").json()["accuracy"]
    resumed = server.wait_for(interrupted["id"], lambda job: job["progress"] > interrupted["progress"])
    assert resumed["history"][0]["train_seconds"] == 2.617900008772267e-05  # A restart would have timed it again.


@pytest.mark.parametrize(
    ("dataset", "side", "expected"),
    [("mnist", 28, 0.5), (None, 28, 0.5), ("ex4", 20, 0.5), ("ex4", 28, None), ("a", 28, None)],
)
def test_the_migration_fills_in_a_known_mnist_accuracy(released_home, dataset, side, expected):
    changes = {"side": side, "test_accuracy": 0.5, "settings": {"dataset": dataset}}
    with closing(sqlite3.connect(released_home / "digitlab.sqlite")) as connection, connection:
        connection.execute("UPDATE models SET record = json_patch(record, ?)", [json.dumps(changes)])
    assert Store(released_home).models.list().items[0].mnist_accuracy == expected


def test_what_was_stored_before_there_were_people_is_the_owners(start_server, released_home, seven, assert_problem):
    server = start_server(home=released_home, require_token=True)
    ada = server.join("Ada")
    for kind in ("models", "datasets", "jobs", "corrections"):
        (item,) = (item for item in server.client.get(f"/api/{kind}").json()["items"] if item["created"])
        assert item.get("person", "owner") == "owner"
        assert_problem(ada.delete(f"/api/{kind}/{item['id']}"), 403)
    assert ada.get("/api/corrections").json()["items"] == []
    assert ada.post("/api/corrections", json=seven | {"label": 7}).json()["id"] == item["id"] + 1


def test_damaged_files_do_not_stop_the_rest(start_server, model_file, csv_file, seven, assert_problem):
    server = start_server()
    client = server.client
    cut, flipped, missing, newer, intact = (client.post("/api/models", files=model_file).json()["id"] for _ in range(5))
    dataset = client.post("/api/datasets", files=csv_file).json()["id"]
    paths = {path.stem: path for path in server.home.glob("*/*.safetensors")}
    for id in (cut, dataset):
        paths[id].write_bytes(paths[id].read_bytes()[:1000])
    paths[flipped].write_bytes(paths[flipped].read_bytes()[:-4] + bytes(4))
    paths[missing].unlink()
    with safetensors.safe_open(paths[newer], "numpy") as file:
        metadata = file.metadata() | {"format_version": "999"}
    paths[newer].write_bytes(safetensors.numpy.save(safetensors.numpy.load(paths[newer].read_bytes()), metadata))

    assert_problem(client.post("/api/predict", json=seven | {"model": newer}), 409, "newer digitlab")
    for id in (cut, flipped, missing):
        assert_problem(client.post("/api/predict", json=seven | {"model": id}), 409, id, "damaged")
    assert "damaged" in server.wait_for(server.submit(preset="ng", dataset=dataset))["error"]
    assert intact in client.post("/api/compare", json=seven).text
    assert len(client.get("/api/models").json()["items"]) == 9
    assert [client.delete(f"/api/models/{id}").status_code for id in (cut, missing)] == [204, 204]
    assert "Traceback" not in server.output


def test_a_damaged_pretrained_model_does_not_stop_the_rest(start_server, tmp_path, seven, assert_problem):
    weights = shutil.copytree(WEIGHTS_DIRECTORY, tmp_path / "weights")
    (weights / "quick.safetensors").write_bytes(b"damaged")
    prelude = "import pathlib; from digitlab.model.core import pretrained\n"
    prelude += f"pretrained.WEIGHTS_DIRECTORY = pathlib.Path({str(weights)!r})"
    client = start_server(prelude=prelude).client
    assert_problem(client.post("/api/predict", json=seven | {"model": "quick"}), 409, "quick", "damaged")
    assert client.post("/api/predict", json=seven).json()["text"] == "7"
    assert len(client.get("/api/models").json()["items"]) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="A limit on file size stands in for the full disk.")
def test_a_full_disk(start_server, csv_file, model_file, seven, assert_problem):
    server = start_server(prelude="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))")
    client = server.client
    kept, spare = (client.post("/api/models", files=model_file).json()["id"] for _ in range(2))
    name, rows = csv_file["file"]
    assert_problem(client.post("/api/datasets", files={"file": (name, rows * 3)}), 507, "temporary directory")
    assert_problem(
        client.post("/api/datasets", files={"file": (f"{name}.gz", gzip.compress(rows * 3))}), 507, "disk is full"
    )
    assert not list(server.home.glob("datasets/*"))
    assert "disk is full" in server.wait_for(server.submit(preset="ng", sizes=[400, 500, 10]))["error"]

    def rename_model():
        return client.patch(f"/api/models/{kept}", json={"name": str(time.time())})

    assert_problem(server.wait_until(lambda: (response := rename_model()).is_error and response), 507, "disk is full")
    assert client.post("/api/predict", json=seven | {"model": kept}).status_code == 200
    assert client.delete(f"/api/models/{spare}").status_code == 204
    assert "Traceback" not in server.output
    server.stop()
    assert start_server(home=server.home).client.get(f"/api/models/{kept}").status_code == 200
