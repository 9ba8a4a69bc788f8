"""The scheduler's handle on a worker process. Commands go down a pipe as lines of JSON, and READY comes back."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic

READY = b"ready\n"
WINDOWS_FLAGS = "CREATE_NEW_PROCESS_GROUP", "BELOW_NORMAL_PRIORITY_CLASS"


class WorkerProcess:
    """`on_change` is called on a thread when the worker becomes idle or exits."""

    def __init__(self, home_directory: Path, on_change: Callable[[], None]) -> None:
        self.job_id: str | None = None  # The job that it trains.
        self.is_scoring = False
        self.is_alive, self.is_idle, self.is_used, self.idle_since = True, False, False, 0.0
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "digitlab.app.jobs.worker", home_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,  # On each platform, a process group of its own keeps Ctrl-C from it.
            creationflags=sum(getattr(subprocess, flag, 0) for flag in WINDOWS_FLAGS),
        )
        threading.Thread(target=self._read_replies, args=(on_change,), daemon=True).start()

    def train_job(self, job_id: str) -> None:
        self.job_id, self.is_idle, self.is_used = job_id, False, True
        self.send_command("train", job_id)

    def score_model(self, model_id: str) -> None:
        self.is_scoring, self.is_idle, self.is_used = True, False, True
        self.send_command("score", model_id)

    def send_command(self, *words: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # It has exited, which _read_replies reports.
            self._process.stdin.write(f"{json.dumps(words)}\n".encode())

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _read_replies(self, on_change: Callable[[], None]) -> None:
        with self._process:
            for _ in filter(READY.__eq__, self._process.stdout or ()):
                self.job_id, self.is_scoring, self.idle_since, self.is_idle = None, False, monotonic(), True
                on_change()
        self.is_alive = self.is_idle = False
        on_change()
