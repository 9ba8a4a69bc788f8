"""A library that cannot be imported is named, and affects only the formats that need it."""

import os
import subprocess
import sys
from io import BytesIO

import pillow_heif
import pytest
from PIL import Image


@pytest.fixture
def run_without(tmp_path):
    """Return a function that runs the command in tmp_path, where importing the given library fails."""

    def run_command(library, *arguments):
        (stubs := tmp_path / "stubs").mkdir(exist_ok=True)
        (stubs / f"{library}.py").write_text(f"raise ModuleNotFoundError('No module named {library}')")
        environment = os.environ | {"PYTHONPATH": str(stubs), "DIGITLAB_HOME": str(tmp_path / "home")}
        command = [sys.executable, "-m", "digitlab.app", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run_command


@pytest.mark.parametrize(("library", "image_format"), [("pillow_heif", "HEIF"), ("webp", "WEBP"), ("pypdfium2", "PDF")])
def test_a_missing_image_decoder_is_named(run_without, tmp_path, image_of_seven, library, image_format):
    pillow_heif.register_heif_opener()
    (directory := tmp_path / "images").mkdir()
    (directory / "a.png").write_bytes(image_of_seven)
    Image.open(BytesIO(image_of_seven)).save(directory / "b", image_format)
    result = run_without(library, "read", "images")
    assert result.returncode == 1
    assert result.stdout.split()[-1] == "7"
    assert f"No module named {library}" in result.stderr
    assert "damaged" not in result.stderr


def test_a_keras_file_without_h5py_gets_the_cause_and_an_alternative(run_without, tmp_path):
    (tmp_path / "mine.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    result = run_without("h5py", "evaluate", "mine.h5")
    assert result.returncode == 1
    assert "needs h5py" in result.stderr
    assert "numpy.savez" in result.stderr
