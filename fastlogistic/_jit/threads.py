"""Which threads run a kernel: Numba's pool where that is safe, and plain threads elsewhere."""

import contextlib
import functools
import os
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
lazy import multiprocessing

import numba

_alone = ContextVar("alone", default=False)


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """Keep kernels on the calling thread, for tasks that an engine already runs side by side."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


class Congestion:
    """Notices when the pool has to wait for cores, and rests it for a while.

    BLAS threads keep spinning after their work. In a loop that calls BLAS and us in turn, each pool
    would then wait for the scheduler on every call, which takes milliseconds. Times are in ns.
    """

    _STALL, _LONGEST_REST = 1_500_000, 500_000_000

    def __init__(self) -> None:
        self._rest = self._rest_ends = 0

    def advises_against(self, work: float) -> bool:
        return work < 4 * self._STALL and time.perf_counter_ns() < self._rest_ends

    def observe(self, work: float, started: int) -> None:
        """Rest briefly after one stall, and longer after each that follows soon."""
        now = time.perf_counter_ns()
        if now - started > self._STALL + 3 * work:
            again = started - self._rest_ends < 10 * self._STALL
            self._rest = min(4 * self._rest, self._LONGEST_REST) if again else 4 * self._STALL
            self._rest_ends = now + self._rest


def thread_count() -> int:
    """The setting can drop below the size of a pool that runs already, and then it counts."""
    most = numba.config.NUMBA_NUM_THREADS
    if most == 1 or _alone.get():
        return 1
    _threading_layer()
    return min(most, numba.get_num_threads())


def may_use_pool() -> bool:
    """GNU OpenMP dies in a forked child, and the workqueue aborts if two threads enter it."""
    if _forked(os.getpid()):
        return False
    return _threading_layer() != "workqueue" or (
        threading.current_thread() is threading.main_thread() and threading.active_count() == 1
    )


class Wakening:
    """What it costs to wake the workqueue, whose threads sleep between calls: 20 to 100 us."""

    _LONGEST = 200_000

    def __init__(self) -> None:
        self._time = 0.0

    def is_repaid_by(self, work: float, idle_call: Callable[[], object]) -> bool:
        if _threading_layer() != "workqueue":
            return True
        if not self._time:
            self._time = min(
                self._LONGEST, 1e9 * min(timeit.repeat(idle_call, number=4, repeat=5)) / 4
            )
        return work > 8 * self._time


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
