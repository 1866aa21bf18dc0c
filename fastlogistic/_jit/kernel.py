"""Kernels: loops over independent tasks, compiled once and run on any number of threads.

A call packs its arguments into a parcel, which the pool hands to each thread. Serial and parallel
calls thus run the same machine code, and no kernel is compiled twice.
"""

import collections
import contextlib
import functools
import time
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import types
from numba.core import cgutils

from . import pool
from .compile import Function, dispatcher, full_name, named, primitive, subroutine
from .entry import as_pointers
from .internals.calls import emit_function
from .memory import LINE
from .parts import call
from .threads import Congestion, Wakening, may_use_pool, thread_count

#: Times are in nanoseconds of one core's work.
WORTH_THE_POOL = 9_000
_WORTH_NEW_THREADS = 1_500_000
_BETWEEN_INTERRUPTS = 20_000_000
_NO_POOL = 0
_NO_ROOM = np.empty((pool.MOST_WORKERS, 0))
_DOUBLES = types.CPointer(types.float64)
_congestion, _wakening = Congestion(), Wakening()


class Kernel:
    """Decorates `body(room, first, last, *args)`, which does tasks `first` to `last - 1`.

    Arrays arrive as pointers. A body that checks its data as it goes returns whether it met a flaw.
    """

    def __init__(self, body: Function, variant: str = "") -> None:
        self._body = subroutine(named(body, variant))

    def run(
        self, tasks: int, cost: float, args: tuple[Any, ...], rooms: np.ndarray = _NO_ROOM
    ) -> bool:
        """Do all tasks, each of about `cost` ns. Says whether any met a flaw.

        Each thread works in its own row of `rooms`, so there are never more threads than rows.
        """
        work = tasks * cost
        if tasks < 2 or work < WORTH_THE_POOL or _congestion.advises_against(work):
            return tasks > 0 and self._enter(_NO_POOL, 0, tasks, 1, rooms, args)
        workers, flawed = min(thread_count(), len(rooms), pool.MOST_WORKERS, tasks), False
        if work <= _BETWEEN_INTERRUPTS:
            return self._together(0, tasks, work, workers, rooms, args)
        # Python must get its turn often enough to notice Ctrl-C.
        stride = workers * max(1, int(_BETWEEN_INTERRUPTS / cost))
        for first in range(0, tasks, stride):
            count = min(stride, tasks - first)
            flawed |= self._together(first, count, count * cost, min(workers, count), rooms, args)
        return flawed

    def _together(
        self, first: int, count: int, work: float, workers: int, rooms: np.ndarray, args: Any
    ) -> bool:
        enter, last = self._enter, first + count
        if workers > 1 and may_use_pool():
            loop = pool.address()
            if _wakening.is_repaid_by(work, lambda: enter(loop, 0, 0, workers, rooms, args)):
                started = time.perf_counter_ns()
                flawed = enter(loop, first, last, workers, rooms, args)
                _congestion.observe(work, started)
                return flawed
        elif workers > 1 and work > _WORTH_NEW_THREADS:
            return _on_new_threads(
                lambda worker, start, stop: enter(_NO_POOL, start, stop, 1, rooms[worker:], args),
                range(first, last),
                workers,
            )
        return enter(_NO_POOL, first, last, 1, rooms, args)

    @functools.cached_property
    def _enter(self) -> Function:
        body = self._body

        def enter(loop: int, first: int, last: int, workers: int, rooms: Any, args: Any) -> bool:
            room, pointers = as_pointers((rooms, args))
            task, parcel = _packed(body, pointers)
            if loop == _NO_POOL:
                return call(task, (parcel, room, first, last)) > 0
            return call(loop, (task, parcel, first, last, workers, room, rooms.shape[1])) > 0

        return dispatcher(named(enter, full_name(body)), full_name(body))


def rooms_for(tasks: int, size: int) -> np.ndarray:
    """Working memory with a row for each thread. Rows share no cache line, and can be aligned."""
    return np.empty((min(tasks, thread_count()) if tasks > 1 else 1, size + 2 * LINE))


def _on_new_threads(run: Function, tasks: range, workers: int) -> bool:
    """Each thread takes a piece of the tasks whenever it comes free."""
    length = -(-len(tasks) // (pool.PIECES * workers))
    pieces = collections.deque(tasks[k : k + length] for k in range(0, len(tasks), length))

    def work(worker: int) -> bool:
        flawed = False
        with contextlib.suppress(IndexError):
            while piece := pieces.popleft():
                flawed |= run(worker, piece.start, piece.stop)
        return flawed

    with ThreadPoolExecutor(workers - 1) as threads:
        others = threads.map(work, range(1, workers))
        return any([work(0), *others])


@primitive
def _packed(typer: Any, body: Any, args: Any) -> Any:
    """The address of a function that gives `body` the arguments in a parcel, and that parcel."""
    kinds = _DOUBLES, _DOUBLES, types.intp, types.intp
    inner = typer.resolve_function_type(body, (*kinds[1:], *args), {})
    result = types.Tuple([types.intp, _DOUBLES])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parcel = cgutils.alloca_once_value(builder, values[1])

        def task(inside: Any, own: Any) -> Any:
            unpacked = cgutils.unpack_tuple(
                inside, inside.load(inside.bitcast(own[0], parcel.type))
            )
            flawed = context.get_function(body, inner)(inside, [*own[1:], *unpacked])
            is_checked = inner.return_type == types.boolean
            return inside.zext(flawed, cgutils.intp_t) if is_checked else cgutils.intp_t(0)

        address = emit_function(context, builder, kinds, task)
        doubles = builder.bitcast(parcel, context.get_value_type(_DOUBLES))
        return context.make_tuple(builder, result, [address, doubles])

    return result(body, args), emit
