"""For any mutation of a file, each reader returns a valid result or raises InputError.

For a longer run: DIGITLAB_FUZZ=20000 python run.py test -m long tests/model/interop/test_fuzz.py
"""

import gzip
import io
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from digitlab.model.errors import InputError
from digitlab.model.inspection.homework.checker import check_homework
from digitlab.model.interop.weights import importing
from digitlab.model.interop.weights.exporting import export_model
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

from ..inspection.test_homework import build_ng_answer, create_problem
from .files import (
    SEVEN_STROKES,
    convert_to_rows,
    create_model_with_all_layers,
    encode_csv,
    encode_idx,
    encode_jsonl,
    encode_mat,
    encode_npy,
    encode_npz,
    encode_octave,
    encode_png,
    encode_zip,
    extract_thetas,
    h5py,
    import_dataset,
    import_model,
    load_digits,
    requires_h5py,
)

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("error::RuntimeWarning")]
fuzz_settings = settings(
    max_examples=int(os.environ.get("DIGITLAB_FUZZ", 60)), derandomize=True, deadline=None, database=None
)

DENSE_MODEL = create_model(Settings(preset="ng", sizes=[400, 2, 10]))
CONVOLUTIONAL_MODEL = create_model(Settings(sizes=[400, 10], convolutions=[{"channels": 2, "size": 5, "pool": True}]))
SAMPLES = load_digits(3)
DATASET_VARIABLES = {"X": SAMPLES.images.reshape(3, -1), "y": SAMPLES.labels[:, None]}


def recompress_as_stored(content):
    """Store the members uncompressed, so that mutations reach the headers of the arrays."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return encode_zip({name: archive.read(name) for name in archive.namelist()}, zipfile.ZIP_STORED)


def encode_containers(variables):
    return {
        "mat": encode_mat(variables),
        "compressed mat": encode_mat(variables, do_compression=True),
        "mat 4": encode_mat(variables, format="4"),
        "octave": encode_octave(variables),
        "npz": encode_npz(variables),
        "stored npz": recompress_as_stored(encode_npz(variables)),
    }


SHAPES = {
    "0.weight": (1, 1, 7, 7),
    "0.bias": (1,),
    "1.running_mean": (1,),
    "1.running_var": (1,),
    "4.weight": (10, 121),
}
STATE_DICT = {name: np.ones(shape, np.float32) for name, shape in SHAPES.items()}


def encode_state_dict(arrays):
    """Return the zip format of torch.save, uncompressed."""

    def pickle_string(string):
        return b"X" + len(string).to_bytes(4, "little") + string.encode()

    def pickle_integers(values):
        return b"(" + b"".join(b"J" + value.to_bytes(4, "little") for value in values) + b"t"

    def pickle_tensor_entry(name, array):
        storage = (
            b"("
            + pickle_string("storage")
            + b"ctorch\nFloatStorage\n"
            + pickle_string(name)
            + pickle_string("cpu")
            + b"tQ"
        )
        layout = b"K\0" + pickle_integers(array.shape) + pickle_integers(stride // 4 for stride in array.strides)
        return pickle_string(name) + b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + layout + b"tRs"

    files = {"a/data.pkl": b"\x80\x02}" + b"".join(pickle_tensor_entry(*pair) for pair in arrays.items()) + b"."}
    return encode_zip(files | {f"a/data/{name}": array.tobytes() for name, array in arrays.items()}, zipfile.ZIP_STORED)


def encode_keras_archive():
    with h5py.File(weights := io.BytesIO(), "w") as file:
        file["layers/dense/vars/0"] = np.ones((400, 10), np.float16)
    layers = {"InputLayer": {"batch_shape": [None, 20, 20]}, "Flatten": {}, "Dense": {"activation": "softmax"}}
    config = {
        "class_name": "Sequential",
        "config": [{"class_name": class_name, "config": fields} for class_name, fields in layers.items()],
    }
    return encode_zip({"config.json": json.dumps(config), "model.weights.h5": weights.getvalue()}, zipfile.ZIP_STORED)


WEIGHT_FILES = encode_containers(extract_thetas(DENSE_MODEL)) | {
    "json": export_model(DENSE_MODEL, "json"),
    "safetensors": export_model(CONVOLUTIONAL_MODEL, "safetensors"),
    "safetensors with all layers": export_model(create_model_with_all_layers(), "safetensors"),
    "onnx": export_model(create_model_with_all_layers(), "onnx"),
    "state dict as safetensors": safetensors.numpy.save(STATE_DICT),
    "state dict": encode_state_dict(STATE_DICT),
    "zip of text": encode_zip(
        {"W1.txt": encode_csv(np.ones((10, 400), int)), "b1.npy": encode_npy(np.ones(10))}, zipfile.ZIP_STORED
    ),
}
if h5py:
    WEIGHT_FILES |= {
        "keras": encode_keras_archive(),
        "hdf5": zipfile.ZipFile(io.BytesIO(encode_keras_archive())).read("model.weights.h5"),
    }
DATASET_FILES = encode_containers(DATASET_VARIABLES) | {
    "csv": encode_csv([["label", *(f"p{index}" for index in range(784))], *convert_to_rows(SAMPLES)]),
    "gzip": gzip.compress(encode_csv(convert_to_rows(SAMPLES), ";")),
    "idx": encode_idx(SAMPLES.images),
    "zip of idx": encode_zip(
        {"images-ubyte": encode_idx(SAMPLES.images), "labels-ubyte.gz": gzip.compress(encode_idx(SAMPLES.labels))}
    ),
    "zip of images": encode_zip({"5/a.png": encode_png(SAMPLES.images[0])}),
    "strokes": encode_jsonl(*[{"text": "7", "strokes": SEVEN_STROKES}] * 2),
}
HOMEWORK_FILES = encode_containers(
    {name: np.atleast_2d(array) for name, array in build_ng_answer(*create_problem((4, 3, 2), 3)).items()}
)
EDGE_CASE_BYTES = [
    b"\xff\xff\xff\x7f",
    b"\xff" * 4,
    b"\0" * 4,
    b"-1",
    b"1e999",
    b"NaN",
    b"null",
    b"9" * 30,
    *map(str.encode, '\n\r,;"[]{}# '),
]


@st.composite
def mutate_bytes(draw, content):
    """Most structure is at the two ends of a file."""
    for _ in range(draw(st.integers(1, 3))):
        size = len(content)
        offset = draw(st.integers(0, 300) | st.integers(size - 300, size) | st.integers(0, size)) % (size + 1)
        replacement = draw(st.binary(max_size=4) | st.sampled_from(EDGE_CASE_BYTES))
        replaced_length = draw(st.sampled_from([len(replacement), len(replacement), len(replacement), 0, 1, size]))
        content = content[:offset] + replacement + content[offset + replaced_length :]
    return content


@pytest.fixture(scope="module", autouse=True)
def _score_on_few_images():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing, "load_mnist_split", lambda _: SAMPLES)
        yield


def check_weights(content):
    model, _ = import_model(content, "upload")
    assert np.isfinite(model.network.parameters).all()
    assert model.probabilities(SAMPLES.pixels(model.side)).shape == (3, 10)


def check_dataset(content):
    train = import_dataset(content, encode_idx(SAMPLES.labels) if content.startswith(b"\0\0\x08") else None).train
    assert train.images.shape in [(len(train), 28, 28), (len(train), 20, 20)]
    assert np.isfinite(train.images).all()
    assert train.labels.max() <= 9


def check_homework_file(content):
    json.dumps(asdict(check_homework(io.BytesIO(content))), allow_nan=False)


@pytest.mark.parametrize(
    ("check", "content"),
    [pytest.param(check_weights, content, id=f"weights as {name}") for name, content in WEIGHT_FILES.items()]
    + [pytest.param(check_dataset, content, id=f"data as {name}") for name, content in DATASET_FILES.items()]
    + [
        pytest.param(check_homework_file, content, id=f"homework as {name}") for name, content in HOMEWORK_FILES.items()
    ],
)
def test_mutated_file_is_read_or_rejected(check, content):
    check(content)

    @fuzz_settings
    @given(mutate_bytes(content))
    def check_mutation(mutated_content):
        with suppress(InputError):
            check(mutated_content)

    check_mutation()


@pytest.mark.parametrize(
    ("name", "member_path"), [("state dict", "a/data.pkl"), pytest.param("keras", "config.json", marks=requires_h5py)]
)
def test_mutated_zip_member_with_valid_checksum_is_read_or_rejected(name, member_path):
    with zipfile.ZipFile(io.BytesIO(WEIGHT_FILES[name])) as archive:
        members = {path: archive.read(path) for path in archive.namelist()}

    @fuzz_settings
    @given(mutate_bytes(members[member_path]))
    def check_mutation(mutated_content):
        with suppress(InputError):
            check_weights(encode_zip(members | {member_path: mutated_content}))

    check_mutation()
