"""The search among the maxima of Firth's likelihood.

The penalty rewards leaving a far-out row uncertain. Each such row can thus hold a maximum of its
own, and the search lets go of rows that the fit holds and takes hold of others. All its tests are
on variances of log odds and on sums, which are the same for repeated rows, counts and weights.
"""

import math
from typing import Any

from ..._formulas.status import Status
from ..._jit.compile import inlined, subroutine
from ..._jit.memory import at
from .jeffreys import CERTAIN_ROWS, HELD_ROWS, is_doubtful, is_proved
from .linalg import dot, solve_lower, solve_upper
from .newton import newton
from .state import (
    BEST,
    CEILING,
    FAMILY,
    HEADER,
    LARGEST_OFFSET,
    OBJECTIVE,
    STEPS,
    TOTAL,
    Model,
    Solver,
    step,
)
from .steps import combine, leave_held
from .sweep import SURVEY, sweep

_MOST_ROUNDS = 20
_ROUGH, _ROUGH_STEPS = 1e-2, 40
_UNPENALISED = 4
# Other starts, as (detour, multiple, how much worse than the best a start may be to get a try).
# Detours 0 and 1 let go of a row, 2 and 3 take hold of one, and 4 leads to the unpenalised fit.
_STARTS = (
    (_UNPENALISED, 1.0, 5.0),
    (_UNPENALISED, 0.3, 1.0),
    (0, 12.0, 3.5),
    (0, 50.0, 8.0),
    (1, 12.0, 3.5),
    (2, 1.0, math.inf),
    (3, 1.0, math.inf),
)


@subroutine
def search(rows: Any, solver: Solver, tolerance: float, most_steps: int) -> Status:
    """`newton`, and then from other starts for as long as they do better."""
    status = newton(rows, solver, tolerance, most_steps, math.inf)
    for _ in range(_MOST_ROUNDS):
        if status != Status.OK or not _is_in_doubt(rows, solver):
            break
        steps, has_improved = solver.notes[STEPS], _try_other_starts(rows, solver)
        solver.notes[STEPS] = steps
        status = newton(rows, solver, tolerance, most_steps, math.inf)
        if not has_improved:
            solver.notes[STEPS] = steps
            break
    return status


@inlined
def finds_better(rows: Any, solver: Solver) -> bool:
    """After `newton`, whether another start does better. If so, `coef` is near its minimum."""
    return _is_in_doubt(rows, solver) and _try_other_starts(rows, solver)


@subroutine
def _is_in_doubt(rows: Any, solver: Solver) -> bool:
    if not solver.model.jeffreys or is_proved(solver):
        return False
    solver.notes[CEILING], solver.notes[FAMILY] = math.inf, HELD_ROWS
    sweep(rows, solver, SURVEY)
    return is_doubtful(solver.extra)


@subroutine
def _try_other_starts(rows: Any, solver: Solver) -> bool:
    """Leave `coef` at the first that does better, or where it was."""
    model, notes, least = solver.model, solver.notes, solver.notes[OBJECTIVE]
    tops, found = (solver.extra[HELD_ROWS], solver.extra[CERTAIN_ROWS]), 0
    for number in range(4):
        family = HELD_ROWS if number < 2 else CERTAIN_ROWS
        notes[CEILING] = solver.extra[family] if number % 2 else tops[number // 2]
        if notes[CEILING] > 0:
            notes[FAMILY], found = family, found | 1 << number
            sweep(rows, solver, SURVEY)
            _plan_detour(solver, number)
    combine(solver, solver.kept, solver.coef, 0.0, solver.coef)
    plain = Model(model.size, model.intercept, False, False, model.has_held)
    steps = notes[STEPS]
    newton(rows, Solver(solver.memory, plain), 1e-2, 25, math.inf)
    # A fit that is reached in so few steps has let go of no row.
    found |= (notes[STEPS] > steps + 4) << _UNPENALISED
    combine(
        solver, at(solver.detours, _UNPENALISED * solver.stride), solver.base, -1.0, solver.kept
    )
    for number, times, margin in _STARTS:
        if not found >> number & 1:
            continue
        combine(solver, solver.coef, solver.kept, times, at(solver.detours, number * solver.stride))
        # Among large offsets, a poor start says little about where it leads.
        worst = least + margin if notes[LARGEST_OFFSET] < 2 else math.inf
        status = newton(rows, solver, _ROUGH, _ROUGH_STEPS, worst)
        if status != Status.SINGULAR and notes[BEST] < least - 1e-7:
            combine(solver, solver.coef, solver.base, 0.0, solver.base)
            return True
    combine(solver, solver.coef, solver.kept, 0.0, solver.kept)
    return False


@step
def _plan_detour(solver: Solver, number: int) -> None:
    """The cheapest change of the coefficients that moves the surveyed row as it asks."""
    size, detour = solver.model.size, at(solver.detours, number * solver.stride)
    for j in range(size):
        detour[j], solver.spare[j] = solver.extra[HEADER + j] / solver.extra[TOTAL], 0.0
    solve_lower(solver.factor, solver.stride, 0, size, detour)
    whole = dot(detour, detour, size)
    leave_held(solver, detour, solver.spare)
    stretch = min(whole / dot(detour, detour, size), 100.0)
    for j in range(size):
        detour[j] *= stretch
    solve_upper(solver.factor, solver.stride, size, detour)
