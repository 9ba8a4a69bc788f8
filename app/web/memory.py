"""Returning freed memory to the operating system, so that a large request does not leave the process large."""

import asyncio
import ctypes
import gc
import platform

M_ARENA_MAX = -8  # From glibc's malloc.h.

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None  # Other allocators trim automatically.


def configure_memory() -> None:
    """Call this at the end of startup."""
    gc.freeze()  # The objects loaded so far are permanent, so the collector need not traverse them.
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)  # Otherwise each thread's arena retains its peak size.


def schedule_memory_release(delay_seconds: float) -> None:
    def release_memory() -> None:
        gc.collect()  # An exception and its frames form a reference cycle, which retains the request.
        if _glibc:
            _glibc.malloc_trim(0)

    asyncio.get_running_loop().call_later(delay_seconds, release_memory)
