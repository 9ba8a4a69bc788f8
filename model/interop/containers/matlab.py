"""The variables of a binary .mat file. SciPy can crash or exhaust memory on a damaged one, so decode in the sandbox."""

import re
from math import prod

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import Source, check_uncompressed_size


def read_matlab(source: Source, name_pattern: re.Pattern[str]) -> dict[str, Array]:
    from scipy.io import matlab  # Slow to import.

    try:
        sizes = {name: prod(shape) for name, shape, _ in matlab.whosmat(source.file)}
    except TypeError:  # whosmat fails on a MATLAB object, such as a string or a table, which has no shape.
        sizes = {name: 0 for name, _ in matlab.varmats_from_mat(source.file)}
    if source.file.tell() > source.size:
        raise EOFError("The last variable ends past the end of the file.")
    names = list(filter(name_pattern.fullmatch, sizes))
    check_uncompressed_size(sum(sizes[name] for name in names))
    variables = matlab.loadmat(source.file, variable_names=names, spmatrix=False)
    return {name: np.asarray(variables[name]) for name in names}


def create_matrix_type_error(name: str) -> InputError:
    return InputError(f"{name} is not a dense matrix of real numbers. Convert it, as with `full(double({name}))`.")
