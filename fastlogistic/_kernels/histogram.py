"""Counting a stream's draws into bins with any edges.

A draw's cell in a regular grid takes one multiplication. A table then gives the number of edges in
earlier cells, and only a draw that passes an edge within its own cell needs a search.
"""

import numpy as np

from .._jit.compile import inlined, subroutine
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, like, maximum, minimum, only, splat
from .._jit.memory import Pointer, at, load, row_of, stack, store
from .reduction import BLOCK
from .sources import TILE, TILE_ROOM, Draws, fetch

#: Where cell 0 starts, cells per unit, and the last cell's number.
Grid = tuple[float, float, float]


@inlined
def _cell(x: Lanes, grid: Grid) -> Lanes:
    """Never decreases with x, which is all that the counts' exactness needs."""
    position = minimum(maximum((x - grid[0]) * grid[1], 0.0), grid[2])
    return like(position, np.int32(0))


@routine
def count_edges_by_cell(edges: np.ndarray, grid: Grid, counts: np.ndarray) -> None:
    for k in range(edges.shape[0]):
        counts[only(_cell(splat(edges[k], 1), grid)) + 1] += 1


@Kernel
def count_draws(
    worker: int,
    first: int,
    last: int,
    draws: Draws,
    n: int,
    grid: Grid,
    edges_before: np.ndarray,
    next_edges: np.ndarray,
    edges: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add to `counts[worker, k]` the draws that have k edges at or below them."""
    buffer, cells = stack(TILE_ROOM), stack(TILE_ROOM, np.int32(0))
    before, edge, tally = at(edges_before, 0), at(edges, 0), row_of(counts, worker)
    next_edge = at(next_edges, 0)
    for start in range(first * BLOCK, min(last * BLOCK, n), TILE):
        count = min(TILE, n - start)
        tile = fetch(draws, start, count, buffer)
        for i in range(0, count, LANES):
            store(cells, i, _cell(load(tile, i, LANES), grid))
        for i in range(count):
            cell = cells[i]
            passed = before[cell]
            if tile[i] >= next_edge[cell]:
                passed = _search(edge, tile[i], passed, before[cell + 1])
            tally[passed] += 1


@subroutine
def _search(edges: Pointer, x: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if x >= edges[middle] else (low, middle)
    return low
