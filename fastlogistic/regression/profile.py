"""Profile-likelihood intervals."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._kernels.regression import steps
from .._kernels.regression.newton import MOST_STEPS, TOLERANCE, newton
from .._kernels.regression.state import Model, Solver, solver_in
from ..errors import FitError
from .solving import minimise, new_solver


def profile_limits(
    rows: Any, model: Model, coef: np.ndarray, se: np.ndarray, quantile: float
) -> np.ndarray:
    """Where the objective, minimised over the other coefficients, has risen by quantile^2 / 2."""
    best = new_solver(model)
    status, _, least = minimise(rows, best)
    found = np.full((2, model.size), np.nan)
    if status == Status.OK:
        steps.finish(best, *found)
    if not np.all(np.abs(found[0] - coef) <= 1e-6 * se + 1e-12 * np.abs(coef)):
        raise ValueError("the data have changed since the fit, so it cannot be profiled")

    root = best.root[: model.size * best.stride].reshape(model.size, -1)[:, : model.size]
    limits = np.empty((model.size, 2))
    for j, side in np.ndindex(limits.shape):
        sign = 2 * side - 1
        # How all coefficients move, to first order, when this one moves by a standard error.
        direction = root @ (root[j] / se[j]) * sign / best.unit[: model.size]
        direction[0] += direction @ best.centre[: model.size]
        rise = _rise_along(rows, best, j, direction, least)
        limits[j, side] = coef[j] + sign * se[j] * _crossing(rise, quantile)
    return limits


def _rise_along(
    rows: Any, best: Solver, held: int, direction: np.ndarray, least: float
) -> Callable[[float], float]:
    def rise(distance: float) -> float:
        solver = solver_in(best.memory.copy(), best.model._replace(held=held))
        solver.coef[: len(direction)] += distance * direction
        solver.step[: solver.stride] = 0
        solver.reframed[1] = 1
        status, _, objective = newton(rows, solver, TOLERANCE, MOST_STEPS)
        # Only the objective is needed, and it is right even where the others are not determined.
        settled = status in (Status.OK, Status.SINGULAR)
        return math.sqrt(max(0.0, 2 * (objective - least))) if settled else math.inf

    return rise


def _crossing(rise: Callable[[float], float], target: float) -> float:
    """Solve rise(t) = target by secants within a bracket. `rise` is t for a quadratic objective."""
    low, high = 0.0, math.inf
    last, last_value, t = 0.0, 0.0, target
    for _ in range(200):
        value = rise(t)
        if abs(value - target) < 1e-9 or (high - low < 1e-9 * low and abs(value - target) < 1e-4):
            return t
        low, high = (t, high) if value < target else (low, t)
        guess = (
            t + (target - value) * (t - last) / (value - last_value)
            if value != last_value
            else math.nan
        )
        last, last_value = t, value
        t = guess if low < guess < min(high, 4 * t) else min((low + high) / 2, 4 * t)
    raise FitError(
        "the profile likelihood could not be followed to its limit", Status.NOT_CONVERGED
    )
