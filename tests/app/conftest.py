"""Fixtures that the application's tests share."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.model_file import encode_model
from digitlab.model.core.pretrained import load_pretrained_model


@pytest.fixture(scope="session")
def seven():
    return {"strokes": [[[10, 10], [70, 10], [35, 100]]]}


@pytest.fixture(scope="session")
def image_of_seven():
    image, file = Image.new("RGB", (300, 200), "white"), BytesIO()
    ImageDraw.Draw(image).line([(110, 40), (190, 40), (140, 160)], "black", 12)
    image.save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="session")
def digits():
    return load_mnist_split("t10k")[:300]


@pytest.fixture(scope="session")
def csv_file(digits):
    file = BytesIO()
    np.savetxt(file, np.column_stack([digits.labels, digits.images.reshape(len(digits), -1)]), "%d", ",")
    return {"file": ("digits.csv", file.getvalue())}


@pytest.fixture(scope="session")
def model_file():
    return {"file": ("mine.safetensors", encode_model(load_pretrained_model("nielsen")))}


@pytest.fixture(scope="session")
def long_job_settings():
    """Settings of a job that outlasts any test."""
    return {"preset": "nielsen", "epochs": 1000, "dataset": "ex4", "batch_size": 1}


@pytest.fixture(scope="session")
def assert_problem():
    """A function that asserts that `response` is problem+json with `status`, and has `phrases` in its detail."""

    def check_problem(response, status, *phrases):
        assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
            response.text
        )
        problem = response.json()
        assert problem["status"] == status
        assert all(phrase in problem["detail"] for phrase in phrases), problem["detail"]

    return check_problem


@pytest.fixture(scope="session")
def course_weights():
    path = Path(__file__).parents[3] / "shared/data/ex4/ex4weights.mat"
    if not path.exists():
        pytest.skip("The course's weights are not in ../shared.")
    return {"file": (path.name, path.read_bytes())}
