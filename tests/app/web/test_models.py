import numpy as np
import pytest

from digitlab.model.core.pretrained import PRETRAINED_MODELS, load_pretrained_model

from ...model.interop.files import encode_npy


@pytest.fixture
def model_url(client, model_file):
    response = client.post("/api/models", files=model_file)
    assert response.status_code == 201, response.text
    return response.headers["location"]


def test_pretrained_models_are_listed_and_read_only(client, assert_problem):
    shipped = {model["id"]: model for model in client.get("/api/models").json()["items"] if model["shipped"]}
    assert tuple(shipped) == PRETRAINED_MODELS
    assert (shipped["ng"]["side"], shipped["ng"]["parameters"]) == (20, 10_285)
    assert [layer["shape"] for layer in shipped["ng"]["layers"]] == [[25], [25], [10]]
    assert_problem(client.delete("/api/models/ng"), 409, "cannot be deleted")
    assert_problem(client.patch("/api/models/ng", json={"name": "x"}), 409, "cannot be renamed")


def test_a_model_can_be_renamed_and_deleted(server, client, model_url, seven, assert_problem):
    model = client.patch(model_url, json={"name": "Exercise 4"}).json()
    assert client.get("/api/models").json()["items"][0] == model
    assert model["name"] == "Exercise 4"
    assert client.post("/api/predict", json=seven | {"model": model["id"]}).status_code == 200
    assert client.delete(model_url).status_code == 204
    assert_problem(client.post("/api/predict", json=seven | {"model": model["id"]}), 404, "no model")
    assert not list(server.home.rglob(f"*{model['id']}*"))


def test_export_uses_the_current_name(client, model_url):
    client.patch(model_url, json={"name": "Handed-in"})
    response = client.get(f"{model_url}/file")
    assert 'filename="Handed-in.safetensors"' in response.headers["content-disposition"]
    assert client.post("/api/models", files={"file": response.content}).json()["name"] == "Handed-in (2)"


@pytest.mark.parametrize("format", ["safetensors", "mat", "json"])
def test_export_and_import_preserve_predictions(client, seven, format):
    content = client.get("/api/models/nielsen/file", params={"format": format}).content
    model = client.post("/api/models", files={"file": (f"weights.{format}", content)}).json()
    before, after = (client.post("/api/predict", json=seven | {"model": id}).json() for id in ("nielsen", model["id"]))
    assert after["digits"][0]["probabilities"] == pytest.approx(before["digits"][0]["probabilities"], abs=1e-5)
    assert model["test_accuracy"] > 0.9


def test_unsupported_export_format_reports_the_cause(client, assert_problem):
    assert client.get("/api/models/quick").json()["formats"] == ["safetensors", "onnx"]
    assert client.get("/api/models/quick/file?format=onnx").status_code == 200
    assert_problem(client.get("/api/models/quick/file?format=mat"), 422, "convolution")
    assert_problem(client.get("/api/models/quick/file?format=pickle"), 422, "format")


def test_failed_import_stores_nothing(server, client, model_file, assert_problem):
    before = client.get("/api/models").json(), sorted(server.home.glob("models/*"))
    assert_problem(client.post("/api/models", files={"file": model_file["file"][1][:-100]}), 422)
    assert_problem(client.post("/api/models", files={"weights": b"x"}), 422, "file")
    assert (client.get("/api/models").json(), sorted(server.home.glob("models/*"))) == before


def test_evaluation_covers_the_whole_split(client, assert_problem):
    result = client.post("/api/models/nielsen/evaluate").json()
    assert np.sum(result["confusion"]) == 10_000
    assert np.trace(result["confusion"]) / 10_000 == result["accuracy"] > 0.9
    assert_problem(client.post("/api/models/ng/evaluate", json={"splitt": "train"}), 422, "splitt")


def test_course_weights_reproduce_the_published_costs(client, course_weights):
    url = client.post("/api/models", files=course_weights).headers["location"]
    for l2, cost in [(0, 0.287629), (1, 0.383770), (3, 0.576051)]:
        result = client.post(f"{url}/evaluate", json={"dataset": "ex4", "split": "train", "l2": l2}).json()
        assert (result["cost"], result["accuracy"]) == pytest.approx((cost, 0.9752), abs=1e-6)


def test_model_names_are_unique(server, client, assert_problem):
    first, second = (server.train(preset="ng", max_evaluations=1, name=name)["model"] for name in ("Best", "   "))
    names = [client.get(f"/api/models/{id}").json()["name"] for id in (first, second)]
    assert names[0] == "Best (2)" and names[1].startswith("my ng")
    for name, cause in ("  ", "empty"), ("best", "another model"), (names[0], "another model"):
        assert_problem(client.patch(f"/api/models/{second}", json={"name": name}), 422, cause)
    assert client.patch(f"/api/models/{first}", json={"name": names[0]}).status_code == 200


def test_every_model_has_an_mnist_accuracy(server, client, csv_file):
    dataset = client.post("/api/datasets", files=csv_file).json()
    trained = client.get(
        f"/api/models/{server.train(preset='ng', max_evaluations=9, dataset=dataset['id'])['model']}"
    ).json()
    mnist_accuracy = client.post(f"/api/models/{trained['id']}/evaluate").json()["accuracy"]
    assert trained["mnist_accuracy"] == mnist_accuracy != trained["test_accuracy"]
    assert trained["scores"]["test_images"] == dataset["splits"]["test"]
    reimported = client.post(
        "/api/models", files={"file": client.get(f"/api/models/{trained['id']}/file").content}
    ).json()
    assert (reimported["mnist_accuracy"], reimported["test_accuracy"], "test_images" in reimported["scores"]) == (
        mnist_accuracy,
        mnist_accuracy,
        False,
    )


def test_evaluation_and_prediction_agree(client):
    mistakes = client.get("/api/models/best/mistakes").json()["items"]
    inputs = [{"pixels": item["pixels"]} for item in mistakes]
    results = client.post("/api/predict/batch", json={"inputs": inputs}).json()["results"]
    assert [result["text"] for result in results] == [str(item["answer"]) for item in mistakes] != []


def test_multi_file_import_accepts_a_choice(client, assert_problem):
    arrays = [
        array
        for layer in load_pretrained_model("nielsen").network.weighted_layers
        for array in (layer.weights, layer.biases)
    ]
    files = [
        ("file", (f"{name}.npy", encode_npy(array)))
        for name, array in zip(["W1", "b1", "W2", "b2"], arrays, strict=True)
    ]
    inferred, chosen = (
        client.post("/api/models", files=files, data=data).json() for data in ({}, {"choose": "activation=relu"})
    )
    values = [{item["name"]: item["value"] for item in model["choices"]}["activation"] for model in (inferred, chosen)]
    assert (values, inferred["mnist_accuracy"]) == (["sigmoid", "relu"], pytest.approx(0.9358, abs=0.005))
    assert_problem(client.post("/api/models", files=files, data={"choose": "activation=swish"}), 422, "'tanh'")


def test_cancelled_jobs_model_is_scored_in_the_background(server, client, long_job_settings):
    server.wait_for(job_id := server.submit(**long_job_settings), lambda job: job["history"])
    client.post(f"/api/jobs/{job_id}/cancel").raise_for_status()
    model_url = f"/api/models/{server.wait_for(job_id, lambda job: job['model'])['model']}"
    accuracy = server.wait_until(lambda: client.get(model_url).json()["mnist_accuracy"])
    assert accuracy == client.post(f"{model_url}/evaluate").json()["accuracy"]
