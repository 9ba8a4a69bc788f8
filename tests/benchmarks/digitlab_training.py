"""digitlab's training and batch inference benchmarks."""

from math import prod
from time import perf_counter

import numpy as np
from harness import measure_seconds

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.network.layers import WeightedLayer
from digitlab.model.threads import configure_process
from digitlab.model.training.loop import train
from digitlab.model.training.settings import Settings


def train_model(settings, score_name, seed):
    """Return the training seconds, the score named `score_name`, and the FLOP/s."""
    settings, history = Settings(**settings, seed=seed), []
    model = train(settings, report=lambda metrics, _: history.append(metrics))
    image_count = {"mnist": 60_000, "ex4": 5_000}[settings.dataset] * (1 - settings.validation_fraction)
    seconds = model.scores["train_seconds"]
    return seconds, model.scores[score_name], history[-1].epoch * image_count * count_flops_per_image(model) / seconds


def count_flops_per_image(model):
    """Each layer has three matrix products: forward, weight gradient and input gradient. The first skips the last."""
    layers = zip(model.network.layers, model.shapes[1:], strict=True)
    layer_flops = [2 * layer.fan_in * prod(shape) for layer, shape in layers if isinstance(layer, WeightedLayer)]
    return 3 * sum(layer_flops) - layer_flops[0]


def classify_test_set(_seed):
    configure_process()
    model, test = load_pretrained_model("quick"), load_mnist_split("t10k")
    images = test.pixels(model.side)
    model.probabilities(images)  # Warm-up.
    start_time = perf_counter()
    predictions = model.probabilities(images).argmax(axis=1)
    return perf_counter() - start_time, np.mean(predictions == test.labels)


def measure_peak_flops():
    """Return the FLOP/s of a large float32 matrix product on all cores."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * len(matrix) ** 3 / min(measure_seconds(np.matmul, matrix, matrix) for _ in range(10))
