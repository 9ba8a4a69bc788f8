"""A writer makes each digit in much the same way, so one that is in doubt is probably what its lookalikes are."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from digitlab.model.reading.results import Digit

BLUR = 1.5  # In pixels of the 28, so that strokes need not lie exactly on one another.
STRICTNESS = 30  # How fast a vote fades as two images correlate less: to a twentieth at 0.9.
OPEN_MIND, DISSENT = 0.1, 0.03  # Every digit gets so much of a vote, and such a share of all that are cast.


def with_lookalikes(digits: list[Digit]) -> list[Digit]:
    """A model that alone says which digit it is keeps its answer, mistakes and all.

    No digit becomes surer by this, since lookalikes may all be misread in the same way.
    """
    places = [at for at, digit in enumerate(digits) if digit.digit is not None]
    if len(places) < 2 or all(digit.chosen_by != "both" for digit in digits):
        return digits
    sharp = np.array([digits[at].image for at in places], np.float32)
    images = ndimage.gaussian_filter(sharp, (0, BLUR, BLUR)).reshape(len(places), -1)
    images -= images.mean(axis=1, keepdims=True)
    images /= np.linalg.norm(images, axis=1, keepdims=True) + 1e-9
    likeness = np.exp(STRICTNESS * (images @ images.T - 1))
    np.fill_diagonal(likeness, 0)
    alone = np.array([digits[at].probabilities for at in places])
    together = alone * (likeness @ alone + OPEN_MIND + DISSENT * likeness.sum(axis=1, keepdims=True)) ** 2
    together /= together.sum(axis=1, keepdims=True)
    revised = list(digits)
    for at, before, after in zip(places, alone, together, strict=True):
        if digits[at].chosen_by == "both":
            top = int(after.argmax())
            confidence = digits[at].confidence * float(min(before[top], after[top]) / before.max())
            revised[at] = replace(digits[at], digit=top, confidence=confidence, probabilities=after.tolist())
    return revised
