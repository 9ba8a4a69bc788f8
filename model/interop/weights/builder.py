"""Incremental construction of a sequential model from another framework's layers."""

from collections.abc import Sequence
from math import isqrt, prod

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import SIDES, Model
from digitlab.model.core.model_file import MAX_LAYERS, check_finite_weights, check_layer_shapes
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.limits import check_inference_cost
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import BatchNorm, Rescale
from digitlab.model.network.layers import Dense, Layer, Sigmoid, WeightedLayer
from digitlab.model.network.losses import LOSSES, LossName
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import Pool

type Operand = Array | float

BRANCHES_MESSAGE = (
    "The network has branches, as a residual one does, and digitlab runs only sequential networks. "
    "Train one in which each layer takes only the output of the previous layer."
)


def create_unsupported_error(feature: str) -> InputError:
    return InputError(
        f"The network has {feature}, which digitlab cannot run. Train it with only convolutions, dense layers, "
        "pooling, batch normalisation, dropout, ReLU, leaky ReLU, ELU, tanh and sigmoid."
    )


def compute_same_padding(length: int, size: int, stride: int) -> tuple[int, int]:
    """Return the padding before and after for "same" in Keras and ONNX. An odd remainder goes after."""
    total = max(0, (length - 1) // stride * stride + size - length)
    return total // 2, total - total // 2


def require_uniform(lengths: object, name: str) -> int:
    """Return the common value of `lengths`, which frameworks give for each axis. `name` is for the error."""
    if len(distinct_lengths := set(np.ravel(np.asarray(lengths)).tolist())) != 1:
        raise create_unsupported_error(f"{name} that differ between rows and columns")
    return int(distinct_lengths.pop())


def build_network(layers: Sequence[Layer], loss: LossName, parameters: Sequence[tuple[Array, Array]]) -> Network:
    """`parameters` are the weights and the biases of each weighted layer."""
    network = Network(layers, LOSSES[loss])
    for layer, (weights, biases) in zip(network.weighted_layers, parameters, strict=True):
        if len(biases) != layer.outputs:
            raise InputError(f"The shapes do not chain: a layer has {layer.outputs} units and {len(biases)} biases.")
        layer.weights[:], layer.biases[:, 0] = weights.reshape(layer.weights.shape), biases
    check_finite_weights(network)
    return network


class ModelBuilder:
    """`index_map` has the current shape of one example in the source framework, and each element's native flat index.

    Reshapes and transposes change only `index_map`, and the next layer's weights are permuted by it.
    """

    def __init__(self, shape: Shape) -> None:
        if prod(shape) not in [side**2 for side in SIDES] or min(shape) < 1:
            raise InputError(
                f"The network is not for digits as digitlab prepares them: its input is {'×'.join(map(str, shape))}. "
                "Train it on greyscale images of 28×28 or 20×20 pixels."
            )
        self.index_map = np.arange(prod(shape)).reshape(shape)
        self.shapes: list[Shape] = [(prod(shape),)]
        self.layers: list[Layer] = []
        self.loss: LossName | None = None
        self._parameters: list[tuple[Array, Array]] = []

    def add_layer(self, layer: Layer, weights: Array | None = None, biases: Array | None = None) -> None:
        if self.loss:
            raise create_unsupported_error("a softmax before its last layer")
        self.layers.append(layer)
        self.shapes.append(layer.get_output_shape(self.shapes[-1]))
        if len(self.layers) > MAX_LAYERS - 3 or min(self.shapes[-1]) < 1:
            raise InputError(f"The shapes do not chain: an output is empty, or there are over {MAX_LAYERS} layers.")
        check_inference_cost(self.layers, self.shapes)
        if weights is not None:
            self._parameters.append((weights, np.zeros(len(weights)) if biases is None else np.ravel(biases)))

    def add_dense(self, weights: Array, biases: Array | None = None) -> None:
        """`weights` is (outputs, inputs)."""
        if self.index_map.shape[-1] != (input_count := self.index_map.size):
            raise create_unsupported_error(
                "a dense layer that is applied to each row of an image, with no Flatten before it"
            )
        if weights.ndim != 2 or weights.shape[1] != input_count:
            raise InputError(f"The shapes do not chain: weights of shape {weights.shape} get {input_count} inputs.")
        if len(self.shapes[-1]) > 1:
            self.add_layer(Flatten())
        self.add_layer(Dense(weights.shape[1], len(weights)), weights[:, np.argsort(self.index_map, axis=None)], biases)
        self.index_map = np.arange(len(weights))

    def add_convolution(self, kernels: Array, biases: Array | None, stride: int, before: int, after: int) -> None:
        """`kernels` is (outputs, inputs, rows, columns), and `index_map` must be channels-first."""
        self._require_feature_maps()
        size = require_uniform(kernels.shape[2:], "kernels")
        if kernels.shape[1] != self.shapes[-1][1] or not 1 <= stride <= size <= max(SIDES):
            raise create_unsupported_error("a convolution in groups, or one whose stride skips pixels")
        if before != after or before >= size:
            self.add_padding(before, after)
            before = 0
        layer = Convolution(kernels.shape[1], len(kernels), size, stride, before)
        self._add_spatial_layer(layer, kernels.transpose(0, 2, 3, 1).reshape(len(kernels), -1), biases)

    def add_pool(self, layer: Pool) -> None:
        self._require_feature_maps()
        if not (layer.stride > 0 and 0 <= layer.before < layer.size > layer.after >= 0):
            raise create_unsupported_error("pooling over an empty window")
        self._add_spatial_layer(layer)

    def add_padding(self, before: int, after: int) -> None:
        self._require_feature_maps()
        if min(before, after) < 0:
            raise create_unsupported_error("cropping")
        self._add_spatial_layer(Pad(before, after))

    def add_affine(self, scales: Operand, shifts: Operand) -> None:
        """Multiply by `scales` and add `shifts`. Each is a scalar or an array that broadcasts to `index_map`."""
        shape = self.shapes[-1]
        native = np.empty((2, self.index_map.size))
        native[:, self.index_map] = np.broadcast_arrays(scales, shifts, self.index_map)[:2]
        by_unit = native[..., None]
        if len(shape) > 1:
            by_unit = native.reshape(2, *shape).swapaxes(1, 2).reshape(2, shape[1], -1)
        if (by_unit != by_unit[..., :1]).any() and np.isfinite(by_unit).all():
            raise create_unsupported_error("a scaling that varies within a feature map")
        scale, shift = by_unit[..., 0]
        if self.layers and isinstance(self.layers[-1], WeightedLayer) and (scale == 1).all() and not self.loss:
            weights, biases = self._parameters[-1]
            self._parameters[-1] = weights, biases + shift
        elif np.ptp(scale) == np.ptp(shift) == 0:
            self.add_layer(Rescale(float(scale[0]), float(shift[0])))
        else:
            self.add_layer(BatchNorm(len(scale), len(scale)), scale[:, None], shift)

    def add_batch_norm(self, axis: int, mean: Array, variance: Array, gamma: Operand, beta: Operand) -> None:
        """Normalize along `axis` of `index_map`. `variance` includes epsilon."""
        scale, shape = gamma / np.sqrt(variance), [1] * self.index_map.ndim
        shape[axis] = -1
        self.add_affine(scale.reshape(shape), (beta - scale * mean).reshape(shape))

    def add_softmax(self) -> None:
        self.loss = "softmax_cross_entropy"

    def truncate_outputs(self, count: int) -> None:
        weights, biases = self._parameters.pop()
        if not isinstance(self.layers.pop(), Dense):
            raise create_unsupported_error("a slice of a hidden layer")
        self.shapes.pop()
        self.add_layer(Dense(weights.shape[1], count), weights[:count], biases[:count])
        self.index_map = np.arange(count)

    def build_model(self) -> Model:
        """Outputs with no activation are treated as softmax logits, as the frameworks' losses treat them."""
        if self.index_map.size != DIGIT_COUNT:
            raise InputError(
                "The network is not for digits, or its last layers are missing: "
                f"it has {self.index_map.size:,} outputs. Save all the layers of a network that has 10."
            )
        if not self.loss and self.layers[-1:] == [Sigmoid()]:
            del self.layers[-1], self.shapes[-1]
            self.loss = "sigmoid_cross_entropy"
        loss, self.loss = self.loss or "softmax_cross_entropy", None
        if not (self.layers and isinstance(self.layers[-1], Dense)):  # A Model must end in one: add the identity.
            self.index_map = self.index_map.ravel()
            self.add_dense(np.eye(DIGIT_COUNT))
        network = build_network(self.layers, loss, self._parameters)
        check_layer_shapes(model := Model(network, isqrt(self.shapes[0][0])))
        return model

    def _require_feature_maps(self) -> None:
        if len(self.shapes[-1]) == 1 and self.index_map.shape == (1, side := isqrt(self.index_map.size), side):
            self.add_layer(Unflatten(side))
        if len(self.shapes[-1]) == 1 or not np.array_equal(self.index_map, self._compute_channels_first_map()):
            raise create_unsupported_error("feature maps that are not square, or are rearranged")

    def _add_spatial_layer(self, layer: Layer, weights: Array | None = None, biases: Array | None = None) -> None:
        self.add_layer(layer, weights, biases)
        self.index_map = self._compute_channels_first_map()

    def _compute_channels_first_map(self) -> Array:
        return np.arange(prod(self.shapes[-1])).reshape(self.shapes[-1]).swapaxes(0, 1)
