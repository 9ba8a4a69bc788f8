"""No command overwrites data unasked, and a full disk is recoverable."""

import os
import sys

import pytest

from digitlab.app.cli.foreground import train_in_foreground
from digitlab.app.errors import StorageError
from digitlab.app.store.store import Store
from digitlab.model import load_dataset, load_model
from digitlab.model.training import checkpoint
from digitlab.model.training.settings import Settings


def test_a_file_is_overwritten_only_with_force(digitlab):
    (homework := digitlab.directory / "hw.mat").write_text("mine")
    for command in ("export", "ng"), ("train", "ng", "--dataset", "train.csv", "--output"):
        digitlab(*command, "hw.mat", status=1)
        assert "--force" in digitlab.stderr
    assert (homework.read_text(), digitlab.home.exists()) == ("mine", False)
    digitlab("export", "ng", "hw.mat", "--force")
    assert load_model(homework).side == 20


def test_an_unsupported_output_format_is_rejected_before_training(digitlab):
    digitlab("train", "quick", "--output", "quick.mat", status=1)
    assert "only dense" in digitlab.stderr
    assert digitlab.run_json("list", "jobs") == []


def test_a_job_that_fails_on_a_full_disk_keeps_its_checkpoint_and_dataset(digitlab, monkeypatch):
    def simulate_full_disk(point, _model):
        if point.progress > 0.5:
            raise StorageError("The disk is full.")

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    store = Store(digitlab.home)
    dataset = store.datasets.add(load_dataset(digitlab.directory / "train.csv"), "mine").id
    first, second = (
        train_in_foreground(store, Settings(preset="nielsen", dataset=dataset), simulate_full_disk) for _ in range(2)
    )
    assert f"digitlab resume {first.id}" in first.error
    assert digitlab.run_json("resume", first.id)[0]["status"] == "succeeded"
    assert not digitlab.stderr.lstrip().startswith("0%")

    digitlab("delete", "dataset", dataset, status=1)
    assert "The stopped run “my nielsen” needs" in digitlab.stderr
    digitlab("delete", "job", second.id)
    digitlab("delete", "dataset", dataset)
    assert list(digitlab.home.glob("[sd]*/*")) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not allow such names.")
def test_file_names_with_control_characters_are_imported_and_escaped(digitlab):
    name = os.fsdecode(b"caf\xe9 \x1b[2J")
    (digitlab.directory / "train.csv").rename(digitlab.directory / f"{name}.csv")
    (digitlab.directory / "seven.png").rename(digitlab.directory / f"{name}.png")
    commands = [
        ("import", f"{name}.csv"),
        ("list", "datasets"),
        ("export", "ng", f"{name}.mat"),
        ("import", f"{name}.mat"),
    ]
    commands += [("read", f"{name}.png", flag) for flag in ("--csv", "--numbers", "--json")]
    for command in commands:
        assert "\x1b" not in digitlab(*command) + digitlab.stderr
