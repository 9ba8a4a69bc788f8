import gzip
import json
import pickle
import struct

import numpy as np
import pytest
import scipy.sparse

from digitlab.model.core.builtin import load_ex4, load_mnist_split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.exporting import export_model

from .files import (
    encode_mat,
    encode_npz,
    encode_octave,
    encode_zip,
    extract_thetas,
    get_shared_path,
    import_model,
    load_digits,
)

THETAS = extract_thetas(load_pretrained_model("ng"))
NETWORK2_JSON = json.loads(export_model(load_pretrained_model("nielsen"), "json"))


def assert_imports_as_pretrained(content, name="ng"):
    original, (model, notes) = load_pretrained_model(name), import_model(content, "homework.mat")
    images = load_digits().pixels(original.side)
    np.testing.assert_allclose(model.probabilities(images), original.probabilities(images), atol=1e-6)
    assert model.scores["test_accuracy"] == pytest.approx(original.scores["test_accuracy"], abs=2e-4)
    assert model.name == "homework"
    return notes


@pytest.mark.parametrize("name", ["ex4/ex4weights.mat", "formats/ex4weights-octave-text.mat"])
def test_course_weights_give_the_published_cost_and_accuracy(name):
    model, _ = import_model(get_shared_path(name).read_bytes(), name)
    results = [evaluate(model, load_ex4().train, l2) for l2 in (0, 1, 3)]
    assert [round(result.cost, 6) for result in results] == [0.287629, 0.383770, 0.576051]
    assert results[0].accuracy == 0.9752


def test_network2_json_gives_its_reference_accuracy():
    model, _ = import_model(get_shared_path("formats/nielsen-network2.json").read_bytes(), "net.json")
    assert evaluate(model, load_mnist_split("t10k")[:2000]).accuracy == 0.8885


@pytest.mark.parametrize("column_major", [False, True])
@pytest.mark.parametrize("zero_last", [False, True])
@pytest.mark.parametrize("name", ["ng", "nielsen"])
def test_pixel_and_output_order_are_inferred_and_reported(name, column_major, zero_last):
    first, second = extract_thetas(model := load_pretrained_model(name)).values()
    if column_major:
        first[:, 1:] = [unit.reshape(model.side, -1).ravel(order="F") for unit in first[:, 1:]]
    if zero_last:
        second = second[[*range(1, 10), 0]]
    _, note = assert_imports_as_pretrained(encode_mat({"Theta1": first, "Theta2": second}), name)
    assert ("column by column" in note, "last output" in note) == (column_major, zero_last)


UNRELATED_VARIABLES = {"X": np.ones((3, 4)), "note": "text", "options": {"Theta1": 1}, "Theta1_grad": np.nan, "z": 1j}


def encode_mat_element(type_code, data):
    return struct.pack("<II", type_code, len(data)) + data + bytes(-len(data) % 8)


# A MATLAB string object: the flags of an opaque class, three names, and a matrix that refers to its data.
MATLAB_OBJECT = encode_mat_element(
    14,
    encode_mat_element(6, struct.pack("<II", 17, 0))
    + b"".join(encode_mat_element(1, name) for name in (b"title", b"MCOS", b"string"))
    + encode_mat({"reference": np.ones((6, 1), np.uint32)})[128:],
)
NESTED_OCTAVE_VARIABLES = (
    b"# name: options\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 2\n"
    b"# name: list\n# type: cell\n# rows: 1\n# columns: 1\n# name: <cell-element>\n# type: scalar\n1\n\n"
    b"# name: Theta1\n# type: scalar\n50\n\n"
    b"# name: title\n# type: string\n# elements: 1\n# length: 5\nhello\n\n"
    b"# name: cost\n# type: function handle\n@<anonymous>\n@(p) f (p, Theta2)\n# length: 1\n"
    b"# name: Theta2\n# type: matrix\n# rows: 1\n# columns: 1\n 3\n\n"
)


@pytest.mark.parametrize(
    "encode",
    [
        lambda: encode_mat(UNRELATED_VARIABLES | THETAS),
        lambda: encode_mat(THETAS | UNRELATED_VARIABLES, do_compression=True),
        lambda: encode_mat(THETAS) + MATLAB_OBJECT,
        lambda: encode_mat(THETAS, format="4"),
        lambda: encode_mat({name: theta.astype(np.float32) for name, theta in THETAS.items()}),
        lambda: encode_npz(THETAS | {"history": np.array([{}], object)}),
        lambda: encode_npz({name.lower(): theta.T for name, theta in THETAS.items()}),
        lambda: encode_octave(THETAS),
        lambda: NESTED_OCTAVE_VARIABLES + encode_octave(THETAS) + NESTED_OCTAVE_VARIABLES,
        lambda: gzip.compress(encode_octave(THETAS).replace(b"\n", b"\r\n")),
    ],
)
def test_thetas_load_from_every_container(encode):
    assert_imports_as_pretrained(encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_loads_in_windows_encodings(encoding):
    assert_imports_as_pretrained(json.dumps(NETWORK2_JSON, indent=1).encode(encoding), "nielsen")


def test_low_accuracy_adds_a_warning():
    _, notes = import_model(encode_npz({"Theta1": np.zeros((10, 785))}), "zeros.npz")
    assert "does not prove an import error" in notes[-1]


def test_model_name_is_the_sanitized_filename():
    assert import_model(encode_npz(THETAS), "C:\\week 4/../my\n net.npz.gz").model.name == "my net"


class FailsWhenUnpickled:
    def __reduce__(self):
        return pytest.fail, ("The file was unpickled.",)


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: b"hello", "not a supported weight file"),
        (lambda: pickle.dumps(FailsWhenUnpickled()), "pickle"),
        (lambda: pickle.dumps(THETAS, protocol=0), "pickle"),
        (lambda: gzip.compress(pickle.dumps(THETAS, protocol=2)), "pickle"),
        (lambda: encode_zip({"model/data.pkl": pickle.dumps(FailsWhenUnpickled())}), "pickle"),
        (lambda: encode_npz({"Theta1": np.array([FailsWhenUnpickled()])}), "pickle"),
        (lambda: export_model(load_pretrained_model("ng"), "onnx")[:-99], "truncated"),
        (lambda: b'{"modelTopology": {}}', "TensorFlow.js"),
        (lambda: encode_mat(THETAS)[:-9], "truncated"),
        (lambda: encode_mat({"X": np.ones((9, 9))} | THETAS)[:300], "truncated"),
        (lambda: encode_mat(THETAS)[:60], "truncated"),
        (lambda: encode_npz(THETAS)[:-99], "truncated"),
        (lambda: encode_octave(THETAS)[:-999], "truncated"),
        (lambda: json.dumps(NETWORK2_JSON).encode()[:-999], "truncated"),
        (lambda: encode_mat({"X": np.ones((2, 2))}), "not a supported weight file"),
        (lambda: encode_mat({"Theta1": THETAS["Theta1"], "Theta3": THETAS["Theta2"]}), "no Theta2"),
        (lambda: encode_mat(THETAS | {"Theta2": THETAS["Theta2"][:, 1:]}), "do not chain"),
        (lambda: encode_mat(THETAS | {"Theta2": THETAS["Theta2"][1:]}), "not for digits"),
        (lambda: encode_mat(THETAS | {"Theta2": THETAS["Theta2"] * np.nan}), "Layer 2 has NaN"),
        (lambda: encode_octave(THETAS | {"Theta1": THETAS["Theta1"] * 1e300}), "Layer 1 has NaN or infinite"),
        (lambda: encode_npz({"Theta1": np.full((10, 401), 1e38)}), "overflow"),
        (
            lambda: encode_mat(THETAS | {"Theta1": scipy.sparse.csc_array(THETAS["Theta1"])}),
            "Theta1 is not a dense matrix",
        ),
        (lambda: encode_npz(THETAS | {"Theta1": THETAS["Theta1"] * 1j}), "Theta1 is not a dense matrix"),
        (lambda: encode_npz({"Theta1": np.ones(10285)}), r"shape \(10285,\)"),
        (lambda: b'{"layers": []}', "no lists"),
        (lambda: b'{"weights": ' + b"[" * 100_000, "nested"),
        (lambda: json.dumps(NETWORK2_JSON | {"sizes": [784, 30, 10]}).encode(), "sizes"),
        (lambda: json.dumps(NETWORK2_JSON | {"biases": NETWORK2_JSON["biases"][:1]}).encode(), "do not chain"),
        (lambda: json.dumps(NETWORK2_JSON | {"biases": [[[np.nan]] * 15, [[0]] * 10]}).encode(), "NaN"),
        (lambda: json.dumps(NETWORK2_JSON | {"weights": [[[1, 2], [3]]]}).encode(), "weights of layer 1"),
        (lambda: get_shared_path("formats/refuse-matlab-v73.mat").read_bytes(), "v7.3.*save -v7"),
        (lambda: get_shared_path("formats/refuse-octave-binary.mat").read_bytes(), "Octave's binary.*save -v7"),
        (lambda: get_shared_path("formats/refuse-not-digits.mat").read_bytes(), "not for digits"),
        (lambda: get_shared_path("formats/refuse-truncated.mat").read_bytes(), "truncated"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(encode, message):
    with pytest.raises(InputError, match=message):
        import_model(encode(), "file")


def test_unknown_cost_is_rejected():
    content = export_model(load_pretrained_model("nielsen"), "json").replace(b"QuadraticCost", b"QuadraticCots")
    with pytest.raises(InputError, match="'QuadraticCots'"):
        import_model(content, "mine.json")
