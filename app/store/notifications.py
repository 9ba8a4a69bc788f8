"""Change notifications between the processes that share a home, which SQLite lacks.

A subscriber binds a UDP port on loopback, and registers it as the name of an empty file. A notification holds only a
job id: the subscriber reads the change from the database, so a forged or lost one can do no more than shift that read.
"""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
QUEUE_CHANGED = ""  # Published instead of a job id when the status or the queue position of any job may have changed.
FALLBACK_SECONDS = 10  # How long a subscriber relies on notifications before it reads the database anyway.


class Notifier:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def publish(self, job_id: str = QUEUE_CHANGED) -> None:
        for path in self._directory.glob("[0-9]*"):
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto(f"{job_id}\n".encode(), (LOOPBACK, int(path.name)))

    @contextmanager
    def subscribe(self, callback: Callable[[str], object]) -> Iterator[None]:
        """Call `callback` on a thread with each published job id."""
        self._remove_stale_registrations()
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind((LOOPBACK, 0))
            address, is_closed = receiver.getsockname(), threading.Event()

            def receive_notifications() -> None:
                while not is_closed.is_set():
                    callback(receiver.recv(2**16).decode(errors="replace").strip())

            self._directory.mkdir(exist_ok=True)
            (registration := self._directory / str(address[1])).touch()
            (thread := threading.Thread(target=receive_notifications, daemon=True)).start()
            try:
                yield
            finally:
                registration.unlink(missing_ok=True)
                is_closed.set()
                receiver.sendto(b"\n", address)
                thread.join()

    def _remove_stale_registrations(self) -> None:
        """A port that can be bound was registered by a process that has died."""
        for path in self._directory.glob("[0-9]*"):
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind((LOOPBACK, int(path.name)))
                path.unlink()
