"""Counting a stream's draws into bins with any edges.

A draw's cell in a regular grid takes one multiplication. A table then gives the number of edges in
earlier cells, and only a draw that passes an edge within its own cell needs a search. With
equal bins the edges lie at the very ends of the cells, so most tiles need not even look.
"""

import math
from typing import NamedTuple

import numpy as np

from .._jit.compile import inlined, subroutine
from .._jit.entry import routine
from .._jit.kernel import Kernel, rooms_for
from .._jit.lanes import LANES, Lanes, like, maximum, minimum, only, splat, widen
from .._jit.memory import Pointer, at, load, recast, stack, store
from .._jit.shuffles import largest
from .reduction import BLOCK
from .sources import FURTHEST_DRAW, TILE, TILE_ROOM, Draws, fetch

#: Where cell 0 starts, cells per unit, and the last cell's number.
type Grid = tuple[float, float, float]
# How far into its cell each edge of equal bins lies.
_NEARLY_ONE = 0.99999


class _Table(NamedTuple):
    """A draw passes a stop if it is no lower. The last stop is NaN, which none passes."""

    grid: Grid
    stops: Pointer
    #: For each cell, how many stops lie in earlier cells, and the first that does not.
    before: Pointer
    next_stops: Pointer


def count_draws(draws: Draws, n: int, edges: np.ndarray) -> np.ndarray:
    """The counts that `numpy.histogram` gives the first `n` draws."""
    grid, stops = _grid_for(edges, edges.size - 1, draws.loc, draws.scale), np.empty(edges.size + 1)
    # The last bin includes its right edge.
    stops[:-2], stops[-2], stops[-1] = edges[:-1], math.nextafter(edges[-1], math.inf), math.nan
    cells, blocks = int(grid[2]) + 2, -(-n // BLOCK)
    table = _Table(grid, stops, np.empty(cells, np.intp), np.empty(cells))
    clearance, tallies = _fill_table(table, cells, edges.size), rooms_for(blocks, stops.size)
    tallies.fill(0)
    _count.run(blocks, 1.2 * BLOCK, (draws, n, table, clearance), tallies)
    return np.add.reduce(tallies.view(np.int64)[:, 1 : edges.size])


@routine
def _grid_for(edges: Pointer, cells: int, loc: float, scale: float) -> Grid:
    """Cells that end just past each edge if the bins are equal, and else many small cells."""
    low, high = edges[0], edges[cells]
    equal, width = True, (high - low) / cells
    for k in range(cells):
        equal &= abs(edges[k + 1] - edges[k] - width) < 1e-6 * width
    if not equal:
        reach = FURTHEST_DRAW * scale
        low, high = max(low, loc - reach), min(high, loc + reach)
        cells = 4096 + 4 * cells
    width = max((high - low) / cells, 1e-300)
    return low - _NEARLY_ONE * width, 1 / width, cells + 1.0


@inlined
def _place(x: Lanes, grid: Grid) -> tuple[Lanes, Lanes]:
    """The cell, and how far into it. Their sum never falls as x rises, so counts are exact."""
    position = minimum(maximum((x - grid[0]) * grid[1], 0.0), grid[2])
    cell = like(position, np.int32(0))
    return cell, position - widen(cell)


@routine
def _fill_table(table: _Table, cells: int, edges: int) -> float:
    """Returns how far into any cell a draw can lie without passing one of its stops."""
    clearance, passed = 1.0, 0
    for cell in range(cells):
        table.before[cell], table.next_stops[cell] = passed, table.stops[passed]
        while passed < edges:
            own, depth = _place(splat(table.stops[passed], 1), table.grid)
            if only(own) > cell:
                break
            clearance, passed = min(clearance, only(depth)), passed + 1
    return clearance


@Kernel
def _count(
    room: Pointer,
    first: int,
    last: int,
    draws: Draws,
    n: int,
    table: _Table,
    clearance: float,
) -> None:
    """Add to the k-th integer in `room` the draws that pass k stops."""
    buffer, cells = stack(TILE_ROOM), stack(TILE_ROOM, np.int32(0))
    before, tally = table.before, recast(room, table.before)
    for start in range(first * BLOCK, min(last * BLOCK, n), TILE):
        count = min(TILE, n - start)
        tile = fetch(draws, start, count, buffer)
        deepest = splat(0.0, LANES)
        for i in range(0, count, LANES):
            found, depth = _place(load(tile, i, LANES), table.grid)
            store(cells, i, found)
            deepest = maximum(depth, deepest)
        if largest(deepest) < clearance:
            for i in range(count):
                tally[before[cells[i]]] += 1
            continue
        for i in range(count):
            cell = cells[i]
            passed = before[cell]
            if tile[i] >= table.next_stops[cell]:
                passed = _search(at(table.stops, 0), tile[i], passed, before[cell + 1])
            tally[passed] += 1


@subroutine
def _search(stops: Pointer, x: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if x >= stops[middle] else (low, middle)
    return low
