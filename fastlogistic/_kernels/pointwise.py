"""A formula applied to every value of a source."""

import functools
from typing import Any

from numba import types

from .._jit.arrays import Array, size_of
from .._jit.compile import Function, by_type, inlined, named
from .._jit.kernel import Kernel
from .._jit.lanes import MANY_LANES, Lanes, splat, widen
from .._jit.memory import Pointer, load_until, stack, store_until
from .sources import TILE, TILE_ROOM, Source, fetch, opened, remembered
from .walks import AXES_ROOM

# About how many nanoseconds a tile takes, for each byte of a result, with numbers as parameters.
_COST = 64.0
_ROOM = TILE + TILE_ROOM


def apply(formula: Function, x: Source, loc: Any, scale: Any, outs: tuple[Array, ...]) -> None:
    """Fill contiguous arrays of one layout with `formula(x, loc, scale)`.

    Each may be a number or an array. Arrays broadcast to the shape of the results.
    """
    arrays = (type(loc) is not float) + (type(scale) is not float)
    tiles, cost = -(-outs[0].size // TILE), _COST * outs[0].itemsize * (1 + arrays / 2)
    kernel_of(formula).run(tiles, cost, (x, loc, scale, outs))


@functools.cache
def kernel_of(formula: Function) -> Kernel:
    def over_tile(x: Pointer, loc: Any, scale: Any, outs: Any, start: int, count: int) -> None:
        for i in range(0, count, MANY_LANES):
            values = _precise_enough(_lanes(x, i, count), outs[0])
            locs, scales = _parameter(loc, i, count, outs[0]), _parameter(scale, i, count, outs[0])
            _store_each(outs, start + i, start + count, formula(values, locs, scales))

    def over_tiles(
        worker: int, first: int, last: int, x: Source, loc: Source, scale: Source, outs: Any
    ) -> None:
        buffers = stack(_ROOM), stack(_ROOM), stack(_ROOM)
        frame, size = outs[0], size_of(outs[0])
        values = remembered(opened(x, frame, 0, stack(AXES_ROOM, 0)), size, buffers[0])
        locs = remembered(opened(loc, frame, 0, stack(AXES_ROOM, 0)), size, buffers[1])
        scales = remembered(opened(scale, frame, 0, stack(AXES_ROOM, 0)), size, buffers[2])
        for start in range(first * TILE, last * TILE, TILE):
            count = min(TILE, size - start)
            tile = fetch(values, start, count, buffers[0])
            if _are_standard(loc, scale):
                # The compiler folds these into the formula, which saves a division.
                over_tile(tile, 0.0, 1.0, outs, start, count)
            else:
                loc_tile = fetch(locs, start, count, buffers[1])
                scale_tile = fetch(scales, start, count, buffers[2])
                over_tile(tile, loc_tile, scale_tile, outs, start, count)

    inlined(named(over_tile, formula.__name__))
    return Kernel(over_tiles, formula.__name__)


def _are_standard(loc: Source, scale: Source) -> Any:
    """Whether they are the numbers 0 and 1."""


def _precise_enough(x: Lanes, out: Array) -> Lanes:
    """Doubles, unless both the values and the results are singles."""


def _lanes(tile: Any, index: int, end: int) -> Lanes:
    """A number, or part of a tile."""


def _parameter(tile: Any, index: int, end: int, out: Array) -> Lanes:
    """As `_lanes`, but a number stays a double, and a tile takes the precision of the results."""


def _store_each(outs: Any, index: int, end: int, results: Any) -> None:
    """Store a formula's result, or each of a tuple of them, in its own array."""


@by_type(_are_standard)
def _pick_test(loc: Any, scale: Any) -> Any:
    if isinstance(loc, types.Float) and isinstance(scale, types.Float):
        return lambda loc, scale: loc == 0 and scale == 1
    return lambda loc, scale: False


@by_type(_precise_enough)
def _pick_precision(x: Any, out: Any) -> Any:
    return (lambda x, out: x) if x.dtype == out.dtype else (lambda x, out: widen(x))


@by_type(_lanes)
def _pick_load(tile: Any, index: Any, end: Any) -> Any:
    if isinstance(tile, types.Float):
        return lambda tile, index, end: splat(tile, MANY_LANES)
    return lambda tile, index, end: load_until(tile, index, end, MANY_LANES)


@by_type(_parameter)
def _pick_parameter(tile: Any, index: Any, end: Any, out: Any) -> Any:
    if isinstance(tile, types.Float):
        return lambda tile, index, end, out: widen(_lanes(tile, index, end))
    return lambda tile, index, end, out: _precise_enough(_lanes(tile, index, end), out)


@by_type(_store_each)
def _pick_store(outs: Any, index: Any, end: Any, results: Any) -> Any:
    def several(outs: Any, index: Any, end: Any, results: Any) -> None:
        store_until(outs[0], index, end, results[0])
        _store_each(outs[1:], index, end, results[1:])

    if isinstance(results, types.BaseTuple):
        return several if len(results) else lambda outs, index, end, results: None
    return lambda outs, index, end, results: store_until(outs[0], index, end, results)
