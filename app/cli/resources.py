"""digitlab list, import, export and delete: managing the models, datasets and jobs in the store."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from digitlab.app.cli import arguments
from digitlab.app.cli.arguments import FILE_PATH, force_option, home_option, json_option, open_store
from digitlab.app.cli.terminal import format_percent, print_table
from digitlab.model import save_model
from digitlab.model.names import escape_control_characters

if TYPE_CHECKING:
    from digitlab.app.store.models import ModelRecord
    from digitlab.model.core.dataset import Dataset, Split

# For each resource type, the formatters of its columns after the id and the name.
COLUMNS: dict[str, dict[str, Callable[[Any], str]]] = {
    "models": {
        "parameters": lambda model: f"{model.parameters:,}",
        "MNIST test set": lambda model: format_percent(model.mnist_accuracy),
    },
    "datasets": {
        "pixels": lambda dataset: f"{dataset.side}×{dataset.side}",
        "training": lambda dataset: f"{dataset.splits.train:,}",
        "test": lambda dataset: f"{dataset.splits.test:,}",
    },
    "jobs": {
        "status": lambda job: job.status,
        "progress": lambda job: f"{job.progress:.0%}",
        "dataset": lambda job: job.settings["dataset"],
        "training": lambda job: _format_accuracy(job.train_accuracy, job.train_images),
        "test": lambda job: _format_accuracy(job.test_accuracy, job.test_images),
    },
}
SINGULAR_AND_PLURAL_TYPES = [*COLUMNS, *(name.removesuffix("s") for name in COLUMNS)]
BRAILLE_DOTS = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]]


@click.command("list")
@click.argument("resource_type", default="models", type=click.Choice(list(COLUMNS)))
@json_option
@home_option
def list_resources(resource_type: str, as_json: bool, home_path: Path | None) -> None:
    """List the models, datasets or jobs."""
    records = _iterate_records(getattr(open_store(home_path), resource_type))
    if as_json:
        for record in records:
            print(record.model_dump_json())
        return
    columns = COLUMNS[resource_type]
    rows = [[record.id, record.name, *(format_cell(record) for format_cell in columns.values())] for record in records]
    print_table([["id", "name", *columns], *rows], "<<" + ">" * len(columns))


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The name to store it under.  [default: the file name]")
@click.option("--choose", metavar="NAME=VALUE", multiple=True, help="Set an option that the weight file leaves open.")
@click.option("--dataset", "is_dataset", is_flag=True, help="Import the images of a file that also contains weights.")
@json_option
@home_option
def import_resource(
    paths: tuple[Path, ...],
    name: str | None,
    choose: tuple[str, ...],
    is_dataset: bool,
    as_json: bool,
    home_path: Path | None,
) -> None:
    """Import one model or one dataset.

    Either may be several files or a directory, such as one with images in subdirectories named 0 to 9.
    """
    from digitlab.model.interop.containers.source import NoWeightsError
    from digitlab.model.interop.weights.choices import parse_choices
    from digitlab.model.interop.weights.importing import import_model_paths
    from digitlab.model.threads import configure_process

    configure_process()
    store = open_store(home_path)
    try:
        imported = None if is_dataset else import_model_paths(paths, parse_choices(choose))
    except NoWeightsError:
        if choose or len(paths) > 2:
            raise
        imported = None
    if imported:
        imported.model.name = name or imported.model.name
        model_record = store.models.add(*imported)
        print(model_record.model_dump_json() if as_json else "\n".join(_format_import_report(model_record)))
        return
    dataset, filename = _read_dataset(paths)
    record = store.datasets.add(dataset, name or filename)
    if as_json:
        print(record.model_dump_json())
        return
    print(f"Imported the dataset {record.id}: {len(dataset.train):,} training and {len(dataset.test):,} test images.")
    print_table([["digit", *range(10)], ["images", *record.counts]], "<" + ">" * 10)
    if sys.stdout.isatty():
        print(*_render_preview(dataset.train), sep="\n")


@click.command("export")
@click.argument("model_name", metavar="MODEL")
@click.argument("path", metavar="FILE", type=FILE_PATH)
@force_option
@home_option
def export_model(model_name: str, path: Path, force: bool, home_path: Path | None) -> None:
    """Save a model as .safetensors, .onnx, .mat or .json.

    MODEL is an id or a weight file. The extension of FILE selects the format.
    """
    arguments.check_model_output(path, force)
    save_model(arguments.load_model_argument(model_name, home_path), path)
    print(f"Saved {escape_control_characters(path)}")


@click.command("delete")
@click.argument("resource_type", metavar="model|dataset|job", type=click.Choice(SINGULAR_AND_PLURAL_TYPES))
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@home_option
def delete_resources(resource_type: str, ids: tuple[str, ...], home_path: Path | None) -> None:
    """Delete models, datasets or jobs permanently. This works on a full disk too."""
    repository = getattr(open_store(home_path), f"{resource_type.removesuffix('s')}s")
    for resource_id in ids:
        repository.delete(resource_id)
        print(f"Deleted {resource_id}")


def _format_import_report(model: ModelRecord) -> Iterator[str]:
    yield f"Imported the model {model.id}. Test accuracy: {format_percent(model.mnist_accuracy)} on MNIST."
    yield from model.notes
    if model.choices:
        yield "To change a choice, import it again with --choose NAME=VALUE:"
    for choice in model.choices:
        options = (f"[{option}]" if option == choice.value else option for option in choice.options)
        yield f"  {choice.name}: {' | '.join(options)}"


def _read_dataset(paths: tuple[Path, ...]) -> tuple[Dataset, str]:
    from digitlab.model.interop.datasets.importing import read_dataset_pair

    if len(paths) == 1:
        return arguments.read_dataset_with_progress(paths[0]), paths[0].resolve().name
    if len(paths) > 2:
        raise click.UsageError(f"A dataset must be one file, one directory or two files, got {len(paths)} paths.")
    with paths[0].open("rb") as first, paths[1].open("rb") as second:
        return read_dataset_pair([(paths[0].name, first), (paths[1].name, second)])


def _format_accuracy(accuracy: float | None, image_count: int | None) -> str:
    return format_percent(accuracy) + (f" of {image_count:,}" if image_count else "")


def _iterate_records(repository: Any) -> Iterator[Any]:
    yield from (page := repository.list()).items
    while page.before:
        yield from (page := repository.list(before=page.before)).items


def _render_preview(split: Split) -> Iterator[str]:
    """Render the first image of each digit, five per row. A Braille character covers 4×2 pixels."""
    import numpy as np

    images = split[np.unique(split.labels, return_index=True)[1]].pixels(28) > 0.4
    for start in range(0, len(images), 5):
        cells = np.hstack(list(images[start : start + 5])).reshape(7, 4, -1, 2)
        for codes in np.einsum("rycx,yx->rc", cells, BRAILLE_DOTS):
            yield "".join(chr(0x2800 + code) for code in codes)
