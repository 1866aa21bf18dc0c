"""A formula applied to every value of a source."""

import functools
from typing import Any

from numba import types

from .._jit.compile import Function, by_type
from .._jit.kernel import Kernel
from .._jit.lanes import Lanes, like, widen
from .._jit.lanes import LANES
from .._jit.memory import Pointer, at, load_until, stack, store_until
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
            for i in range(0, count, LANES):
                value = like(load_until(values, i, count), precision)
                loc, scale = _load_parameters(tile, i, count, widen(value))
                results = as_tuple(formula(value, loc, scale))
                for k in range(len(outs)):
                    store_until(at(outs[k], start), i, count, results[k])

    return Kernel(apply, f".{formula.__name__}")


def as_tuple(results: Any) -> Any:
    """A formula's one or several results, as a tuple."""


@by_type(as_tuple)
def _as_tuple(results: Any) -> Any:
    return (
        (lambda results: results)
        if isinstance(results, types.BaseTuple)
        else (lambda results: (results,))
    )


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
            widen(load_until(tile[0], index, end)),
            widen(load_until(tile[1], index, end)),
        )
    return lambda tile, index, end, model: (like(tile[0], model), like(tile[1], model))
