"""Choosing the solver's basis, mending it, and the way between it and the user's."""

import math

from ..._formulas.scaling import unit_for
from ..._jit.compile import inlined
from ..._jit.entry import routine
from ..._jit.lanes import LANES, Lanes, fma, maximum, splat, where
from ..._jit.memory import Pointer, at, load
from ..._jit.shuffles import largest, total
from .linalg import cholesky, dot
from .rows import Rows, weights_at
from .state import EMPTY, HEADER, POINTS, RAW, TILES, Model, Solver, step
from .tiles import HEIGHT, STRIDE, Tile, Tiles, fill, tile_at


@routine
def choose_basis(rows: Rows, tiles: Tiles, memory: Pointer, model: Model) -> None:
    """Take units and centres from the first tile in which a column is not zero.

    `recentre` mends a centre that proves poor.
    """
    solver = Solver(memory, model)
    for j in range(model.size):
        solver.unit[j], solver.centre[j], solver.spare[j] = 1.0, 0.0, 0.0
    unseen = model.size - model.intercept
    for first in range(0, rows.size, HEIGHT):
        if not (unseen or tiles.spacing):
            break
        count, tile = min(HEIGHT, rows.size - first), tile_at(tiles, first)
        fill(tile, rows, first, count, solver, False)
        for j in range(model.intercept, model.size if unseen else 0):
            if not solver.spare[j]:
                mean, low, high = column_summary(rows, first, count, tile, j, memory)
                if max(-low, high) > 0:
                    size, unseen = max(-low, high, math.sqrt(solver.ridge[j])), unseen - 1
                    solver.spare[j] = size
                    solver.unit[j] = 1.0 if 1e-30 < size < 1e30 else unit_for(size)
                    solver.centre[j] = min(max(mean, low), high) * solver.unit[j] * model.intercept
    solver.notes[TILES] = RAW


@inlined
def column_summary(
    rows: Rows, first: int, count: int, tile: Tile, j: int, kept: Pointer
) -> tuple[Lanes, Lanes, Lanes]:
    """The mean, least and greatest value among the rows that have weight."""
    sums = counts = splat(0.0, LANES)
    below = above = splat(-math.inf, LANES)
    for i in range(0, count, LANES):
        counted = weights_at(rows.weights, first + i, first + count) > 0
        x = load(tile.columns, j * STRIDE + i, LANES)
        sums = fma(where(counted, x, 0.0), 1 / HEIGHT, sums)  # cannot overflow
        counts += where(counted, 1 / HEIGHT, 0.0)
        below = where(counted, maximum(-x, below), below)
        above = where(counted, maximum(x, above), above)
    mean = total(sums, kept) / maximum(total(counts, kept), 1 / HEIGHT)
    return mean, -largest(below, kept), largest(above, kept)


@step
def recentre(solver: Solver) -> bool:
    """Centre on the weighted means if a column is mostly its mean. Returns whether any moved."""
    model, stride, hessian = solver.model, solver.stride, at(solver.sums, HEADER)
    if solver.ridge[0] > 0:
        return False  # the first coefficient is penalised, so it cannot absorb a shift
    needed = False
    for j in range(1, model.size):
        shift = (solver.centre[j] + hessian[j * stride] / hessian[0]) - solver.centre[j]
        solver.spare[j] = shift
        needed |= shift * hessian[j * stride] > 0.99 * hessian[j * stride + j]
    if needed:
        for j in range(1, model.size):
            solver.centre[j] += solver.spare[j]
            for point in range(0, POINTS * stride, stride):
                solver.coef[point] += solver.spare[j] * solver.coef[point + j]
        solver.notes[TILES] = EMPTY
    return needed


@inlined
def enter_basis(solver: Solver, coef: Pointer) -> None:
    """Turn the user's coefficients into the solver's."""
    for j in range(solver.model.size):
        coef[j] = coef[j] / solver.unit[j]
    coef[0] += dot(solver.centre, coef, solver.model.size)


@inlined
def users_coefficient(solver: Solver, coef: Pointer, j: int) -> Lanes:
    shift = dot(solver.centre, coef, solver.model.size if j == 0 else 0)
    return (coef[j] - shift) * solver.unit[j]


@step
def sharpen(solver: Solver) -> None:
    """Mend the factor with that of the whitened columns' Hessian, which is nearly the identity.

    Summing the Hessian squares the columns' condition number, and this takes the square back.
    """
    size, stride, second = solver.model.size, solver.stride, at(solver.extra, HEADER)
    for k in range(size if solver.model.has_ridge else 0):
        row, ridge = at(solver.root, k * stride), solver.ridge[k] * solver.unit[k] ** 2
        for i in range(k, size):
            for j in range(k, i + 1):
                second[i * stride + j] += ridge * row[i] * row[j]
    if cholesky(second, stride, size) > 0:
        for i in range(size):
            row = at(solver.factor, i * stride)
            for j in range(i):
                row[j] = row[j] / second[j * stride + j] + second[i * stride + j] / row[i]
                for k in range(j + 1, i):
                    row[j] += row[k] * second[k * stride + j]
            row[i] *= second[i * stride + i]
