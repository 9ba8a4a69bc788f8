import io
import json

import numpy as np
import onnx
import pytest
import safetensors.numpy
import scipy.io
from scipy.special import expit

from digitlab.model.core.model_file import LAYER_CLASSES
from digitlab.model.core.pretrained import PRETRAINED_MODELS, load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.exporting import export_model, find_export_error
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

from .files import create_model_with_all_layers, import_model, load_digits

CONVOLUTIONS = [
    {"channels": 3, "size": 4, "stride": 2, "padding": 1, "pool": True},
    {"channels": 2, "size": 3, "pool": True},
]
UNTRAINED_SETTINGS = {
    "deep": {"preset": "nielsen", "sizes": [784, 12, 11, 10]},
    "shallow": {"preset": "nielsen", "sizes": [400, 10]},
    "relu": {"preset": "ng", "activation": "relu"},
    "softmax": {"preset": "ng", "loss": "softmax_cross_entropy"},
    "odd convolutions": {"preset": "nielsen", "convolutions": CONVOLUTIONS},
    "extra outputs": {"preset": "best", "convolutions": [], "activation": "sigmoid", "loss": "quadratic"},
}
MODELS = {name: load_pretrained_model(name) for name in PRETRAINED_MODELS}
MODELS |= {name: create_model(Settings(**settings)) for name, settings in UNTRAINED_SETTINGS.items()}
MODELS["imported"] = create_model_with_all_layers()
DENSE_MODEL_NAMES = ["ng", "nielsen", "deep", "shallow"]


def assert_outputs_match(model, outputs):
    expected = model.probabilities(load_digits().pixels(model.side))
    np.testing.assert_allclose(outputs / outputs.sum(axis=1, keepdims=True), expected, atol=1e-5, rtol=0)


def test_models_cover_every_layer_type():
    assert {type(layer) for model in MODELS.values() for layer in model.network.layers} == set(LAYER_CLASSES.values())


@pytest.mark.parametrize("name", MODELS)
def test_onnxruntime_gives_the_same_probabilities(name):
    content = export_model(model := MODELS[name], "onnx")
    onnx.checker.check_model(content, full_check=True)
    images = load_digits().pixels(model.side)[:, None]
    onnxruntime = pytest.importorskip("onnxruntime", reason="onnxruntime has no build for Python 3.15.")
    (outputs,) = onnxruntime.InferenceSession(content).run(None, {"pixels": images})
    np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-5)
    assert_outputs_match(model, outputs)


@pytest.mark.parametrize("name", DENSE_MODEL_NAMES)
def test_mat_export_follows_the_course_convention(name):
    exported = scipy.io.loadmat(io.BytesIO(export_model(model := MODELS[name], "mat")))
    a = np.array([image.ravel(order="F") for image in load_digits().pixels(model.side)])
    for number in range(1, len(model.network.weighted_layers) + 1):
        a = expit(np.hstack([np.ones((len(a), 1)), a]) @ exported[f"Theta{number}"].T)
    assert_outputs_match(model, a[:, [9, *range(9)]])


@pytest.mark.parametrize("name", DENSE_MODEL_NAMES)
def test_json_export_follows_the_network2_convention(name):
    exported = json.loads(export_model(model := MODELS[name], "json"))
    a = load_digits().pixels(model.side).reshape(-1, exported["sizes"][0]).T
    for weights, biases in zip(exported["weights"], exported["biases"], strict=True):
        a = expit(np.dot(weights, a) + biases)
    assert_outputs_match(model, a.T)
    assert exported["cost"] == ("CrossEntropyCost" if name == "ng" else "QuadraticCost")


def test_safetensors_export_loads_with_the_reference_library():
    exported = safetensors.numpy.load(export_model(model := MODELS["ng"], "safetensors"))
    hidden = expit(exported["1.weights"] @ load_digits().pixels(20).reshape(-1, 400).T + exported["1.biases"])
    assert_outputs_match(model, expit(exported["2.weights"] @ hidden + exported["2.biases"]).T)


@pytest.mark.parametrize(
    ("name", "format"),
    [(name, "safetensors") for name in MODELS]
    + [(name, format) for name in DENSE_MODEL_NAMES for format in ("mat", "json")],
)
def test_round_trip_preserves_layers_and_parameters(name, format):
    model, _ = import_model(export_model(MODELS[name], format), "file")
    assert model.network.layers == MODELS[name].network.layers
    np.testing.assert_array_equal(model.network.parameters, MODELS[name].network.parameters)


@pytest.mark.parametrize("format", ["mat", "json"])
@pytest.mark.parametrize(
    ("name", "message"),
    [("quick", "convolutions"), ("relu", "not sigmoid"), ("softmax", "softmax"), ("extra outputs", "non-digit")],
)
def test_incompatible_format_is_rejected_with_its_cause(name, message, format):
    assert message in find_export_error(MODELS[name], format)
    with pytest.raises(InputError, match=message):
        export_model(MODELS[name], format)
