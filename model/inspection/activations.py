"""The activations and strongest connections of each layer for one image."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.inspection.display import ImageRows, normalize_by_peak, round_for_display
from digitlab.model.inspection.main_layers import find_main_layer_spans
from digitlab.model.network.layers import Sigmoid

# A wide layer is truncated to its first units. Its most active units would change while the user draws.
MAX_UNITS = 256
MAX_FEATURE_MAPS = 128
MAX_FEATURE_MAP_PIXELS = 32_000  # Summed over all layers.
MAX_CONNECTIONS = 40
MIN_CONNECTION_STRENGTH = 0.01


@dataclass(frozen=True)
class Connection:
    """`strength` is weight × activation, normalized to [−1, 1] within the layer.

    `target` indexes a unit of this layer. `source` indexes a unit or feature map of the previous layer, or a pixel in
    row-major order.
    """

    source: int
    target: int
    strength: float


@dataclass(frozen=True)
class LayerActivity:
    """A layer's output after its activation function, in [−1, 1].

    `number` is 0 for the input. `shape` is [units] or [maps, rows, columns]. `units` counts all units or feature maps,
    although a wide layer lists only the first ones. A feature map's activation is its maximum. In the output layer,
    `classes` names the class of each unit.
    """

    number: int
    kind: Literal["input", "convolution", "dense", "output"]
    shape: list[int]
    units: int
    activations: list[float]
    maps: list[ImageRows]
    connections: list[Connection]
    classes: tuple[str, ...] = ()


def compute_layer_activations(model: Model, image: Array) -> list[LayerActivity]:
    """Return the activity of the input and of each main layer for a preprocessed `image` of shape (side, side)."""
    network = model.network
    values = [value[..., 0] for value in network.forward(image.reshape(-1, 1))]
    values[-1] = network.loss.apply_activation(values[-1])
    ends = [end for _, end in find_main_layer_spans(network.layers)]
    bounded_ends = {end for end in ends if end == ends[-1] or isinstance(network.layers[end - 1], Sigmoid)}
    activations = [values[end] if end in bounded_ends else normalize_by_peak(values[end]) for end in ends]
    factors = [(layer.weights, values[start]) for layer, start in zip(model.main_layers, [0, *ends], strict=False)]
    return build_layer_activities(model, image, activations, factors)


def build_layer_activities(
    model: Model, image: Array, layer_values: list[Array], connection_factors: list[tuple[Array, Array]]
) -> list[LayerActivity]:
    """Return the activity of the input `image` and of each main layer.

    For each main layer, `layer_values` has the values to display, in [−1, 1] and of shape (units,) or
    (rows, maps, columns), and `connection_factors` has (weights, inputs), whose products are the connection strengths.
    """
    pixels_per_layer = MAX_FEATURE_MAP_PIXELS // max(1, sum(values.ndim > 1 for values in layer_values))
    activities, source_count = [_build_feature_map_activity(0, image.clip(0, 1)[:, None], image.size)], image.size
    for number, (values, (weights, inputs)) in enumerate(zip(layer_values, connection_factors, strict=True), 1):
        if values.ndim > 1:
            activity = _build_feature_map_activity(number, values, pixels_per_layer)
        else:
            is_output = number == len(layer_values)
            contributions = _compute_contributions(weights[:MAX_UNITS], inputs, source_count)
            activity = LayerActivity(
                number=number,
                kind="output" if is_output else "dense",
                shape=[len(values)],
                units=len(values),
                activations=round_for_display(values[:MAX_UNITS]).tolist(),
                maps=[],
                connections=_select_strongest_connections(contributions),
                classes=model.classes if is_output else (),
            )
        activities.append(activity)
        source_count = len(activity.activations)
    return activities


def _build_feature_map_activity(layer_number: int, values: Array, max_pixels: int) -> LayerActivity:
    """`values` has shape (rows, maps, columns). The first map is included even if it exceeds `max_pixels`."""
    maps = values.swapaxes(0, 1)
    displayed_maps = round_for_display(maps[: np.clip(max_pixels // maps[0].size, 1, MAX_FEATURE_MAPS)])
    peaks = displayed_maps.max(axis=(1, 2)).tolist()
    kind: Literal["convolution", "input"] = "convolution" if layer_number else "input"
    return LayerActivity(layer_number, kind, list(maps.shape), len(maps), peaks, displayed_maps.tolist(), [])


def _compute_contributions(weights: Array, inputs: Array, source_count: int) -> Array:
    """Return each source's term in each unit's weighted sum, as (units, source_count). A feature map is one source."""
    if inputs.ndim == 1:
        contributions: Array = weights[:, :source_count] * inputs[:source_count]
    else:
        weights_by_map = weights.reshape(-1, *inputs.shape)
        contributions = np.einsum("urmc,rmc->um", weights_by_map[:, :, :source_count], inputs[:, :source_count])
    return contributions


def _select_strongest_connections(contributions: Array) -> list[Connection]:
    strengths = normalize_by_peak(contributions).ravel()
    # Filter first: background pixels and inactive units make most strengths 0, and argpartition is slow on ties.
    indices = np.flatnonzero(np.abs(strengths) >= MIN_CONNECTION_STRENGTH)
    if len(indices) > MAX_CONNECTIONS:
        indices = indices[np.argpartition(-np.abs(strengths[indices]), MAX_CONNECTIONS)[:MAX_CONNECTIONS]]
    indices = indices[np.argsort(-np.abs(strengths[indices]))]
    targets, sources = np.unravel_index(indices, contributions.shape)
    rounded_strengths = round_for_display(strengths[indices])
    return list(map(Connection, sources.tolist(), targets.tolist(), rounded_strengths.tolist(), strict=True))
