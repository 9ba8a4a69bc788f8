"""The scheduler, through real servers."""

import json
import threading
import time
from unittest.mock import Mock

import pytest

from digitlab.app.jobs import scheduler
from digitlab.app.jobs.worker import Worker
from digitlab.app.store.notifications import FALLBACK_SECONDS, Notifier
from digitlab.app.store.store import Store
from digitlab.model import train
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.training.settings import Settings

SHORT_JOB = {"preset": "ng", "max_evaluations": 5}
SHORT_TIME_SLICE = "from digitlab.app import fair_share; fair_share.TIME_SLICE_SECONDS = 0"
LOG_QUERIES = """
from digitlab.app.store.database import Database
query = Database.query
Database.query = lambda *arguments: print("query", flush=True) or query(*arguments)
"""


def test_a_persons_second_job_is_preempted_and_resumes(start_server, long_job_settings):
    server = start_server(require_token=True, cores=2)
    ada, bo = server.join("Ada"), server.join("Bo")
    job_ids = [server.submit(ada, **long_job_settings) for _ in range(10)]
    before = server.wait_for(job_ids[1], lambda job: job["progress"] > 0.005)
    server.wait_for(job_ids[0], lambda job: job["status"] == "running")
    assert [job["place"] for job in ada.get("/api/jobs").json()["items"]] == [*range(8, 0, -1), None, None]
    server.train(by=bo, **SHORT_JOB)
    resumed = server.wait_for(
        job_ids[1], lambda job: job["status"] == "running" and job["progress"] > before["progress"] + 0.01
    )
    steps = [point["step"] for point in resumed["history"]]
    assert steps == list(range(0, steps[-1] + 1, steps[1]))
    assert {job["status"] for job in ada.get("/api/jobs").json()["items"]} == {"running", "queued"}


@pytest.mark.parametrize("optimizer", ["tnc", pytest.param("lbfgs", marks=pytest.mark.long)])
def test_a_full_batch_job_is_suspended_and_ends_with_the_same_weights(start_server, optimizer):
    server = start_server(require_token=True, cores=1, prelude=SHORT_TIME_SLICE)
    settings = {"preset": "ng", "optimizer": optimizer, "max_evaluations": 300}
    job_id = server.submit(server.join("Ada"), **settings)
    first_point = server.wait_for(job_id, lambda job: job["history"])["history"][0]
    owners_id = server.submit(preset="ng", max_evaluations=20_000)
    server.wait_for(owners_id, lambda job: len(job["history"]) > 3)
    suspended = server.wait_for(job_id, lambda job: job["status"] == "queued")
    server.wait_for(owners_id, lambda job: len(job["history"]) > 6)
    assert server.client.get(f"/api/jobs/{job_id}").json()["progress"] == suspended["progress"] < 1
    server.client.delete(f"/api/jobs/{owners_id}")
    job = server.wait_for(job_id)
    assert job["history"][0] == first_point  # A restart would have timed it again.
    assert job["cost"] == train(**settings).scores["cost"]


def test_a_students_job_is_cancelled_at_the_time_limit_and_keeps_its_model(start_server, long_job_settings):
    server = start_server(require_token=True, cores=2)
    owners_id, students_id = (
        server.submit(**long_job_settings),
        server.submit(ada := server.join("Ada"), **long_job_settings),
    )
    for job_id in owners_id, students_id:
        server.wait_for(job_id, lambda job: job["history"])
    server.client.patch("/api/class", json={"time_limit": 3})
    job = server.wait_for(students_id)
    assert (job["status"], "time limit of 3 s" in job["error"]) == ("cancelled", True)
    assert ada.get(f"/api/models/{job['model']}").json()["person"] == ada.id
    assert server.client.get(f"/api/jobs/{owners_id}").json()["status"] == "running"


def test_one_server_schedules_and_another_takes_over(start_server, long_job_settings):
    leader = start_server()
    leader.wait_until(leader.children)
    standby = start_server(home=leader.home)
    job_id = standby.submit(**long_job_settings)
    with standby.client.stream("GET", f"/api/jobs/{job_id}/events") as stream:
        progress = (json.loads(line[6:])["progress"] for line in stream.iter_lines() if line.startswith("data: "))
        before = next(progress)
        assert standby.children() == []
        leader.kill()
        standby.wait_until(standby.children)
        before = max(before, standby.wait_for(job_id, lambda job: job["status"] == "running")["progress"])
        assert any(value > before + 0.01 for value in progress)


def test_an_idle_server_does_not_poll_the_database(start_server):
    server = start_server(prelude=LOG_QUERIES)
    server.train(**SHORT_JOB)
    time.sleep(1)
    query_count = server.output.count("query")
    time.sleep(FALLBACK_SECONDS / 5)
    assert query_count > 0
    assert server.output.count("query") - query_count < 10  # The fallback may fall due once.


def test_a_worker_that_dies_during_startup_is_not_respawned_at_once(tmp_path, monkeypatch):
    workers, create_worker = [], scheduler.WorkerProcess

    def record_worker(*arguments):
        workers.append(create_worker(*arguments))
        return workers[-1]

    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "missing"))
    monkeypatch.setattr(scheduler, "WorkerProcess", record_worker)
    monkeypatch.setattr(scheduler, "RESPAWN_DELAY_SECONDS", 600)
    (store := Store(tmp_path)).prepare()
    with scheduler.run_scheduler(store):
        time.sleep(2)
    assert len(workers) == 1


def test_a_job_cancelled_before_it_starts_does_not_get_the_previous_jobs_weights(tmp_path):
    worker = Worker(store := Store(tmp_path))
    first_id, second_id = (store.jobs.add_running(Settings(**SHORT_JOB)) for _ in range(2))
    worker.read_commands([json.dumps(["train", first_id])])
    worker.run_tasks()
    worker.read_commands([json.dumps(["cancel", second_id, "time limit"])])
    assert store.jobs.get(first_id).status == "succeeded"
    job = store.jobs.get(second_id)
    assert (job.status, job.model, job.history) == ("cancelled", None, [])


def test_a_job_is_cancelled_even_if_its_current_weights_cannot_be_stored(tmp_path, monkeypatch):
    worker = Worker(store := Store(tmp_path))
    job_id = store.jobs.add_running(Settings(**SHORT_JOB))
    worker.latest_progress = None, load_pretrained_model("ng")
    monkeypatch.setattr(store.jobs, "add_point", Mock(side_effect=MemoryError))
    worker.read_commands([json.dumps(["cancel", job_id, "time limit"])])
    assert store.jobs.get(job_id).status == "cancelled"


def test_a_listing_does_not_score_a_model(tmp_path):
    store, model = Store(tmp_path), train(**SHORT_JOB)
    model.scores = {}
    model_id = store.models.add(model).id
    assert store.models.list().items[0].mnist_accuracy is None
    assert (store.models.list_best_per_person(), store.models.list_unscored_ids()) == ([], [model_id])
    store.models.store_mnist_accuracy(model_id)
    assert store.models.get(model_id).mnist_accuracy > 0
    assert store.models.list_unscored_ids() == []


def test_the_registration_of_a_dead_subscriber_is_removed(start_server):
    server = start_server()
    server.kill()
    received, notifier = threading.Event(), Notifier(directory := server.home / "subscribers")
    assert list(directory.iterdir())
    with notifier.subscribe(lambda job_id: job_id == "abc" and received.set()):
        assert len(list(directory.iterdir())) == 1
        notifier.publish("abc")
        assert received.wait(10)
    assert list(directory.iterdir()) == []
