"""The result of a homework check. Its messages name the relevant equation and never reveal solution code."""

from dataclasses import dataclass
from itertools import batched, product
from math import isfinite
from typing import IO

import numpy as np

from digitlab.model.errors import InputError
from digitlab.model.inspection.homework.answer import Answer, read_answer
from digitlab.model.inspection.homework.reference_solver import Diagnosis, ReferenceSolver
from digitlab.model.network.losses import LossName

LOSS_DISPLAY_NAMES = {
    "quadratic": "quadratic cost",
    "sigmoid_cross_entropy": "cross-entropy",
    "softmax_cross_entropy": "softmax's log-likelihood",
}
MISSING_LAMBDA_MESSAGE = (
    "There is no lambda in the file, and with λ of 0 the answer does not agree. Save it too, even if it is 0."
)
UNEXPLAINED_MISTAKE_COUNT = 99  # Ranks an unexplained difference behind any combination of known mistakes.


@dataclass(frozen=True)
class Named:
    """A diagnosed mistake: its stable `id`, and an explanation for the learner."""

    id: str
    detail: str


@dataclass(frozen=True)
class CostCheck:
    """`given` is the learner's cost, or null if that is NaN or infinite."""

    agrees: bool
    given: float | None
    expected: float


@dataclass(frozen=True)
class LayerCheck:
    """`layer` is the 1-based number among the layers that have weights."""

    layer: int
    weights_agree: bool
    biases_agree: bool


@dataclass(frozen=True)
class Verdict:
    """`mistakes` is the smallest set of known mistakes that reproduces the answer. `summary` covers other differences.

    `cost` is null if the file has no cost, and `layers` is empty if it has no gradient. `first_difference` is the
    number of the first layer that differs, in backward order.
    """

    agrees: bool
    summary: str
    mistakes: list[Named]
    cost: CostCheck | None
    layers: list[LayerCheck]
    first_difference: int | None
    loss: LossName


def check_homework(file: IO[bytes]) -> Verdict:
    """Compare the cost and gradient in `file`, a .mat or .npz file, with the reference solution."""
    answer = read_answer(file)
    interpretations = product(answer.candidate_losses, answer.candidate_targets)
    solvers = [ReferenceSolver(answer, loss, targets) for loss, targets in interpretations]
    with np.errstate(all="ignore"):
        for solver in solvers:
            if solver.has_matching_cost() and solver.has_matching_gradient():
                return _build_result(solver, [], [])
        if answer.l2 is None:
            raise InputError(MISSING_LAMBDA_MESSAGE)
        if answer.cost is not None:  # A matching cost identifies the interpretation that the learner used.
            solvers = [solver for solver in solvers if solver.has_matching_cost()] or solvers
        diagnoses = {solver: solver.diagnose_answer() for solver in solvers}
        best_solver = min(solvers, key=lambda solver: sum(map(_count_mistakes, diagnoses[solver])))
        return _build_result(best_solver, *diagnoses[best_solver])


def _count_mistakes(diagnosis: Diagnosis) -> int:
    return UNEXPLAINED_MISTAKE_COUNT if diagnosis is None else len(diagnosis)


def _build_result(solver: ReferenceSolver, cost_mistakes: Diagnosis, gradient_mistakes: Diagnosis) -> Verdict:
    answer, layers = solver.answer, _compare_layers(solver)
    differing_layers = [layer for layer in layers if not (layer.weights_agree and layer.biases_agree)]
    cost = None
    if answer.cost is not None:
        expected_cost, _ = solver.compute_cost()
        cost = CostCheck(cost_mistakes == [], answer.cost if isfinite(answer.cost) else None, expected_cost)
    details_by_id: dict[str, dict[str, None]] = {}  # Each inner dict is an ordered set.
    for mistake in (cost_mistakes or []) + (gradient_mistakes or []):
        details_by_id.setdefault(mistake.id, {})[mistake.detail] = None
    cost_summary = _summarize_cost(answer, cost_mistakes, solver.loss)
    gradient_summary = _summarize_gradient(answer, gradient_mistakes, differing_layers, len(layers))
    return Verdict(
        agrees=cost_mistakes == [] == gradient_mistakes,
        summary=f"{cost_summary} {gradient_summary}",
        mistakes=[Named(mistake_id, " ".join(details)) for mistake_id, details in details_by_id.items()],
        cost=cost,
        layers=layers,
        first_difference=differing_layers[-1].layer if differing_layers else None,
        loss=solver.loss,
    )


def _compare_layers(solver: ReferenceSolver) -> list[LayerCheck]:
    """Compare each layer's gradient, under the valid unrolling order with the most matches."""
    comparisons = ([*solver.compare_gradient(gradient)][::-1] for gradient in solver.answer.gradients)
    matches = max(comparisons, key=sum, default=[])
    return [LayerCheck(number, *pair) for number, pair in enumerate(batched(matches, 2, strict=True), 1)]


def _summarize_cost(answer: Answer, mistakes: Diagnosis, loss: LossName) -> str:
    if answer.cost is None:
        return f"There is no J to check, and the gradient is taken as that of the {LOSS_DISPLAY_NAMES[loss]}."
    if not isfinite(answer.cost):
        cause = "An output rounds to 1 here, so the right formula too meets log 0. It is not compared."
        return f"The cost is no finite number. {cause if mistakes == [] else 'Look for a log of 0, or of less.'}"
    if mistakes == []:
        return "The cost agrees." if answer.is_ng else f"The cost agrees with the {LOSS_DISPLAY_NAMES[loss]}."
    if mistakes:
        return "The cost differs."
    return (
        "The cost differs, by none of the usual mistakes. Check z = w a + b and a = σ(z) in each layer, then its sum."
    )


def _summarize_gradient(
    answer: Answer, mistakes: Diagnosis, differing_layers: list[LayerCheck], layer_count: int
) -> str:
    if not answer.gradients:
        return "There is no gradient to check."
    if mistakes is not None:
        return "The gradient differs." if mistakes else "The gradient agrees, for every weight and bias."
    if not all(np.isfinite(layer).all() for layer in answer.gradients[0]):
        return "The gradient holds NaN or infinite numbers. Look for a division by 0, or an exp that overflows."
    first_difference = differing_layers[-1]
    if first_difference.biases_agree:
        hint = "Its biases agree, so δ is right. Check BP4, ∂C/∂w = δ aᵀ, and the penalty."
    elif first_difference.layer == layer_count:
        hint = "Its biases differ already, so check the forward pass and then BP1, the output's δ."
    else:
        hint = "All after it is right, so check how δ goes back to it. That is BP2: δˡ = ((wˡ⁺¹)ᵀ δˡ⁺¹) ⊙ σ′(zˡ)."
    return (
        "The gradient differs, by none of the usual mistakes. "
        f"Going backwards, the first difference is in layer {first_difference.layer} of {layer_count}. {hint}"
    )
