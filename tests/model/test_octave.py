"""Exchange files with a real Octave process."""

import shutil
import subprocess

import pytest
from scipy.io import savemat

from digitlab.model import check_homework, evaluate, load_model, save_model
from digitlab.model.core.builtin import load_ex4
from digitlab.model.inspection.homework.problem import PROBLEM_FORMATS, build_problem_file

pytestmark = pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed.")

COST_FUNCTION = """
function [J, grad] = nnCostFunction(p, inputs, hidden, outputs, X, y, lambda)
  m = rows(X); split = hidden * (inputs + 1); g = @(z) 1 ./ (1 + exp(-z));
  T1 = reshape(p(1:split), hidden, []); T2 = reshape(p(split + 1:end), outputs, []);
  W1 = T1; W1(:, 1) = 0; W2 = T2; W2(:, 1) = 0;
  A1 = [ones(m, 1) X]; A2 = [ones(m, 1) g(A1 * T1')]; H = g(A2 * T2'); Y = y == 1:outputs;
  J = (-sum(log(H(Y))) - sum(log(1 - H(!Y))) + lambda / 2 * (sumsq(W1(:)) + sumsq(W2(:)))) / m;
  D2 = ((H - Y) * T2 .* A2 .* (1 - A2))(:, 2:end);
  grad = [(D2' * A1 + lambda * W1)(:); ((H - Y)' * A2 + lambda * W2)(:)] / m;
end
"""


def run_octave(code, working_directory):
    return subprocess.check_output(
        ["octave-cli", "--norc", "--quiet", "--eval", code], cwd=working_directory, text=True
    )


@pytest.mark.parametrize("save_option", ["-v7", "-text"])
@pytest.mark.parametrize(("deleted_code", "expected_mistakes"), [("", []), ("lambda * ", ["lambda_ignored"])])
def test_homework_instructions_run_in_octave(tmp_path, save_option, deleted_code, expected_mistakes):
    (tmp_path / "problem.mat").write_bytes(build_problem_file("octave"))
    (tmp_path / "nnCostFunction.m").write_text(
        COST_FUNCTION.replace(deleted_code, "") if deleted_code else COST_FUNCTION
    )
    run_octave(PROBLEM_FORMATS["octave"].snippet.replace("-v7", save_option), tmp_path)
    result = check_homework(tmp_path / "answer.mat")
    assert (result.agrees, [mistake.id for mistake in result.mistakes]) == (not deleted_code, expected_mistakes)


def test_exported_weights_predict_in_octave_and_round_trip(tmp_path):
    save_model(load_model("ng"), tmp_path / "ng.mat")
    test = load_ex4().test
    savemat(tmp_path / "test.mat", {"X": test.images.mT.reshape(len(test), -1), "y": test.labels[:, None]})
    code = """load ng.mat; load test.mat; g = @(a, T) 1 ./ (1 + exp(-[ones(rows(a), 1) a] * T'));
        [~, p] = max(g(g(X, Theta1), Theta2), [], 2); disp(mean(mod(p, 10) == y)); save back.mat Theta1 Theta2"""
    expected = pytest.approx(evaluate("ng", "ex4").accuracy, abs=2e-4)
    assert float(run_octave(code, tmp_path)) == expected
    assert evaluate(tmp_path / "back.mat", "ex4").accuracy == expected
