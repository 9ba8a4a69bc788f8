"""Answers come from an independent per-image implementation of backpropagation, into which mistakes are injected."""

import io
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from digitlab.model import InputError, check_homework
from digitlab.model.core.builtin import load_ex4
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.inspection.homework import checker
from digitlab.model.inspection.homework.problem import PROBLEM_FORMATS, build_problem_file

SAMPLES_DIRECTORY = Path(__file__).parents[4] / "shared/data/homework"
COMMON_MISTAKES = [
    "lambda_ignored",
    "biases_penalised",
    "not_averaged",
    "slope_missing",
    "labels_shifted",
    "unrolled_wrongly",
]
RARE_MISTAKES = ["slope_of_a", "slope_of_z", "slope_in_output", "sign_flipped", "not_summed", "penalty_factor"]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_cost_and_gradient(thetas, images, labels, l2, faults=(), quadratic=False):
    """Return J and each Theta's gradient in the dtype of `thetas`, with the given `faults`. Labels are 0-based."""
    dtype, m, cost = thetas[0].dtype.type, len(images), 0
    gradients = [np.zeros_like(theta) for theta in thetas]
    for image, label in zip(images.astype(dtype), labels, strict=True):
        y = np.eye(len(thetas[-1]), dtype=dtype)[(label + ("labels_shifted" in faults)) % len(thetas[-1])]
        zs, inputs, a = [], [], image
        for theta in thetas:
            inputs.append(np.concatenate([[dtype(1)], a]))
            zs.append(theta @ inputs[-1])
            a = sigmoid(zs[-1])
        cost += ((a - y) ** 2).sum() / 2 if quadratic else -(y * np.log(a) + (1 - y) * np.log(1 - a)).sum()
        delta = (y - a if "sign_flipped" in faults else a - y) * (
            a * (1 - a) if quadratic or "slope_in_output" in faults else 1
        )
        for index in reversed(range(len(thetas))):
            gradients[index] = gradients[index] * ("not_summed" not in faults) + np.outer(delta, inputs[index])
            if index:
                z = sigmoid(zs[index - 1]) if "slope_of_a" in faults else zs[index - 1]
                s = z if "slope_of_z" in faults else sigmoid(z)
                delta = (thetas[index].T @ delta)[1:] * (1 if "slope_missing" in faults else s * (1 - s))
    factor = (1 if "lambda_ignored" in faults else l2) / m * (2 if "penalty_factor" in faults else 1)
    for gradient, theta in zip(gradients, thetas, strict=True):
        gradient /= 1 if "not_averaged" in faults else m
        first_column = "biases_penalised" not in faults
        gradient[:, first_column:] += factor * theta[:, first_column:]
    return cost / m + l2 / (2 * m) * sum((theta[:, 1:] ** 2).sum() for theta in thetas), gradients


def create_problem(sizes=(30, 7, 6, 10), image_count=9, weight_std=0.5, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    thetas = [rng.normal(0, weight_std, (units, inputs + 1)).astype(dtype) for inputs, units in pairwise(sizes)]
    return thetas, rng.random((image_count, sizes[0])), (np.arange(image_count) - 1) % sizes[-1]


def name_by_layer(name_format, arrays):
    return {name_format.format(number): array for number, array in enumerate(arrays, 1)}


def build_ng_answer(thetas, images, labels, l2=3, faults=()):
    cost, gradients = compute_cost_and_gradient(thetas, images, labels, l2, faults)
    grad = np.concatenate([gradient.ravel("C" if "unrolled_wrongly" in faults else "F") for gradient in gradients])
    return name_by_layer("Theta{}", thetas) | {"X": images, "y": labels + 1, "lambda": l2, "J": cost, "grad": grad}


def build_nielsen_answer(thetas, images, labels, l2=3, faults=(), quadratic=True):
    cost, gradients = compute_cost_and_gradient(thetas, images, labels, l2, faults, quadratic)
    arrays = {"X": images.T, "y": np.eye(len(thetas[-1]))[:, labels], "lmbda": l2, "J": cost}
    for prefix, matrices in ("", thetas), ("nabla_", gradients):
        arrays |= name_by_layer(prefix + "w{}", [matrix[:, 1:] for matrix in matrices])
        arrays |= name_by_layer(prefix + "b{}", [matrix[:, :1] for matrix in matrices])
    return arrays


def check_as_mat_file(arrays):
    savemat(file := io.BytesIO(), arrays)
    return checker.check_homework(file)


def get_mistake_ids(result):
    return sorted(mistake.id for mistake in result.mistakes)


@pytest.mark.skipif(not SAMPLES_DIRECTORY.is_dir(), reason=f"the samples are not in {SAMPLES_DIRECTORY}")
def test_sample_files_get_the_expected_diagnosis():
    results = {
        path.stem: (get_mistake_ids(result := check_homework(path)), result.agrees)
        for path in SAMPLES_DIRECTORY.iterdir()
    }
    assert results.pop("right") == ([], True)
    assert results.pop("published-solution") == (["biases_penalised", "lambda_ignored"], False)
    assert results == {name: ([name.replace("-", "_")], False) for name in results} != {}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.lists(st.integers(2, 40), min_size=2, max_size=6),
    image_count=st.integers(1, 40),
    weight_std=st.sampled_from([0, 0.01, 0.12, 1, 4]),
    dtype=st.sampled_from([np.float32, np.float64]),
    l2=st.sampled_from([0, 0.1, 1, 3]),
    convention=st.sampled_from(["ng", "quadratic", "cross-entropy"]),
)
def test_correct_answer_always_agrees(sizes, image_count, weight_std, dtype, l2, convention):
    inputs = create_problem(sizes, image_count, weight_std, dtype=dtype)
    result = (
        check_as_mat_file(build_ng_answer(*inputs, l2))
        if convention == "ng"
        else check_homework(build_nielsen_answer(*inputs, l2, (), convention == "quadratic"))
    )
    assert (result.agrees, result.mistakes, result.first_difference) == (True, [], None)


def test_float32_answer_near_a_minimum_is_diagnosed_correctly():
    """Near a minimum, the terms of the gradient nearly cancel, which amplifies rounding errors."""
    thetas = [np.hstack([layer.biases, layer.weights]) for layer in load_pretrained_model("ng").network.weighted_layers]
    inputs = thetas, load_ex4().train.images.reshape(5000, -1), load_ex4().train.labels.astype(int)
    assert check_as_mat_file(build_ng_answer(*inputs, 1)).agrees
    assert get_mistake_ids(check_as_mat_file(build_ng_answer(*inputs, 1, ["biases_penalised"]))) == ["biases_penalised"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_known_mistakes_and_combinations_of_common_ones_are_identified(dtype):
    common_subsets = [subset for count in range(1, 7) for subset in combinations(COMMON_MISTAKES, count)]
    for faults in (*common_subsets, *zip(RARE_MISTAKES)):
        result = check_as_mat_file(build_ng_answer(*create_problem(dtype=dtype), faults=faults))
        assert (get_mistake_ids(result), result.agrees) == (sorted(faults), False)


@pytest.mark.parametrize("quadratic", [True, False])
@pytest.mark.parametrize("fault", [*COMMON_MISTAKES[:-1], "slope_of_a"])
def test_mistakes_are_identified_in_nielsen_notation(fault, quadratic):
    result = check_homework(build_nielsen_answer(*create_problem(), faults=[fault], quadratic=quadratic))
    assert (get_mistake_ids(result), result.loss == "quadratic") == ([fault], quadratic)


def test_mistake_without_effect_is_not_reported():
    assert check_as_mat_file(build_ng_answer(*create_problem(), l2=1, faults=["lambda_ignored"])).agrees


@pytest.mark.parametrize(
    ("name", "layer", "equation"), [("nabla_b3", 3, "BP1"), ("nabla_b2", 2, "BP2"), ("nabla_w1", 1, "BP4")]
)
def test_unknown_mistake_reports_its_layer_and_equation(name, layer, equation):
    answer = build_nielsen_answer(*create_problem())
    for corrupted_name in (name, "nabla_w1"):
        answer[corrupted_name] = answer[corrupted_name] * 1.01
    result = check_homework(answer)
    assert (result.agrees, result.mistakes, result.first_difference) == (False, [], layer)
    assert equation in result.summary


def test_wrong_cost_with_correct_gradient_reports_only_the_cost():
    answer = build_ng_answer(*create_problem())
    penalty = answer["J"] - build_ng_answer(*create_problem(), l2=0)["J"]
    for cost, mistakes in (answer["J"] - penalty, ["lambda_ignored"]), (answer["J"] * 1.001, []), (np.nan, []):
        result = check_as_mat_file(answer | {"J": cost})
        assert (result.agrees, result.cost.agrees, get_mistake_ids(result)) == (False, False, mistakes)
        assert result.first_difference is None


def test_alternative_variable_names_and_layouts_are_accepted():
    thetas, images, labels = inputs = create_problem()
    ng, nielsen, gradients = (
        build_ng_answer(*inputs),
        build_nielsen_answer(*inputs),
        compute_cost_and_gradient(*inputs, 3)[1],
    )
    row_major = {
        name: np.concatenate([matrix.ravel() for matrix in arrays])
        for name, arrays in (("grad", gradients), ("nn_params", thetas))
    }
    without_grad = {name: array for name, array in ng.items() if name != "grad"}
    assert check_as_mat_file(ng | row_major).agrees
    for answer in (
        ng | {"grad": row_major["grad"], "y": labels},
        ng | {"X": np.hstack([np.ones((len(images), 1)), images])},
        without_grad | name_by_layer("theta{}_grad", gradients),
        without_grad,
        {name.upper(): np.transpose(array) for name, array in nielsen.items()},
        {name.replace("nabla_", "d"): array for name, array in nielsen.items() if name != "J"} | {"y": labels},
    ):
        assert check_homework(answer).agrees


def test_octave_text_format_is_accepted():
    lines = []
    for name, value in build_ng_answer(*create_problem()).items():
        rows = np.atleast_2d(value)
        header = ["scalar"] if rows.size == 1 else ["matrix", f"# rows: {len(rows)}", f"# columns: {rows.shape[1]}"]
        lines += [
            f"# name: {name}",
            f"# type: {header[0]}",
            *header[1:],
            *(" ".join(map(str, row)) for row in rows),
            "",
        ]
    assert checker.check_homework(io.BytesIO("\n".join(lines).encode())).agrees


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": None}, "no X"),
        ({"lambda": None}, "no lambda"),
        ({"J": None, "grad": None}, "no answer"),
        ({"J": np.ones(9)}, "J must be a scalar"),
        ({"grad": np.ones(5)}, "grad must have one value for each of 335 parameters, got 5"),
        ({"grad": None, "Theta1_grad": np.ones((7, 31))}, "no Theta2_grad"),
        ({"grad": None, "Theta1_grad": np.ones((7, 30))}, "Theta1_grad must be 7×31, got 7×30"),
        ({"Theta2": None}, "do not chain"),
        ({"X": np.ones((9, 29))}, "X is 9×29"),
        ({"X": np.full((9, 30), np.nan)}, "NaN"),
        ({"y": np.arange(9) + 5}, "y must contain a label"),
        ({"y": np.array(list("abcdefghi"))}, "y is not a dense matrix"),
        ({"X": np.zeros((400_000, 30), np.uint8)}, "too many"),
    ],
)
def test_invalid_answer_is_rejected_with_its_cause(changes, message):
    answer = {
        name: array for name, array in (build_ng_answer(*create_problem()) | changes).items() if array is not None
    }
    with pytest.raises(InputError, match=message):
        check_homework(answer)


def test_problem_files_and_their_snippets_produce_checkable_answers(tmp_path, monkeypatch):
    def compute_ng_answer(parameters, inputs, hidden, outputs, images, labels, l2):
        theta1, theta2 = np.split(parameters, [hidden * (inputs + 1)])
        cost, gradients = compute_cost_and_gradient(
            [theta1.reshape(hidden, -1), theta2.reshape(outputs, -1)], images, labels, l2
        )
        return cost, np.concatenate([gradient.ravel() for gradient in gradients])

    def compute_nielsen_answer(weights, biases, x, y, l2):
        cost, gradients = compute_cost_and_gradient(
            [*map(np.hstack, zip(biases, weights, strict=True))], x.T, y.argmax(axis=0), l2
        )
        return cost, [gradient[:, 1:] for gradient in gradients], [gradient[:, :1] for gradient in gradients]

    monkeypatch.chdir(tmp_path)
    for kind in ("ng", "nielsen"):
        Path("problem.npz").write_bytes(build_problem_file(kind))
        exec(
            PROBLEM_FORMATS[kind].snippet,
            {"np": np, "nnCostFunction": compute_ng_answer, "my_backprop": compute_nielsen_answer},
        )
        assert check_homework("answer.npz").agrees
    variables = loadmat(io.BytesIO(build_problem_file("octave")))
    labels = variables["y"].ravel().astype(int) - 1
    for faults in [], *zip(COMMON_MISTAKES):
        answer = build_ng_answer(
            [variables["Theta1"], variables["Theta2"]], variables["X"], labels, variables["lambda"].item(), faults
        )
        assert get_mistake_ids(check_as_mat_file(answer | {"nn_params": variables["nn_params"]})) == [*faults]
