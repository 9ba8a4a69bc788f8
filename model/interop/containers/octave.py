"""The numeric matrices of Octave's default text format. Each is buffered as text, so decode in the sandbox.

Each variable is a header of lines such as `# name: Theta1` and `# rows: 25`, followed by its values.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import IO

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.interop.containers.matlab import create_matrix_type_error
from digitlab.model.interop.containers.source import Source, check_uncompressed_size

HEADER_PATTERN = re.compile(r"\s*[#%] (name|type|rows|columns|ndims|length): *(\S.*)")
MATRIX_TYPE_PATTERN = re.compile(r"(global )?((float|bool|u?int\d+) )?(matrix|scalar)")
TYPES_WITH_FIELDS = ("struct", "scalar struct", "function handle", "class")


def read_octave(source: Source, name_pattern: re.Pattern[str]) -> dict[str, Array]:
    arrays = {}
    pending_field_count = 0  # Fields of a struct, or variables captured by a function handle: X and y in the exercise.
    with source.open_text() as text:
        for header, lines in _iterate_variables(text):
            name = header["name"]
            if pending_field_count and name != "<cell-element>":
                pending_field_count -= 1
            elif name_pattern.fullmatch(name):
                if not MATRIX_TYPE_PATTERN.fullmatch(header["type"]):
                    raise create_matrix_type_error(name)
                arrays[name] = _parse_matrix(header, lines)
            if header.get("type", "").removeprefix("global ") in TYPES_WITH_FIELDS:
                pending_field_count += int(header.get("length", 0))
    return arrays


def _iterate_variables(text: IO[str]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Yield each variable's header entries and data lines."""
    header, lines = dict[str, str](), list[str]()
    for line in text:
        if match := HEADER_PATTERN.match(line):
            if match[1] == "name" and header:
                yield header, lines
                header, lines = {}, []
            header[match[1]] = match[2].strip()
        elif line.strip() and line[0] not in "#%":
            lines.append(line.replace("NA", "NaN"))
    yield header, lines


def _parse_matrix(header: dict[str, str], lines: list[str]) -> Array:
    """If `header` has "ndims", the first line is the shape and the values are in column-major order."""
    if header["type"].endswith("scalar"):
        header |= {"rows": "1", "columns": "1"}
    sizes = lines.pop(0).split() if "ndims" in header else [header["rows"], header["columns"]]
    shape = [int(size) for size in sizes]
    check_uncompressed_size(4 * prod(shape))
    return np.loadtxt(lines, np.float32).ravel().reshape(shape, order="F" if "ndims" in header else "C")
