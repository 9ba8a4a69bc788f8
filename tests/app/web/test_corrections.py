import base64
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from digitlab.app.store import corrections
from digitlab.app.store.store import Store
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.errors import LimitError

SEVEN = [[10, 10], [70, 10], [35, 100]]
ONE = [[160, 10], [158, 100]]


def load_digit_images(digit):
    test = load_mnist_split("t10k")
    return test.images[test.labels == digit]


def post_correction(client, label, **fields):
    response = client.post("/api/corrections", json={"label": label, **fields})
    assert response.status_code == 201, response.text
    return response.json()


def post_correction_rounds(client, round_count, digits=range(10)):
    return [
        post_correction(client, digit, pixels=load_digit_images(digit)[index].tolist())
        for index in range(round_count)
        for digit in digits
    ]


@pytest.fixture
def repository(tmp_path):
    return Store(tmp_path).corrections


def test_every_fifth_image_of_a_digit_is_held_out_from_the_second(repository):
    added = [repository.add(load_digit_images(digit)[index] / 255, digit) for index in range(10) for digit in (3, 8)]
    assert np.flatnonzero([correction.held_out for correction in added if correction.label == 8]).tolist() == [1, 6]
    assert np.array_equal(repository.load_dataset().test[::2].images, load_digit_images(3)[[1, 6]])
    assert len(repository.load_dataset().train) == 16


def test_split_assignment_is_stable_under_adding_deleting_and_relabeling(repository):
    rng, images, stored = np.random.default_rng(0), load_mnist_split("t10k").images[:40], {}
    for image_index in rng.integers(len(images), size=150):
        if image_index in stored and rng.random() < 0.5:
            repository.delete(stored.pop(image_index).id)
        else:
            added = repository.add(images[image_index] / 255, int(rng.integers(3)))
            first = stored.setdefault(image_index, added)
            assert (added.id, added.held_out) == (first.id, first.held_out)
        dataset = repository.load_dataset()
        assert len(dataset) == len(stored)
        held_out = {images[image_index].tobytes() for image_index, correction in stored.items() if correction.held_out}
        assert {image.tobytes() for image in dataset.test.images} == held_out
    assert held_out


def test_concurrent_corrections_are_all_stored(repository):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda image: repository.add(image / 255, 5), load_digit_images(5)[:40]))
    assert (len(repository.load_dataset().train), len(repository.load_dataset().test)) == (32, 8)


def test_correction_limit_still_allows_relabeling(repository, monkeypatch):
    monkeypatch.setattr(corrections, "MAX_CORRECTIONS", 1)
    repository.add(load_digit_images(1)[0] / 255, 7)
    with pytest.raises(LimitError, match="limit"):
        repository.add(load_digit_images(1)[1] / 255, 1)
    repository.add(load_digit_images(1)[0] / 255, 1)
    assert repository.load_dataset().train.labels.tolist() == [1]


def test_correction_with_a_digit_index_is_never_held_out(start_server):
    client = start_server().client
    assert [correction["held_out"] for correction in post_correction_rounds(client, 2, [2])] == [False, True]
    corrections_by_index = [
        post_correction(client, 2, digit=0, pixels=load_digit_images(2)[index].tolist()) for index in range(1, 9)
    ]
    assert not any(correction["held_out"] for correction in corrections_by_index)


def render_two_digit_image():
    file = BytesIO()
    Image.fromarray(255 - np.hstack([load_digit_images(7)[0], load_digit_images(0)[0]])).resize((336, 168)).save(
        file, "PNG"
    )
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    "fields", [{"strokes": [SEVEN, ONE]}, {"image": render_two_digit_image()}], ids=["drawn", "picture"]
)
def test_correction_stores_the_network_input(client, fields):
    digits = client.post("/api/predict", json=fields | {"images": True, "length": 2}).json()["digits"]
    for index in (0, 1):
        stored = post_correction(client, 4, digit=index, length=2, **fields)
        assert np.array(stored["pixels"]) == pytest.approx(np.array(digits[index]["image"]), abs=0.01)
        assert client.delete(f"/api/corrections/{stored['id']}").status_code == 204
        assert client.delete(f"/api/corrections/{stored['id']}").status_code == 404


def test_without_a_digit_index_all_ink_is_one_digit(client):
    broken = [[[10, 10], [70, 10]], [[66, 22], [35, 100]]]
    (digit,) = client.post("/api/predict", json={"strokes": broken, "images": True, "length": 1}).json()["digits"]
    stored = post_correction(client, 7, strokes=broken)
    assert np.array(stored["pixels"]) == pytest.approx(np.array(digit["image"]), abs=0.01)
    client.delete(f"/api/corrections/{stored['id']}")


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ({"strokes": [SEVEN]}, "label"),
        ({"strokes": [SEVEN], "label": 10}, "label"),
        ({"strokes": [SEVEN], "label": 7, "digit": 3}, "between 0 and 0, got 3"),
        ({"strokes": [SEVEN, ONE], "label": 7, "length": 2}, "which of the 2 characters"),
        ({"strokes": [[[5, 5]]], "label": 7}, "only a dot"),
        ({"strokes": [[[5, 5]], [[5, 90], [5, 90]]], "label": 7}, "only a dot"),
        ({"strokes": [], "label": 7}, "no ink"),
        ({"pixels": [0] * 400, "label": 7}, "no ink"),
    ],
)
def test_invalid_correction_reports_the_cause(client, body, expected_text):
    response = client.post("/api/corrections", json=body)
    assert response.is_client_error
    assert expected_text in response.json()["detail"]


def test_corrections_survive_a_kill_and_fine_tune_a_model(start_server):
    server = start_server()
    added = post_correction_rounds(server.client, 3)
    server.kill()
    client = server.start().client
    first = client.get("/api/corrections", params={"limit": 20}).json()
    assert (first["counts"], first["splits"]) == ([3] * 10, {"train": 20, "test": 10})
    assert first["items"] + client.get(first["next"]).json()["items"] == added[::-1]

    job = server.train(start_from="nielsen", dataset="corrections", epochs=1)
    after = client.post(f"/api/models/{job['model']}/evaluate", json={"dataset": "corrections"}).json()
    assert (np.sum(after["confusion"]), after["accuracy"]) == (10, job["test_accuracy"])
    mistakes = client.get(f"/api/models/{job['model']}/mistakes", params={"dataset": "corrections"}).json()
    assert mistakes["total"] == 10 - np.trace(after["confusion"])


def test_training_and_download_handle_zero_or_few_corrections(start_server):
    server = start_server()
    client = server.client
    assert client.get("/api/corrections").json()["items"] == []
    assert "no corrections" in client.get("/api/corrections/file").json()["detail"]
    response = client.post("/api/jobs", json={"start_from": "ng", "dataset": "corrections"})
    assert "no training images" in response.json()["detail"]

    post_correction(client, 1, strokes=[SEVEN])
    job = server.train(start_from="nielsen", dataset="corrections", epochs=1)
    assert job["test_accuracy"] is None
    assert reupload_corrections(client)["counts"] == [0, 1] + [0] * 8

    post_correction_rounds(client, 2, [2, 6])
    copy = reupload_corrections(client)
    for split in ("train", "test"):
        images, copied_images = (
            client.get(f"/api/datasets/{id}/images?split={split}").json() for id in ("corrections", copy["id"])
        )
        assert images["items"]
        assert images == copied_images


def reupload_corrections(client):
    response = client.post(
        "/api/datasets", files={"file": ("corrections.npz", client.get("/api/corrections/file").content)}
    )
    assert response.status_code == 201, response.text
    return response.json()


def test_single_correction_after_a_full_round_is_learned(start_server):
    server = start_server()
    post_correction_rounds(server.client, 5)
    ambiguous_two = {"strokes": [[[0, 0], [60, 0], [20, 100], [34, 101]]]}
    assert server.client.post("/api/predict", json=ambiguous_two | {"model": "nielsen"}).json()["text"] == "7"
    post_correction(server.client, 2, digit=0, **ambiguous_two)
    fine_tuned_model = server.train(start_from="nielsen", dataset="corrections")["model"]
    assert server.client.post("/api/predict", json=ambiguous_two | {"model": fine_tuned_model}).json()["text"] == "2"
