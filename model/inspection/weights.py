"""Visualization of each unit's weights as an image."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.inspection.display import ImageRows, convert_to_heatmap, normalize_by_peak
from digitlab.model.inspection.main_layers import get_main_layer
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.layers import Layer, WeightedLayer
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import AveragePool, Pool

DENSE_DESCRIPTION = (
    "Each unit's weight for each pixel. Ink on a positive weight excites it, ink on a negative one calms it."
)
KERNEL_DESCRIPTION = "Each map's kernel: the small pattern that it looks for all over the image."
PROJECTION_DESCRIPTION = (
    "Each unit's weights, traced back through the earlier layers to the pixels; for a map, those of its middle. "
    "This leaves out the activation functions, so it is a sketch of what excites the unit."
)


@dataclass(frozen=True)
class UnitWeights:
    """`image` is normalized to [−1, 1], separately for each unit."""

    unit: int
    bias: float
    image: ImageRows


@dataclass(frozen=True)
class LayerWeights:
    """One page of a layer's `units`. `description` explains the images. `next` is the first unit of the next page."""

    layer: int
    units: int
    description: str
    items: list[UnitWeights]
    next: int | None


def visualize_layer_weights(model: Model, layer_number: int, first_unit: int = 0, limit: int = 32) -> LayerWeights:
    """Return the weight images of up to `limit` units. `layer_number` is 1-based, and `first_unit` 0-based."""
    layer = get_main_layer(model, layer_number)
    if not 0 <= first_unit < layer.outputs:
        raise InputError(
            f"must be one of layer {layer_number}'s units 0 to {layer.outputs - 1}, got {first_unit}.", field="unit"
        )
    units = range(first_unit, min(first_unit + limit, layer.outputs))
    if layer_number == 1:
        description = KERNEL_DESCRIPTION if isinstance(layer, Convolution) else DENSE_DESCRIPTION
        side = isqrt(layer.fan_in)
        images = layer.weights[units].reshape(-1, side, side)
    else:
        description = PROJECTION_DESCRIPTION
        chunks = (units[start : start + model.chunk_size] for start in range(0, len(units), model.chunk_size))
        images = np.concatenate([_project_weights_to_input(model, layer, chunk) for chunk in chunks])
    items = [
        UnitWeights(unit, float(layer.biases[unit, 0]), convert_to_heatmap(image))
        for unit, image in zip(units, images, strict=True)
    ]
    next_unit = units.stop if units.stop < layer.outputs else None
    return LayerWeights(layer_number, layer.outputs, description, items, next_unit)


def _project_weights_to_input(model: Model, layer: WeightedLayer, units: range) -> Array:
    """Return the input gradient of each of the `units` in the linearized network, as (units, side, side).

    Each backward step multiplies by wᵀ, so one backward pass from a one-hot gradient computes the projection.
    """
    network, unit_count = model.network, len(units)
    layer_index = [candidate is layer for candidate in network.layers].index(True)
    values = [np.zeros((*shape, unit_count), np.float32) for shape in model.shapes[: layer_index + 2]]
    one_hot = values[-1]
    center = one_hot[len(one_hot) // 2, :, one_hot.shape[2] // 2] if isinstance(layer, Convolution) else one_hot
    center[units, range(unit_count)] = 1
    linearized = Network([*map(_linearize_layer, network.layers)], network.loss, network.parameters)
    return linearized.compute_input_gradient(values, one_hot).T.reshape(unit_count, model.side, model.side)


class _NormalizingIdentity(Layer):
    """Replaces an activation function. It normalizes the gradient, so that a deep network cannot overflow."""

    def forward(self, z: Array) -> Array:
        return z

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        return normalize_by_peak(dc_da)


def _linearize_layer(layer: Layer) -> Layer:
    """Return a linear substitute. Pooling becomes an average, because any value in a window could be the maximum."""
    if isinstance(layer, Pool):
        return AveragePool(**vars(layer))
    return layer if isinstance(layer, WeightedLayer | Pad | Flatten | Unflatten) else _NormalizingIdentity()
