"""Neural networks that read handwritten digits, in NumPy.

These functions are the public API. Each imports its dependencies lazily, so that importing a submodule stays fast.
"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from digitlab.model.errors import InputError
from digitlab.model.files import write_atomically

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

    from digitlab.model.arrays import Array
    from digitlab.model.core.dataset import Dataset
    from digitlab.model.core.evaluation import Evaluation
    from digitlab.model.core.model import Model
    from digitlab.model.inspection.homework.checker import Verdict
    from digitlab.model.reading.results import Reading
    from digitlab.model.reading.strokes import Strokes
    from digitlab.model.training.monitor import MetricsCallback

    DatasetSource = Dataset | str | PathLike[str] | tuple[ArrayLike, ArrayLike]

__all__ = ["InputError", "check_homework", "evaluate", "load_dataset", "load_model", "read", "save_model", "train"]

NameOrPath = str | PathLike[str]


def read(
    writing: NameOrPath | bytes | Image | Array | Strokes,
    model: Model | NameOrPath | None = None,
    length: int | None = None,
    rotation: int | None = None,
    *,
    page: int | None = None,
    region: Sequence[float] | None = None,
) -> Reading:
    """Read `writing`: an image file or PDF (path or bytes), a PIL image, an array of pixels, or strokes.

    `length` is the number of digits, and `rotation` the clockwise angle to rotate the image by, if known.
    `page` is the index of one page, from 0, and `region` is a rectangle on it: (x, y, width, height).
    """
    from digitlab.model.reading import reader
    from digitlab.model.reading.files.formats import read_file_within_limit

    source = read_file_within_limit(Path(writing)) if isinstance(writing, str | PathLike) else writing
    return reader.read_pages(load_model(model), reader.pages_in(source, page, region), length, rotation)


def load_model(model: Model | NameOrPath | None = None, **choices: str) -> Model:
    """Load a pretrained model by name, or weights in any supported format by path. The default is "best".

    `choices` are import options that the file does not specify, such as scaling="mean-std".
    """
    from digitlab.model.core import model_file
    from digitlab.model.core.pretrained import DEFAULT_MODEL, PRETRAINED_MODELS, load_pretrained_model

    if not isinstance(model, str | PathLike):
        return model or load_pretrained_model(DEFAULT_MODEL)
    if model in PRETRAINED_MODELS:
        return load_pretrained_model(model)
    path = Path(model)
    if path.suffix == ".safetensors" and not choices and model_file.is_native_format(content := path.read_bytes()):
        return model_file.decode_model(content)  # It has no import options to infer from MNIST.
    from digitlab.model.interop.weights.importing import import_model_paths

    return import_model_paths([path], choices).model


def save_model(model: Model, path: NameOrPath) -> None:
    """Save `model` in the format that the extension of `path` selects: .safetensors, .onnx, .mat or .json."""
    from digitlab.model.interop.weights.exporting import export_model, get_format_for_path

    try:
        write_atomically(Path(path), export_model(model, get_format_for_path(Path(path))))
    except OSError as error:
        error.filename = str(path)  # Report `path`, not the temporary file.
        raise


def load_dataset(dataset: DatasetSource = "mnist", *, hold_out: bool = True) -> Dataset:
    """Load "mnist", "ex4", a file or directory, or the arrays (X, y).

    With `hold_out`, a file or directory without a test split gets one. Arrays become the training split.
    """
    from digitlab.model.core.builtin import BUILT_IN_DATASETS
    from digitlab.model.core.dataset import Dataset
    from digitlab.model.interop.datasets.importing import read_dataset_path
    from digitlab.model.interop.datasets.named_arrays import read_arrays

    if isinstance(dataset, tuple | list) and len(dataset) == 2:
        return Dataset(split := read_arrays(*dataset), split[:0])
    if not isinstance(dataset, Dataset | str | PathLike):
        raise InputError(
            f"must be a name, a path, or images and labels as the pair (X, y), got {type(dataset).__name__}.",
            field="dataset",
        )
    if isinstance(dataset, Dataset):
        return dataset
    return (
        BUILT_IN_DATASETS[str(dataset)]()
        if dataset in BUILT_IN_DATASETS
        else read_dataset_path(Path(dataset), hold_out=hold_out)
    )


def train(
    preset: str | None = None,
    *,
    dataset: DatasetSource | None = None,
    extra_dataset: DatasetSource | None = None,
    start_from: Model | NameOrPath | None = None,
    report: MetricsCallback | None = None,
    **overrides: Any,
) -> Model:
    """Train `preset` with `overrides` of its settings. `report` is called with each TrainingMetrics and the model."""
    from digitlab.model.training import loop
    from digitlab.model.training.settings import Settings

    sources = {"dataset": dataset, "extra_dataset": extra_dataset, "start_from": start_from}
    names = {key: _get_source_name(source) for key, source in sources.items() if source is not None}
    settings = Settings.model_validate({"preset": preset, **names, **overrides})
    return loop.train(
        settings,
        load_dataset(settings.dataset if dataset is None else dataset),
        extra=None if extra_dataset is None else load_dataset(extra_dataset, hold_out=False),
        start=None if start_from is None else load_model(start_from),
        report=report,
    )


def evaluate(model: Model | NameOrPath, dataset: DatasetSource = "mnist") -> Evaluation:
    """Return the `accuracy`, `cost` and `confusion` on the test split, or on all of the arrays (X, y)."""
    from digitlab.model.core import evaluation

    loaded = load_dataset(dataset)
    return evaluation.evaluate(load_model(model), loaded.train if isinstance(dataset, tuple | list) else loaded.test)


def check_homework(answer: NameOrPath | Mapping[str, ArrayLike]) -> Verdict:
    """Check a learner's cost and gradient. `answer` is a .mat or .npz file, or a mapping of names to arrays."""
    import numpy as np

    from digitlab.model.inspection.homework import checker

    if isinstance(answer, Mapping):
        # allow_pickle lets a non-numeric array reach the checker, whose error names it.
        np.savez(buffer := BytesIO(), allow_pickle=True, **answer)
        return checker.check_homework(buffer)
    with Path(answer).open("rb") as file:
        return checker.check_homework(file)


def _get_source_name(source: object) -> str:
    """Return the name under which a model's settings record `source`."""
    return Path(source).name or "own" if isinstance(source, str | PathLike) else "own"
