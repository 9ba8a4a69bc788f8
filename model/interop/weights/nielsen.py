"""Weights as JSON, in particular as `network2.py` in Nielsen's book saves them."""

import json
from typing import Any

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.interop.containers.source import MEGABYTE, Source
from digitlab.model.interop.weights.choices import apply_choices
from digitlab.model.interop.weights.named_arrays import PARAMETER_PATTERN
from digitlab.model.network.losses import LOSSES, LossName
from digitlab.model.network.network import Network

MAX_JSON_BYTES = 64 * MEGABYTE  # Parsed JSON takes many times its size in memory.
MAX_JSON_CONTAINERS = 1_000_000  # Each list may become an array that is processed outside the sandbox.
MAX_JSON_PARAMETERS = MAX_JSON_BYTES // 26
NO_LISTS_MESSAGE = 'The JSON has no lists "weights" and "biases". Save each as a list with one entry per layer.'
LOSS_NAMES: dict[str, LossName] = {"QuadraticCost": "quadratic", "CrossEntropyCost": "sigmoid_cross_entropy"}


def read_json_weights(source: Source) -> tuple[dict[str, Array], LossName | None]:
    """Return the arrays by name, and the loss if the file is from network2.py. Keys may also be W1, b1, ..."""
    if not isinstance(document := _parse_json(source), dict):
        raise InputError(NO_LISTS_MESSAGE)
    if "modelTopology" in document:
        raise InputError("This is a model for TensorFlow.js. Import the Keras file that it was converted from.")
    if isinstance(document.get("weights"), list):
        arrays = {
            f"{key}{number}": _convert_to_array(values, f"{key} of layer {number}")
            for key in ("weights", "biases")
            for number, values in enumerate(document.get(key, ()), 1)
        }
    elif keys := [key for key in filter(PARAMETER_PATTERN.fullmatch, document) if isinstance(document[key], list)]:
        arrays = {key.replace(" ", ""): _convert_to_array(document[key], key) for key in keys}
    else:
        raise InputError(NO_LISTS_MESSAGE)
    weights = [array for name, array in arrays.items() if name.startswith("weights")]
    if "biases" in document and len(document["biases"]) not in (0, len(weights)) and weights:
        raise InputError("The shapes do not chain: each layer needs its weights and its biases. Save them again.")
    if not isinstance(cost := document.get("cost"), str):
        return arrays, None
    if cost not in LOSS_NAMES:
        raise InputError(f'"cost" must be {" or ".join(LOSS_NAMES)}, as in network2.py, got {cost[:40]!r}.')
    if (sizes := [weights[0].shape[-1], *map(len, weights)]) != document.get("sizes", sizes):
        raise InputError(f'The shapes of the weights, {sizes}, do not match "sizes". Save the network again.')
    return arrays, LOSS_NAMES[cost]


def apply_network2_architecture(model: Model, loss: LossName) -> Model:
    """Set sigmoid activations and `loss`. Only the order of the pixels and of the outputs remains a choice."""
    network = apply_choices(model, {"activation": "sigmoid"}).network
    choices = {name: model.choices[name] for name in ("pixels", "zero")}
    return Model(Network(network.layers, LOSSES[loss], network.parameters), model.side, choices=choices)


def _parse_json(source: Source) -> Any:
    with source.open_text() as file:
        text = file.read() if source.size <= MAX_JSON_BYTES else None
    if text is None or sum(map(text.count, '[{"')) > MAX_JSON_CONTAINERS:
        raise LimitError(
            f"JSON weights are limited to {MAX_JSON_BYTES // MEGABYTE} MB and {MAX_JSON_CONTAINERS:,} lists. "
            "Save them with `numpy.savez` as W1, b1, W2, ..."
        )
    try:
        return json.loads(text)
    except RecursionError:
        raise LimitError("The JSON is nested too deeply to contain weights.") from None
    except ValueError as error:
        raise InputError(f"The JSON is truncated or damaged ({error}). Download or save it again.") from error


def _convert_to_array(nested_lists: object, name: str) -> Array:
    try:
        return np.array(nested_lists, np.float64)
    except ValueError, TypeError, OverflowError:
        raise InputError(f"The {name} must be equally long rows of numbers. Save the network again.") from None
