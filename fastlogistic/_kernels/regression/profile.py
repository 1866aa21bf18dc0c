"""Profile-likelihood limits: where the objective, minimised over the others, has risen enough.

A limit is sought by its distance t from the fit, in standard errors. The rise is the root of twice
the objective's gain, which for a quadratic objective is t, so Newton's method on it is quick.
"""

import math
from typing import Any

from ..._formulas.status import Status
from ..._jit.compile import inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.memory import Pointer
from .basis import users_coefficient
from .fits import Request
from .maxima import finds_better
from .newton import newton
from .rows import Rows
from .small import prepared
from .state import LENGTH, OBJECTIVE, SLOPE, SPREAD, Model, Solver, step
from .steps import combine, leave_held

# Fits along the way end at this root of the decrement, and the search at this gap in the rise.
_TIGHT, _CLOSE = 3e-5, 1e-5
_MOST_POINTS, _MOST_STEPS, _GROWTH = 300, 200, 3.0


@Kernel
def profile_each(
    room: Pointer,
    first: int,
    last: int,
    all_rows: Rows,
    request: Request,
    terms: Pointer,
    count: int,
    quantile: float,
    found: Pointer,
) -> None:
    """A task is one side of one of `count` terms of one fit. It finds the results of `limit`."""
    for task in range(first, last):
        fit, side = task // (2 * count), 2 * (task & 1) - 1
        found[2 * task] = found[2 * task + 1] = math.nan
        if not math.isnan(request.starts[fit]):
            rows, solver = prepared(room, all_rows, request, fit)
            term = terms[task // 2 % count]
            found[2 * task], found[2 * task + 1] = limit(rows, solver, term, side, quantile)


@subroutine
def limit(rows: Any, free: Solver, term: int, side: int, target: float) -> tuple[float, float]:
    """The limit, or NaN, and the objective at the fit, which is where `free` starts."""
    if newton(rows, free, 1e-6, _MOST_STEPS, math.inf) != Status.OK:
        return math.nan, math.nan
    size, intercept, jeffreys, has_ridge, _ = free.model
    solver = Solver(free.memory, Model(size, intercept, jeffreys, has_ridge, True))
    notes, least, estimate = solver.notes, solver.notes[OBJECTIVE], _hold(solver, term)
    scale, weight = side * notes[SPREAD], 1 / solver.factor[0] ** 2
    _note_inside(solver)
    low, high, last, t, gap = 0.0, math.inf, 0.0, target, 1.0
    for _ in range(_MOST_POINTS):
        combine(solver, solver.coef, solver.coef, (t - last) * scale, solver.tangent)
        # Far from the limit a rough fit will do.
        slack = max(_TIGHT, 0.03 * min(abs(gap), 1.0) ** 2)
        status = newton(rows, solver, slack / math.sqrt(weight), _MOST_STEPS, math.inf)
        # Only the objective is needed, and it is right even where the others are not determined.
        is_solved = status == Status.OK or (status == Status.SINGULAR and not jeffreys)
        weight = 1 / solver.factor[0] ** 2 if status == Status.OK else weight
        gain = 2 * (notes[OBJECTIVE] - least) - weight * notes[LENGTH] ** 2
        rise = math.sqrt(max(gain, 1e-300)) if is_solved else math.inf
        gap, slope, last = target - rise, notes[SLOPE] * scale / rise, t
        guess = t + gap / slope if slope > 0 else math.inf

        is_cornered = high - low < 1e-10 * t and abs(gap) < 1e-3
        if is_cornered or (abs(gap) < _CLOSE and slack <= _TIGHT):
            if not finds_better(rows, solver):
                return estimate + scale * (guess if abs(guess - t) < 1e-3 * t else t), least
            high = math.inf  # Firth's profile has a lower branch, so go on along that
            continue
        if gap > _CLOSE:
            low, high = t, high if t < high else math.inf
            _note_inside(solver)
        elif gap < -_CLOSE:
            high = t
        if abs(gap) >= _CLOSE:
            t = (
                guess
                if low < guess < min(high, _GROWTH * t)
                else min((low + high) / 2, _GROWTH * t)
            )
        if high - low < 1e-3 * low and gap > 0.01:
            t = high  # that bound may have been found on a higher branch
        if not gap > -0.3:
            last = low
            _return_inside(solver)
    return math.nan, least


@step
def _hold(solver: Solver, term: int) -> float:
    """Find the tangent of the profile at the fit, and return the term's estimate."""
    solver.held[term] = 1.0
    leave_held(solver, solver.spare, solver.step)
    return users_coefficient(solver, solver.coef, term)


@inlined
def _note_inside(solver: Solver) -> None:
    combine(solver, solver.inside, solver.coef, 0.0, solver.coef)
    combine(solver, solver.inside_tangent, solver.tangent, 0.0, solver.tangent)


@inlined
def _return_inside(solver: Solver) -> None:
    combine(solver, solver.coef, solver.inside, 0.0, solver.inside)
    combine(solver, solver.tangent, solver.inside_tangent, 0.0, solver.inside_tangent)
