from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import Dataset, Split, encode_one_hot
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import DivergedError, InputError
from digitlab.model.training import checkpoint
from digitlab.model.training.loop import create_model, train
from digitlab.model.training.settings import Settings

STAGES = [{"channels": 6, "size": 5, "stride": 2, "pool": True}]
CONVOLUTIONAL = {"preset": "quick", "convolutions": STAGES, "epochs": 3, "batch_size": 64, "learning_rate": 0.02}
MINI_BATCH_RUNS = {
    "sgd": {"preset": "ng", "optimizer": "sgd", "epochs": 4, "batch_size": 10, "learning_rate": 0.5},
    "adam": CONVOLUTIONAL | {"optimizer": "adam"},
    "muon": CONVOLUTIONAL | {"optimizer": "muon"},
    "two threads": CONVOLUTIONAL | {"optimizer": "adam", "epochs": 8, "batch_size": 400},
    "distorted": CONVOLUTIONAL | {"optimizer": "adam", "augmentation": "distort"},
    "dropout": CONVOLUTIONAL | {"epochs": 8, "batch_size": 400, "dropout": 0.2},
    "momentum": {"preset": "ng", "optimizer": "sgd", "batch_size": 200, "momentum": 0.9, "activation": "tanh"},
}
FULL_BATCH_RUNS = {name: {"preset": "ng", "optimizer": name, "max_evaluations": 45} for name in ("tnc", "lbfgs")}
RUNS = MINI_BATCH_RUNS | FULL_BATCH_RUNS


class InterruptionError(Exception):
    pass


def interrupt_training(settings, dataset, path, monkeypatch):
    """Abort a run at 65% progress, after saving a checkpoint at each earlier measurement."""

    def report(metrics, _):
        if metrics.progress > 0.65:
            raise InterruptionError

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(InterruptionError):
        train(Settings(**settings), dataset, report=report, checkpoint=path)


@pytest.mark.parametrize("name", RUNS)
def test_each_optimizer_reduces_the_cost_and_reports_metrics(name, run_training, small_dataset):
    model, history = run_training(**RUNS[name])
    first, last = history[0], history[-1]
    assert (first.step, first.progress, last.progress) == (0, 0, 1)
    for field in ("step", "progress", "train_seconds"):
        assert (np.diff([getattr(metrics, field) for metrics in history]) > 0).all()
    assert last.cost < first.cost * 0.7
    assert last.test_accuracy > 0.6
    evaluation = evaluate(model, small_dataset.train, model.settings["l2"])
    assert (model.scores["cost"], model.scores["train_accuracy"]) == pytest.approx(
        (evaluation.cost, evaluation.accuracy)
    )
    assert model.scores["test_accuracy"] == last.test_accuracy == evaluate(model, small_dataset.test).accuracy
    assert model.network.parameters.dtype == np.float32


@pytest.mark.parametrize("name", RUNS)
def test_same_seed_gives_the_same_weights(name, run_training):
    first, repeated, different_seed = (
        run_training(**RUNS[name], seed=seed)[0].network.parameters for seed in (3, 3, 4)
    )
    assert np.array_equal(first, repeated)
    assert not np.allclose(first, different_seed)


@pytest.mark.parametrize("name", MINI_BATCH_RUNS)
def test_resumed_mini_batch_run_equals_an_uninterrupted_run(name, run_training, small_dataset, tmp_path, monkeypatch):
    interrupt_training(RUNS[name], small_dataset, tmp_path / "state", monkeypatch)
    resumed, history = run_training(**RUNS[name], checkpoint=tmp_path / "state")
    uninterrupted, full_history = run_training(**RUNS[name])
    assert history[0].progress > 0.4
    assert np.array_equal(resumed.network.parameters, uninterrupted.network.parameters)
    untimed = [replace(metrics, train_seconds=0) for metrics in history + full_history[-len(history) :]]
    assert untimed[: len(history)] == untimed[len(history) :]


@pytest.mark.parametrize("name", FULL_BATCH_RUNS)
def test_resumed_full_batch_run_equals_an_uninterrupted_run(name, run_training, small_dataset, tmp_path, monkeypatch):
    interrupt_training(RUNS[name], small_dataset, tmp_path / "state", monkeypatch)
    resumed, _ = run_training(**RUNS[name], checkpoint=tmp_path / "state")
    assert np.array_equal(resumed.network.parameters, run_training(**RUNS[name])[0].network.parameters)


def test_metrics_use_a_fixed_sample_and_scores_use_the_whole_split(small_dataset):
    history, dataset = [], Dataset(small_dataset.train, load_mnist_split("t10k"))
    settings = Settings(preset="quick", learning_rate=1e-12, smoothing=0)
    model = train(settings, dataset, report=lambda metrics, _: history.append(metrics))
    ((_, image_count),) = {(metrics.test_accuracy, metrics.test_images) for metrics in history}
    assert image_count < model.scores["test_images"] == 10_000
    assert model.scores["test_accuracy"] == evaluate(model, dataset.test).accuracy


def test_corrupt_checkpoint_restarts_the_run(run_training, tmp_path):
    (tmp_path / "state").write_bytes(b"cut short")
    model, _ = run_training(**RUNS["sgd"], checkpoint=tmp_path / "state")
    assert np.array_equal(model.network.parameters, run_training(**RUNS["sgd"])[0].network.parameters)


@pytest.mark.parametrize("overrides", [{"preset": "ng"}, CONVOLUTIONAL], ids=["dense", "convolutional"])
def test_one_full_batch_sgd_step_is_gradient_descent_with_l2(overrides, run_training, small_dataset):
    overrides = overrides | {"optimizer": "sgd", "epochs": 1, "batch_size": 5000, "learning_rate": 0.5, "l2": 30.0}
    overrides |= {"smoothing": 0, "augmentation": "none"}
    start = create_model(Settings(**overrides))
    x = small_dataset.train.pixels(start.side).reshape(1003, -1).T
    start.network.backpropagate(x, encode_one_hot(small_dataset.train.labels, 10), 30 / 1003)
    expected = start.network.parameters - 0.5 * start.network.gradient
    np.testing.assert_allclose(run_training(**overrides)[0].network.parameters, expected, atol=1e-5)


@pytest.mark.parametrize(
    "overrides",
    [
        CONVOLUTIONAL | {"optimizer": "sgd", "learning_rate": 1e4},
        CONVOLUTIONAL | {"optimizer": "adam", "learning_rate": 1e3},
        CONVOLUTIONAL | {"optimizer": "muon", "learning_rate": 1e3},
        {"preset": "nielsen", "epochs": 2, "learning_rate": 1e6},
        {"preset": "nielsen", "epochs": 2, "learning_rate": 1e300},
        {"preset": "nielsen", "epochs": 2, "l2": 1e6},
    ],
)
@pytest.mark.filterwarnings("error")
def test_divergence_raises_diverged_error(overrides, run_training):
    with pytest.raises(DivergedError, match=r"diverged.*learning rate"):
        run_training(**overrides)


@pytest.mark.parametrize("overrides", [{"learning_rate": 1e-9}, {"l2": 100}])
def test_low_accuracy_alone_is_not_divergence(overrides, run_training):
    assert run_training(preset="nielsen", epochs=2, **overrides)[0].scores["train_accuracy"] < 0.5


def test_test_and_validation_images_do_not_affect_the_weights(run_training, small_dataset):
    overrides = {"preset": "nielsen", "epochs": 1, "validation_fraction": 0.2}
    corrupted = Split(small_dataset.train.images.copy(), small_dataset.train.labels)
    corrupted.images[-200:] = 255
    model, _ = run_training(Dataset(corrupted, corrupted[:50]), **overrides)
    assert np.array_equal(model.network.parameters, run_training(**overrides)[0].network.parameters)
    assert model.scores["validation_accuracy"] < 0.2


def test_fine_tuning_keeps_the_architecture_and_does_not_modify_the_start_model(run_training, small_dataset):
    start = load_pretrained_model("ng")
    original_parameters = start.network.parameters.copy()
    model, history = run_training(start_from="ng", epochs=1)
    assert (model.network.layers, model.network.loss, model.side) == (start.network.layers, start.network.loss, 20)
    assert history[0].test_accuracy == evaluate(start, small_dataset.test).accuracy
    assert np.array_equal(start.network.parameters, original_parameters)
    assert not np.array_equal(model.network.parameters, original_parameters)


@pytest.mark.parametrize(
    "overrides", [{"preset": "ng"}, {"preset": "nielsen"}, {"preset": "quick"}, {"start_from": "best"}]
)
def test_training_accepts_one_image_and_an_empty_test_split(overrides, run_training, small_dataset):
    model, _ = run_training(Dataset(small_dataset.train[:1], small_dataset.test[:0]), epochs=1, **overrides)
    assert "test_accuracy" not in model.scores
    assert np.isfinite(model.scores["cost"])


def test_empty_or_unknown_sources_raise_input_error(run_training, small_dataset):
    with pytest.raises(InputError, match="no training images"):
        run_training(Dataset(small_dataset.train[:0], small_dataset.test))
    with pytest.raises(InputError, match="'mine' is not a built-in data set"):
        train(Settings(dataset="mine"))
    with pytest.raises(InputError, match="start_from"):
        run_training(start_from="mine")


@pytest.mark.parametrize("seed", range(3))
def test_fine_tuning_corrects_a_saturated_output(seed):
    """The image is the 7 for which `nielsen` has the lowest output 1, where the quadratic cost has no gradient."""
    test, start = load_mnist_split("t10k"), load_pretrained_model("nielsen")
    sevens = test[test.labels == 7]
    images = sevens.images[[start.compute_logits(sevens.pixels(28))[1].argmin()]]
    corrections = Split(images, np.array([1], np.uint8))
    settings = Settings(start_from="nielsen", dataset="corrections", epochs=2, seed=seed)
    fine_tuned = train(settings, Dataset(corrections, corrections[:0]))
    assert fine_tuned.probabilities(corrections.pixels(28)).argmax() == 1
    assert fine_tuned.settings["loss"] == fine_tuned.network.loss.name == "sigmoid_cross_entropy"


COMMON_KEYS = {"step", "seconds", "parameters"}


@pytest.mark.parametrize(
    ("overrides", "expected_keys"),
    [
        ({"optimizer": "sgd"}, COMMON_KEYS),
        ({"optimizer": "sgd", "momentum": 0.9}, COMMON_KEYS | {"velocity"}),
        ({"optimizer": "adam"}, COMMON_KEYS | {"mean", "square"}),
        ({"optimizer": "muon"}, COMMON_KEYS | {"mean", "square"}),
        ({"optimizer": "sgd", "patience": 5}, COMMON_KEYS | {"best", "best_accuracy", "best_epoch"}),
        ({"optimizer": "tnc"}, {"step", "seconds"}),
        ({"optimizer": "lbfgs"}, {"step", "seconds"}),
    ],
)
def test_checkpoint_keys_are_those_of_release_0_2(overrides, expected_keys, small_dataset, tmp_path, monkeypatch):
    settings = {"preset": "ng", "epochs": 1, "max_evaluations": 15} | overrides
    interrupt_training(settings, small_dataset, tmp_path / "state", monkeypatch)
    assert set(safetensors.numpy.load_file(tmp_path / "state")) == expected_keys


def test_score_keys_are_stable(run_training):
    model, _ = run_training(preset="nielsen", epochs=1, patience=1)
    assert set(model.scores) == {
        *("cost", "train_seconds", "best_epoch"),
        *("train_accuracy", "train_cost", "train_images"),
        *("validation_accuracy", "validation_cost", "validation_images"),
        *("test_accuracy", "test_cost", "test_images"),
    }
