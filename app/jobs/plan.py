"""Validating a job's settings and estimating its resources, before it is queued."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from digitlab.app.store.datasets import CLASS_DATASET, DatasetRecord
from digitlab.app.store.job_queue import JobRequest
from digitlab.app.store.job_records import Job
from digitlab.app.store.people import OWNER
from digitlab.app.store.store import Store
from digitlab.model.errors import InputError, LimitError
from digitlab.model.network.parameters import count_parameters
from digitlab.model.training.memory import estimate_memory
from digitlab.model.training.settings import FULL_BATCH_OPTIMIZERS, Settings

GIGABYTE = 2**30
MAX_JOB_MEMORY = 2 * GIGABYTE
MAX_SMALL_JOB_MEMORY = GIGABYTE // 2
BYTES_PER_POINT = 700


@dataclass(frozen=True)
class Plan:
    settings: Settings  # With the network of the model to start from, if there is one.
    parameters: int
    memory: int

    def find_limit_error(self) -> str | None:
        if self.memory <= MAX_JOB_MEMORY:
            return None
        return (
            f"Training {self.parameters:,} parameters this way needs about {self.memory / GIGABYTE:,.1f} GB of memory, "
            f"and the limit is {MAX_JOB_MEMORY // GIGABYTE} GB. Choose smaller sizes or batches, or the optimizer sgd."
        )


def plan_job(store: Store, settings: Settings, person: str = OWNER) -> Plan:
    """Raises InputError if the settings name a model or data set that cannot be used."""
    with _attribute_errors_to("start_from"):
        start = store.models.load(settings.start_from) if settings.start_from else None
    settings = settings.adapt_to_start_model(start) if start else settings
    layers = start.network.layers if start else settings.build_layers()
    datasets = [_get_training_dataset(store, "dataset", settings.dataset, person)]
    if settings.extra_dataset:
        datasets.append(_get_training_dataset(store, "extra_dataset", settings.extra_dataset, person))
    settings.compute_split_sizes(datasets[0].splits.train)
    memory = estimate_memory(settings, sum(dataset.size for dataset in datasets), layers)
    return Plan(settings, count_parameters(layers), memory)


def resolve_settings(store: Store, settings: Settings) -> Settings:
    """Return the effective settings. Raises LimitError if the job exceeds the memory limit."""
    return _check_limits(plan_job(store, settings)).settings


def enqueue_jobs(store: Store, all_settings: Sequence[Settings], person: str = OWNER) -> list[Job]:
    plans = [_check_limits(plan_job(store, settings, person)) for settings in all_settings]
    return store.queue.add([_build_request(plan) for plan in plans], person)


def _check_limits(plan: Plan) -> Plan:
    if error := plan.find_limit_error():
        raise LimitError(error)
    return plan


def _build_request(plan: Plan) -> JobRequest:
    """While it runs, a job stores its weights as a snapshot, and with the optimizer's state as a checkpoint."""
    settings = plan.settings
    point_count = settings.max_evaluations // 10 if settings.optimizer in FULL_BATCH_OPTIMIZERS else settings.epochs
    storage = 20 * plan.parameters + BYTES_PER_POINT * (20 + point_count)
    return JobRequest(settings, plan.memory, storage, plan.memory <= MAX_SMALL_JOB_MEMORY and not settings.convolutions)


def _get_training_dataset(store: Store, field: str, dataset_id: str, person: str) -> DatasetRecord:
    with _attribute_errors_to(field):
        if dataset_id == CLASS_DATASET:
            raise InputError("the class's drawings are a test set. Training on them would invalidate its scores.")
        if not (dataset := store.datasets.get(dataset_id, person)).splits.train:
            raise InputError(f"{dataset.name} has no training images yet.")
        return dataset


@contextmanager
def _attribute_errors_to(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), field=field) from error
