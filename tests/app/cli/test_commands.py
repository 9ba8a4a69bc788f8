import csv
import io
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import numpy as np
import pytest

from digitlab.app.jobs.shell_commands import format_train_command
from digitlab.app.store.store import Store
from digitlab.model import load_model, train
from digitlab.model.training.settings import Settings

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def test_help_imports_no_heavy_library():
    code = "import sys, digitlab.app.cli as cli; cli.digitlab(['--help'], standalone_mode=False); print(*sys.modules)"
    tokens = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"serve", "read", "train", "evaluate"} <= set(tokens)
    assert not {"numpy", "pydantic", "fastapi", "rich"} & set(tokens)


def test_reading_one_image_prints_only_its_text_and_creates_no_home(digitlab):
    assert digitlab("read", "seven.png") == "7\n"
    with (digitlab.directory / "seven.png").open("rb") as file:
        assert digitlab("read", "-", stdin=file) == "7\n"
    assert not digitlab.home.exists()


def test_reading_continues_after_bad_files(digitlab):
    (digitlab.directory / "empty").mkdir()
    names = ["train.csv", "missing.png", "empty", "seven.png"]
    assert digitlab("read", *names, status=1) == "seven.png: 7\n"
    assert [line.split(": ")[1] for line in digitlab.stderr.splitlines()] == names[:3]
    *failures, success = digitlab.run_json("read", *names, status=1)
    assert [set(result) for result in failures] == [{"file", "model", "error"}] * 3
    assert set(success["digits"][0]) == {"digit", "confidence", "probabilities", "box"}


def test_csv_output_covers_a_directory_and_escapes_file_names(digitlab):
    (digitlab.directory / "seven.png").rename(digitlab.directory / "=1+1,é.png")
    first, *rows = csv.DictReader(io.StringIO(digitlab("read", "=1+1,é.png", "my-digits", "--length", "1", "--csv")))
    assert (first["file"], first["text"], len(rows)) == ("./=1+1,é.png", "7", 50)
    assert sum(row["text"] == row["file"][len("my-digits/")] for row in rows) >= 45


def test_the_command_that_the_api_shows_trains_the_same_weights(digitlab):
    changes = {"sizes": [400, 12, 10], "convolutions": [{"channels": 2, "size": 5, "pool": True}], "name": "-a 'b'"}
    changes |= {"optimizer": "adam", "epochs": 1, "l2": 0.5, "seed": 3}
    command = format_train_command(
        Settings(preset="ng", **changes), Store(digitlab.directory / "other home"), True, "posix"
    )
    output = digitlab(*shlex.split(command)[1:], "--output", "a.safetensors")
    saved, expected = load_model(digitlab.directory / "a.safetensors"), train("ng", **changes)
    np.testing.assert_array_equal(saved.network.parameters, expected.network.parameters)
    assert saved.name == "-a 'b'"
    assert "training accuracy {train_accuracy:.2%} of 5,000".format(**saved.scores) in output


def test_training_files_are_stored_only_once(digitlab):
    for _ in range(2):
        digitlab("train", "nielsen", "--epochs", "1", "--dataset", "train.csv", "--extra-dataset", "my-digits")
    records = digitlab.run_json("list", "datasets")
    added = [(record["name"], record["splits"]) for record in records if not record["built_in"]]
    assert added == [("my-digits", {"train": 50, "test": 0}), ("train.csv", {"train": 160, "test": 40})]


def test_teach_reports_the_accuracy_before_and_after(digitlab):
    assert "On 10 images that it did not train on" in digitlab("teach", "my-digits", "--model", "ng", "--name", "mine")
    newest = digitlab.run_json("list")[0]
    assert (newest["name"], newest["side"], newest["settings"]["start_from"]) == ("mine", 20, "ng")


@posix_only
@pytest.mark.parametrize(("signal_name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_resumed_job_ends_with_the_same_weights(digitlab, signal_name, status):
    settings = ["nielsen", "--epochs", "3"]
    with digitlab.start("train", *settings) as process:
        for _ in process.stderr:
            if any(digitlab.home.glob("running/*.checkpoint")):
                break
            process.send_signal(signal.SIGSTOP)  # The pause makes a checkpoint due on any hardware.
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.6)
            process.send_signal(signal.SIGCONT)
        process.send_signal(getattr(signal, signal_name))
        assert ("digitlab resume" in process.stderr.read()) == (signal_name == "SIGINT")
        assert process.wait() == status
    assert len(digitlab.run_json("list")) == 4 + (signal_name == "SIGINT")  # Ctrl-C keeps the latest weights.
    digitlab("resume", "--output", "a.safetensors")
    assert not digitlab.stderr.lstrip().startswith("0%")
    resumed = load_model(digitlab.directory / "a.safetensors")
    np.testing.assert_array_equal(resumed.network.parameters, train("nielsen", epochs=3).network.parameters)
    assert [job["status"] for job in digitlab.run_json("list", "jobs")] == ["succeeded"]
    assert not list(digitlab.home.glob("*/*.checkpoint"))


@posix_only
@pytest.mark.parametrize("arguments", [("read", "my-digits"), ("train", "nielsen", "--dataset", "train.csv")])
def test_a_progress_bar_is_shown_on_a_terminal(digitlab, arguments):
    master_fd, terminal_fd = os.openpty()
    output = b""
    with digitlab.start(
        *arguments, stderr=terminal_fd, env=digitlab.popen_options["env"] | {"TERM": "xterm"}
    ) as process:
        os.close(terminal_fd)
        with os.fdopen(master_fd, "rb", buffering=0) as file, suppress(OSError):
            while chunk := file.read(4096):
                output += chunk
        assert "━" not in process.stdout.read()
    assert "━" in output.decode()
    assert b"100%" in output


def test_export_import_and_evaluate(digitlab):
    digitlab("export", "ng", "ng.mat")
    (imported,) = digitlab.run_json("import", "ng.mat", "--name", "mine\x1b[2J")
    (result,) = digitlab.run_json("evaluate", imported["id"])
    assert result["accuracy"] == imported["test_accuracy"] == pytest.approx(load_model("ng").scores["test_accuracy"])
    assert np.sum(result["confusion"]) == 10_000
    assert f"{imported['id']}  mine[2J" in digitlab("list")


def test_a_server_sees_what_the_command_line_adds(digitlab):
    with digitlab.start("serve", "--port", "0", "--no-browser") as server:
        try:
            url = server.stdout.readline().split()[-1]
            (dataset,) = digitlab.run_json("import", "train.csv")
            assert httpx.get(f"{url}api/datasets/{dataset['id']}", trust_env=False, timeout=60).json()["size"] == 200
        finally:
            server.terminate()


def test_serve_reports_a_port_in_use(digitlab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        digitlab("serve", "--no-browser", "--port", str(listener.getsockname()[1]), status=1)
    assert "is in use" in digitlab.stderr


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("train --epoch 3", 2, "--epochs"),
        ("train --epochs 0", 2, "--epochs"),
        ("train --sizes 784,x,10", 2, "--sizes"),
        ("train --convolutions many", 2, "JSON"),
        ("train nielsen --sizes 784,1000000,10", 1, "memory"),
        ("train --dataset nothing", 1, "no data set 'nothing'"),
        ("train --dataset nothing.csv", 1, "nothing.csv"),
        ("train best --output model.h5", 1, "extension"),
        ("train best --output nowhere/model.onnx", 1, "no directory"),
        ("train --home seven.png/home", 1, "home directory"),
        ("read seven.png --model nothing", 1, "no model 'nothing'"),
        ("export quick quick.mat", 1, "convolutions"),
        ("import seven.png", 1, "is an image"),
        ("resume", 1, "nothing to resume"),
    ],
)
def test_an_error_is_one_line(digitlab, command, status, cause):
    assert digitlab(*command.split(), status=status) == ""
    (line,) = digitlab.stderr.splitlines()
    assert cause in line


def test_diverged_training_fails(digitlab):
    digitlab("train", "--dataset", "train.csv", "--optimizer", "sgd", "--learning-rate", "1e12", status=1)
    assert "diverged" in digitlab.stderr.splitlines()[-1]
