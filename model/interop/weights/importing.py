"""Import of weights: reads the files, infers the unspecified choices, and scores and describes the result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import Model
from digitlab.model.core.model_file import check_layer_shapes
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import NoWeightsError, check_uncompressed_size, translate_parser_errors
from digitlab.model.interop.weights import readers
from digitlab.model.interop.weights.choices import apply_choices, check_choices, describe_choices
from digitlab.model.interop.weights.limits import check_inference_cost
from digitlab.model.interop.weights.option_search import infer_import_options
from digitlab.model.names import sanitize_name
from digitlab.model.training.monitor import SCORE_NAMES
from digitlab.model.training.settings import Settings

LOW_ACCURACY_THRESHOLD = 0.9
LAYER_LABELS = {"Convolution": "convolution", "Dense": "dense layer", "BatchNorm": "batch normalisation"}


class ImportResult(NamedTuple):
    """`notes` tell the user how the file was interpreted."""

    model: Model
    notes: list[str]


def import_model_paths(paths: Sequence[Path], fixed_choices: Mapping[str, str] | None = None) -> ImportResult:
    """A directory in `paths` stands for the files directly in it, and gives the model its name."""
    files = [file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    if any(path.is_dir() for path in paths) and (len(files) > readers.MAX_FILES or any(map(Path.is_dir, files))):
        raise NoWeightsError("A directory of weights must contain only the files of one network.")
    if len(files) > 1 and not any(map(readers.is_weights_path, files)):
        raise NoWeightsError(readers.UNKNOWN_FORMAT_MESSAGE)
    check_uncompressed_size(sum(file.stat().st_size for file in files))
    name = paths[0].resolve().name if paths[0].is_dir() else None
    return import_model_files([(file.name, file.read_bytes()) for file in files], fixed_choices, name)


def import_model_files(
    files: Sequence[tuple[str, bytes]], fixed_choices: Mapping[str, str] | None = None, name: str | None = None
) -> ImportResult:
    """Read one network from (filename, content) pairs, and score it on MNIST's test set.

    Choices that neither the files nor `fixed_choices` specify are inferred.
    """
    with np.errstate(all="ignore"):
        parsed = readers.read_weight_files(files)
        model, notes = _resolve_choices(parsed, fixed_choices or {})
        check_inference_cost(model.network.layers, model.shapes)
        result = evaluate(model, load_mnist_split("t10k"))
    if not isfinite(result.cost):
        raise InputError("The weights are so large that the outputs overflow. Train with a smaller learning rate.")
    model.scores = {key: model.scores[key] for key in SCORE_NAMES if key in model.scores and "test" not in key}
    model.scores["test_accuracy"] = model.scores["mnist_accuracy"] = result.accuracy
    try:
        model.settings = Settings.model_validate(model.settings).model_dump(mode="json") if model.settings else {}
    except ValidationError:
        model.settings = {}
    file_stem = PureWindowsPath(parsed.filename.removesuffix(".gz")).stem
    model.name = sanitize_name(model.name or name or file_stem) or "imported"
    if result.accuracy < LOW_ACCURACY_THRESHOLD:
        notes.append(
            f"Its accuracy on MNIST's test set is only {result.accuracy:.0%}. That does not prove an import error: "
            "some networks really are poor. If yours scored higher where it was trained, "
            + ("check the choices against its code." if model.choices else "check that these are the trained weights.")
        )
    return ImportResult(model, notes)


def _resolve_choices(parsed: readers.ParsedModel, fixed_choices: Mapping[str, str]) -> ImportResult:
    model, search_summary = parsed.model, ""
    with translate_parser_errors(LookupError, ValueError, StopIteration):  # A native file may declare any choices.
        check_choices(model, model.choices | dict(fixed_choices))
        if parsed.margin is not None and model.choices:
            model, search_summary = infer_import_options(model, fixed_choices, parsed.margin)
        elif fixed_choices:
            model = apply_choices(model, fixed_choices)
            model.scores = {}
        check_layer_shapes(model)
    if parsed.margin is None and not model.choices:
        return ImportResult(model, [])
    layer_counts = Counter(LAYER_LABELS[type(layer).__name__] for layer in model.network.weighted_layers)
    layer_summary = ", ".join(f"{count} {label}{'s' * (count > 1)}" for label, count in layer_counts.items())
    notes = [f"Found {parsed.description}, for {model.side}×{model.side} pixels: {layer_summary}."]
    if choice_summary := " ".join(
        f"{choice.title}: {choice.options[choice.value]}{', as you chose' * (choice.name in fixed_choices)}."
        for choice in describe_choices(model)
    ):
        notes.append(f"The file does not specify these choices. {choice_summary} {search_summary}".strip())
    return ImportResult(model, notes)
