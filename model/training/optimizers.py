"""Mini-batch optimizers. Each updates the network's parameters in place from its gradient."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.network import Network
from digitlab.model.network.parameters import split_by_layer

EPSILON = 1e-12  # Prevents 0/0, and keeps a dead unit's running sums from decaying to slow subnormal numbers.


def create_constant_schedule(learning_rate: float, steps: int) -> Callable[[int], float]:
    return lambda step: learning_rate


def create_one_cycle_schedule(learning_rate: float, steps: int) -> Callable[[int], float]:
    """η rises linearly to `learning_rate` in the first 15% of `steps`, then falls linearly to 0."""
    return lambda step: learning_rate * min(0.04 + 0.96 * (step / steps) / 0.15, (1 - step / steps) / 0.85)


SCHEDULES = {"constant": create_constant_schedule, "one_cycle": create_one_cycle_schedule}


@dataclass
class Optimizer(ABC):
    """`schedule` maps a step index to η. `momentum` applies to SGD and Muon, `beta1` and `beta2` to Adam and Muon."""

    network: Network
    schedule: Callable[[int], float]
    momentum: float = 0.0
    beta1: float = 0.8
    beta2: float = 0.95
    state: dict[str, Array] = field(default_factory=dict)  # Saved in checkpoints, so its keys must never change.

    @abstractmethod
    def step(self, step_index: int) -> None:
        """Update the parameters. `step_index` starts at 0. The gradient is overwritten as scratch space."""


@dataclass
class SGD(Optimizer):
    """w → w − η ∂C/∂w, and b → b − η ∂C/∂b. With momentum μ, each update adds μ times the previous update."""

    def __post_init__(self) -> None:
        self.state = {"velocity": np.zeros_like(self.network.gradient)} if self.momentum else {}

    def step(self, step_index: int) -> None:
        update = self.network.gradient
        update *= self.schedule(step_index)
        if self.momentum:
            velocity = self.state["velocity"]
            velocity *= self.momentum
            velocity += update + EPSILON
            update = velocity
        self.network.parameters -= update


@dataclass
class Adam(Optimizer):
    """θ ← θ − η m / √v, where m and v are running means of the gradient and of its square."""

    def __post_init__(self) -> None:
        self.state = {"mean": np.zeros_like(self.network.gradient), "square": np.zeros_like(self.network.gradient)}

    def step(self, step_index: int) -> None:
        self._apply_adam_update(step_index, slice(None))

    def _apply_adam_update(self, step_index: int, indices: slice) -> None:
        gradient = self.network.gradient[indices]
        mean, square = self.state["mean"][indices], self.state["square"][indices]
        # Both are stored as exponentially weighted sums. Dividing by the total weight gives bias-corrected means.
        mean_weight, square_weight = ((1 - beta ** (step_index + 1)) / (1 - beta) for beta in (self.beta1, self.beta2))
        gradient += EPSILON
        mean *= self.beta1
        mean += gradient
        square *= self.beta2
        square += np.square(gradient, out=gradient)
        update = np.sqrt(square, out=gradient)
        update += 1e-8
        np.divide(mean, update, out=update)
        update *= self.schedule(step_index) * sqrt(square_weight) / mean_weight
        self.network.parameters[indices] -= update


@dataclass
class Muon(Adam):
    """Adam for the biases and the last layer. Every other weight matrix is updated with its orthogonalized momentum,
    which gives rare directions equal weight and so needs fewer examples (Jordan et al., 2024).
    """

    NEWTON_SCHULZ_ITERATIONS = 3
    UPDATE_SCALE = 0.2  # Matches the magnitude of Adam's update.
    WEIGHT_DECAY = 0.1  # Orthogonalized updates never shrink, so the weights would grow without it.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.momentum_buffers = [
            weights for weights, _ in split_by_layer(self.network.weighted_layers, self.state["mean"])[:-1]
        ]

    def step(self, step_index: int) -> None:
        learning_rate = self.schedule(step_index)
        for layer, momentum in zip(self.network.weighted_layers[:-1], self.momentum_buffers, strict=True):
            layer.weight_gradient += EPSILON
            momentum *= self.momentum
            momentum += layer.weight_gradient
            direction = orthogonalize_matrix(
                layer.weight_gradient + self.momentum * momentum, self.NEWTON_SCHULZ_ITERATIONS
            )
            direction *= learning_rate * self.UPDATE_SCALE * sqrt(max(direction.shape))
            layer.weights *= 1 - learning_rate * self.WEIGHT_DECAY
            layer.weights -= direction
        self._apply_adam_update(step_index, slice(sum(momentum.size for momentum in self.momentum_buffers), None))


def orthogonalize_matrix(matrix: Array, iteration_count: int) -> Array:
    """Bring all singular values near 1, by Newton-Schulz iteration with Muon's coefficients."""
    if len(matrix) > len(matrix.T):
        return orthogonalize_matrix(matrix.T, iteration_count).T
    matrix = matrix / float(np.linalg.norm(matrix))
    for _ in range(iteration_count):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": SGD, "adam": Adam, "muon": Muon}
