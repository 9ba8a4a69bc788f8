"""The finder's layers, and its run."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.architecture import initialize_weights
from digitlab.model.network.convolution import Convolution
from digitlab.model.network.layers import ReLU
from digitlab.model.network.network import Network
from digitlab.model.reading.outputs import CENTRE, CHANNELS, INK
from digitlab.model.synthesis.glyphs import Stock
from digitlab.model.training.accumulation import GradientAccumulator
from digitlab.model.training.checkpoint import Checkpoint
from digitlab.model.training.descent import run_optimizer_steps
from digitlab.model.training.finder.batches import batches
from digitlab.model.training.finder.targets import FinderLoss
from digitlab.model.training.optimizers import Muon, create_one_cycle_schedule

LAYERS = [
    *(Convolution(1, 16, 6, stride=2, padding=2), ReLU()),
    *(Convolution(16, 40, 3, stride=2, padding=1), ReLU()),
    *(Convolution(40, 40, 3, padding=1), ReLU()),
    *(Convolution(40, 96, 3, stride=2, padding=1), ReLU()),
    *(Convolution(96, 96, 3, padding=1), ReLU()) * 4,
    *(Convolution(96, 224, 1), ReLU()),
    Convolution(224, 4 * CHANNELS, 1),
]
STEPS, LEARNING_RATE = 90_000, 0.002
MOMENTUM = 0.93  # A batch holds few scenes, so its gradient is noisy.
STEPS_BETWEEN_POINTS = 500

Report = Callable[[int, float, float], None]  # Gets the step, the seconds so far and the recent cost.


def train_finder(stock: Stock, steps: int, checkpoint_path: Path, report: Report) -> Network:
    network = Network(LAYERS, FinderLoss())
    initialize_weights(network, "small", np.random.default_rng(0))
    for layer in network.weighted_layers[:-1]:
        layer.weights *= 2  # Through ten layers, less would fade to nothing.
    biases = network.weighted_layers[-1].biases.reshape(CHANNELS, 4)
    biases[CENTRE] = biases[INK] = -3  # Most of a picture is paper.
    checkpoint, in_parts, costs = Checkpoint(checkpoint_path), GradientAccumulator(network), list[float]()
    began = perf_counter() - checkpoint.seconds

    def backpropagate(xs: list[Array], ys: list[Array], decay: float) -> None:
        zs = in_parts(xs, ys, decay)
        if len(costs) < 20:  # A sample is enough for a report.
            costs.append(sum(map(network.loss.compute_total, zs, ys)))

    def measure(step: int) -> float | None:
        if step % STEPS_BETWEEN_POINTS or not costs:
            return None
        report(step, seconds := perf_counter() - began, float(np.mean(costs)))
        costs.clear()
        return seconds

    optimizer = Muon(network, create_one_cycle_schedule(LEARNING_RATE, steps), MOMENTUM)
    run_optimizer_steps(optimizer, steps, batches(stock, checkpoint.step), backpropagate, 0.0, measure, checkpoint)
    return network
