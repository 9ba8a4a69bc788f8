"""Loss functions, and BP1: the error δᴸ of the output layer.

A loss takes the logits z = zᴸ and applies the output activation itself, because the combined formula is simpler
and numerically more stable. `z` and the targets `y` are (classes, m), with one column per example.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import sigmoid

LossName = Literal["quadratic", "sigmoid_cross_entropy", "softmax_cross_entropy"]


class Loss(ABC):
    name: ClassVar[LossName]

    @abstractmethod
    def compute_total(self, z: Array, y: Array) -> float:
        """Return the loss, summed over the examples."""

    @abstractmethod
    def compute_delta(self, z: Array, y: Array) -> Array:
        """Return δᴸ, the gradient of `compute_total` with respect to `z`."""

    def apply_activation(self, z: Array) -> Array:
        """Return the output activations aᴸ."""
        return sigmoid(z)

    def compute_log_scores(self, z: Array) -> Array:
        """Return log a, up to a constant per example. Its softmax is a, normalized to sum to 1."""
        return -softplus(-z)


class Quadratic(Loss):
    """½ ‖y − a‖², with a = σ(z). The factor σ′(z) in its δᴸ is why a saturated output learns slowly."""

    name = "quadratic"

    def compute_total(self, z: Array, y: Array) -> float:
        return float(np.sum((y - sigmoid(z)) ** 2, dtype=np.float64)) / 2

    def compute_delta(self, z: Array, y: Array) -> Array:
        a = sigmoid(z)
        sigmoid_prime = a * (1 - a)
        delta: Array = (a - y) * sigmoid_prime  # BP1: δᴸ = ∇ₐC ⊙ σ′(zᴸ), with ∇ₐC = a − y
        return delta


class SigmoidCrossEntropy(Loss):
    """−Σ [y log a + (1 − y) log(1 − a)], with a = σ(z). Computed as Σ [softplus(z) − y z], which avoids log(0)."""

    name = "sigmoid_cross_entropy"

    def compute_total(self, z: Array, y: Array) -> float:
        return float(np.sum(softplus(z) - y * z, dtype=np.float64))

    def compute_delta(self, z: Array, y: Array) -> Array:
        delta: Array = sigmoid(z) - y  # BP1: σ′ cancels, which leaves δᴸ = a − y
        return delta


class SoftmaxCrossEntropy(Loss):
    """−Σ y log a, with a = softmax(z)."""

    name = "softmax_cross_entropy"

    def compute_total(self, z: Array, y: Array) -> float:
        return -float(np.sum(y * log_softmax(z), dtype=np.float64))

    def compute_delta(self, z: Array, y: Array) -> Array:
        delta: Array = softmax(z) - y  # BP1: δᴸ = a − y here too
        return delta

    def apply_activation(self, z: Array) -> Array:
        return softmax(z)

    def compute_log_scores(self, z: Array) -> Array:
        return z


LOSSES: dict[str, Loss] = {loss.name: loss for loss in (Quadratic(), SigmoidCrossEntropy(), SoftmaxCrossEntropy())}


def softplus(z: Array) -> Array:
    """log(1 + eᶻ), without overflow."""
    result: Array = z.clip(0, np.inf) + np.log1p(np.exp(-np.abs(z)))
    return result


def softmax(z: Array) -> Array:
    """eᶻ / Σ eᶻ for each column. Subtracting the maximum prevents overflow, and does not change the result."""
    a: Array = np.exp(z - z.max(axis=0))
    a /= a.sum(axis=0)
    return a


def log_softmax(z: Array) -> Array:
    shifted = z - z.max(axis=0)
    log_a: Array = shifted - np.log(np.exp(shifted).sum(axis=0))
    return log_a
