"""Where a pointwise kernel's results go: one or three arrays of one shape and dtype.

A tile of results goes straight into an array that lies in order, and otherwise through a buffer.
"""

from typing import Any, NamedTuple

from numba import types

from .._jit.compile import by_type, inlined
from .._jit.memory import Pointer, at, recast, store_until
from .sources import TILE
from .walks import AXES_ROOM, Walk, is_in_order, plan_walk, scatter

TARGET_ROOM, TARGET_AXES_ROOM = 3 * TILE, 3 * AXES_ROOM


class Targets(NamedTuple):
    outs: Any
    axes: Pointer
    buffers: Pointer


@inlined
def opened_targets(outs: Any, leading: int, axes: Pointer, buffers: Pointer) -> Targets:
    """All are filled in the order that `plan_walk` gives the first."""
    for k in range(len(outs)):
        plan_walk(outs[k], outs[0], leading, at(axes, k * AXES_ROOM))
    return Targets(outs, axes, recast(buffers, outs[0].data))


@inlined
def flush(targets: Targets, start: int, count: int) -> None:
    """Move on the results that went into buffers."""
    for k in range(len(targets.outs)):
        walk = _walk(targets, k)
        if not is_in_order(walk):
            scatter(walk.memory, walk.axes, start, count, _tile(targets, k, start))


def tiles_of(targets: Targets, start: int) -> Any:
    """For each result, the place for its values from number `start` on."""


def store_each(tiles: Any, index: int, end: int, results: Any) -> None:
    """Store a formula's result, or each of a tuple of them, in its own tile."""


@inlined
def _walk(targets: Targets, k: int) -> Walk:
    return Walk(targets.outs[k].data, at(targets.axes, k * AXES_ROOM), 0)


@inlined
def _tile(targets: Targets, k: int, start: int) -> Pointer:
    walk = _walk(targets, k)
    return at(walk.memory, start) if is_in_order(walk) else at(targets.buffers, k * TILE)


@by_type(tiles_of)
def _pick_tiles(targets: Any, start: Any) -> Any:
    def three(targets: Any, start: Any) -> Any:
        return _tile(targets, 0, start), _tile(targets, 1, start), _tile(targets, 2, start)

    return {1: lambda targets, start: (_tile(targets, 0, start),), 3: three}[len(targets[0])]


@by_type(store_each)
def _pick_store(tiles: Any, index: Any, end: Any, results: Any) -> Any:
    def three(tiles: Any, index: Any, end: Any, results: Any) -> None:
        store_until(tiles[0], index, end, results[0])
        store_until(tiles[1], index, end, results[1])
        store_until(tiles[2], index, end, results[2])

    if isinstance(results, types.BaseTuple):
        return three
    return lambda tiles, index, end, results: store_until(tiles[0], index, end, results)
