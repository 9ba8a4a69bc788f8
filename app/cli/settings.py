"""Options generated from the training settings, so that a new setting needs no change here."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from digitlab.app.cli.arguments import parse_path, read_dataset_with_progress
from digitlab.model.names import sanitize_name

if TYPE_CHECKING:
    from digitlab.app.store.store import Store
    from digitlab.model.training.settings import Settings

NUMERIC_TYPES: dict[object, type] = {int: int, int | None: int, float: float}
METAVARS = {"sizes": "N,N,...", "convolutions": "JSON", "name": "TEXT"}
METAVARS |= dict.fromkeys(("dataset", "extra_dataset", "start_from"), "ID|FILE")


class SettingsCommand(click.Command):
    """Its options are built lazily, so that listing the commands does not import NumPy."""

    @cached_property
    def settings_options(self) -> list[click.Parameter]:
        from digitlab.model.training.settings import Settings

        options: list[click.Parameter] = []
        for name, field in Settings.model_fields.items():
            value_type: Any = NUMERIC_TYPES.get(field.annotation, str)
            if get_origin(field.annotation) is Literal:
                value_type = click.Choice(get_args(field.annotation))
            if name == "preset":
                options.append(click.Argument([name], type=value_type, required=False))
            else:
                flags = [_format_flag(name)]
                options.append(click.Option(flags, type=value_type, metavar=METAVARS.get(name), help=field.description))
        return options

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.settings_options, *super().get_params(ctx)]


def build_settings(options: dict[str, Any], store: Store) -> Settings:
    """Validate `options`. Files that they name are then added to `store`, where a job can find them."""
    from pydantic import ValidationError

    from digitlab.model.training.settings import Settings
    from digitlab.model.validation import convert_validation_errors

    try:
        settings = Settings.model_validate(options | _parse_lists(options.get("sizes"), options.get("convolutions")))
    except ValidationError as error:
        first_error = convert_validation_errors(error.errors()[:1])
        prefix = f"{_format_flag(first_error.field)}: " if first_error.field else ""
        raise click.UsageError(prefix + first_error.message) from None
    ids = {}
    if path := parse_path(settings.start_from or "", store.models.built_in):
        from digitlab.model.interop.weights.importing import import_model_paths

        ids["start_from"] = store.models.add(*import_model_paths([path])).id
    for name in ("dataset", "extra_dataset"):
        if path := parse_path(getattr(settings, name) or "", store.datasets.built_in):
            ids[name] = _get_or_add_dataset(path, store, hold_out=name == "dataset")
    return settings.model_copy(update=ids)


def _format_flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def _parse_lists(sizes: str | None, convolutions: str | None) -> dict[str, Any]:
    try:
        stages = convolutions and json.loads(convolutions)
    except ValueError:
        example = '[{"channels": 8, "size": 5, "pool": true}]'
        raise click.BadParameter(f"must be JSON, such as {example}", param_hint="--convolutions") from None
    return {"sizes": sizes and sizes.strip("[] ").replace(",", " ").split(), "convolutions": stages}


def _get_or_add_dataset(path: Path, store: Store, *, hold_out: bool) -> str:
    """Return the id of the stored dataset with the name and content of `path`, adding it if there is none."""
    import numpy as np

    dataset, name = read_dataset_with_progress(path, hold_out=hold_out), sanitize_name(path.resolve().name)
    for record in store.datasets.list().items:
        if (record.name, record.size) == (name, len(dataset)):
            stored = store.datasets.load(record.id)
            pairs = ((stored.train, dataset.train), (stored.test, dataset.test))
            if all(np.array_equal(a.images, b.images) and np.array_equal(a.labels, b.labels) for a, b in pairs):
                return record.id
    record = store.datasets.add(dataset, name)
    counts = ", ".join(map(str, record.counts))
    click.echo(f"Added {name} as the dataset {record.id}. Images of 0 to 9: {counts}.", err=True)
    return record.id
