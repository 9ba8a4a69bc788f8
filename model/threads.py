"""Data parallelism on two threads.

BLAS's own threads speed up only the matrix products, and busy-wait during NumPy's other operations. Two
threads that each process half of the images, with BLAS limiter to one thread, speed up every operation.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits


def configure_process() -> None:
    """Limit BLAS to one thread for the rest of the process. An entry point calls this once, after its imports."""
    threadpool_limits(1)
    raise_mmap_threshold()


def count_usable_cores() -> int:
    return os.process_cpu_count() or 1


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()  # Scanning the loaded libraries takes milliseconds.


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context manager that limits NumPy's BLAS to one thread."""
    limiter: AbstractContextManager[object] = _get_threadpool_controller().limit(limits=1)
    return limiter


def raise_mmap_threshold() -> None:
    """Allocate and free 30 MiB. glibc then serves smaller blocks from its heap, without an mmap call for each."""
    np.empty(30 * 2**20, np.uint8)


@cache
def _get_executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "digitlab")


def run_on_two_threads[Result](task: Callable[[int], Result]) -> tuple[Result, Result]:
    """Return (task(0), task(1)), computed concurrently. If the worker thread is busy, the caller runs both."""
    error_state = np.geterr()  # It is thread-local.

    def run_second_task() -> Result:
        with np.errstate(**error_state):
            return task(1)

    future = _get_executor().submit(run_second_task)
    first_result = task(0)
    return first_result, run_second_task() if future.cancel() else future.result()
