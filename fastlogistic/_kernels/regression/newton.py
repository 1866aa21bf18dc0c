"""Newton's method: derivatives, line search, solve, stop.

Python runs it for a large regression, whose sweeps use all threads or a cluster. Compiled, it fits
a small one, alone, in a batch or in a study.
"""

import math
from typing import Any

from ..._formulas.binomial import STANDSTILL
from ..._formulas.status import Status
from ..._jit.compile import subroutine
from .state import AGAINST, LEVERAGE, MOVED, Model, Solver, solver_in
from .steps import advance, aim_further, factorise, penalise, recentre, restart, solve
from .sweep import EVERYTHING, NO_HESSIAN, PENALTY, sweep

# Steps are measured by how far they move the rows' log odds, which have no unit.
TOLERANCE = 1e-9
MOST_STEPS = 500
# A full step that moves no row this far lowers the loss, and proves that the maximum exists.
_SHORT = 0.5
_LEAP = 1e5
_HIGH_LEVERAGE = 1 / 3
# From this many coefficients on, and steps this short, it pays to reuse a Hessian.
_DEAR_HESSIAN, _NEAR = 80, 0.3


@subroutine
def derivatives(rows: Any, solver: Solver) -> tuple[float, bool]:
    """Sweep and factorise. Returns the objective, and whether the Hessian is regular."""
    for attempt in range(24):
        sweep(rows, solver, EVERYTHING)
        if attempt == 23 or not recentre(solver):
            break
    return factorise(solver)


@subroutine
def _separates(rows: Any, solver: Solver) -> bool:
    """Whether a step that harms no row is a separating direction.

    A leap along it removes the rows that it moves. If the others still fix every coefficient, the
    step was only shedding rows that lie far out.
    """
    advance(solver, 1.0, _LEAP)
    _, regular = derivatives(rows, solver)
    advance(solver, 1.0, 1.0)
    return not regular


@subroutine
def _coast(rows: Any, solver: Solver, length: float, best: float, tolerance: float) -> float:
    """Take cheap steps with the old Hessian while they shrink fast. Returns the last objective.

    Only a fresh Hessian can end the fit, and so few steps cannot disguise a drift as convergence.
    """
    for _ in range(8):
        sweep(rows, solver, NO_HESSIAN)
        objective = penalise(solver, False)
        if solver.sums[MOVED] > _SHORT and not objective <= best:
            break
        best, shorter = objective, solve(solver, False)
        advance(solver, 1.0, 1.0)
        rate, length = shorter / length, shorter
        if not rate < 0.3 or rate * length < tolerance / 2:
            break
    return best


@subroutine
def newton(
    rows: Any, solver: Solver, tolerance: float, most_steps: int
) -> tuple[Status, int, float]:
    """Minimise from `solver.coef`, with `solver.step` zero. Returns status, steps and objective."""
    model = solver.model
    may_separate = not model.firth and model.l2 == 0 and model.held < 0
    may_coast = not model.firth and model.size >= _DEAR_HESSIAN
    # Firth's objective is not convex, so only a tiny step is sure to lower it.
    sure_descent = 1e-4 if model.firth else _SHORT
    best, steps = math.inf, 0
    full_step = was_regular = drifting = probed = False
    for _ in range(most_steps):
        objective, regular = derivatives(rows, solver)
        moved, against = solver.sums[MOVED], solver.sums[AGAINST]
        if steps == 0 and not math.isfinite(objective):
            return Status.NOT_FINITE, steps, objective

        # A long step that harms no row may be separation. The probe spoils the sums.
        if full_step and may_separate and not probed:
            drifting = moved > _SHORT and against < 100 * STANDSTILL
            if drifting and against < STANDSTILL:
                if _separates(rows, solver):
                    return (Status.SEPARATED if was_regular else Status.SINGULAR), steps, objective
                probed = True
                continue
        probed = False

        # Line search: take back part of a step that went too far.
        lost_rank = not regular and (was_regular or model.firth)
        if moved > sure_descent and (lost_rank or not objective <= best):
            advance(solver, max(1e-10, min(0.5, 1 / math.sqrt(moved))), 1.0)
            full_step = False
            continue
        if lost_rank:
            return (Status.SEPARATED if drifting else Status.SINGULAR), steps, objective

        # Solve, and step.
        if model.firth:
            sweep(rows, solver, PENALTY)
        length = solve(solver, moved < 4 * _SHORT)
        stretched = steps == 0 and aim_further(solver, length)
        advance(solver, 1.0, 1.0)
        best, steps, was_regular = objective, steps + 1, regular

        # Stop only after a full, short step, which proves that the maximum exists.
        settled = moved < 100 * tolerance or (length < tolerance and moved < _SHORT / 10)
        if full_step and settled:
            return (Status.OK if regular else Status.SINGULAR), steps, objective
        full_step = not stretched
        if may_coast and regular and tolerance < length < _NEAR:
            best = _coast(rows, solver, length, best, tolerance)
    return Status.NOT_CONVERGED, steps, best


@subroutine
def search(
    rows: Any, solver: Solver, tolerance: float, most_steps: int
) -> tuple[Status, int, float]:
    """`newton`, with a second start where Firth's objective may have several minima.

    The penalty rewards leaving a far-out row uncertain, which can trap the fit near zero. So if a
    row ends with a high leverage, approach from the side of the unpenalised fit too.
    """
    model = solver.model
    status, steps, objective = newton(rows, solver, tolerance, most_steps)
    if not (model.firth and status == Status.OK and solver.penalty[LEVERAGE] > _HIGH_LEVERAGE):
        return status, steps, objective
    restart(solver, solver.coef, solver.kept)
    unpenalised = Model(model.size, model.intercept, False, 0.0, model.held)
    newton(rows, solver_in(solver.memory, unpenalised), 1e-2, 20)
    restart(solver, solver.base, solver.coef)
    second = newton(rows, solver, tolerance, most_steps)
    if second[0] == Status.OK and second[2] < objective + 1e-9:
        return second[0], steps + second[1], second[2]
    restart(solver, solver.kept, solver.coef)
    status, _, objective = newton(rows, solver, tolerance, most_steps)
    return status, steps, objective
