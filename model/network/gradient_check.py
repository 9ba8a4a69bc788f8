"""Compare backpropagation with finite differences, which need only the forward pass."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.network import Network
from digitlab.model.network.parameters import split_by_layer

# Small enough to rarely cross a non-differentiable point of ReLU or max pooling, and large enough for float64.
EPSILON = 1e-6


@dataclass(frozen=True)
class Slope:
    """∂C/∂θ for one parameter θ, computed by both methods. `layer` numbers the weighted layers from 1."""

    layer: int
    kind: Literal["weight", "bias"]
    index: int
    backpropagation: float
    finite_difference: float


@dataclass(frozen=True)
class GradientCheck:
    slopes: list[Slope]
    relative_difference: float


def check_gradient(
    network: Network, x: Array, y: Array, decay: float = 0.0, *, samples_per_layer: int = 4, seed: int = 0
) -> GradientCheck:
    """Compare the methods on the batch (x, y), for `samples_per_layer` weights and as many biases of each layer."""
    network, x = network.copy(np.float64), x.astype(np.float64)
    network.backpropagate(x, y, decay)

    def estimate_derivative(parameter_index: int) -> float:
        """Return the central difference (C(θ + ε) − C(θ − ε)) / 2ε."""
        original, costs = network.parameters[parameter_index], []
        for perturbation in (EPSILON, -EPSILON):
            network.parameters[parameter_index] = original + perturbation
            costs.append(network.compute_cost(network.forward(x)[-1], y, decay))
        network.parameters[parameter_index] = original
        return (costs[0] - costs[1]) / (2 * EPSILON)

    rng = np.random.default_rng(seed)
    slopes = []
    indices_by_layer = split_by_layer(network.weighted_layers, np.arange(network.parameters.size))
    for layer_number, (weight_indices, bias_indices) in enumerate(indices_by_layer, 1):
        for indices in (weight_indices, bias_indices):
            kind: Literal["weight", "bias"] = "weight" if indices is weight_indices else "bias"
            for index in np.sort(rng.choice(indices.size, min(samples_per_layer, indices.size), replace=False)):
                parameter_index = indices.flat[index]
                derivative, estimate = float(network.gradient[parameter_index]), estimate_derivative(parameter_index)
                slopes.append(Slope(layer_number, kind, int(index), derivative, estimate))
    analytic, numerical = np.array([(slope.backpropagation, slope.finite_difference) for slope in slopes]).T
    scale = np.linalg.norm(analytic + numerical)
    return GradientCheck(slopes, float(np.linalg.norm(analytic - numerical) / scale) if scale else 0.0)
