import numpy as np
import pytest

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.reading.likeness import with_lookalikes
from digitlab.model.reading.results import Digit

SEVEN, TWO = load_mnist_split("t10k")[:2].pixels(28)


def seen(image, chances, chosen_by="both"):
    probabilities = [chances.get(digit, 0.0) for digit in range(10)]
    return Digit(int(np.argmax(probabilities)), max(probabilities), probabilities, [], image, "finder", chosen_by)


def test_a_digit_in_doubt_follows_its_lookalikes_and_stays_unsure():
    doubtful, *_ = with_lookalikes([seen(SEVEN, {1: 0.7, 7: 0.3}), *[seen(SEVEN * 0.9, {7: 1})] * 3])
    assert (doubtful.digit, doubtful.confidence) == (7, pytest.approx(0.3))
    assert sum(doubtful.probabilities) == pytest.approx(1)


@pytest.mark.parametrize(("others", "chosen_by"), [(TWO, "both"), (SEVEN, "model")])
def test_other_shapes_have_no_say_and_a_learners_model_keeps_its_answer(others, chosen_by):
    doubtful, *_ = with_lookalikes([seen(SEVEN, {1: 0.7, 7: 0.3}, chosen_by), *[seen(others, {7: 1})] * 30])
    assert (doubtful.digit, doubtful.confidence) == (1, pytest.approx(0.7, abs=0.01))
