"""A digit classifier: a network and its metadata."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.core.classes import DIGIT_CLASSES, DIGIT_COUNT
from digitlab.model.network.architecture import trace_shapes
from digitlab.model.network.extra_layers import BatchNorm
from digitlab.model.network.layers import WeightedLayer
from digitlab.model.network.losses import softmax
from digitlab.model.network.network import Network
from digitlab.model.threads import limit_blas_threads, run_on_two_threads

SIDES = (28, 20)

# Approximately how many of a layer's output values stay in the CPU cache until the next layer reads them.
CACHE_VALUE_COUNT = 250_000


@dataclass(eq=False)
class Model:
    """`side` is the input width and height, `settings` the training settings if known, and `scores` the metrics.

    `classes` names each output. `choices` are the import options of an imported model.
    """

    network: Network
    side: int
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    classes: tuple[str, ...] = DIGIT_CLASSES
    choices: dict[str, str] = field(default_factory=dict)

    @cached_property
    def shapes(self) -> list[Shape]:
        """The shape of one example at the input and after each layer."""
        return trace_shapes(self.network.layers, self.side**2)

    @property
    def outputs(self) -> int:
        return self.network.weighted_layers[-1].outputs

    @property
    def main_layers(self) -> list[WeightedLayer]:
        """The dense layers and convolutions, which are conventionally counted as the network's layers."""
        return [layer for layer in self.network.weighted_layers if not isinstance(layer, BatchNorm)]

    @property
    def other_classes(self) -> tuple[str, ...]:
        """The non-digit classes. A model without any classifies every input as a digit."""
        return self.classes[DIGIT_COUNT:]

    @property
    def is_convolutional(self) -> bool:
        return any(len(shape) > 1 for shape in self.shapes)

    @cached_property
    def chunk_size(self) -> int:
        """The number of images per forward pass."""
        return max(16, 1 << (CACHE_VALUE_COUNT // max(map(prod, self.shapes))).bit_length())

    def compute_logits(self, images: Array) -> Array:
        """Return zᴸ, (outputs, n), for float32 `images` (n, side, side) with ink 1."""
        x = images.reshape(len(images), self.side**2).T
        z = np.empty((self.outputs, len(images)), np.float32)

        def compute_range(first_index: int, stop_index: int) -> None:
            for start in range(first_index, stop_index, self.chunk_size):
                chunk = slice(start, min(start + self.chunk_size, stop_index))
                z[:, chunk] = self.network.compute_logits(x[:, chunk])

        if len(images) < self.chunk_size / 3:
            compute_range(0, len(images))
        else:
            bounds = 0, len(images) // 2, len(images)
            with limit_blas_threads():
                run_on_two_threads(lambda index: compute_range(bounds[index], bounds[index + 1]))
        return z

    def classify(self, images: Array) -> tuple[Array, Array]:
        """Return P(digit | the image is a digit), (n, 10), and P(the image is a digit), (n,)."""
        log_scores = self.network.loss.compute_log_scores(self.compute_logits(images)).astype(np.float64)
        digit_probability = (
            softmax(log_scores)[:DIGIT_COUNT].sum(axis=0).clip(max=1) if self.other_classes else np.ones(len(images))
        )
        return softmax(log_scores[:DIGIT_COUNT]).T, digit_probability

    def probabilities(self, images: Array) -> Array:
        """Return the digit probabilities, (n, 10), with rows that sum to 1."""
        return self.classify(images)[0]
