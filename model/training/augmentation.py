"""One augmenter for each value of the setting `augmentation`. It composes each epoch and transforms its images."""

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import Split, concatenate_splits
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import Model
from digitlab.model.synthesis.distortion import distort


class Augmenter:
    """The base class, which returns the training images unchanged."""

    def __init__(self, split: Split, model: Model, seed: int) -> None:
        self.split, self.model, self.seed = split, model, seed
        self._synthetic_splits: dict[int, Split] = {}

    def __len__(self) -> int:
        """The number of images in an epoch."""
        return len(self.split)

    def build_epoch(self, epoch: int) -> Split:
        return self.split

    def transform_images(self, chunk: Split, seed: tuple[int, ...]) -> Array:
        """Return the images of `chunk`, a subset of an epoch, as float32 (n, side, side)."""
        return chunk.pixels(self.model.side)

    def _get_synthetic_split(self, image_count: int, source: Split, index: int) -> Split:
        """Return synthetic handwriting for the model's classes, generated from `source` once for each `index`."""
        from digitlab.model.synthesis.handwriting import generate  # Imports SciPy, which most runs do not need.

        if index not in self._synthetic_splits:
            rng = np.random.default_rng([self.seed, index])
            self._synthetic_splits[index] = generate(image_count, source, rng, self.model.classes)
        return self._synthetic_splits[index]


class DistortionAugmenter(Augmenter):
    """Applies a new random distortion to each training image in each epoch."""

    def transform_images(self, chunk: Split, seed: tuple[int, ...]) -> Array:
        return distort(chunk.pixels(self.model.side), np.random.default_rng(seed))


class HandwritingAugmenter(DistortionAugmenter):
    """Adds one synthetic image for each training image, up to 60,000."""

    SYNTHETIC_SPLIT_COUNT = 6  # Generating a split takes half as long as training on it, so epochs cycle through a few.

    def __len__(self) -> int:
        return len(self.split) + min(len(self.split), 60_000)

    def build_epoch(self, epoch: int) -> Split:
        image_count, index = len(self) - len(self.split), epoch % self.SYNTHETIC_SPLIT_COUNT
        return concatenate_splits([self.split, self._get_synthetic_split(image_count, self.split, index)])


class RehearsalAugmenter(Augmenter):
    """Mixes distorted copies of the user's few images with MNIST and synthetic ones, against forgetting."""

    # Images per epoch: (user, MNIST, synthetic). A dense network needs more, and trains faster.
    CONVOLUTIONAL_COUNTS, DENSE_COUNTS = (400, 1_200, 600), (8_000, 48_000, 6_000)
    DISTORTION_STRENGTH, MAX_REPEATS = 0.8, 6

    def __init__(self, split: Split, model: Model, seed: int) -> None:
        super().__init__(split, model, seed)
        counts = self.CONVOLUTIONAL_COUNTS if model.is_convolutional else self.DENSE_COUNTS
        min_user_count, self.mnist_count, self.synthetic_count = counts
        self.user_count = max(min_user_count, len(split))
        # Oversample misclassified images: one among 50 correct ones would contribute little to the gradient.
        misclassified = np.flatnonzero(evaluate(model, split).answers != split.labels)
        repeat_count = min(self.MAX_REPEATS, len(split) // (2 * len(misclassified) + 1))
        self.user_indices = np.concatenate([np.arange(len(split)), misclassified.repeat(repeat_count)])

    def __len__(self) -> int:
        return self.user_count + self.mnist_count + self.synthetic_count

    def build_epoch(self, epoch: int) -> Split:
        rng, mnist = np.random.default_rng([self.seed, epoch]), load_mnist_split("train")
        user_split = self.split[np.resize(rng.permutation(self.user_indices), self.user_count)]
        chunks = (user_split[start : start + 256] for start in range(0, len(user_split), 256))
        distorted = [Split(distort(chunk.pixels(28), rng, self.DISTORTION_STRENGTH), chunk.labels) for chunk in chunks]
        mnist_sample = mnist[rng.choice(len(mnist), self.mnist_count, replace=False)]
        return concatenate_splits([mnist_sample, *distorted, self._get_synthetic_split(self.synthetic_count, mnist, 0)])


AUGMENTERS = {
    "none": Augmenter,
    "distort": DistortionAugmenter,
    "handwriting": HandwritingAugmenter,
    "rehearsal": RehearsalAugmenter,
}
