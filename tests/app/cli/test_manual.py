"""The examples in the manual run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

DOCS = Path(__file__).parents[3] / "docs"


def extract_code_blocks(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    return blocks


def test_command_line_examples_run(digitlab):
    for line in "".join(extract_code_blocks("command-line.md", "sh")).splitlines():
        assert digitlab(*shlex.split(line.removeprefix("digitlab "))), line


def test_python_examples_run(digitlab):
    for name in ("model.py", "app.py"):
        (digitlab.directory / name).write_text("raise SystemExit(1)")
    outputs = [
        subprocess.check_output([sys.executable, "-c", code], **digitlab.popen_options)
        for code in extract_code_blocks("python.md", "python")
    ]
    reading, training, _ = (output.splitlines() for output in outputs)
    assert reading[0] == reading[-1] == "7"
    assert float(training[-1]) > 0.8
    assert not digitlab.home.exists()
