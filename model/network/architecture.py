"""Build layers from a list of sizes, and initialize their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt, prod, sqrt
from typing import ClassVar, Literal

import numpy as np

from digitlab.model.arrays import Shape
from digitlab.model.errors import InputError
from digitlab.model.network.convolution import Convolution, Flatten, Unflatten
from digitlab.model.network.extra_layers import Tanh
from digitlab.model.network.layers import Dense, Layer, ReLU, Sigmoid
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import MaxPool

Activation = Literal["sigmoid", "tanh", "relu"]
Initialization = Literal["glorot", "normal", "small", "zero"]

ACTIVATIONS: dict[Activation, type[Layer]] = {"sigmoid": Sigmoid, "tanh": Tanh, "relu": ReLU}


@dataclass(frozen=True)
class Stage:
    """A convolution, optional 2×2 max pooling, and an activation."""

    channels: int
    size: int
    stride: int = 1
    padding: int = 0
    pool: bool = False

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def __post_init__(self) -> None:
        if self.channels < 1:
            raise InputError(f"channels must be at least 1, got {self.channels}.")
        if not 1 <= self.size <= 28:
            raise InputError(f"size must be between 1 and 28, got {self.size}.")
        if not 1 <= self.stride <= self.size:  # A larger stride would skip pixels.
            raise InputError(f"stride must be between 1 and size ({self.size}), got {self.stride}.")
        if not 0 <= self.padding < self.size:
            raise InputError(f"padding must be at least 0 and less than size ({self.size}), got {self.padding}.")


def build_layers(sizes: Sequence[int], activation: Activation = "sigmoid", stages: Sequence[Stage] = ()) -> list[Layer]:
    """`sizes` is [pixels, units of each hidden dense layer..., outputs]. `stages` precede the dense layers."""
    activation_class = ACTIVATIONS[activation]
    layers: list[Layer] = []
    if stages:
        layers.append(Unflatten(isqrt(sizes[0])))
        channels = 1
        for stage in stages:
            layers.append(Convolution(channels, stage.channels, stage.size, stage.stride, stage.padding))
            # Max pooling commutes with the activation, and leaves it a quarter of the values.
            layers += [MaxPool(), activation_class()] if stage.pool else [activation_class()]
            channels = stage.channels
        layers.append(Flatten())
    feature_count = prod(trace_shapes(layers, sizes[0])[-1])
    for inputs, outputs in pairwise([feature_count, *sizes[1:]]):
        layers += [Dense(inputs, outputs), activation_class()]
    return layers[:-1]  # The loss applies the output activation.


def extract_stages(layers: Sequence[Layer]) -> list[Stage]:
    return [
        Stage(layer.outputs, layer.size, layer.stride, layer.padding, pool=isinstance(next_layer, MaxPool))
        for layer, next_layer in pairwise(layers)
        if isinstance(layer, Convolution)
    ]


def trace_shapes(layers: Sequence[Layer], pixel_count: int) -> list[Shape]:
    """Return the shape of one example at the input and after each layer."""
    shapes: list[Shape] = [(pixel_count,)]
    for layer in layers:
        shapes.append(layer.get_output_shape(shapes[-1]))
        if min(shapes[-1]) < 1:
            raise InputError(
                f"The output of layer {len(shapes) - 1} is empty for an input of {pixel_count} pixels. "
                "Use fewer convolutions, or add padding."
            )
    return shapes


def initialize_weights(network: Network, method: Initialization, rng: np.random.Generator) -> None:
    """Random weights break the symmetry: units with equal weights would get equal gradients, and stay equal."""
    for layer in network.weighted_layers:
        shape = layer.weights.shape
        match method:
            case "glorot":  # Ng's exercise
                limit = sqrt(6) / sqrt(layer.fan_in + layer.outputs)
                layer.weights[:] = rng.uniform(-limit, limit, shape)
            case "normal":  # Nielsen's chapter
                layer.weights[:] = rng.standard_normal(shape)
                layer.biases[:] = rng.standard_normal(layer.biases.shape)
            case "small":  # Half of He's standard deviation, which converges faster with Adam and Muon.
                layer.weights[:] = rng.normal(0, sqrt(0.5 / layer.fan_in), shape)
            case "zero":  # Demonstrates the symmetry.
                layer.weights[:] = 0
