"""Labelled images, split for training and testing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.resize import resize_images


@dataclass(frozen=True, eq=False)
class Split:
    """`images` is (n, side, side), with background 0 and ink 255 (uint8) or 1 (float32). `labels` is (n,), 0 to 9."""

    images: Array
    labels: Array

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | Array) -> Split:
        return Split(self.images[index], self.labels[index])

    def pixels(self, side: int) -> Array:
        """Return the images as network input: float32 (n, side, side), with ink 1."""
        if self.images.dtype != np.uint8:
            return resize_images(self.images, side)
        pixels = self.images.astype(np.float32)
        pixels *= np.float32(1 / 255)
        return resize_images(pixels, side)

    def take_sample(self, max_count: int) -> Split:
        """Return a deterministic random sample of at most `max_count` images."""
        if len(self) <= max_count:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), max_count, replace=False))]


@dataclass(frozen=True, eq=False)
class Dataset:
    """`left_out` lists the files of the source directory or zip archive that were skipped."""

    train: Split
    test: Split
    left_out: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.train) + len(self.test)


def encode_one_hot(labels: Array, class_count: int) -> Array:
    """Return the one-hot targets for n `labels`, as float32 (class_count, n)."""
    return np.eye(class_count, dtype=np.float32)[:, labels]


def concatenate_splits(splits: Sequence[Split]) -> Split:
    """Concatenate `splits`, converting all images to the dtype and side of the first split."""
    dtype, side = splits[0].images.dtype, splits[0].images.shape[-1]

    def convert_images(split: Split) -> Array:
        if (split.images.dtype, split.images.shape[-1]) == (dtype, side):
            return split.images
        return convert_to_uint8(split.pixels(side)) if dtype == np.uint8 else split.pixels(side)

    images = np.concatenate([convert_images(split) for split in splits])
    return Split(images, np.concatenate([split.labels for split in splits]))


def convert_to_uint8(pixels: Array) -> Array:
    """Scale `pixels` from [0, 1] to [0, 255], with clipping."""
    return np.asarray(np.rint(np.clip(pixels, 0, 1) * 255), np.uint8)
