"""The scheduler: it applies the fair-share policy, and owns the worker processes.

Every server and every `digitlab sweep` runs a scheduler thread. Only the one that holds the home's lock is active.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic, time

from filelock import FileLock, Timeout

from digitlab.app.errors import StorageError
from digitlab.app.fair_share import ActiveJob, select_job_to_preempt, select_jobs_to_evict, select_jobs_to_start
from digitlab.app.jobs.recovery import recover_jobs
from digitlab.app.jobs.worker_process import WorkerProcess
from digitlab.app.store.notifications import FALLBACK_SECONDS, QUEUE_CHANGED
from digitlab.app.store.store import Store
from digitlab.model.threads import count_usable_cores

TICK_SECONDS = 0.5  # While there are jobs, the resolution of time slices and time limits.
MAX_IDLE_SECONDS = 30  # After this a used worker is replaced, which frees its data sets.
RESPAWN_DELAY_SECONDS = 5  # After a worker has died during start-up, which the next one would probably do too.


@contextmanager
def run_scheduler(store: Store) -> Iterator[None]:
    scheduler = Scheduler(store)
    thread = threading.Thread(target=scheduler.run_until_stopped, daemon=True)
    with store.database.notifier.subscribe(scheduler.handle_notification):
        thread.start()
        try:
            yield
        finally:
            scheduler.is_stopping = True
            scheduler.wakeup.set()
            thread.join()
    store.database.notifier.publish()  # A standby scheduler takes over.


class Scheduler:
    def __init__(self, store: Store) -> None:
        self.store, self.wakeup, self.is_stopping = store, threading.Event(), False
        self._lock = FileLock(store.directory / "scheduler.lock", timeout=0)
        self._workers: list[WorkerProcess] = []
        self._next_spawn_at = 0.0
        self._scored_model_ids: set[str] = set()  # Each is tried once, since a damaged model never gets a score.

    def handle_notification(self, job_id: str) -> None:
        if job_id == QUEUE_CHANGED:
            self.wakeup.set()

    def run_until_stopped(self) -> None:
        logged_error = None
        while not self.is_stopping:
            timeout = TICK_SECONDS
            try:
                with suppress(Timeout):  # Another scheduler is the leader.
                    self._lock.acquire()  # It is reentrant.
                    self._schedule_jobs()
                timeout = TICK_SECONDS if self.store.jobs.get_active_statuses() else FALLBACK_SECONDS
            except Exception as error:  # Jobs wait until the cause, such as a full disk, has gone.
                if str(error) != logged_error:
                    logged_error = str(error)
                    logging.getLogger(__name__).error(logged_error, exc_info=not isinstance(error, StorageError))
            self.wakeup.wait(timeout)
            self.wakeup.clear()
        for worker in self._workers:
            worker.kill()  # Safe at any moment: its job resumes from the last checkpoint.
        self._lock.release(force=True)

    def _schedule_jobs(self) -> None:
        self._reap_workers()
        recover_jobs(self.store, self._get_workers_by_job())
        self._enforce_time_limit(jobs := self.store.jobs.list_active())
        if job := select_job_to_preempt(jobs, count_usable_cores(), time()):
            self._preempt_job(job)
        waiting_count = self._start_jobs() + self._start_scoring()
        self._evict_suspended_jobs()
        if monotonic() >= self._next_spawn_at:
            available_count = sum(not (worker.job_id or worker.is_scoring) for worker in self._workers)
            for _ in range(max(waiting_count - available_count, not self._workers)):  # One is kept warm.
                self._workers.append(WorkerProcess(self.store.directory, self.wakeup.set))

    def _reap_workers(self) -> None:
        """Remove the workers that have died, have been idle too long, or still train a job that was cancelled."""
        for worker in list(self._workers):
            is_expired = worker.is_idle and monotonic() - worker.idle_since > MAX_IDLE_SECONDS
            is_cancelled = (job_id := worker.job_id) and self.store.jobs.is_cancelled_or_deleted(job_id)
            if not worker.is_alive or is_cancelled or (is_expired and (worker.is_used or len(self._workers) > 1)):
                self._remove_worker(worker)
                if not worker.idle_since:  # It never became ready.
                    self._next_spawn_at = monotonic() + RESPAWN_DELAY_SECONDS

    def _enforce_time_limit(self, jobs: Sequence[ActiveJob]) -> None:
        workers_by_job = self._get_workers_by_job()
        for job in (job for job in jobs if job.is_running and not job.is_owners and job.id in workers_by_job):
            limit = self.store.classroom.get_rules().time_limit
            if job.previous_seconds + time() - job.started_at > limit:
                reason = f"It reached the time limit of {limit:g} s that the teacher has set."
                workers_by_job[job.id].send_command("cancel", job.id, reason)

    def _preempt_job(self, job: ActiveJob) -> None:
        """SciPy's optimizers have no checkpoint, so their worker is suspended. Any other is killed."""
        if worker := self._get_workers_by_job().get(job.id):
            self.store.queue.mark_preempted(job.id)
            if job.is_full_batch:
                worker.send_command("suspend")
            else:
                self._remove_worker(worker)

    def _start_jobs(self) -> int:
        """Return how many jobs could start but lack a worker."""
        waiting_count = 0
        for job in select_jobs_to_start(self.store.jobs.list_active(), count_usable_cores()):
            if suspended_worker := self._get_workers_by_job().get(job.id):
                if self.store.queue.mark_running(job.id):
                    suspended_worker.send_command("resume")
            elif waiting_count or not (worker := self._find_idle_worker()):
                waiting_count += 1
            elif self.store.queue.mark_running(job.id):
                worker.train_job(job.id)
        return waiting_count

    def _start_scoring(self) -> bool:
        """Have one model at a time scored on MNIST. Return whether one waits for a worker."""
        model_ids = [id for id in self.store.models.list_unscored_ids() if id not in self._scored_model_ids]
        if not model_ids or any(worker.is_scoring for worker in self._workers):
            return False
        if worker := self._find_idle_worker():
            self._scored_model_ids.add(model_ids[0])
            worker.score_model(model_ids[0])
        return not worker

    def _evict_suspended_jobs(self) -> None:
        jobs, workers_by_job = self.store.jobs.list_active(), self._get_workers_by_job()
        for job in select_jobs_to_evict(jobs, {job.id for job in jobs if not job.is_running} & workers_by_job.keys()):
            self._remove_worker(workers_by_job[job.id])

    def _get_workers_by_job(self) -> dict[str, WorkerProcess]:
        return {job_id: worker for worker in self._workers if (job_id := worker.job_id)}

    def _find_idle_worker(self) -> WorkerProcess | None:
        return next((worker for worker in self._workers if worker.is_idle), None)

    def _remove_worker(self, worker: WorkerProcess) -> None:
        worker.kill()
        self._workers.remove(worker)
