"""The solver's work on vectors and matrices. Python and compiled code call the same routines."""

import math

from ..._formulas.status import Status
from ..._jit.compile import subroutine
from ..._jit.entry import routine
from ..._jit.memory import Pointer, at
from .linalg import cholesky, dot, invert, solve_lower, solve_upper
from .rows import Tally
from .state import (
    HEADER,
    LEVERAGE,
    LOSS,
    NULL_SHARE,
    STALE_STEP,
    STALE_TILE,
    Solver,
)


@routine
def start(solver: Solver, counts: Tally) -> int:
    """Set the coefficients to those of the intercept alone, or say why there can be no fit."""
    successes, failures, offsets = counts
    model, weight = solver.model, successes + failures
    for j in range(solver.stride):
        solver.coef[j] = solver.base[j] = solver.step[j] = 0.0
    solver.notes[NULL_SHARE] = successes / weight if model.intercept and offsets == 0 else 0.0
    if not math.isfinite(weight + offsets):
        return Status.NOT_FINITE.value
    if weight == 0 or (successes * failures == 0 and model.intercept and not model.firth):
        return Status.DEGENERATE.value
    if model.intercept:
        prior = 0.0 if successes * failures > 0 else 0.5
        solver.coef[0] = math.log((successes + prior) / (failures + prior)) - offsets / weight
    return Status.OK.value


@routine
def recentre(solver: Solver) -> bool:
    """Centre on the weighted means if a column is mostly its mean. Returns whether any moved."""
    model, stride, hessian = solver.model, solver.stride, at(solver.sums, HEADER)
    if model.l2 > 0 and not model.intercept:
        return False  # the first coefficient is penalised, so it cannot absorb a shift
    needed = False
    for j in range(1, model.size):
        shift = solver.spare[j] = (
            solver.centre[j] + hessian[j * stride] / hessian[0]
        ) - solver.centre[j]
        needed |= shift * hessian[j * stride] > 0.99 * hessian[j * stride + j]
    if needed:
        for j in range(1, model.size):
            solver.centre[j] += solver.spare[j]
            for vector in (solver.coef, solver.base, solver.step, solver.kept):
                vector[0] += solver.spare[j] * vector[j]
        solver.notes[STALE_TILE] = solver.notes[STALE_STEP] = True
    return needed


@routine
def penalise(solver: Solver, with_hessian: bool) -> float:
    """Add the L2 penalty to what a sweep found. Returns the objective."""
    model, stride, hessian = solver.model, solver.stride, at(solver.sums, HEADER)
    objective, gradient = solver.sums[LOSS], at(hessian, model.size * stride if with_hessian else 0)
    for i in range(model.size):
        solver.gradient[i] = gradient[i]
        if model.l2 > 0 and i >= model.intercept:
            ridge = model.l2 * solver.unit[i] * solver.unit[i]
            hessian[i * stride + i] += ridge if with_hessian else 0.0
            solver.gradient[i] -= ridge * solver.coef[i]
            objective += ridge * solver.coef[i] ** 2 / 2
        if not hessian[i * stride + i] < math.inf:
            objective = math.nan
    return objective


@routine
def factorise(solver: Solver) -> tuple[float, bool]:
    """Factor the Hessian. Returns the objective, and whether the Hessian is regular."""
    model, stride, hessian = solver.model, solver.stride, at(solver.sums, HEADER)
    objective = penalise(solver, True)
    for i in range(model.size):
        for j in range(i + 1):
            solver.factor[i * stride + j] = hessian[i * stride + j]
    regular = cholesky(at(solver.factor, 0), stride, model.size)
    if model.firth and regular:
        invert(at(solver.factor, 0), stride, model.size, at(solver.root, 0))
        for i in range(model.size):
            objective += math.log(solver.factor[i * stride + i] * solver.unit[i])
    return objective, regular


@subroutine
def _add_penalty_curvature(solver: Solver, learn: bool) -> None:
    """Refactor with the curvature of Firth's penalty, learnt by symmetric rank-one updates.

    Without it, convergence is linear, and slowest where the data are separated.
    """
    size, stride, hessian = solver.model.size, solver.stride, at(solver.sums, HEADER)
    miss, along = solver.spare, 0.0
    if learn:
        for i in range(size):
            expected = dot(at(solver.curvature, i * stride), solver.step, size)
            miss[i] = solver.last_pull[i] - solver.pull[i] - expected
        along = dot(miss, solver.step, size)
    gain = 1 / along if along != 0 else 0.0
    for attempt in range(2):
        for i in range(size):
            for j in range(size):
                place = i * stride + j
                learnt = solver.curvature[place] + gain * miss[i] * miss[j]
                solver.curvature[place] = learnt if learn and attempt == 0 else 0.0
                solver.factor[place] = hessian[place] + solver.curvature[place]
        if cholesky(at(solver.factor, 0), stride, size):
            return


@routine
def solve(solver: Solver, short_step: bool) -> float:
    """Set `step` to Newton's. Returns its root mean square change of the log odds."""
    model, stride = solver.model, solver.stride
    factor, step, normal = at(solver.factor, 0), at(solver.step, 0), at(solver.spare, 0)
    if model.firth:
        _add_penalty_curvature(solver, short_step and not solver.notes[STALE_STEP])
        solver.notes[STALE_STEP] = False
    for j in range(model.size):
        solver.base[j], solver.last_pull[j] = solver.coef[j], solver.pull[j]
        step[j] = solver.gradient[j] + (solver.pull[j] if model.firth else 0.0)
    solve_lower(factor, stride, model.size, step)
    if model.held >= 0:
        for j in range(model.size):
            normal[j] = (j == model.held) - (solver.centre[j] if model.held == 0 else 0.0)
        solve_lower(factor, stride, model.size, normal)
        forbidden = dot(normal, step, model.size) / max(dot(normal, normal, model.size), 1e-300)
        for j in range(model.size):
            step[j] -= forbidden * normal[j]
    decrement = dot(step, step, model.size)
    solve_upper(factor, stride, model.size, step)
    if model.held >= 0:
        # With a nearly singular Hessian, rounding would let the held coefficient drift.
        step[model.held] = 0.0
        if model.held == 0:
            step[0] = dot(solver.centre, step, model.size)
    return math.sqrt(decrement) * factor[0]


@routine
def aim_further(solver: Solver, length: float) -> bool:
    """Turn the first step from zero slopes into Fisher's discriminant. Returns whether it did.

    That is where normal columns have their maximum, and Newton's step falls short of it.
    """
    share, solver.notes[NULL_SHARE] = solver.notes[NULL_SHARE], 0.0
    explained = length * length * share * (1 - share)
    # Rows far out give Firth's objective several minima, and a longer step could pass the nearest.
    far_out = solver.model.firth and solver.penalty[LEVERAGE] > 0.15
    if far_out or not 0.01 < explained < 0.6:
        return False
    for j in range(solver.model.size):
        solver.step[j] /= 1 - explained
    solver.step[0] -= (0.5 - share) * length * length / (1 - explained)
    return True


@routine
def advance(solver: Solver, shrink: float, reach: float) -> None:
    """Shorten the step by `shrink`, and put the coefficients `reach` steps from their base."""
    for j in range(solver.model.size):
        solver.step[j] *= shrink
        solver.coef[j] = solver.base[j] + reach * solver.step[j]


@routine
def restart(solver: Solver, source: Pointer, target: Pointer) -> None:
    """Copy coefficients, and forget the steps that led here."""
    for j in range(solver.model.size):
        target[j], solver.step[j] = source[j], 0.0
    solver.notes[STALE_STEP] = True


@routine
def finish(solver: Solver, coef: Pointer, se: Pointer) -> None:
    """Give the result in the user's coordinates, and make `root` a root of its covariance."""
    size, stride, root = solver.model.size, solver.stride, at(solver.root, 0)
    if not solver.model.firth:
        invert(at(solver.factor, 0), stride, size, root)
    for j in range(size - 1, -1, -1):
        row = at(root, j * stride)
        shift = dot(solver.centre, solver.coef, size) if j == 0 else 0.0
        coef[j] = (solver.coef[j] - shift) * solver.unit[j]
        se[j] = math.sqrt(dot(row, row, size)) * solver.unit[j]
        for k in range(j, size):
            root[k] -= solver.centre[j] * row[k]
            row[k] *= solver.unit[j]
