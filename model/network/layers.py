"""The layers of a fully connected network. The book's layer is two of these: Dense computes z, and Sigmoid a = σ(z).

    forward:      aˡ⁻¹   ──Dense──▶   zˡ   ──Sigmoid──▶     aˡ
    backward:  ∂C/∂aˡ⁻¹  ◀──Dense──   δˡ   ◀──Sigmoid──  ∂C/∂aˡ

Each example is a column, so a batch of m examples with n features has the shape (n, m).
C is the cost, `delta` is δ = ∂C/∂z, and `dc_da` is ∂C/∂a. A gradient has the shape of the array that it is taken for.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.network.matmul import multiply_matrices

HALF = np.array(0.5, np.float32)  # For a batch of 10, converting a Python float costs more than the arithmetic.


@dataclass
class Layer(ABC):
    """A differentiable function. It caches nothing between calls, so threads can share it for inference."""

    kind: ClassVar[str]  # Identifies the class in model files and in the API, so it must never change.

    @abstractmethod
    def forward(self, inputs: Array, /) -> Array:
        """Return the outputs for a batch of `inputs`."""

    @abstractmethod
    def backward(self, inputs: Array, outputs: Array, output_gradient: Array, /) -> Array:
        """Apply the chain rule: return ∂C/∂inputs, given `output_gradient` = ∂C/∂outputs.

        `inputs` and `outputs` are those of the forward pass. Subclasses name them z and a where the book does.
        """

    def compute_gradient(self, a: Array, delta: Array) -> None:  # noqa: B027
        """Store ∂C/∂b and ∂C/∂w, summed over the batch. Does nothing in a layer without parameters."""

    def get_output_shape(self, input_shape: Shape) -> Shape:
        """Return the output shape of one example. Neither shape includes the batch axis."""
        return input_shape


@dataclass
class WeightedLayer(Layer):
    """A layer with trainable `weights` (outputs, fan_in) and `biases` (outputs, 1).

    The fields `inputs` and `outputs` are unit counts. The network allocates the arrays, and passes them to `attach`.
    """

    inputs: int
    outputs: int

    @property
    def fan_in(self) -> int:
        """The number of weights per unit."""
        return self.inputs

    def attach(self, parameters: tuple[Array, Array], gradient: tuple[Array, Array]) -> None:
        """Each argument is a pair of views, (weights, biases), into the network's vector of that name."""
        self.weights, self.biases = parameters
        self.weight_gradient, self.bias_gradient = gradient


@dataclass
class Dense(WeightedLayer):
    """A fully connected layer. w is (outputs, inputs), a is (inputs, m), and z and δ are (outputs, m).

    a is the previous layer's activation. `multiply_matrices` and `dot` are both the matrix product.
    """

    kind = "dense"

    def forward(self, a: Array) -> Array:
        z: Array = multiply_matrices(self.weights, a) + self.biases  # z = w a + b
        return z

    def backward(self, a: Array, z: Array, delta: Array) -> Array:
        dc_da: Array = self.weights.T.dot(delta)  # BP2, first half: ∂C/∂a = wᵀ δ
        return dc_da

    def compute_gradient(self, a: Array, delta: Array) -> None:
        """Both are sums over the m examples. In BP4, the matrix product does the summing."""
        delta.sum(axis=1, keepdims=True, out=self.bias_gradient)  # BP3: ∂C/∂b = δ
        delta.dot(a.T, out=self.weight_gradient)  # BP4: ∂C/∂w = δ aᵀ

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return (self.outputs,)


def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e⁻ᶻ), computed as ½ + ½ tanh(z/2), which cannot overflow."""
    a: Array = HALF + HALF * np.tanh(HALF * z)
    return a


@dataclass
class Sigmoid(Layer):
    kind = "sigmoid"

    def forward(self, z: Array) -> Array:
        return sigmoid(z)  # a = σ(z)

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        sigmoid_prime = a * (1 - a)  # σ′(z) = σ(z) (1 − σ(z))
        delta: Array = dc_da * sigmoid_prime  # BP2, second half: δ = ∂C/∂a ⊙ σ′(z)
        return delta


@dataclass
class ReLU(Layer):
    kind = "relu"

    def forward(self, z: Array) -> Array:
        return z.clip(0, np.inf)  # a = max(z, 0)

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        return dc_da * (z > 0)  # BP2, second half: the derivative is 1 where z > 0, and 0 elsewhere
