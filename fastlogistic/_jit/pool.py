"""The one parallel loop. It calls a kernel's address with its parcel and ranges of tasks."""

import functools
from typing import Any

import numba
import numpy as np
from numba import types

from .compile import primitive, subroutine
from .memory import LINE, Pointer, at, stack
from .parts import Part, call

# A thread takes its share in so many pieces, and then helps with the shares of others.
PIECES = 8
MOST_WORKERS = 511
_COUNTERS = (MOST_WORKERS + 1) * LINE


def _share_out(
    task: int, parcel: Pointer, first: int, last: int, workers: int, room: Pointer, spacing: int
) -> int:
    """Returns how many pieces met a flaw."""
    counters = stack(_COUNTERS, 0)
    for share in range(workers + 1):
        counters[share * LINE] = 0
    for index in numba.prange(workers):
        worker: Any = np.intp(index)
        _work(task, parcel, at(room, worker * spacing), first, last, worker, workers, counters)
    return _count(at(counters, workers * LINE))


@subroutine
def _work(
    task: int,
    parcel: Pointer,
    room: Pointer,
    first: int,
    last: int,
    worker: int,
    workers: int,
    counters: Pointer,
) -> None:
    """Each share has a counter of the pieces taken, and after those comes one of flaws."""
    per_share = min(PIECES, (last - first) // workers)
    for turn in range(workers):
        share = (worker + turn) % workers
        for _ in range(per_share):
            taken = _count(at(counters, share * LINE))
            if taken >= per_share:
                break
            piece = share * per_share + taken
            start = first + (last - first) * piece // (workers * per_share)
            stop = first + (last - first) * (piece + 1) // (workers * per_share)
            if call(task, (parcel, room, start, stop)):
                _count(at(counters, workers * LINE))


_loop = Part(_share_out, parallel=True, _nrt=True)
address = functools.partial(_loop.address, int, np.float64, int, int, int, np.float64, int)


@primitive
def _count(typer: Any, counter: Any) -> Any:
    """Add one to a counter that threads share, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(
            "add", values[0], context.get_constant(types.intp, 1), "monotonic"
        )

    return types.intp(counter), emit
