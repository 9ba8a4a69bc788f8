from math import sqrt

import numpy as np
import pytest

from digitlab.model.errors import InputError
from digitlab.model.network.architecture import Stage, build_layers, initialize_weights, trace_shapes
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network

STAGES = [Stage(4, 5, padding=2, pool=True), Stage(6, 3, stride=2)]


def create_network(sizes, method="glorot", stages=()):
    network = Network(build_layers(sizes, "relu", stages), LOSSES["softmax_cross_entropy"])
    initialize_weights(network, method, np.random.default_rng(0))
    return network


@pytest.mark.parametrize(
    ("sizes", "parameter_count"),
    [([400, 25, 10], 10_285), ([784, 15, 10], 11_935), ([784, 10], 7_850), ([784, 30, 1, 20, 10], 23_831)],
)
def test_sizes_determine_parameter_count_and_output_shape(sizes, parameter_count):
    network = create_network(sizes)
    assert network.parameters.size == parameter_count
    assert network.forward(np.ones((sizes[0], 3), np.float32))[-1].shape == (10, 3)


def test_each_parameter_is_viewed_by_exactly_one_layer():
    network = Network(build_layers([784, 8, 10], "relu", STAGES), LOSSES["quadratic"])
    for layer in network.weighted_layers:
        layer.weights += 1
        layer.biases += 1
    assert (network.parameters == 1).all()


def test_copy_does_not_share_parameters():
    network = create_network([4, 3])
    network.copy().weighted_layers[0].weights[:] = 0
    assert network.weighted_layers[0].weights.all()


def test_batch_stays_float32_and_matches_single_examples():
    network = create_network([784, 8, 10], stages=STAGES)
    x = np.random.default_rng(0).random((784, 5), np.float32)
    values = network.forward(x)
    assert [value.shape[:-1] for value in values] == trace_shapes(network.layers, 784)
    assert {value.dtype for value in values} == {np.dtype(np.float32)}
    assert values[-1] == pytest.approx(np.hstack([network.forward(x[:, [i]])[-1] for i in range(5)]), abs=1e-5)


def test_glorot_initialization_is_uniform_within_its_limit():
    for layer, limit in zip(create_network([400, 25, 10]).weighted_layers, [sqrt(6 / 425), sqrt(6 / 35)], strict=True):
        assert 0.97 * limit < np.abs(layer.weights).max() <= limit
        assert layer.weights.std() == pytest.approx(limit / sqrt(3), rel=0.1)


def test_normal_initialization_is_standard_normal():
    layer = create_network([784, 1000, 10], "normal").weighted_layers[0]
    for values in (layer.weights, layer.biases):
        assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.1)


def test_convolutions_with_empty_output_raise_input_error():
    with pytest.raises(InputError, match="output of layer 4 is empty"):
        build_layers([400, 10], "relu", [Stage(4, 15), Stage(4, 7)])
