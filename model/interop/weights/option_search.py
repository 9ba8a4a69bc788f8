"""Inference of the choices that a file does not specify, by scoring candidates on MNIST's training images."""

from collections.abc import Mapping
from itertools import product
from math import prod, sqrt

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.dataset import Split
from digitlab.model.core.model import Model
from digitlab.model.errors import LimitError
from digitlab.model.interop.weights.choices import apply_choices, describe_choices
from digitlab.model.interop.weights.limits import check_inference_cost
from digitlab.model.network.layers import sigmoid
from digitlab.model.network.losses import log_softmax

ROUND_SIZES = (24, 96, 384, 1_536, 6_144)  # Images. Each round eliminates the significantly worse candidates.
MULTIPLICATIONS_PER_ROUND = 8e9
# Accuracy alone cannot separate nearly correct candidates, so the loss includes a little of the clipped cross-entropy.
CROSS_ENTROPY_WEIGHT, MAX_CROSS_ENTROPY = 0.1, 6
# The absolute margin by which a value must beat the default. Reversing a convention needs a large one.
DEFAULT_MARGIN, MARGINS_BY_CHOICE = 0.001, {"pixels": 0.2, "zero": 0.2}
# The margin relative to the loss. A poor network gains a little from any change, so rare values need more.
DEFAULT_RELATIVE_MARGIN = 0.03
RELATIVE_MARGINS = dict.fromkeys(("-0.5..0.5", "0.01..1", "elu", "leaky-relu-0.2"), 0.08)
RELATIVE_MARGINS |= dict.fromkeys(("unit-columns", "unit-length", "1..0", "none"), 0.5)
RELATIVE_MARGINS |= {"relu": -0.005, "leaky-relu": 0}  # They differ too little for a large gain. ReLU wins a tie.
MIN_INFORMATIVE_ACCURACY = 0.3

type Candidate = tuple[str, ...]  # One value for each searched choice.


def infer_import_options(model: Model, fixed_choices: Mapping[str, str], margin: float) -> tuple[Model, str]:
    """Return `model` with the best choices, and a sentence on their accuracy. `model.choices` are the defaults."""
    model, excluded = apply_choices(model, fixed_choices), (*fixed_choices, "output")
    space = {choice.name: list(choice.options) for choice in describe_choices(model) if choice.name not in excluded}
    search = SuccessiveHalving(model, list(space), margin)
    best = search.default
    if prod(map(len, space.values())) * ROUND_SIZES[0] * search.multiplications < MULTIPLICATIONS_PER_ROUND / 10:
        best = search.select_best(list(product(*space.values())))
    for _ in range(2 * len(space)):  # Hill climbing, one choice at a time, for when the full grid is too expensive.
        changes = ((index, value) for index, values in enumerate(space.values()) for value in values)
        neighbors = {(*best[:index], value, *best[index + 1 :]) for index, value in changes}
        if best == (best := search.select_best(sorted(neighbors))):
            break
    best = best if search.compute_accuracy(best) >= MIN_INFORMATIVE_ACCURACY else search.default
    accuracy, image_count = search.compute_accuracy(best), search.results[best].shape[1]
    summary = f"That classifies {accuracy:.1%} of {image_count:,} training images correctly"
    if best != search.default:
        summary += f", against {search.compute_accuracy(search.default, image_count):.1%} with the default choices"
    model = search.build_model(best)
    if "output" in model.choices.keys() - fixed_choices.keys() and (margin == DEFAULT_MARGIN or best != search.default):
        # Outputs that were trained as sigmoids sum to about 1. The sigmoids of softmax logits rarely do.
        sums = sigmoid(model.compute_logits(search.samples[: ROUND_SIZES[1]].pixels(model.side))).sum(axis=0)
        is_sigmoid = model.choices["activation"] == "sigmoid" and np.abs(sums - 1).mean() < 0.3
        model = apply_choices(model, {"output": "sigmoid" if is_sigmoid else "softmax"})
    return model, f"{summary}."


class SuccessiveHalving:
    """Compares candidates on growing samples. `results` caches each image's error and cross-entropy, (2, n)."""

    def __init__(self, model: Model, choice_names: list[str], margin: float) -> None:
        self.model, self.choice_names = model, choice_names
        self.margins = [MARGINS_BY_CHOICE.get(name, margin) for name in choice_names]
        self.default = tuple(model.choices[name] for name in choice_names)
        self.multiplications = check_inference_cost(model.network.layers, model.shapes)
        train = load_mnist_split("train")
        self.samples: Split = train[np.random.default_rng(0).permutation(len(train))[: ROUND_SIZES[-1]]]
        self.results: dict[Candidate, Array] = {}

    def build_model(self, candidate: Candidate) -> Model:
        return apply_choices(self.model, dict(zip(self.choice_names, candidate, strict=True)))

    def compute_accuracy(self, candidate: Candidate, min_image_count: int = ROUND_SIZES[1]) -> float:
        return 1 - float(self._extend_results(candidate, min_image_count)[0].mean())

    def select_best(self, candidates: list[Candidate]) -> Candidate:
        for image_count in ROUND_SIZES:
            losses = np.array([self._compute_penalized_losses(candidate, image_count) for candidate in candidates])
            ranking = np.argsort(losses.mean(axis=1), kind="stable")
            gaps = losses[ranking] - losses[ranking[0]]
            is_competitive = gaps.mean(axis=1) <= 2.5 * gaps.std(axis=1) / sqrt(image_count) + 0.3 / image_count
            next_round_capacity = 1 + int(MULTIPLICATIONS_PER_ROUND / (4 * image_count * self.multiplications))
            candidates = [candidates[index] for index in ranking[is_competitive][:next_round_capacity]]
            if len(candidates) == 1:
                break
        return candidates[0]

    def _compute_penalized_losses(self, candidate: Candidate, image_count: int) -> Array:
        errors, cross_entropies = self._extend_results(candidate, image_count)[:, :image_count]
        changed_indices = [index for index, value in enumerate(candidate) if value != self.default[index]]
        factor = prod(1 + RELATIVE_MARGINS.get(candidate[index], DEFAULT_RELATIVE_MARGIN) for index in changed_indices)
        losses: Array = factor * (errors + CROSS_ENTROPY_WEIGHT * cross_entropies)
        return losses + sum(self.margins[index] for index in changed_indices)

    def _extend_results(self, candidate: Candidate, min_image_count: int) -> Array:
        results = self.results.get(candidate, np.empty((2, 0)))
        if len(samples := self.samples[results.shape[1] : min_image_count]):
            self.results[candidate] = np.hstack([results, _score_samples(self.build_model(candidate), samples)])
        return self.results[candidate]


def _score_samples(model: Model, samples: Split) -> Array:
    """Return each image's error and clipped cross-entropy, (2, n). A model past the cost limit scores worst."""
    try:
        check_inference_cost(model.network.layers, model.shapes)
    except LimitError:
        return np.full((2, len(samples)), [[1], [MAX_CROSS_ENTROPY]])
    logits = model.compute_logits(samples.pixels(model.side))
    cross_entropies = -log_softmax(model.network.loss.compute_log_scores(logits))[samples.labels, range(len(samples))]
    return np.array([logits.argmax(axis=0) != samples.labels, np.fmin(cross_entropies, MAX_CROSS_ENTROPY)])
