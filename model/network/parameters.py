"""One flat vector holds all weights, then all biases, so that an optimizer is independent of the layers."""

from collections.abc import Sequence

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import Layer, WeightedLayer


def count_weights(layers: Sequence[Layer]) -> int:
    return sum(layer.outputs * layer.fan_in for layer in layers if isinstance(layer, WeightedLayer))


def count_parameters(layers: Sequence[Layer]) -> int:
    return count_weights(layers) + sum(layer.outputs for layer in layers if isinstance(layer, WeightedLayer))


def split_by_layer(layers: Sequence[WeightedLayer], vector: Array) -> list[tuple[Array, Array]]:
    """Return each layer's (weights, biases), as views into `vector`, which is laid out like the parameters."""
    shapes = [(layer.outputs, layer.fan_in) for layer in layers] + [(layer.outputs, 1) for layer in layers]
    parts = np.split(vector, np.cumsum([rows * columns for rows, columns in shapes[:-1]]))
    views = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return list(zip(views[: len(layers)], views[len(layers) :], strict=True))
