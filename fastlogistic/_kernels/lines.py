"""A ufunc's loop on arrays that no single stride runs through.

NumPy would give the loop one line at a time, which is too little to share among threads.
"""

from typing import Any

import numpy as np
from numba import types

from .._jit.compile import generic, inlined
from .._jit.kernel import Kernel
from .._jit.memory import Pointer, address_of, at, itemsize, stack
from .._jit.parts import call
from .._jit.tuples import each
from .._jit.ufuncs import FlawError, Loop
from .pointwise import MOST_OPERANDS, ROOM
from .sources import TILE_ROOM, fetch
from .tiles import tile_for
from .walks import Walk, deliver, place_for, target_of, walk_of

_READ: Any = ["readonly", "aligned", "overlap_assume_elementwise"]
_WRITTEN: Any = ["writeonly", "allocate", "no_subtype", "updateifcopy", *_READ[1:]]


def run_across_lines(loop: Loop, inputs: list[Any], outs: tuple[Any, ...]) -> Any:
    """Do what the loop's ufunc would. Inputs are floats or arrays, and outs are arrays or None."""
    split, flags = len(inputs), [_READ] * len(inputs) + [_WRITTEN] * len(outs)
    with np.nditer(
        [*inputs, *outs], ["copy_if_overlap"], flags, loop.dtypes, "K", "same_kind"
    ) as it:
        views, pairs = it.itviews, zip(outs, it.operands[split:], strict=True)
        results = [new if out is None else out for out, new in pairs]
        sources = [
            v if type(v) is float else walk_of(w) for v, w in zip(inputs, views, strict=False)
        ]
        size, tile = it.itersize, tile_for(views[0].shape)
        args = loop.work, tuple(sources), tuple(map(target_of, views[split:])), size, tile
        if _across_lines.run(-(-size // tile), tile * loop.cost, args):
            raise FlawError
    return tuple(results) if len(results) > 1 else results[0]


@Kernel
def _across_lines(
    _: Pointer, first: int, last: int, work: int, sources: Any, targets: Any, size: int, tile: int
) -> bool:
    room, pointers, steps = stack(ROOM), stack(MOST_OPERANDS, 0), stack(MOST_OPERANDS, 0)
    flaws, skip = 0, len(sources)
    for start in range(first * tile, last * tile, tile):
        count, spare = min(tile, size - start), at(room, skip * TILE_ROOM)
        each(_point_to_source, (sources,), (start, count, room, pointers, steps))
        each(_point_to_target, (targets,), (start, spare, at(pointers, skip), at(steps, skip)))
        flaws += call(work, (pointers, steps, 0, count))
        each(_deliver, (targets,), (start, count, spare))
    return flaws > 0


@generic
def _point_to_source(
    k: Any, source: Any, start: Any, count: Any, room: Any, pointers: Any, steps: Any
) -> Any:
    def of_number(
        k: int, source: Any, start: int, count: int, room: Any, pointers: Any, steps: Any
    ) -> None:
        room[k * TILE_ROOM] = source
        pointers[k], steps[k] = address_of(at(room, k * TILE_ROOM)), 0

    def of_walk(
        k: int, source: Any, start: int, count: int, room: Any, pointers: Any, steps: Any
    ) -> None:
        tile = fetch(source, start, count, at(room, k * TILE_ROOM))
        pointers[k], steps[k] = address_of(tile), itemsize(tile)

    return of_number if isinstance(source, types.Float) else of_walk


@inlined
def _point_to_target(
    k: int, target: Walk, start: int, room: Pointer, pointers: Pointer, steps: Pointer
) -> None:
    place = place_for(target, start, at(room, k * TILE_ROOM))
    pointers[k], steps[k] = address_of(place), itemsize(place)


@inlined
def _deliver(k: int, target: Walk, start: int, count: int, room: Pointer) -> None:
    deliver(target, start, count, at(room, k * TILE_ROOM))
