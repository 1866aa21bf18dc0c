"""Newton's method in four steps: derivatives, line search, solve, verdict.

Python runs it for a large regression, whose sweeps use all threads or a cluster. Compiled, it fits
a small one, alone, in a batch or in a study.
"""

import math
from typing import Any

from ..._formulas.binomial import STANDSTILL
from ..._formulas.status import Status
from ..._jit.compile import inlined, subroutine
from .basis import recentre, sharpen
from .linalg import cholesky, invert
from .state import AGAINST, BEST, LENGTH, MOVED, OBJECTIVE, STEPS, SUREST, WEAKEST, Solver
from .steps import add_jeffreys, add_ridge, advance, aim_further, forget_steps, solve
from .sweep import GRADIENT, HESSIAN, PENALTY, WHITENED, sweep

# Steps are measured by how far they move the rows' log odds, which have no unit.
TOLERANCE = 1e-9
MOST_STEPS = 1000
#: Below this share of a column, the rounding of the Hessian shows in the standard errors.
WEAK = 1e-6
# A full step that moves no row this far lowers the loss, and proves that the maximum exists.
_SHORT = 0.5
_LEAP = 1e5
# From this many coefficients on, a Hessian costs several gradients.
_DEAR_HESSIAN = 48
# Steps this short may be rounding, if they shrink no further.
_NOISE = 1e-6


@subroutine
def newton(rows: Any, solver: Solver, tolerance: float, most_steps: int, worst: float) -> Status:
    """Minimise from `solver.coef`, unless the objective there is above `worst`.

    The point that it leaves is one that it has checked.
    """
    model, notes = solver.model, solver.notes
    may_separate = not (model.jeffreys or model.has_ridge or model.has_held)
    is_full = was_regular = is_drifting = False
    shortest, stalls, retreats = math.inf, 0, 0
    forget_steps(solver)
    for count in range(most_steps):
        derivatives(rows, solver)
        if count == 0 and not notes[OBJECTIVE] < worst:
            return Status.NOT_FINITE
        if is_full and may_separate:
            is_drifting = _drifts(solver)
            if is_drifting and solver.sums[AGAINST] < STANDSTILL and _separates(rows, solver):
                return Status.SEPARATED if was_regular else Status.SINGULAR

        is_regular, moved = notes[WEAKEST] > 0, solver.sums[MOVED]
        lost_rank = not is_regular and (was_regular or model.jeffreys)
        if line_search(solver, lost_rank, retreats):
            is_full, retreats = False, retreats + 1
            continue
        retreats = 0
        if lost_rank:
            return Status.SEPARATED if is_drifting else Status.SINGULAR

        if model.jeffreys:
            sweep(rows, solver, PENALTY)
        solve(solver, moved < 4 * _SHORT)
        last_move = moved if is_full else math.inf
        is_full = not (count == 0 and aim_further(solver))
        advance(solver, 1.0, 1.0)
        notes[STEPS], was_regular = notes[STEPS] + 1, is_regular

        length = notes[LENGTH]
        stalls = stalls + 1 if shortest <= length < _NOISE else 0
        shortest = min(shortest, length)
        is_tiny = is_full and (length < tolerance or stalls > 2)
        if is_tiny and verdict(rows, solver, last_move, max(tolerance, length)):
            return Status.OK if is_regular else Status.SINGULAR
        is_convex = is_full and is_regular and not model.jeffreys
        if is_convex and model.size >= _DEAR_HESSIAN and tolerance < length**2 < 1e-2:
            _steps_with_old_hessian(rows, solver, tolerance)
    return Status.NOT_CONVERGED


@subroutine
def _steps_with_old_hessian(rows: Any, solver: Solver, tolerance: float) -> None:
    """After a short step, these often come so near that the next Hessian is the last."""
    for _ in range(4):
        last = solver.notes[LENGTH]
        sweep(rows, solver, GRADIENT)
        if not solver.sums[MOVED] < _SHORT:
            break
        add_ridge(solver, False)
        solve(solver, False)
        advance(solver, 1.0, 1.0)
        if 3 * solver.notes[LENGTH] ** 2 < tolerance * last:
            break


@subroutine
def derivatives(rows: Any, solver: Solver) -> None:
    """Sweep and factorise."""
    for attempt in range(24):
        sweep(rows, solver, HESSIAN)
        if attempt == 23 or not recentre(solver):
            break
    add_ridge(solver, True)
    solver.notes[WEAKEST] = cholesky(solver.factor, solver.stride, solver.model.size)
    if solver.model.jeffreys and solver.notes[WEAKEST] > 0:
        find_root(rows, solver)
        add_jeffreys(solver)


@subroutine
def find_root(rows: Any, solver: Solver) -> None:
    invert(solver.factor, solver.stride, solver.model.size, solver.root)
    if solver.notes[WEAKEST] < WEAK:
        sweep(rows, solver, WHITENED)
        sharpen(solver)
        invert(solver.factor, solver.stride, solver.model.size, solver.root)


@inlined
def line_search(solver: Solver, lost_rank: bool, retreats: int) -> bool:
    """Take back part of a step that went too far. Returns whether it did."""
    moved, best = solver.sums[MOVED], solver.notes[BEST]
    # Jeffreys' penalty is not convex, so only a tiny step is sure to lower the objective.
    sure = 1e-4 if solver.model.jeffreys else _SHORT
    is_lower = solver.notes[OBJECTIVE] <= best + 1e-14 * abs(best)
    if not moved > sure or (is_lower and not lost_rank):
        return False
    # A far-out row can make a step look wild that is only a little too long, so begin gently.
    advance(solver, max(1e-10, 0.25 ** (1 + retreats), min(0.5, 1 / math.sqrt(moved))), 1.0)
    return True


@inlined
def verdict(rows: Any, solver: Solver, last_move: float, length: float) -> bool:
    """Whether a step that is tiny on average moves no single row far, and so ends the fit.

    A row moves by at most the root of the decrement over its variance. Failing that bound, a short
    step before this one vouches for it, and failing that a sweep measures it.
    """
    decrement = (solver.notes[LENGTH] / solver.factor[0]) ** 2 if solver.factor[0] else math.inf
    if decrement < min(1e-11, 0.01 * (1 - solver.sums[SUREST])):
        return True
    if last_move < max(1e-5 if solver.model.jeffreys else 5e-3, min(1e3 * length, _SHORT)):
        return True
    sweep(rows, solver, GRADIENT)
    return solver.sums[MOVED] < min(100 * length, _SHORT)


@inlined
def _drifts(solver: Solver) -> bool:
    """Whether a long step harmed no row, or moved only rows that count for next to nothing."""
    is_harmless = solver.sums[AGAINST] < 100 * STANDSTILL or solver.notes[LENGTH] < 1e-3
    return solver.sums[MOVED] > _SHORT and is_harmless


@subroutine
def _separates(rows: Any, solver: Solver) -> bool:
    """Whether a step that harms no row is a separating direction.

    A leap along it removes the rows that it moves. If the others still fix every coefficient, the
    step was only shedding rows that lie far out.
    """
    advance(solver, 1.0, _LEAP)
    derivatives(rows, solver)
    advance(solver, 1.0, 1.0)
    if solver.notes[WEAKEST] == 0:
        return True
    derivatives(rows, solver)
    return False
