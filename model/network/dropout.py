"""Dropout, from chapter 3 of Nielsen's book: for each training example, a random subset of hidden units is zeroed."""

import zlib
from dataclasses import dataclass

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import Dense, Layer
from digitlab.model.network.network import Network


@dataclass
class Dropout(Layer):
    """Zeroes each unit with probability `rate` and scales the rest by 1 / (1 − rate), so inference can omit it."""

    kind = "dropout"

    rate: float

    def forward(self, inputs: Array) -> Array:
        return inputs * self._sample_mask(inputs)

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        return output_gradient * self._sample_mask(inputs)  # A dropped unit did not affect the cost.

    def _sample_mask(self, inputs: Array) -> Array:
        """`inputs` seed the mask, so it differs between steps, is the same in both passes, and is reproducible."""
        rng = np.random.default_rng(zlib.crc32(inputs.tobytes()))
        mask: Array = (rng.random(inputs.shape, np.float32) >= self.rate) * np.float32(1 / (1 - self.rate))
        return mask


def insert_dropout(network: Network, rate: float) -> Network:
    """Return a network that shares `network`'s parameters, with dropout before each dense layer with hidden inputs."""
    if not rate:
        return network
    layers: list[Layer] = []
    for layer in network.layers:
        if isinstance(layer, Dense) and layer is not network.weighted_layers[0]:
            layers.append(Dropout(rate))
        layers.append(layer)
    return Network(layers, network.loss, network.parameters)
