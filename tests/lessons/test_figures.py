"""Each lesson's experiments reproduce the figures that it quotes. The tolerances allow for CPU-dependent rounding."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from digitlab.model import evaluate, load_model
from digitlab.model.core import evaluation
from digitlab.model.core.builtin import load_ex4
from digitlab.model.core.dataset import Split
from digitlab.model.interop.datasets.handwriting import extract_digit_image

from .lesson import Lesson

pytestmark = pytest.mark.long

SHARED_DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data"
NETWORK_FILES_BY_ROW = {
    "from scratch": "numpy-vincenttanujaya.npz",
    "from PyTorch": "torch-lenet5-marciocamello.pth",
    "of Keras": "keras-io-cnn-weykon.h5",
}
requires_shared_data = pytest.mark.skipif(
    not SHARED_DATA_DIRECTORY.is_dir(), reason=f"the published files are not in {SHARED_DATA_DIRECTORY}"
)


def test_nielsen_lesson_figures():
    lesson = Lesson("nielsen")
    (run,) = lesson.run_experiments(2)
    lesson.assert_figures(2, "has # parameters, and sees # images", run.parameter_count, run.train_images)
    lesson.assert_figures(
        2, "is # steps, and already gives about #", run.history[1].step, run.history[1].test_accuracy, tolerance=1
    )
    lesson.assert_figures(2, "bring it to #", run.test, tolerance=0.7)
    for rate, run in zip((0.01, 3, 100), lesson.run_experiments(3), strict=True):
        lesson.assert_figures(3, f"| {rate} | # |", run.test, tolerance=3 if rate == 100 else 0.7)
    for run in lesson.run_experiments(4):
        sizes = ", ".join(map(str, run.model.settings["sizes"]))
        lesson.assert_figures(4, f"| {sizes} | # | # |", run.parameter_count, run.test, tolerance=0.7)
    wider, quick = lesson.run_experiments(5)
    lesson.assert_figures(5, "accuracy is #", wider.test, tolerance=0.7)
    lesson.assert_figures(5, "reaches #", quick.test)
    lesson.assert_all_percentages_checked()


def test_ng_lesson_figures():
    lesson = Lesson("ng")
    (run,) = lesson.run_experiments(3)
    lesson.assert_figures(1, "has # parameters", run.parameter_count)
    lesson.assert_figures(3, "from about # to #", run.history[0].cost, run.cost, tolerance=0.5)
    lesson.assert_figures(
        4,
        "gets # of its training images right. On test images, which it never learned from, it gets #",
        run.train,
        run.test,
        tolerance=0.5,
    )
    for l2, run in zip((0, 1, 10), lesson.run_experiments(4), strict=True):
        lesson.assert_figures(4, f"| {l2} | # | # | # |", run.cost, run.train, run.test, tolerance=0.7)
    lesson.assert_figures(5, "goes from # to #", *(run.test for run in lesson.run_experiments(5)), tolerance=0.5)
    confusion = evaluate("ng").confusion
    assert confusion[9, 4] >= np.sort(confusion[~np.eye(10, dtype=bool)])[-5]
    lesson.unchecked_steps.pop(7)  # Step 7 needs the course's weights file, and has its own test.
    lesson.assert_all_percentages_checked()


@requires_shared_data
def test_ng_lesson_figures_for_the_course_weights():
    lesson, model = Lesson("ng"), load_model(SHARED_DATA_DIRECTORY / "ex4/ex4weights.mat")
    results = [evaluation.evaluate(model, load_ex4().train, l2) for l2 in (0, 1, 3)]
    lesson.assert_figures(7, "accuracy is #", results[0].accuracy)
    lesson.assert_figures(7, "| Cost | # | # | # |", *(result.cost for result in results), tolerance=2e-5)


def test_overfitting_lesson_figures():
    lesson = Lesson("overfitting")
    (run,) = lesson.run_experiments(1)
    lesson.assert_figures(0, "with # parameters", run.parameter_count)
    lesson.assert_figures(1, "reads # of them, and # of", run.train, run.test, tolerance=0.5)
    lowest = min(run.history, key=lambda metrics: metrics.test_cost)
    lesson.assert_figures(1, "about # epochs", lowest.epoch, tolerance=4)
    assert run.history[-1].test_cost > 1.2 * lowest.test_cost
    for step, column in (2, "l2"), (5, "train_size"):
        for variant in lesson.run_experiments(step):
            lesson.assert_figures(
                step, f"| {variant.model.settings[column]:,g} | # | # |", variant.train, variant.test, tolerance=0.7
            )
    lesson.assert_figures(3, "reads #", lesson.run_experiments(3)[-1].test, tolerance=1.5)
    (stopped,) = lesson.run_experiments(4)
    lesson.assert_figures(4, "reads #", stopped.test, tolerance=0.7)
    assert stopped.history[-1].epoch < 150
    lesson.assert_all_percentages_checked()


def test_vanishing_gradients_lesson_figures():
    lesson = Lesson("vanishing")
    lesson.assert_figures(
        1, "accuracy | # | # | # | # |", *(run.test for run in lesson.run_experiments(1)), tolerance=1
    )
    (deep,) = lesson.run_experiments(2)
    lesson.assert_figures(2, "‖δ‖ | # | # | # | # | # |", *deep.history[0].gradient_sizes)
    lesson.assert_figures(2, "ends at #", deep.test, tolerance=1)
    assert max(deep.history[-1].gradient_sizes) < 5 * min(deep.history[-1].gradient_sizes)
    lesson.assert_figures(
        3, "sigmoid reads #, tanh # and ReLU #", *(run.test for run in lesson.run_experiments(3)), tolerance=1.5
    )
    lesson.assert_figures(4, "reads #", lesson.run_experiments(4)[0].test, tolerance=1.5)
    zero, small = lesson.run_experiments(5)
    lesson.assert_figures(5, "still guesses: #", zero.test, tolerance=1)
    lesson.assert_figures(5, "it reads #", small.test, tolerance=1)
    hidden = zero.model.network.weighted_layers[0].weights
    assert np.ptp(hidden, axis=0).max() < 0.2 * np.abs(hidden).max()
    lesson.assert_all_percentages_checked()


def resize_without_preprocessing(path):
    with Image.open(path) as image:
        opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    gray = np.asarray(opaque.convert("L").resize((28, 28), Image.Resampling.LANCZOS), np.float32) / 255
    return 1 - gray if np.median(gray) > 0.5 else gray


@requires_shared_data
def test_own_digits_lesson_figures():
    lesson, paths = Lesson("own-digits"), sorted((SHARED_DATA_DIRECTORY / "drawings").glob("*/*"))
    labels = np.array([int(path.parent.name) for path in paths])
    resized = Split(np.array([*map(resize_without_preprocessing, paths)]), labels)
    prepared = Split(np.array([extract_digit_image(path.read_bytes()) for path in paths], np.float32), labels)
    lesson.assert_figures(3, "on the # [digits", len(paths))
    for row, name in NETWORK_FILES_BY_ROW.items():
        model = load_model(SHARED_DATA_DIRECTORY / "networks" / name)
        scores = (evaluation.evaluate(model, split).accuracy for split in (resized, prepared))
        lesson.assert_figures(3, f"{row} | # | # | # |", model.scores["test_accuracy"], *scores, tolerance=0.5)
