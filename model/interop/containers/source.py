"""Format detection by content, the limit on uncompressed size, and decoding in a sandbox worker."""

import gzip
import io
import json
import pickle
import re
import shutil
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Literal, cast

from digitlab.model.errors import InputError, LimitError
from digitlab.model.sandbox import run_sandboxed

MEGABYTE = 2**20
MAX_UNCOMPRESSED_BYTES = 512 * MEGABYTE
DAMAGED_MESSAGE = "The file is truncated or damaged. Download or save it again."
PICKLE_MESSAGE = (
    "This is a Python pickle, which can execute arbitrary code and is not loaded. "
    "Save the arrays with `numpy.savez`: weights as W1, b1, W2, b2, ..., or images as x_train and y_train."
)

type BinaryKind = Literal["safetensors", "matlab", "matlab4", "zip", "npy", "hdf5", "pytorch", "onnx", "idx"]
type TextKind = Literal["octave", "strokes", "json", "text"]
type FileKind = BinaryKind | TextKind

# The first signature that matches the start of a file wins. Text signatures are matched after decoding.
BINARY_SIGNATURES: dict[BinaryKind, bytes] = {
    "safetensors": rb".{4}\0{4}\{",
    "matlab": rb".{124}(\0\x01IM|\x01\0MI)",
    "matlab4": rb"[\0\x01\x0a\x14\x1e\x28\x32]\0\0\0.{8}[\0\x01]\0\0\0.\0\0\0[A-Za-z]",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "npy": rb"\x93NUMPY",
    "hdf5": rb"\x89HDF",
    "pytorch": rb"\x80[\x02-\x05].{0,9}\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19",  # A pickle of its magic number.
    "onnx": rb"\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a]",
    "idx": rb"\0\0[\x08-\x0e][\x01-\x04]",
}
TEXT_SIGNATURES: dict[TextKind, str] = {
    "octave": r"\s*([#%][^\r\n]*[\r\n]\s*)*[#%] name: \S+\s+[#%] type: ",
    "strokes": r'(?s)\s*[\[{].*"strokes"',
    "json": r"\s*(\{|\[\s*\{)",
}
REJECTED_SIGNATURES = {
    rb"\Z": "The file is empty.",
    rb"\x80[\x02-\x05]|\(+[dl]p\d+\n|\(*c(numpy|copy_?reg|__main__)[\w.]*\n": PICKLE_MESSAGE,
    rb"MATLAB 7\.3": "The MATLAB v7.3 format is not supported. Save the file with `save -v7`.",
    rb".{4}TFL3": 'TensorFlow Lite is not supported. Save the original model with `model.save("mine.keras")`.',
    rb"MATLAB 5\.0": DAMAGED_MESSAGE,
    rb"Octave-1-[LB]": "Octave's binary format is not supported. Save the file with `save -v7` or `save -text`.",
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF": "This is an image. For a data set, zip images in directories named 0 to 9.",
    rb"(?i)(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)*<(!doctype html|html|head)": (
        "This is a web page, not the file that it shows. Download the file itself: on GitHub, with the Raw button."
    ),
    rb"version https://git-lfs": "This is a Git LFS pointer. Fetch the file with `git lfs pull`.",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar": (
        "This archive format is not supported. Extract it, then use the file itself or a zip."
    ),
}
STREAM_ERRORS = (EOFError, struct.error, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


class NoWeightsError(InputError):
    """The file may be valid, but it contains no weights."""


@dataclass(frozen=True)
class Source:
    """A binary stream at position 0, decompressed if it was gzipped. `size` is its uncompressed length in bytes."""

    file: IO[bytes]
    size: int
    kind: FileKind
    encoding: str

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        text = io.TextIOWrapper(self.file, self.encoding, errors="replace")
        try:
            yield text
        finally:
            text.detach()  # Otherwise the wrapper closes the caller's file.


def open_source(file: IO[bytes], size: int | None = None) -> Source:
    """Detect the format of `file`. Passing `size` avoids a seek to the end, which is slow inside a zip."""
    size = file.seek(0, io.SEEK_END) if size is None else size
    check_uncompressed_size(size)
    if _peek_header(file).startswith(b"\x1f\x8b"):
        file, size = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")), 0
        # The gzip trailer has the size of the last member only, modulo 4 GB, so count the bytes.
        while block := file.read(MEGABYTE):
            check_uncompressed_size(size := size + len(block))
    header = _peek_header(file)
    encoding = json.detect_encoding(header)
    return Source(file, size, _detect_file_kind(header, encoding), encoding)


def check_uncompressed_size(byte_count: int) -> None:
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise LimitError(
            f"The uncompressed file exceeds the limit of {MAX_UNCOMPRESSED_BYTES // MEGABYTE} MB. "
            "Use a smaller file, such as a subset of the images."
        )


@contextmanager
def translate_parser_errors(*errors: type[Exception]) -> Iterator[None]:
    """Convert `errors` and STREAM_ERRORS to an InputError that reports a damaged file."""
    errors += STREAM_ERRORS
    try:
        yield
    except InputError, MemoryError, ImportError:
        raise
    except errors as error:
        raise InputError(DAMAGED_MESSAGE) from error


def decode_in_sandbox[Result](decode: Callable[..., Result], source: Source, *arguments: object) -> Result:
    """Return `decode(source, *arguments)`, computed in a sandbox worker. Parser errors report a damaged file.

    The input and the result pass through a temporary file. As arguments and return values they would be copied in
    the worker's memory, and a file near MAX_UNCOMPRESSED_BYTES would exceed its limit.
    """
    with NamedTemporaryFile(prefix="digitlab-", delete_on_close=False) as temporary_file:
        source.file.seek(0)
        shutil.copyfileobj(source.file, temporary_file)
        temporary_file.close()
        run_sandboxed(_replace_with_decoded, path := Path(temporary_file.name), decode, *arguments)
        with path.open("rb") as file:
            return cast(Result, pickle.load(file))


def _replace_with_decoded(path: Path, decode: Callable[..., object], *arguments: object) -> None:
    with path.open("rb") as file, translate_parser_errors(Exception), warnings.catch_warnings(action="ignore"):
        result = decode(open_source(file), *arguments)
    with path.open("wb") as output_file:
        pickle.dump(result, output_file)


def _peek_header(file: IO[bytes]) -> bytes:
    file.seek(0)
    header = file.read(4096)
    file.seek(0)
    return header


def _detect_file_kind(header: bytes, encoding: str) -> FileKind:
    for kind, signature in BINARY_SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            return kind
    for signature, message in REJECTED_SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            raise InputError(message)
    text = header.decode(encoding, errors="replace")
    return next((kind for kind, signature in TEXT_SIGNATURES.items() if re.match(signature, text)), "text")
