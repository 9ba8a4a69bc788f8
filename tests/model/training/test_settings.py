import re

import pytest
from pydantic import ValidationError

from digitlab.model.core.builtin import load_mnist
from digitlab.model.core.dataset import Dataset
from digitlab.model.training.loop import train
from digitlab.model.training.memory import estimate_memory
from digitlab.model.training.presets import PRESETS
from digitlab.model.training.settings import Settings
from digitlab.model.validation import convert_validation_errors


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_round_trip_through_json(preset):
    settings = Settings(preset=preset)
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_omitted_and_null_settings_come_from_the_preset():
    settings = Settings(preset="nielsen", sizes=[784, 30, 10], epochs=None)
    assert (settings.sizes, settings.epochs, settings.learning_rate) == ([784, 30, 10], 30, 3.0)


def test_other_optimizer_does_not_inherit_the_preset_learning_rate():
    assert Settings(preset="nielsen", optimizer="adam").learning_rate < 0.1
    assert Settings(preset="nielsen", optimizer="adam", learning_rate=2).learning_rate == 2


def test_start_from_defaults_to_the_personal_preset():
    assert Settings(start_from="best").preset == "personal"


@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ({"preset": "lenet"}, "preset.*'ng', 'nielsen'"),
        ({"preset": ["ng"]}, "preset"),
        ({"epoch": 3}, "epoch"),
        ({"epoch": None}, "epoch"),
        ({"epochs": 0}, "epochs"),
        ({"epochs": 1.5}, "epochs"),
        ({"batch_size": 0}, "batch_size"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"l2": -1}, "l2"),
        ({"l2": float("inf")}, "l2"),
        ({"seed": -1}, "seed"),
        ({"loss": "hinge"}, "loss"),
        ({"optimizer": "newton"}, "optimizer"),
        ({"optimizer": "tnc", "augmentation": "distort"}, "optimizer.*same images"),
        ({"sizes": [784]}, "sizes"),
        ({"sizes": [784, 0, 10]}, "sizes"),
        ({"sizes": [100, 10]}, "784 or 400"),
        ({"sizes": [784, 9]}, "must end with 10"),
        ({"sizes": [784, 11]}, "must end with 10"),
        ({"convolutions": [{"channels": 0, "size": 3}]}, "channels"),
        ({"convolutions": [{"channels": 1, "size": 3, "padding": 3}]}, "padding"),
        ({"convolutions": [{"channels": 1, "size": 3, "stride": 4}]}, "stride"),
        ({"convolutions": [{"channels": 1, "size": 3, "pol": True}]}, "pol"),
        ({"convolutions": [{"channels": 1, "size": 20}] * 2}, "output of layer 4 is empty"),
    ],
)
def test_validation_error_names_the_invalid_setting(overrides, pattern):
    with pytest.raises(ValidationError) as raised:
        Settings(**{"preset": "nielsen"} | overrides)
    assert re.search(pattern, str([(error["loc"], error["msg"]) for error in raised.value.errors()]))


def test_every_setting_has_a_description():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def estimate_mnist_memory(**overrides):
    settings = Settings(**overrides)
    return estimate_memory(settings, 60_000)


def test_memory_is_estimated_without_allocating():
    assert estimate_mnist_memory(preset="nielsen") < 700 * 2**20
    assert estimate_mnist_memory(preset="nielsen", sizes=[784, 10**6, 10**6, 10]) > 4 * 10**12


def test_memory_estimate_includes_the_optimizer_state():
    sgd, adam, lbfgs = (
        estimate_mnist_memory(preset="nielsen", sizes=[784, 9000, 10], optimizer=optimizer)
        for optimizer in ("sgd", "adam", "lbfgs")
    )
    assert sgd < adam < 2 * 2**30 < lbfgs


def test_training_depends_on_settings_but_not_on_the_preset_name():
    dataset = Dataset(load_mnist().train[:50], load_mnist().test[:10])
    personal = Settings(start_from="ng", epochs=1, augmentation="none")
    other_preset = Settings(**personal.model_dump() | {"preset": "nielsen"})
    absolute = Settings(**personal.model_dump() | {"pace": "absolute"})
    first, second, third = (
        train(settings, dataset).network.parameters for settings in (personal, other_preset, absolute)
    )
    assert first.tolist() == second.tolist() != third.tolist()


@pytest.mark.parametrize(
    ("overrides", "expected_fields"),
    [
        ({"preset": "lenet", "sizes": [100, 10], "l2": -1, "epoch": 3}, ["preset", "sizes", "l2", "epoch"]),
        (
            {"preset": "ng", "sizes": [400, 11], "convolutions": [{"channels": 1, "size": 21}]}
            | {"augmentation": "distort", "dropout": 0.5},
            ["sizes", "convolutions", "optimizer", "dropout"],
        ),
        ({"convolutions": [{"channels": 0, "size": 3}], "seed": -1}, ["convolutions", "seed"]),
    ],
)
def test_each_invalid_setting_is_reported_under_its_own_field(overrides, expected_fields):
    with pytest.raises(ValidationError) as raised:
        Settings(**overrides)
    errors = convert_validation_errors(raised.value.errors()).get_field_errors()
    assert [error.field for error in errors] == expected_fields
