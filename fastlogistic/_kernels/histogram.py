"""Counting a stream's draws into bins with any edges.

A draw's cell in a regular grid takes one multiplication. A table then gives the number of edges in
earlier cells, and only a draw that passes an edge within its own cell needs a search. With
equal bins the edges lie at the very ends of the cells, so most tiles need not even look.
"""

import numpy as np

from .._jit.arrays import Array
from .._jit.compile import inlined, subroutine
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, like, maximum, minimum, only, splat, widen
from .._jit.memory import Pointer, at, load, row_of, stack, store
from .._jit.shuffles import largest
from .reduction import BLOCK
from .sources import TILE, TILE_ROOM, Draws, fetch

#: Where cell 0 starts, cells per unit, and the last cell's number.
Grid = tuple[float, float, float]


@inlined
def _place(x: Lanes, grid: Grid) -> tuple[Lanes, Lanes]:
    """The cell, and how far into it. Their sum never falls as x rises, so counts are exact."""
    position = minimum(maximum((x - grid[0]) * grid[1], 0.0), grid[2])
    cell = like(position, np.int32(0))
    return cell, position - widen(cell)


@routine
def count_edges_by_cell(edges: Array, grid: Grid, counts: Array) -> float:
    """Returns how far into any cell a draw can lie without passing one of its edges."""
    clearance = 1.0
    for k in range(edges.shape[0]):
        cell, depth = _place(splat(edges[k], 1), grid)
        counts[only(cell) + 1] += 1
        clearance = min(clearance, only(depth))
    return clearance


@Kernel
def count_draws(
    worker: int,
    first: int,
    last: int,
    draws: Draws,
    n: int,
    grid: Grid,
    clearance: float,
    edges_before: Array,
    next_edges: Array,
    edges: Array,
    counts: Array,
) -> None:
    """Add to `counts[worker, k]` the draws that have k edges at or below them."""
    buffer, cells = stack(TILE_ROOM), stack(TILE_ROOM, np.int32(0))
    before, edge, tally = at(edges_before, 0), at(edges, 0), row_of(counts, worker)
    next_edge = at(next_edges, 0)
    for start in range(first * BLOCK, min(last * BLOCK, n), TILE):
        count = min(TILE, n - start)
        tile = fetch(draws, start, count, buffer)
        deepest = splat(0.0, LANES)
        for i in range(0, count, LANES):
            found, depth = _place(load(tile, i, LANES), grid)
            store(cells, i, found)
            deepest = maximum(depth, deepest)
        if largest(deepest) < clearance:
            for i in range(count):
                tally[before[cells[i]]] += 1
            continue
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
