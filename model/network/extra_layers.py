"""Further layers, which imported networks use. Each `backward` is BP2 with a different derivative."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import Layer, WeightedLayer


@dataclass
class Tanh(Layer):
    kind = "tanh"

    def forward(self, z: Array) -> Array:
        a: Array = np.tanh(z)
        return a

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        delta: Array = dc_da * (1 - a * a)  # tanh′(z) = 1 − tanh²(z)
        return delta


@dataclass
class LeakyReLU(Layer):
    """a = z above 0, and slope × z below. The gradient is never zero, so there are no dead units."""

    kind = "leakyrelu"

    slope: float = 0.01

    def forward(self, z: Array) -> Array:
        return np.where(z > 0, z, self.slope * z)

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        return np.where(z > 0, dc_da, self.slope * dc_da)


@dataclass
class ELU(Layer):
    """a = z above 0, and depth × (eᶻ − 1) below."""

    kind = "elu"

    depth: float = 1.0

    def forward(self, z: Array) -> Array:
        return np.where(z > 0, z, self.depth * np.expm1(z.clip(-np.inf, 0)))

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        return np.where(z > 0, dc_da, (a + self.depth) * dc_da)


@dataclass
class Rescale(Layer):
    """A fixed affine transform. As the first layer, it maps pixels to the range that the network was trained on."""

    kind = "rescale"

    scale: float
    shift: float = 0.0

    def forward(self, inputs: Array) -> Array:
        outputs: Array = self.scale * inputs + self.shift
        return outputs

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        return self.scale * output_gradient


@dataclass
class UnitLength(Layer):
    """L2-normalizes each column of an image, or the whole image, as tutorials do with keras.utils.normalize."""

    kind = "unitlength"

    by_columns: bool

    def forward(self, inputs: Array) -> Array:
        vectors, norms = self._compute_vectors_and_norms(inputs)
        outputs: Array = vectors / norms
        return outputs.reshape(inputs.shape)

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        """Scaling a vector does not change its output, so the gradient's component along the vector is removed."""
        vectors, norms = self._compute_vectors_and_norms(inputs)
        direction, gradient = outputs.reshape(vectors.shape), output_gradient.reshape(vectors.shape)
        input_gradient: Array = (gradient - direction * (direction * gradient).sum(axis=0)) / norms
        return input_gradient.reshape(inputs.shape)

    def _compute_vectors_and_norms(self, inputs: Array) -> tuple[Array, Array]:
        """Return the vectors to normalize as columns, and their norms. A zero vector gets the norm 1."""
        vectors = inputs.reshape(isqrt(len(inputs)) if self.by_columns else len(inputs), -1)
        norms = np.linalg.norm(vectors, axis=0)
        return vectors, np.where(norms > 0, norms, 1)


@dataclass
class BatchNorm(WeightedLayer):
    """Batch normalization with a frozen mean μ and standard deviation s: z = w a + b for each unit or channel.

    γ (a − μ) / s + β has that form with w = γ / s and b = β − w μ. Further training updates w and b.
    """

    kind = "batchnorm"

    @property
    def fan_in(self) -> int:
        return 1

    def forward(self, a: Array) -> Array:
        z: Array = self._reshape_by_channel(a) * self.weights
        z += self.biases
        return z.reshape(a.shape)

    def backward(self, a: Array, z: Array, delta: Array) -> Array:
        dc_da: Array = self._reshape_by_channel(delta) * self.weights
        return dc_da.reshape(a.shape)

    def compute_gradient(self, a: Array, delta: Array) -> None:
        self.bias_gradient[:, 0] = self._reshape_by_channel(delta).sum(axis=(0, 2))  # BP3
        self.weight_gradient[:, 0] = self._reshape_by_channel(delta * a).sum(axis=(0, 2))  # BP4

    def _reshape_by_channel(self, values: Array) -> Array:
        """Return feature maps or dense activations with three axes, of which axis 1 is the channel or unit."""
        return values.reshape(len(values) if values.ndim > 2 else 1, self.outputs, -1)
