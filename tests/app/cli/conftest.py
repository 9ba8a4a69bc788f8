import json
import os
import subprocess
import sys

import pytest

from ...model.interop.files import convert_to_rows, encode_csv, encode_png, load_digits


class CommandRunner:
    """Runs the real command in a directory with a learner's files."""

    def __init__(self, directory):
        self.directory, self.home = directory, directory / "home"
        self.popen_options = {
            "cwd": directory,
            "env": os.environ | {"DIGITLAB_HOME": str(self.home)},
            "encoding": "utf-8",
        }

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "digitlab.app", *arguments], **pipes | self.popen_options | options
        )

    def __call__(self, *arguments, status=0, **options):
        """Return standard output, and store standard error in `stderr`."""
        process = self.start(*arguments, **options)
        output, self.stderr = process.communicate()
        assert process.returncode == status, self.stderr
        assert "Traceback" not in (self.stderr or "")
        return output

    def run_json(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, "--json", **options).splitlines()]


@pytest.fixture
def digitlab(tmp_path):
    samples = load_digits(50)
    for index, (label, image) in enumerate(zip(samples.labels, samples.images, strict=True)):
        (directory := tmp_path / "my-digits" / str(label)).mkdir(parents=True, exist_ok=True)
        (directory / f"{index}.png").write_bytes(encode_png(image))
    (tmp_path / "seven.png").write_bytes(encode_png(samples.images[15]))
    (tmp_path / "train.csv").write_bytes(encode_csv(convert_to_rows(load_digits(200))))
    return CommandRunner(tmp_path)
