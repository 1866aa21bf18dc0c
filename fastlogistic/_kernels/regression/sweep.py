"""The fused pass over a regression's rows."""

from typing import Any, NamedTuple

from ..._formulas import binomial
from ..._formulas.elementary import log_ratio
from ..._formulas.logistic import minus_log_complement, tail_beyond
from ..._jit.compile import by_type, inlined
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, fma, like, maximum, minimum, splat, where
from ..._jit.memory import Pointer, aligned, at, load, load_until, recast, store
from ..._jit.parts import Part, call
from ..._jit.shuffles import largest, surely_all, total
from ..sources import load_weights
from .jeffreys import add_penalty, survey
from .rows import Rows, weights_at
from .state import (
    AGAINST,
    EMPTY,
    HEADER,
    LOSS,
    MOVED,
    NULL_SHARE,
    OFFSET_SHARE,
    READY,
    SUREST,
    TILES,
    TOTAL,
    Model,
    Solver,
    is_side_by_side,
    sums_size,
)
from .tiles import HEIGHT, Tile, Tiles, add_gradient, add_hessian, fill, predictors, tile_at, whiten

#: What a sweep sums. The first two fill `solver.sums`, and the others need `solver.root`.
(
    HESSIAN,  # the loss, the gradient and the Hessian
    GRADIENT,  # the loss and the gradient
    PENALTY,  # the gradient of Jeffreys' penalty
    SURVEY,  # what `jeffreys.survey` finds
    WHITENED,  # the Hessian of the whitened columns
    VISIT,  # what the rows' visitor asks for
) = range(6)
# Narrower than usual, so that the sums stay in registers.
_STEP = 2 * WIDTH


@inlined
def length_of_sums(kind: int, solver: Solver) -> int:
    """Without a matrix, a vector follows the header."""
    has_matrix = kind == HESSIAN or kind >= WHITENED
    return sums_size(solver.model.size) if has_matrix else HEADER + solver.stride


class SmallRows(NamedTuple):
    """Rows that one thread sweeps, with its tiles."""

    rows: Rows
    tiles: Tiles


def sweep(rows: Any, solver: Solver, kind: int) -> None:
    """Fill `solver.sums` or `solver.extra`, at `solver.coef`."""
    sums = rows.sums(solver, kind)
    (solver.sums if kind <= GRADIENT else solver.extra)[: len(sums)] = sums


@by_type(sweep)
def _sweep_small(rows: Any, solver: Any, kind: Any) -> Any:
    def sweep_small(rows: SmallRows, solver: Solver, kind: int) -> None:
        own, sums = rows.rows, solver.sums if kind <= GRADIENT else solver.extra
        span = 0, own.size, HEIGHT
        call(own.sweep, (own, span, rows.tiles, solver.memory, solver.model, kind, sums))
        solver.notes[TILES] = EMPTY if kind >= WHITENED else READY

    return sweep_small


@Kernel
def sweep_parts(
    room: Pointer,
    first: int,
    last: int,
    rows: Rows,
    cuts: Pointer,
    spacing: int,
    memory: Pointer,
    model: Model,
    kind: int,
    partials: Pointer,
    length: int,
) -> None:
    """Sum the rows between each pair of cuts, a tile every `spacing` rows."""
    for part in range(first, last):
        span, sums = (cuts[part], cuts[part + 1], spacing), at(partials, part * length)
        call(rows.sweep, (rows, span, Tiles(aligned(room), 0, False), memory, model, kind, sums))


@Part
def sweep_span(
    rows: Rows, span: Any, tiles: Tiles, memory: Pointer, model: Model, kind: int, sums: Pointer
) -> None:
    solver, size = Solver(memory, model), model.size
    state = recast(memory, 0.0)[TILES] if tiles.spacing else EMPTY
    is_fresh = state != READY or kind <= GRADIENT or not tiles.keeps_rows
    for i in range(length_of_sums(kind, solver)):
        sums[i] = 0.0
    for first in range(span[0], span[1], span[2]):
        count, tile = min(HEIGHT, span[1] - first), tile_at(tiles, first)
        if state == EMPTY:
            fill(tile, rows, first, count, solver, kind != HESSIAN)
        if is_fresh:
            _predict(rows, first, count, tile, state != READY, solver)
        # Fits side by side have no line search, so a loss that is dear waits for the end.
        is_dear = is_side_by_side(memory) and rows.weights.is_given
        if kind == GRADIENT or (kind == HESSIAN and not is_dear):
            weigh(rows, first, count, tile, sums, True)
        elif is_fresh:
            weigh(rows, first, count, tile, sums, False)
        if kind >= PENALTY:
            whiten(tile, count, solver, kind >= WHITENED)
        wants_matrix = (kind == HESSIAN) | (kind == WHITENED)
        if kind == PENALTY:
            add_penalty(rows, first, count, tile, sums)
        elif kind == SURVEY:
            survey(rows, first, count, tile, solver, sums)
        elif kind == VISIT:
            wants_matrix = call(rows.visit, (rows, first, count, tile)) > 0
            for i in range(0, count, LANES):
                sums[TOTAL] += total(load(tile.spare, i, LANES), sums)
        if wants_matrix:
            ahead, upcoming = _next_to_read(rows, first, count, span[2], tiles, solver)
            add_hessian(tile, count, size, at(sums, HEADER), ahead, upcoming)
        elif kind <= SURVEY:
            add_gradient(tile, count, size, at(sums, HEADER))


@inlined
def _next_to_read(
    rows: Rows, first: int, count: int, spacing: int, tiles: Tiles, solver: Solver
) -> tuple[Pointer, int]:
    """The part of X to fetch while this tile is summed, and its bytes: the next tile's or fit's."""
    memory, itemsize, (row, _, fit), _ = rows.X
    width = solver.model.size - solver.model.intercept
    if not tiles.spacing:
        return at(memory, (first + spacing) * row * itemsize), (
            0 < row <= 2 * width
        ) * count * row * itemsize
    fits = WIDTH if is_side_by_side(solver.coef) else 1
    is_dense = fit * fits == rows.size * width
    return at(memory, (fit * fits + first * width) * itemsize), is_dense * count * width * itemsize


@inlined
def _predict(rows: Rows, first: int, count: int, tile: Tile, raw: bool, solver: Solver) -> None:
    for i in range(0, count, LANES):
        eta, change = predictors(tile, i, solver, raw)
        if rows.offsets.is_given:
            offset = load_until(rows.offsets.values, first + i, first + count)
            eta = fma(offset, solver.notes[OFFSET_SHARE], eta)
        if rows.weights.is_given or i + LANES > count:
            counted = weights_at(rows.weights, first + i, first + count) > 0
            eta, change = where(counted, eta, 0.0), where(counted, change, 0.0)
        store(tile.log_odds, i, eta)
        if not is_side_by_side(solver.coef):
            store(tile.spare, i, change)
    if raw and surely_all(like(solver.notes[NULL_SHARE], splat(0.0, WIDTH)) > 0):
        # At the null fit all rows are alike.
        rarer = tail_beyond(like(solver.coef[0], splat(0.0, WIDTH)))
        for i in range(0, count, LANES):
            store(tile.rarer, i, like(rarer, splat(0.0, LANES)))
    else:
        find_tails(tile, count)


@inlined
def find_tails(tile: Tile, count: int) -> None:
    # exp has a loop of its own, which is short enough for the CPU to overlap its steps.
    for i in range(0, count, LANES):
        store(tile.rarer, i, tail_beyond(load(tile.log_odds, i, LANES)))


@inlined
def weigh(rows: Rows, first: int, count: int, tile: Tile, sums: Pointer, with_loss: bool) -> None:
    """Set the tile's variances and residuals, and if asked add to the header of `sums`."""
    end, is_weighted = first + count, rows.weights.is_given
    loss = moved = against = shortfall = splat(0.0, _STEP)
    # Without weights, a sum of logs is one log of a product. The shortfall is 1 minus that.
    product = least = splat(1.0, _STEP)
    for i in range(0, -(-count // LANES) * LANES, _STEP):
        eta, rarer = load(tile.log_odds, i, _STEP), load(tile.rarer, i, _STEP)
        y = load_until(rows.y.values, first + i, end, _STEP)
        wrong, residual, variance = binomial.row_terms(eta, rarer, y)
        if with_loss and not is_side_by_side(sums):
            distance, setback = binomial.movement(eta, load(tile.spare, i, _STEP), y, wrong)
            moved, against = maximum(distance, moved), maximum(setback, against)
        if is_weighted:
            weight = load_until(rows.weights.values, first + i, end, _STEP)
            if with_loss:
                loss = fma(weight, minus_log_complement(rarer), loss)
            wrong, residual, variance = weight * wrong, weight * residual, weight * variance
            least = minimum(where(weight > 0, variance, 1.0), least)
        else:
            least = minimum(variance, least)
        if not is_weighted and i + _STEP > count:
            weight = load_weights(None, i, count, eta)
            residual, variance, rarer = weight * residual, weight * variance, weight * rarer
        store(tile.variances, i, variance)
        store(tile.residuals, i, residual)
        loss, shortfall = fma(wrong, abs(eta), loss), fma(rarer, product, shortfall)
        product *= 1 - rarer
    if with_loss:
        if not is_weighted:
            lost = where(shortfall < 0.5, (1 - product) - shortfall, 0.0)
            loss += log_ratio(like(1.0, product), product, lost)
        sums[LOSS] += total(loss, sums)
        sums[MOVED] = maximum(largest(moved, sums), sums[MOVED])
        sums[AGAINST] = maximum(largest(against, sums), sums[AGAINST])
        sums[SUREST] = maximum(largest(1 - least, sums), sums[SUREST])
