"""The presets. Each is only data: values for Settings."""

from typing import Any, Literal

PresetName = Literal["ng", "nielsen", "quick", "best", "personal"]

# Used if `preset` is omitted: for a new network, and with `start_from`.
DEFAULT_PRESET: PresetName = "quick"
DEFAULT_FINE_TUNING_PRESET: PresetName = "personal"

PRESET_DESCRIPTIONS: dict[PresetName, str] = {
    "ng": "Exercise 4 of Andrew Ng's course: 400-25-10 on 5,000 small images, all of them in every step.",
    "nielsen": "Chapter 1 of Michael Nielsen's book: 784-15-10, learning from ten images at a time.",
    "quick": "A small convolutional network that passes 99% on MNIST in about a second.",
    "best": "A deeper convolutional network that also learns from generated handwriting. It takes half an hour.",
    "personal": "Teaches a trained model a few of your own digits while it rehearses what it knew.",
}

DEFAULT_SETTINGS: dict[str, Any] = {
    "convolutions": [],
    "activation": "sigmoid",
    "epochs": 30,
    "batch_size": 100,
    "pace": "absolute",
    "momentum": 0.0,
    "beta1": 0.8,
    "beta2": 0.95,
    "schedule": "constant",
    "l2": 0.0,
    "dropout": 0.0,
    "max_evaluations": 250,
    "smoothing": 0.0,
    "augmentation": "none",
    "validation_fraction": 0.0,
    "seed": 0,
    "dataset": "mnist",
}

CONVOLUTIONAL_SETTINGS: dict[str, Any] = {
    "activation": "relu",
    "initialization": "small",
    "loss": "softmax_cross_entropy",
}

PRESETS: dict[PresetName, dict[str, Any]] = {
    "ng": {
        "sizes": [400, 25, 10],
        "initialization": "glorot",
        "loss": "sigmoid_cross_entropy",
        "optimizer": "tnc",
        "l2": 1.0,
        "dataset": "ex4",
    },
    "nielsen": {
        "sizes": [784, 15, 10],
        "initialization": "normal",
        "loss": "quadratic",
        "optimizer": "sgd",
        "batch_size": 10,
        "learning_rate": 3.0,
        "validation_fraction": 1 / 6,
    },
    "quick": {
        **CONVOLUTIONAL_SETTINGS,
        "convolutions": [{"channels": 16, "size": 6, "stride": 2, "pool": True}, {"channels": 32, "size": 3}],
        "sizes": [784, 96, 10],
        "optimizer": "muon",
        "epochs": 1,
        "batch_size": 256,
        "learning_rate": 0.04,
        "smoothing": 0.2,
    },
    "best": {
        **CONVOLUTIONAL_SETTINGS,
        "convolutions": [
            {"channels": 32, "size": 5, "pool": True},
            *({"channels": channels, "size": 3} for channels in (48, 64, 80, 96)),
        ],
        "sizes": [784, 160, 12],
        "optimizer": "muon",
        "epochs": 32,
        "batch_size": 256,
        "learning_rate": 0.005,
        "smoothing": 0.1,
        "augmentation": "handwriting",
    },
    "personal": {
        **CONVOLUTIONAL_SETTINGS,
        "sizes": [784, 10],
        "optimizer": "adam",
        "epochs": 8,
        "batch_size": 128,
        "learning_rate": 0.03,
        "pace": "relative",
        "augmentation": "rehearsal",
    },
}

# A preset overrides these only if the run uses the preset's own optimizer.
OPTIMIZER_DEFAULTS: dict[str, dict[str, Any]] = {
    "sgd": {"learning_rate": 0.1},
    "adam": {"learning_rate": 0.01, "schedule": "one_cycle"},
    "muon": {"learning_rate": 0.01, "schedule": "one_cycle", "momentum": 0.8},
}
EARLY_STOPPING_VALIDATION_FRACTION = 0.1
