"""Computation of a learner's problem under any `Variant`, and the search for the one that reproduces their answer."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from math import isfinite

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.inspection.homework.answer import Answer, Gradient
from digitlab.model.inspection.homework.mistakes import (
    Mistake,
    MistakeGroup,
    OutputDeltaVariant,
    PositiveTermCrossEntropy,
    SigmoidVariant,
    Variant,
    list_cost_mistakes,
    list_gradient_mistakes,
)
from digitlab.model.network.layers import Dense, Layer
from digitlab.model.network.losses import LOSSES, LossName, log_softmax, softplus
from digitlab.model.network.network import Network

CORRECT = Variant()
MAX_PASS_MISTAKES = 2  # Each additional one multiplies the number of passes that the search runs.
# A correct answer may have float32 rounding errors. The tolerance is a fraction of the expected value, plus a multiple
# of the rounding error that the reference passes show in float32.
RELATIVE_TOLERANCE = 2e-4
ROUNDING_ERROR_FACTOR = 100
LOG_ARGUMENT_ERROR = 5e-7  # The approximate float32 error of 1 − a. It also covers an epsilon added to avoid log 0.
SATURATION_LOGIT = 16  # Above this z, float32 rounds σ(z) to 1.

Diagnosis = list[Mistake] | None  # [] for a correct result, None for one that no known mistakes reproduce.


class ReferenceSolver:
    """Solves the problem in `answer` under one interpretation: a `loss`, and `targets` of shape (outputs, images)."""

    def __init__(self, answer: Answer, loss: LossName, targets: Array) -> None:
        self.answer, self.loss, self.targets, self.image_count = answer, loss, targets, int(targets.shape[1])
        self._get_mean_loss = cache(self._compute_mean_loss)
        self._get_mean_gradient = cache(self._compute_mean_gradient)

    def compute_cost(self, variant: Variant = CORRECT) -> tuple[float, float]:
        """Return the cost and its absolute tolerance."""
        loss, loss_error = self._get_mean_loss(variant.reset_postprocessing())
        first_column = 0 if variant.penalizes_biases else 1
        sum_of_squares = sum(float(np.sum(theta[:, first_column:] ** 2)) for theta in self.answer.thetas)
        scale = self._compute_loss_scale(variant)
        cost = scale * loss + self._compute_weight_decay(variant) / 2 * sum_of_squares
        return cost, RELATIVE_TOLERANCE / 4 * abs(cost) + abs(scale) * loss_error

    def has_matching_cost(self, variant: Variant = CORRECT) -> bool:
        """Return whether the learner's cost is that of `variant`, or is absent."""
        if self.answer.cost is None:
            return True
        if not isfinite(self.answer.cost):  # If an output rounds to 1, the correct formula also evaluates log 0.
            if variant != CORRECT:
                return False
            return bool(self._build_network(variant).forward(self.answer.x)[-1].max() > SATURATION_LOGIT)
        cost, tolerance = self.compute_cost(variant)
        return abs(self.answer.cost - cost) <= tolerance

    def compare_gradient(self, gradient: Gradient, variant: Variant = CORRECT) -> Iterator[bool]:
        """Yield whether `gradient` matches that of `variant`: for the biases, then the weights, from the last layer."""
        scale, decay = self._compute_loss_scale(variant), self._compute_weight_decay(variant)
        layers = zip(gradient, self._get_mean_gradient(variant.reset_postprocessing()), self.answer.thetas, strict=True)
        for actual, (mean_gradient, rounding_tolerance), theta in reversed([*layers]):
            for columns, is_penalized in (slice(1), variant.penalizes_biases), (slice(1, None), True):
                loss_term = scale * mean_gradient[:, columns]
                expected = loss_term + decay * is_penalized * theta[:, columns]
                magnitude = max(np.abs(expected).max(), np.abs(loss_term).max())
                tolerance = RELATIVE_TOLERANCE * magnitude + abs(scale) * rounding_tolerance
                yield bool(np.abs(actual[:, columns] - expected).max() <= tolerance)

    def has_matching_gradient(self, variant: Variant = CORRECT) -> bool:
        """Return whether the learner's gradient is that of `variant`, or is absent."""
        gradients = self.answer.misordered_gradients if variant.is_misordered else self.answer.gradients
        return any(all(self.compare_gradient(gradient, variant)) for gradient in gradients) or not self.answer.gradients

    def diagnose_answer(self) -> tuple[Diagnosis, Diagnosis]:
        """Return the fewest mistakes that reproduce the learner's cost, and the fewest for their gradient."""
        return (
            _find_fewest_mistakes(*list_cost_mistakes(self.loss), self.has_matching_cost),
            _find_fewest_mistakes(*list_gradient_mistakes(self.loss), self.has_matching_gradient),
        )

    def _compute_loss_scale(self, variant: Variant) -> float:
        return variant.sign * (1 if variant.averages_loss else self.image_count)

    def _compute_weight_decay(self, variant: Variant) -> float:
        l2 = 1.0 if variant.penalty_factor is None else variant.penalty_factor * (self.answer.l2 or 0)
        return l2 / (self.image_count if variant.averages_penalty else 1)

    def _compute_mean_loss(self, variant: Variant) -> tuple[float, float]:
        """Return the mean loss and its error bound. A logarithm amplifies the error of an argument near 0."""
        network, y = self._build_network(variant), self._shift_targets(variant)
        z = network.forward(self.answer.x)[-1]
        if self.loss == "quadratic":
            return network.compute_cost(z, y), LOG_ARGUMENT_ERROR
        terms = -y * log_softmax(z) if self.loss == "softmax_cross_entropy" else softplus(z) - y * z
        term_errors = np.minimum(LOG_ARGUMENT_ERROR * np.exp(terms), terms + LOG_ARGUMENT_ERROR)
        return network.compute_cost(z, y), float(term_errors.sum()) / self.image_count

    def _compute_mean_gradient(self, variant: Variant) -> list[tuple[Array, float]]:
        """Return each layer's gradient without the penalty, and its tolerance for rounding errors."""
        images = slice(-1 if variant.omission == "earlier_images" else 0, None)
        x, y = self.answer.x[:, images], self._shift_targets(variant)[:, images]
        gradients = []
        for dtype in (np.float64, np.float32):
            network = self._build_network(variant).copy(dtype)
            network.backpropagate(x.astype(dtype), y.astype(dtype))
            network.gradient *= x.shape[1] / self.image_count
            gradients.append(
                [np.hstack([layer.bias_gradient, layer.weight_gradient]) for layer in network.weighted_layers]
            )
        return [
            (exact, ROUNDING_ERROR_FACTOR * float(np.nan_to_num(np.abs(exact - rounded).max(), posinf=0)))
            for exact, rounded in zip(*gradients, strict=True)
        ]

    def _shift_targets(self, variant: Variant) -> Array:
        y = np.roll(self.targets, variant.label_shift, axis=0)
        if not variant.wraps_labels:
            y[0 if variant.label_shift > 0 else -1] = 0
        return y

    def _build_network(self, variant: Variant) -> Network:
        layers: list[Layer] = []
        for theta in self.answer.thetas:
            layers += [Dense(theta.shape[1] - 1, len(theta)), SigmoidVariant(variant.hidden_derivative)]
        loss = LOSSES[self.loss]
        if variant.output_derivative:
            loss = OutputDeltaVariant(variant.output_derivative)
        elif variant.omission == "negative_term":
            loss = PositiveTermCrossEntropy()
        network = Network(layers[:-1], loss).copy(np.float64)
        for layer, theta in zip(network.weighted_layers, self.answer.thetas, strict=True):
            layer.weights[:], layer.biases[:] = theta[:, 1:], theta[:, :1] * (variant.omission != "biases")
        return network


def _find_fewest_mistakes(
    pass_groups: list[MistakeGroup], postprocessing_groups: list[MistakeGroup], is_match: Callable[[Variant], bool]
) -> Diagnosis:
    if is_match(CORRECT):
        return []
    pass_combinations = [mistakes for mistakes in _list_combinations(pass_groups) if len(mistakes) <= MAX_PASS_MISTAKES]
    pairs = product(pass_combinations, _list_combinations(postprocessing_groups))
    for mistakes in sorted((in_passes + in_postprocessing for in_passes, in_postprocessing in pairs), key=len):
        if is_match(Variant(**{name: value for mistake in mistakes for name, value in mistake.overrides.items()})):
            return mistakes
    return None


def _list_combinations(groups: list[MistakeGroup]) -> list[list[Mistake]]:
    """Return every selection of at most one mistake from each group."""
    return [[mistake for mistake in choice if mistake] for choice in product(*([None, *group] for group in groups))]
