"""kill -9 and Ctrl-C. Set DIGITLAB_KILLS=50 for the long run."""

import os
import random
import signal
import sys
import threading
from contextlib import suppress

import httpx
import psutil
import pytest

pytestmark = pytest.mark.long

KILLS = int(os.environ.get("DIGITLAB_KILLS", 4))
SHORT_JOB = {"preset": "nielsen", "dataset": "ex4", "epochs": 5}


def kill_workers(server):
    for child in server.wait_until(server.children):
        with suppress(psutil.NoSuchProcess):
            child.kill()


def write_continuously(server, uploads, acknowledged, stop, rng):
    """Store items until `stop` is set, and record each that the server has acknowledged."""
    with server.create_client("owner") as client, suppress(httpx.TransportError):
        client.post("/api/jobs", json=SHORT_JOB).raise_for_status()
        while not stop.is_set():
            strokes = [[[rng.random() * 100, rng.random() * 100] for _ in range(5)]]
            requests = uploads | {"corrections": {"json": {"strokes": strokes, "length": 1, "label": 3}}}
            kind = rng.choice(sorted(requests))
            acknowledged.append((kind, client.post(f"/api/{kind}", **requests[kind]).json()))


def fetch_all_items(client, kind):
    items, address = [], f"/api/{kind}"
    while address:
        page = client.get(address).json()
        items, address = items + page["items"], page["next"]
    return items


def test_nothing_is_lost_to_kills_at_random_moments(start_server, model_file, csv_file, seven):
    server, rng, acknowledged = start_server(), random.Random(7), []
    uploads = {"models": {"files": model_file}, "datasets": {"files": csv_file}}
    for kill in range(KILLS):
        stop = threading.Event()
        writer = threading.Thread(
            target=write_continuously, args=(server, uploads, acknowledged, stop, random.Random(kill))
        )
        writer.start()
        target_count = len(acknowledged) + rng.randrange(1, 40)  # Counted, so that a busy machine has stored as much.
        server.wait_until(lambda target_count=target_count: len(acknowledged) >= target_count)
        server.kill() if kill % 2 == 0 else kill_workers(server)
        stop.set()
        writer.join()
        if kill % 2 == 0:
            server.start()

    client = server.client
    jobs = [server.wait_for(job["id"]) for job in fetch_all_items(client, "jobs")]
    succeeded = [job for job in jobs if job["status"] == "succeeded"]
    assert all("interrupted three times" in job["error"] for job in jobs if job not in succeeded)
    assert len({job["cost"] for job in succeeded}) == 1  # However each was interrupted.
    listed = {kind: fetch_all_items(client, kind) for kind in ("models", "datasets", "corrections")}
    assert acknowledged
    assert all(item in listed[kind] for kind, item in acknowledged)
    assert {job["model"] for job in succeeded} <= {model["id"] for model in listed["models"]}
    for model in listed["models"]:
        assert client.post("/api/predict", json=seven | {"model": model["id"]}).status_code == 200
    for dataset in listed["datasets"]:
        assert client.get(f"/api/datasets/{dataset['id']}/images?limit=1").status_code == 200
    server.wait_until(lambda: not list(server.home.glob("running/*")))


def test_an_interrupted_job_resumes_from_its_checkpoint_and_the_queue_after_it(start_server, long_job_settings):
    server = start_server(cores=1)
    interrupted, queued = server.submit(**long_job_settings), server.submit(**SHORT_JOB)
    server.wait_until(lambda: list(server.home.glob("running/*.checkpoint")))
    checkpointed = server.wait_for(interrupted, lambda job: job["progress"] > 0.002)
    server.kill()
    server.start()
    resumed = server.wait_for(interrupted, lambda job: job["progress"] > checkpointed["progress"] + 0.01)
    assert resumed["history"][0] == checkpointed["history"][0]  # Starting afresh would have timed it anew.
    steps = [point["step"] for point in resumed["history"]]
    assert steps == list(range(0, steps[-1] + 1, steps[1]))
    server.client.post(f"/api/jobs/{interrupted}/cancel")
    assert server.wait_for(queued)["status"] == "succeeded"


def test_a_job_interrupted_three_times_with_no_progress_fails(start_server):
    server = start_server(cores=1)
    stuck = server.submit(preset="nielsen", sizes=[784, 3000, 10], batch_size=1)
    queued = server.submit(**SHORT_JOB)
    for _ in range(3):
        server.wait_for(stuck, lambda job: job["status"] == "running")
        (worker,) = server.children()
        worker.kill()
        server.wait_for(stuck, lambda job: job["status"] != "running")
    assert "interrupted three times" in server.wait_for(stuck)["error"]
    assert server.wait_for(queued)["status"] == "succeeded"


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_everything_with_a_stream_open(start_server, long_job_settings, workers):
    server = start_server(workers=workers)
    job_id = server.submit(**long_job_settings)
    with server.create_client("owner").stream("GET", f"/api/jobs/{job_id}/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        server.stop(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)  # It fails if anything stays.
    assert server.output.endswith("Press Ctrl-C to stop.\n")
    assert server.start().client.get(f"/api/jobs/{job_id}").json()["status"] in ("queued", "running")


def test_workers_and_servers_share_a_home_and_die_with_their_parent(start_server, seven):
    first = start_server(workers=2)
    second = start_server(home=first.home)
    jobs = [first.wait_for(id) for id in [server.submit(**SHORT_JOB) for server in (first, second) * 3]]
    model_ids = [model["id"] for model in second.client.get("/api/models").json()["items"] if not model["shipped"]]
    assert sorted(model_ids) == sorted(job["model"] for job in jobs)

    def collect_status_codes():
        close = {"Connection": "close"}  # So that each request may reach either worker.
        responses = (
            first.client.post("/api/predict", json=seven | {"model": model_ids[0]}, headers=close) for _ in range(30)
        )
        return {response.status_code for response in responses}

    assert collect_status_codes() == {200}
    second.client.delete(f"/api/models/{model_ids[0]}")
    assert collect_status_codes() == {404}
    assert len(first.children()) >= 3
    first.kill()


def test_modules_in_the_working_directory_are_not_imported(start_server, tmp_path, monkeypatch):
    for name in ("model", "app", "random", "signal", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('The wrong module was imported.')")
    monkeypatch.chdir(tmp_path)
    server = start_server(workers=2)
    server.train(**SHORT_JOB)
    assert "wrong module" not in server.output
