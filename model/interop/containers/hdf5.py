"""The arrays and attributes of an HDF5 file. libhdf5 can crash or hang on a damaged file, so decode in the sandbox."""

import re
from math import prod
from typing import IO, Any

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError, LimitError, MissingLibraryError
from digitlab.model.interop.containers.source import check_uncompressed_size

MAX_ENTRIES = 5_000  # Bounds the work on the result, outside the sandbox.
TRAINING_STATE_PATTERN = re.compile(r"(^|[/\\])(optimizer(_weights)?|_?metrics|_?compile_metrics)([/\\]|$)")
ATTRIBUTE_KEYS = ("model_config", "layer_names", "weight_names")
LINK_MESSAGE = "The file links to other files or paths, and such links are not followed. Save the model again."


def read_hdf5(file: IO[bytes]) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
    """Return the arrays and the group attributes that Keras layers need, by path. The root group's path is ""."""
    try:
        import h5py
    except ImportError as error:
        raise MissingLibraryError(
            f"Keras files are HDF5, which needs h5py ({error}), and h5py has no build for Python 3.15. "
            "Install digitlab on Python 3.14, or save the weights with "
            '`numpy.savez("mine.npz", **{w.path: w.numpy() for w in model.weights})`.'
        ) from error

    while h5py.h5pl.size():  # With an empty search path, a file cannot make libhdf5 load a plug-in.
        h5py.h5pl.remove(0)
    arrays, attributes, byte_count = {}, {}, 0
    with h5py.File(file) as root:
        links: dict[str, object] = {}
        root.visititems_links(links.__setitem__)
        if len(links) > MAX_ENTRIES:
            raise LimitError(f"The file exceeds the limit of {MAX_ENTRIES:,} HDF5 entries.")
        if not all(isinstance(link, h5py.HardLink) for link in links.values()):
            raise InputError(LINK_MESSAGE)
        for path in ["", *(path for path in links if not TRAINING_STATE_PATTERN.search(path))]:
            entry = root[path or "/"]
            if isinstance(entry, h5py.Group):
                attributes[path] = {key: _decode_text(entry.attrs[key]) for key in ATTRIBUTE_KEYS if key in entry.attrs}
            elif entry.external or entry.is_virtual:
                raise InputError(LINK_MESSAGE)
            elif entry.dtype.kind in "iuf":
                check_uncompressed_size(byte_count := byte_count + 4 * prod(entry.shape))
                arrays[path] = np.asarray(entry.astype(np.float32)[()])
    return arrays, attributes


def _decode_text(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_decode_text(element) for element in value]
    return value.decode() if isinstance(value, bytes) else str(value)
