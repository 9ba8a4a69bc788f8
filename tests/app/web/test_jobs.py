import csv
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

SHORT_JOB = {"preset": "nielsen", "dataset": "ex4", "epochs": 2}


@pytest.fixture(scope="module")
def finished_job(server):
    return server.train(**SHORT_JOB, name="short")


def parse_events(text):
    return [dict(line.split(": ", 1) for line in block.splitlines()) for block in text.strip().split("\n\n")]


@pytest.mark.parametrize(
    ("preset", "train", "test"), [("ng", 0.991, 0.92), ("nielsen", 0.92, 0.92), ("quick", 0.98, 0.988)]
)
@pytest.mark.long
def test_the_presets_reach_their_accuracy(server, preset, train, test):
    job = server.train(preset=preset)
    assert job["train_accuracy"] >= train
    assert job["test_accuracy"] >= test


def test_a_new_job_is_answered_with_its_address(server, client):
    response = client.post("/api/jobs", json=SHORT_JOB)
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert response.json()["settings"]["sizes"] == [784, 15, 10]
    assert client.get(response.headers["location"]).json()["id"] == response.json()["id"]
    server.wait_for(response.json()["id"])


def test_a_finished_job_has_a_history_and_a_model(client, finished_job, seven):
    first, last = finished_job["history"][0], finished_job["history"][-1]
    assert last["cost"] < first["cost"]
    assert (finished_job["progress"], finished_job["cost"], last["epoch"]) == (1, last["cost"], 2)
    model = client.get(f"/api/models/{finished_job['model']}").json()
    assert (model["name"], model["test_accuracy"]) == ("short", finished_job["test_accuracy"])
    evaluation = client.post(f"/api/models/{model['id']}/evaluate", json={"dataset": "ex4"}).json()
    assert evaluation["accuracy"] == finished_job["test_accuracy"]
    assert client.post("/api/predict", json=seven | {"model": model["id"]}).json()["model"] == model["id"]


def test_events_follow_a_running_job_to_its_end(server, client):
    job_id = server.submit(**SHORT_JOB)
    *points, end = parse_events(client.get(f"/api/jobs/{job_id}/events").text)
    assert [json.loads(point["data"]) for point in points] == server.wait_for(job_id)["history"]
    assert (end["event"], json.loads(end["data"])["status"]) == ("end", "succeeded")


def test_events_resume_after_the_last_one_seen(client, finished_job):
    path = f"/api/jobs/{finished_job['id']}/events"
    all_events = parse_events(client.get(path).text)
    assert parse_events(client.get(path, headers={"Last-Event-ID": all_events[2]["id"]}).text) == all_events[3:]


def test_status_events_report_the_queue_position(start_server, long_job_settings):
    client = (server := start_server(cores=1)).client
    running, first, second = (
        server.submit(**long_job_settings),
        server.submit(**long_job_settings),
        server.submit(**SHORT_JOB),
    )
    server.wait_for(running, lambda job: job["status"] == "running")
    with client.stream("GET", f"/api/jobs/{second}/events?status=true") as stream:
        payloads = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        statuses = ((payload["status"], payload["place"]) for payload in payloads if "status" in payload)
        assert next(statuses) == ("queued", 2)
        client.delete(f"/api/jobs/{first}")
        assert next(statuses) == ("queued", 1)
        client.delete(f"/api/jobs/{running}")
        assert list(statuses) == [("running", None), ("succeeded", None), ("succeeded", None)]


def test_the_history_downloads_as_csv(client, finished_job):
    rows = list(csv.DictReader(client.get(f"/api/jobs/{finished_job['id']}/history.csv").text.splitlines()))
    assert [float(row["cost"]) for row in rows] == [point["cost"] for point in finished_job["history"]]


def test_jobs_queue_and_a_running_one_can_be_drawn_for(start_server, long_job_settings, seven, assert_problem):
    client = (server := start_server(cores=1)).client  # With more, small jobs would run side by side.
    running, waiting, dropped = (
        server.submit(**long_job_settings),
        server.submit(**SHORT_JOB),
        server.submit(**SHORT_JOB),
    )
    server.wait_for(running, lambda job: job["seconds_left"])
    assert client.get(f"/api/jobs/{waiting}").json()["status"] == "queued"
    assert_problem(client.post("/api/predict", json=seven | {"model": f"job:{waiting}"}), 409, "not started")

    def predict_digits():
        return client.post("/api/predict", json=seven | {"model": f"job:{running}"}).json()["digits"]

    early = predict_digits()
    server.wait_until(lambda: predict_digits() != early)
    assert client.post(f"/api/jobs/{dropped}/cancel").json()["status"] == "cancelled"
    assert client.delete(f"/api/jobs/{running}").status_code == 204
    assert server.wait_for(waiting)["status"] == "succeeded"
    assert client.get(f"/api/jobs/{dropped}").json()["history"] == []
    assert_problem(client.get(f"/api/jobs/{running}/events"), 404, "no job")


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "tnc", "lbfgs"])
@pytest.mark.long
def test_cancel_stops_the_work_even_far_from_the_next_point(start_server, optimizer):
    client = (server := start_server(cores=1)).client
    job_id = server.submit(preset="nielsen", sizes=[784, 2000, 10], optimizer=optimizer, batch_size=1)
    server.wait_for(job_id, lambda job: job["history"])
    (worker,) = server.children()
    assert client.post(f"/api/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    server.wait_until(lambda: worker.pid not in [child.pid for child in server.children()], seconds=10)
    assert client.get(f"/api/jobs/{job_id}").json()["status"] == "cancelled"
    assert client.delete(f"/api/models/{job_id}").status_code == 204


def test_a_cancelled_job_keeps_its_latest_weights_however_many_cancel_it(server, client, long_job_settings):
    job_id = server.submit(**long_job_settings)
    server.wait_for(job_id, lambda job: len(job["history"]) > 3)
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: client.post(f"/api/jobs/{job_id}/cancel").json(), range(4)))
    ((status, model_id),) = {(job["status"], job["model"]) for job in responses}
    server.wait_until(lambda: client.get(f"/api/models/{model_id}").json()["mnist_accuracy"])
    model = client.get(f"/api/models/{model_id}").json()
    assert (status, "stopped at" in model["name"]) == ("cancelled", True)
    assert model["mnist_accuracy"] == client.post(f"/api/models/{model_id}/evaluate").json()["accuracy"] > 0.5


def test_a_stream_that_has_ended_is_not_opened_again(client, finished_job):
    path = f"/api/jobs/{finished_job['id']}/events"
    response = client.get(path, headers={"Last-Event-ID": parse_events(client.get(path).text)[-1]["id"]})
    assert (response.status_code, response.content) == (204, b"")


def test_recipes_for_powershell(client):
    settings = {"preset": "ng", "sizes": [400, 9, 10], "name": "Jo’s '$x'"}
    preview = client.post("/api/jobs/preview?shell=powershell", json=settings).json()
    assert preview["command"].startswith("digitlab train ng --sizes '400,9,10' --name 'Jo’’s ''$x''' --home '")
    assert preview["curl"].startswith("'{") and "}' | curl.exe 'http" in preview["curl"]


def test_a_run_that_diverges_says_so(server):
    job = server.wait_for(server.submit(**SHORT_JOB, activation="relu", learning_rate=1e30))
    assert (job["status"], job["model"]) == ("failed", None)
    assert "diverged" in job["error"]


def test_deleting_a_job_keeps_its_model(server, client, assert_problem):
    job = server.train(**SHORT_JOB)
    assert client.post(f"/api/jobs/{job['id']}/cancel").json() == job
    assert client.delete(f"/api/jobs/{job['id']}").status_code == 204
    assert_problem(client.get(f"/api/jobs/{job['id']}"), 404)
    assert client.get(f"/api/models/{job['model']}").status_code == 200


def test_a_job_can_start_from_a_stored_model(server, finished_job):
    job = server.train(**SHORT_JOB, start_from=finished_job["model"], validation_fraction=0)
    assert job["history"][0]["test_accuracy"] == pytest.approx(finished_job["test_accuracy"], abs=0.06)
    assert job["model"] != finished_job["model"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('{"preset": "ng", "epoch": 3}', ["epoch", "no such field"]),
        ('{"preset": "lenet"}', ["preset", "nielsen"]),
        ('{"preset": "ng", "sizes": [100, 10]}', ["sizes", "784"]),
        ('{"preset": "ng", "l2": NaN}', ["l2", "NaN"]),
        ('{"preset": "ng", "dataset": "none"}', ["dataset", "no data set"]),
        ('{"start_from": "none"}', ["start_from", "no model"]),
    ],
)
def test_bad_settings_are_told_the_field_and_the_cause(client, assert_problem, settings, words):
    assert_problem(
        client.post("/api/jobs", content=settings, headers={"Content-Type": "application/json"}), 422, *words
    )


def test_lists_are_paged_newest_first_without_histories(start_server):
    server = start_server()
    ids = [server.submit(**SHORT_JOB) for _ in range(5)]
    listed, address = [], "/api/jobs?limit=2"
    while address:
        page = server.client.get(address).json()
        listed, address = listed + page["items"], page["next"]
    assert [job["id"] for job in listed] == ids[::-1]
    assert not any("history" in job for job in listed)


def test_presets_come_with_settings_that_a_job_takes(client):
    presets = {preset["id"]: preset["settings"] for preset in client.get("/api/presets").json()["items"]}
    previews = {name: client.post("/api/jobs/preview", json=presets[name]).json() for name in ("ng", "nielsen")}
    assert (previews["ng"]["parameters"], previews["nielsen"]["parameters"]) == (10_285, 11_935)
    assert previews["ng"]["command"].startswith("digitlab train ng --home ")
    assert {"epochs", "max_evaluations"} & set(previews["ng"]["applicable"]) == {"max_evaluations"}


@pytest.mark.parametrize("changes", [{"optimizer": "adam"}, {"optimizer": "sgd", "learning_rate": 1.0}, {"l2": 0}])
def test_the_shown_curl_call_asks_for_the_same_run(client, changes):
    preview = client.post("/api/jobs/preview", json={"preset": "ng", **changes}).json()
    assert client.post("/api/jobs/preview", json=json.loads(shlex.split(preview["curl"])[-1])).json() == preview


def test_the_command_line_shares_the_home_and_trains_the_same_model(server, client, finished_job):
    options = ["--dataset", "ex4", "--epochs", "2", "--name", "typed", "--home", str(server.home)]
    command = [sys.executable, "-c", "from digitlab.app.cli import main; main()", "train", "nielsen", *options]
    subprocess.run(command, check=True, capture_output=True)
    job = client.get("/api/jobs").json()["items"][0]
    assert (job["name"], job["cost"]) == ("typed", finished_job["cost"])
    assert client.get("/api/models").json()["items"][0]["id"] == job["model"]


def test_a_sweep_queues_all_its_runs_or_none(server, client):
    def list_newest_ids():
        return [job["id"] for job in client.get("/api/jobs?limit=1").json()["items"]]

    body, before = {"settings": {"preset": "ng", "max_evaluations": 2}, "vary": "train_size"}, list_newest_ids()
    assert_problem = client.post("/api/sweeps", json=body | {"values": [100, 5001]})
    assert (assert_problem.status_code, "only 5,000" in assert_problem.text, list_newest_ids()) == (422, True, before)
    jobs = [
        server.wait_for(job["id"])
        for job in client.post("/api/sweeps", json=body | {"values": [100, 200]}).json()["items"]
    ]
    assert [(job["name"], job["train_images"]) for job in jobs] == [(f"my ng, train size {n}", n) for n in (100, 200)]
    header, *_, last = (row.split(",") for row in client.get(f"/api/jobs/{jobs[0]['id']}/history.csv").text.split())
    point = jobs[0]["history"][-1]
    assert header[-3:] == ["test_cost", "gradient_size_1", "gradient_size_2"]
    assert [*map(float, last[-3:])] == [point["test_cost"], *point["gradient_sizes"]]
