import numpy as np

from digitlab.model.core.builtin import load_mnist
from digitlab.model.core.classes import DIGIT_CLASSES, HANDWRITING_CLASSES
from digitlab.model.core.dataset import Split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.synthesis.distortion import distort
from digitlab.model.synthesis.handwriting import generate


def test_distortion_changes_pixels_but_preserves_the_label():
    split = load_mnist().train[:300]
    distorted = distort(split.pixels(28), np.random.default_rng(0))
    assert np.abs(distorted - split.pixels(28)).mean() > 0.03
    assert evaluate(load_pretrained_model("quick"), Split(distorted, split.labels)).accuracy > 0.85


def test_model_trained_on_mnist_classifies_synthetic_digits():
    split = generate(300, load_mnist().train, np.random.default_rng(0), DIGIT_CLASSES)
    assert evaluate(load_pretrained_model("quick"), split).accuracy > 0.8


def test_synthetic_handwriting_covers_every_class_and_is_deterministic():
    first, second = (generate(300, load_mnist().train, np.random.default_rng(1), HANDWRITING_CLASSES) for _ in range(2))
    assert set(first.labels) == set(range(12))
    np.testing.assert_array_equal(first.images, second.images)
