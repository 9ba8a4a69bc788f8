import numpy as np
import pytest

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import encode_one_hot
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.inspection.one_step import trace_training_step
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

from ..interop.files import create_model_with_all_layers

MODELS = {name: load_pretrained_model(name) for name in ("ng", "nielsen", "quick")} | {
    "deep": create_model(Settings(preset="ng", sizes=[784, 9, 8, 7, 10], activation="tanh")),
    "imported": create_model_with_all_layers(),
}


def load_seven(model):
    return load_mnist_split("t10k")[:1].pixels(model.side)[0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", MODELS)
def test_traced_gradients_match_finite_differences(name, loss):
    model = MODELS[name]
    image = load_seven(model) + np.random.default_rng(0).uniform(0, 0.01, (model.side,) * 2)  # No ties in pooling.
    network = Network(model.network.layers, LOSSES[loss], model.network.parameters.astype(float))
    layers = [
        layer
        for layer, original in zip(network.weighted_layers, model.network.weighted_layers, strict=True)
        if any(original is main_layer for main_layer in model.main_layers)
    ]

    def compute_cost():
        return network.compute_cost(
            network.forward(image.reshape(-1, 1))[-1], encode_one_hot(np.array([3]), model.outputs)
        )

    def estimate_derivative(parameters, index):
        costs, original = [], parameters[index]
        for parameters[index] in (original + 1e-6, original - 1e-6, original):
            costs.append(compute_cost())
        return pytest.approx((costs[0] - costs[1]) / 2e-6, rel=1e-4, abs=1e-8)

    for number, layer in enumerate(layers, 1):
        step = trace_training_step(model, image, 3, loss=loss, layer=number)
        unit, layer_trace = step.unit, step.layers[number - 1]
        delta = layer_trace.delta[unit.unit]
        assert step.now.cost == pytest.approx(compute_cost())
        assert delta == estimate_derivative(layer.biases, (unit.unit, 0))
        assert unit.gradient[unit.steepest] == estimate_derivative(layer.weights, (unit.unit, unit.steepest))
        if layer_trace.z:
            assert unit.gradient == pytest.approx(delta * np.array(unit.inputs))
        if layer_trace.z and layer.fan_in == len(unit.inputs):
            assert layer_trace.z[unit.unit] == pytest.approx(np.dot(unit.weights, unit.inputs) + unit.bias)
        if unit.dc_da is not None:
            assert unit.dc_da * unit.slope == pytest.approx(delta)


def test_hidden_unit_gradient_is_the_input_times_its_delta():
    step = trace_training_step(model := MODELS["nielsen"], load_seven(model), 3)
    sign = np.sign(step.layers[0].delta[step.unit.unit])
    assert np.array(step.unit.gradient_image) == pytest.approx(sign * load_seven(model), abs=0.006)


def test_steps_train_a_copy_until_correct_and_lower_test_accuracy():
    model = MODELS["nielsen"]
    original_parameters = model.network.parameters.copy()
    first, second = (
        trace_training_step(model, load_seven(model), 3, loss="sigmoid_cross_entropy", steps=steps) for steps in (0, 1)
    )
    assert (second.first, second.now, first.others) == (first.now, first.next, None)
    assert second.unit.bias != first.unit.bias
    assert second.now.cost < first.now.cost
    converged = trace_training_step(model, load_seven(model), 3, loss="sigmoid_cross_entropy", until_right=True)
    one_step_earlier = trace_training_step(
        model, load_seven(model), 3, loss="sigmoid_cross_entropy", steps=converged.steps - 1
    )
    assert (one_step_earlier.now.answer != 3, converged.now.answer) == (True, 3)
    assert converged.others.after[7] < converged.others.before[7] <= converged.others.images[7]
    assert np.array_equal(model.network.parameters, original_parameters)


def test_a_saturated_output_learns_slowly_under_the_quadratic_cost():
    model = MODELS["nielsen"]
    quadratic, cross_entropy = (
        trace_training_step(model, load_seven(model), 1, loss=loss, until_right=True) for loss in [*LOSSES][:2]
    )
    assert quadratic.steps > 20 * cross_entropy.steps


def test_convolution_has_a_delta_for_each_feature_map():
    step = trace_training_step(model := MODELS["quick"], load_seven(model), 3)
    assert [np.shape(layer.maps) for layer in step.backward[1:3]] == [(16, 12, 12), (32, 4, 4)]
    assert np.abs(step.backward[1].maps).max() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"layer": 5}, "layers 1 to 4"), ({"unit": 16}, "between 0 and 15"), ({"learning_rate": 1e300}, "diverged")],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        trace_training_step(model := MODELS["quick"], load_seven(model), 3, **options)
