"""Accuracy, cost and confusion matrix of a model on labelled images."""

from dataclasses import dataclass

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Split, encode_one_hot
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.network.losses import softmax

CHUNK_SIZE = 4_096


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`labels`, `answers` (the predicted digits) and `confidences` are (n,), with one entry per image."""

    cost: float
    labels: Array
    answers: Array
    confidences: Array

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.answers == self.labels))

    @property
    def confusion(self) -> Array:
        """The (10, 10) confusion matrix, indexed by [label, predicted digit]."""
        flat_indices = self.labels.astype(np.intp) * DIGIT_COUNT + self.answers
        return np.bincount(flat_indices, minlength=DIGIT_COUNT**2).reshape(DIGIT_COUNT, DIGIT_COUNT)


def evaluate(model: Model, split: Split, l2: float = 0.0) -> Evaluation:
    """The cost is the mean loss plus λ/(2m) Σ w², for λ = `l2` and the m images of the split."""
    if not len(split):
        raise InputError("This split of the data set has no images.")
    chunks = (split[start : start + CHUNK_SIZE] for start in range(0, len(split), CHUNK_SIZE))
    z = np.hstack([model.compute_logits(chunk.pixels(model.side)) for chunk in chunks])
    cost = model.network.compute_cost(z, encode_one_hot(split.labels, model.outputs), l2 / len(split))
    confidences = softmax(model.network.loss.compute_log_scores(z))[:DIGIT_COUNT].max(axis=0)
    return Evaluation(cost, split.labels, z[:DIGIT_COUNT].argmax(axis=0), confidences)
