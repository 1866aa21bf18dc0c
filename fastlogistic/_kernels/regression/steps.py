"""The solver's work on vectors and matrices. Python and compiled code call the same routines."""

import math
from typing import Any

from numba import types

from ..._formulas import elementary
from ..._jit.compile import generic, inlined, subroutine
from ..._jit.lanes import Lanes, maximum, minimum, sqrt, where
from ..._jit.memory import Pointer, at
from .linalg import cholesky, dot, solve_lower, solve_lower_and_upper, solve_upper
from .state import (
    BEST,
    FAILURES,
    HEADER,
    LARGEST_OFFSET,
    LENGTH,
    LOSS,
    MEAN_OFFSET,
    NULL_SHARE,
    OBJECTIVE,
    OFFSET_SHARE,
    SCORE,
    SLOPE,
    SPREAD,
    SUCCESSES,
    VAGUEST,
    Solver,
    step,
)


@generic
def _log(x: Any) -> Any:
    return (lambda x: math.log(x)) if x == types.float64 else lambda x: elementary.log(x)


@step
def start(solver: Solver) -> None:
    """Set the coefficients to those of the intercept alone."""
    notes = solver.notes
    successes, failures = notes[SUCCESSES], notes[FAILURES]
    for j in range(solver.model.size):
        solver.coef[j] = 0.0
    notes[NULL_SHARE] = 0.0
    if solver.model.intercept:
        prior = where(minimum(successes, failures) > 0, 0.0, 0.5)
        log_odds = _log(successes + prior) - _log(failures + prior)
        solver.coef[0] = log_odds - notes[MEAN_OFFSET] * notes[OFFSET_SHARE]
        notes[NULL_SHARE] = where(
            notes[LARGEST_OFFSET] > 0, 0.0, successes / (successes + failures)
        )


@step
def forget_steps(solver: Solver) -> None:
    """Make `coef` a fresh start."""
    for j in range(solver.model.size):
        solver.base[j], solver.step[j], solver.whitened_step[j] = solver.coef[j], 0.0, 0.0
        solver.last_penalty[j] = 0.0
        for k in range(solver.model.size if solver.model.jeffreys else 0):
            solver.curvature[j * solver.stride + k] = 0.0
    solver.notes[BEST] = math.inf


@step
def add_ridge(solver: Solver, with_hessian: bool) -> None:
    """From a sweep's sums to the objective, its gradient, and any Hessian in `factor`."""
    size, stride, hessian = solver.model.size, solver.stride, at(solver.sums, HEADER)
    objective, gradient = solver.sums[LOSS], at(hessian, size * stride if with_hessian else 0)
    for i in range(size):
        ridge = solver.ridge[i] * solver.unit[i] * solver.unit[i]
        solver.gradient[i] = gradient[i] - ridge * solver.coef[i]
        objective += ridge * solver.coef[i] * solver.coef[i] * 0.5
        if with_hessian:
            for j in range(i):
                solver.factor[i * stride + j] = hessian[i * stride + j]
            solver.factor[i * stride + i] = hessian[i * stride + i] + ridge
            objective += 0 * hessian[i * stride + i]  # NaN if that overflowed
    solver.notes[OBJECTIVE] = objective


@step
def add_jeffreys(solver: Solver) -> None:
    for i in range(solver.model.size):
        solver.notes[OBJECTIVE] += _log(solver.factor[i * solver.stride + i] * solver.unit[i])


@step
def solve(solver: Solver, learn: bool) -> None:
    """Set `step` to Newton's. With `learn`, the last step was short enough to tell a curvature."""
    model, stride, notes = solver.model, solver.stride, solver.notes
    size, factor, direction, miss = model.size, solver.factor, solver.step, solver.spare
    penalty = at(solver.extra, HEADER)
    for j in range(size):
        solver.base[j], direction[j] = solver.coef[j], solver.gradient[j]
        if model.jeffreys:
            direction[j], miss[j] = direction[j] + penalty[j], solver.last_penalty[j] - penalty[j]
            solver.last_penalty[j] = penalty[j]
    solve_lower(factor, stride, 0, size, direction)
    notes[BEST], notes[SCORE] = notes[OBJECTIVE], dot(direction, direction, size)
    if model.jeffreys:
        solve_lower(factor, stride, 0, size, miss)
    if model.has_held:
        leave_held(solver, direction, miss)
    decrement = dot(direction, direction, size)
    if model.jeffreys:
        _bend(solver, direction, miss, learn)
        decrement = maximum(decrement, dot(direction, direction, size))
    for j in range(size):
        solver.whitened_step[j] = direction[j]
    solve_upper(factor, stride, size, direction)
    for j in range(size - 1 if model.has_held else -1, -1, -1):
        # With a nearly singular Hessian, rounding would let a held coefficient drift.
        others = dot(solver.centre, direction, size if j == 0 else 0)
        direction[j] = where(solver.held[j] > 0, others, direction[j])
    notes[LENGTH] = sqrt(decrement) * factor[0]


@generic
def leave_held(solver: Any, direction: Any, miss: Any) -> Any:
    """Take from two whitened gradients what would move a held coefficient."""

    def project(solver: Solver, direction: Pointer, miss: Pointer) -> None:
        size, stride, count = solver.model.size, solver.stride, 0
        for held in range(size):
            if solver.held[held]:
                normal = at(solver.scratch, count * stride)
                for j in range(size):
                    normal[j] = (j == held) - (solver.centre[j] if held == 0 else 0.0)
                solve_lower(solver.factor, stride, 0, size, normal)
                for earlier in range(count):
                    _remove(normal, at(solver.scratch, earlier * stride), size)
                along, count = _remove(direction, normal, size), count + 1
                _remove(miss, normal, size)
                if count == 1:
                    solver.notes[SLOPE] = -along / solver.unit[held]
                    solver.notes[SPREAD] = math.sqrt(dot(normal, normal, size)) * solver.unit[held]
                    share = 1 / (dot(normal, normal, size) * solver.unit[held])
                    for j in range(size):
                        solver.tangent[j] = share * normal[j]
                    solve_upper(solver.factor, stride, size, solver.tangent)

    return project if direction.dtype == types.float64 else lambda solver, direction, miss: None


@subroutine
def _remove(x: Pointer, normal: Pointer, size: int) -> float:
    along = dot(x, normal, size) / max(dot(normal, normal, size), 1e-300)
    for j in range(size):
        x[j] -= along * normal[j]
    return along


@inlined
def _bend(solver: Solver, direction: Pointer, miss: Pointer, learn: bool) -> None:
    """Correct a whitened step for the penalty's curvature, learnt by symmetric rank-one updates.

    Without it, convergence is linear, and slowest where the data are separated.
    """
    size = solver.model.size
    stride = solver.stride
    last = solver.whitened_step
    bent = solver.scratch
    for i in range(size):
        miss[i] -= dot(at(solver.curvature, i * stride), last, size)
    along, squared = dot(miss, last, size), dot(last, last, size)
    # A step as small as rounding teaches nothing, nor does a miss at right angles to it.
    is_telling = (squared > 1e-22) & (along * along > 1e-6 * squared * dot(miss, miss, size))
    gain = where(is_telling, 1 / along, 0.0)
    for i in range(size):
        for j in range(size):
            learnt = solver.curvature[i * stride + j] + gain * miss[i] * miss[j]
            solver.curvature[i * stride + j] = where(learn, learnt, 0.0)
            bent[i * stride + j] = solver.curvature[i * stride + j] + (1.0 if i == j else 0.0)
    for i in range(size):
        miss[i] = direction[i]
    is_convex = cholesky(bent, stride, size) > 0
    solve_lower_and_upper(bent, stride, size, miss)
    # Where the objective is not convex, plain steps crawl, so each doubles the last.
    longer = sqrt(maximum(4 * squared / dot(direction, direction, size), 1.0))
    for i in range(size):
        direction[i] = where(is_convex, miss[i], direction[i] * minimum(longer, 1e6))
        for j in range(size):
            solver.curvature[i * stride + j] = where(
                is_convex, solver.curvature[i * stride + j], 0.0
            )


@step
def aim_further(solver: Solver) -> Lanes:
    """Turn the first step from zero slopes into Fisher's discriminant. Returns whether it did.

    That is where normal columns have their maximum, and Newton's step falls short of it.
    """
    share, solver.notes[NULL_SHARE] = solver.notes[NULL_SHARE], 0.0
    squared = solver.notes[LENGTH] * solver.notes[LENGTH]
    explained = squared * share * (1 - share)
    helps = (explained > 0.01) & (explained < 0.6)
    if solver.model.jeffreys:
        # Rows far out give the objective several minima, and a longer step could pass the nearest.
        helps &= solver.extra[VAGUEST] < 0.7
    stretch = where(helps, 1 / (1 - explained), 1.0)
    for j in range(solver.model.size):
        solver.step[j] *= stretch
        solver.whitened_step[j] *= stretch
    solver.step[0] -= where(helps, (0.5 - share) * squared * stretch, 0.0)
    return helps


@step
def advance(solver: Solver, shrink: Lanes, reach: float) -> None:
    """Shorten the step by `shrink`, and put the coefficients `reach` steps from their base."""
    for j in range(solver.model.size):
        solver.step[j] *= shrink
        solver.whitened_step[j] *= shrink
        solver.coef[j] = solver.base[j] + reach * solver.step[j]


@step
def combine(solver: Solver, target: Pointer, source: Pointer, times: float, other: Pointer) -> None:
    """target = source + times * other"""
    for j in range(solver.model.size):
        target[j] = source[j] + times * other[j] if times else source[j]
