import asyncio
import base64
import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import httpx
import numpy as np
import pytest
from PIL import Image

from digitlab.app.config import Config
from digitlab.app.service import create_app
from digitlab.app.store.people import OWNER
from digitlab.app.store.store import Store
from digitlab.app.web.dependencies import get_current_user
from digitlab.app.web.users import CurrentUser
from digitlab.model.core.pretrained import PRETRAINED_MODELS, load_pretrained_model

JSON = {"Content-Type": "application/json"}


def post_prediction(client, **body):
    response = client.post("/api/predict", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def encode_blank_png(size, color):
    Image.new("RGBA", size, color).save(file := BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize("model", PRETRAINED_MODELS)
def test_every_pretrained_model_reads_strokes(client, seven, model):
    prediction = post_prediction(client, **seven, model=model, length=1)
    (digit,) = prediction["digits"]
    (number,) = prediction["numbers"]
    assert prediction == {"text": "7", "model": model, "rotation": 0, "digits": [digit], "numbers": [number]}
    assert number.pop("box") == pytest.approx(digit["box"], abs=8)
    assert number.pop("confidence") == pytest.approx(digit["confidence"], abs=0.05)
    assert number == {"text": "7", "page": 0, "row": 0, "column": 0, "digits": [0]}
    assert set(digit) == {"digit", "confidence", "probabilities", "box"}
    assert sum(digit["probabilities"]) == pytest.approx(1)
    assert digit["box"] == pytest.approx([10, 10, 60, 90], abs=5)


def test_image_encodings_give_the_same_prediction(client, image_of_seven):
    encoded = base64.b64encode(image_of_seven).decode()
    prediction = post_prediction(client, image=encoded)
    assert (prediction["text"], prediction["model"]) == ("7", "best")
    assert post_prediction(client, image=f"data:image/png;base64,{encoded}") == prediction
    assert post_prediction(client, image=base64.encodebytes(image_of_seven).decode()) == prediction
    assert post_prediction(client, image=base64.urlsafe_b64encode(image_of_seven).decode().rstrip("=")) == prediction
    assert client.post("/api/predict", files={"file": image_of_seven}, data={"length": ""}).json() == prediction


def test_rotation_field_rotates_the_image(client, image_of_seven):
    Image.open(BytesIO(image_of_seven)).rotate(90, expand=True).save(file := BytesIO(), "PNG")
    prediction = client.post("/api/predict", files={"file": file.getvalue()}, data={"rotation": "90"}).json()
    assert (prediction["text"], prediction["rotation"]) == ("7", 90)


def test_images_option_adds_network_inputs_and_a_preview(client, image_of_seven):
    options = {"model": "ng", "length": "1", "images": "true"}
    prediction = client.post("/api/predict", files={"file": image_of_seven}, data=options).json()
    assert np.shape(prediction["digits"][0]["image"]) == (20, 20)
    assert (prediction["picture"]["width"], prediction["picture"]["height"]) == (300, 200)
    assert prediction["picture"]["url"].startswith("data:image/")


def test_preview_size_matches_the_box_coordinates(client):
    picture = post_prediction(client, image=encode_blank_png((2000, 1000), "white"), images=True)["picture"]
    assert (picture["width"], picture["height"]) == (2000, 1000)


def test_pixels_reach_the_network_unchanged(client, digits):
    expected = load_pretrained_model("quick").probabilities(digits.pixels(28)[:1])[0]
    image = digits.images[0]
    for pixels in (image, image.ravel(), image / 255):
        (digit,) = post_prediction(client, pixels=pixels.tolist(), model="quick")["digits"]
        assert digit["probabilities"] == pytest.approx(expected, abs=1e-5)


def test_concurrent_requests_get_their_own_predictions(client, digits):
    def get_probabilities(index):
        prediction = post_prediction(client, pixels=digits.images[index].tolist(), model=("ng", "quick")[index % 2])
        return prediction["digits"][0]["probabilities"]

    with ThreadPoolExecutor(16) as pool:
        probabilities = np.array(list(pool.map(get_probabilities, range(len(digits)))))
    assert np.allclose(probabilities[::2], load_pretrained_model("ng").probabilities(digits.pixels(20)[::2]), atol=1e-4)
    assert np.allclose(
        probabilities[1::2], load_pretrained_model("quick").probabilities(digits.pixels(28)[1::2]), atol=1e-4
    )


@pytest.mark.parametrize(
    "blank",
    [
        {"strokes": []},
        {"strokes": [[]], "length": 2},
        {"pixels": [0] * 400},
        {"image": encode_blank_png((50, 50), "white")},
    ],
    ids=["no strokes", "an empty stroke", "pixels", "paper"],
)
def test_blank_input_gives_an_empty_prediction(client, blank):
    assert post_prediction(client, **blank) == {"text": "", "model": "best", "rotation": 0, "digits": [], "numbers": []}


@pytest.mark.parametrize(
    "body",
    [
        {"strokes": [[[5, 5]]]},
        {"strokes": [[[0, 5], [300, 5]]]},
        {"strokes": [[[x, y] for y in range(0, 280, 2) for x in (0, 280)]]},
        {"strokes": [[[10, 10], [70, 10], [35, 100]], [[-1e9, 1e9], [-1e9, 2e9]]]},
        {"image": encode_blank_png((1, 1), "black")},
        {"image": encode_blank_png((200, 200), "black")},
        {"pixels": [1] * 784},
    ],
    ids=["dot", "line", "filled canvas", "far off the canvas", "1x1 picture", "filled picture", "filled pixels"],
)
def test_degenerate_inputs_get_a_prediction(client, body):
    prediction = post_prediction(client, **body)
    assert len(re.findall(r"[\d?]", prediction["text"])) == len(prediction["digits"])
    assert prediction["text"].split() == [number["text"] for number in prediction["numbers"]]


@pytest.mark.parametrize(
    ("body", "status", "phrases"),
    [
        ('{"strokes": [], "modle": "ng"}', 422, ["modle", "no such field"]),
        ("{}", 422, ["exactly one"]),
        ('{"strokes": [], "pixels": []}', 422, ["exactly one"]),
        ('{"strokes": [[[1, 2], [3]]]}', 422, ["strokes: entry 2 of entry 1", "2 entries"]),
        ('{"strokes": [], "length": 0}', 422, ["length"]),
        ('{"strokes": [], "rotation": 45}', 422, ["rotation", "90"]),
        ('{"strokes": [], "model": "../x"}', 404, ["no model"]),
        ('{"pixels": [1, 2, 3]}', 422, ["pixels", "784"]),
        ('{"pixels": {"a": 1}}', 422, ["pixels"]),
        ('{"pixels": [NaN]}', 422, ["pixels", "NaN"]),
        ('{"strokes": [[[-Infinity, 1]]]}', 422, ["strokes", "Infinity"]),
        ('{"strokes": [[[1e999, 1]]]}', 422, ["out of range"]),
        ('{"image": "ä"}', 422, ["image", "base64"]),
        ('{"image": "aGVsbG8="}', 422, ["no picture"]),
        ('{"strokes": ', 422, ["not valid JSON"]),
        ("[]", 422, ["object"]),
    ],
)
def test_invalid_json_request_reports_the_field_and_the_cause(client, assert_problem, body, status, phrases):
    assert_problem(client.post("/api/predict", content=body, headers=JSON), status, *phrases)


def test_invalid_form_reports_the_field_and_the_cause(client, assert_problem, image_of_seven):
    assert_problem(client.post("/api/predict", files={"picture": image_of_seven}), 422, "file")
    assert_problem(client.post("/api/predict", files={"file": image_of_seven}, data={"lenght": "1"}), 422, "lenght")
    assert_problem(client.post("/api/predict", files={"file": image_of_seven[:200]}), 422, "cut short")
    assert_problem(
        client.post("/api/predict", content="x", headers={"Content-Type": "multipart/form-data"}), 400, "boundary"
    )


@pytest.mark.parametrize("path", ["/api/predict", "/api/predict/batch", "/api/jobs"])
def test_json_requires_its_content_type(client, assert_problem, path):
    assert_problem(client.post(path, content="{}", headers={"Content-Type": "text/plain"}), 415, "application/json")


def test_batch_preserves_order_and_reports_errors_per_input(client, seven, digits):
    pixels = [{"pixels": image.tolist(), "model": "quick"} for image in digits.images]
    inputs = [seven, {"stroke": []}, 5, seven | {"model": "none"}, pixels[0] | {"length": 2}, *pixels]
    results = client.post("/api/predict/batch", json={"inputs": inputs}).json()["results"]
    assert results[0] == post_prediction(client, **seven)
    assert [result["error"]["status"] for result in results[1:5]] == [422, 422, 404, 422]
    expected = load_pretrained_model("quick").probabilities(digits.pixels(28)).argmax(axis=1)
    assert [int(result["text"]) for result in results[5:]] == expected.tolist()


def test_malformed_batch_is_rejected(client, assert_problem):
    assert_problem(client.post("/api/predict/batch", json={"input": []}), 422, "input: ", "inputs: ")
    assert client.post("/api/predict/batch", json={"inputs": []}).json() == {"results": []}
    assert "error" in client.post("/api/predict/batch", json={"inputs": [{"pixels": []}]}).json()["results"][0]


def test_both_predict_routes_resolve_their_dependencies(tmp_path, seven, image_of_seven):
    app = create_app(Config(tmp_path))
    users = []

    def create_user():
        users.append(CurrentUser(Store(tmp_path), OWNER))
        return users[-1]

    app.app.app.dependency_overrides[get_current_user] = create_user
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    for body in ({"json": seven}, {"files": {"file": image_of_seven}}):
        assert asyncio.run(client.post("/api/predict", **body)).json()["text"] == "7"
    assert len(users) == 2
