"""Keras 2 and 3 models in .h5 and .keras files. Only the config is interpreted, so none of their code runs."""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.hdf5 import read_hdf5
from digitlab.model.interop.containers.source import MEGABYTE, NoWeightsError, Source
from digitlab.model.interop.weights.builder import (
    BRANCHES_MESSAGE,
    ModelBuilder,
    compute_same_padding,
    create_unsupported_error,
    require_uniform,
)
from digitlab.model.interop.weights.named_arrays import build_model_from_arrays
from digitlab.model.names import get_natural_sort_key
from digitlab.model.network.extra_layers import ELU, LeakyReLU, Rescale, Tanh
from digitlab.model.network.layers import Layer, ReLU, Sigmoid
from digitlab.model.network.pooling import AveragePool, MaxPool

type Config = dict[str, Any]

MAX_CONFIG_BYTES = 16 * MEGABYTE  # The config is interpreted outside the sandbox. A larger one is ignored.
MODEL_CLASSES = ("Sequential", "Functional", "Model")
INPUT_SHAPE_KEYS = ("batch_shape", "batch_input_shape", "build_input_shape")
# Layers that are the identity at inference time.
NO_OP_PATTERN = re.compile(r"InputLayer|\w*Dropout\w*|Random(?!Crop)\w+|GaussianNoise|ActivityRegularization|Identity")
ACTIVATIONS: dict[str, list[Layer]] = {
    "linear": [],
    "relu": [ReLU()],
    "sigmoid": [Sigmoid()],
    "tanh": [Tanh()],
    "leaky_relu": [LeakyReLU(0.2)],
    "elu": [ELU()],
    "selu": [ELU(1.6732632423543772), Rescale(1.0507009873554805)],
}


def is_keras_archive(archive: zipfile.ZipFile) -> bool:
    return {"config.json", "model.weights.h5"} <= {*archive.namelist()}


def decode_keras_file(source: Source) -> tuple[dict[str, list[Array]], Config, bool]:
    """Return each layer's arrays, the model's config, which may be empty, and whether the file is a .keras archive."""
    if source.kind == "hdf5":
        arrays, attributes = read_hdf5(source.file)
        config_json = attributes[""].get("model_config", "")
    else:
        archive = zipfile.ZipFile(source.file)
        arrays, attributes = read_hdf5(io.BytesIO(archive.read("model.weights.h5")))
        config_json = archive.read("config.json")
    config = json.loads(config_json) if 0 < len(config_json) < MAX_CONFIG_BYTES else {}
    return _group_by_layer(arrays, attributes), config, source.kind == "zip"


def build_keras_model(layer_arrays: dict[str, list[Array]], config: Config, is_archive: bool) -> Model:
    if config.get("class_name") not in MODEL_CLASSES:  # Weights alone, or a custom subclass.
        if not layer_arrays:
            raise NoWeightsError("This HDF5 file contains no Keras layers. Save images with `numpy.savez` instead.")
        return build_model_from_arrays(dict(_name_parameters(layer_arrays)), from_keras=True)
    layers = list(_flatten_layers(config, "", is_archive))
    configs = [config["config"] if isinstance(config["config"], dict) else {}, *(layer[1] for layer in layers)]
    input_shapes = (candidate[key] for candidate in configs for key in INPUT_SHAPE_KEYS if candidate.get(key))
    input_shape = next(input_shapes, None) or config["build_config"]["input_shape"]
    builder = ModelBuilder(tuple(length or 28 for length in input_shape[1:]))
    for class_name, layer_config, path in layers:
        _add_layer(builder, class_name, layer_config, layer_arrays.get(path, []))
    return builder.build_model()


def _group_by_layer(arrays: dict[str, Array], attributes: dict[str, dict[str, Any]]) -> dict[str, list[Array]]:
    """Return each layer's arrays in Keras's order, keyed by the paths that `_flatten_layers` yields."""
    layer_arrays: dict[str, list[Array]] = {}
    root = "model_weights" if "model_weights" in attributes else ""
    for name in attributes.get(root, {}).get("layer_names", ()):
        for weight_name in attributes.get(group := f"{root}/{name}".lstrip("/"), {}).get("weight_names", ()):
            # A nested model stores the arrays of all its layers in one group.
            for path in {name, f"{name}/{weight_name.split('/')[-2:][0]}"}:
                layer_arrays.setdefault(path, []).append(arrays[f"{group}/{weight_name}"])
    for path in sorted(arrays, key=get_natural_sort_key) if not layer_arrays else ():
        *ancestors, parent, _ = ["", *re.split(r"[/\\]", path)]
        if parent == "vars":
            layer_names = (name for name in ancestors if name not in ("", "layers", "_layer_checkpoint_dependencies"))
            layer_arrays.setdefault("/".join(layer_names), []).append(arrays[path])
    return layer_arrays


def _name_parameters(layer_arrays: dict[str, list[Array]]) -> Iterator[tuple[str, Array]]:
    for path, arrays in layer_arrays.items():
        is_nested_model = any(other_path.startswith(f"{path}/") for other_path in layer_arrays)
        if not is_nested_model and not re.search("seed|random|dropout", path):
            is_batch_norm = len(arrays) == 4 and arrays[0].ndim == 1
            roles = ("gamma", "beta", "moving_mean", "moving_variance") if is_batch_norm else ("kernel", "bias")
            yield from ((f"{path}/{role}", array) for role, array in zip(roles, arrays, strict=False))


def _flatten_layers(model: Config, prefix: str, is_archive: bool) -> Iterator[tuple[str, Config, str]]:
    """Yield each layer's class name, config and path. In a .keras archive, paths number the layers of each class."""
    layers = model["config"] if isinstance(model["config"], list) else model["config"]["layers"]
    names, class_counts = [layer["config"].get("name") for layer in layers], Counter[str]()
    for index, layer in enumerate(layers):
        inbound_names = re.findall(r'"([^"]*)", \d+, \d+', json.dumps(layer.get("inbound_nodes")))
        if model["class_name"] != "Sequential" and inbound_names != names[max(0, index - 1) : index]:
            raise InputError(BRANCHES_MESSAGE)
        class_name = layer["class_name"]
        snake_case = re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z]+)", r"\1_\2", class_name)).lower()
        suffix = f"_{class_counts[snake_case]}" if class_counts[snake_case] else ""
        class_counts[snake_case] += 1
        path = prefix + (snake_case + suffix if is_archive else names[index] or "")
        if class_name in MODEL_CLASSES:
            yield from _flatten_layers(layer, prefix if prefix and not is_archive else f"{path}/", is_archive)
        else:
            yield class_name, layer["config"], path


def _add_layer(builder: ModelBuilder, class_name: str, config: Config, arrays: list[Array]) -> None:
    match class_name:
        case "Dense":
            builder.add_dense(arrays[0].T, *arrays[1:2])
            _add_activation(builder, config["activation"])
        case "Conv2D" | "Convolution2D":
            if require_uniform(config.get("dilation_rate", 1), "dilations") != 1:
                raise create_unsupported_error("a dilated convolution")
            with _use_channels_first(builder, config):
                stride = require_uniform(config["strides"], "strides")
                padding = _compute_padding(builder, config, len(arrays[0]), stride)
                builder.add_convolution(arrays[0].transpose(3, 2, 0, 1), [*arrays, None][1], stride, *padding)
            _add_activation(builder, config["activation"])
        case "MaxPooling2D" | "AveragePooling2D" | "GlobalMaxPooling2D" | "GlobalAveragePooling2D":
            with _use_channels_first(builder, config):
                size = require_uniform(config.get("pool_size", builder.index_map.shape[-1]), "pooling windows")
                stride = require_uniform(config.get("strides") or size, "strides")
                pool_class = MaxPool if "Max" in class_name else AveragePool
                builder.add_pool(pool_class(size, stride, *_compute_padding(builder, config, size, stride)))
            if "Global" in class_name and not config.get("keepdims"):
                builder.index_map = builder.index_map.ravel()
        case "ZeroPadding2D":
            with _use_channels_first(builder, config):
                edges = zip(*config["padding"], strict=True)
                builder.add_padding(*(require_uniform(lengths, "paddings") for lengths in edges))
        case "Flatten":
            is_channels_first = config.get("data_format") == "channels_first"
            builder.index_map = np.moveaxis(builder.index_map, 0, -1 if is_channels_first else 0).ravel()
        case "Reshape":
            builder.index_map = builder.index_map.reshape(config["target_shape"])
        case "BatchNormalization":
            gamma, beta = arrays[0] if config["scale"] else 1.0, arrays[-3] if config["center"] else 0.0
            axis = require_uniform(config["axis"], "axes")
            builder.add_batch_norm(axis - (axis > 0), arrays[-2], arrays[-1] + config["epsilon"], gamma, beta)
        case "Normalization":
            mean, variance = map(np.asarray, arrays[:2] or (config["mean"], config["variance"]))
            builder.add_affine(scale := 1 / np.maximum(np.sqrt(variance), 1e-7), -mean * scale)
        case "Rescaling":
            builder.add_affine(np.asarray(config["scale"], float), np.asarray(config["offset"], float))
        case "Resizing" if builder.index_map.shape[:2] == (config["height"], config["width"]):
            pass
        case _:
            _add_activation_layer(builder, class_name, config)


def _add_activation_layer(builder: ModelBuilder, class_name: str, config: Config) -> None:
    slope = config.get("negative_slope") or config.get("alpha", 0)
    if class_name in ("Activation", "Softmax"):
        _add_activation(builder, config.get("activation", "softmax"))
    elif class_name in ("ReLU", "LeakyReLU") and config.get("max_value") is None and not config.get("threshold"):
        builder.add_layer(LeakyReLU(float(slope)) if slope else ReLU())
    elif class_name == "ELU":
        builder.add_layer(ELU(float(slope)))
    elif "Lambda" in class_name:
        raise InputError(
            "The network has a Lambda layer, which is code, and code from a file is never executed. If it only scales "
            'the pixels, save the weights alone with `model.save_weights("mine.weights.h5")`.'
        )
    elif not NO_OP_PATTERN.fullmatch(class_name):
        raise create_unsupported_error(f"a layer of the class {class_name[:40]}")


def _add_activation(builder: ModelBuilder, activation: str | Config) -> None:
    """`activation` is a name, a serialized function or a serialized layer."""
    name = activation["config"] if isinstance(activation, dict) else activation
    if isinstance(activation, dict) and isinstance(name, dict):
        _add_activation_layer(builder, activation["class_name"], name)
    elif name in ("softmax", "softmax_v2", "log_softmax", "log_softmax_v2"):
        builder.add_softmax()
    elif name in ACTIVATIONS:
        for layer in ACTIVATIONS[name]:
            builder.add_layer(layer)
    else:
        raise create_unsupported_error(f"the activation {name!s:.40}")


@contextmanager
def _use_channels_first(builder: ModelBuilder, config: Config) -> Iterator[None]:
    axis = 0 if config.get("data_format") == "channels_first" else -1
    builder.index_map = np.moveaxis(builder.index_map, axis, 0)
    yield
    builder.index_map = np.moveaxis(builder.index_map, 0, axis)


def _compute_padding(builder: ModelBuilder, config: Config, size: int, stride: int) -> tuple[int, int]:
    is_same = config.get("padding") == "same"
    return compute_same_padding(builder.index_map.shape[-1], size, stride) if is_same else (0, 0)
