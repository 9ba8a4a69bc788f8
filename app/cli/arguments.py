"""Options that several commands share, and the resolution of the models, datasets and paths that they name."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitlab.app.cli.terminal import print_error, show_progress
from digitlab.model import load_model
from digitlab.model.errors import InputError

if TYPE_CHECKING:
    from digitlab.app.store.store import Store
    from digitlab.model.core.dataset import Dataset
    from digitlab.model.core.model import Model

FILE_PATH, DIRECTORY_PATH = click.Path(dir_okay=False, path_type=Path), click.Path(file_okay=False, path_type=Path)
HOME_HELP = "Where models and datasets are stored.  [default: $DIGITLAB_HOME, else your user data directory]"

home_option = click.option("--home", "home_path", type=DIRECTORY_PATH, help=HOME_HELP)
force_option = click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON Lines: one object per line.")


def open_store(directory: Path | None) -> Store:
    from digitlab.app.store.store import Store

    return Store(directory)


def parse_path(name: str, built_in_ids: Collection[str]) -> Path | None:
    """Return None if `name` is an id. A built-in id takes precedence over a file of that name, which is then ./NAME."""
    path = Path(name)
    if name and name not in built_in_ids and (path.exists() or path.suffix or path.name != name):
        path.stat()  # Raises FileNotFoundError for a missing file.
        return path
    return None


def load_model_argument(name: str, home_path: Path | None) -> Model:
    from digitlab.model.core.pretrained import PRETRAINED_MODELS

    if name in PRETRAINED_MODELS or parse_path(name, PRETRAINED_MODELS):
        return load_model(name)
    return open_store(home_path).models.load_with_current_name(name)


def read_dataset_with_progress(path: Path, *, hold_out: bool = True) -> Dataset:
    from digitlab.model.interop.datasets.importing import read_dataset_path

    with show_progress(f"Reading {path.name}") as report_progress:
        dataset = read_dataset_path(path, hold_out=hold_out, progress=report_progress)
    for name in dataset.left_out:
        print_error(f"{path / name}: Skipped because it is hidden or not part of the dataset.")
    return dataset


def check_model_output(path: Path, force: bool, model: Model | None = None) -> None:
    """Validate `path` before training. An untrained `model` shows whether the format supports its architecture."""
    from digitlab.model.interop.weights.exporting import find_export_error, get_format_for_path

    file_format = get_format_for_path(path)
    check_output_path(path, force)
    if model and (reason := find_export_error(model, file_format)):
        raise InputError(f"{path.name}: {reason}")


def check_output_path(path: Path, force: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"There is no directory {path.parent} to save {path.name} in.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The directory {path.parent} is read-only, so {path.name} cannot be saved in it.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} already exists. Choose another name, or add --force to overwrite it.")
