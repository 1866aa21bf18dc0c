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
from .entry import entry
from .lanes import call_llvm
from .memory import Pointer, stack
from .threads import MOST_THREADS, Congestion, may_use_pool, thread_count

#: Times are in nanoseconds of one core's work.
WORTH_THE_POOL = 9_000
_WORTH_NEW_THREADS = 500_000
_BETWEEN_INTERRUPTS = 20_000_000
_PARCEL_WORDS = 128
# The last word of a parcel is set by any thread that meets a flaw.
_FLAW = _PARCEL_WORDS - 1
_NO_POOL = 0
_TASK_ARGUMENTS = (types.CPointer(types.float64), types.intp, types.intp, types.intp)
_congestion = Congestion()


class Kernel:
    """Decorates `body(worker, first, last, *args)`, which does tasks `first` to `last - 1`.

    A body that checks its data as it goes returns whether it met a flaw.
    """

    def __init__(self, body: Function, variant: str = "") -> None:
        self.body = subroutine(named(body, variant))

    def run(self, tasks: int, cost: float, args: tuple[Any, ...]) -> bool:
        """Do all tasks, each of about `cost` ns. Says whether any met a flaw."""
        work = tasks * cost
        if tasks < 2 or work < WORTH_THE_POOL or _congestion.advises_against(work):
            return self._enter((_NO_POOL, 0, 0, tasks, args))
        if work <= _BETWEEN_INTERRUPTS:
            return self._run_together(0, tasks, work, args)
        # Python must get its turn often enough to notice Ctrl-C.
        stride, flawed = thread_count() * max(1, int(_BETWEEN_INTERRUPTS / cost)), False
        for first in range(0, tasks, stride):
            count = min(stride, tasks - first)
            flawed |= self._run_together(first, first + count, count * cost, args)
        return flawed

    def _run_together(self, first: int, last: int, work: float, args: Any) -> bool:
        if may_use_pool():
            pool, enter, started = _pool(), self._enter, time.monotonic_ns()
            flawed = enter((pool, 0, first, last, args))
            _congestion.observe(work, started)
            return flawed
        workers = min(thread_count(), last - first) if work > _WORTH_NEW_THREADS else 1

        def run_share(worker: int) -> bool:
            return self._enter((_NO_POOL, worker, *_share(worker, workers, first, last), args))

        return run_share(0) if workers == 1 else _on_new_threads(run_share, workers)

    @functools.cached_property
    def _enter(self) -> Function:
        body = self.body

        def enter(pool: int, worker: int, first: int, last: int, args: Any) -> bool:
            parcel = stack(_PARCEL_WORDS)
            task = _pack_for(body, parcel, args)
            parcel[_FLAW] = 0.0
            if pool != _NO_POOL:
                _call(pool, parcel, task, first, last)
            elif first < last:
                _call(task, parcel, worker, first, last)
            return parcel[_FLAW] != 0

        return entry(subroutine(named(enter, full_name(body))))


def scratch(tasks: int, size: int) -> np.ndarray:
    """Return working memory with a row for each worker, far enough apart to share no cache line."""
    return np.empty((tasks if tasks < MOST_THREADS else MOST_THREADS, size + 16))


@functools.cache
def _pool() -> int:
    """The parallel loop's address. It is called like a task, with a task in place of a worker."""

    def share_out(parcel: Pointer, task: int, first: int, last: int) -> None:
        workers = min(_threads_allowed(), last - first)
        for share in numba.prange(workers):
            worker = np.intp(share)
            start, stop = _share(worker, workers, first, last)
            _call(task, parcel, worker, start, stop)

    loop = dispatcher(share_out, f"{__name__}.pool", parallel=True, _nrt=True)
    loop.compile(_TASK_ARGUMENTS)
    compiled = loop.overloads[_TASK_ARGUMENTS]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _on_new_threads(run_share: Function, workers: int) -> bool:
    from concurrent.futures import ThreadPoolExecutor  # few programs get here

    with ThreadPoolExecutor(workers - 1) as pool:
        others = pool.map(run_share, range(1, workers))
        return any([run_share(0), *others])


@subroutine
def _share(worker: int, workers: int, first: int, last: int) -> tuple[int, int]:
    count = last - first
    return first + count * worker // workers, first + count * (worker + 1) // workers


@primitive
def _threads_allowed(typer: Any) -> Any:
    """`numba.get_num_threads`, found by name as `prange` finds it, so that it can be cached."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = call_llvm(builder, "get_num_threads", cgutils.intp_t, [])
        return builder.trunc(count, cgutils.int32_t)

    return types.int32(), emit


@primitive
def _pack_for(typer: Any, body: Any, parcel: Any, args: Any) -> Any:
    """Store `args` in the parcel; return the address of a function that gives them to `body`."""
    body_signature = typer.resolve_function_type(body, (*_TASK_ARGUMENTS[1:], *args), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        layout = values[2].type
        assert context.get_abi_sizeof(layout) <= 8 * _FLAW
        builder.store(values[2], builder.bitcast(values[1], layout.as_pointer()), align=8)

        task = ir.Function(builder.module, _task_type(context), builder.function.name + ".task")
        task.linkage = "internal"
        task.attributes.add("noinline")
        inside = ir.IRBuilder(task.append_basic_block())
        packed, *share = context.call_conv.get_arguments(task)
        unpacked = inside.load(inside.bitcast(packed, layout.as_pointer()), align=8)
        arguments = [*share, *cgutils.unpack_tuple(inside, unpacked)]
        flawed = context.get_function(body, body_signature)(inside, arguments)
        if body_signature.return_type == types.boolean:
            with inside.if_then(flawed):
                inside.store(ir.DoubleType()(1.0), inside.gep(packed, [cgutils.intp_t(_FLAW)]))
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
