"""Images and labels as named arrays: X and y as in Ng's course, or x_train, y_train, x_test and y_test as in Keras."""

import re

import numpy as np
from numpy.typing import ArrayLike

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Split
from digitlab.model.errors import InputError
from digitlab.model.interop.datasets.samples import build_split

IMAGE_NAMES, LABEL_NAMES = "x|images?|data", "y|labels?|target"
VARIABLE_PATTERN = re.compile(rf"(train|test)?_?({IMAGE_NAMES}|{LABEL_NAMES})_?(train|test)?", re.IGNORECASE)


def extract_splits(variables: dict[str, Array], *, from_matlab: bool) -> list[Split]:
    """Return the training split, and the test split if `variables` has one."""

    def find_name(split: str, aliases: str) -> str:
        pattern = re.compile(rf"{split}_?({aliases})|({aliases})_?{split}", re.IGNORECASE)
        # Prefer X to x and y to Y, which in the exercise are a single image and the one-hot labels.
        return max(filter(pattern.fullmatch, variables), key=lambda name: name[0] in "Xy", default="")

    train, unqualified, test = (
        (find_name(split, IMAGE_NAMES), find_name(split, LABEL_NAMES)) for split in ("train", "", "test")
    )
    if not all(train := train if all(train) else unqualified):
        raise InputError(
            "The file has neither X and y nor x_train and y_train. Save the images and labels under those names. "
            "If these are weights, import them as a model instead."
        )
    pairs = [train, test] if all(test) and variables[test[0]].size else [train]
    return [_convert_to_split(variables[x], variables[y], x, from_matlab) for x, y in pairs]


def read_arrays(images: ArrayLike, labels: ArrayLike) -> Split:
    """Convert X and y in memory. scikit-learn's MNIST is a data frame, and its labels are strings."""
    try:
        x, y = np.asarray(images), np.asarray(labels).astype(np.float32)
        x = x if x.dtype.kind in "uif" else x.astype(np.float32)
    except TypeError, ValueError:
        raise InputError("X and y must contain numbers: one image per row of X, and its digit in y.") from None
    return _convert_to_split(np.atleast_2d(x), y, "X", from_matlab=False)


def _convert_to_split(images: Array, labels: Array, name: str, from_matlab: bool) -> Split:
    sample_counts = (labels.size, labels.size / DIGIT_COUNT)  # The labels may be one-hot.
    if images.ndim > 1 and len(images) not in sample_counts and images.shape[-1] in sample_counts:
        images = np.moveaxis(images, -1, 0)  # One image per column, or MATLAB's 28×28×N.
    has_one_hot_shape = labels.shape == (*images.shape[:1], DIGIT_COUNT)
    if has_one_hot_shape and np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all():
        labels = labels.argmax(axis=1)
    labels = labels.ravel()
    if (from_matlab or name == "X") and labels.all():
        labels = np.where(labels == DIGIT_COUNT, 0, labels)  # MATLAB is 1-based, so the course labels zero as 10.
    column_major = from_matlab and images.ndim == 2
    return build_split(images, labels, lambda index: f"Row {index + 1} of {name}", column_major=column_major)
