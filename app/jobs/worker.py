"""A worker process: it trains jobs and scores models, one at a time, as the scheduler commands."""

import json
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from math import isfinite
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from digitlab.app.jobs.recovery import try_lock_job
from digitlab.app.jobs.runner import run_job
from digitlab.app.jobs.worker_process import READY
from digitlab.app.store.job_records import HistoryPoint
from digitlab.app.store.store import Store
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.sandbox import exit_when_parent_dies
from digitlab.model.threads import configure_process

NICENESS = 10
LOCK_TIMEOUT_SECONDS = 5


class Worker:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.tasks: SimpleQueue[list[str] | None] = SimpleQueue()
        self.is_resumed = threading.Event()
        self.latest_progress: tuple[HistoryPoint, Model] | None = None

    def run_tasks(self) -> None:
        while os.write(sys.stdout.fileno(), READY) and (task := self.tasks.get()):
            with suppress(InputError):  # The disk is full, or the model is damaged or deleted.
                (self._train_job if task[0] == "train" else self.store.models.store_mnist_accuracy)(task[1])
            self.latest_progress = None  # Before READY, since the next job may be cancelled before it starts.

    def read_commands(self, pipe: IO[bytes]) -> None:
        for line in pipe:
            match json.loads(line):
                case ["suspend"]:
                    self.is_resumed.clear()
                case ["resume"]:
                    self.is_resumed.set()
                case ["cancel", job_id, reason]:
                    self._cancel_job(job_id, reason)
                case task:
                    self.is_resumed.set()
                    self.tasks.put(task)
        self.tasks.put(None)

    def _train_job(self, job_id: str) -> None:
        with try_lock_job(self.store, job_id, LOCK_TIMEOUT_SECONDS) as is_locked:
            if is_locked:
                run_job(self.store, job_id, self._handle_progress)

    def _handle_progress(self, point: HistoryPoint, model: Model) -> None:
        self.latest_progress = point, model
        self.is_resumed.wait()

    def _cancel_job(self, job_id: str, reason: str) -> None:
        """Keep the weights as they are now, since the latest snapshot may be much older."""
        with suppress(InputError, MemoryError):  # Then the latest snapshot is kept instead.
            if (progress := self.latest_progress) and isfinite(progress[1].network.parameters.sum()):
                self.store.jobs.add_point(job_id, *progress)
        with suppress(InputError, MemoryError):  # The scheduler repeats the command.
            self.store.jobs.cancel(job_id, reason)


if __name__ == "__main__":
    exit_when_parent_dies()
    if sys.platform != "win32":  # There the scheduler sets the priority.
        os.nice(NICENESS)
    import_module("scipy.optimize")  # Now, so that no job waits for it.
    configure_process()
    command_pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, loading a library waits for any read of standard input.
    worker = Worker(Store(Path(sys.argv[1])))
    threading.Thread(target=worker.read_commands, args=(command_pipe,), daemon=True).start()
    with suppress(BrokenPipeError):  # The scheduler has exited.
        worker.run_tasks()
