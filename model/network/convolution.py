"""The layers of a convolutional network.

A batch of feature maps has the shape (rows, channels, columns, examples). In that layout the input patches of one
output row are contiguous in memory, so each output row is one matrix product, as in a dense layer.
"""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.network.layers import Layer, WeightedLayer
from digitlab.model.network.matmul import multiply_stacked_matrices


@dataclass
class Convolution(WeightedLayer):
    """z = w p + b for each size×size patch p of the input. `inputs` and `outputs` count channels."""

    kind = "convolution"

    size: int
    stride: int = 1
    padding: int = 0

    @property
    def fan_in(self) -> int:
        return self.size * self.size * self.inputs

    @property
    def kernels(self) -> Array:
        """The weights as (outputs, kernel rows, kernel columns, inputs)."""
        return self.weights.reshape(self.outputs, self.size, self.size, self.inputs)

    def forward(self, a: Array) -> Array:
        z = multiply_stacked_matrices(self.weights, self._extract_patches(a))
        z += self.biases  # z = w p + b
        return z.reshape(len(z), self.outputs, -1, a.shape[-1])

    def backward(self, a: Array, z: Array, delta: Array) -> Array:
        """BP2, first half: ∂C/∂p = wᵀ δ for each patch p. ∂C/∂a sums it over the patches that contain each input."""
        rows, _, columns, examples = delta.shape
        dc_dp = self.weights.T @ delta.reshape(rows, self.outputs, -1)
        dc_dp = dc_dp.reshape(rows, self.size, self.size, self.inputs, columns, examples)
        dc_da = pad_maps(np.zeros_like(a), self.padding, self.padding)
        for row, column in product(range(self.size), repeat=2):
            dc_da[row :: self.stride, :, column :: self.stride][:rows, :, :columns] += dc_dp[:, row, column]
        return unpad_maps(dc_da, self.padding, self.padding)

    def compute_gradient(self, a: Array, delta: Array) -> None:
        """As in a dense layer, but summed over all positions of the kernel."""
        delta = delta.reshape(len(delta), self.outputs, -1)
        np.einsum("rop->o", delta, out=self.bias_gradient[:, 0])  # BP3
        np.sum(delta @ self._extract_patches(a).mT, axis=0, out=self.weight_gradient)  # BP4

    def get_output_shape(self, input_shape: Shape) -> Shape:
        rows, columns = ((length + 2 * self.padding - self.size) // self.stride + 1 for length in input_shape[::2])
        return rows, self.outputs, columns

    def _extract_patches(self, a: Array) -> Array:
        """Return the patches as (output rows, fan_in, output columns × examples).

        This is im2col: patch (i, j) is the size×size window at (i × stride, j × stride). Only the horizontal shifts
        are copied, and adjacent output rows are overlapping views of that copy, which is more than twice as fast.
        """
        rows, _, columns = self.get_output_shape(a.shape[:-1])
        a = pad_maps(a, self.padding, self.padding)
        row_stride, channel_stride, column_stride, example_stride = a.strides
        shifted = np.ndarray(
            (len(a), self.size, self.inputs, columns, a.shape[-1]),
            a.dtype,
            buffer=a,
            strides=(row_stride, column_stride, channel_stride, column_stride * self.stride, example_stride),
        ).copy()
        return np.ndarray(
            (rows, self.fan_in, columns * a.shape[-1]),
            a.dtype,
            buffer=shifted,
            strides=(shifted[0].nbytes * self.stride, shifted[0, 0, 0].nbytes, a.itemsize),
        )


def pad_maps(maps: Array, before: int, after: int, value: float = 0) -> Array:
    """Return contiguous `maps`, with `before` and `after` rows and columns of `value` added at the two ends."""
    if not before + after:
        return np.ascontiguousarray(maps)
    rows, channels, columns, examples = maps.shape
    padded = np.zeros((before + rows + after, channels, before + columns + after, examples), maps.dtype)
    if value:
        padded.fill(value)
    unpad_maps(padded, before, after)[:] = maps
    return padded


def unpad_maps(maps: Array, before: int, after: int) -> Array:
    return maps[before : len(maps) - after, :, before : maps.shape[2] - after]


@dataclass
class Pad(Layer):
    """Zero padding that may be asymmetric, which a convolution's own `padding` cannot be."""

    kind = "pad"

    before: int
    after: int

    def forward(self, inputs: Array) -> Array:
        return pad_maps(inputs, self.before, self.after)

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        return unpad_maps(output_gradient, self.before, self.after)

    def get_output_shape(self, input_shape: Shape) -> Shape:
        rows, channels, columns = input_shape
        return self.before + rows + self.after, channels, self.before + columns + self.after


@dataclass
class Unflatten(Layer):
    """Reshapes pixels (side², m) to feature maps with one channel, (side, 1, side, m)."""

    kind = "unflatten"

    side: int

    def forward(self, inputs: Array) -> Array:
        return np.ascontiguousarray(inputs).reshape(self.side, 1, self.side, -1)

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        return output_gradient.reshape(inputs.shape)

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return self.side, 1, self.side


@dataclass
class Flatten(Layer):
    """Reshapes feature maps to (features, m), the input of a dense layer."""

    kind = "flatten"

    def forward(self, inputs: Array) -> Array:
        return inputs.reshape(-1, inputs.shape[-1])

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        return output_gradient.reshape(inputs.shape)

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return (prod(input_shape),)
