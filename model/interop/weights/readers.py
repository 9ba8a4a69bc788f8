"""Selection of the reader for the files of a network.

Other programs' formats are decoded to arrays and plain data in the sandbox. The Model is built from those in the
calling process, because its layers hold views into one parameter vector, which pickling does not preserve.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core import model_file
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError, LimitError, prefix_errors
from digitlab.model.interop.containers import pytorch
from digitlab.model.interop.containers.archive import ZIP_ERRORS, is_npz, open_zip
from digitlab.model.interop.containers.source import (
    NoWeightsError,
    Source,
    check_uncompressed_size,
    decode_in_sandbox,
    open_source,
    translate_parser_errors,
)
from digitlab.model.interop.containers.variables import VARIABLE_READERS, decode_variables, read_npy_array
from digitlab.model.interop.weights import keras, nielsen
from digitlab.model.interop.weights.choices import apply_choices
from digitlab.model.interop.weights.named_arrays import PARAMETER_PATTERN, build_model_from_arrays
from digitlab.model.interop.weights.option_search import DEFAULT_MARGIN
from digitlab.model.names import get_natural_sort_key
from digitlab.model.network.extra_layers import Rescale

MAX_FILES = 100
# A malformed structure raises one of these where it is first used.
STRUCTURE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
THETA_PATTERN = re.compile(r"theta_?\d{1,3}", re.IGNORECASE)
COURSE_CHOICES = {"activation": "sigmoid", "output": "sigmoid", "pixels": "columns", "zero": "last"}
COURSE_MARGIN = 0.05  # Thetas follow Ng's course unless other choices are clearly better.
MODEL_SUFFIX_PATTERN = re.compile(r"\.(keras|h5|hdf5|onnx|pth?|safetensors|npz|mat|json)", re.IGNORECASE)
UNKNOWN_FORMAT_MESSAGE = (
    "This is not a supported weight file. Use Keras's .keras or .h5, a state dict from PyTorch, ONNX, "
    "safetensors, or arrays named W1, b1, W2, ... in .npz, .npy, .mat or text. Add images as a data set instead."
)


class ParsedModel(NamedTuple):
    """`margin` is by how much another choice must beat `model.choices`. None means that they are final."""

    model: Model
    description: str
    margin: float | None = DEFAULT_MARGIN
    filename: str = ""


def is_weights_path(path: PurePath) -> bool:
    return bool(MODEL_SUFFIX_PATTERN.fullmatch(path.suffix) or PARAMETER_PATTERN.fullmatch(path.stem))


def read_weight_files(files: Sequence[tuple[str, bytes]], *, allow_zip: bool = True) -> ParsedModel:
    """`files` are (filename, content) pairs: one model file with any auxiliary files, or one file per array."""
    if len(files) > MAX_FILES:
        raise LimitError(f"A network may have at most {MAX_FILES} files, got {len(files)}.")
    check_uncompressed_size(sum(len(content) for _, content in files))
    contents = {PureWindowsPath(name).name: content for name, content in files}
    names = [name for name in contents if len(contents) == 1 or MODEL_SUFFIX_PATTERN.fullmatch(PurePath(name).suffix)]
    names = [name for name in names if not name.endswith(".json")] or names  # A JSON file beside a model is its config.
    if len(names) > 1:
        raise NoWeightsError(f"Both {names[0]} and {names[1]} could be the network. Import one at a time.")
    with translate_parser_errors(*STRUCTURE_ERRORS):
        if not names:
            return _parse_named_arrays(_read_array_files(contents), "one array per file")
        source = open_source(io.BytesIO(contents.pop(names[0])))
        return _read_model_file(source, names[0], contents, allow_zip)._replace(filename=names[0])


def _read_model_file(source: Source, filename: str, auxiliary_files: dict[str, bytes], allow_zip: bool) -> ParsedModel:
    archive = open_zip(source) if source.kind == "zip" else None
    if source.kind == "pytorch" or (archive and pytorch.is_pytorch_archive(archive)):
        arrays = decode_in_sandbox(pytorch.read_state_dict, source)
        return ParsedModel(build_model_from_arrays(arrays), "a state dict from PyTorch")
    if source.kind == "hdf5" or (archive and keras.is_keras_archive(archive)):
        model = keras.build_keras_model(*decode_in_sandbox(keras.decode_keras_file, source))
        return _parse_framework_model(model, "Keras")
    if archive and not is_npz(archive):
        return _read_zipped_files(archive, allow_zip)
    match source.kind:
        case "safetensors":
            if model_file.is_native_format(content := source.file.read()):
                return ParsedModel(model_file.decode_model(content), "a digitlab model", margin=None)
            arrays = decode_in_sandbox(pytorch.read_safetensors, source)
            return ParsedModel(build_model_from_arrays(arrays), "weights alone, as safetensors")
        case "onnx":
            from digitlab.model.interop.weights.onnx_reading import build_onnx_model, decode_onnx  # Slow to import.

            model = build_onnx_model(graph := decode_in_sandbox(decode_onnx, source, auxiliary_files))
            if graph.producer_name == "digitlab":
                return ParsedModel(model, "digitlab's own ONNX export")
            return _parse_framework_model(model, "ONNX")
        case "json":
            arrays, loss = decode_in_sandbox(nielsen.read_json_weights, source)
            if not loss:
                return _parse_named_arrays(arrays, "lists in JSON")
            model = nielsen.apply_network2_architecture(build_model_from_arrays(arrays), loss)
            return ParsedModel(model, "a network saved by Nielsen's network2.py")
        case "npy" if PARAMETER_PATTERN.fullmatch(stem := PurePath(filename).stem):
            return _parse_named_arrays({stem: decode_in_sandbox(read_npy_array, source)}, "one array")
        case kind if kind in VARIABLE_READERS:
            arrays = decode_in_sandbox(_decode_parameters, source)
            if any(name.endswith("/kernel") for name in arrays):  # The paths of Keras's variables, in layer order.
                return ParsedModel(build_model_from_arrays(arrays, from_keras=True), "weights alone, from Keras")
            sorted_arrays = {name: arrays[name] for name in sorted(arrays, key=get_natural_sort_key)}
            return _parse_named_arrays(sorted_arrays, "named arrays")
    raise NoWeightsError(UNKNOWN_FORMAT_MESSAGE)


def _read_zipped_files(archive: zipfile.ZipFile, allow_zip: bool) -> ParsedModel:
    names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX|$)", name)]
    if not (allow_zip and len(names) <= MAX_FILES and any(is_weights_path(PurePath(name)) for name in names)):
        raise NoWeightsError(UNKNOWN_FORMAT_MESSAGE)
    with translate_parser_errors(*ZIP_ERRORS):
        files = [(name, archive.read(name)) for name in names]
    return read_weight_files(files, allow_zip=False)


def _parse_framework_model(model: Model, framework: str) -> ParsedModel:
    """A network that starts by scaling its input by less than 0.02 expects pixels from 0 to 255."""
    if model.choices:
        return ParsedModel(model, f"weights alone, from {framework}")
    rescale = next((layer for layer in model.network.layers[:2] if isinstance(layer, Rescale)), Rescale(1))
    scaling = "0..255" if abs(rescale.scale) < 0.02 else "0..1"
    return ParsedModel(apply_choices(model, {"scaling": scaling}), f"a network from {framework}")


def _parse_named_arrays(arrays: dict[str, Array], description: str) -> ParsedModel:
    if not arrays:
        raise NoWeightsError(UNKNOWN_FORMAT_MESSAGE)
    if not all(map(THETA_PATTERN.fullmatch, arrays)):
        return ParsedModel(build_model_from_arrays(arrays), f"weights alone, as {description}")
    layer_numbers = {int(re.sub(r"\D", "", name)) for name in arrays}
    if missing := set(range(1, max(layer_numbers))) - layer_numbers:
        raise InputError(f"There is no Theta{min(missing)}. Save every layer's weights, as Theta1, Theta2, ...")
    model = apply_choices(build_model_from_arrays(arrays), COURSE_CHOICES)
    return ParsedModel(model, "Thetas as in Ng's course", COURSE_MARGIN)


def _read_array_files(contents: dict[str, bytes]) -> dict[str, Array]:
    arrays, byte_count = {}, 0
    for filename in sorted(contents, key=get_natural_sort_key):
        if PARAMETER_PATTERN.fullmatch(stem := PurePath(filename).stem):
            with prefix_errors(filename):
                source = open_source(io.BytesIO(contents[filename]))
                check_uncompressed_size(byte_count := byte_count + source.size)
                arrays[stem] = decode_in_sandbox(read_npy_array if source.kind == "npy" else _read_text_array, source)
    return arrays


def _decode_parameters(source: Source) -> dict[str, Array]:
    return decode_variables(source, THETA_PATTERN) or decode_variables(source, PARAMETER_PATTERN)


def _read_text_array(source: Source) -> Array:
    try:
        with source.open_text() as text:
            return np.loadtxt((re.sub(r"[,;\[\]]", " ", line) for line in text), np.float32, ndmin=1)
    except ValueError:
        raise InputError("It is neither .npy nor equally long rows of numbers. Save it with `numpy.save`.") from None
