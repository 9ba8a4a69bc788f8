"""Each layer against SciPy or a direct formula. Maps are (rows, channels, columns, examples)."""

from itertools import product

import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import expit

from digitlab.model.network.convolution import Convolution, Flatten, Unflatten
from digitlab.model.network.layers import Dense, ReLU, Sigmoid
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.network.parameters import count_parameters
from digitlab.model.network.pooling import MaxPool

GEOMETRIES = [
    (size, stride, padding)
    for size, stride, padding in product((1, 2, 3, 5), (1, 2, 3), (0, 1, 4))
    if stride <= size and padding < size
]


def sample_normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def attach_random_weights(layer):
    return Network([layer], LOSSES["quadratic"], sample_normal(count_parameters([layer]))).layers[0]


def test_dense_is_weights_times_input_plus_bias():
    layer, a = attach_random_weights(Dense(4, 3)), sample_normal(4, 5)
    assert layer.forward(a) == pytest.approx(np.einsum("oi,im->om", layer.weights, a) + layer.biases)


@pytest.mark.parametrize("side", [7, 8])
@pytest.mark.parametrize(("size", "stride", "padding"), GEOMETRIES)
def test_convolution_matches_scipy(size, stride, padding, side):
    layer, a = attach_random_weights(Convolution(2, 3, size, stride, padding)), sample_normal(side, 2, side, 4)
    z = layer.forward(a)
    assert z.shape[:-1] == layer.get_output_shape(a.shape[:-1])
    for channel, example in product(range(3), range(4)):
        image = np.pad(a[..., example].swapaxes(1, 2), [(padding, padding)] * 2 + [(0, 0)])
        expected = correlate(image, layer.kernels[channel], "valid")[::stride, ::stride, 0] + layer.biases[channel]
        assert z[:, channel, :, example] == pytest.approx(expected)


@pytest.mark.parametrize("side", [7, 8])
@pytest.mark.parametrize(("size", "stride", "padding"), GEOMETRIES)
def test_convolution_backward_is_the_transpose_of_forward(size, stride, padding, side):
    """⟨W a, dz⟩ = ⟨a, Wᵀ dz⟩ = ⟨W, ∂C/∂W⟩"""
    layer, a = attach_random_weights(Convolution(2, 3, size, stride, padding)), sample_normal(side, 2, side, 4)
    layer.biases[:] = 0
    z = layer.forward(a)
    dz = sample_normal(*z.shape)
    layer.compute_gradient(a, dz)
    assert np.vdot(a, layer.backward(a, z, dz)) == pytest.approx(np.vdot(z, dz))
    assert np.vdot(layer.weights, layer.weight_gradient) == pytest.approx(np.vdot(z, dz))
    assert layer.bias_gradient.ravel() == pytest.approx(dz.sum(axis=(0, 2, 3)))


@pytest.mark.parametrize("side", [4, 5])
def test_max_pool_returns_the_maximum_of_each_window(side):
    a = sample_normal(side, 3, side, 2)
    assert np.array_equal(MaxPool().forward(a), a[:4, :, :4].reshape(2, 2, 3, 2, 2, 2).max(axis=(1, 4)))


def test_max_pool_routes_the_gradient_to_one_input_in_a_tie():
    a = np.random.default_rng(0).integers(2, size=(7, 3, 7, 5)).astype(float)
    z = MaxPool().forward(a)
    dz = sample_normal(*z.shape)
    da = MaxPool().backward(a, z, dz)
    windows = da[:6, :, :6].reshape(3, 2, 3, 3, 2, 5)
    assert windows.sum(axis=(1, 4)) == pytest.approx(dz)
    assert np.count_nonzero(da) == dz.size
    assert np.vdot(da, a) == pytest.approx(np.vdot(dz, z))


def test_unflatten_and_flatten_are_row_major():
    x = sample_normal(9, 2)
    maps = Unflatten(3).forward(x)
    assert maps[1, 0, 2, 1] == x[5, 1]
    assert np.array_equal(Flatten().forward(maps), x)


@pytest.mark.parametrize(("layer", "reference"), [(Sigmoid(), expit), (ReLU(), lambda a: a.clip(0))])
def test_activations_match_reference_and_stay_finite_for_huge_inputs(layer, reference):
    a = np.array([[-1e38, -1e4, -3, 0, 0.5, 100, 1e38]], np.float32)
    with np.errstate(all="raise"):
        z = layer.forward(a)
        assert np.isfinite(layer.backward(a, z, np.ones_like(a))).all()
    assert z.dtype == np.float32
    assert z == pytest.approx(reference(a), abs=1e-7)
