"""Minimize the cost, by mini-batch gradient descent or by a full-batch optimizer of SciPy."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import ceil, inf
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from digitlab.model.arrays import Array
from digitlab.model.core.model import Model
from digitlab.model.network.dropout import insert_dropout
from digitlab.model.training.accumulation import create_backpropagate_function
from digitlab.model.training.checkpoint import Checkpoint
from digitlab.model.training.data_loader import DataLoader
from digitlab.model.training.monitor import EarlyStopError, Monitor
from digitlab.model.training.optimizers import OPTIMIZERS, SCHEDULES, Optimizer

MIN_MEASUREMENTS = 10
EVALUATIONS_PER_MEASUREMENT = 10
NO_LIMIT = 10**9
# Within 250 evaluations, few inner iterations reach a lower cost than SciPy's defaults. TNC ignores `maxiter`.
SCIPY_METHODS: dict[str, tuple[Any, Any]] = {
    "tnc": ("TNC", {"maxfun": NO_LIMIT, "maxCGit": 12, "eta": 0.9}),
    "lbfgs": ("L-BFGS-B", {"maxfun": NO_LIMIT, "maxiter": NO_LIMIT, "maxcor": 3}),
}


def run_optimizer_steps[Batch](
    optimizer: Optimizer,
    steps: int,
    batches: Iterator[tuple[Batch, Batch]],
    backpropagate: Callable[[Batch, Batch, float], object],
    decay: float,
    measure: Callable[[int], float | None],
    checkpoint: Checkpoint,
) -> None:
    """Run from `checkpoint.step` to `steps`. When `measure(step)` returns the elapsed seconds, save a checkpoint."""
    state = {"parameters": optimizer.network.parameters, **optimizer.state}
    checkpoint.restore(state)
    for step in range(checkpoint.step, steps):
        if (seconds := measure(step)) is not None:
            checkpoint.save(state, step, seconds)
        x, y = next(batches)
        backpropagate(x, y, decay)
        optimizer.step(step)


def run_mini_batch_descent(loader: DataLoader, monitor: Monitor, checkpoint: Checkpoint) -> None:
    model, settings, steps_per_epoch = loader.model, loader.settings, loader.steps_per_epoch
    steps = settings.epochs * steps_per_epoch
    scale = _compute_learning_rate_scale(model) if settings.pace == "relative" else 1.0
    network = insert_dropout(model.network, settings.dropout)
    schedule = SCHEDULES[settings.schedule](settings.learning_rate * scale, steps)
    optimizer = OPTIMIZERS[settings.optimizer](network, schedule, settings.momentum, settings.beta1, settings.beta2)
    if monitor.early_stopping:
        optimizer.state |= monitor.early_stopping.state  # So that checkpoints include it.
    backpropagate = create_backpropagate_function(network, loader.batch_size, model.chunk_size)
    measurement_interval = ceil(steps_per_epoch / ceil(MIN_MEASUREMENTS / settings.epochs))
    monitor.start_run(measurement_interval * loader.batch_size, ceil(steps / measurement_interval))

    def measure_if_due(step: int) -> float | None:
        is_due = step % steps_per_epoch % measurement_interval == 0
        return monitor.measure_metrics(step, step / steps_per_epoch, step / steps).train_seconds if is_due else None

    batches = loader.iterate_batches(checkpoint.step)
    with suppress(EarlyStopError):
        run_optimizer_steps(optimizer, steps, batches, backpropagate, monitor.decay, measure_if_due, checkpoint)
        monitor.measure_metrics(steps, settings.epochs, 1.0)


def _compute_learning_rate_scale(model: Model) -> float:
    """Return the factor for a relative learning rate. The scale of trained weights differs 50-fold between models.

    A convolutional network gets a smaller factor: it needs less adaptation, and loses more accuracy by forgetting.
    """
    return float(model.network.weights.std()) * (0.2 if model.is_convolutional else 1.0)


class _EvaluationLimitError(Exception):
    """Stops the optimizer after exactly `max_evaluations`, which SciPy's own `maxfun` may exceed."""


def run_full_batch_descent(loader: DataLoader, monitor: Monitor, checkpoint: Checkpoint) -> None:
    """A step, and an epoch, is one evaluation of the cost. The model always holds the best weights so far.

    SciPy does not expose the optimizer's state, so an interrupted run restarts from step 0, with the same result.
    """
    from scipy.optimize import minimize  # Slow to import, and most runs do not need it.

    model, settings = loader.model, loader.settings
    # The import may have loaded SciPy's own BLAS, whose threads would compete with NumPy's.
    blas_limiter = threadpool_limits(1)
    max_evaluations = settings.max_evaluations
    monitor.start_run(
        EVALUATIONS_PER_MEASUREMENT * len(loader.augmenter), ceil(max_evaluations / EVALUATIONS_PER_MEASUREMENT)
    )
    # TNC takes differences of nearby gradients, which float32's rounding error would dominate.
    candidate = model.network.copy(np.float64 if settings.optimizer == "tnc" else np.float32)
    split = loader.augmenter.build_epoch(0)
    x = split.pixels(model.side).reshape(len(split), -1).astype(candidate.parameters.dtype, copy=False).T
    y = loader.encode_targets(split.labels)
    backpropagate = create_backpropagate_function(candidate, len(split), model.chunk_size)
    step, best_cost = 0, inf

    def compute_cost_and_gradient(parameters: Array) -> tuple[float, Array]:
        nonlocal step, best_cost
        if step == max_evaluations:
            raise _EvaluationLimitError
        if step % EVALUATIONS_PER_MEASUREMENT == 0:
            monitor.measure_metrics(step, step, step / max_evaluations)
            checkpoint.save({}, 0, 0)  # An empty checkpoint only marks the run as resumable.
        step += 1
        candidate.parameters[:] = parameters
        cost = candidate.compute_cost(backpropagate(x, y, monitor.decay), y, monitor.decay)
        if cost < best_cost:
            best_cost, model.network.parameters[:] = cost, parameters
        return cost, candidate.gradient.astype(np.float64)

    method, options = SCIPY_METHODS[settings.optimizer]
    with blas_limiter, suppress(EarlyStopError):
        with suppress(_EvaluationLimitError):
            minimize(
                compute_cost_and_gradient,
                candidate.parameters.astype(np.float64),
                jac=True,
                method=method,
                options=options,
            )
        monitor.measure_metrics(step, step, 1.0)
