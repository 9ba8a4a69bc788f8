"""The native model format: safetensors, with the architecture in its metadata."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields
from math import isfinite
from typing import Any

import numpy as np
import safetensors.numpy

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_CLASSES, DIGIT_COUNT, HANDWRITING_CLASSES
from digitlab.model.core.model import SIDES, Model
from digitlab.model.errors import InputError
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import ELU, BatchNorm, LeakyReLU, Rescale, Tanh, UnitLength
from digitlab.model.network.layers import Dense, Layer, ReLU, Sigmoid, WeightedLayer
from digitlab.model.network.losses import LOSSES, Loss
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import AveragePool, MaxPool, Pool

FORMAT_VERSION = 2  # Version 1 is a subset: it has fewer layer kinds, and its "maxpool" has no fields.
# The stored key of each dataclass field, in declaration order. The keys are part of the format and of the API.
LAYER_KEYS: dict[type[Layer], tuple[str, ...]] = {
    Dense: ("inputs", "outputs"),
    Sigmoid: (),
    ReLU: (),
    Convolution: ("inputs", "outputs", "size", "stride", "padding"),
    Unflatten: ("side",),
    Flatten: (),
    MaxPool: ("size", "stride", "before", "after"),
    AveragePool: ("size", "stride", "before", "after"),
    Pad: ("before", "after"),
    Tanh: (),
    LeakyReLU: ("slope",),
    ELU: ("depth",),
    Rescale: ("scale", "shift"),
    UnitLength: ("by_columns",),
    BatchNorm: ("inputs", "outputs"),
}
LAYER_CLASSES = {layer_class.kind: layer_class for layer_class in LAYER_KEYS}
MAX_HEADER_BYTES = 2**17
MAX_LAYERS = 128
CORRUPT_FILE_MESSAGE = "The model file is cut short or damaged. Download or save it again."


def encode_layer(layer: Layer) -> dict[str, Any]:
    """Return the kind and the fields of `layer` under their stored keys."""
    return {"kind": layer.kind, **dict(zip(LAYER_KEYS[type(layer)], astuple(layer), strict=True))}


def _decode_layer(kind: str, **values: float) -> Layer:
    layer_class = LAYER_CLASSES[kind]
    field_by_key = dict(zip(LAYER_KEYS[layer_class], fields(layer_class), strict=True))
    for key, value in values.items():
        minimum = 0 if key in ("padding", "before", "after") else 1
        is_valid = (type(value) is int and value >= minimum) if field_by_key[key].type is int else isfinite(value)
        if not is_valid:
            raise InputError(CORRUPT_FILE_MESSAGE)
    return layer_class(**{field_by_key[key].name: value for key, value in values.items()})


def encode_network(network: Network, **metadata: object) -> bytes:
    """Serialize `network` as float32. Each value of `metadata` is stored as JSON."""
    layers = [encode_layer(layer) for layer in network.layers]
    metadata = {"format_version": FORMAT_VERSION, "layers": layers, "loss": network.loss.name, **metadata}
    raw_metadata = {key: json.dumps(value) for key, value in metadata.items()}
    return safetensors.numpy.save(_get_tensor_views(network.copy()), raw_metadata)


def decode_network(content: bytes, loss: Loss | None = None) -> tuple[Network, dict[str, Any]]:
    """Return the network and its metadata. `loss` overrides the stored loss.

    The declared shapes are checked against the tensors first, so a small file cannot cause a large allocation.
    """
    with _translate_decode_errors():
        metadata = _decode_metadata(content)
        layers = [_decode_layer(**description) for description in metadata["layers"]]
        tensors = safetensors.numpy.load(content)
        for number, layer in enumerate((layer for layer in layers if isinstance(layer, WeightedLayer)), 1):
            shapes = tensors[f"{number}.weights"].shape, tensors[f"{number}.biases"].shape
            if shapes != ((layer.outputs, layer.fan_in), (layer.outputs, 1)):
                raise InputError(f"The tensor shapes of layer {number}, {shapes}, do not match the file's metadata.")
        network = Network(layers, loss or LOSSES[metadata["loss"]])
        with np.errstate(over="ignore", invalid="ignore"):
            for name, view in _get_tensor_views(network).items():
                np.copyto(view, tensors[name])
    check_finite_weights(network)
    return network, metadata


def encode_model(model: Model) -> bytes:
    metadata = {
        "side": model.side,
        "classes": model.classes,
        "name": model.name,
        "settings": model.settings,
        "scores": model.scores,
    }
    return encode_network(model.network, **metadata, **{"choices": model.choices} if model.choices else {})


def decode_model(content: bytes) -> Model:
    network, metadata = decode_network(content)
    with _translate_decode_errors():
        if type(side := metadata.get("side")) is not int or side not in SIDES:
            raise InputError("The network is not for digits: its input must be a 28×28 or 20×20 image.")
        scores = {name: float(score) for name, score in metadata["scores"].items() if isfinite(score)}
        # Files of release 0.1.0 have no "classes". Their outputs are a prefix of HANDWRITING_CLASSES.
        classes = tuple(map(str, metadata.get("classes", HANDWRITING_CLASSES[: network.weighted_layers[-1].outputs])))
        choices = {name: str(value) for name, value in metadata.get("choices", {}).items()}
        model = Model(network, side, str(metadata["name"]), dict(metadata["settings"]), scores, classes, choices)
        check_layer_shapes(model)
    return model


def is_native_format(content: bytes) -> bool:
    with _translate_decode_errors():
        return "format_version" in _read_raw_metadata(content)


def check_finite_weights(network: Network) -> None:
    for number, layer in enumerate(network.weighted_layers, 1):
        if not (np.isfinite(layer.weights).all() and np.isfinite(layer.biases).all()):
            raise InputError(
                f"Layer {number} has NaN or infinite weights, as after training that diverged. "
                "Train again with a smaller learning rate."
            )


def check_layer_shapes(model: Model) -> None:
    """Raise InputError unless each layer accepts the previous layer's output, and the last one scores the classes."""
    for number, (layer, shape) in enumerate(zip(model.network.layers, model.shapes, strict=False), 1):
        match layer:
            case Dense():
                is_compatible = shape == (layer.inputs,)
            case Convolution():
                is_compatible = shape[1] == layer.inputs and max(layer.padding + 1, layer.stride) <= layer.size
            case Pool():
                is_compatible = len(shape) == 3 and max(layer.before, layer.after) < layer.size
            case BatchNorm():
                is_compatible = shape[len(shape) // 2] == layer.outputs
            case UnitLength():
                is_compatible = shape == (model.side**2,)
            case Unflatten():
                is_compatible = shape == (layer.side**2,)
            case _:
                is_compatible = True
        if not is_compatible:
            raise InputError(f"The shapes do not chain: layer {number} ({layer.kind}) cannot take the shape {shape}.")
    if not isinstance(model.network.layers[-1], Dense) or model.outputs != len(model.classes):
        raise InputError("The network is not for digits: it does not end in a dense layer with an output per class.")
    if model.classes[:DIGIT_COUNT] != DIGIT_CLASSES:
        raise InputError("The network is not for digits: its first ten outputs are not the digits 0 to 9.")


def _get_tensor_views(network: Network) -> dict[str, Array]:
    tensors: dict[str, Array] = {}
    for number, layer in enumerate(network.weighted_layers, 1):
        tensors |= {f"{number}.weights": layer.weights, f"{number}.biases": layer.biases}
    return tensors


@contextmanager
def _translate_decode_errors() -> Iterator[None]:
    """Malformed metadata raises one of these built-in errors where it is first used. Convert it to an InputError."""
    errors = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
    try:
        yield
    except InputError:
        raise
    except (safetensors.SafetensorError, *errors) as error:
        raise InputError(CORRUPT_FILE_MESSAGE) from error


def _read_raw_metadata(content: bytes) -> dict[str, str]:
    """safetensors reads metadata only from a path, so parse the header here: an 8-byte length, then JSON."""
    length = int.from_bytes(content[:8], "little")
    if length > len(content):
        raise InputError(CORRUPT_FILE_MESSAGE)
    return (json.loads(content[8 : 8 + length]).get("__metadata__") if length <= MAX_HEADER_BYTES else None) or {}


def _decode_metadata(content: bytes) -> dict[str, Any]:
    raw_metadata = _read_raw_metadata(content)
    # Check the version first, since a newer format may differ in everything else.
    if (version := int(raw_metadata["format_version"])) > FORMAT_VERSION:
        raise InputError(f"This model was saved by a newer digitlab (format version {version}). Upgrade to open it.")
    metadata = {key: json.loads(value) for key, value in raw_metadata.items()}
    if version < 1 or len(metadata["layers"]) > MAX_LAYERS:
        raise InputError(CORRUPT_FILE_MESSAGE)
    return metadata
