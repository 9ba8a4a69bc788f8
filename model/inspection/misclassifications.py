"""The misclassified images of an evaluation, or those in one cell of its confusion matrix."""

from dataclasses import dataclass

import numpy as np

from digitlab.model.core.dataset import Split
from digitlab.model.core.evaluation import Evaluation
from digitlab.model.inspection.display import ImageRows


@dataclass(frozen=True)
class Example:
    """The image at `index` of its split, with the model's prediction. `pixels` is valid as a prediction input."""

    index: int
    label: int
    answer: int
    confidence: float
    pixels: ImageRows


@dataclass(frozen=True)
class Examples:
    """One page of `total` images, by descending confidence. `next` is the offset of the next page."""

    total: int
    items: list[Example]
    next: int | None


def find_misclassifications(
    split: Split,
    evaluation: Evaluation,
    label: int | None = None,
    answer: int | None = None,
    offset: int = 0,
    limit: int = 48,
) -> Examples:
    """Return a page of misclassified images, filtered by the true `label` and the predicted `answer`.

    Both together select one cell of the confusion matrix, which may be on the diagonal.
    """
    labels, answers, confidences = evaluation.labels, evaluation.answers, evaluation.confidences
    mask = (labels != answers) | (label is not None and label == answer)
    if label is not None:
        mask &= labels == label
    if answer is not None:
        mask &= answers == answer
    indices = np.flatnonzero(mask)
    page_indices = indices[np.argsort(-confidences[indices], kind="stable")][offset : offset + limit]
    images = split[page_indices].pixels(split.images.shape[-1]).astype(np.float64).round(4)
    items = [
        Example(int(index), int(labels[index]), int(answers[index]), float(confidences[index]), image.tolist())
        for index, image in zip(page_indices, images, strict=True)
    ]
    return Examples(len(indices), items, offset + limit if offset + limit < len(indices) else None)
