import numpy as np
import pytest
from scipy.special import expit, softmax

from digitlab.model.network.losses import LOSSES

Z = np.random.default_rng(0).normal(0, 3, (10, 6))
Y = np.eye(10)[:, :6]
REFERENCE_FORMULAS = {
    "quadratic": (expit(Z), lambda a: np.sum((Y - a) ** 2) / 2),
    "sigmoid_cross_entropy": (expit(Z), lambda a: -np.sum(Y * np.log(a) + (1 - Y) * np.log(1 - a))),
    "softmax_cross_entropy": (softmax(Z, axis=0), lambda a: -np.sum(Y * np.log(a))),
}


@pytest.mark.parametrize("name", LOSSES)
def test_loss_matches_the_textbook_formula(name):
    loss, (a, compute_expected_total) = LOSSES[name], REFERENCE_FORMULAS[name]
    assert loss.apply_activation(Z) == pytest.approx(a)
    assert loss.compute_total(Z, Y) == pytest.approx(compute_expected_total(a))
    assert softmax(loss.compute_log_scores(Z), axis=0) == pytest.approx(a / a.sum(axis=0))


@pytest.mark.parametrize("magnitude", [100, 1e4, 1e30])
@pytest.mark.parametrize("name", LOSSES)
def test_large_logits_cause_no_overflow_or_log_of_zero(name, magnitude):
    loss, y = LOSSES[name], Y.astype(np.float32)
    correct_logits = (2 * y - 1) * np.float32(magnitude)
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        assert loss.compute_total(correct_logits, y) == pytest.approx(0)
        assert 1 < loss.compute_total(-correct_logits, y) < np.inf
        for z in (correct_logits, -correct_logits, -np.abs(correct_logits)):
            assert np.isfinite([loss.compute_delta(z, y), loss.compute_log_scores(z)]).all()
