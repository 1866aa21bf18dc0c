"""Arrays of draws: runs of a stream, and single draws at any places in any streams.

Places are unsigned 64-bit numbers, held in signed ones.
"""

import functools
import math
from typing import Any

import numpy as np

from .._formulas import logistic, philox, truncated
from .._jit.compile import Function, full_name, inlined
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, MANY_LANES, Lanes, only, splat, where
from .._jit.memory import Pointer, load, load_until, stack, store_until
from .._jit.tuples import each
from .sources import TILE, TILE_ROOM, Source, Uniforms, fetch, fetch_each
from .tiles import lanes_of, tile_for
from .walks import Walk, deliver, place_for, target_of, walk_of

_PARAMETER_ROOM, _PLACE_ROOM = 4 * TILE_ROOM, 6 * TILE_ROOM


def fill(formula: Function, uniforms: Uniforms, parameters: Any, out: np.ndarray) -> None:
    """Fill `out` in C order with `formula(u, *parameters)`. Each is a float, or broadcasts."""
    sources = _sources(parameters, out.shape)
    tile = tile_for(out.shape) if any(type(v) is not float for v in sources) else TILE
    args = uniforms, sources, target_of(out), out.size, tile
    _filler(formula).run(-(-out.size // tile), 0.6 * tile, args)


@functools.cache
def _filler(formula: Function) -> Kernel:
    def fill_tiles(
        _: Pointer,
        first: int,
        last: int,
        uniforms: Uniforms,
        sources: Any,
        out: Walk,
        size: int,
        step: int,
    ) -> None:
        buffer, spare, room = stack(TILE_ROOM), stack(TILE_ROOM), stack(_PARAMETER_ROOM)
        for start in range(first * step, last * step, step):
            count, results = min(step, size - start), place_for(out, start, spare)
            tile = fetch(uniforms, start, count, buffer)
            tiles = fetch_each(sources, start, count, room)
            for i in range(0, count, MANY_LANES):
                u = load(tile, i, MANY_LANES)
                store_until(results, i, count, formula(u, *each(lanes_of, (tiles,), (i, count, u))))
            deliver(out, start, count, spare)

    return Kernel(fill_tiles, full_name(formula))


def at_places(formula: Function, key: Any, operands: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`formula(u, 0, 1, *bounds)`, where `operands` are streams, indices and any bounds."""
    out, (streams, indices, *bounds) = np.empty(shape), _sources(operands, shape)
    args = key, (streams, indices, 0.0, 1.0, *bounds), out.reshape(-1), out.size
    _placed(formula).run(-(-out.size // TILE), 1.5 * TILE, args)
    return out


@functools.cache
def _placed(formula: Function) -> Kernel:
    def draw_tiles(
        _: Pointer, first: int, last: int, key: Any, sources: Any, out: Any, size: int
    ) -> None:
        room = stack(_PLACE_ROOM)
        for start in range(first * TILE, last * TILE, TILE):
            count = min(TILE, size - start)
            tiles = fetch_each(sources, start, count, room)
            for i in range(0, count, LANES):
                u = _uniforms(key, load_until(tiles[0], i, count), load_until(tiles[1], i, count))
                draws = formula(u, *each(lanes_of, (tiles[2:],), (i, count, u)))
                store_until(out, start + i, start + count, draws)

    return Kernel(draw_tiles, full_name(formula))


def _sources(operands: Any, shape: tuple[int, ...]) -> tuple[Source, ...]:
    return tuple([v if type(v) is float else walk_of(np.broadcast_to(v, shape)) for v in operands])


@routine
def window_of(loc: float, scale: float, lower: float, upper: float) -> tuple[float, ...]:
    lanes = truncated.window(splat(loc, 1), splat(scale, 1), splat(lower, 1), splat(upper, 1))
    return each(_only, (lanes,), ())


@inlined
def _only(_: int, x: Lanes) -> float:
    return only(x)


def one_uniform(key: Any, stream: int, index: int) -> float:
    return only(_one(key, stream, index))


def one_draw(key: Any, stream: int, index: int, lower: None = None, upper: None = None) -> float:
    return only(logistic.logit_inside(_one(key, stream, index)))


def one_truncated_draw(
    key: Any, stream: int, index: int, lower: Any = None, upper: Any = None
) -> float:
    low = splat(-math.inf if lower is None else np.float64(lower), 1)
    high = splat(math.inf if upper is None else np.float64(upper), 1)
    return only(truncated.draw(_one(key, stream, index), splat(0.0, 1), splat(1.0, 1), low, high))


@inlined
def _one(key: Any, stream: int, index: int) -> Lanes:
    words = np.int64(key[0]), np.int64(key[1])
    return _uniforms(words, splat(np.int64(stream), 1), splat(np.int64(index), 1))


@inlined
def _uniforms(key: tuple[int, int], stream: Lanes, index: Lanes) -> Lanes:
    even, odd = philox.uniform_pair(key, stream, index >> 1, index >> 33)
    return where((index & 1) == 0, even, odd)
