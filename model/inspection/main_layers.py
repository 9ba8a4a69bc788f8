"""Lookup of a model's main layers: its dense and convolutional layers, numbered from 1."""

from itertools import pairwise

from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.network.convolution import Convolution, Flatten, Pad
from digitlab.model.network.layers import Dense, Layer, WeightedLayer


def get_main_layer(model: Model, layer_number: int) -> WeightedLayer:
    """Return the main layer with the 1-based `layer_number`, or raise InputError."""
    layers = model.main_layers
    if not 1 <= layer_number <= len(layers):
        raise InputError(f"must be one of the model's layers 1 to {len(layers)}, got {layer_number}.", field="layer")
    return layers[layer_number - 1]


def find_main_layer_spans(layers: list[Layer]) -> list[tuple[int, int]]:
    """Return (start, end) for each main layer. `layers[start:end]` is it, its pooling, normalization and activation."""
    starts = [index for index, layer in enumerate(layers) if isinstance(layer, Dense | Convolution | Flatten | Pad)]
    return [span for span in pairwise([*starts, len(layers)]) if isinstance(layers[span[0]], Dense | Convolution)]
