"""Running a job in this process, and resuming an interrupted one."""

from pathlib import Path

from digitlab.app.cli.terminal import print_error
from digitlab.app.errors import ConflictError
from digitlab.app.jobs.recovery import get_checkpoint_path, preserve_checkpoint, remove_job_files, try_lock_job
from digitlab.app.jobs.runner import ProgressCallback, run_job
from digitlab.app.store.database import generate_id
from digitlab.app.store.job_records import JobSummary, get_stopped_checkpoint_path
from digitlab.app.store.store import Store
from digitlab.model.files import rename_durably
from digitlab.model.training.settings import Settings


def train_in_foreground(
    store: Store, settings: Settings, on_progress: ProgressCallback, resumed_id: str | None = None
) -> JobSummary:
    """Run a job without queueing it, and return its final state. It replaces the job `resumed_id`, if given."""
    store.prepare()
    job_id = generate_id()
    try:
        with try_lock_job(store, job_id, timeout=10):
            try:
                store.jobs.add_running(settings, job_id)
                if resumed_id:
                    _transfer_progress(store, resumed_id, job_id)
                run_job(store, job_id, on_progress)
            except KeyboardInterrupt:
                store.jobs.cancel(job_id)
                if get_checkpoint_path(store, job_id).exists():
                    preserve_checkpoint(store, job_id)
                    print_error(f"Stopped. `digitlab resume {job_id}` continues from the last checkpoint.")
                if any(job.model for job in store.jobs.list().items if job.id == job_id):
                    print_error(f"Its latest weights are the model {job_id}.")
                    store.models.store_mnist_accuracy(job_id)  # No scheduler may be running to do this.
                raise
    finally:
        remove_job_files(store, job_id)
    return store.jobs.get_summary(job_id)


def find_resumable_job(store: Store, job_id: str | None) -> JobSummary:
    """Return the job `job_id`, or else the latest job, if it has a checkpoint and no process is running it."""
    for job in [store.jobs.get_summary(job_id)] if job_id else store.jobs.list(limit=10_000).items:
        if _find_checkpoint(store, job.id):
            with try_lock_job(store, job.id) as is_locked:
                if is_locked:
                    return job
    raise ConflictError("There is nothing to resume: the run has ended, is still going, or saved no checkpoint yet.")


def _transfer_progress(store: Store, source_id: str, target_id: str) -> None:
    """Move the history and the checkpoint to the job `target_id`, and delete the job `source_id`."""
    with try_lock_job(store, source_id) as is_locked:
        if not (is_locked and (checkpoint := _find_checkpoint(store, source_id))):
            store.jobs.delete(target_id)
            raise ConflictError(f"Another process has just resumed job {source_id}.")
        for point in store.jobs.get_history(source_id):
            store.jobs.add_point(target_id, point, None)
        rename_durably(checkpoint, get_checkpoint_path(store, target_id))
        store.jobs.delete(source_id)
    remove_job_files(store, source_id)


def _find_checkpoint(store: Store, job_id: str) -> Path | None:
    paths = get_stopped_checkpoint_path(store.directory, job_id), get_checkpoint_path(store, job_id)
    return next(filter(Path.exists, paths), None)
