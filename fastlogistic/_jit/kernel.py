"""Kernels: loops over independent tasks, compiled once and run on any number of threads.

A call packs its arguments into a parcel. One `prange` loop, shared by all kernels, hands each
thread the parcel, the kernel's address and a range of tasks. Serial and parallel calls thus run
the same machine code, and no kernel is compiled twice.
"""

import functools
import time
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compile import Function, dispatcher, full_name, named, primitive, subroutine
from .entry import entry, routine
from .memory import at, stack
from .threads import MOST_THREADS, Congestion, pool_is_safe, thread_count

# Times are in nanoseconds of one core's work.
_WORTH_THE_POOL = 12_000
_WORTH_NEW_THREADS = 500_000
_BETWEEN_INTERRUPTS = 20_000_000
_PARCEL_WORDS = 128
_NO_PARCEL = np.empty(0)
_TASK_ARGUMENTS = (types.CPointer(types.float64), types.intp, types.intp, types.intp)
_congestion = Congestion()


class Kernel:
    """Decorates `body(worker, first, last, *args)`, which does tasks `first` to `last - 1`."""

    def __init__(self, body: Function, variant: str = "") -> None:
        self.body = subroutine(named(body, variant))

    def run(self, tasks: int, cost: float, args: tuple[Any, ...]) -> None:
        """Do all tasks, each of about `cost` ns, and return to Python often enough for Ctrl-C."""
        work = tasks * cost
        if tasks < 2 or work < _WORTH_THE_POOL or _congestion.advises_against(work):
            self._enter((_NO_PARCEL, tasks, args))
            return
        parcel = np.empty(_PARCEL_WORDS)
        address = self._enter((parcel, 0, args))
        threads = thread_count()
        stride = threads * max(1, int(_BETWEEN_INTERRUPTS / cost))
        for first in range(0, tasks, stride):
            count = min(stride, tasks - first)
            workers = min(threads, count)
            if workers > 1 and pool_is_safe():
                started = time.monotonic_ns()
                _pooled()(address, parcel, workers, first, count)
                _congestion.observe(count * cost, started)
            elif workers > 1 and count * cost > _WORTH_NEW_THREADS:
                _run_on_new_threads(address, parcel, workers, first, count)
            else:
                _run_share(address, parcel, 0, first, first + count)

    @functools.cached_property
    def _enter(self) -> Function:
        body = self.body

        def enter(parcel: Any, tasks: int, args: Any) -> int:
            """Pack the parcel for threads to use, or without one do all tasks at once."""
            packed = at(parcel, 0) if parcel.shape[0] else stack(_PARCEL_WORDS)
            address = _pack_for(body, packed, args)
            if tasks:
                _call(address, packed, 0, 0, tasks)
            return address

        return entry(subroutine(named(enter, full_name(body))))


def scratch(tasks: int, size: int) -> np.ndarray:
    """Return working memory with a row for each worker, far enough apart to share no cache line."""
    return np.empty((tasks if tasks < MOST_THREADS else MOST_THREADS, size + 16))


@routine
def _run_share(address: int, parcel: Any, worker: int, first: int, last: int) -> None:
    _call(address, at(parcel, 0), worker, first, last)


@functools.cache
def _pooled() -> Function:
    def run(address: int, parcel: Any, workers: int, first: int, count: int) -> None:
        for share in numba.prange(workers):
            worker = np.intp(share)
            start, stop = _share(worker, workers, first, count)
            _call(address, at(parcel, 0), worker, start, stop)

    return dispatcher(run, f"{__name__}.pooled", parallel=True, _nrt=True)


def _run_on_new_threads(address: int, parcel: Any, workers: int, first: int, count: int) -> None:
    from concurrent.futures import ThreadPoolExecutor  # few programs get here

    def run(worker: int) -> None:
        _run_share(address, parcel, worker, *_share(worker, workers, first, count))

    with ThreadPoolExecutor(workers - 1) as pool:
        others = pool.map(run, range(1, workers))
        run(0)
        list(others)


@subroutine
def _share(worker: int, workers: int, first: int, count: int) -> tuple[int, int]:
    return first + count * worker // workers, first + count * (worker + 1) // workers


@primitive
def _pack_for(typer: Any, body: Any, parcel: Any, args: Any) -> Any:
    """Store `args` in the parcel; return the address of a function that gives them to `body`."""
    body_signature = typer.resolve_function_type(body, (*_TASK_ARGUMENTS[1:], *args), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        layout = values[2].type
        assert context.get_abi_sizeof(layout) <= 8 * _PARCEL_WORDS
        builder.store(values[2], builder.bitcast(values[1], layout.as_pointer()), align=8)

        task = ir.Function(builder.module, _task_type(context), builder.function.name + ".task")
        task.linkage = "internal"
        task.attributes.add("noinline")
        inside = ir.IRBuilder(task.append_basic_block())
        packed, *share = context.call_conv.get_arguments(task)
        unpacked = inside.load(inside.bitcast(packed, layout.as_pointer()), align=8)
        arguments = [*share, *cgutils.unpack_tuple(inside, unpacked)]
        context.get_function(body, body_signature)(inside, arguments)
        context.call_conv.return_native_none(inside)
        return builder.ptrtoint(task, cgutils.intp_t)

    return types.intp(body, parcel, args), emit


@primitive
def _call(typer: Any, address: Any, parcel: Any, worker: Any, first: Any, last: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        task = builder.inttoptr(values[0], _task_type(context).as_pointer())
        context.call_conv.call_function(builder, task, types.none, _TASK_ARGUMENTS, values[1:])

    return types.none(types.intp, *_TASK_ARGUMENTS), emit


def _task_type(context: Any) -> Any:
    return context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
