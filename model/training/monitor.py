"""Measure metrics during training, and detect divergence."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from digitlab.model.core.dataset import Split, encode_one_hot
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import Model
from digitlab.model.errors import DivergedError
from digitlab.model.training.early_stopping import EarlyStopping


@dataclass(frozen=True)
class TrainingMetrics:
    """One measurement of a run. The field names are also JSON keys. `train_seconds` excludes the time for measuring.

    `cost` is the training objective. The cost of each split excludes the L2 penalty, so that splits are comparable.
    `*_images` are the sample sizes. `gradient_sizes` is the mean ‖δ‖ of each layer.
    """

    step: int
    epoch: float
    progress: float
    train_seconds: float
    cost: float
    train_accuracy: float
    validation_accuracy: float | None = None
    test_accuracy: float | None = None
    train_images: int | None = None
    validation_images: int | None = None
    test_images: int | None = None
    train_cost: float | None = None
    validation_cost: float | None = None
    test_cost: float | None = None
    gradient_sizes: tuple[float, ...] = ()


# The metrics that are stored in `Model.scores`.
SCORE_NAMES = tuple(
    field.name for field in fields(TrainingMetrics) if field.name not in ("step", "epoch", "progress", "gradient_sizes")
)
MULTIPLICATION_BUDGET = 4e9  # For all measurements of a short run. It takes about 0.1 s.
GRADIENT_SAMPLE_SIZE = 64

MetricsCallback = Callable[[TrainingMetrics, Model], None]


class EarlyStopError(Exception):
    """Ends the descent when early stopping triggers. The final metrics have already been reported."""


class Monitor:
    """Measures on fixed samples during the run, for speed, and on the whole splits for the final scores."""

    def __init__(
        self,
        model: Model,
        splits: dict[str, Split],
        decay: float,
        report: MetricsCallback | None,
        train_seconds: float,
        early_stopping: EarlyStopping | None,
    ) -> None:
        self.model, self.decay, self.report, self.early_stopping = model, decay, report, early_stopping
        self.splits = {name: split for name, split in splits.items() if len(split)}
        self.samples = self.splits
        self.train_seconds = train_seconds
        self.initial_magnitude = max(self._get_max_parameter_magnitude(), 5)
        self.resumed_at = perf_counter()

    def start_run(self, examples_per_measurement: int, measurement_count: int) -> None:
        """Draw samples that fit MULTIPLICATION_BUDGET or cost far less than the training, and start the timer."""
        multiplications_per_image = inf if self.model.is_convolutional else self.model.network.parameters.size
        budgeted_size = MULTIPLICATION_BUDGET / measurement_count / multiplications_per_image
        test_size = int(np.clip(max(examples_per_measurement / 5, budgeted_size), 500, 10_000))
        samples = {  # Users read the test curve most closely, so it gets the largest sample.
            name: split.take_sample(test_size if name == "test" else min(test_size, 5_000))
            for name, split in self.splits.items()
        }
        if self.early_stopping:  # On a sample, sampling noise would decide when to stop.
            samples["validation"] = self.splits["validation"]
        self.gradient_sample = samples["train"].take_sample(GRADIENT_SAMPLE_SIZE)
        self.samples = {name: Split(sample.pixels(self.model.side), sample.labels) for name, sample in samples.items()}
        self.resumed_at = perf_counter()

    def measure_metrics(self, step: int, epoch: float, progress: float) -> TrainingMetrics:
        """Measure and report the metrics. Raise DivergedError or EarlyStopError if the run must end."""
        self.train_seconds += perf_counter() - self.resumed_at
        scores, norms = self._compute_scores(self.samples), compute_delta_norms(self.model, self.gradient_sample)
        should_stop = False
        if self.early_stopping:
            self.early_stopping.record_accuracy(epoch, scores["validation_accuracy"])
            should_stop = self.early_stopping.is_patience_exhausted(epoch)
        progress = 1.0 if should_stop else progress
        metrics = TrainingMetrics(step, epoch, progress, self.train_seconds, **scores, gradient_sizes=norms)
        self._check_divergence(metrics)
        if self.report:
            self.report(metrics, self.model)
        self.resumed_at = perf_counter()
        if should_stop:
            raise EarlyStopError
        return metrics

    def compute_final_scores(self) -> dict[str, float]:
        train_seconds = self.train_seconds + perf_counter() - self.resumed_at
        return {"train_seconds": train_seconds} | self._compute_scores(self.splits)

    def _compute_scores(self, splits: dict[str, Split]) -> dict[str, Any]:
        scores: dict[str, Any] = {}
        for name, split in splits.items():
            result = evaluate(self.model, split)
            scores |= {f"{name}_accuracy": result.accuracy, f"{name}_cost": result.cost, f"{name}_images": len(split)}
        return scores | {"cost": scores["train_cost"] + self.model.network.compute_penalty(self.decay)}

    def _get_max_parameter_magnitude(self) -> float:
        return float(np.abs(self.model.network.parameters).max())

    def _check_divergence(self, metrics: TrainingMetrics) -> None:
        """Saturated or dead units can keep the cost finite, so large weights at chance accuracy also count."""
        growth = self._get_max_parameter_magnitude() / self.initial_magnitude
        if not (metrics.cost < 1e12 and growth < (10 if metrics.train_accuracy < 0.2 else 1e5)):
            raise DivergedError(
                f"Training diverged by step {metrics.step}: the weights grew instead of converging. "
                "Try a smaller learning rate or a smaller λ."
            )


def compute_delta_norms(model: Model, split: Split) -> tuple[float, ...]:
    """Return ‖δ‖ of each main layer, averaged over `split`. Nielsen calls it the layer's speed of learning."""
    network, norms = model.network, {id(layer): 0.0 for layer in model.main_layers}
    for start in range(0, len(split), model.chunk_size):
        chunk = split[start : start + model.chunk_size]
        values = network.forward(chunk.pixels(model.side).reshape(len(chunk), -1).T)
        output_delta = network.loss.compute_delta(values[-1], encode_one_hot(chunk.labels, model.outputs))
        for layer, _, delta in network.backward(values, output_delta):
            if id(layer) in norms:
                norms[id(layer)] += float(np.linalg.norm(delta.reshape(-1, len(chunk)), axis=0).sum()) / len(split)
            if layer is model.main_layers[0]:
                break
    return tuple(norms.values())
