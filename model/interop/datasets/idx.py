"""MNIST's IDX format: one file of images and one of labels, each with a dtype code, a shape and the values."""

import struct
from math import prod

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.dataset import Split
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import Source, check_uncompressed_size, translate_parser_errors
from digitlab.model.interop.datasets.samples import build_split

DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
UNPAIRED_MESSAGE = "IDX files come in pairs, one of images and one of labels. Pass both, or a zip that contains both."


def read_idx_pair(sources: list[Source]) -> Split:
    """`sources` are the images and the labels, in either order."""
    if [source.kind for source in sources] != ["idx", "idx"]:
        raise InputError(UNPAIRED_MESSAGE)
    check_uncompressed_size(sum(source.size for source in sources))
    labels, images = sorted(map(_read_idx_array, sources), key=np.ndim)
    if not labels.ndim == 1 < images.ndim:
        raise InputError(UNPAIRED_MESSAGE)
    return build_split(images, labels, lambda index: f"Image {index + 1}")


def _read_idx_array(source: Source) -> Array:
    with translate_parser_errors(KeyError, ValueError):
        dtype_code, dimension_count = struct.unpack(">xxBB", source.file.read(4))
        shape = struct.unpack(f">{dimension_count}I", source.file.read(4 * dimension_count))
        dtype = np.dtype(DTYPES[dtype_code])
        check_uncompressed_size(prod(shape) * dtype.itemsize)
        return np.frombuffer(source.file.read(source.size), dtype).reshape(shape)  # Raises if the sizes differ.
