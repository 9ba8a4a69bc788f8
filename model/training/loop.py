"""The training loop, which every preset and optimizer shares."""

from math import isqrt
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from digitlab.model.core.builtin import BUILT_IN_DATASETS
from digitlab.model.core.classes import HANDWRITING_CLASSES
from digitlab.model.core.dataset import Dataset, Split, concatenate_splits
from digitlab.model.core.model import Model
from digitlab.model.core.pretrained import PRETRAINED_MODELS, load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.network.architecture import initialize_weights
from digitlab.model.network.losses import LOSSES
from digitlab.model.network.network import Network
from digitlab.model.threads import raise_mmap_threshold
from digitlab.model.training.calibration import calibrate_temperature
from digitlab.model.training.checkpoint import Checkpoint
from digitlab.model.training.data_loader import DataLoader
from digitlab.model.training.descent import run_full_batch_descent, run_mini_batch_descent
from digitlab.model.training.early_stopping import EarlyStopping
from digitlab.model.training.monitor import MetricsCallback, Monitor
from digitlab.model.training.settings import FULL_BATCH_OPTIMIZERS, Settings


def train(
    settings: Settings,
    dataset: Dataset | None = None,
    *,
    extra: Dataset | None = None,
    start: Model | None = None,
    report: MetricsCallback | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Train a model. `report` is called with each TrainingMetrics and the current model, and may raise to abort.

    `dataset`, `extra` and `start` are the objects for the settings `dataset`, `extra_dataset` and `start_from`.
    Built-in ones may be omitted. The run saves its state to the file `checkpoint`, and resumes from it if it exists.
    """
    model = create_model(settings, start)
    splits = _build_splits(settings, dataset, extra)
    run_checkpoint = Checkpoint(checkpoint)
    run_descent = run_full_batch_descent if settings.optimizer in FULL_BATCH_OPTIMIZERS else run_mini_batch_descent
    raise_mmap_threshold()
    # An overflow is reported as divergence at the next measurement.
    with threadpool_limits(1), np.errstate(all="ignore"):
        early_stopping = EarlyStopping(model.network.parameters, settings.patience) if settings.patience else None
        decay = settings.l2 / len(splits["train"])
        monitor = Monitor(model, splits, decay, report, run_checkpoint.seconds, early_stopping)
        run_descent(loader := DataLoader(splits["train"], model, settings), monitor, run_checkpoint)
        early_stopping_scores = {"best_epoch": early_stopping.restore_best_parameters()} if early_stopping else {}
        if settings.smoothing:
            calibrate_temperature(loader)
        model.scores = monitor.compute_final_scores() | early_stopping_scores
    return model


def create_model(settings: Settings, start: Model | None = None) -> Model:
    """Return the model before the first step: a copy of `start`, or a newly initialized network."""
    if start is None and settings.start_from:
        if settings.start_from not in PRETRAINED_MODELS:
            raise InputError(
                f"must be a pretrained model ({', '.join(PRETRAINED_MODELS)}), got {settings.start_from!r}. "
                "Pass any other model as `start`.",
                field="start_from",
            )
        start = load_pretrained_model(settings.start_from)
    if start:
        settings = settings.adapt_to_start_model(start)
        network, side, classes = start.network.copy(), start.side, start.classes
        network.loss = LOSSES[settings.loss]
    else:
        network, side = Network(settings.build_layers(), LOSSES[settings.loss]), isqrt(settings.sizes[0])
        classes = HANDWRITING_CLASSES[: settings.sizes[-1]]
        initialize_weights(network, settings.initialization, np.random.default_rng(settings.seed))
    name = settings.name or f"my {settings.preset}"
    return Model(network, side, name, settings.model_dump(mode="json"), classes=classes)


def _build_splits(settings: Settings, dataset: Dataset | None, extra: Dataset | None) -> dict[str, Split]:
    dataset = _load_built_in_dataset(settings.dataset) if dataset is None else dataset
    if not len(dataset.train):
        raise InputError("The data set has no training images.")
    train = dataset.train
    train_count, validation_count = settings.compute_split_sizes(len(train))
    # The book takes MNIST's first images and holds out its last. Other sets may be sorted by digit, so shuffle them.
    if train_count < len(train) and settings.dataset != "mnist":
        train = train[np.random.default_rng(0).permutation(len(train))]
    train, validation = train[:train_count], train[len(train) - validation_count :]
    if extra is not None or settings.extra_dataset:
        extra_split = (_load_built_in_dataset(settings.extra_dataset or "") if extra is None else extra).train
        # Oversample a small extra set, up to 3 times per epoch, so that it has an effect.
        repeat_count = min(3, 1 + len(train) // (5 * len(extra_split) + 1))
        train = concatenate_splits([train, *[extra_split] * repeat_count])
    return {"train": train, "validation": validation, "test": dataset.test}


def _load_built_in_dataset(name: str) -> Dataset:
    if name not in BUILT_IN_DATASETS:
        raise InputError(f"{name!r} is not a built-in data set. Pass a Dataset, or choose mnist or ex4.")
    return BUILT_IN_DATASETS[name]()
