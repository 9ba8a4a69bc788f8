"""Models from weights without an architecture: a PyTorch state dict, Keras weights, or arrays saved from NumPy.

The order of the layers is inferred from their shapes. Everything else becomes one of the model's choices.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import isqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import SIDES, Model
from digitlab.model.core.model_file import MAX_LAYERS
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.builder import (
    BRANCHES_MESSAGE,
    build_network,
    create_unsupported_error,
    require_uniform,
)
from digitlab.model.interop.weights.choices import apply_choices
from digitlab.model.interop.weights.layouts import find_layouts
from digitlab.model.network.convolution import Convolution
from digitlab.model.network.extra_layers import BatchNorm
from digitlab.model.network.layers import Dense, WeightedLayer
from digitlab.model.network.network import Network

# Distinguishes parameters from the other variables in a file.
PARAMETER_PATTERN = re.compile(
    r"(.*[._/ -])?(theta|w|weights?|kernel|b|bias(es)?|gamma|beta|(running|moving)_(mean|var(iance)?))"
    r"_?(\d+|[iho]+\d?|_.+)?|arr_\d+",
    re.IGNORECASE,
)
ROLE_PATTERNS = {
    "weight": "theta|weights?|kernel|gamma|w",
    "bias": "bias(es)?|beta|b",
    "mean": "(running|moving)_mean",
    "variance": "(running|moving)_var(iance)?",
}
MAX_SEARCH_STEPS = 10_000

type _BatchNormSpec = tuple[int, Array, Array]  # The number of layers before it in the file, its scales and its shifts.


@dataclass(eq=False)
class _LayerSpec:
    name: str
    weights: Array
    biases: Array | None = None
    batch_norm: tuple[Array, Array] | None = None


def build_model_from_arrays(arrays: dict[str, Array], *, from_keras: bool = False) -> Model:
    """The order of `arrays` matters only where their shapes allow several orders of the layers."""
    if any(re.search(r"downsample|shortcut|residual|skip", name) for name in arrays):
        raise InputError(BRANCHES_MESSAGE)
    specs, unmatched_biases, batch_norms = _group_by_layer(arrays, from_keras)
    kernels, matrices = ([spec for spec in specs if spec.weights.ndim == ndim] for ndim in (4, 2))
    convolutions = _find_layer_order(kernels, 1) if kernels else []
    if convolutions is None:
        raise create_unsupported_error("convolutions that do not chain from one channel (colour, groups or branches)")
    side, layout, dense = _order_dense_layers(matrices, convolutions, from_keras)
    _assign_biases(ordered_specs := [*convolutions, *dense], unmatched_biases)
    _assign_batch_norms(ordered_specs, batch_norms, [spec.name for spec in specs])

    choices = {"scaling": "0..1", "activation": "relu", "output": "softmax"}
    if convolutions:  # Native feature maps are flattened by row, channel and column.
        channels, weights = len(convolutions[-1].weights), dense[0].weights
        length = isqrt(weights.shape[1] // channels)
        shape, axes = ((length, length, channels), (2, 3)) if from_keras else ((channels, length, length), (1, 2))
        dense[0].weights = weights.reshape(-1, *shape).swapaxes(*axes).reshape(weights.shape)
        choices |= {"layout": layout, "pooling": "max"} | ({"dense_activation": "same"} if len(dense) > 1 else {})
    else:
        choices |= {"pixels": "rows", "zero": "first"}
    if batch_norms:
        choices["normalisation"] = "before"
    return apply_choices(Model(_build_weighted_layers(ordered_specs), side), choices)


def _group_by_layer(
    arrays: dict[str, Array], from_keras: bool
) -> tuple[list[_LayerSpec], list[Array], list[_BatchNormSpec]]:
    """Return the layers, the biases whose names match no layer, and the batch normalizations."""
    groups: dict[str, dict[str, Array]] = {}
    for name, array in arrays.items():
        if array.ndim:
            role, layer_name = _parse_parameter_name(name, array)
            groups.setdefault(name if role in groups.get(layer_name, ()) else layer_name, {})[role] = array
    if len(groups) > MAX_LAYERS // 3:
        raise InputError(f"A network may have at most {MAX_LAYERS // 3} layers with weights, got {len(groups)}.")
    specs, unmatched_biases, batch_norms = list[_LayerSpec](), list[Array](), list[_BatchNormSpec]()
    for name, group in groups.items():
        weights = group.get("weight")
        if {"mean", "variance"} <= {*group}:
            scale = group.get("weight", 1) / np.sqrt(group["variance"] + (1e-3 if from_keras else 1e-5))
            batch_norms.append((len(specs), scale.ravel(), (group.get("bias", 0) - scale * group["mean"]).ravel()))
        elif weights is None:
            unmatched_biases += [group["bias"].ravel()] if "bias" in group else []
        elif weights.ndim in (2, 4) and weights.size:
            weights = weights.transpose(3, 2, 0, 1) if from_keras and weights.ndim == 4 else weights
            specs.append(_LayerSpec(name, weights, group.get("bias")))
        else:
            raise create_unsupported_error(f"weights ({name.replace('*', 'weight')[:60]}) of the shape {weights.shape}")
    return specs, unmatched_biases, batch_norms


def _parse_parameter_name(name: str, array: Array) -> tuple[str, str]:
    """Return the role of `array`, and `name` with the role replaced by "*", which identifies the layer."""
    for role, pattern in ROLE_PATTERNS.items():
        if matches := list(re.finditer(rf"(?<![a-z])({pattern})(?![a-z])", name, re.IGNORECASE)):
            return role, name[: matches[-1].start()] + "*" + name[matches[-1].end() :]
    return "bias" if array.size in array.shape else "weight", name


def _find_layer_order(specs: list[_LayerSpec], input_count: int, bias_columns: int = 0) -> list[_LayerSpec] | None:
    """Return an order in which each layer's inputs match the previous outputs, preferring the order of `specs`."""
    steps = iter(range(MAX_SEARCH_STEPS))

    def generate_orders(remaining: list[_LayerSpec], input_count: int) -> Iterator[list[_LayerSpec]]:
        compatible = (spec for spec in remaining if spec.weights.shape[1] == input_count + bias_columns)
        for spec, _ in zip(compatible, steps, strict=False):
            if others := [other for other in remaining if other is not spec]:
                yield from ([spec, *order] for order in generate_orders(others, len(spec.weights)))
            elif spec.weights.ndim == 4 or len(spec.weights) == DIGIT_COUNT:
                yield [spec]

    return next(generate_orders(specs, input_count), None)


def _order_dense_layers(
    matrices: list[_LayerSpec], convolutions: list[_LayerSpec], from_keras: bool
) -> tuple[int, str, list[_LayerSpec]]:
    """Return the image side, the most likely layout, and the dense layers with weights as (outputs, inputs)."""
    transposed = [_LayerSpec(spec.name, spec.weights.T, spec.biases) for spec in matrices]
    for side, layout, input_count in _generate_dense_inputs(convolutions):
        # As in Ng's course, the biases may be each matrix's first column.
        for specs, bias_columns in product((transposed, matrices) if from_keras else (matrices, transposed), (0, 1)):
            if order := _find_layer_order(specs, input_count, bias_columns):
                for spec in order if bias_columns else ():
                    spec.weights, spec.biases = spec.weights[:, 1:], spec.weights[:, 0]
                return side, layout, order
    shapes = ", ".join("×".join(map(str, spec.weights.shape)) for spec in matrices[:8])
    if convolutions:
        raise InputError(
            f"The dense layers ({shapes or 'none'}) do not chain from the convolutions of a 28×28 image to 10 outputs. "
            "Export the network as ONNX, which also stores the operations between its layers."
        )
    raise InputError(
        f"The weights ({shapes or 'no matrix'}) do not chain from 784 or 400 pixels to 10 outputs, so they are not for "
        "digits or a layer is missing. Import all the layers of one network together."
    )


def _generate_dense_inputs(convolutions: list[_LayerSpec]) -> Iterator[tuple[int, str, int]]:
    """Yield each possible image side, layout, and resulting input count of the first dense layer."""
    if not convolutions:
        yield from ((side, "", side**2) for side in SIDES)
        return
    kernel_sizes = tuple(require_uniform(spec.weights.shape[2:], "kernels") for spec in convolutions)
    for output_side in range(SIDES[0] + 2, 0, -1):
        if layouts := find_layouts(SIDES[0], kernel_sizes, output_side):
            yield SIDES[0], next(iter(layouts)), len(convolutions[-1].weights) * output_side**2


def _assign_biases(specs: list[_LayerSpec], biases: list[Array]) -> None:
    """Give each layer that has no biases the first of `biases` with a matching length."""
    for spec in specs:
        if spec.biases is None and len(spec.weights) in (lengths := list(map(len, biases))):
            spec.biases = biases.pop(lengths.index(len(spec.weights)))


def _assign_batch_norms(specs: list[_LayerSpec], batch_norms: list[_BatchNormSpec], layer_names: list[str]) -> None:
    """`specs` are in network order, and `layer_names` in file order."""
    for index, (position, scales, shifts) in enumerate(batch_norms):
        candidates = [spec for spec in specs[:-1] if len(spec.weights) == len(scales) and not spec.batch_norm]
        if not candidates:
            raise create_unsupported_error("a batch normalisation that follows no hidden layer")
        # If only some layers of this width are normalized, choose the one that precedes it in the file.
        if sum(len(later[1]) == len(scales) for later in batch_norms[index:]) < len(candidates):
            candidates = [spec for spec in candidates if spec.name == layer_names[position - 1]] or candidates
        candidates[0].batch_norm = scales, shifts


def _build_weighted_layers(specs: list[_LayerSpec]) -> Network:
    """Return a network of only the weighted layers. `apply_choices` inserts the others."""
    layers, parameters = list[WeightedLayer](), list[tuple[Array, Array]]()
    for spec in specs:
        outputs, inputs, *kernel_shape = spec.weights.shape
        biases = np.zeros(outputs) if spec.biases is None else spec.biases.ravel()
        layers.append(Convolution(inputs, outputs, kernel_shape[0]) if kernel_shape else Dense(inputs, outputs))
        parameters.append((np.moveaxis(spec.weights, 1, -1), biases))
        if spec.batch_norm:
            layers.append(BatchNorm(outputs, outputs))
            parameters.append(spec.batch_norm)
    return build_network(layers, "softmax_cross_entropy", parameters)
