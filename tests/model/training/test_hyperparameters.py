"""The effects of the hyperparameters from chapter 3 of Nielsen's book, and sweeps over them."""

import numpy as np
import pytest

from digitlab.model.core.builtin import load_ex4
from digitlab.model.core.dataset import Dataset, encode_one_hot
from digitlab.model.core.evaluation import evaluate
from digitlab.model.errors import InputError
from digitlab.model.network.dropout import Dropout, insert_dropout
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings
from digitlab.model.training.sweeps import expand_sweep

from .test_loop import interrupt_training

SHORT_RUN = {"preset": "nielsen", "epochs": 2}


def test_train_size_takes_a_prefix_of_mnist_and_shuffles_other_datasets(run_training, small_dataset):
    model, _ = run_training(**SHORT_RUN, train_size=100, validation_fraction=0)
    expected, _ = run_training(
        Dataset(small_dataset.train[:100], small_dataset.test), **SHORT_RUN, validation_fraction=0
    )
    assert np.array_equal(model.network.parameters, expected.network.parameters)
    shuffled, _ = run_training(load_ex4(), preset="ng", optimizer="lbfgs", max_evaluations=50, train_size=500)
    assert (shuffled.scores["train_images"], shuffled.scores["test_accuracy"] > 0.8) == (500, True)
    with pytest.raises(InputError, match="train_size: the data set has only 836 training images after holding out 167"):
        run_training(**SHORT_RUN, train_size=900)


def test_split_costs_exclude_the_l2_penalty(run_training, small_dataset):
    model, history = run_training(**SHORT_RUN, l2=1, validation_fraction=0)
    assert history[-1].test_cost == pytest.approx(evaluate(model, small_dataset.test).cost)
    assert history[-1].cost == pytest.approx(history[-1].train_cost + (model.network.weights**2).sum() / 2 / 1003)


def test_gradient_sizes_are_mean_norms_of_per_example_bias_gradients(run_training, small_dataset):
    settings, split = SHORT_RUN | {"sizes": [784, 9, 8, 10], "validation_fraction": 0}, small_dataset.train[:3]
    network, sizes = create_model(Settings(**settings)).network, []
    for x, label in zip(split.pixels(28), split.labels, strict=True):
        network.backpropagate(x.reshape(-1, 1), encode_one_hot(np.array([label]), 10))
        sizes.append([np.linalg.norm(layer.bias_gradient) for layer in network.weighted_layers])
    initial_metrics = run_training(Dataset(split, split), **settings)[1][0]
    assert initial_metrics.gradient_sizes == pytest.approx(np.mean(sizes, axis=0), rel=1e-4)


def test_zero_initialization_keeps_hidden_units_identical(run_training):
    """The run is short, since BLAS may round each row differently, and the differences grow."""
    hidden = run_training(**SHORT_RUN, initialization="zero", train_size=100)[0].network.weighted_layers[0].weights
    assert np.ptp(hidden, axis=0).max() < 0.001 * np.abs(hidden).max()


def test_dropout_zeroes_its_rate_preserves_the_mean_and_masks_the_gradient():
    a, layer = np.random.default_rng(0).uniform(0.1, 1, (200, 100)), Dropout(0.3)
    outputs = layer.forward(a)
    assert ((outputs == 0).mean(), outputs.mean()) == pytest.approx((0.3, a.mean()), abs=0.01)
    assert layer.backward(a, outputs, np.ones_like(a)) == pytest.approx(outputs / a)
    assert ((layer.forward(a + 1e-6) == 0) != (outputs == 0)).any()


def test_dropout_skips_the_input_layer_and_is_not_saved_in_the_model(run_training):
    model, _ = run_training(**SHORT_RUN, dropout=0.5)
    assert [layer.kind for layer in insert_dropout(model.network, 0.5).layers] == [
        "dense",
        "sigmoid",
        "dropout",
        "dense",
    ]
    assert model.network.layers == Settings(**SHORT_RUN).build_layers()
    assert not np.allclose(model.network.parameters, run_training(**SHORT_RUN)[0].network.parameters)
    with pytest.raises(ValueError, match="dropout: must be 0 with tnc, which needs the same network"):
        Settings(preset="ng", dropout=0.5)


@pytest.mark.parametrize("overrides", [{"preset": "nielsen", "epochs": 900}, {"preset": "ng", "max_evaluations": 9000}])
def test_early_stopping_restores_the_best_weights(run_training, overrides):
    model, history = run_training(**overrides, patience=10)
    best = max(history, key=lambda metrics: metrics.validation_accuracy)
    assert (history[-1].epoch, history[-1].progress) == (best.epoch + 10, 1)
    assert (model.scores["best_epoch"], model.scores["validation_cost"]) == (best.epoch, best.validation_cost)


def test_early_stopping_state_survives_an_interruption(run_training, small_dataset, tmp_path, monkeypatch):
    overrides = {"preset": "nielsen", "epochs": 60, "patience": 60, "learning_rate": 20}
    interrupt_training(overrides, small_dataset, tmp_path / "state", monkeypatch)
    resumed, uninterrupted = run_training(**overrides, checkpoint=tmp_path / "state")[0], run_training(**overrides)[0]
    assert np.array_equal(resumed.network.parameters, uninterrupted.network.parameters)


@pytest.mark.parametrize(
    ("optimizer", "override"),
    [("sgd", {"schedule": "one_cycle"}), ("adam", {"schedule": "constant"}), ("adam", {"beta1": 0.9}),
     ("adam", {"beta2": 0.999}), ("muon", {"momentum": 0.5})],
)  # fmt: skip
def test_each_optimizer_setting_changes_the_weights(run_training, optimizer, override):
    baseline, changed = (run_training(**SHORT_RUN, optimizer=optimizer, **overrides)[0] for overrides in ({}, override))
    assert not np.allclose(baseline.network.parameters, changed.network.parameters)
    assert set(override) <= set(Settings(optimizer=optimizer).list_applicable_fields())


def test_sweep_names_its_runs_and_rejects_invalid_arguments():
    runs = expand_sweep({"preset": "nielsen", "epochs": 1}, "sizes", [[784, 10], [784, 30, 10]])
    assert [(run.name, run.epochs) for run in runs] == [(f"my nielsen, sizes {s}", 1) for s in ("784-10", "784-30-10")]
    for setting, values, message in (
        ("epochs", [1, 2], "no effect"),
        ("lambda", [1, 2], "vary: must be one of .*, got 'lambda'"),
        ("l2", [1], "2 to 12"),
        ("l2", [1, -1], "values: l2 must be at least 0, got -1"),
    ):
        with pytest.raises(InputError, match=message):
            expand_sweep({"preset": "ng"}, setting, values)


@pytest.mark.parametrize(
    ("shared_settings", "setting", "values", "expected_fields"),
    [
        ({}, "l2", [1, -1], ["values"]),
        ({}, "sizes", [[784, 10], [100, 10]], ["values"]),
        ({"preset": "ng"}, "dropout", [0, 0.5], ["values"]),
        ({"epochs": 0}, "l2", [0, 1], ["epochs"]),
        ({"epochs": 0}, "l2", [0, -1], ["epochs", "values"]),
        ({"epochs": 0}, "l2", [-1, 1], ["epochs", "values"]),
    ],
)
def test_sweep_reports_only_the_varied_setting_under_values(shared_settings, setting, values, expected_fields):
    with pytest.raises(InputError) as raised:
        expand_sweep(shared_settings, setting, values)
    assert [error.field for error in raised.value.get_field_errors()] == expected_fields
