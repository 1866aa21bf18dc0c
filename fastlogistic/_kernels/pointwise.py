"""A formula applied to every value of a source."""

import functools
from typing import Any

from numba import types

from .._jit.compile import Function, by_type
from .._jit.kernel import Kernel
from .._jit.lanes import MANY_LANES, Lanes, like, widen
from .._jit.memory import Pointer, load_until, stack, store_until
from .sources import TILE, TILE_ROOM, Source, cost_of, fetch


def apply(
    formula: Function, x: Source, parameters: Any, precision: Any, outs: tuple[Any, ...]
) -> None:
    """Fill flat arrays with `formula(x, loc, scale)`, worked out in the type of `precision`.

    `parameters` is None for the standard distribution, or (loc, scale) as floats or as sources.
    """
    tiles = -(-outs[0].size // TILE)
    _kernel(formula).run(tiles, TILE * (0.4 + cost_of(x)), x, parameters, precision, outs)


@functools.cache
def _kernel(formula: Function) -> Kernel:
    def apply(
        worker: int, first: int, last: int, x: Source, parameters: Any, precision: Any, outs: Any
    ) -> None:
        x_buffer, loc_buffer, scale_buffer = stack(TILE_ROOM), stack(TILE_ROOM), stack(TILE_ROOM)
        for start in range(first * TILE, last * TILE, TILE):
            count = min(TILE, len(outs[0]) - start)
            values = fetch(x, start, count, x_buffer)
            tile = _fetch_parameters(parameters, start, count, loc_buffer, scale_buffer)
            for i in range(0, count, MANY_LANES):
                value = like(load_until(values, i, count, MANY_LANES), precision)
                loc, scale = _load_parameters(tile, i, count, widen(value))
                store_each(outs, start + i, start + count, formula(value, loc, scale))

    return Kernel(apply, f".{formula.__name__}")


def store_each(outs: Any, index: int, end: int, results: Any) -> None:
    """Store a formula's result, or each of a tuple of them, in its own array."""


@by_type(store_each)
def _pick_store(outs: Any, index: Any, end: Any, results: Any) -> Any:
    def several(outs: Any, index: Any, end: Any, results: Any) -> None:
        store_until(outs[0], index, end, results[0])
        store_each(outs[1:], index, end, results[1:])

    if isinstance(results, types.BaseTuple):
        return several if len(results) else lambda outs, index, end, results: None
    return lambda outs, index, end, results: store_until(outs[0], index, end, results)


def _fetch_parameters(
    parameters: Any, first: int, count: int, loc_buffer: Pointer, scale_buffer: Pointer
) -> Any:
    """Fetch loc and scale if they are sources."""


def _load_parameters(tile: Any, index: int, end: int, model: Lanes) -> Any:
    """Lanes of loc and scale. The compiler folds the standard ones into the formula."""


def _are_sources(parameters: Any) -> bool:
    return isinstance(parameters, types.BaseTuple) and not isinstance(parameters[0], types.Float)


@by_type(_fetch_parameters)
def _pick_fetch(parameters: Any, first: Any, count: Any, loc_buffer: Any, scale_buffer: Any) -> Any:
    if _are_sources(parameters):
        return lambda parameters, first, count, loc_buffer, scale_buffer: (
            fetch(parameters[0], first, count, loc_buffer),
            fetch(parameters[1], first, count, scale_buffer),
        )
    return lambda parameters, first, count, loc_buffer, scale_buffer: parameters


@by_type(_load_parameters)
def _pick_load(tile: Any, index: Any, end: Any, model: Any) -> Any:
    if isinstance(tile, types.NoneType):
        return lambda tile, index, end, model: (like(0.0, model), like(1.0, model))
    if _are_sources(tile):
        return lambda tile, index, end, model: (
            widen(load_until(tile[0], index, end, MANY_LANES)),
            widen(load_until(tile[1], index, end, MANY_LANES)),
        )
    return lambda tile, index, end, model: (like(tile[0], model), like(tile[1], model))
