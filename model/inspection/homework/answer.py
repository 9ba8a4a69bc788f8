"""Parsing of a learner's file: the inputs of their code, and the cost and gradient that it computed."""

from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Literal

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError, LimitError
from digitlab.model.inspection.homework.variables import HomeworkVariables, format_shape
from digitlab.model.network.losses import LossName

MAX_MULTIPLICATIONS = 100_000_000  # Images × parameters. The 5,000 images of exercise 4 need half of this.
MAX_PARAMETERS = 1_000_000
MAX_LAYERS = 32

Order = Literal["F", "C"]  # NumPy's codes for column-major and row-major order.
ORDERS: tuple[Order, ...] = ("F", "C")
Gradient = list[Array]


@dataclass(frozen=True)
class Answer:
    """`thetas` and each gradient have one (units, 1 + inputs) matrix per layer, with the biases in column 0.

    `gradients` has the learner's gradient under each valid unrolling order, and `misordered_gradients` under the
    other orders. Their code may have used any of `candidate_losses` and any of `candidate_targets`. `x` has shape
    (inputs, images), and each target matrix (outputs, images).
    """

    is_ng: bool
    thetas: list[Array]
    x: Array
    candidate_targets: list[Array]
    l2: float | None
    cost: float | None
    gradients: list[Gradient]
    misordered_gradients: list[Gradient]

    @property
    def candidate_losses(self) -> tuple[LossName, ...]:
        if self.is_ng:
            return ("sigmoid_cross_entropy",)
        return ("quadratic", "sigmoid_cross_entropy", "softmax_cross_entropy")


def read_answer(file: IO[bytes]) -> Answer:
    variables = HomeworkVariables(file)
    is_ng = bool(variables.get_layer_arrays("Theta"))
    thetas, gradient = _read_ng_layers(variables) if is_ng else _read_nielsen_layers(variables)
    x = _orient_images(variables.require_array("X"), thetas, is_ng)
    targets = _infer_targets(variables.require_array("y"), len(thetas[-1]), x.shape[1], is_ng, variables.is_numpy)
    if is_ng:
        gradients, misordered_gradients = _read_ng_gradients(variables, thetas, gradient)
    else:
        gradients, misordered_gradients = [gradient] if gradient else [], []
    l2, cost = variables.get_scalar("lambda"), variables.get_scalar("J")
    if cost is None and not gradients:
        names = "grad, or Theta1_grad, Theta2_grad, ..." if is_ng else "nabla_w1, nabla_b1, ..."
        raise InputError(f"The file has the problem, but no answer. Save your J with it, and your gradient as {names}")
    if not all(np.abs(array).max() < 1e15 for array in (*thetas, x, np.array(l2 or 0))):
        raise InputError(
            "The weights, X or lambda contain NaN or a magnitude of 1e15 or more, so there is no reference solution."
        )
    return Answer(is_ng, thetas, x, targets, l2, cost, gradients, misordered_gradients)


def _read_ng_layers(variables: HomeworkVariables) -> tuple[list[Array], Gradient]:
    """Return Theta1, Theta2, ... and their gradients, which are [] if the file has none."""
    thetas = variables.get_layer_arrays("Theta")
    _validate_thetas([*thetas.values()])
    return [*thetas.values()], variables.get_layer_arrays_like("Theta_grad", thetas, "Theta{}_grad")


def _read_nielsen_layers(variables: HomeworkVariables) -> tuple[list[Array], Gradient]:
    """Return w1, b1, w2, b2, ... as Θ matrices, and their gradients, which are [] if the file has none."""
    if not (weights := variables.get_layer_arrays("w")) or any(w.ndim != 2 for w in weights.values()):
        raise InputError("The file has no weights. Save the matrices as Theta1, Theta2, ... or as w1, b1, w2, b2, ...")
    bias_sizes = {number: b.size for number, b in variables.get_layer_arrays("b").items()}
    # Transposed weights have shape (inputs, units), as in z = x w + b.
    is_transposed = any(len(w) != bias_sizes.get(number) for number, w in weights.items()) or any(
        len(w) != next_w.shape[1] for w, next_w in pairwise(weights.values())
    )
    zero_biases = {number: np.zeros((w.shape[is_transposed], 1)) for number, w in weights.items()}
    biases = variables.get_layer_arrays_like("b", zero_biases, "b{}")
    nabla_b = variables.get_layer_arrays_like("nabla_b", zero_biases, "nabla_b{}")
    nabla_w = variables.get_layer_arrays_like("nabla_w", weights, "nabla_w{}")
    if not biases or bool(nabla_w) != bool(nabla_b):
        raise InputError("Save the biases and their gradients too, as b1, nabla_b1, ... beside w1, nabla_w1, ...")

    def prepend_biases(bias_columns: list[Array], matrices: list[Array]) -> list[Array]:
        return [np.hstack([b, w.T if is_transposed else w]) for b, w in zip(bias_columns, matrices, strict=True)]

    thetas = prepend_biases(biases, [*weights.values()])
    _validate_thetas(thetas)
    return thetas, prepend_biases(nabla_b, nabla_w)


def _validate_thetas(thetas: list[Array]) -> None:
    parameter_count = sum(theta.size for theta in thetas)
    if len(thetas) > MAX_LAYERS or parameter_count > MAX_PARAMETERS:
        raise LimitError(
            f"The limit for homework is {MAX_LAYERS} layers and {MAX_PARAMETERS:,} parameters, "
            f"got {len(thetas)} and {parameter_count:,}."
        )
    if any(theta.ndim != 2 or theta.shape[1] < 2 for theta in thetas):
        raise InputError("Each layer's weights must be a matrix with one row for each unit.")
    for layer_number, (previous_theta, theta) in enumerate(pairwise(thetas), 2):
        if theta.shape[1] != len(previous_theta) + 1:
            raise InputError(
                f"The shapes do not chain: layer {layer_number} takes {theta.shape[1] - 1} inputs plus its bias, "
                f"but the previous layer has {len(previous_theta)} units."
            )


def _orient_images(images: Array, thetas: list[Array], is_ng: bool) -> Array:
    """Return `images` as (inputs, images).

    Ng's convention is one image per row, often with a leading column of ones. Nielsen's is one image per column.
    """
    input_size = thetas[0].shape[1] - 1
    matrix = images.reshape(len(images) if images.ndim > 1 else 1, -1)
    for x in (matrix.T, matrix) if is_ng or images.ndim > 2 else (matrix, matrix.T):
        if len(x) == input_size or (len(x) == input_size + 1 and (x[0] == 1).all()):
            if x.shape[1] * sum(theta.size for theta in thetas) > MAX_MULTIPLICATIONS:
                raise LimitError(f"{x.shape[1]:,} images are too many to check. A dozen show any mistake.")
            return x[-input_size:]
    raise InputError(f"X is {format_shape(images)}, but the first layer takes {input_size} values for each image.")


def _infer_targets(y: Array, output_count: int, image_count: int, is_ng: bool, is_numpy: bool) -> list[Array]:
    """Return each (outputs, images) matrix that `y` can encode. Labels are 1-based in the course, 0-based in NumPy."""
    if y.size == output_count * image_count and y.min() >= 0 and y.max() <= 1:
        from_rows, from_columns = y.reshape(image_count, output_count).T, y.reshape(output_count, image_count)
        if output_count == image_count:
            return [from_columns, from_rows]
        return [from_rows if len(y) == image_count else from_columns]
    labels = y.ravel()
    is_in_range = np.isin(labels, range(output_count + 1)).all()
    if len(labels) != image_count or not is_in_range or np.ptp(labels) == output_count:
        raise InputError(
            f"y must contain a label for each of the {image_count:,} images, "
            f"from 1 to {output_count} or from 0 to {output_count - 1}."
        )
    if labels.max() == output_count:
        index_bases = [1]
    elif labels.min() == 0:
        index_bases = [0, 1] if is_ng and not is_numpy else [0]  # In Octave, label 0 may denote the last output.
    else:
        index_bases = ([0, 1] if is_numpy else [1]) if is_ng else [0]
    outputs = np.arange(output_count)[:, None]
    return [(outputs == (labels - base) % output_count).astype(np.float64) for base in index_bases]


def _read_ng_gradients(
    variables: HomeworkVariables, thetas: list[Array], matrices: Gradient
) -> tuple[list[Gradient], list[Gradient]]:
    """Return the gradient under each valid unrolling order, and under each other order.

    The gradient is the vector `grad`, or else `matrices`. The valid order is that of `nn_params`. Without `nn_params`,
    it is column-major in a .mat file, and both orders are valid in a .npz file.
    """
    vector, parameters = variables.get_array("grad"), variables.get_array("nn_params")
    parameter_count = sum(theta.size for theta in thetas)
    if vector is None or (matrices and vector.size != parameter_count):
        misordered = [
            [matrix.ravel(unroll_order).reshape(matrix.shape, order=reshape_order) for matrix in matrices]
            for unroll_order, reshape_order in (ORDERS, ORDERS[::-1])
        ]
        return ([matrices], misordered) if matrices else ([], [])
    if vector.size != parameter_count:
        raise InputError(f"grad must have one value for each of {parameter_count:,} parameters, got {vector.size:,}.")

    def split_into_layers(unrolled: Array, order: Order, layer_step: int) -> list[Array]:
        """A `layer_step` of −1 means that `unrolled` starts with the last layer."""
        ordered_thetas = thetas[::layer_step]
        parts = np.split(unrolled.ravel(), np.cumsum([theta.size for theta in ordered_thetas])[:-1])
        layers = [part.reshape(theta.shape, order=order) for part, theta in zip(parts, ordered_thetas, strict=True)]
        return layers[::layer_step]

    layouts, valid_layouts = [(order, layer_step) for layer_step in (1, -1) for order in ORDERS], []
    if parameters is not None and parameters.size == parameter_count:
        valid_layouts = [
            layout
            for layout in layouts
            if all(map(np.allclose, split_into_layers(parameters, *layout), thetas, strict=True))
        ]
    valid_layouts = valid_layouts or layouts[: 2 if variables.is_numpy else 1]
    return (
        [split_into_layers(vector, *layout) for layout in valid_layouts],
        [split_into_layers(vector, *layout) for layout in layouts if layout not in valid_layouts],
    )
