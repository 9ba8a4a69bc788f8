"""Options that a weight file may not specify. A model stores them as `choices`, which can be changed later."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.layouts import Layout, find_layouts
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import ELU, BatchNorm, LeakyReLU, Rescale, Tanh, UnitLength
from digitlab.model.network.layers import Dense, Layer, ReLU, Sigmoid
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import AveragePool, MaxPool

MNIST_MEAN, MNIST_STD = 0.1307, 0.3081
SCALINGS: dict[str, list[Layer]] = {
    "0..1": [],
    "mean-std": [Rescale(1 / MNIST_STD, -MNIST_MEAN / MNIST_STD)],
    "-1..1": [Rescale(2.0, -1.0)],
    "0..255": [Rescale(255.0)],
    "0.01..1": [Rescale(0.99, 0.01)],
    "-0.5..0.5": [Rescale(1.0, -0.5)],
    "1..0": [Rescale(-1.0, 1.0)],
    "unit-columns": [UnitLength(by_columns=True)],
    "unit-length": [UnitLength(by_columns=False)],
}
ACTIVATIONS: dict[str, list[Layer]] = {
    "relu": [ReLU()],
    "sigmoid": [Sigmoid()],
    "tanh": [Tanh()],
    "leaky-relu": [LeakyReLU(0.01)],
    "leaky-relu-0.2": [LeakyReLU(0.2)],
    "elu": [ELU()],
    "none": [],
}
OUTPUT_LOSSES = {"softmax": "softmax_cross_entropy", "sigmoid": "sigmoid_cross_entropy"}

ACTIVATION_LABELS = {name: name for name in ACTIVATIONS} | {
    "relu": "ReLU",
    "leaky-relu": "leaky ReLU, slope 0.01",
    "leaky-relu-0.2": "leaky ReLU, slope 0.2",
    "elu": "ELU",
}
SCALING_LABELS = {name: f"{name.replace('..', ' for paper to ')} for ink" for name in SCALINGS} | {
    "mean-std": "less MNIST’s mean, over its deviation",
    "unit-columns": "each column scaled to length 1, as by keras.utils.normalize",
    "unit-length": "the image scaled to length 1",
}
# Each choice's title, and the label of each of its values. The values of the layout depend on the weights.
CHOICE_LABELS = {
    "scaling": ("Pixel values", SCALING_LABELS),
    "pixels": ("Pixel order", {"rows": "row by row", "columns": "column by column"}),
    "layout": ("With each convolution", {}),
    "pooling": ("Pooling", {"max": "the largest", "average": "the average"}),
    "activation": ("Activation", ACTIVATION_LABELS),
    "dense_activation": ("Activation of dense layers", {"same": "the same"} | ACTIVATION_LABELS),
    "normalisation": ("Batch normalisation", {"before": "before the activation", "after": "after the activation"}),
    "output": ("Output", {name: name for name in OUTPUT_LOSSES}),
    "zero": ("Zero", {"first": "the first output", "last": "the last output"}),
}


@dataclass(frozen=True)
class Choice:
    """`options` maps each allowed value of the choice `name` to its label."""

    name: str
    title: str
    value: str
    options: dict[str, str]


def describe_choices(model: Model) -> list[Choice]:
    return [
        Choice(name, title, model.choices[name], labels or {layout: layout for layout in _find_model_layouts(model)})
        for name, (title, labels) in CHOICE_LABELS.items()
        if name in model.choices
    ]


def parse_choices(texts: Iterable[str]) -> dict[str, str]:
    """Each of `texts` is NAME=VALUE."""
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts if text)}


def check_choices(model: Model, choices: Mapping[str, str]) -> None:
    options = {choice.name: choice.options for choice in describe_choices(model)}
    for name, value in choices.items():
        if name not in options:
            names = ", ".join(options) or "none"
            raise InputError(f"{name[:40]!r} is not a choice of this file, which has {names}.", field="choose")
        if value not in options[name]:
            values = " or ".join(map(repr, options[name]))
            raise InputError(f"{name} must be {values}, got {value[:40]!r}.", field="choose")


def apply_choices(model: Model, changes: Mapping[str, str]) -> Model:
    """Return `model` rebuilt with `changes` to its choices. The parameters are shared unless they are permuted."""
    choices = model.choices | dict(changes)
    transpose_pixels = (choices.get("pixels") == "columns") != (model.choices.get("pixels") == "columns")
    output_shift = (choices.get("zero") == "last") - (model.choices.get("zero") == "last")
    if transpose_pixels or output_shift:
        model = permute_weights(model, transpose_pixels, output_shift)
    body = model.network.layers[len(SCALINGS[model.choices.get("scaling", "0..1")]) :]
    if "activation" in choices:
        body = _assemble_layers(model, choices)
    layers = SCALINGS[choices.get("scaling", "0..1")] + body
    loss = LOSSES[OUTPUT_LOSSES[choices["output"]]] if "output" in choices else model.network.loss
    return replace(model, network=Network(layers, loss, model.network.parameters), choices=choices)


def permute_weights(model: Model, transpose_pixels: bool, output_shift: int) -> Model:
    """Return a copy of a dense `model`. An `output_shift` of 1 moves the last output to the first, and -1 back."""
    network = model.network.copy()
    first, last = network.weighted_layers[0], network.weighted_layers[-1]
    if transpose_pixels:
        first.weights[:] = first.weights.reshape(-1, model.side, model.side).mT.reshape(first.weights.shape)
    for parameters in last.weights, last.biases:
        parameters[:] = np.roll(parameters, output_shift, 0)
    return replace(model, network=network)


def _find_model_layouts(model: Model) -> dict[str, Layout]:
    convolutions = [layer for layer in model.network.layers if isinstance(layer, Convolution)]
    dense = next(layer for layer in model.network.layers if isinstance(layer, Dense))
    output_side = isqrt(dense.inputs // convolutions[-1].outputs)
    return find_layouts(model.side, tuple(layer.size for layer in convolutions), output_side)


def _assemble_layers(model: Model, choices: Mapping[str, str]) -> list[Layer]:
    """Return the weighted layers with the chosen padding, activations and pooling between them."""
    weighted, side = model.network.weighted_layers, model.side
    blocks = iter(_find_model_layouts(model)[choices["layout"]] if "layout" in choices else ())
    layers: list[Layer] = [Unflatten(side)] if "layout" in choices else []
    for layer, next_layer in zip(weighted, [*weighted[1:], None], strict=True):
        if isinstance(layer, BatchNorm):
            continue
        has_dense_activation = isinstance(layer, Dense) and choices.get("dense_activation", "same") != "same"
        activation = ACTIVATIONS[choices["dense_activation" if has_dense_activation else "activation"]]
        batch_norm: list[Layer] = [next_layer] if isinstance(next_layer, BatchNorm) else []
        post_layers = activation + batch_norm if choices.get("normalisation") == "after" else batch_norm + activation
        if isinstance(layer, Convolution):
            before, after, stride, pool_size, has_global_average = block = next(blocks)
            layers += [Pad(before, after)] * (before != after)
            layers += [replace(layer, stride=stride, padding=before * (before == after)), *post_layers]
            if pool_size > 1:
                layers.append((MaxPool if choices["pooling"] == "max" else AveragePool)(pool_size, pool_size))
            side = block.compute_output_side(side, layer.size)
            layers += [AveragePool(side, side)] * has_global_average
        else:
            needs_flatten = "layout" in choices and Flatten() not in layers
            layers += [Flatten()] * needs_flatten + [layer] + post_layers * bool(next_layer)
    return layers
