"""One fit from start to end: what is asked, how it is solved, and the record that it leaves."""

import math
from typing import Any, NamedTuple

from numba import types

from ..._formulas.status import Status
from ..._jit.compile import generic, inlined, subroutine
from ..._jit.lanes import Lanes, sqrt, where
from ..._jit.memory import Pointer, at, load, store
from . import state
from .basis import enter_basis, users_coefficient
from .linalg import dot
from .maxima import search
from .newton import MOST_STEPS, find_root, newton
from .state import (
    FAILURES,
    HEADER,
    LARGEST_OFFSET,
    MEAN_OFFSET,
    NULL_SHARE,
    OFFSET_SHARE,
    SUCCESSES,
    TOTAL,
    Model,
    Solver,
    step,
)
from .steps import start
from .sweep import VISIT, sweep

#: A record holds these, the coefficients, their standard errors, and if asked two matrices: a root
#: of their covariance, and the one that a visitor summed. Field k of fit r is `records[k, r]`.
(CODE, ITERATIONS, MINIMUM, FINAL_LOSS, ONES, ZEROS, SCORE_STATISTIC, VISITED, COEFFICIENTS) = (
    range(9)
)


class Request(NamedTuple):
    """`ridges` and `starts` have a row for each coefficient, and are laid out like the records."""

    model: Model
    ridges: Pointer
    starts: Pointer
    has_starts: bool
    held: Pointer
    tolerance: float
    #: How many of the two matrices a record holds.
    matrices: int
    #: The distance between the fields of a record.
    spacing: int


@generic
def _get(memory: Any, index: Any, model: Any) -> Any:
    """One fit's number, or those of several, as `model` points to them."""
    if model.dtype == types.float64:
        return lambda memory, index, model: memory[index]
    count = model.dtype.count
    return lambda memory, index, model: load(memory, index, count)


@generic
def _put(memory: Any, index: Any, value: Any) -> Any:
    def one(memory: Pointer, index: int, value: float) -> None:
        memory[index] = value

    return (
        one if value == types.float64 else lambda memory, index, value: store(memory, index, value)
    )


@step
def take_request(solver: Solver, request: Request, fit: int) -> None:
    for j in range(state.POINTS * solver.stride):
        solver.coef[j] = 0.0
    for j in range(solver.model.size):
        solver.ridge[j], solver.held[j] = 0.0, request.held[j] if request.model.has_held else 0.0
        if request.model.has_ridge:
            solver.ridge[j] = _get(request.ridges, j * request.spacing + fit, solver.ridge)
    solver.notes[OFFSET_SHARE], solver.notes[state.STEPS] = 1.0, 0.0


@step
def take_start(solver: Solver, request: Request, fit: int) -> None:
    """This needs the tally and the basis. A start of NaN is none."""
    start(solver)
    if request.has_starts:
        for j in range(solver.model.size):
            solver.spare[j] = _get(request.starts, j * request.spacing + fit, solver.coef)
        enter_basis(solver, solver.spare)
        is_given = solver.spare[0] == solver.spare[0]
        for j in range(solver.model.size):
            solver.coef[j] = where(is_given, solver.spare[j], solver.coef[j])
        solver.notes[NULL_SHARE] = where(is_given, 0.0, solver.notes[NULL_SHARE])


@inlined
def obstacle(solver: Solver) -> Status:
    """What the tally alone says against a fit."""
    model, notes = solver.model, solver.notes
    if notes[SUCCESSES] + notes[FAILURES] == 0:
        return Status.DEGENERATE
    if not math.isfinite(notes[SUCCESSES] + notes[FAILURES] + notes[MEAN_OFFSET]):
        return Status.NOT_FINITE
    is_one_class = min(notes[SUCCESSES], notes[FAILURES]) == 0
    return (
        Status.DEGENERATE if is_one_class and model.intercept and not model.jeffreys else Status.OK
    )


@subroutine
def minimise(rows: Any, solver: Solver, tolerance: float, is_cold: bool) -> Status:
    """A start that was given may be to blame for a failure, and so may large offsets."""
    status, notes = search(rows, solver, tolerance, MOST_STEPS), solver.notes
    if status == Status.OK or solver.model.has_held or (is_cold and notes[LARGEST_OFFSET] < 4):
        return status
    # Offsets can leave too few rows uncertain to fix a step, so they come in by doubling. They
    # have no bearing on whether the maximum exists.
    notes[OFFSET_SHARE] = min(1.0, math.ldexp(1.0, 1 - math.frexp(notes[LARGEST_OFFSET])[1]))
    start(solver)
    while notes[OFFSET_SHARE] < 1:
        status = newton(rows, solver, 1e-3, MOST_STEPS, math.inf)
        if status != Status.OK:
            return status
        notes[OFFSET_SHARE] *= 2
        for j in range(solver.model.size):
            solver.coef[j] *= 2
    return search(rows, solver, tolerance, MOST_STEPS)


@inlined
def conclude(
    rows: Any, solver: Solver, status: Status, request: Request, visits: bool, record: Pointer
) -> None:
    if status == Status.OK:
        if not solver.model.jeffreys:
            find_root(rows, solver)
        if visits:
            sweep(rows, solver, VISIT)
    write_record(solver, float(status.value), request, visits, record)


@step
def write_record(
    solver: Solver, code: Lanes, request: Request, visits: bool, record: Pointer
) -> None:
    """Give the result in the user's basis. This spoils `root`."""
    size, stride, root, notes = solver.model.size, solver.stride, solver.root, solver.notes
    spacing, blank = request.spacing, where(code > 0, math.nan, 0.0)
    _put(record, CODE * spacing, code)
    _put(record, ITERATIONS * spacing, notes[state.STEPS])
    _put(record, ONES * spacing, notes[SUCCESSES])
    _put(record, ZEROS * spacing, notes[FAILURES])
    _put(record, MINIMUM * spacing, notes[state.OBJECTIVE] + blank)
    _put(record, FINAL_LOSS * spacing, solver.sums[state.LOSS] + blank)
    _put(record, SCORE_STATISTIC * spacing, notes[state.SCORE] + blank)
    _put(record, VISITED * spacing, solver.extra[TOTAL] + blank if visits else blank)
    for j in range(size - 1, -1, -1):
        row, unit = at(root, j * stride), solver.unit[j] + blank
        _put(
            record, (COEFFICIENTS + j) * spacing, users_coefficient(solver, solver.coef, j) + blank
        )
        _put(record, (COEFFICIENTS + size + j) * spacing, sqrt(dot(row, row, size)) * unit)
        for k in range(j, size if j else 0):
            root[k] -= solver.centre[j] * row[k]
        matrices = at(record, (COEFFICIENTS + (2 + j) * size) * spacing)
        for k in range(size if request.matrices else 0):
            _put(matrices, k * spacing, row[k] * unit)
        for k in range(size if request.matrices > 1 else 0):
            summed = solver.extra[HEADER + max(j, k) * stride + min(j, k)]
            _put(matrices, (size * size + k) * spacing, summed + blank)
