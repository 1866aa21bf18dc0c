"""Arrays of draws: runs of a stream, and single draws at any places in any streams.

Places are unsigned 64-bit numbers, held in signed ones.
"""

import functools
from typing import Any

import numpy as np

from .._formulas import logistic, philox
from .._jit.compile import Function, inlined
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, MANY_LANES, Lanes, only, splat, where
from .._jit.memory import Pointer, load, load_until, stack, store_until
from .._jit.tuples import each
from .sources import TILE, TILE_ROOM, Uniforms, fetch, fetch_each
from .tiles import lanes_of, tile_for
from .walks import Walk, deliver, place_for, target_of, walk_of

_PARAMETER_ROOM = 4 * TILE_ROOM


def fill(formula: Function, uniforms: Uniforms, parameters: Any, out: np.ndarray) -> None:
    """Fill `out` in C order with `formula(u, *parameters)`. Each is a float, or broadcasts."""
    sources = tuple(
        [v if type(v) is float else walk_of(np.broadcast_to(v, out.shape)) for v in parameters]
    )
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

    return Kernel(fill_tiles, formula.__name__)


@inlined
def standard_draw(key: tuple[int, int], stream: int, index: int) -> float:
    words = np.int64(key[0]), np.int64(key[1])
    return only(_draws(words, splat(np.int64(stream), 1), splat(np.int64(index), 1)))


@Kernel
def draws_at(
    _: Pointer, first: int, last: int, key: Any, streams: Walk, indices: Walk, out: Any, size: int
) -> None:
    """A task is a tile."""
    stream_room, index_room = stack(TILE_ROOM), stack(TILE_ROOM)
    for start in range(first * TILE, last * TILE, TILE):
        count = min(TILE, size - start)
        stream = fetch(streams, start, count, stream_room)
        index = fetch(indices, start, count, index_room)
        for i in range(0, count, LANES):
            draws = _draws(key, load_until(stream, i, count), load_until(index, i, count))
            store_until(out, start + i, start + count, draws)


@inlined
def _draws(key: tuple[int, int], stream: Lanes, index: Lanes) -> Lanes:
    even, odd = philox.uniform_pair(key, stream, index >> 1, index >> 33)
    return logistic.logit_inside(where((index & 1) == 0, even, odd))
