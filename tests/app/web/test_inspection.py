import base64
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageDraw

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.pretrained import PRETRAINED_MODELS

SEVEN = [[10, 10], [70, 10], [35, 100]]
ONE = [[160, 10], [158, 100]]


def post_json(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def decode_step_image(step):
    return Image.open(BytesIO(base64.b64decode(step["image"].removeprefix("data:image/png;base64,"))))


def render_base64_image(*strokes):
    image, file = Image.new("L", (900, 600), 230), BytesIO()
    for stroke in strokes:
        ImageDraw.Draw(image).line([(4 * x + 60, 4 * y + 60) for x, y in stroke], 30, 18)
    image.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize("model", PRETRAINED_MODELS)
def test_inspect_returns_the_prediction_with_its_intermediate_values(client, model):
    inspection = post_json(client, "/api/inspect", strokes=[SEVEN], model=model)
    predicted = post_json(client, "/api/predict", strokes=[SEVEN], model=model, images=True)
    assert {key: inspection[key] for key in predicted} == predicted
    (digit,) = inspection["digits"]
    network_input = np.clip(digit["image"], 0, 1)
    assert 1 - np.asarray(decode_step_image(inspection["steps"][-1])) / 255 == pytest.approx(network_input, abs=0.005)
    assert np.array(inspection["layers"][0]["maps"][0]) == pytest.approx(network_input, abs=0.006)
    assert np.argmax(inspection["layers"][-1]["activations"]) == inspection["evidence"]["digit"] == digit["digit"]
    assert np.shape(inspection["evidence"]["pixels"]) == network_input.shape


@pytest.mark.parametrize(
    ("body", "titles"),
    [
        ({"strokes": [SEVEN]}, ["Picture", "Found", "Cropped", "Centred"]),
        ({"image": render_base64_image(SEVEN), "model": "ng"}, ["Picture", "Found", "Cropped", "Centred", "Shrunk"]),
        ({"pixels": load_mnist_split("t10k").images[0].tolist()}, ["Pixels"]),
    ],
    ids=["strokes", "picture", "pixels"],
)
def test_each_input_type_has_preprocessing_thumbnails(client, body, titles):
    steps = post_json(client, "/api/inspect", **body)["steps"]
    assert [step["title"] for step in steps] == titles
    for image in map(decode_step_image, steps):
        assert max(image.size) <= 160
        assert np.min(image) < 128 < np.median(image)


@pytest.mark.parametrize(("requested_index", "selected", "digit"), [(0, 0, 7), (1, 1, 1), (5, 1, 1)])
def test_digit_index_selects_the_inspected_character(client, requested_index, selected, digit):
    inspection = post_json(client, "/api/inspect", strokes=[SEVEN, ONE], digit=requested_index, length=2)
    assert (inspection["text"], inspection["selected"], inspection["evidence"]["digit"]) == ("71", selected, digit)


@pytest.mark.parametrize("body", [{"strokes": []}, {"pixels": [0] * 784}, {"image": render_base64_image()}])
def test_blank_input_gives_an_empty_inspection(client, body):
    inspection = post_json(client, "/api/inspect", **body)
    assert [inspection[key] for key in ("text", "selected", "steps", "layers", "evidence")] == ["", None, [], [], None]
    assert {item["text"] for item in post_json(client, "/api/compare", **body)["items"]} == {""}


def test_compare_matches_each_models_prediction(client):
    items = post_json(client, "/api/compare", strokes=[SEVEN, ONE])["items"]
    assert set(PRETRAINED_MODELS) <= {item["model"] for item in items}
    for item in items:
        prediction = post_json(client, "/api/predict", strokes=[SEVEN, ONE], model=item["model"], images=True)
        assert {key: item[key] for key in prediction} == prediction


def test_compare_uses_newest_and_requested_models_and_skips_damaged_ones(start_server):
    server = start_server()
    file = ("mine.safetensors", server.client.get("/api/models/ng/file").content)
    uploaded = [server.client.post("/api/models", files={"file": file}).json()["id"] for _ in range(6)]
    next(server.home.glob(f"models/{uploaded[-1]}*")).write_bytes(b"damaged")
    items = post_json(server.client, "/api/compare", strokes=[SEVEN], model=uploaded[0])["items"]
    assert [item["model"] for item in items] == [uploaded[4], uploaded[3], uploaded[2], *PRETRAINED_MODELS, uploaded[0]]


def test_running_job_can_be_inspected(server):
    job = server.submit(preset="nielsen", sizes=[784, 300, 10], epochs=1000)
    try:
        server.wait_for(job, lambda job: job["history"])
        hidden = post_json(server.client, "/api/inspect", strokes=[SEVEN], model=f"job:{job}")["layers"][1]
        weights = server.client.get(f"/api/models/job:{job}/weights", params={"unit": 298}).json()
    finally:
        server.client.delete(f"/api/jobs/{job}")
    assert (hidden["units"], len(hidden["activations"])) == (300, 256)
    assert [(item["unit"], np.shape(item["image"])) for item in weights["items"]] == [(298, (28, 28)), (299, (28, 28))]


def test_confusion_cell_lists_images_that_reproduce_its_prediction(client):
    confusion = post_json(client, "/api/models/ng/evaluate", dataset="ex4")["confusion"]
    cell = client.get("/api/models/ng/mistakes", params={"dataset": "ex4", "label": 4, "answer": 9, "limit": 5}).json()
    assert (cell["total"], len(cell["items"]), cell["next"]) == (confusion[4][9], 5, 5)
    for item in cell["items"]:
        (digit,) = post_json(client, "/api/predict", pixels=item["pixels"], model="ng")["digits"]
        assert (digit["digit"], digit["confidence"]) == pytest.approx((9, item["confidence"]), abs=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "ng", "l2": 3},
        {"preset": "nielsen", "sizes": [784, 30, 20, 10]},
        {"preset": "nielsen", "activation": "relu"},
        {"preset": "quick"},
        {"preset": "best"},
        {"start_from": "quick"},
    ],
    ids=str,
)
def test_backpropagation_agrees_with_finite_differences(client, settings):
    report = post_json(client, "/api/gradient-check", **settings)
    assert report["agrees"]
    assert report["parameters"] == post_json(client, "/api/jobs/preview", **settings)["parameters"]
    exact, estimated = np.array(
        [(derivative["backpropagation"], derivative["finite_difference"]) for derivative in report["slopes"]]
    ).T
    assert exact.any()
    assert exact == pytest.approx(estimated, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("path", "body", "expected_text"),
    [
        ("/api/inspect", {"strokes": [SEVEN], "digit": -1}, "digit"),
        ("/api/inspect", {"strokes": [SEVEN], "digits": 1}, "digits"),
        ("/api/inspect", {"pixels": [0, 1]}, "784 or 400"),
        ("/api/compare", {"strokes": [SEVEN], "model": "lenet"}, "lenet"),
        ("/api/compare", {"image": "aGVsbG8="}, "picture"),
        ("/api/models/ng/weights?layer=3", None, "layers 1 to 2"),
        ("/api/models/ng/weights?unit=25", None, "units 0 to 24"),
        ("/api/models/ng/mistakes?label=10", None, "label"),
        ("/api/models/ng/mistakes?dataset=emnist", None, "emnist"),
        ("/api/gradient-check", {"preset": "ng", "sizes": [400, 10**9, 10]}, "too large to check"),
        ("/api/gradient-check", {"preset": "nielsen", "l2": 1e308}, "smaller λ"),
    ],
)
def test_invalid_request_reports_the_cause(client, path, body, expected_text):
    response = client.post(path, json=body) if body else client.get(path)
    assert response.is_client_error
    assert expected_text in response.json()["detail"]


def test_guests_inspect_only_pretrained_models(start_server):
    server = start_server(require_token=True)
    file = ("mine.safetensors", server.client.get("/api/models/ng/file").content)
    uploaded = server.client.post("/api/models", files={"file": file}).json()["id"]

    def get_status_codes(client, model):
        posts = [
            client.post(f"/api/{route}", json={"strokes": [SEVEN], "model": model}) for route in ("inspect", "compare")
        ]
        gets = [client.get(f"/api/models/{model}/{route}") for route in ("weights", "mistakes")]
        return {response.status_code for response in posts + gets}

    with server.create_client("guest") as guest, server.create_client("class") as student:
        assert get_status_codes(guest, "ng") == get_status_codes(student, uploaded) == {200}
        assert get_status_codes(guest, uploaded) == get_status_codes(guest, "job:1") == {401}
        assert [item["model"] for item in post_json(guest, "/api/compare", strokes=[SEVEN])["items"]] == list(
            PRETRAINED_MODELS
        )
        assert guest.get("/api/models/ng/mistakes?dataset=corrections").status_code == 401
        assert guest.post("/api/gradient-check", json={"preset": "ng"}).status_code == 401
