"""Job locks, and recovery after a crash.

The process that runs a job holds its file lock. The operating system releases the lock however that process dies, so a
job that is `running` while its lock is free was interrupted.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from digitlab.app.store.job_records import get_stopped_checkpoint_path
from digitlab.app.store.store import Store
from digitlab.model.files import rename_durably

RUNNING_DIRECTORY = "running"


def get_checkpoint_path(store: Store, job_id: str) -> Path:
    return store.directory / RUNNING_DIRECTORY / f"{job_id}.checkpoint"


@contextmanager
def try_lock_job(store: Store, job_id: str, timeout: float = 0) -> Iterator[bool]:
    """Yield whether the job's lock was acquired within `timeout` seconds."""
    with ExitStack() as stack:
        with store.database.translate_storage_errors():
            # A job that fills the disk needs this directory, and could not create it then.
            get_stopped_checkpoint_path(store.directory, job_id).parent.mkdir(exist_ok=True)
            lock = FileLock(get_checkpoint_path(store, job_id).with_suffix(".lock"), timeout=timeout)
            with suppress(Timeout):
                stack.enter_context(lock)
        yield lock.is_locked


def preserve_checkpoint(store: Store, job_id: str) -> None:
    """Keep the checkpoint of a job that has ended from `remove_job_files`, so that the job can be resumed."""
    rename_durably(get_checkpoint_path(store, job_id), get_stopped_checkpoint_path(store.directory, job_id))


def recover_jobs(store: Store, supervised_ids: Collection[str]) -> None:
    """Requeue interrupted jobs and remove the files of ended ones, except for `supervised_ids`."""
    statuses = store.jobs.get_active_statuses()
    for job_id in [id for id, status in statuses.items() if status == "running" and id not in supervised_ids]:
        with try_lock_job(store, job_id) as is_locked:
            if is_locked:
                store.queue.mark_interrupted(job_id)
    for job_id in {path.stem for path in store.directory.glob(f"{RUNNING_DIRECTORY}/[!.]*")} - statuses.keys():
        remove_job_files(store, job_id)


def remove_job_files(store: Store, job_id: str) -> None:
    """Remove the checkpoint and the lock file of a job, unless it is queued or running."""
    with try_lock_job(store, job_id) as is_locked, suppress(OSError):  # Windows removes a lock file on release.
        if is_locked and job_id not in store.jobs.get_active_statuses():
            paths = store.directory.glob(f"{RUNNING_DIRECTORY}/*{job_id}.*")
            for path in sorted(paths, key=lambda path: path.suffix == ".lock"):
                path.unlink()
    store.database.vacuum()  # The snapshots of a large network leave many free pages.
