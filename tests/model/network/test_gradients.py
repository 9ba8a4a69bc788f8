"""Backpropagation against finite differences computed independently of gradient_check.py."""

import numpy as np
import pytest
from scipy.special import expit

from digitlab.model.network.architecture import Stage, build_layers
from digitlab.model.network.gradient_check import check_gradient
from digitlab.model.network.layers import Sigmoid
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.network.parameters import count_parameters, split_by_layer

from ..interop.files import create_model_with_all_layers

ARCHITECTURES = {
    "no hidden layer": ([6, 3], "sigmoid", []),
    "sigmoid": ([6, 4, 3], "sigmoid", []),
    "deep relu": ([6, 5, 1, 4, 3], "relu", []),
    "convolution": ([36, 3], "sigmoid", [Stage(2, 3), Stage(3, 2)]),
    "strides": ([100, 3], "relu", [Stage(2, 2, stride=1), Stage(2, 4, stride=3)]),
    "padding": ([25, 3], "relu", [Stage(2, 3, padding=1), Stage(2, 3, stride=2, padding=2)]),
    "pooling of an odd side": ([81, 4, 3], "relu", [Stage(2, 3, pool=True), Stage(2, 2, padding=1, pool=True)]),
}


def create_network_and_batch(sizes, activation, stages, loss="softmax_cross_entropy"):
    rng = np.random.default_rng(1)
    layers = build_layers(sizes, activation, stages)
    network = Network(layers, LOSSES[loss], rng.normal(0.1, 0.4, count_parameters(layers)))
    return network, rng.random((sizes[0], 5)), np.eye(sizes[-1])[:, rng.integers(sizes[-1], size=5)]


def estimate_gradient(network, x, y, decay):
    def compute_cost(parameters):
        perturbed = Network(network.layers, network.loss, parameters)
        return perturbed.compute_cost(perturbed.forward(x)[-1], y, decay)

    offsets = 1e-6 * np.eye(network.parameters.size)
    return (
        np.array(
            [
                compute_cost(network.parameters + offset) - compute_cost(network.parameters - offset)
                for offset in offsets
            ]
        )
        / 2e-6
    )


@pytest.mark.parametrize("decay", [0, 0.3])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_parameter_gradient_matches_finite_differences(name, loss, decay):
    network, x, y = create_network_and_batch(*ARCHITECTURES[name], loss)
    network.backpropagate(x, y, decay)
    assert all(layer.bias_gradient.any() for layer in network.weighted_layers)
    assert network.gradient == pytest.approx(estimate_gradient(network, x, y, decay), abs=1e-7)
    assert check_gradient(network, x, y, decay).relative_difference < 1e-6


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_with_smoothed_labels_matches_finite_differences(loss):
    network, x, y = create_network_and_batch(*ARCHITECTURES["sigmoid"], loss)
    y = 0.7 * y + 0.1
    network.backpropagate(x, y)
    assert network.gradient == pytest.approx(estimate_gradient(network, x, y, 0), abs=1e-7)


def test_extra_layers_parameter_and_input_gradients_match_finite_differences():
    network, rng = create_model_with_all_layers().network.copy(np.float64), np.random.default_rng(0)
    x, y, offset = rng.random((784, 3)), np.eye(10)[:, :3], 1e-6 * rng.standard_normal((784, 3))
    network.backpropagate(x, y, 0.1)
    assert network.gradient == pytest.approx(estimate_gradient(network, x, y, 0.1), abs=1e-7)
    assert check_gradient(network, x, y).relative_difference < 1e-6
    input_gradient = network.compute_input_gradient(
        values := network.forward(x), network.loss.compute_delta(values[-1], y)
    )
    loss_plus, loss_minus = (network.loss.compute_total(network.forward(x + sign * offset)[-1], y) for sign in (1, -1))
    assert np.sum(input_gradient * offset) == pytest.approx((loss_plus - loss_minus) / 2, rel=1e-4)


def test_gradient_with_tied_pooling_windows_matches_finite_differences():
    network, x, y = create_network_and_batch([36, 3], "sigmoid", [Stage(2, 3, pool=True)])
    network.backpropagate(0 * x, y)
    assert network.gradient == pytest.approx(estimate_gradient(network, 0 * x, y, 0), abs=1e-7)


def test_l2_penalizes_weights_but_not_biases():
    network, x, y = create_network_and_batch(*ARCHITECTURES["convolution"])
    z, unpenalized_gradient = network.backpropagate(x, y), network.gradient.copy()
    network.backpropagate(x, y, 0.5)
    for layer, (weights, biases) in zip(
        network.weighted_layers,
        split_by_layer(network.weighted_layers, network.gradient - unpenalized_gradient),
        strict=True,
    ):
        assert weights == pytest.approx(0.5 * layer.weights)
        assert not biases.any()
    sum_of_squares = sum(np.sum(layer.weights**2) for layer in network.weighted_layers)
    assert network.compute_cost(z, y, 0.5) - network.compute_cost(z, y) == pytest.approx(0.25 * sum_of_squares)


def test_gradient_check_covers_each_layer_without_modifying_parameters():
    network, x, y = create_network_and_batch(*ARCHITECTURES["convolution"])
    original = network.parameters.copy()
    covered = {(slope.layer, slope.kind) for slope in check_gradient(network, x, y).slopes}
    assert covered == {(layer, kind) for layer in (1, 2, 3) for kind in ("weight", "bias")}
    assert np.array_equal(network.parameters, original)


def test_gradient_check_detects_a_wrong_derivative(monkeypatch):
    monkeypatch.setattr(Sigmoid, "backward", lambda self, z, a, dc_da: dc_da * a)
    assert check_gradient(*create_network_and_batch(*ARCHITECTURES["sigmoid"])).relative_difference > 1e-2


def test_backward_yields_the_deltas_of_bp1_and_bp2():
    rng = np.random.default_rng(0)
    network = Network(build_layers([4, 3, 2]), LOSSES["quadratic"], rng.standard_normal(23))
    values, y = network.forward(rng.random((4, 1))), np.array([[0], [1]])
    steps = network.backward(values, network.loss.compute_delta(values[-1], y))
    output_delta, hidden_delta = (delta for layer, _, delta in steps if layer in network.weighted_layers)
    a2, a3 = expit(values[1]), expit(values[3])
    assert output_delta == pytest.approx((a3 - y) * a3 * (1 - a3))
    assert hidden_delta == pytest.approx(network.weighted_layers[1].weights.T @ output_delta * a2 * (1 - a2))
