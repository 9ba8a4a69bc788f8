"""Attribution of a prediction to the input pixels, by integrated gradients."""

from dataclasses import dataclass

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import Model
from digitlab.model.inspection.display import ImageRows, convert_to_heatmap
from digitlab.model.network.losses import softmax

INTEGRATION_STEPS = 8


@dataclass(frozen=True)
class Evidence:
    """`pixels` has each pixel's attribution, from −1 (against `digit`) to 1 (for it). `digit` is null for no digit."""

    digit: int | None
    pixels: ImageRows


def compute_attribution(model: Model, image: Array, digit: int | None) -> Evidence:
    """Attribute the prediction `digit` to the pixels of `image`, of shape (side, side).

    If `digit` is None, the target is the most probable non-digit class. A model with only ten outputs has none, so the
    target is its most probable digit.
    """
    logits = model.compute_logits(image[None])
    first_candidate = DIGIT_COUNT if model.other_classes else 0
    target = first_candidate + int(logits[first_candidate:].argmax()) if digit is None else digit
    # Attribute the margin: the target's logit minus the softmax-weighted mean of the other logits.
    other_classes = np.arange(model.outputs) != target
    logit_weights = np.ones_like(logits)
    logit_weights[other_classes] = -softmax(model.network.loss.compute_log_scores(logits)[other_classes])
    attributions = compute_integrated_gradients(model, image, logit_weights)
    return Evidence(target if target < DIGIT_COUNT else None, convert_to_heatmap(attributions))


def compute_integrated_gradients(model: Model, image: Array, logit_weights: Array) -> Array:
    """Return each pixel's contribution to the change in Σ logit_weights × z from an all-zero baseline to `image`.

    `image` and the result have shape (side, side), and `logit_weights` (outputs, 1). A contribution is the pixel's
    value times its mean gradient along the path from the baseline. The gradient at `image` alone is uninformative,
    because a confident network's units are saturated there.
    """
    path_fractions = (np.arange(INTEGRATION_STEPS, dtype=np.float32) + 0.5) / INTEGRATION_STEPS
    values = model.network.forward(image.reshape(-1, 1) * path_fractions)
    gradients = model.network.compute_input_gradient(values, np.repeat(logit_weights, INTEGRATION_STEPS, axis=1))
    attributions: Array = image * gradients.mean(axis=1).reshape(image.shape)
    return attributions
