"""Draws at any places in any streams. Places are unsigned 64-bit numbers, held in signed ones."""

from typing import Any

import numpy as np

from .._formulas import logistic, philox
from .._jit.arrays import Array, size_of
from .._jit.compile import inlined
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, only, splat, where
from .._jit.memory import load_until, stack, store_until
from .sources import TILE, TILE_ROOM, fetch, opened
from .walks import AXES_ROOM


@inlined
def standard_draw(key: tuple[int, int], stream: int, index: int) -> float:
    words = np.int64(key[0]), np.int64(key[1])
    return only(_draws(words, splat(np.int64(stream), 1), splat(np.int64(index), 1)))


@Kernel
def draws_at(
    worker: int, first: int, last: int, key: Any, streams: Array, indices: Array, out: Array
) -> None:
    """A task is a tile. The streams and indices broadcast to the shape of `out`."""
    stream_walk, stream_room = opened(streams, out, 0, stack(AXES_ROOM, 0)), stack(TILE_ROOM)
    index_walk, index_room = opened(indices, out, 0, stack(AXES_ROOM, 0)), stack(TILE_ROOM)
    for start in range(first * TILE, last * TILE, TILE):
        count = min(TILE, size_of(out) - start)
        stream = fetch(stream_walk, start, count, stream_room)
        index = fetch(index_walk, start, count, index_room)
        for i in range(0, count, LANES):
            draws = _draws(key, load_until(stream, i, count), load_until(index, i, count))
            store_until(out, start + i, start + count, draws)


@inlined
def _draws(key: tuple[int, int], stream: Lanes, index: Lanes) -> Lanes:
    even, odd = philox.uniform_pair(key, stream, index >> 1, index >> 33)
    return logistic.logit_inside(where((index & 1) == 0, even, odd))
