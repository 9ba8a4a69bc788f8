"""Shuffled, augmented mini-batches for training."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.dataset import Split
from digitlab.model.core.model import Model
from digitlab.model.training.augmentation import AUGMENTERS
from digitlab.model.training.settings import Settings

# Transforming this many images at once is faster than one batch at a time, and they still fit the CPU cache.
CHUNK_SIZE = 256


class DataLoader:
    """All randomness derives from the seed, the epoch and the step, so a resumed run gets the same batches."""

    def __init__(self, split: Split, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.augmenter = AUGMENTERS[settings.augmentation](split, model, settings.seed)
        self.batch_size = min(settings.batch_size, len(self.augmenter))
        smoothing = settings.smoothing
        self._targets_by_label = np.eye(model.outputs, dtype=np.float32) * (1 - smoothing) + smoothing / model.outputs
        self.steps_per_epoch = ceil(len(self.augmenter) / self.batch_size)

    def encode_targets(self, labels: Array) -> Array:
        """Return the smoothed one-hot targets for n `labels`, as (classes, n)."""
        return self._targets_by_label.take(labels, axis=1)

    def iterate_batches(self, first_step: int) -> Iterator[tuple[Array, Array]]:
        """Yield x (pixels, m) and y (classes, m) for each step from `first_step` to the end of the last epoch."""
        batch_size, seed = self.batch_size, self.settings.seed
        steps_per_chunk = max(1, CHUNK_SIZE // batch_size)
        for epoch in range(first_step // self.steps_per_epoch, self.settings.epochs):
            split = self.augmenter.build_epoch(epoch)
            order = np.random.default_rng([seed, epoch]).permutation(len(split))
            for step in range(0, self.steps_per_epoch, steps_per_chunk):
                skipped_steps = max(0, first_step - epoch * self.steps_per_epoch - step)
                if skipped_steps < steps_per_chunk:
                    indices = order[step * batch_size : (step + steps_per_chunk) * batch_size]
                    chunk = Split(split.images.take(indices, axis=0), split.labels.take(indices).astype(np.intp))
                    x = self.augmenter.transform_images(chunk, (seed, epoch, step)).reshape(len(chunk), -1).T
                    for start in range(skipped_steps * batch_size, len(chunk), batch_size):
                        batch = slice(start, start + batch_size)
                        yield x[:, batch], self.encode_targets(chunk.labels[batch])
