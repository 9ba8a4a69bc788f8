"""The curl calls of the manual run unmodified and respond as documented."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).parents[3] / "docs"

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed.")


@pytest.fixture
def run_examples(start_server, image_of_seven, tmp_path):
    """Return a function that runs a page's calls. It returns their responses, with each job in its final state."""
    server = start_server()
    (tmp_path / "seven.png").write_bytes(image_of_seven)

    def run_command(command):
        arguments = shlex.split(re.sub(r"(http://127.0.0.1|localhost):8000", server.url, command))
        response = json.loads(
            subprocess.check_output([*arguments, "--fail", "-s", "--noproxy", "*"], cwd=tmp_path) or "{}"
        )
        return server.wait_for(response["id"]) if "status" in response else response

    def run_page_commands(name):
        text = (DOCS_DIRECTORY / name).read_text(encoding="utf-8").replace("\\\n", "")
        return [run_command(command) for command in re.findall(r"^curl .*", text, re.MULTILINE)]

    return run_page_commands


def test_curl_examples_in_api_md(run_examples):
    drawing_result, image_result, job, _, imported, evaluated = run_examples("api.md")
    assert drawing_result["text"] == image_result["text"] == "7"
    assert (job["status"], job["settings"]["sizes"], job["history"][-1]["epoch"]) == ("succeeded", [784, 30, 10], 3)
    assert imported["test_accuracy"] == pytest.approx(0.93, abs=0.01)
    assert (sum(map(sum, evaluated["confusion"])), evaluated["cost"]) == (5000, pytest.approx(0.33, abs=0.02))


def test_curl_examples_in_insight_api_md(run_examples):
    inspection, step, correction, fine_tuning_job = run_examples("insight-api.md")
    assert [layer["units"] for layer in inspection["layers"]] == [1, 15, 10]
    assert (step["steps"], step["now"]["cost"] < step["first"]["cost"]) == (3, True)
    assert (correction["label"], fine_tuning_job["status"], fine_tuning_job["train_images"]) == (7, "succeeded", 1)
