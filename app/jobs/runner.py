"""Running one job, in a worker process or in `digitlab train`."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from time import monotonic

from digitlab.app.errors import StorageError
from digitlab.app.jobs.recovery import get_checkpoint_path, preserve_checkpoint
from digitlab.app.store.job_records import HistoryPoint
from digitlab.app.store.models import measure_mnist_accuracy
from digitlab.app.store.store import Store
from digitlab.model.core.model import Model
from digitlab.model.errors import DivergedError, InputError
from digitlab.model.training.loop import train
from digitlab.model.training.monitor import TrainingMetrics
from digitlab.model.training.settings import Settings

MIN_SNAPSHOT_INTERVAL_SECONDS = 0.2

type ProgressCallback = Callable[[HistoryPoint, Model], None]


def run_job(store: Store, job_id: str, on_progress: ProgressCallback) -> None:
    """Train a `running` job and store its result. The caller holds the job's lock."""
    try:
        with store.database.translate_storage_errors():
            settings = Settings.model_validate(store.jobs.get_summary(job_id).settings)
            person = store.jobs.get_owner_id(job_id)
            model = train(
                settings,
                store.datasets.load(settings.dataset, person),
                extra=store.datasets.load(settings.extra_dataset, person) if settings.extra_dataset else None,
                start=store.models.load(settings.start_from) if settings.start_from else None,
                report=_HistoryRecorder(store, job_id, on_progress),
                checkpoint=get_checkpoint_path(store, job_id),
            )
        model.scores["mnist_accuracy"] = measure_mnist_accuracy(model)
        store.jobs.mark_succeeded(job_id, model)
    except StorageError as error:
        _fail_resumably(store, job_id, str(error))
    except MemoryError:
        _fail_resumably(store, job_id, "Training ran out of memory. Close other programs, or choose smaller sizes.")
    except (InputError, DivergedError) as error:
        store.jobs.mark_failed(job_id, str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("Job %s failed.", job_id)
        _fail_resumably(store, job_id, f"Training failed unexpectedly: {error!r}.")


def _fail_resumably(store: Store, job_id: str, error: str) -> None:
    """Fail the job but keep its checkpoint. If even that cannot be stored, the job counts as interrupted."""
    if not get_checkpoint_path(store, job_id).exists():
        store.jobs.mark_failed(job_id, error)
    elif store.jobs.mark_failed(job_id, f"{error} Then `digitlab resume {job_id}` continues from the last checkpoint."):
        preserve_checkpoint(store, job_id)


class _HistoryRecorder:
    """Stores each point, and at intervals a snapshot of the weights. Raises ConflictError once the job has ended."""

    def __init__(self, store: Store, job_id: str, on_progress: ProgressCallback) -> None:
        self.store, self.job_id, self.on_progress = store, job_id, on_progress
        self.first_progress: float | None = None
        self.started_at = self.next_snapshot_at = 0.0

    def __call__(self, metrics: TrainingMetrics, model: Model) -> None:
        now = monotonic()
        if self.first_progress is None:
            self.first_progress, self.started_at = metrics.progress, now
        completed = metrics.progress - self.first_progress
        seconds_left = (now - self.started_at) * (1 - metrics.progress) / completed if completed > 0 else None
        point = HistoryPoint(**asdict(metrics), seconds_left=seconds_left)
        is_snapshot_due = now >= self.next_snapshot_at and metrics.progress < 1
        self.store.jobs.add_point(self.job_id, point, model if is_snapshot_due else None)
        stored_at = monotonic()
        if is_snapshot_due:  # Snapshots take at most 5% of the time, whatever the size of the network.
            self.next_snapshot_at = now + max(MIN_SNAPSHOT_INTERVAL_SECONDS, 20 * (stored_at - now))
        self.on_progress(point, model)
        self.started_at += monotonic() - stored_at  # A suspended job waits in the callback.
