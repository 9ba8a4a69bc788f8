"""Malformed and malicious weight files are rejected, and affect neither the caller nor later imports."""

import io
import pickle
import tempfile

import numpy as np
import pytest

from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError, LimitError
from digitlab.model.inspection.homework.checker import check_homework
from digitlab.model.interop.containers import pytorch
from digitlab.model.interop.containers.hdf5 import read_hdf5
from digitlab.model.interop.containers.source import open_source

from .files import encode_mat, encode_zip, extract_thetas, h5py, import_dataset, import_model, requires_h5py


@requires_h5py
@pytest.mark.parametrize(
    ("populate", "message"),
    [
        (lambda file: file.__setitem__("layers", h5py.ExternalLink("other.h5", "/")), "links to other files"),
        (lambda file: file.create_dataset("layers/dense/vars/0", (4,), "f4", external="other"), "links to other files"),
        (lambda file: file.create_dataset("layers/dense/vars/0", (10**6, 10**6), "f4", chunks=(9, 9)), "limit"),
        (lambda file: file.create_dataset("images", (4,), "f4"), "no Keras layers"),
    ],
)
def test_invalid_hdf5_is_rejected(populate, message):
    with h5py.File(content := io.BytesIO(), "w") as file:
        populate(file)
    with pytest.raises(InputError, match=message):
        import_model(content.getvalue(), "mine.h5")


@requires_h5py
def test_hdf5_is_read_with_an_empty_plugin_search_path(tmp_path):
    h5py.h5pl.append(bytes(tmp_path))
    h5py.File(content := io.BytesIO(), "w").close()
    read_hdf5(content)
    assert h5py.h5pl.size() == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"\x80\x02}" + b")" + b"\x85" * 400_000 + b"Ns.",
            "damaged|state_dict",
        ),  # Hashing the key overflows the stack.
        (b"\x80\x02Nr\xff\xff\xff\x07.", "memory|state_dict"),  # A memo index that allocates 2 GB before Python 3.15.
        (pickle.dumps({"weights": print}), r"builtins\.print.*state_dict"),
    ],
    ids=["deeply nested key", "large memo index", "code"],
)
def test_malicious_pickle_is_rejected(content, message):
    with pytest.raises(InputError, match=message):
        import_model(encode_zip({"mine/data.pkl": content}), "mine.pt")


@pytest.mark.parametrize("qualified_name", pytorch.ALLOWED_CALLABLES)
def test_build_opcode_does_not_mutate_allowed_callables(qualified_name):
    lookup = "c{}\n{}\n".format(*qualified_name.rsplit(".", 1)).encode()
    state = b"(}Vmarker\nK\x01s}V__doc__\nVmarker\nst"  # Sets an entry of __dict__, and an attribute.
    archive = encode_zip({"mine/data.pkl": b"\x80\x02" + lookup + state + b"b."})
    with pytest.raises(InputError, match="no weights"):
        pytorch.read_state_dict(open_source(io.BytesIO(archive)))
    substitute = pytorch.ALLOWED_CALLABLES[qualified_name]
    assert not hasattr(substitute, "marker") and substitute.__doc__ != "marker"


@pytest.mark.parametrize(
    ("name", "read_file"),
    [
        ("W1", lambda content: import_model(content, "mine.mat")),
        ("X", import_dataset),
        ("X", lambda content: check_homework(io.BytesIO(content))),
    ],
    ids=["weights", "data set", "homework"],
)
def test_mat_that_crashes_scipy_is_rejected_as_damaged(name, read_file):
    content = encode_mat({name: np.zeros((1, 1))})
    with pytest.raises(InputError, match="damaged") as raised:
        read_file(content[:-16] + b"\xff\x7f" + content[-14:])  # The type code of the data is out of range.
    assert not isinstance(raised.value, LimitError)


def test_temporary_files_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content = encode_mat(extract_thetas(load_pretrained_model("ng")))
    import_model(content, "mine.mat")
    with pytest.raises(InputError, match="truncated"):
        import_model(content[:-9], "mine.mat")
    assert list(tmp_path.iterdir()) == []
