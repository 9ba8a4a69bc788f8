"""Pooling reduces each window of a feature map to one value. Maps are (rows, channels, columns, examples)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.network.convolution import pad_maps, unpad_maps
from digitlab.model.network.layers import Layer


@dataclass
class Pool(Layer):
    """`before` and `after` are the padding on both spatial axes. A remainder after the last window is dropped."""

    size: int = 2
    stride: int = 2
    before: int = 0
    after: int = 0

    def get_output_shape(self, input_shape: Shape) -> Shape:
        side = (self.before + input_shape[0] + self.after - self.size) // self.stride + 1
        return side, input_shape[1], side

    def _get_offset_slices(self, inputs: Array) -> list[slice]:
        """For each offset in a window, return the slice of a padded axis that selects it in every window."""
        last_start = (self.get_output_shape(inputs.shape)[0] - 1) * self.stride
        return [slice(offset, last_start + offset + 1, self.stride) for offset in range(self.size)]

    def _reduce_windows(self, inputs: Array, operation: np.ufunc, padding_value: float) -> Array:
        """Reduce over the rows first, which leaves less data for the reduction over the columns."""
        slices, padded = self._get_offset_slices(inputs), pad_maps(inputs, self.before, self.after, padding_value)
        row_reduced = reduce(operation, (padded[rows] for rows in slices))
        return reduce(operation, (row_reduced[:, :, columns] for columns in slices))

    def _iterate_offset_views(self, inputs: Array, padded: Array) -> Iterator[Array]:
        """For each (row, column) offset in a window, yield a view of `padded` with the shape of the outputs."""
        return (padded[rows, :, columns] for rows, columns in product(self._get_offset_slices(inputs), repeat=2))


@dataclass
class MaxPool(Pool):
    kind = "maxpool"

    def forward(self, inputs: Array) -> Array:
        return self._reduce_windows(inputs, np.maximum, -np.inf)

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        """Route each window's gradient to its maximum. In a tie, as on a blank background, the first one gets it."""
        padded = pad_maps(inputs, self.before, self.after, -np.inf)
        input_gradient, is_unrouted = np.zeros(padded.shape, inputs.dtype), np.ones(outputs.shape, bool)
        input_views = self._iterate_offset_views(inputs, padded)
        gradient_views = self._iterate_offset_views(inputs, input_gradient)
        for input_view, gradient_view in zip(input_views, gradient_views, strict=True):
            is_argmax = (input_view == outputs) & is_unrouted
            if self.stride < self.size:  # Windows overlap, so one input can be the maximum of several.
                gradient_view += output_gradient * is_argmax
            else:
                np.multiply(output_gradient, is_argmax, out=gradient_view)
            is_unrouted ^= is_argmax
        return unpad_maps(input_gradient, self.before, self.after)


@dataclass
class AveragePool(Pool):
    """The mean of each window, excluding the padding."""

    kind = "averagepool"

    def forward(self, inputs: Array) -> Array:
        outputs: Array = self._reduce_windows(inputs, np.add, 0) / self._count_window_inputs(inputs)
        return outputs

    def backward(self, inputs: Array, outputs: Array, output_gradient: Array) -> Array:
        """Divide each window's gradient equally among its inputs."""
        input_gradient = pad_maps(np.zeros_like(inputs), self.before, self.after)
        gradient_per_input = output_gradient / self._count_window_inputs(inputs)
        for gradient_view in self._iterate_offset_views(inputs, input_gradient):
            gradient_view += gradient_per_input
        return unpad_maps(input_gradient, self.before, self.after)

    def _count_window_inputs(self, inputs: Array) -> Array:
        return self._reduce_windows(np.ones_like(inputs[:, :1, :, :1]), np.add, 0)
