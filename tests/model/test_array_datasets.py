"""train() and evaluate() with the arrays (X, y) as the data set."""

import numpy as np
import pytest

from digitlab.model import InputError, evaluate, load_dataset, train

SAMPLE = load_dataset("mnist").test[:1000]
X, Y = SAMPLE.images.reshape(-1, 784), SAMPLE.labels


@pytest.mark.parametrize(
    "arrays",
    [(X, Y), (X / 255, Y.astype(str).astype(object)), (SAMPLE.images[..., None], np.eye(10)[Y]), (X.tolist(), Y)],
)
def test_evaluate_uses_every_example(arrays):
    evaluation = evaluate("nielsen", arrays)
    assert np.array_equal(evaluation.labels, Y)
    assert np.array_equal(evaluation.answers, evaluate("nielsen").answers[:1000])


def test_train_uses_every_example_without_a_test_split():
    model = train("ng", dataset=(X, Y), max_evaluations=30)
    assert model.scores["train_accuracy"] == pytest.approx(evaluate(model, (X, Y)).accuracy)
    assert model.scores["train_accuracy"] > 0.7
    assert "test_accuracy" not in model.scores


@pytest.mark.parametrize(
    ("dataset", "message"),
    [((X, Y[1:]), "999 labels"), ((X[:, :60], Y), "square image"), ((X, ["cat"] * 1000), "numbers"), (X, r"\(X, y\)")],
)
def test_invalid_arrays_raise_input_error(dataset, message):
    with pytest.raises(InputError, match=message):
        evaluate("nielsen", dataset)
