"""Limits on the cost of inference for one image. A small file can describe a network that takes minutes to run."""

from collections.abc import Sequence
from math import prod

from digitlab.model.arrays import Shape
from digitlab.model.errors import LimitError
from digitlab.model.network.convolution import Convolution
from digitlab.model.network.layers import Layer, WeightedLayer
from digitlab.model.network.pooling import Pool

MAX_MULTIPLICATIONS = 200_000_000
MAX_ACTIVATIONS = 4_000_000


def check_inference_cost(layers: Sequence[Layer], shapes: Sequence[Shape]) -> int:
    """Return the number of multiplications. `shapes` are those of the input and of each layer's output."""
    activations = multiplications = 0
    for layer, input_shape, output_shape in zip(layers, shapes, shapes[1:], strict=False):
        activations += prod(output_shape)
        if isinstance(layer, WeightedLayer):
            multiplications += prod(output_shape) * layer.fan_in
        if isinstance(layer, Convolution):  # The padded input, once for each column of the kernel.
            activations += layer.size * layer.inputs * (input_shape[0] + 2 * layer.padding) ** 2
        if isinstance(layer, Pool):
            activations += input_shape[1] * (input_shape[0] + layer.before + layer.after) ** 2
            multiplications += prod(output_shape) * layer.size**2
    if activations > MAX_ACTIVATIONS or multiplications > MAX_MULTIPLICATIONS:
        raise LimitError(
            f"The network is too large: one image takes {multiplications:,} multiplications and {activations:,} values "
            f"in memory. The limits are {MAX_MULTIPLICATIONS:,} and {MAX_ACTIVATIONS:,}."
        )
    return multiplications
