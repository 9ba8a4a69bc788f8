"""Hyperparameter sweeps: several runs that differ in one setting."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from digitlab.model.errors import InputError, InvalidFieldsError
from digitlab.model.names import MAX_NAME_LENGTH
from digitlab.model.training.settings import Settings
from digitlab.model.validation import convert_validation_errors

MAX_SWEEP_VALUES = 12
SWEEPABLE_SETTINGS = [name for name in Settings.model_fields if name not in ("preset", "name")]


def expand_sweep(shared_settings: Mapping[str, Any], setting: str, values: Sequence[Any]) -> list[Settings]:
    """Return the settings of one run for each of `values`. `shared_settings` are the preset and its overrides.

    An error in `setting` is reported under the field "values". Other errors keep their own fields.
    """
    check_sweep(setting, values)
    runs, errors = [], dict[str | None, InputError]()
    for value in values:
        try:
            runs.append(Settings.model_validate({**shared_settings, setting: value}))
        except ValidationError as validation_error:
            for error in convert_validation_errors(validation_error.errors()).errors:
                if error.field == setting:
                    error = InputError(f"{setting} {error.message}", field="values")
                errors.setdefault(error.field, error)
    if errors:
        raise InvalidFieldsError([*errors.values()])
    return name_runs(runs, setting)


def check_sweep(setting: str, values: Sequence[Any]) -> None:
    if setting not in SWEEPABLE_SETTINGS:
        raise InputError(f"must be one of {', '.join(SWEEPABLE_SETTINGS)}, got {setting[:40]!r}.", field="vary")
    if not 2 <= len(values) <= MAX_SWEEP_VALUES:
        raise InputError(f"must have 2 to {MAX_SWEEP_VALUES} entries, got {len(values)}.", field="values")


def name_runs(runs: Sequence[Settings], setting: str) -> list[Settings]:
    """Return copies of `runs` whose names end with their value of `setting`."""
    if setting not in runs[0].list_applicable_fields():
        raise InputError(f"{setting} has no effect on this run, so all values would give the same model.", field="vary")
    return [_append_value_to_name(run, setting) for run in runs]


def _format_value(run: Settings, setting: str) -> str:
    value = getattr(run, setting)
    if setting == "convolutions":
        return " + ".join(f"{stage.channels} of {stage.size}×{stage.size}" for stage in value) or "none"
    return "-".join(map(str, value)) if setting == "sizes" else f"{value:g}" if type(value) is float else str(value)


def _append_value_to_name(run: Settings, setting: str) -> Settings:
    label = setting.replace("_", " ").replace("l2", "lambda")
    suffix = f", {label} {_format_value(run, setting)}"[: MAX_NAME_LENGTH // 2]
    return run.model_copy(update={"name": (run.name or f"my {run.preset}")[: MAX_NAME_LENGTH - len(suffix)] + suffix})
