"""The data of one regression, and what is found out about them before the solver starts."""

import math
from typing import NamedTuple

from ..._formulas.scaling import unit_for
from ..._jit.compile import inlined
from ..._jit.entry import routine
from ..._jit.lanes import LANES, Lanes, fma, splat
from ..._jit.memory import Pointer, at, load_until
from ..._jit.shuffles import total
from ..columns import Matrix
from ..sources import load_weights
from .state import STALE_STEP, STALE_TILE, Solver

#: The weight of successes and of failures, and the weighted sum of offsets.
Tally = tuple[float, float, float]
_ROWS_FOR_A_FRAME = 8


class Rows(NamedTuple):
    X: Matrix
    size: int
    y: Pointer
    weights: Pointer
    offsets: Pointer
    has_weights: bool
    has_offsets: bool


@inlined
def row_weights(rows: Rows, index: int, end: int) -> Lanes:
    if rows.has_weights:
        return load_until(rows.weights, index, end)
    return load_weights(None, index, end, splat(0.0, LANES))


@routine
def is_binary(y: Pointer, count: int) -> bool:
    """Whether all are 0 or 1."""
    others = splat(0.0, LANES)
    for i in range(0, count, LANES):
        value = load_until(y, i, count)
        others += abs(value * (1 - value))
    return total(others) == 0


@routine
def tally(rows: Rows) -> Tally:
    successes = failures = offsets = splat(0.0, LANES)
    for i in range(0, rows.size, LANES):
        y = load_until(rows.y, i, rows.size)
        weight = row_weights(rows, i, rows.size)
        if rows.has_offsets:
            offsets = fma(weight, load_until(rows.offsets, i, rows.size), offsets)
        successes, failures = fma(weight, y, successes), fma(weight, 1 - y, failures)
    return total(successes), total(failures), total(offsets)


@routine
def choose_frame(rows: Rows, solver: Solver) -> None:
    """Take units and centres from a few rows. `recentre` mends a centre that proves poor."""
    model = solver.model
    spacing = 1 + rows.size // _ROWS_FOR_A_FRAME
    solver.unit[0], solver.centre[0] = 1.0, 0.0
    for j in range(model.intercept, model.size):
        column = at(rows.X.memory, (j - model.intercept) * rows.X.column_stride)
        size = mean = 0.0
        i = seen = 0
        while i < rows.size:
            if not rows.has_weights or rows.weights[i] > 0:
                x = float(column[i * rows.X.row_stride])
                seen += 1
                size, mean = max(size, abs(x)), mean + (x / seen - mean / seen)
            i += spacing if size > 0 else 1
        size = max(size, math.sqrt(model.l2))
        solver.unit[j] = 1.0 if 1e-30 < size < 1e30 or size == 0 else unit_for(size)
        solver.centre[j] = mean * solver.unit[j] if model.intercept else 0.0
    solver.notes[STALE_TILE] = solver.notes[STALE_STEP] = True
