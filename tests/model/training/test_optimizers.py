import numpy as np
import pytest

from digitlab.model.network.architecture import build_layers
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.training.optimizers import (
    OPTIMIZERS,
    SGD,
    Adam,
    create_constant_schedule,
    create_one_cycle_schedule,
)


def create_zero_network():
    return Network(build_layers([6, 4, 3]), LOSSES["quadratic"])


def test_one_cycle_rises_to_the_learning_rate_and_falls_to_zero():
    learning_rates = np.array([create_one_cycle_schedule(1, 1000)(step) for step in range(1001)])
    peak_index = learning_rates.argmax()
    assert 0 < learning_rates[0] < 0.5
    assert (learning_rates[peak_index], learning_rates[-1]) == pytest.approx((1, 0), abs=0.01)
    assert (np.diff(learning_rates[: peak_index + 1]) > 0).all()
    assert (np.diff(learning_rates[peak_index:]) <= 0).all()


def test_adam_matches_the_reference_formulas():
    network = create_zero_network()
    beta1, beta2, schedule = 0.9, 0.999, create_one_cycle_schedule(0.1, 20)
    adam, expected, mean, square = Adam(network, schedule, beta1=beta1, beta2=beta2), 0, 0, 0
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(20, network.gradient.size))):
        network.gradient[:] = gradient
        adam.step(step)
        mean, square = beta1 * mean + (1 - beta1) * gradient, beta2 * square + (1 - beta2) * gradient**2
        direction = mean / (1 - beta1 ** (step + 1)) / np.sqrt(square / (1 - beta2 ** (step + 1)))
        expected -= schedule(step) * direction
    assert network.parameters == pytest.approx(expected, abs=1e-5)


def test_sgd_momentum_matches_the_reference_formula():
    network = create_zero_network()
    sgd, expected, velocity = SGD(network, create_constant_schedule(0.1, 20), momentum=0.9), 0, 0
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(20, network.gradient.size))):
        network.gradient[:] = gradient
        sgd.step(step)
        velocity = 0.9 * velocity - 0.1 * gradient
        expected += velocity
    assert network.parameters == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_zero_gradient_gives_no_nan(name):
    network = create_zero_network()
    OPTIMIZERS[name](network, create_constant_schedule(0.01, 10), momentum=0.5).step(0)
    assert network.parameters == pytest.approx(0, abs=0.01)
