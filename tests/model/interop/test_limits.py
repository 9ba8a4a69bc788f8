"""Small files that decompress to more than the limit are rejected without being loaded into memory."""

import gzip
import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

from digitlab.model.errors import InputError, LimitError
from digitlab.model.interop.containers.source import MEGABYTE

from .files import convert_to_rows, encode_csv, encode_mat, encode_zip, import_dataset, import_model, load_digits

EXCESSIVE_IMAGE_COUNT = 700_000  # Images of 784 bytes.
READERS = {"X": import_dataset, "Theta1": lambda content: import_model(content, "upload")}


def encode_multi_member_gzip(_name):
    return gzip.compress(b"0," * (MEGABYTE // 2)) * 513


def encode_gzip_in_zip(name):
    return encode_zip({"train.csv.gz": encode_multi_member_gzip(name)})


def encode_large_npz(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{name}.npy", b"")
        archive.filelist[0].file_size = 784 * EXCESSIVE_IMAGE_COUNT
    return file.getvalue()


def encode_npz_with_large_shape(name):
    header = {"descr": "|u1", "fortran_order": False, "shape": (EXCESSIVE_IMAGE_COUNT, 784)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return encode_zip({f"{name}.npy": file.getvalue()})


def encode_mat_with_large_shape(name):
    content = encode_mat({name: np.zeros((1, 1))})
    return content[:160] + struct.pack("<II", EXCESSIVE_IMAGE_COUNT, 784) + content[168:]


def encode_mat_with_false_length(name):
    """The shape is 1×1, but the data element declares far more bytes than the limit, or than it has."""
    content = encode_mat({name: np.zeros((1, 1))})
    variable = zlib.compress(content[128:-12] + struct.pack("<I", 784 * EXCESSIVE_IMAGE_COUNT) + bytes(MEGABYTE))
    return content[:128] + struct.pack("<II", 15, len(variable)) + variable


def encode_octave_with_large_shape(name):
    return f"# name: {name}\n# type: matrix\n# rows: {EXCESSIVE_IMAGE_COUNT}\n# columns: 784\n 0\n".encode()


@pytest.fixture
def bounded_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * MEGABYTE


@pytest.mark.usefixtures("bounded_memory")
@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    "encode",
    [
        encode_multi_member_gzip,
        encode_large_npz,
        encode_npz_with_large_shape,
        encode_mat_with_large_shape,
        encode_octave_with_large_shape,
    ],
)
def test_file_over_512_megabytes_is_rejected(encode, name):
    with pytest.raises(LimitError, match="512 MB"):
        READERS[name](encode(name))


@pytest.mark.usefixtures("bounded_memory")
@pytest.mark.parametrize("name", READERS)
def test_mat_with_false_length_is_rejected_as_damaged(name):
    with pytest.raises(InputError, match="damaged"):
        READERS[name](encode_mat_with_false_length(name))


@pytest.mark.usefixtures("bounded_memory")
def test_nested_compression_counts_toward_the_limit():
    with pytest.raises(LimitError, match="512 MB"):
        import_dataset(encode_gzip_in_zip("X"))


@pytest.mark.usefixtures("bounded_memory")
def test_very_long_line_is_rejected():
    with pytest.raises(InputError, match="not for digits"):
        import_dataset(gzip.compress(b"0," * (MEGABYTE // 2)) * 100)


def test_zip_with_too_many_entries_is_rejected():
    content = encode_zip({"7/a.png": ""})
    with pytest.raises(LimitError, match="too many files"):
        import_dataset(content[:-10] + struct.pack("<I", 200 * MEGABYTE) + content[-6:])


def test_json_with_too_many_lists_is_rejected():
    with pytest.raises(LimitError, match="lists"):
        import_model(b'{"weights": [' + b"[]," * 2_000_000, "upload")


def test_csv_peak_memory_is_a_small_multiple_of_the_pixel_count():
    content = encode_csv(convert_to_rows(load_digits(100))) * 200
    import_dataset(content[: len(content) // 200])  # Load the modules, and the model that detects pixel order.
    tracemalloc.start()
    dataset = import_dataset(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(dataset) == 20_000
    assert peak < 4 * 784 * len(dataset)
