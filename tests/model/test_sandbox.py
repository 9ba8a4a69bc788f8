"""Workers cannot import test modules, so the functions that they run come from the standard library."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

import psutil
import pytest

from digitlab.model import sandbox
from digitlab.model.errors import InputError, LimitError
from digitlab.model.sandbox import CANCELLATION_CHECK, WorkerCrashedError, run_sandboxed

IMPORTS = "import os, time\nfrom digitlab.model.sandbox import exit_when_parent_dies, run_sandboxed\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="This needs POSIX signals or fork.")


@pytest.fixture(autouse=True)
def pool(monkeypatch):
    """A new pool of two workers."""
    monkeypatch.setattr(sandbox, "MAX_WORKERS", 2)
    monkeypatch.setattr(sandbox, "_pool", pool := sandbox._Pool())
    yield pool
    for worker in list(pool.idle_workers):
        worker.stop()


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition, timeout=15):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run_script(directory, code):
    (directory / "script.py").write_text(IMPORTS + code)
    result = subprocess.run([sys.executable, "script.py"], cwd=directory, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def run_with_cancellation(delay, function, *arguments):
    def check_cancellation():
        if time.monotonic() > deadline:
            raise ConnectionAbortedError

    deadline = time.monotonic() + delay
    context = copy_context()
    context.run(CANCELLATION_CHECK.set, check_cancellation)
    return context.run(run_sandboxed, function, *arguments)


def test_calls_reuse_one_worker_and_nested_calls_are_inline():
    pid = run_sandboxed(os.getpid)
    assert os.getpid() != pid == run_sandboxed(run_sandboxed, os.getpid)
    assert run_sandboxed(bytes.upper, b"a" * 5_000_000) == b"A" * 5_000_000


def test_exceptions_keep_their_type_and_field_and_the_worker_survives():
    pid = run_sandboxed(os.getpid)
    with pytest.raises(LimitError) as raised:
        run_sandboxed(exec, "from digitlab.model.errors import *; raise LimitError('too large.', field='page')", {})
    assert (str(raised.value), raised.value.field) == ("page: too large.", "page")
    with pytest.raises(ZeroDivisionError, match="In the worker process"):
        run_sandboxed(divmod, 1, 0)
    with pytest.raises(RuntimeError, match="ValueError"):
        run_sandboxed(exec, "raise ValueError(lambda: 'not picklable')", {})
    assert run_sandboxed(os.getpid) == pid


@pytest.mark.parametrize(
    ("code", "error_type", "message"),
    [
        ("import time; time.sleep(60)", LimitError, "longer than 2 s"),
        ("import time; data = b'x' * 2**29; time.sleep(60)", LimitError, "0.125 GB of memory"),
        ("import os; os.abort()", WorkerCrashedError, "damaged"),
    ],
)
def test_a_failed_worker_is_killed_and_replaced(monkeypatch, code, error_type, message):
    pid = run_sandboxed(os.getpid)
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "MAX_MEMORY_BYTES", 2**27)
        patch.setattr(sandbox, "TIMEOUT_SECONDS", 2 if "longer" in message else 20)
        with pytest.raises(error_type, match=message) as raised:
            run_sandboxed(exec, code, {})
    assert isinstance(raised.value, InputError)
    wait_until(lambda: not is_running(pid))
    assert run_sandboxed(os.getpid) != pid


def test_a_failed_allocation_is_a_limit_error():
    with pytest.raises(LimitError, match="1 GB of memory"):
        run_sandboxed(bytearray, 2**60)


def test_a_worker_that_died_while_idle_is_replaced():
    psutil.Process(pid := run_sandboxed(os.getpid)).kill()
    wait_until(lambda: sandbox._pool.idle_workers[0].process.poll() is not None)
    assert run_sandboxed(os.getpid) != pid


def test_a_startup_failure_is_not_reported_as_a_damaged_file(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "unknown")
    with pytest.raises(ChildProcessError, match="could not be started"):
        run_sandboxed(os.getpid)


def test_the_pool_is_bounded_and_the_timeout_excludes_queueing(monkeypatch):
    code = "__import__('time').sleep({}) or __import__('os').getpid()"
    with ThreadPoolExecutor(10) as threads:
        pids = set(threads.map(run_sandboxed, [eval] * 2, [code.format(1)] * 2))
        monkeypatch.setattr(sandbox, "TIMEOUT_SECONDS", 2)
        assert set(threads.map(run_sandboxed, [eval] * 10, [code.format(0.6)] * 10)) == pids
    assert len(pids) == 2


def test_cancellation_kills_the_worker():
    pid = run_sandboxed(os.getpid)
    with pytest.raises(ConnectionAbortedError):
        run_with_cancellation(0.5, time.sleep, 60)
    wait_until(lambda: not is_running(pid))


def test_cancellation_ends_the_wait_for_a_free_worker(pool):
    with pool.slots, pool.slots, pytest.raises(ConnectionAbortedError):
        run_with_cancellation(0.2, os.getpid)


@pytest.mark.parametrize(("setting", "value"), [("IDLE_TIMEOUT_SECONDS", 0.2), ("MAX_IDLE_MEMORY_BYTES", 0)])
def test_idle_workers_release_their_memory(monkeypatch, setting, value):
    monkeypatch.setattr(sandbox, setting, value)
    pid = run_sandboxed(os.getpid)
    wait_until(lambda: not is_running(pid))
    assert run_sandboxed(os.getpid) != pid


def test_printing_does_not_corrupt_the_pipe(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('at startup', end='', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    assert run_sandboxed(os.write, 1, b"from native code") == 16
    assert run_sandboxed(print, "x" * 100_000) is None
    assert run_sandboxed(os.read, 0, 1) == b""


def test_workers_use_one_blas_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    libraries = run_sandboxed(eval, "__import__('numpy') and __import__('threadpoolctl').threadpool_info()", {})
    assert all(library["num_threads"] == 1 for library in libraries)


@posix_only
def test_workers_ignore_ctrl_c():
    os.kill(pid := run_sandboxed(os.getpid), signal.SIGINT)
    assert run_sandboxed(os.getpid) == pid


def test_an_unguarded_script_runs_once_and_workers_ignore_the_working_directory(tmp_path):
    (tmp_path / "colorsys.py").write_text("raise SystemExit")
    code = "print('started'); print(run_sandboxed(eval, \"__import__('colorsys').ONE_SIXTH * 6\", {}))"
    assert run_script(tmp_path, code).split() == ["started", "1.0"]


@posix_only
def test_a_forked_child_starts_its_own_workers(tmp_path):
    code = """
import warnings; warnings.simplefilter("ignore")
pid = run_sandboxed(os.getpid)
if os.fork():
    os.wait()
print(run_sandboxed(os.getpid) == pid)
"""
    assert run_script(tmp_path, code).split() == ["False", "True"]


CHILD_CODE = "import os, pathlib, time; pathlib.Path({path!r}).write_text(str(os.getpid())); "
MONITORED_CHILD = "IMPORTS + 'exit_when_parent_dies();' + CHILD + 'time.sleep(60)'"
START_CHILD = {
    "sleeping worker": "run_sandboxed(exec, CHILD + 'time.sleep(60)', {})",
    "worker that holds the GIL": "run_sandboxed(exec, CHILD + 'sum(range(10**11))', {})",
    "subprocess": f"import subprocess, sys; subprocess.run([sys.executable, '-c', {MONITORED_CHILD}])",
    "multiprocessing": f"import multiprocessing as m; m.Process(target=exec, args=({MONITORED_CHILD}, {{}})).start()",
}


@pytest.mark.parametrize("child_type", START_CHILD)
def test_children_exit_when_the_parent_is_killed(tmp_path, child_type):
    (pid_file := tmp_path / "pid").touch()
    code = f"{IMPORTS}IMPORTS = {IMPORTS!r}; CHILD = {CHILD_CODE.format(path=str(pid_file))!r}\n"
    with subprocess.Popen([sys.executable, "-c", code + START_CHILD[child_type]]) as parent:
        try:
            wait_until(pid_file.read_text, 30)
        finally:
            parent.kill()
        timeout = 10 if sys.platform == "linux" else 3 * sandbox.TIMEOUT_SECONDS
        wait_until(lambda: not is_running(int(pid_file.read_text())), timeout)
