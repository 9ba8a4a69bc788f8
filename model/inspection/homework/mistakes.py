"""The catalog of common mistakes. Each overrides fields of the correct `Variant`, so that a solver can reproduce it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import Sigmoid, sigmoid
from digitlab.model.network.losses import LossName, SigmoidCrossEntropy, softplus

# The factor used for σ′(z): σ′(z) itself, 1, σ′(a), or z (1 − z).
DerivativeForm = Literal["correct", "omitted", "applied_to_a", "z_as_activation"]


@dataclass(frozen=True)
class Variant:
    """One way to compute a cost or a gradient. The defaults are the correct computation."""

    # These fields change the forward and backward passes.
    label_shift: int = 0
    wraps_labels: bool = True
    hidden_derivative: DerivativeForm = "correct"
    output_derivative: DerivativeForm | None = None  # With None, the loss computes δᴸ.
    omission: Literal["biases", "earlier_images", "negative_term"] | None = None
    # These only change the postprocessing of their result.
    sign: int = 1
    averages_loss: bool = True
    averages_penalty: bool = True
    penalty_factor: float | None = 1.0  # Multiplies λ. None replaces λ by 1.
    penalizes_biases: bool = False
    is_misordered: bool = False

    def reset_postprocessing(self) -> Variant:
        """Return a variant with the same passes and the correct postprocessing."""
        return Variant(
            self.label_shift, self.wraps_labels, self.hidden_derivative, self.output_derivative, self.omission
        )


@dataclass(frozen=True)
class Mistake:
    id: str
    detail: str
    overrides: dict[str, Any] = field(default_factory=dict)  # Fields of `Variant`.


MistakeGroup = list[Mistake]  # The mistakes in a group are mutually exclusive.


def _create_group(mistake_id: str, detail: str, *alternatives: dict[str, Any]) -> MistakeGroup:
    return [Mistake(mistake_id, detail, overrides) for overrides in alternatives]


SHIFTED_LABELS = _create_group(
    "labels_shifted",
    "The labels are shifted by one: each image's 1 in y is at the output beside the right one. "
    "Octave counts from 1 and Python from 0.",
    *({"label_shift": shift, "wraps_labels": wraps} for wraps in (True, False) for shift in (1, -1)),
)
MISSING_BIASES = _create_group(
    "biases_missing", "The forward pass leaves out the biases of z = w a + b.", {"omission": "biases"}
)


def _list_postprocessing_mistakes(quantity: str, term: str) -> list[MistakeGroup]:
    """`quantity` is "cost" or "gradient", and `term` is the formula of its correct penalty."""
    return [
        _create_group("not_averaged", f"The {quantity} is summed over the images, and not divided by their number, m.",
                      {"averages_loss": False}, {"averages_loss": False, "averages_penalty": False})
        + _create_group("not_averaged", f"The {quantity}'s penalty is not divided by m. It should be {term}.",
                        {"averages_penalty": False}),
        _create_group("lambda_ignored", f"The {quantity}'s penalty lacks the factor λ. It should be {term}.",
                      {"penalty_factor": None})
        + _create_group("lambda_ignored", f"The {quantity} has no penalty. It should have {term}.",
                        {"penalty_factor": 0.0})
        + _create_group("penalty_factor", f"The {quantity}'s penalty is off by a factor of 2. It should be {term}.",
                        {"penalty_factor": 2.0}, {"penalty_factor": 0.5}),
        _create_group("biases_penalised", f"The {quantity}'s penalty takes in the biases. It is only for the weights, "
                      "so it leaves out the first column of each Θ.", {"penalizes_biases": True}),
        _create_group("sign_flipped", f"Apart from its penalty, the {quantity} has the wrong sign.", {"sign": -1}),
    ]  # fmt: skip


def list_cost_mistakes(loss: LossName) -> tuple[list[MistakeGroup], list[MistakeGroup]]:
    """Return the groups of mistakes in the forward pass, and the groups in its postprocessing."""
    missing_term = _create_group(
        "term_missing",
        "The cost counts only y log a. The outputs that should be 0 count too, with (1 − y) log(1 − a).",
        *[{"omission": "negative_term"}] * (loss == "sigmoid_cross_entropy"),
    )
    return [SHIFTED_LABELS, MISSING_BIASES + missing_term], _list_postprocessing_mistakes("cost", "λ/2m Σ w²")


def list_gradient_mistakes(loss: LossName) -> tuple[list[MistakeGroup], list[MistakeGroup]]:
    """Return the groups of mistakes in the forward and backward passes, and the groups in their postprocessing."""

    def create_derivative_group(mistake_id: str, form: DerivativeForm, detail: str) -> MistakeGroup:
        """With the quadratic cost, the output layer has a factor σ′ too."""
        hidden, output = {"hidden_derivative": form}, {"output_derivative": form}
        in_hidden = _create_group(mistake_id, f"{detail} See BP2: δˡ = ((wˡ⁺¹)ᵀ δˡ⁺¹) ⊙ σ′(zˡ).", hidden)
        in_output = _create_group(mistake_id, f"{detail} See BP1: δᴸ = (aᴸ − y) ⊙ σ′(zᴸ).", output, hidden | output)
        return in_hidden + in_output if loss == "quadratic" else in_hidden

    wrong_derivative = [
        *create_derivative_group(
            "slope_missing", "omitted", "The error is not multiplied by the sigmoid's slope, σ′(z)."
        ),
        *create_derivative_group(
            "slope_of_a", "applied_to_a", "σ′ is applied to a in place of z, so the sigmoid is taken twice."
        ),
        *create_derivative_group(
            "slope_of_z", "z_as_activation", "The slope is taken as z (1 − z). That short form holds for a = σ(z)."
        ),
    ]
    extra_derivative = _create_group(
        "slope_in_output",
        "The output's error is multiplied by σ′(z). With the cross-entropy that cancels, and BP1 is δᴸ = aᴸ − y.",
        *[{"output_derivative": "correct"}] * (loss == "sigmoid_cross_entropy"),
    )
    last_image_only = _create_group(
        "not_summed", "Only the last image counts. Add up BP3 and BP4 over all of them.", {"omission": "earlier_images"}
    )
    wrong_order = _create_group(
        "unrolled_wrongly",
        "The gradient's numbers are right, but in another order than the parameters. Octave's Theta(:) goes column by "
        "column and NumPy's ravel row by row, both from the first layer. If yours match, save nn_params too.",
        {"is_misordered": True},
    )
    pass_groups = [SHIFTED_LABELS, wrong_derivative, extra_derivative, MISSING_BIASES + last_image_only]
    return pass_groups, [*_list_postprocessing_mistakes("gradient", "λ/m w"), wrong_order]


@dataclass
class SigmoidVariant(Sigmoid):
    """A sigmoid whose backward pass uses `derivative` for σ′(z)."""

    derivative: DerivativeForm

    def backward(self, z: Array, a: Array, dc_da: Array) -> Array:
        if self.derivative == "omitted":
            return dc_da
        activation = {"correct": a, "applied_to_a": sigmoid(a), "z_as_activation": z}[self.derivative]
        return super().backward(z, activation, dc_da)


@dataclass
class OutputDeltaVariant(SigmoidCrossEntropy):
    """A loss whose δᴸ is a − y, times the form of σ′(z) that `derivative` selects."""

    derivative: DerivativeForm

    def compute_delta(self, z: Array, y: Array) -> Array:
        return SigmoidVariant(self.derivative).backward(z, sigmoid(z), super().compute_delta(z, y))


class PositiveTermCrossEntropy(SigmoidCrossEntropy):
    """−Σ y log a, without the term (1 − y) log(1 − a)."""

    def compute_total(self, z: Array, y: Array) -> float:
        return float(np.sum(y * softplus(-z)))
