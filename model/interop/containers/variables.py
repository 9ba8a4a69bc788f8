"""Named arrays, from any container format that stores them."""

import re
from collections.abc import Callable

from digitlab.model.arrays import Array
from digitlab.model.interop.containers.archive import read_npy, read_npz
from digitlab.model.interop.containers.matlab import create_matrix_type_error, read_matlab
from digitlab.model.interop.containers.octave import read_octave
from digitlab.model.interop.containers.source import FileKind, Source, check_uncompressed_size, decode_in_sandbox

VARIABLE_READERS: dict[FileKind, Callable[[Source, re.Pattern[str]], dict[str, Array]]] = {
    "matlab": read_matlab,
    "matlab4": read_matlab,
    "octave": read_octave,
    "zip": read_npz,
}


def read_variables(source: Source, name_pattern: re.Pattern[str]) -> dict[str, Array]:
    """Return the arrays whose names match, and skip all others. A .mat file is decoded in the sandbox."""
    if source.kind == "zip":
        return decode_variables(source, name_pattern)
    return decode_in_sandbox(decode_variables, source, name_pattern)


def decode_variables(source: Source, name_pattern: re.Pattern[str]) -> dict[str, Array]:
    """Like `read_variables`, but always in the calling process."""
    source.file.seek(0)
    arrays = VARIABLE_READERS[source.kind](source, name_pattern)
    check_uncompressed_size(sum(array.nbytes for array in arrays.values()))
    return {name: _require_real_dtype(array, name) for name, array in arrays.items()}


def read_npy_array(source: Source) -> Array:
    return _require_real_dtype(read_npy(source.file, source.size), "The array")


def _require_real_dtype(array: Array, name: str) -> Array:
    if array.dtype.kind not in "biuf":
        raise create_matrix_type_error(name)
    return array
