import json

import numpy as np
import pytest
import safetensors.numpy

from digitlab.model.core import model_file
from digitlab.model.core.model import Model
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import ELU, BatchNorm, LeakyReLU, Rescale, Tanh, UnitLength
from digitlab.model.network.layers import Dense, ReLU, Sigmoid
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.network.pooling import AveragePool, MaxPool

from ..interop.files import import_model

NG = load_pretrained_model("ng")


def encode_modified_ng(tensors=None, **overrides):
    content = model_file.encode_model(NG)
    metadata = {key: json.dumps(value) for key, value in (model_file.decode_network(content)[1] | overrides).items()}
    return safetensors.numpy.save(safetensors.numpy.load(content) | (tensors or {}), metadata)


def encode_layers(*layers):
    return model_file.encode_model(Model(Network(layers, LOSSES["quadratic"]), 28))


def test_model_metadata_round_trips():
    model = model_file.decode_model(model_file.encode_model(NG))
    assert (model.side, model.name, model.settings, model.scores) == (NG.side, NG.name, NG.settings, NG.scores)


def test_classes_round_trip_and_default_to_those_of_release_0_1():
    classes = (*NG.classes, "arrow")
    network = Network([Dense(784, 11)], LOSSES["softmax_cross_entropy"])
    network.weighted_layers[0].biases[10] = 9
    model = model_file.decode_model(model_file.encode_model(Model(network, 28, classes=classes)))
    assert model.classes == classes
    assert model.classify(np.ones((1, 28, 28), np.float32))[1] < 0.01
    without_classes = model_file.encode_network(
        load_pretrained_model("best").network, side=28, name="", settings={}, scores={}
    )
    assert model_file.decode_model(without_classes).other_classes == ("no digit", "several digits")


def test_network_round_trips_without_model_metadata():
    network = Network([Convolution(3, 4, 3, padding=1), ReLU(), Convolution(4, 1, 1)], LOSSES["quadratic"])
    network.parameters[:] = np.arange(network.parameters.size)
    decoded, metadata = model_file.decode_network(model_file.encode_network(network, purpose="ink"))
    assert (decoded.layers, metadata["purpose"]) == (network.layers, "ink")
    np.testing.assert_array_equal(decoded.parameters, network.parameters)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (encode_modified_ng()[:-1], "cut short"),
        (encode_modified_ng(format_version=3, layers="anything"), "newer digitlab"),
        (safetensors.numpy.save({"fc.weight": np.ones(3)}), "damaged"),
        (encode_modified_ng({"2.biases": np.full((10, 1), np.nan)}), "Layer 2 has NaN"),
        (encode_modified_ng(layers=[{"kind": "dense", "inputs": 10**9, "outputs": 10**9}]), "shapes"),
        (encode_modified_ng(layers=[{"kind": "attention"}]), "damaged"),
        (encode_modified_ng(layers=[{"kind": "sigmoid", "unknown": 1}]), "damaged"),
        (encode_modified_ng(side=28), "do not chain"),
        (encode_modified_ng(classes=list("1234567890")), "not the digits 0 to 9"),
        (encode_modified_ng(classes=list("0123456789X")), "an output per class"),
        (encode_modified_ng(side=32), "not for digits"),
        (encode_modified_ng(scores=[1]), "damaged"),
        (encode_layers(Dense(784, 3)), "not for digits"),
        (encode_layers(Dense(784, 5), Dense(6, 10)), "do not chain"),
        (encode_layers(Unflatten(28), Convolution(2, 1, 28), Flatten(), Dense(1, 10)), "do not chain"),
        (encode_layers(MaxPool(), Dense(784, 10)), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_raises_input_error(content, message):
    with pytest.raises(InputError, match=message):
        model_file.decode_model(content)


def test_import_rejects_a_small_file_with_huge_activations():
    expanding_layers = [Convolution(1, 1, 28, padding=27)] * 40
    content = encode_layers(Unflatten(28), *expanding_layers, *[MaxPool()] * 10, Flatten(), Dense(1, 10))
    with pytest.raises(LimitError, match="too large"):
        import_model(content, "small.safetensors")


def test_import_recomputes_scores_and_drops_invalid_settings():
    false_scores = {"test_accuracy": 1, "test_images": 3, "mnist_accuracy": 1, "cost": np.nan}
    model, _ = import_model(encode_modified_ng(scores=false_scores, settings={"epochs": "many"}), "f")
    expected_scores = dict.fromkeys(("test_accuracy", "mnist_accuracy"), pytest.approx(NG.scores["test_accuracy"]))
    assert (model.scores, model.settings) == (expected_scores, {})


WINDOW = {"size": 3, "stride": 2, "before": 0, "after": 1}
STORED_LAYERS = [
    (Dense(inputs=4, outputs=3), {"kind": "dense", "inputs": 4, "outputs": 3}),
    (Sigmoid(), {"kind": "sigmoid"}),
    (ReLU(), {"kind": "relu"}),
    (
        Convolution(inputs=4, outputs=5, size=3, stride=2, padding=1),
        {"kind": "convolution", "inputs": 4, "outputs": 5, "size": 3, "stride": 2, "padding": 1},
    ),
    (Unflatten(side=28), {"kind": "unflatten", "side": 28}),
    (Flatten(), {"kind": "flatten"}),
    (MaxPool(size=3, stride=2, before=0, after=1), {"kind": "maxpool", **WINDOW}),
    (AveragePool(size=3, stride=2, before=0, after=1), {"kind": "averagepool", **WINDOW}),
    (Pad(before=1, after=2), {"kind": "pad", "before": 1, "after": 2}),
    (Tanh(), {"kind": "tanh"}),
    (LeakyReLU(slope=0.2), {"kind": "leakyrelu", "slope": 0.2}),
    (ELU(depth=1.5), {"kind": "elu", "depth": 1.5}),
    (Rescale(scale=2.0, shift=-1.0), {"kind": "rescale", "scale": 2.0, "shift": -1.0}),
    (UnitLength(by_columns=True), {"kind": "unitlength", "by_columns": True}),
    (BatchNorm(inputs=1, outputs=3), {"kind": "batchnorm", "inputs": 1, "outputs": 3}),
]


def test_layer_kinds_and_fields_are_stable():
    layers, descriptions = map(list, zip(*STORED_LAYERS, strict=True))
    network, metadata = model_file.decode_network(model_file.encode_network(Network(layers, LOSSES["quadratic"])))
    assert metadata["layers"] == descriptions
    assert network.layers == layers
    assert set(model_file.LAYER_CLASSES) == {description["kind"] for description in descriptions}


def test_metadata_keys_and_tensor_names_are_stable():
    content = model_file.encode_model(Model(NG.network, 20, choices={"scaling": "0..1"}))
    metadata = model_file.decode_network(content)[1]
    expected_keys = {"format_version", "layers", "loss", "side", "classes", "name", "settings", "scores", "choices"}
    assert set(metadata) == expected_keys
    assert metadata["format_version"] == 2
    assert set(safetensors.numpy.load(content)) == {"1.weights", "1.biases", "2.weights", "2.biases"}


def test_version_1_file_loads():
    layers = [
        {"kind": "unflatten", "side": 20},
        {"kind": "maxpool"},
        {"kind": "flatten"},
        {"kind": "dense", "inputs": 100, "outputs": 10},
    ]
    tensors = {"1.weights": np.ones((10, 100), np.float32), "1.biases": np.ones((10, 1), np.float32)}
    model = model_file.decode_model(encode_modified_ng(tensors, format_version=1, layers=layers))
    assert model.network.layers == [Unflatten(20), MaxPool(size=2, stride=2), Flatten(), Dense(100, 10)]
    assert (model.network.parameters == 1).all()
