"""Joining, tokens, ownership, quotas, the class's drawings and the leaderboard."""

import csv
import gzip
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import httpx
import pytest

from digitlab.model.core.model_file import encode_model
from digitlab.model.core.pretrained import load_pretrained_model


@pytest.fixture
def shared_server(start_server):
    return start_server(require_token=True)


def test_class_code_admits_and_wrong_codes_are_rate_limited(shared_server, assert_problem):
    guest, code = shared_server.create_client("guest"), shared_server.client.get("/api/class").json()["code"]

    def post_join(name, code):
        return guest.post("/api/people", json={"name": name, "code": code})

    token = post_join("Ada", f" {code[:3]} {code[3:].lower()}").json()["token"]
    assert guest.get("/api/session", headers={"Authorization": f"Bearer {token}"}).json()["person"]["name"] == "Ada"
    for name, status in (" ada ", 409), ("teacher", 409), ("\u202e", 422), ("x" * 31, 422):
        assert_problem(post_join(name, code), status, "name")
    assert_problem(post_join("Bo", None), 401)
    for _ in range(3):
        assert_problem(post_join("Bo", "BBBBBÖ"), 403, "code")
    assert_problem(response := post_join("Bo", code), 429, "wrong codes")
    assert int(response.headers["retry-after"]) > 0
    assert shared_server.wait_until(lambda: post_join("Bo", code).is_success)


def test_tokens_survive_a_restart_until_revoked(shared_server, assert_problem):
    ada, old_tokens = shared_server.join("Ada"), dict(shared_server.tokens)
    shared_server.stop()
    assert shared_server.start().tokens == old_tokens
    code = shared_server.client.get("/api/class").json()["code"]
    new_links = shared_server.client.post("/api/class/links").json()
    for role in ("owner", "class"):
        assert_problem(shared_server.create_client(role).get("/api/jobs"), 401, "link has ended")
        assert "ended" in shared_server.create_client(role).get("/api/session").json()["ended"]
    assert_problem(shared_server.create_client("guest").post("/api/people", json={"name": "Bo", "code": code}), 403)
    assert ada.get("/api/jobs").is_success
    shared_server.stop()
    assert (shared_server.start().tokens["owner"], shared_server.tokens["class"]) == (
        new_links["owner_token"],
        new_links["class_token"],
    )
    shared_server.stop()
    shared_server.options["new_links"] = True
    assert shared_server.start().tokens["owner"] != new_links["owner_token"]


def test_corrections_are_private_and_models_are_shared(shared_server, seven, csv_file, assert_problem):
    ada, bo = shared_server.join("Ada"), shared_server.join("Bo")
    for client, label in (ada, 1), (bo, 7):
        client.post("/api/corrections", json=seven | {"label": label, "held_out": False}).raise_for_status()
    jobs = [
        shared_server.train(by=client, start_from="nielsen", dataset="corrections", epochs=2, name="mine")
        for client in (ada, bo)
    ]
    assert [bo.post("/api/predict", json=seven | {"model": job["model"]}).json()["text"] for job in jobs] == ["1", "7"]
    models = [(item["name"], item["person_name"]) for item in bo.get("/api/models").json()["items"] if item["person"]]
    assert models == [("mine", "Bo"), ("mine", "Ada")]
    assert [job["id"] for job in bo.get("/api/jobs").json()["items"]] == [jobs[1]["id"]]
    assert jobs[0]["model"] not in bo.post("/api/compare", json=seven).text + bo.get("/api/models?own=true").text
    assert (
        len(shared_server.client.get("/api/jobs").json()["items"]),
        shared_server.client.get("/api/corrections").json()["items"],
    ) == (2, [])

    ada_dataset, teacher_dataset = (
        client.post("/api/datasets", files=csv_file).json()["id"] for client in (ada, shared_server.client)
    )
    assert [item["id"] for item in bo.get("/api/datasets").json()["items"] if item["created"]] == [teacher_dataset]
    shared_server.train(by=bo, preset="ng", max_evaluations=1, dataset=teacher_dataset)
    for path, body in (
        ("jobs", {"dataset": ada_dataset}),
        ("jobs", {"extra_dataset": ada_dataset}),
        ("models/ng/evaluate", {"dataset": ada_dataset}),
    ):
        assert_problem(bo.post(f"/api/{path}", json=body), 403, "someone else's")
    assert_problem(bo.post("/api/sweeps", json={"vary": "dataset", "values": ["mnist", ada_dataset]}), 403)


def test_quota_counts_stored_bytes(shared_server, model_file, assert_problem):
    ada = shared_server.join("Ada")
    shared_server.client.patch("/api/class", json={"quota_megabytes": 1})
    rows = gzip.compress(b"".join(b"%d," % (n % 10) + b"0," * 783 + b"255\n" for n in range(2000)))
    assert len(rows) < 50_000
    assert_problem(ada.post("/api/datasets", files={"file": ("a.csv.gz", rows)}), 413, "1.5 MB", "quota of 1 MB")
    assert_problem(ada.post("/api/jobs", json={"preset": "nielsen", "sizes": [784, 1000, 10]}), 413, "quota")
    responses = [ada.post("/api/models", files=model_file) for _ in range(25)]
    assert_problem(responses[-1], 413, "quota")
    stored = ada.get("/api/session").json()["person"]["stored_bytes"]
    assert 10**6 < stored == sum(path.stat().st_size for path in shared_server.home.glob("*/*.safetensors")) <= 2**20
    ada.delete(f"/api/models/{responses[0].json()['id']}")
    assert ada.post("/api/models", files=model_file).is_success
    assert shared_server.client.post("/api/datasets", files={"file": ("a.csv.gz", rows)}).is_success


def test_round_produces_a_test_set_and_a_leaderboard(shared_server, seven, model_file, assert_problem):
    ada, bo, teacher = shared_server.join("=1+1"), shared_server.join("-3"), shared_server.client
    assert_problem(ada.post("/api/class/drawings", json=seven | {"label": 7}), 409, "No round")
    teacher.patch("/api/class", json={"round_is_open": True})
    for client, label in (ada, 7), (ada, 7), (bo, 7), (bo, 3):
        mislabeled_id = client.post("/api/class/drawings", json=seven | {"label": label}).json()["id"]
    assert ada.get("/api/session").json()["to_write"] == [0, 1, 2, 3, 4, 5, 6, 8, 9]
    for settings in {"dataset": "class"}, {"extra_dataset": "class"}:
        assert_problem(teacher.post("/api/jobs", json=settings), 422, "test set")
    shared_server.train(by=ada, preset="ng", max_evaluations=1)
    best_models = [client.post("/api/models", files=model_file).json() for client in (ada, bo)]

    board = bo.get("/api/class/board").json()
    rows = {
        item["person_name"]: (item["model"], item["mnist_accuracy"], item["class_accuracy"])
        for item in board["standings"]
    }
    assert rows["=1+1"] == (best_models[0]["id"], best_models[0]["mnist_accuracy"], pytest.approx(2 / 3))
    assert [(item["id"], item["fooled"], item["answer"]) for item in board["hardest"]] == [(mislabeled_id, 4, 7)]
    assert bo.post("/api/models/ng/evaluate", json={"dataset": "class"}).json()["accuracy"] == pytest.approx(2 / 3)
    teacher.delete(f"/api/class/drawings/{mislabeled_id}")
    table = list(csv.reader(bo.get("/api/class/board.csv").content.decode("utf-8-sig").splitlines()))
    assert {(row[0], row[3]) for row in table[1:]} == {("'=1+1", "1.0"), ("'-3", "1.0"), ("", "1.0")}
    teacher.patch(f"/api/people/{bo.id}", json={"name": "Bo"})
    assert "-3" not in teacher.get("/api/class/board.csv").text


def test_removing_people_and_clearing_keep_only_the_teachers_data(
    shared_server, seven, model_file, csv_file, long_job_settings, assert_problem
):
    teacher, people = (
        shared_server.client,
        [shared_server.join("Adelheid"), shared_server.join("Bohumil"), shared_server.create_client("class")],
    )
    teacher.patch("/api/class", json={"round_is_open": True})
    teacher_model = teacher.post("/api/models", files=model_file).json()["id"]
    for client in people:
        client.post("/api/models", files=model_file)
        client.post(
            "/api/jobs", json=long_job_settings | {"dataset": client.post("/api/datasets", files=csv_file).json()["id"]}
        )
        for path in ("corrections", "class/drawings"):
            client.post(f"/api/{path}", json=seven | {"label": 7}).raise_for_status()
    teacher.delete(f"/api/people/{people[0].id}").raise_for_status()
    assert_problem(people[0].get("/api/jobs"), 401, "removed you")
    assert (teacher.get("/api/class/board").json()["drawings"], len(teacher.get("/api/jobs").json()["items"])) == (2, 2)
    teacher.delete("/api/class").raise_for_status()
    assert_problem(people[1].get("/api/jobs"), 401, "class has ended")
    assert_problem(people[2].get("/api/jobs"), 401, "link has ended")

    def list_stored_files():
        return [path.stem for path in shared_server.home.glob("*/*") if path.parent.name != "subscribers"]

    shared_server.wait_until(lambda: list_stored_files() == [teacher_model])
    with closing(sqlite3.connect(shared_server.home / "digitlab.sqlite")) as database:
        for table in ("jobs", "points", "snapshots", "datasets", "corrections", "handwriting"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
    assert not any(b"Bohumil" in path.read_bytes() for path in shared_server.home.glob("digitlab.sqlite*"))


def test_join_path_redirects_to_the_class_view(shared_server):
    assert httpx.get(f"{shared_server.url}/join", trust_env=False).headers["location"] == "/#class"


def test_slow_model_blocks_neither_the_leaderboard_nor_other_scores(start_server, seven, model_file, tmp_path):
    release_file, call_log = tmp_path / "release", tmp_path / "calls"
    prelude = f"""
import os, time
from digitlab.app.web import board, evaluations

def evaluate_when_released(model, *arguments, evaluate=board.evaluate):
    if model.name == "slow":
        open({str(call_log)!r}, "a").write("x")
        while not os.path.exists({str(release_file)!r}):
            time.sleep(0.01)
    return evaluate(model, *arguments)

board.evaluate = evaluations.evaluate = evaluate_when_released
"""
    server = start_server(require_token=True, prelude=prelude)
    ada, bo = server.join("Ada"), server.join("Bo")
    slow_file = encode_model(replace(load_pretrained_model("nielsen"), name="slow"))
    slow_model = ada.post("/api/models", files={"file": ("slow.safetensors", slow_file)}).json()["id"]
    bo.post("/api/models", files=model_file).raise_for_status()
    server.client.patch("/api/class", json={"round_is_open": True})
    bo.post("/api/class/drawings", json=seven | {"label": 7}).raise_for_status()

    def get_accuracies():
        standings = bo.get("/api/class/board", timeout=30).json()["standings"]
        return {standing["person_name"]: standing["class_accuracy"] for standing in standings}

    with ThreadPoolExecutor() as executor:
        try:
            for _ in range(2):  # These occupy every thread of the analysis pool.
                executor.submit(ada.post, f"/api/models/{slow_model}/evaluate", json={"dataset": "class"})
            server.wait_until(lambda: call_log.exists() and call_log.read_text() == "xx")
            for _ in range(3):
                server.wait_until(lambda: get_accuracies() == {"Ada": None, "Bo": 1, None: 1})
            assert call_log.read_text() == "xxx"
        finally:
            release_file.touch()
    server.wait_until(lambda: get_accuracies()["Ada"] == 1)


def test_leaderboard_omits_a_damaged_model(shared_server, seven, model_file):
    ada = shared_server.join("Ada")
    model_id = ada.post("/api/models", files=model_file).json()["id"]
    next(shared_server.home.glob(f"models/{model_id}*")).write_bytes(b"damaged")
    shared_server.client.patch("/api/class", json={"round_is_open": True})
    ada.post("/api/class/drawings", json=seven | {"label": 7}).raise_for_status()
    assert {standing["model"] for standing in ada.get("/api/class/board").json()["standings"]} == {"nielsen", "best"}
