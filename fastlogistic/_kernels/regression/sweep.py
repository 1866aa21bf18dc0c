"""The fused pass over a regression's rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._formulas import binomial
from ..._formulas.elementary import exp_negative, log1p
from ..._jit.compile import by_type, inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, fma, maximum, splat, where
from ..._jit.memory import Pointer, aligned, at, load, load_until, row_of, store
from ..._jit.shuffles import largest, product, total
from . import tiles
from .state import (
    AGAINST,
    HEADER,
    LOSS,
    MOVED,
    Model,
    Rows,
    Solver,
    row_weights,
    solver_in,
    sums_size,
)
from .tiles import HEIGHT, Tile

#: What a sweep sums: loss, gradient and Hessian; the first two; or the gradient of Firth's penalty.
EVERYTHING, NO_HESSIAN, PENALTY = range(3)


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
        raw = n > HEIGHT or solver.reframed[0] > 0
        solver.reframed[0] = 0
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
    height: int,
    memory: np.ndarray,
    model: Model,
    kind: int,
    room: np.ndarray,
    partials: np.ndarray,
) -> None:
    """Sum the rows between each pair of cuts, a tile of `height` every `spacing` rows."""
    tile, solver = tiles.tile_in(aligned(row_of(room, worker)), height), solver_in(memory, model)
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
    size = solver.model.size
    for i in range(length_of_sums(kind, solver)):
        sums[i] = 0.0
    for first in range(span[0], span[1], span[2]):
        count = min(tile.stride - 8, span[1] - first)
        if raw:
            tiles.fill(tile, rows, first, count, solver.model, kind != EVERYTHING)
        loss = moved = against = 0.0
        if raw or kind != PENALTY:
            loss, moved, against = _weigh(rows, first, count, tile, raw, solver)
        if kind == PENALTY:
            moved = _lever(count, tile, solver)
        sums[LOSS] += loss
        sums[MOVED], sums[AGAINST] = max(sums[MOVED], moved), max(sums[AGAINST], against)
        if kind == EVERYTHING:
            ahead = at(rows.memory, (first + span[2]) * rows.row_stride)
            upcoming = count * rows.row_stride if raw and 0 < rows.row_stride < 2 * size else 0
            tiles.add_hessian(tile, count, size, at(sums, HEADER), ahead, upcoming)
        else:
            tiles.add_gradient(tile, count, size, at(sums, HEADER))


@inlined
def _lever(count: int, tile: Tile, solver: Solver) -> float:
    """Turn a weighed tile's residuals into those of Firth's penalty. Returns the top leverage."""
    highest = splat(0.0, LANES)
    for i in range(0, count, LANES):
        leverage = load(tile.variances, i, LANES) * tiles.leverages(tile, i, solver)
        store(tile.residuals, i, leverage * load(tile.leans, i, LANES))
        highest = maximum(leverage, highest)
    return largest(highest)


@inlined
def _weigh(
    rows: Rows, first: int, count: int, tile: Tile, raw: bool, solver: Solver
) -> tuple[float, float, float]:
    """Set the tile's variances and residuals, and return its part of the header."""
    # exp has a loop of its own, which is short enough for the CPU to overlap its steps.
    etas, changes = tile.weighted, at(tile.weighted, tile.stride)
    weights, decays = at(changes, tile.stride), at(changes, 2 * tile.stride)
    for i in range(0, count, LANES):
        eta, change = tiles.predictors(tile, i, solver, raw)
        if rows.has_offsets:
            eta += load_until(at(rows.offsets, first), i, count)
        weight = row_weights(rows, first + i, first + count)
        store(weights, i, weight)
        store(etas, i, where(weight > 0, eta, 0.0))
        store(changes, i, where(weight > 0, change, 0.0))
    for i in range(0, count, LANES):
        store(decays, i, exp_negative(abs(load(etas, i, LANES))))

    loss = moved = against = splat(0.0, LANES)
    factors = splat(1.0, LANES)
    for i in range(0, count, LANES):
        eta, e, weight = load(etas, i, LANES), load(decays, i, LANES), load(weights, i, LANES)
        y = load_until(at(rows.y, first), i, count)
        wrong, residual, lean, variance = binomial.row_terms(eta, e, y)
        store(tile.variances, i, weight * variance)
        store(tile.leans, i, lean)
        store(tile.residuals, i, weight * residual)
        loss = fma(weight * wrong, abs(eta), loss)
        if rows.has_weights:
            loss = fma(weight, log1p(e), loss)
        else:
            factors = fma(factors, weight * e, factors)
        distance, setback = binomial.movement(eta, load(changes, i, LANES), y, wrong)
        moved, against = maximum(distance, moved), maximum(setback, against)
    return total(loss) + math.log(product(factors)), largest(moved), largest(against)
