"""A trace of one gradient descent step on one image, with all intermediate values. It runs on a copy of the model."""

from dataclasses import dataclass, replace
from math import ceil, isfinite, sqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import encode_one_hot
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.inspection.activations import (
    MAX_UNITS,
    LayerActivity,
    build_layer_activities,
    compute_layer_activations,
)
from digitlab.model.inspection.display import ImageRows, convert_to_heatmap, normalize_by_peak
from digitlab.model.inspection.main_layers import find_main_layer_spans, get_main_layer
from digitlab.model.interop.weights.limits import check_inference_cost
from digitlab.model.network.layers import Sigmoid
from digitlab.model.network.losses import LOSSES, LossName
from digitlab.model.network.network import Network
from digitlab.model.training.optimizers import SGD, create_constant_schedule

MAX_STEPS = 1000
MAX_PARAMETERS = 10_000_000
MAX_MULTIPLICATIONS = 2e9  # About a second of work. It applies to all steps together, and again to the test images.
MAX_TEST_IMAGES = 2000
MAX_UNIT_INPUTS = 1024


@dataclass(frozen=True)
class State:
    """`outputs` is the last layer's a, and `answer` the digit with the largest output."""

    cost: float
    answer: int
    outputs: list[float]


@dataclass(frozen=True)
class LayerNumbers:
    """`delta` is ∂C/∂b for each of the first 256 units, and `delta_size` is ‖δ‖.

    For a convolution, `delta` has the sum of δ over each feature map, and `z` and `a` are empty.
    """

    number: int
    activation: str
    z: list[float]
    a: list[float]
    delta: list[float]
    delta_size: float


@dataclass(frozen=True)
class UnitNumbers:
    """`slope` is σ′(z) and `dc_da` is ∂C/∂a. Each is null where it is not a factor of δ.

    `weights`, `inputs` and `gradient` cover the unit's first 1,024 weights. `steepest` is the index of the largest
    absolute gradient. The images arrange the same values in a square, normalized to [−1, 1].
    """

    layer: int
    unit: int
    bias: float
    slope: float | None
    dc_da: float | None
    weights: list[float]
    inputs: list[float]
    gradient: list[float]
    steepest: int
    weights_image: ImageRows
    gradient_image: ImageRows


@dataclass(frozen=True)
class Others:
    """For each digit: the count of MNIST test `images`, and of correct predictions `before` and `after` the steps."""

    images: list[int]
    before: list[int]
    after: list[int]


@dataclass(frozen=True)
class OneStep:
    """The values after `steps` steps, in the state `now`. `first` is the initial state, and `next` is one step later.

    `forward`, `backward` and `gradient` give the units and connections: a and w a, δ and w δ, and δ and δ a.
    """

    label: int
    loss: LossName
    learning_rate: float
    steps: int
    first: State
    now: State
    next: State
    layers: list[LayerNumbers]
    unit: UnitNumbers
    forward: list[LayerActivity]
    backward: list[LayerActivity]
    gradient: list[LayerActivity]
    others: Others | None


def trace_training_step(
    model: Model,
    image: Array,
    label: int,
    *,
    loss: LossName | None = None,
    learning_rate: float | None = None,
    steps: int = 0,
    until_right: bool = False,
    layer: int = 1,
    unit: int | None = None,
) -> OneStep:
    """Train for `steps` steps on `image`, of shape (side, side), and trace the following step.

    With `until_right`, training continues until the prediction is `label` or the step limit is reached. `layer`
    (1-based) and `unit` select the unit to describe. `unit` defaults to the one with the largest |δ|.
    """
    multiplications_per_image, max_steps = _check_limits(model, steps)
    parameters = model.network.parameters.astype(np.float64)  # In float32, a saturated unit's derivative rounds to 0.
    network = Network(model.network.layers, LOSSES[loss] if loss else model.network.loss, parameters)
    model_copy = replace(model, network=network)
    x, y = image.reshape(-1, 1), encode_one_hot(np.array([label]), model.outputs)
    if not learning_rate:
        activations = {layer_trace.activation for layer_trace in _BackpropagationTrace(model_copy, x, y).layers}
        learning_rate = 0.1 if activations == {"sigmoid"} else 0.01
    optimizer = SGD(network, create_constant_schedule(learning_rate, max_steps))

    def compute_state_and_gradient() -> State:
        """Return the current state, and leave its gradient in `network` for the next optimizer step."""
        z = network.backpropagate(x, y)
        if not isfinite(cost := network.compute_cost(z, y)) or np.abs(parameters).max() > 1e9:
            raise InputError(f"the weights diverged at {learning_rate:g}. Try a smaller value.", field="learning_rate")
        return State(cost, int(z[:DIGIT_COUNT].argmax()), network.loss.apply_activation(z)[:, 0].tolist())

    with np.errstate(all="ignore"):
        initial_state = state = compute_state_and_gradient()
        step_count = 0
        while step_count < steps or (until_right and state.answer != label and step_count < max_steps):
            optimizer.step(step_count)
            state = compute_state_and_gradient()
            step_count += 1
        trace = _BackpropagationTrace(model_copy, x, y)
        unit_trace = trace.describe_unit(layer, unit)
        forward = compute_layer_activations(model_copy, image)
        backward, gradient = trace.build_delta_activities(image)
        others = _compare_on_test_images(model, model_copy, multiplications_per_image) if step_count else None
        optimizer.step(step_count)
        return OneStep(
            label=label,
            loss=network.loss.name,
            learning_rate=learning_rate,
            steps=step_count,
            first=initial_state,
            now=state,
            next=compute_state_and_gradient(),
            layers=trace.layers,
            unit=unit_trace,
            forward=forward,
            backward=backward,
            gradient=gradient,
            others=others,
        )


class _BackpropagationTrace:
    """The values of one forward and one backward pass. For i > 0, `gradients[i]` is ∂C/∂`values[i]`."""

    def __init__(self, model: Model, x: Array, y: Array) -> None:
        self.model, self.network, self.y = model, model.network, y
        self.values, self.spans = self.network.forward(x), find_main_layer_spans(self.network.layers)
        backward_pass = self.network.backward(self.values, self.network.loss.compute_delta(self.values[-1], y))
        self.gradients = [x, *reversed([gradient for _, _, gradient in backward_pass])]
        self.deltas = [self.gradients[start + 1][..., 0] for start, _ in self.spans]
        self.layers = [self._describe_layer(number) for number in range(1, len(self.spans) + 1)]

    def _describe_layer(self, layer_number: int) -> LayerNumbers:
        (start, end), delta = self.spans[layer_number - 1], self.deltas[layer_number - 1]
        z, a, delta_norm = self.values[start + 1], self.values[end], float(np.linalg.norm(delta))
        activation = ", then ".join(layer.kind for layer in self.network.layers[start + 1 : end])
        if layer_number == len(self.spans):
            a, activation = self.network.loss.apply_activation(z), "softmax" if self._is_softmax else "sigmoid"
        if delta.ndim > 1:
            delta_per_map = delta.sum(axis=(0, 2))[:MAX_UNITS].tolist()
            return LayerNumbers(layer_number, activation, [], [], delta_per_map, delta_norm)
        zs, activations, deltas = (values[:MAX_UNITS].ravel().tolist() for values in (z, a, delta))
        return LayerNumbers(layer_number, activation, zs, activations, deltas, delta_norm)

    @property
    def _is_softmax(self) -> bool:
        return self.network.loss.name == "softmax_cross_entropy"

    def describe_unit(self, layer_number: int, unit: int | None) -> UnitNumbers:
        """Return the values of one unit. `network.gradient` must already hold the gradient for this image."""
        layer, layer_trace = get_main_layer(self.model, layer_number), self.layers[layer_number - 1]
        unit_count, is_dense = len(layer_trace.delta), bool(layer_trace.z)
        unit = int(np.abs(layer_trace.delta).argmax()) if unit is None else unit
        if not 0 <= unit < unit_count:
            raise InputError(
                f"must be between 0 and {unit_count - 1} in layer {layer_number}, got {unit}.", field="unit"
            )
        start, _ = self.spans[layer_number - 1]
        weights, gradient = layer.weights[unit, :MAX_UNIT_INPUTS], layer.weight_gradient[unit, :MAX_UNIT_INPUTS]
        derivative, dc_da = self._compute_delta_factors(layer_number, unit) if is_dense else (None, None)
        return UnitNumbers(
            layer=layer_number,
            unit=unit,
            bias=float(layer.biases[unit, 0]),
            slope=derivative,
            dc_da=dc_da,
            weights=weights.tolist(),
            inputs=self.values[start][:MAX_UNIT_INPUTS, 0].tolist() if is_dense else [],
            gradient=gradient.tolist(),
            steepest=int(np.abs(gradient).argmax()),
            weights_image=_convert_to_square_heatmap(weights),
            gradient_image=_convert_to_square_heatmap(gradient),
        )

    def _compute_delta_factors(self, layer_number: int, unit: int) -> tuple[float | None, float | None]:
        """Return σ′(z) and ∂C/∂a. A backward step multiplies by σ′(z), so backpropagating ones gives σ′(z) itself."""
        start, end = self.spans[layer_number - 1]
        z = self.values[start + 1]
        if layer_number < len(self.spans):
            derivative = np.ones_like(z)
            for index in reversed(range(start + 1, end)):
                derivative = self.network.layers[index].backward(self.values[index], self.values[index + 1], derivative)
            return float(derivative[unit, 0]), float(self.gradients[end][unit, 0])
        if self._is_softmax:
            return None, None
        a = self.network.loss.apply_activation(z)
        dc_da = float((a - self.y)[unit, 0]) if self.network.loss.name == "quadratic" else None
        return float(Sigmoid().backward(z, a, np.ones_like(z))[unit, 0]), dc_da

    def build_delta_activities(self, image: Array) -> tuple[list[LayerActivity], list[LayerActivity]]:
        """Return each layer's δ twice: with the connection strengths w δ, and with the weight gradients δ a."""
        layer_inputs = [self.values[0][:, 0], *(self.values[end][..., 0] for _, end in self.spans[:-1])]
        backward_factors, gradient_factors = [], []
        for layer, delta, a in zip(self.model.main_layers, self.deltas, layer_inputs, strict=True):
            delta_column = delta[:MAX_UNITS, None] if delta.ndim == 1 else np.zeros((1, 1))
            weights = layer.weights[:MAX_UNITS]
            source_mask = np.full_like(a, a is not layer_inputs[0])  # Input pixels have no δ.
            backward_factors.append((weights * delta_column, source_mask))
            gradient_factors.append((np.ones_like(weights) * delta_column, a))
        normalized_deltas = [normalize_by_peak(delta) for delta in self.deltas]
        return (
            build_layer_activities(self.model, image, normalized_deltas, backward_factors),
            build_layer_activities(self.model, image, normalized_deltas, gradient_factors),
        )


def _convert_to_square_heatmap(values: Array) -> ImageRows:
    """Arrange the vector `values` in the smallest square that holds it, padded with zeros."""
    side = ceil(sqrt(len(values)))
    return convert_to_heatmap(np.pad(values, (0, side * side - len(values))).reshape(side, side))


def _check_limits(model: Model, steps: int) -> tuple[int, int]:
    """Raise LimitError if `model` or `steps` is too large. Return the multiplications per image and the step limit."""
    multiplications_per_image = check_inference_cost(model.network.layers, model.shapes)
    parameter_count = model.network.parameters.size
    max_steps = int(min(MAX_STEPS, MAX_MULTIPLICATIONS / (multiplications_per_image + 10 * parameter_count)))
    if parameter_count > MAX_PARAMETERS:
        raise LimitError(
            f"This network is too large to step through: it has {parameter_count:,} parameters, "
            f"and the limit is {MAX_PARAMETERS:,}."
        )
    if steps > max_steps:
        raise LimitError(
            f"must be at most {max_steps:,} for this network, got {steps:,}. Start again with a larger learning rate.",
            field="steps",
        )
    return multiplications_per_image, max_steps


def _compare_on_test_images(original: Model, trained: Model, multiplications_per_image: int) -> Others:
    image_count = int(np.clip(2 * MAX_MULTIPLICATIONS / multiplications_per_image, 100, MAX_TEST_IMAGES))
    split = load_mnist_split("t10k")[:image_count]
    before = evaluate(original, split).confusion
    after = evaluate(replace(trained, network=trained.network.copy(np.float32)), split).confusion
    return Others(before.sum(axis=1).tolist(), before.diagonal().tolist(), after.diagonal().tolist())
