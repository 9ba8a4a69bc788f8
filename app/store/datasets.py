"""The data sets of a home: the built-in ones, each person's corrections, the class's drawings, and uploads."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field

from digitlab.app.errors import NotFoundError
from digitlab.app.store.artifacts import ArtifactRepository
from digitlab.app.store.corrections import CorrectionRepository
from digitlab.app.store.database import Database, generate_id, get_timestamp
from digitlab.app.store.handwriting import HandwritingRepository
from digitlab.app.store.people import OWNER, Owned, check_quota
from digitlab.model.arrays import Array
from digitlab.model.core.builtin import BUILT_IN_DATASETS
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Dataset, Split
from digitlab.model.errors import InputError
from digitlab.model.names import MAX_NAME_LENGTH, escape_control_characters, sanitize_name

FORMAT_VERSION = 1
CORRECTIONS, CLASS_DATASET = MUTABLE_DATASETS = "corrections", "class"
MAX_SKIPPED_FILE_NAMES = 100

# Stated here so that listing the built-in sets does not unpack them.
_MNIST_TRAIN = [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]
_MNIST_TEST = [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
_BUILT_IN_SIDE_AND_COUNTS = {"mnist": (28, _MNIST_TRAIN, _MNIST_TEST), "ex4": (20, [500] * DIGIT_COUNT, _MNIST_TEST)}


class SplitSizes(BaseModel):
    train: int
    test: int


class DatasetRecord(Owned):
    id: str
    name: str
    built_in: bool
    created: str | None
    size: int = Field(description="The number of images, all splits together.")
    side: int
    splits: SplitSizes
    counts: list[int] = Field(description="How many images there are of each digit, 0 to 9.")
    left_out: list[str] = Field(
        default=[], description=f"The skipped files of its zip or directory, up to {MAX_SKIPPED_FILE_NAMES}."
    )


class DatasetRepository(ArtifactRepository[DatasetRecord]):
    table, noun, record_type = "datasets", "data set", DatasetRecord
    built_in, referencing_settings = (*BUILT_IN_DATASETS, *MUTABLE_DATASETS), ("dataset", "extra_dataset")

    def __init__(
        self, database: Database, corrections: CorrectionRepository, handwriting: HandwritingRepository
    ) -> None:
        super().__init__(database)
        self._corrections, self._handwriting = corrections, handwriting

    def load(self, id: str, caller: str = OWNER) -> Dataset:
        if id in BUILT_IN_DATASETS:
            return BUILT_IN_DATASETS[id]()
        if id == CORRECTIONS:
            return self._corrections.load_dataset(caller)
        if id == CLASS_DATASET:
            if not len(dataset := self._handwriting.load_dataset()):
                raise NotFoundError("There is no data set 'class' until a class has written digits in a round.")
            return dataset
        row = self._get_row(id)
        return self._read_verified(row["id"], row["checksum"], _read_dataset_file)

    def load_selection(self, id: str, caller: str, split: str, choose: Callable[[Array], Array]) -> tuple[Array, Split]:
        """Return the indices that `choose` selects from the labels, and those images. No others are read."""
        if id in self.built_in:
            full_split = getattr(self.load(id, caller), split)
            return (indices := choose(full_split.labels)), full_split[indices]
        path = self._get_path(self._get_row(id)["id"])
        with self._translate_file_errors(id), safetensors.safe_open(path, "numpy") as file:
            indices, images = choose(labels := file.get_tensor(f"{split}.labels")), file.get_slice(f"{split}.images")
            selected = np.array([images[index] for index in indices.tolist()]).reshape(-1, *images.get_shape()[1:])
            return indices, Split(selected, labels[indices])

    def add(self, dataset: Dataset, name: str, person: str = OWNER) -> DatasetRecord:
        check_quota(self.database, person, dataset.train.images.nbytes + dataset.test.images.nbytes)  # Before writing.
        id, name = generate_id(), sanitize_name(name) or "data set"
        record = _build_record(id, *_get_side_and_counts(dataset), name, get_timestamp())
        skipped_paths = dataset.left_out[:MAX_SKIPPED_FILE_NAMES]
        record.left_out = [escape_control_characters(path[-MAX_NAME_LENGTH:]) for path in skipped_paths]
        with self._add_in_transaction(id, record, lambda path: _write_dataset_file(dataset, path), person):
            return self.get(id)

    def _build_built_in_record(self, id: str, caller: str) -> DatasetRecord:
        return _build_record(id, *(_BUILT_IN_SIDE_AND_COUNTS.get(id) or _get_side_and_counts(self.load(id, caller))))


def _get_side_and_counts(dataset: Dataset) -> tuple[int, list[int], list[int]]:
    train, test = (np.bincount(split.labels, minlength=DIGIT_COUNT).tolist() for split in (dataset.train, dataset.test))
    return dataset.train.images.shape[-1], train, test


def _build_record(
    id: str, side: int, train: list[int], test: list[int], name: str = "", created: str | None = None
) -> DatasetRecord:
    return DatasetRecord(
        id=id,
        name=name or id,
        built_in=id in DatasetRepository.built_in,
        created=created,
        size=sum(train) + sum(test),
        side=side,
        splits=SplitSizes(train=sum(train), test=sum(test)),
        counts=np.add(train, test).tolist(),
    )


def _write_dataset_file(dataset: Dataset, path: Path) -> None:
    """Write the arrays directly, because a copy of a large data set may not fit in memory."""
    arrays = {"format_version": np.array([FORMAT_VERSION])}
    for name, split in (("train", dataset.train), ("test", dataset.test)):
        arrays |= {f"{name}.images": split.images, f"{name}.labels": split.labels}
    try:
        safetensors.numpy.save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)
    except safetensors.SafetensorError as error:  # This is how it reports a full disk.
        raise OSError(str(error)) from error


def _read_dataset_file(path: Path) -> Dataset:
    arrays = safetensors.numpy.load_file(path, backend="pread")  # Mapping the file would hold it twice.
    if arrays["format_version"][0] > FORMAT_VERSION:
        raise InputError("It was saved by a newer digitlab. Upgrade digitlab to open it.")
    train, test = (Split(arrays[f"{name}.images"], arrays[f"{name}.labels"]) for name in ("train", "test"))
    return Dataset(train, test)
