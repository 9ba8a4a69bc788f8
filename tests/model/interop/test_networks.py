"""Import of published networks and of plain arrays, and operations on an imported network."""

import io
import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from digitlab.model import InputError, train
from digitlab.model.core import model_file
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import Dataset
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.inspection.activations import compute_layer_activations
from digitlab.model.inspection.attribution import compute_attribution
from digitlab.model.inspection.weights import visualize_layer_weights
from digitlab.model.interop.weights import importing
from digitlab.model.interop.weights.exporting import export_model
from digitlab.model.interop.weights.importing import import_model_files, import_model_paths

from .files import (
    create_model_with_all_layers,
    encode_mat,
    encode_npy,
    encode_npz,
    encode_zip,
    get_shared_path,
    import_model,
    load_digits,
)

TEST_SPLIT = load_mnist_split("t10k")[:2000]
IMAGES = load_digits().pixels(28)


@pytest.fixture(autouse=True)
def _score_on_fewer_images(monkeypatch):
    monkeypatch.setattr(importing, "load_mnist_split", lambda _: TEST_SPLIT)


def test_published_networks_match_their_reference_accuracy_or_are_rejected():
    directory, failures = get_shared_path("networks"), {}
    for entry in json.loads((directory / "index.json").read_text()):
        try:
            difference = (
                import_model_paths([directory / entry["file"]]).model.scores["test_accuracy"] - entry["accuracy"]
            )
            failures |= {} if -0.005 <= difference <= 0.015 else {entry["file"]: difference}
        except InputError as error:
            failures |= {} if entry["may_refuse"] else {entry["file"]: error}
    assert failures == {}


@pytest.fixture(scope="module")
def relu_network():
    """A small ReLU network, and its arrays as W1, b1, W2 and b2."""
    model = train("quick", convolutions=[], sizes=[784, 20, 10], smoothing=0)
    return model, [array for layer in model.network.weighted_layers for array in (layer.weights, layer.biases)]


def encode_text(array):
    np.savetxt(file := io.BytesIO(), array, delimiter=",")
    return file.getvalue()


ENCODERS = {
    "npz": lambda w1, b1, w2, b2: {
        "a.npz": encode_npz({"b2": b2, "W2": w2, "b1": b1, "W1": w1, "losses": np.ones(10)})
    },
    "transposed": lambda w1, b1, w2, b2: {"a.npz": encode_npz({"w1": w1.T, "B1": b1.T, "w2": w2.T, "B2": b2.ravel()})},
    "unnamed": lambda *arrays: {"a.npz": encode_npz({f"arr_{index}": array for index, array in enumerate(arrays)})},
    "descriptive names": lambda w1, b1, w2, b2: {
        "a.mat": encode_mat(
            {"weights_input_hidden": w1, "bias_hidden": b1, "weights_hidden_output": w2, "bias_output": b2}
        )
    },
    "as Thetas": lambda w1, b1, w2, b2: {
        "a.mat": encode_mat({"Theta1": np.hstack([b1, w1]), "Theta2": np.hstack([b2, w2])})
    },
    "files": lambda w1, b1, w2, b2: {
        "wih.npy": encode_npy(w1),
        "b1.csv": encode_text(b1),
        "who.txt": encode_text(w2),
        "b2.npy": encode_npy(b2),
    },
    "zipped files": lambda *arrays: {
        "a.zip": encode_zip(
            {
                f"net/{name}.txt": encode_text(array)
                for name, array in zip(["W1", "b1", "W2", "b2"], arrays, strict=True)
            }
        )
    },
    "JSON": lambda w1, b1, w2, b2: {
        "a.json": json.dumps({"weights": [w1.tolist(), w2.tolist()], "biases": [b1.tolist(), b2.tolist()]}).encode()
    },
}


@pytest.mark.parametrize("format_name", ENCODERS)
def test_plain_arrays_give_the_original_probabilities(relu_network, format_name):
    original, arrays = relu_network
    model, notes = import_model_files([*ENCODERS[format_name](*arrays).items()])
    np.testing.assert_allclose(model.probabilities(IMAGES), original.probabilities(IMAGES), atol=1e-5)
    assert "Activation: ReLU" in notes[1]


def test_scaling_is_inferred_stored_and_changeable(relu_network):
    original, (w1, b1, w2, b2) = relu_network
    model, _ = import_model(encode_npz({"W1": w1 / 255, "b1": b1, "W2": w2, "b2": b2}), "bytes.npz")
    assert model.choices["scaling"] == "0..255"
    saved = model_file.encode_model(model)
    np.testing.assert_allclose(
        model_file.decode_model(saved).probabilities(IMAGES), original.probabilities(IMAGES), atol=1e-4
    )
    changed, notes = import_model(saved, "again", {"scaling": "0..1", "zero": "last"})
    assert "as you chose" in notes[1] and "does not prove an import error" in notes[2]
    restored, _ = import_model(model_file.encode_model(changed), "back", {"scaling": "0..255", "zero": "first"})
    np.testing.assert_array_equal(restored.probabilities(IMAGES), model.probabilities(IMAGES))
    for choice, message in ({"scaling": "0..7"}, "'mean-std'"), ({"pooling": "max"}, "not a choice"):
        with pytest.raises(InputError, match=message):
            import_model(saved, "wrong", choice)


def test_every_layer_type_can_be_exported_inspected_and_trained():
    model = create_model_with_all_layers()
    expected = model.probabilities(IMAGES)
    for content in export_model(model, "onnx"), export_model(model):
        np.testing.assert_allclose(import_model(content, "again").model.probabilities(IMAGES), expected, atol=1e-5)
    assert [layer.shape for layer in compute_layer_activations(model, IMAGES[0])] == [
        [1, 28, 28],
        [2, 7, 7],
        [3, 3, 3],
        [5],
        [10],
    ]
    assert all(np.any(visualize_layer_weights(model, number).items[0].image) for number in range(1, 5))
    assert np.any(compute_attribution(model, IMAGES[0], 5).pixels)
    dataset = Dataset(load_digits(200), load_digits(200))
    settings = {"dataset": dataset, "augmentation": "none", "epochs": 3}
    assert train(start_from=model, **settings).scores["cost"] < evaluate(model, dataset.train).cost


@pytest.mark.parametrize("name", ["best", "nielsen"])
def test_onnx_export_round_trips(name):
    model, original = (
        import_model(export_model(load_pretrained_model(name), "onnx"), "ours.onnx").model,
        load_pretrained_model(name),
    )
    np.testing.assert_allclose(model.probabilities(IMAGES), original.probabilities(IMAGES), atol=1e-5)


def test_onnx_external_data_is_read_only_from_the_imported_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_model_from_string(export_model(replace(load_pretrained_model("ng"), name=""), "onnx"))
    onnx.save(graph, "ng.onnx", save_as_external_data=True, location="ng.data")
    with pytest.raises(InputError, match=r"ng\.data.*both files together"):
        import_model_paths([tmp_path / "ng.onnx"])
    assert import_model_paths([tmp_path / "ng.data", tmp_path / "ng.onnx"]).model.scores["test_accuracy"] > 0.9
