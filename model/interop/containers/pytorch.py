"""State dicts in the zip or legacy format of `torch.save`, or as safetensors.

Even an allow-listed unpickler can crash or exhaust memory on a small file, so decode in the sandbox.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from itertools import islice
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np
import safetensors

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import DAMAGED_MESSAGE, Source, check_uncompressed_size
from digitlab.model.names import get_natural_sort_key

BFLOAT16 = "<u2"  # NumPy has no bfloat16, so it is read as integers and widened.
STORAGE_DTYPES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "BFloat16": BFLOAT16}
STORAGE_DTYPES |= {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1", "Bool": "?"}
SAFETENSORS_DTYPES = {"F32": "<f4", "F64": "<f8", "F16": "<f2", "BF16": BFLOAT16, "I64": "<i8"}
SAVE_ADVICE = 'save only its weights, with `torch.save(model.state_dict(), "mine.pt")`'
MAX_CONTAINERS = 1_000  # Ends the search of a cyclic pickle, and bounds the tensors that leave the sandbox.


class _TensorView(NamedTuple):
    """A tensor whose data is not decoded yet, so that optimizer state never is. `storage` is (dtype, key)."""

    storage: tuple[str, str]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


# The substitute for each callable that a pickle may name.
ALLOWED_CALLABLES: dict[str, Callable[..., object]] = {
    **{f"torch._utils._rebuild_tensor{suffix}": lambda *fields: _TensorView(*fields[:4]) for suffix in ("", "_v2")},
    **{f"torch._utils._rebuild_parameter{suffix}": lambda tensor, *_: tensor for suffix in ("", "_with_state")},
    **dict.fromkeys(("torch.Size", "torch.device", "_codecs.encode"), lambda *_: None),
    **dict.fromkeys(("builtins.set", "__builtin__.set", "collections.Counter"), lambda *_: {}),
    "collections.OrderedDict": OrderedDict,
}


class _StateDictUnpickler(pickle.Unpickler):
    """Loads only tensors and plain containers. `storage_dtypes` maps the key of each storage seen to its dtype."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin-1")
        self.storage_dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module in ("torch", "torch.cuda") and (dtype := STORAGE_DTYPES.get(name.removesuffix("Storage"))):
            return dtype
        if substitute := ALLOWED_CALLABLES.get(qualified_name := f"{module}.{name}"):
            # The BUILD opcode sets attributes on any object, so each lookup gets a disposable wrapper.
            return lambda *arguments: substitute(*arguments)
        raise InputError(
            f"The file contains {qualified_name[:100]}, and in a pickle anything but tensors and plain containers can "
            f"execute code. If it is a whole model or a checkpoint, {SAVE_ADVICE}."
        )

    def persistent_load(self, persistent_id: Any) -> tuple[str, str]:
        _, dtype, key, *_ = persistent_id  # The device that follows is ignored.
        if dtype not in STORAGE_DTYPES.values() or not isinstance(key, str):
            raise InputError(DAMAGED_MESSAGE)
        self.storage_dtypes[key] = dtype
        return dtype, key


def is_pytorch_archive(archive: zipfile.ZipFile) -> bool:
    return any(name.endswith(("/data.pkl", "/attributes.pkl")) for name in archive.namelist())


def read_state_dict(source: Source) -> dict[str, Array]:
    if source.kind == "pytorch":
        return _read_legacy_format(source.file)
    archive = zipfile.ZipFile(source.file)
    root = archive.namelist()[0].partition("/")[0]
    if any(name.startswith(f"{root}/code/") for name in archive.namelist()):
        raise InputError(
            "This is TorchScript, which is code, and code from a file is never executed. "
            f"Take the module that it was compiled from, and {SAVE_ADVICE}."
        )
    tensors = _find_state_dict(_StateDictUnpickler(io.BytesIO(archive.read(f"{root}/data.pkl"))).load())
    return _load_tensors(tensors, lambda key: archive.read(f"{root}/data/{key}"))


def read_safetensors(source: Source) -> dict[str, Array]:
    """The format does not preserve order, so the tensors are sorted by name."""
    tensors = safetensors.deserialize(source.file.read())  # type: ignore[no-untyped-call]
    return {
        name: _decode_buffer(tensor["data"], SAFETENSORS_DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
        for name, tensor in sorted(tensors, key=lambda entry: get_natural_sort_key(entry[0]))
    }


def _read_legacy_format(file: IO[bytes]) -> dict[str, Array]:
    """The layout is three header pickles, the saved object, the list of storage keys, and the storages."""
    for _ in range(3):
        _StateDictUnpickler(file).load()
    tensors = _find_state_dict((unpickler := _StateDictUnpickler(file)).load())
    storages = {}
    for key in _StateDictUnpickler(file).load():
        byte_count = int.from_bytes(file.read(8), "little") * np.dtype(unpickler.storage_dtypes[key]).itemsize
        check_uncompressed_size(byte_count)
        storages[key] = file.read(byte_count)
    return _load_tensors(tensors, storages.__getitem__)


def _find_state_dict(saved_object: Any) -> dict[str, _TensorView]:
    """Search breadth-first for a dict or sequence of tensors that includes a matrix."""
    queue: list[Any] = [[saved_object]]
    for container in islice(queue, MAX_CONTAINERS):  # The queue grows during the iteration.
        pairs = container.items() if isinstance(container, dict) else enumerate(container)
        entries = list(islice(pairs, MAX_CONTAINERS))
        tensors = {str(name): value for name, value in entries if isinstance(value, _TensorView)}
        if any(len(tensor.shape) > 1 for tensor in tensors.values()):
            return tensors
        queue += [value for _, value in entries if type(value) in (dict, OrderedDict, list, tuple)]
    raise InputError(f"The file contains no weights. Take the trained model, and {SAVE_ADVICE}.")


def _load_tensors(tensors: dict[str, _TensorView], read_storage: Callable[[str], bytes]) -> dict[str, Array]:
    check_uncompressed_size(4 * sum(abs(prod(tensor.shape)) for tensor in tensors.values()))
    storages = {tensor.storage for tensor in tensors.values()}
    buffers = {(dtype, key): _decode_buffer(read_storage(key), dtype) for dtype, key in storages}

    def create_view(tensor: _TensorView) -> Array:
        """Unlike `as_strided`, the ndarray constructor checks the bounds of the buffer."""
        buffer = buffers[tensor.storage]
        strides = [stride * buffer.itemsize for stride in tensor.strides]
        return np.ndarray(tensor.shape, buffer.dtype, buffer, tensor.offset * buffer.itemsize, strides)

    return {name: create_view(tensor) for name, tensor in tensors.items()}


def _decode_buffer(content: bytes, dtype: str) -> Array:
    values = np.frombuffer(content, dtype)
    if not len(values):
        raise InputError(DAMAGED_MESSAGE)
    return (values.astype(np.uint32) << 16).view(np.float32) if dtype == BFLOAT16 else values
