"""A pool of worker processes that decode untrusted files within a timeout and a memory limit.

It contains crashes, hangs and memory exhaustion. It is no security boundary: workers have the user's privileges.

Workers are plain subprocesses that exchange pickles over pipes. The pools of multiprocessing, and those built on it,
either import `__main__` again, which runs an unguarded script twice, or fork, which is unsafe with threads.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

from digitlab.model.errors import InputError, LimitError

TIMEOUT_SECONDS = 20.0
MAX_MEMORY_BYTES = 2**30
MAX_WORKERS = max(2, os.process_cpu_count() or 1)  # At least two, so that one slow file does not block all others.
IDLE_TIMEOUT_SECONDS = 30.0
MAX_IDLE_MEMORY_BYTES = 400 * 2**20  # A worker that retains more after a call is stopped at once.
POLL_INTERVAL_SECONDS = 0.02
BLAS_THREAD_VARIABLES = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
READY_MARKER = b"digitlab worker ready, pid "
PR_SET_PDEATHSIG = 1  # From <linux/prctl.h>.

# Called regularly while run_sandboxed waits. If it raises, the worker is killed and the exception propagates.
CANCELLATION_CHECK: ContextVar[Callable[[], None]] = ContextVar("CANCELLATION_CHECK", default=lambda: None)

_is_worker = False


class WorkerCrashedError(InputError):
    """The worker process died during a call."""


def run_sandboxed[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Call the module-level `function` in a worker process, and return its result or raise its exception.

    Blocking and thread-safe. Inside a worker, the call is inline. Raises LimitError past TIMEOUT_SECONDS, not counting
    the wait for a free worker, or past MAX_MEMORY_BYTES, and WorkerCrashedError if the worker dies.
    """
    if _is_worker:
        return function(*arguments)
    result: Result
    result, error = pickle.loads(_pool.send_request(pickle.dumps((function, arguments))))
    if error is not None:
        raise error
    return result


def exit_when_parent_dies() -> None:
    """Start a thread that exits this child process, without cleanup, once its parent has died."""
    import multiprocessing  # Slow to import.

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():  # With a fork server, this is not the process of getppid().
            parent.join()
        elif sys.platform == "win32":
            _wait_for_windows_parent(parent_pid)
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.2)
        os._exit(1)

    parent_pid = os.getppid()
    threading.Thread(target=wait_and_exit, name="parent-monitor", daemon=True).start()


def _wait_for_windows_parent(parent_pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        # The python.exe of a virtual environment is a launcher, which runs the interpreter as its child.
        is_launcher = sys.prefix != sys.base_prefix and Path(parent.exe()).samefile(sys.executable)
        (psutil.Process(parent.ppid()) if is_launcher else parent).wait()


class _Pool:
    """At most MAX_WORKERS workers, started on demand."""

    def __init__(self) -> None:
        self.slots = threading.Semaphore(MAX_WORKERS)
        self.idle_workers: deque[_Worker] = deque()  # A stack. Whoever removes a worker, which is atomic, owns it.

    def send_request(self, request: bytes) -> bytes:
        check_cancellation = CANCELLATION_CHECK.get()
        check_cancellation()
        while not self.slots.acquire(timeout=POLL_INTERVAL_SECONDS):
            check_cancellation()
        try:
            worker = self._acquire_worker()
            try:
                reply = worker.send_request(request, check_cancellation)
            except BaseException:
                worker.stop()
                raise
            if worker.get_memory_bytes() > MAX_IDLE_MEMORY_BYTES:
                worker.stop()
            else:
                self.idle_workers.append(worker)
            return reply
        finally:
            self.slots.release()

    def _acquire_worker(self) -> _Worker:
        with suppress(IndexError):
            while (worker := self.idle_workers.pop()).process.poll() is not None:
                worker.stop()
            return worker
        return _Worker(self.idle_workers)


class _Worker:
    """A worker process, and the thread that does its blocking I/O, because Windows cannot poll a pipe."""

    def __init__(self, idle_workers: deque[_Worker]) -> None:
        self.idle_workers = idle_workers
        self.requests: SimpleQueue[bytes | None] = SimpleQueue()
        self.replies: SimpleQueue[bytes | None] = SimpleQueue()  # None means that the process has died.
        self.pid: int | None = None  # Known once it is ready. On Windows, process.pid may be that of a launcher.
        process_future: Future[subprocess.Popen[bytes]] = Future()
        threading.Thread(target=self._run_process, args=(process_future,), name="sandbox-io", daemon=True).start()
        self.process = process_future.result()

    def send_request(self, request: bytes, check_cancellation: Callable[[], None]) -> bytes:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        self.requests.put(request)
        while True:
            with suppress(Empty):
                reply = self.replies.get(timeout=POLL_INTERVAL_SECONDS)
                break
            check_cancellation()
            if self.get_memory_bytes() > MAX_MEMORY_BYTES:
                raise _create_memory_limit_error()
            if time.monotonic() > deadline:
                raise LimitError(
                    f"Processing the file takes longer than {TIMEOUT_SECONDS:g} s, which is the limit. "
                    "Use a smaller or simpler file."
                )
        if reply is not None:
            return reply
        if self.pid is None:
            raise ChildProcessError(f"A worker process could not be started with {sys.executable}.")
        raise WorkerCrashedError("The file is damaged: its decoder crashed. Save or send it again.")

    def get_memory_bytes(self) -> int:
        """Return the resident set size. Unlike setrlimit, polling it works on Windows and macOS too."""
        import psutil  # Slow to import.

        with suppress(psutil.Error):
            return int(psutil.Process(self.pid).memory_info().rss) if self.pid else 0
        return 0

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.requests.put(None)

    def _run_process(self, process_future: Future[subprocess.Popen[bytes]]) -> None:
        """Start the process and relay its messages. PR_SET_PDEATHSIG ties the process to the thread that starts it."""
        try:
            process_future.set_result(process := _start_process())
        except Exception as error:
            process_future.set_exception(error)
            return
        assert process.stdin and process.stdout
        try:
            with suppress(OSError, EOFError, pickle.UnpicklingError), process:
                for line in process.stdout:  # Skip whatever the interpreter's startup hooks print.
                    if line.startswith(READY_MARKER):
                        self.pid = int(line.removeprefix(READY_MARKER))
                        break
                while self.pid and self._forward_request(process.stdin):
                    self.replies.put(pickle.load(process.stdout))
        finally:
            self.replies.put(None)

    def _forward_request(self, pipe: IO[bytes]) -> bool:
        """Write the next request to `pipe`. Return False instead once the worker is stopped or idle for too long."""
        while True:
            try:
                request = self.requests.get(timeout=IDLE_TIMEOUT_SECONDS)
            except Empty:
                with suppress(ValueError, IndexError):  # A caller has just acquired this worker, or another.
                    self.idle_workers.remove(self)
                    self.stop()
            else:
                if request is not None:
                    _write_message(pipe, request)
                return request is not None


def _start_process() -> subprocess.Popen[bytes]:
    working_directory = Path()
    import_paths = [
        str(path)
        for path in map(Path, sys.path)
        if path.is_absolute() and path.exists() and not path.samefile(working_directory)
    ]
    environment = os.environ | dict.fromkeys(BLAS_THREAD_VARIABLES, "1") | {"PYTHONPATH": os.pathsep.join(import_paths)}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import _serve_requests; _serve_requests()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        cwd=sys.prefix,  # Windows cannot delete the working directory of a running process.
        # In a process group of its own, it gets no Ctrl-C even while it starts.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _write_message(pipe: IO[bytes], message: bytes) -> None:
    """Pickle `message` again as framing, so that a payload that fails to load leaves the pipe in sync."""
    pickle.dump(message, pipe)
    pipe.flush()


def _create_memory_limit_error() -> LimitError:
    return LimitError(
        f"Processing the file needs more than {MAX_MEMORY_BYTES / 2**30:g} GB of memory, which is the limit. "
        "Use a smaller or simpler file."
    )


def _serve_requests() -> None:
    """The main function of a worker process."""
    global _is_worker
    _is_worker = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_when_parent_dies()  # Its thread needs the GIL, which native code may hold: hence prctl and faulthandler too.
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would write the file to the disk.

    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # Decoders may print.
        os.dup2(null_device, descriptor)
    replies.write(b"\n%b%d\n" % (READY_MARKER, os.getpid()))
    replies.flush()
    while requests.peek(1):
        faulthandler.dump_traceback_later(2 * TIMEOUT_SECONDS, exit=True, file=null_device)
        _write_message(replies, _execute_request(requests))
        faulthandler.cancel_dump_traceback_later()


def _execute_request(requests: IO[bytes]) -> bytes:
    """Read one request from the pipe, and return the pickled pair of result and exception."""
    try:
        function, arguments = pickle.loads(pickle.load(requests))
        return pickle.dumps((function(*arguments), None))
    except MemoryError:
        return pickle.dumps((None, _create_memory_limit_error()))
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note(f"In the worker process:\n{traceback.format_exc()}")
        with suppress(Exception):  # Not every exception survives pickling.
            pickle.loads(reply := pickle.dumps((None, error)))
            return reply
        return pickle.dumps((None, RuntimeError(traceback.format_exc())))


def _reset_pool() -> None:
    global _pool
    _pool = _Pool()


_pool = _Pool()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_pool)  # A forked child must not share its parent's workers.
