"""Lookup of the variables in a learner's file by any of their common names."""

import re
from typing import IO

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError, LimitError
from digitlab.model.interop.containers.source import MEGABYTE, open_source, translate_parser_errors
from digitlab.model.interop.containers.variables import VARIABLE_READERS, read_variables

MAX_FILE_BYTES = 64 * MEGABYTE

# Each canonical name maps to a pattern for its aliases. The capture group is the layer number.
LAYER_NAME_PATTERNS = {
    "Theta": r"theta_?(\d{1,3})",
    "Theta_grad": r"(?:d_?|grad_?)theta_?(\d{1,3})|theta_?(\d{1,3})_?grad|theta_?grad_?(\d{1,3})",
    "w": r"w(?:eights?)?_?(\d{1,3})",
    "b": r"b(?:ias(?:es)?)?_?(\d{1,3})",
    "nabla_w": r"(?:nabla_?|d_?|grad_?)w_?(\d{1,3})|w_?(\d{1,3})_?grad",
    "nabla_b": r"(?:nabla_?|d_?|grad_?)b_?(\d{1,3})|b_?(\d{1,3})_?grad",
}
NAME_PATTERNS = {
    "X": "x",
    "y": "y",
    "lambda": "lambda_?|lmbda|lmbd|lambd|lamda|lam",
    "J": "j|cost",
    "grad": "grad(ient)?",
    "nn_params": "nn_params",
}
ANY_NAME_PATTERN = re.compile("|".join([*LAYER_NAME_PATTERNS.values(), *NAME_PATTERNS.values()]), re.IGNORECASE)


class HomeworkVariables:
    """The non-empty arrays of a .mat or .npz file, as float64. Each method takes a canonical `name`."""

    def __init__(self, file: IO[bytes]) -> None:
        source = open_source(file)
        if source.kind not in VARIABLE_READERS:
            raise InputError("Homework must be a .mat file from `save -v7`, or a .npz file from `numpy.savez`.")
        with translate_parser_errors():
            arrays = read_variables(source, ANY_NAME_PATTERN) if source.size <= MAX_FILE_BYTES else None
        if arrays is None or sum(array.size for array in arrays.values()) > MAX_FILE_BYTES // 4:
            raise LimitError(f"The limit for homework is {MAX_FILE_BYTES // MEGABYTE} MB. Save only a few images.")
        self.arrays = {name: array.astype(np.float64) for name, array in arrays.items() if array.size}
        self.is_numpy = source.kind == "zip"

    def get_array(self, name: str) -> Array | None:
        pattern = re.compile(NAME_PATTERNS[name], re.IGNORECASE)
        matching_arrays = (array for alias, array in self.arrays.items() if pattern.fullmatch(alias))
        return self.arrays.get(name, next(matching_arrays, None))

    def require_array(self, name: str) -> Array:
        if (array := self.get_array(name)) is None:
            raise InputError(f"There is no {name} in the file. Save the images as X and their labels as y.")
        return array

    def get_scalar(self, name: str) -> float | None:
        if (array := self.get_array(name)) is not None and array.size != 1:
            raise InputError(f"{name} must be a scalar, got {format_shape(array)}. Is a sum missing?")
        return None if array is None else float(array.item())

    def get_layer_arrays(self, name: str) -> dict[int, Array]:
        """Return the arrays by layer number, in ascending order."""
        pattern = re.compile(LAYER_NAME_PATTERNS[name], re.IGNORECASE)
        matches = ((pattern.fullmatch(alias), array) for alias, array in self.arrays.items())
        return dict(sorted({int(match[match.lastindex or 0]): array for match, array in matches if match}.items()))

    def get_layer_arrays_like(self, name: str, templates: dict[int, Array], name_format: str) -> list[Array]:
        """Return one array for each layer of `templates`, in the same shape, or [] if the file has none at all.

        `name_format` turns a layer number into the variable's name, for error messages.
        """
        if not (arrays := self.get_layer_arrays(name)):
            return []
        for layer_number, template in templates.items():
            variable_name = name_format.format(layer_number)
            if layer_number not in arrays:
                raise InputError(f"There is no {variable_name}. Save one for every layer.")
            if arrays[layer_number].squeeze().shape != template.squeeze().shape:
                raise InputError(
                    f"{variable_name} must be {format_shape(template)}, got {format_shape(arrays[layer_number])}. "
                    "It needs one value for each parameter."
                )
        return [arrays[layer_number].reshape(template.shape) for layer_number, template in templates.items()]


def format_shape(array: Array) -> str:
    return "×".join(map(str, array.shape)) or "a scalar"
