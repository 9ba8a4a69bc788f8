"""Encoders for small files in other programs' formats, and helpers that import them."""

import io
import json
import struct
import zipfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import concatenate_splits
from digitlab.model.core.model import Model
from digitlab.model.interop.datasets.importing import read_dataset, read_dataset_pair
from digitlab.model.interop.weights.importing import import_model_files
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import ELU, BatchNorm, LeakyReLU, Rescale, Tanh, UnitLength
from digitlab.model.network.layers import Dense
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.network.parameters import count_parameters
from digitlab.model.network.pooling import AveragePool, MaxPool

h5py = import_module("h5py") if find_spec("h5py") else None
requires_h5py = pytest.mark.skipif(not h5py, reason="h5py has no build for Python 3.15.")

SEVEN_STROKES = [[[10, 10], [70, 10], [35, 110]]]


def import_model(content, filename, fixed_choices=None):
    return import_model_files([(filename, content)], fixed_choices)


def get_shared_path(name):
    path = Path(__file__).parents[4] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return path


def load_digits(count=30):
    return load_mnist_split("train")[:count]


def import_dataset(content, second_content=None, names=("upload", "labels"), **options):
    if second_content is None:
        return read_dataset(io.BytesIO(content), "upload", **options)
    return read_dataset_pair(list(zip(names, map(io.BytesIO, (content, second_content)), strict=True)), **options)[0]


def list_samples(*splits):
    """Return the sorted (label, pixels) pairs of all `splits`."""
    split = concatenate_splits(splits)
    pixels = np.rint(split.pixels(split.images.shape[-1]) * 255).astype(int)
    return sorted(zip(split.labels.tolist(), pixels.tolist(), strict=True))


def encode_mat(variables, **options):
    scipy.io.savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def encode_npz(variables):
    np.savez_compressed(file := io.BytesIO(), **variables)
    return file.getvalue()


def encode_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def create_model_with_all_layers():
    layers = [
        *(UnitLength(by_columns=True), Rescale(2.0, -0.1), Unflatten(28), Pad(0, 1), Convolution(1, 2, 3, stride=2)),
        *(BatchNorm(2, 2), LeakyReLU(0.1), MaxPool(3, 2, 0, 1)),
        *(Convolution(2, 3, 3), ELU(0.7), AveragePool(3, 2, 1, 1)),
        *(Flatten(), Dense(27, 5), Tanh(), BatchNorm(5, 5), Dense(5, 10)),
    ]
    parameters = np.random.default_rng(0).normal(0, 0.5, count_parameters(layers)).astype(np.float32)
    return Model(Network(layers, LOSSES["softmax_cross_entropy"], parameters), 28)


def encode_octave(variables):
    text = "# Created by Octave 7.3.0\n"
    for name, matrix in variables.items():
        rows = "".join(f" {' '.join(map(repr, row))}\n" for row in matrix.tolist())
        text += f"# name: {name}\n# type: matrix\n# rows: {len(matrix)}\n# columns: {matrix.shape[1]}\n{rows}\n\n"
    return text.encode()


def encode_zip(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()


def encode_idx(array):
    return struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()


def convert_to_rows(split):
    return [[label, *image.ravel().tolist()] for label, image in zip(split.labels.tolist(), split.images, strict=True)]


def encode_csv(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows).encode()


def encode_png(image):
    Image.fromarray(255 - image).resize((84, 84)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def encode_jsonl(*drawings):
    return "".join(json.dumps(drawing) + "\n" for drawing in drawings).encode()


def extract_thetas(model):
    """Return Theta1, Theta2, ... with row-major pixels and zero as the first output."""
    layers = enumerate(model.network.weighted_layers, 1)
    return {f"Theta{number}": np.hstack([layer.biases, layer.weights]).astype(float) for number, layer in layers}
