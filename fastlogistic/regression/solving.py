"""Runs the solver: on one thread for a small regression, with shared sweeps for a large one.

The choice depends on the problem's size alone, so results do not depend on the thread count.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._jit.arrays import stride_of
from .._jit.kernel import scratch
from .._kernels.regression import small, steps
from .._kernels.regression.newton import MOST_STEPS, search
from .._kernels.regression.rows import Tally, choose_frame, tally
from .._kernels.regression.state import (
    AGAINST,
    HEADER,
    LOSS,
    MOVED,
    Model,
    Solver,
    solver_in,
    solver_size,
    sums_size,
)
from .._kernels.regression.sweep import EVERYTHING, NO_HESSIAN, length_of_sums, sweep_parts
from .._kernels.regression.tiles import HEIGHT, STRIDE, tile_in, tile_size
from .inputs import Data

_WORTH_SHARING = 1_500_000  # nanoseconds of one thread's work on a fit
# The last step's length. Coefficients are then right to its square, and standard errors to it.
_TOLERANCE = 1e-7
# From this many coefficients on, BLAS forms the Hessian as fast as our own sweep does.
_WIDE = 1200
_BLAS_TILES = 4
_PARTS_AT_ONCE = 64
_THINNING = 12


def is_large(n: int, model: Model) -> bool:
    return small.cost_of_fit(n, model) > _WORTH_SHARING


def solve(data: Data, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """One fit's record, and the memory of its solver."""
    if is_large(len(data.X), model):
        return solve_large(SharedRows(data), model)
    records = np.empty((1, small.record_size(model)))
    room = scratch(1, small.room_size(model.size))
    small.fit_batch.run(1, 1.0, (small.Batch(data.rows(), 0), model, room, records))
    return records[0], room[0]


def solve_batch(data: Data, model: Model, records: np.ndarray) -> None:
    """Fill a record for each row of y. X is one matrix or a stack."""
    reps, n = data.y.shape
    stacked = data.X.ndim == 3
    if is_large(n, model):
        for rep in range(reps):
            records[rep] = solve(
                replace(data, X=data.X[rep] if stacked else data.X, y=data.y[rep]), model
            )[0]
        return
    batch = small.Batch(data.rows(), stride_of(data.X, 0) if stacked else 0)
    room = scratch(reps, small.room_size(model.size))
    small.fit_batch.run(reps, small.cost_of_fit(n, model), (batch, model, room, records))


def solve_large(rows: Any, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """As `solve`, for `SharedRows` or rows with the same methods."""
    solver = new_solver(model)
    record = np.full(small.record_size(model), math.nan)
    status, record[small.STEPS], objective = minimise(rows, solver)
    record[small.STATUS] = status
    record[small.SUCCESSES], record[small.FAILURES], _ = rows.tally
    if status == Status.OK:
        record[small.OBJECTIVE], record[small.FINAL_LOSS] = objective, solver.sums[LOSS]
        steps.finish(solver, *small.coef_and_se(record, model))
    return record, solver.memory


def new_solver(model: Model) -> Solver:
    return solver_in(np.zeros(solver_size(model.size)), model)


def minimise(rows: Any, solver: Solver, tolerance: float = _TOLERANCE) -> tuple[Status, int, float]:
    """Newton's method, started from the fit of a fraction of the rows where that exists."""
    if status := steps.start(solver, rows.tally):
        return Status(status), 0, math.nan
    rough = tolerance > _TOLERANCE
    if fewer := rows.thinned(solver.model):
        model = solver.model._replace(l2=solver.model.l2 / _THINNING)
        if minimise(fewer, solver._replace(model=model), 1e-2)[0] == Status.OK:
            steps.restart(solver, solver.coef, solver.coef)
            outcome = search(rows, solver, tolerance, 30)
            if outcome[0] in (Status.OK, Status.SEPARATED) or rough:
                return outcome
        steps.start(solver, rows.tally)
    rows.choose_frame(solver)
    return search(rows, solver, tolerance, 12 if rough else MOST_STEPS)


@np.errstate(all="ignore")
def merge_sums(parts: np.ndarray) -> np.ndarray:
    merged = parts.sum(axis=0)
    merged[MOVED : AGAINST + 1] = parts[:, MOVED : AGAINST + 1].max(axis=0)
    return merged


class SharedRows:
    """Rows in memory that all threads sweep together, or every `spacing`-th tile of them."""

    def __init__(self, data: Data, spacing: int = 1, known: Tally | None = None) -> None:
        self._data, self._rows, self._spacing = data, data.rows(), spacing
        self.tally = known or tally(self._rows)

    def choose_frame(self, solver: Solver) -> None:
        choose_frame(self._rows, solver)

    def thinned(self, model: Model) -> "SharedRows | None":
        spacing = self._spacing * _THINNING
        successes, failures, _ = self.tally
        rarer = min(successes, failures) / (successes + failures)
        enough = self._rows.size / spacing * rarer > max(300, 4 * model.size)
        return SharedRows(self._data, spacing, self.tally) if enough else None

    def sums(self, solver: Solver, kind: int) -> np.ndarray:
        size = solver.model.size
        if size >= _WIDE and kind == EVERYTHING:
            return self._sums_by_blas(solver)
        spacing = HEIGHT * self._spacing
        tiles = -(-self._rows.size // spacing)
        # Parts are long enough to dwarf their partial sums, and short enough for Ctrl-C.
        parts = min(_PARTS_AT_ONCE, 1 << max(1, (tiles * 8 // max(size, 32)).bit_length() - 1))
        cost = tiles * HEIGHT * (2 + size * (0.5 + size / 80))
        rounds = 1 + int(cost / parts / 2e7)
        cuts = np.minimum(
            np.arange(rounds * parts + 1) * tiles // (rounds * parts) * spacing, self._rows.size
        )
        room = scratch(parts, tile_size(size))
        partials = np.zeros((parts + 1, length_of_sums(kind, solver)))
        for first in range(0, rounds * parts, parts):
            task = self._rows, cuts[first:], spacing, solver.memory, solver.model, kind
            sweep_parts.run(parts, cost / parts / rounds, (*task, room, partials))
            partials[parts] = merge_sums(partials)
        return partials[parts]

    @np.errstate(all="ignore")
    def _sums_by_blas(self, solver: Solver) -> np.ndarray:
        """One thread prepares the tiles, so that only the threads of BLAS are ever busy."""
        size, n, spacing = solver.model.size, self._rows.size, HEIGHT * self._spacing
        room = np.empty(tile_size(size))
        room = room[-room.ctypes.data % 64 // 8 :]
        tile = tile_in(room)
        columns = tile.columns[: size * STRIDE].reshape(size, -1)
        partials = np.zeros((2, length_of_sums(NO_HESSIAN, solver)))
        sums, scaled = np.zeros(sums_size(size)), np.empty((size, _BLAS_TILES * HEIGHT))
        matrix, filled = sums[HEADER:].reshape(solver.stride, -1), 0
        for first in range(0, n, spacing):
            count = min(HEIGHT, n - first)
            task = self._rows, np.array([first, first + count]), spacing, solver.memory
            sweep_parts.run(1, 1.0, (*task, solver.model, NO_HESSIAN, room[None], partials))
            partials[1] = merge_sums(partials)
            roots = np.sqrt(tile.variances[:count])
            np.multiply(columns[:, :count], roots, out=scaled[:, filled : filled + count])
            filled += count
            if filled == scaled.shape[1] or first + spacing >= n:
                matrix[:size, :size] += scaled[:, :filled] @ scaled[:, :filled].T
                filled = 0
        sums[:HEADER], matrix[size] = partials[1, :HEADER], partials[1, HEADER:]
        return sums
