"""The fused pass over a regression's rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._formulas import binomial
from ..._formulas.logistic import minus_log_complement, tail_beyond
from ..._jit.compile import by_type, inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, fma, maximum, splat, where
from ..._jit.memory import Pointer, aligned, at, load, load_until, row_of, store
from ..._jit.shuffles import largest, product, total
from ..sources import load_weights
from . import tiles
from .rows import Rows, row_weights
from .state import (
    AGAINST,
    HEADER,
    LOSS,
    MOVED,
    STALE_TILE,
    Model,
    Solver,
    solver_in,
    sums_size,
)
from .tiles import HEIGHT, Tile

#: What a sweep sums: loss, gradient and Hessian; the first two; or the gradient of Firth's penalty.
EVERYTHING, NO_HESSIAN, PENALTY = range(3)
# Narrower than usual, so that four sums stay in registers.
_STEP = 2 * WIDTH


@inlined
def length_of_sums(kind: int, solver: Solver) -> int:
    """Without the Hessian, the gradient follows the header."""
    return sums_size(solver.model.size) if kind == EVERYTHING else HEADER + solver.stride


class SmallRows(NamedTuple):
    """Rows that one thread sweeps, with its tile."""

    rows: Rows
    tile: Tile


def sweep(rows: Any, solver: Solver, kind: int) -> None:
    """Fill `solver.sums`, or `solver.penalty`, at `solver.coef`."""
    sums = rows.sums(solver, kind)
    (solver.penalty if kind == PENALTY else solver.sums)[: len(sums)] = sums


@by_type(sweep)
def _sweep_small(rows: Any, solver: Any, kind: Any) -> Any:
    def sweep_small(rows: SmallRows, solver: Solver, kind: int) -> None:
        n = rows.rows.size
        # A single tile stays as it is from one sweep to the next.
        raw = n > HEIGHT or solver.notes[STALE_TILE] > 0
        solver.notes[STALE_TILE] = False
        sums = solver.penalty if kind == PENALTY else solver.sums
        _sweep_range(rows.rows, (0, n, HEIGHT), rows.tile, raw, solver, kind, sums)

    return sweep_small


@Kernel
def sweep_parts(
    worker: int,
    first: int,
    last: int,
    rows: Rows,
    cuts: np.ndarray,
    spacing: int,
    memory: np.ndarray,
    model: Model,
    kind: int,
    room: np.ndarray,
    partials: np.ndarray,
) -> None:
    """Sum the rows between each pair of cuts, a tile every `spacing` rows."""
    tile, solver = tiles.tile_in(aligned(row_of(room, worker))), solver_in(memory, model)
    for part in range(first, last):
        span = (cuts[part], cuts[part + 1], spacing)
        _sweep_range(rows, span, tile, True, solver, kind, row_of(partials, part))


@subroutine
def _sweep_range(
    rows: Rows,
    span: tuple[int, int, int],
    tile: Tile,
    raw: bool,
    solver: Solver,
    kind: int,
    sums: Pointer,
) -> None:
    X, size = rows.X, solver.model.size
    for i in range(length_of_sums(kind, solver)):
        sums[i] = 0.0
    for first in range(span[0], span[1], span[2]):
        count = min(HEIGHT, span[1] - first)
        if raw:
            tiles.fill(tile, X, first, count, size, solver.model.intercept, kind != EVERYTHING)
        loss = moved = against = 0.0
        if raw or kind != PENALTY:
            loss, moved, against = _weigh(rows, first, count, tile, raw, solver)
        if kind == PENALTY:
            moved = _lever(count, tile, solver)
        sums[LOSS] += loss
        sums[MOVED], sums[AGAINST] = max(sums[MOVED], moved), max(sums[AGAINST], against)
        if kind == EVERYTHING:
            ahead = at(X.memory, (first + span[2]) * X.row_stride)
            upcoming = count * X.row_stride if raw and 0 < X.row_stride < 2 * size else 0
            tiles.add_hessian(tile, count, size, at(sums, HEADER), ahead, upcoming)
        else:
            tiles.add_gradient(tile, count, size, at(sums, HEADER))


@inlined
def _lever(count: int, tile: Tile, solver: Solver) -> float:
    """Turn a weighed tile's residuals into those of Firth's penalty. Returns the top leverage."""
    highest = splat(0.0, LANES)
    for i in range(0, count, LANES):
        leverage = load_until(tile.variances, i, count) * tiles.leverages(tile, i, solver)
        lean = binomial.lean(load(tile.log_odds, i, LANES), load(tile.rarer, i, LANES))
        store(tile.residuals, i, leverage * lean)
        highest = maximum(leverage, highest)
    return largest(highest)


@inlined
def _weigh(
    rows: Rows, first: int, count: int, tile: Tile, raw: bool, solver: Solver
) -> tuple[float, float, float]:
    """Set the tile's vectors, and return its part of the header."""
    changes, end = tile.weighted, first + count
    for i in range(0, count, LANES):
        eta, change = tiles.predictors(tile, i, solver, raw)
        if rows.has_offsets:
            eta += load_until(rows.offsets, first + i, end)
        if rows.has_weights or i + LANES > count:
            counted = row_weights(rows, first + i, end) > 0
            eta, change = where(counted, eta, 0.0), where(counted, change, 0.0)
        store(tile.log_odds, i, eta)
        store(changes, i, change)
    # exp has a loop of its own, which is short enough for the CPU to overlap its steps.
    for i in range(0, count, LANES):
        store(tile.rarer, i, tail_beyond(load(tile.log_odds, i, LANES)))

    loss = moved = against = splat(0.0, _STEP)
    # Without weights, a sum of logs is one log of a product.
    factors = splat(1.0, _STEP)
    for i in range(0, count, _STEP):
        eta, rarer = load(tile.log_odds, i, _STEP), load(tile.rarer, i, _STEP)
        y = load_until(rows.y, first + i, end, _STEP)
        wrong, residual, variance = binomial.row_terms(eta, rarer, y)
        distance, setback = binomial.movement(eta, load(changes, i, _STEP), y, wrong)
        moved, against = maximum(distance, moved), maximum(setback, against)
        likelier = 1 - rarer
        if rows.has_weights:
            weight = load_until(rows.weights, first + i, end, _STEP)
            loss = fma(weight, minus_log_complement(rarer), loss)
            wrong, residual, variance = weight * wrong, weight * residual, weight * variance
        elif i + _STEP > count:
            weight = load_weights(None, i, count, eta)
            residual, variance = weight * residual, weight * variance
            likelier = where(weight > 0, likelier, 1.0)
        store(tile.variances, i, variance)
        store(tile.residuals, i, residual)
        loss, factors = fma(wrong, abs(eta), loss), factors * likelier
    logs = 0.0 if rows.has_weights else math.log(product(factors))
    return total(loss) - logs, largest(moved), largest(against)
