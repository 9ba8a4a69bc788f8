"""A gradient check of the network that training settings describe, limited in size to finish within seconds."""

from dataclasses import dataclass
from math import isfinite, prod

import numpy as np

from digitlab.model.core.dataset import Split, encode_one_hot
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.network.architecture import trace_shapes
from digitlab.model.network.gradient_check import Slope, check_gradient
from digitlab.model.network.layers import Layer, WeightedLayer
from digitlab.model.network.parameters import count_parameters
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

IMAGE_COUNT = 3
RELATIVE_TOLERANCE = 1e-3  # 1e-9 is typical, but a perturbation occasionally crosses a kink of ReLU or pooling.
ABSOLUTE_TOLERANCE = 1e-8
MAX_STORED_VALUES = 4_000_000  # Parameters plus activations, in float64.
MAX_MULTIPLICATIONS = 300_000_000  # Per image, times the layer count: each layer needs its own forward passes.


@dataclass(frozen=True)
class GradientReport:
    """`slopes` has a few partial derivatives per layer, on a batch of size `images`.

    `relative_difference` is ‖a − b‖ / ‖a + b‖ over all of them, for backpropagation a and finite differences b.
    """

    agrees: bool
    relative_difference: float
    images: int
    parameters: int
    slopes: list[Slope]


def check_initial_gradient(settings: Settings, split: Split, start: Model | None = None) -> GradientReport:
    """Check the gradient on the training `split` at the initial parameters: those of `start`, or else random ones."""
    if start:
        _check_network_size(start.network.layers, start.side**2)
    else:
        _check_network_size(settings.build_layers(), settings.sizes[0])
    if not len(split):
        raise InputError("has no training images yet.", field="dataset")
    model, batch = create_model(settings, start), split.take_sample(IMAGE_COUNT)
    # With zero biases, background pixels land on ReLU's kink, where the derivative is undefined.
    rng = np.random.default_rng(settings.seed)
    for layer in model.network.weighted_layers:
        layer.biases += rng.normal(0, 0.01, layer.biases.shape)
    x, y = batch.pixels(model.side).reshape(len(batch), -1).T, encode_one_hot(batch.labels, model.outputs)
    with np.errstate(all="ignore"):
        check = check_gradient(model.network, x, y, settings.l2 / len(split), seed=settings.seed)
    if not isfinite(check.relative_difference):
        raise InputError("The cost is too large to compute. Try a smaller λ or fewer layers.")
    # In a saturated network all derivatives are at rounding level, so their relative difference is meaningless.
    max_difference = max(abs(slope.backpropagation - slope.finite_difference) for slope in check.slopes)
    agrees = check.relative_difference < RELATIVE_TOLERANCE or max_difference < ABSOLUTE_TOLERANCE
    return GradientReport(agrees, check.relative_difference, len(batch), model.network.parameters.size, check.slopes)


def _check_network_size(layers: list[Layer], input_size: int) -> None:
    output_sizes = [prod(shape) for shape in trace_shapes(layers, input_size)[1:]]
    multiplications = [
        layer.fan_in * output_size
        for layer, output_size in zip(layers, output_sizes, strict=True)
        if isinstance(layer, WeightedLayer)
    ]
    stored_values = count_parameters(layers) + IMAGE_COUNT * sum(output_sizes)
    if stored_values > MAX_STORED_VALUES or len(multiplications) * sum(multiplications) > MAX_MULTIPLICATIONS:
        raise LimitError(
            "This network is too large to check in a few seconds. Backpropagation is the same at any size, "
            "so check one with fewer units."
        )
