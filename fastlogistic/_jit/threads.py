"""Which threads run a kernel: Numba's pool where that is safe, and plain threads elsewhere."""

import contextlib
import functools
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import numba

MOST_THREADS: int = numba.config.NUMBA_NUM_THREADS

_alone = ContextVar("alone", default=False)


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """Keep kernels on the calling thread, for tasks that an engine already runs side by side."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def thread_count() -> int:
    if MOST_THREADS == 1 or _alone.get():
        return 1
    _threading_layer()
    return numba.get_num_threads()


def pool_is_safe() -> bool:
    """GNU OpenMP dies in a forked child, and the workqueue aborts if two threads enter it."""
    if _forked(os.getpid()):
        return False
    return _threading_layer() != "workqueue" or (
        threading.current_thread() is threading.main_thread() and threading.active_count() == 1
    )


@functools.cache
def _threading_layer() -> str:
    # Starting the pool fixes multiprocessing's start method, which is the program's to choose.
    unset = multiprocessing.get_start_method(allow_none=True) is None
    numba.get_num_threads()
    if unset:
        multiprocessing.set_start_method(None, force=True)
    return numba.threading_layer()


@functools.cache
def _forked(pid: int) -> bool:
    """Ask the kernel, since the fork may have come before this package was imported."""
    if sys.platform != "linux":
        return pid != _IMPORTING_PROCESS
    forked_without_exec = 0x40
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return True
    return bool(int(flags) & forked_without_exec)


_IMPORTING_PROCESS = os.getpid()
