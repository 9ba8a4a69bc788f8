"""The settings and accuracy of each preset, from complete runs."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

from digitlab.model.core.builtin import load_ex4, load_mnist
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

COURSE_DIRECTORY = Path(__file__).parents[4] / "shared/data/ex4"
needs_course_files = pytest.mark.skipif(
    not COURSE_DIRECTORY.is_dir(), reason=f"the course's files are not in {COURSE_DIRECTORY}"
)


def test_ng_overfits_its_training_images(run_training):
    model, history = run_training(None, preset="ng")
    expected_settings = {
        "sizes": [400, 25, 10],
        "loss": "sigmoid_cross_entropy",
        "optimizer": "tnc",
        "l2": 1,
        "dataset": "ex4",
    }
    assert expected_settings.items() <= model.settings.items()
    assert (model.network.parameters.size, history[-1].step) == (10_285, 250)
    assert model.scores["train_accuracy"] >= 0.991
    assert model.scores["test_accuracy"] == pytest.approx(0.93, abs=0.01)


def test_ng_reaches_the_same_training_accuracy_with_lbfgs(run_training):
    assert run_training(None, preset="ng", optimizer="lbfgs")[0].scores["train_accuracy"] >= 0.991


def test_nielsen_reports_each_epoch_and_ends_near_93_percent(run_training):
    model, history = run_training(None, preset="nielsen")
    expected_settings = {"sizes": [784, 15, 10], "loss": "quadratic", "optimizer": "sgd", "learning_rate": 3, "l2": 0}
    assert expected_settings.items() <= model.settings.items()
    assert model.network.parameters.size == 11_935
    assert [(metrics.epoch, metrics.step) for metrics in history] == [
        (epoch, epoch * 50_000 / 10) for epoch in range(31)
    ]
    assert model.scores["test_accuracy"] == pytest.approx(0.93, abs=0.01)
    assert model.scores["validation_accuracy"] == evaluate(model, load_mnist().train[50_000:]).accuracy


def test_quick_reaches_99_percent(run_training):
    assert run_training(None, preset="quick")[0].scores["test_accuracy"] >= 0.99


@pytest.mark.parametrize(
    ("name", "load_dataset", "min_accuracy"),
    [("ng", load_ex4, 0.92), ("nielsen", load_mnist, 0.92), ("quick", load_mnist, 0.99)],
)
def test_pretrained_model_matches_its_preset_and_stored_accuracy(name, load_dataset, min_accuracy):
    model = load_pretrained_model(name)
    assert model.network.layers == Settings(preset=name).build_layers()
    assert evaluate(model, load_dataset().test).accuracy == pytest.approx(model.scores["test_accuracy"], abs=3e-4)
    assert model.scores["test_accuracy"] >= min_accuracy


def test_ex4_is_mnist_resized_by_pillow():
    assert np.bincount(load_ex4().train.labels).tolist() == [500] * 10
    padded = Image.fromarray(np.pad(load_mnist().test.images[0] / np.float32(255), 2, "edge"))
    expected = np.asarray(padded.resize((20, 20), Image.Resampling.BICUBIC, (2, 2, 30, 30)))
    assert load_ex4().test.images[0] == pytest.approx(expected, abs=1e-5)


@needs_course_files
def test_ex4_matches_the_course_data():
    course = loadmat(COURSE_DIRECTORY / "ex4data1.mat")
    np.testing.assert_allclose(load_ex4().train.images, course["X"].reshape(-1, 20, 20).swapaxes(1, 2), atol=1e-5)
    assert np.array_equal(load_ex4().train.labels, course["y"].ravel() % 10)


@needs_course_files
@pytest.mark.parametrize(("l2", "cost"), [(0, 0.287629), (1, 0.383770), (3, 0.576051)])
def test_course_weights_give_the_course_costs(l2, cost):
    course, model = loadmat(COURSE_DIRECTORY / "ex4weights.mat"), create_model(Settings(preset="ng"))
    hidden, output = model.network.weighted_layers
    hidden.biases[:] = course["Theta1"][:, :1]
    hidden.weights[:] = course["Theta1"][:, 1:].reshape(25, 20, 20).swapaxes(1, 2).reshape(25, 400)
    output.biases[:], output.weights[:] = np.hsplit(np.roll(course["Theta2"], 1, axis=0), [1])
    evaluation = evaluate(model, load_ex4().train, l2)
    assert (evaluation.cost, evaluation.accuracy) == pytest.approx((cost, 0.9752), abs=1e-6)
    assert (evaluation.confusion.trace(), evaluation.confusion.sum(axis=1).tolist()) == (4876, [500] * 10)
