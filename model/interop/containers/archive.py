"""Zip archives, and NumPy's .npy and .npz formats."""

import re
import tokenize
import zipfile
from math import prod
from typing import IO

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError, LimitError, prefix_errors
from digitlab.model.interop.containers.source import (
    DAMAGED_MESSAGE,
    MEGABYTE,
    PICKLE_MESSAGE,
    Source,
    check_uncompressed_size,
    translate_parser_errors,
)

# Enough for about 300,000 entries. The parsed central directory takes ten times as much memory.
MAX_DIRECTORY_BYTES = 32 * MEGABYTE
ENCRYPTED_FLAG = 0x1
ZIP_ERRORS = (ValueError, NotImplementedError, OSError, OverflowError)


def open_zip(source: Source) -> zipfile.ZipFile:
    """No member yields more bytes than the central directory declares, so the declared sizes bound the work."""
    source.file.seek(max(0, source.size - 2**16 - 22))
    _, signature, end_record = source.file.read().rpartition(b"PK\x05\x06")
    if signature and int.from_bytes(end_record[8:12], "little") > MAX_DIRECTORY_BYTES:
        raise LimitError("The zip contains too many files. Use at most 200,000.")
    with translate_parser_errors(*ZIP_ERRORS):
        archive = zipfile.ZipFile(source.file)
    check_uncompressed_size(sum(member.file_size for member in archive.filelist))
    for member in archive.filelist:
        if member.flag_bits & ENCRYPTED_FLAG:
            raise InputError("The zip is encrypted. Zip the files again without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("The zip uses an unsupported compression method. Zip the files again with Deflate.")
    return archive


def is_npz(archive: zipfile.ZipFile) -> bool:
    return bool(archive.filelist) and all(name.endswith(".npy") for name in archive.namelist())


def read_npz(source: Source, name_pattern: re.Pattern[str]) -> dict[str, Array]:
    archive, arrays = open_zip(source), {}
    members = {member.filename.removesuffix(".npy"): member for member in archive.filelist}
    for name in filter(name_pattern.fullmatch, members):
        with prefix_errors(name), translate_parser_errors(*ZIP_ERRORS), archive.open(members[name]) as file:
            arrays[name] = read_npy(file, members[name].file_size)
    return arrays


def read_npy(file: IO[bytes], file_size: int) -> Array:
    """NumPy allocates the size that the header declares, so validate it against `file_size` first."""
    npy = np.lib.format
    with translate_parser_errors(*ZIP_ERRORS, TypeError, SyntaxError, tokenize.TokenError):
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(f"The array contains Python objects, not numbers. {PICKLE_MESSAGE}")
        check_uncompressed_size(byte_count := prod(shape) * dtype.itemsize)
        if byte_count > file_size:
            raise InputError(DAMAGED_MESSAGE)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
