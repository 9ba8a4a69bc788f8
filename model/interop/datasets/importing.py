"""Data set import: selects the reader for a file or directory, and holds out a test split."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from digitlab.model.core.dataset import Dataset, Split, concatenate_splits
from digitlab.model.errors import InputError, prefix_errors
from digitlab.model.interop.containers.archive import is_npz, open_zip
from digitlab.model.interop.containers.source import (
    Source,
    check_uncompressed_size,
    open_source,
    translate_parser_errors,
)
from digitlab.model.interop.containers.variables import read_npy_array, read_variables
from digitlab.model.interop.datasets.idx import read_idx_pair
from digitlab.model.interop.datasets.members import (
    Member,
    group_by_split,
    is_test_name,
    list_directory_members,
    list_zip_members,
)
from digitlab.model.interop.datasets.named_arrays import VARIABLE_PATTERN, extract_splits
from digitlab.model.interop.datasets.samples import FORMATS_HINT, ProgressCallback
from digitlab.model.interop.datasets.table import read_table

HOLD_OUT_STRIDE = 5
SINGLE_ARRAY_KINDS = ("idx", "npy")


def read_dataset(file: IO[bytes], filename: str, *, progress: ProgressCallback | None = None) -> Dataset:
    """Read a seekable `file` of any supported format.

    The format is detected from the content; `filename` is only for error messages. `progress` gets fractions up to 1.
    """
    with _track_import(filename, progress) as report_progress:
        return _load_sources([open_source(file)], report_progress)


def read_dataset_pair(
    files: Sequence[tuple[str, IO[bytes]]], progress: ProgressCallback | None = None
) -> tuple[Dataset, str]:
    """Read images and labels, or a training and a test set. Return the data set and the name of its main file."""
    entries = []
    for name, file in files:
        with _track_import(name):
            entries.append((name, open_source(file)))
    names, sources = zip(*sorted(entries, key=lambda entry: (is_test_name(entry[0]), -entry[1].size)), strict=True)
    if any(source.kind in SINGLE_ARRAY_KINDS for source in sources):
        with _track_import(names[0], progress) as report_progress:
            return _load_sources(list(sources), report_progress), names[0]
    if is_test_name(names[0]) or not is_test_name(names[1]):
        raise InputError(f'Either {" or ".join(names)} could be the test set. Put "test" into the name of only one.')
    splits = []
    for index, name in enumerate(names):
        with _track_import(name, progress and _scale_progress(progress, index, 2)) as report_progress:
            dataset = _load_sources([sources[index]], report_progress, hold_out=False)
        splits.append(concatenate_splits([dataset.train, dataset.test]))
    return _build_dataset(splits, hold_out=False), names[0]


def read_dataset_path(path: Path, *, hold_out: bool = True, progress: ProgressCallback | None = None) -> Dataset:
    """Read a file or a directory. The labels of IDX images or of X.npy come from the sibling file, such as y.npy.

    If `hold_out` is false, a data set without its own test split is used entirely for training.
    """
    with _track_import(path.name, progress) as report_progress, ExitStack() as stack:
        if path.is_dir():
            return _load_members(list_directory_members(path), report_progress, hold_out)
        sibling = path.with_name(re.sub("^[Xx]", "y", path.name).replace("images", "labels").replace("idx3", "idx1"))
        is_paired = re.search(r"idx3|\.npy", path.name) and sibling != path and sibling.exists()
        files = [stack.enter_context(file_path.open("rb")) for file_path in ([path, sibling] if is_paired else [path])]
        return _load_sources(list(map(open_source, files)), report_progress, hold_out)


@contextmanager
def _track_import(filename: str, progress: ProgressCallback | None = None) -> Iterator[ProgressCallback]:
    """Prefix errors with `filename`, and report completion to `progress`."""
    report_progress = progress or (lambda _: None)
    with prefix_errors(filename), translate_parser_errors():
        yield report_progress
    report_progress(1.0)


def _scale_progress(progress: ProgressCallback, part_index: int, part_count: int) -> ProgressCallback:
    return lambda fraction: progress((part_index + fraction) / part_count)


def _load_sources(sources: list[Source], progress: ProgressCallback, hold_out: bool = True) -> Dataset:
    if len(sources) == 1 and sources[0].kind == "zip" and not is_npz(archive := open_zip(sources[0])):
        return _load_members(list_zip_members(archive), progress, hold_out)
    return _build_dataset(_read_splits(sources, progress), hold_out)


def _load_members(members: list[Member], progress: ProgressCallback, hold_out: bool) -> Dataset:
    """Load images in label directories, or else a data file or pair for training and optionally one for testing."""
    data_files = [member for member in members if member.is_data_file]
    images = [member for member in members if member.is_image]
    # A PDF outside the label directories is documentation.
    images = [image for image in images if image.path.suffix.lower() != ".pdf" or image.path.parent.name.isdecimal()]
    has_label_directories = any(image.path.parent.name.isdecimal() for image in images)
    selected_members = images if has_label_directories else data_files or images
    if not selected_members:
        raise InputError(f"It contains no images and no data files. {FORMATS_HINT}")
    selected_paths = {member.path for member in selected_members}
    left_out = tuple(str(member.path) for member in members if member.path not in selected_paths)
    splits = _read_member_groups(group_by_split(selected_members), progress)
    return replace(_build_dataset(splits, hold_out), left_out=left_out)


def _read_splits(sources: list[Source], progress: ProgressCallback) -> list[Split]:
    """Return the training split, and the test split if the file has one."""
    source = sources[0]
    if source.kind == "npy":
        if [source.kind for source in sources] != ["npy", "npy"]:
            raise InputError("A .npy file contains one array. Pass the files of the images and the labels together.")
        labels, images = sorted(map(read_npy_array, sources), key=np.size)
        return extract_splits({"X": images, "y": labels}, from_matlab=False)
    if len(sources) > 1 or source.kind == "idx":
        return [read_idx_pair(sources)]
    if source.kind in ("safetensors", "json", "hdf5", "pytorch", "onnx"):
        raise InputError(f"It has no images and no strokes. Import weights as a model instead. {FORMATS_HINT}")
    if source.kind == "text":
        return [read_table(source, progress)]
    if source.kind == "strokes":
        from digitlab.model.interop.datasets.handwriting import read_strokes  # Slow to import.

        return [read_strokes(source, progress)]
    return extract_splits(read_variables(source, VARIABLE_PATTERN), from_matlab=source.kind != "zip")


def _read_member_groups(groups: list[list[Member]], progress: ProgressCallback) -> list[Split]:
    callbacks = [_scale_progress(progress, index, len(groups)) for index in range(len(groups))]
    if groups[0][0].is_image:
        from digitlab.model.interop.datasets.handwriting import read_image_files

        return list(map(read_image_files, groups, callbacks, strict=True))
    with ExitStack() as stack:
        source_groups = [_open_member_group(group, stack) for group in groups]
        check_uncompressed_size(sum(source.size for sources in source_groups for source in sources))
        splits = []
        for group, sources, callback in zip(groups, source_groups, callbacks, strict=True):
            with prefix_errors(str(group[0].path)):
                splits += _read_splits(sources, callback)
        return splits


def _open_member_group(group: list[Member], stack: ExitStack) -> list[Source]:
    sources = [open_source(stack.enter_context(member.open()), member.size) for member in group[:2]]
    if any(source.kind == "zip" for source in sources):
        raise InputError("It contains a nested zip. Extract it and use the inner zip.")
    if len(group) > (2 if sources[0].kind in SINGLE_ARRAY_KINDS else 1):
        raise InputError(
            f"It contains several data files, such as {group[0].path} and {group[1].path}. "
            'Use one of them, or one for training and one with "test" in its name.'
        )
    return sources


def _build_dataset(splits: list[Split], hold_out: bool) -> Dataset:
    if len(splits) > 1:
        return Dataset(splits[0], concatenate_splits([splits[0][:0], *splits[1:]]))
    (split,) = splits
    if not hold_out:
        return Dataset(split, split[:0])
    # A stratified hold-out: every fifth image of each digit, after a shuffle with a fixed seed.
    shuffled_indices = np.random.default_rng(0).permutation(len(split))
    stratified_indices = shuffled_indices[np.argsort(split.labels[shuffled_indices], kind="stable")]
    is_test = np.zeros(len(split), bool)
    is_test[stratified_indices[1::HOLD_OUT_STRIDE]] = True
    is_test &= np.bincount(split.labels)[split.labels] > 1  # A digit's only image is needed for training.
    return Dataset(split[~is_test], split[is_test])
