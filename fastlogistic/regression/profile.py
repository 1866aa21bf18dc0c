"""Profile-likelihood intervals."""

import math
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._kernels.regression import steps
from .._kernels.regression.newton import MOST_STEPS, TOLERANCE, search
from .._kernels.regression.state import LEVERAGE, Model, Solver, solver_in, square_in
from ..errors import FitError
from .solving import minimise, new_solver

_RISKY_LEVERAGE = 0.1


def profile_limits(
    rows: Any,
    model: Model,
    coef: np.ndarray,
    se: np.ndarray,
    names: tuple[str, ...],
    quantile: float,
) -> np.ndarray:
    """Where the objective, minimised over the other coefficients, has risen by quantile^2 / 2."""
    best = new_solver(model)
    status, _, least = minimise(rows, best)
    found = np.full((2, model.size), np.nan)
    if status == Status.OK:
        steps.finish(best, *found)
    if not np.all(np.abs(found[0] - coef) <= 1e-6 * se + 1e-12 * np.abs(coef)):
        raise ValueError("the data have changed since the fit, so it cannot be profiled")

    root = square_in(best.root, model.size)
    correlation_root = root / se[:, None]
    correlations = correlation_root @ correlation_root.T
    # Row j is how all coefficients move, to first order, when j moves by a standard error.
    moves = correlation_root @ root.T / best.unit[: model.size]
    moves[:, 0] += moves @ best.centre[: model.size]
    limits = np.empty((model.size, 2))
    for j, side in np.ndindex(limits.shape):
        sign = 2 * side - 1
        sideways = np.delete(moves - np.outer(correlations[j], moves[j]), j, axis=0)
        distance = _Profile(rows, best, j, sign * moves[j], least).crossing(quantile, sideways)
        if distance is None:
            cause = f"the profile likelihood of {names[j]!r} could not be followed to its limit"
            raise FitError(cause, Status.NOT_CONVERGED)
        limits[j, side] = coef[j] + sign * se[j] * distance
    return limits


class _Profile:
    """One side of one coefficient's profile, by its distance t from the fit in standard errors."""

    def __init__(
        self, rows: Any, best: Solver, held: int, direction: np.ndarray, least: float
    ) -> None:
        self._rows, self._best, self._least = rows, best, least
        self._model = best.model._replace(held=held)
        # Each solved distance, with the coefficients' shift from the fit per unit of distance.
        self._directions = {0.0: direction}

    def crossing(self, target: float, sideways: np.ndarray) -> float | None:
        """Where the rise reaches `target`. `sideways` has moves of the others alone."""
        t = self._search(target, target / 2 if self._model.firth else target)
        while t and self._model.firth and self._best.penalty[LEVERAGE] > _RISKY_LEVERAGE:
            # Look for a lower branch beside this point, and go on along it.
            starts = self._directions[t] + np.concatenate([sideways, -sideways])
            if not self._rise(t, list(starts)) < target - 1e-3:
                break
            self._directions = {0.0: self._directions[0.0], t: self._directions[t]}
            t = self._search(target, 1.01 * t)
        return t

    def _search(self, target: float, t: float) -> float | None:
        """Secants within a bracket, from `t` on. For a quadratic objective the rise is t."""
        # Firth's profile can have several branches, and only short strides keep to the lowest.
        growth = 1.3 if self._model.firth else 4.0
        low, high = 0.0, math.inf
        last = last_value = 0.0
        for _ in range(200):
            value = self._rise(t, self._neighbours(t))
            if abs(value - target) < 1e-9 or (high - low < 1e-9 * t and abs(value - target) < 1e-4):
                return t
            low, high = (t, high if t < high else math.inf) if value < target else (low, t)
            slope = (value - last_value) / (t - last) if t != last else 0.0
            guess = t + (target - value) / slope if slope else math.nan
            last, last_value = t, value
            t = guess if low < guess < min(high, growth * t) else min((low + high) / 2, growth * t)
            if high - low < 1e-3 * low and value < target - 0.01:
                t = high  # that bound was found on a higher branch
        return None

    def _neighbours(self, t: float) -> list[np.ndarray]:
        below = max(known for known in self._directions if known < t)
        above = min((known for known in self._directions if known > t), default=0.0)
        return [self._directions[known] for known in dict.fromkeys((below, above, 0.0))]

    def _rise(self, t: float, directions: list[np.ndarray]) -> float:
        """The root of twice the objective's rise, at its lowest from these starts."""
        lowest = math.inf
        for direction in directions:
            objective, shift = self._solve(t * direction)
            if objective < lowest:
                lowest, self._directions[t] = objective, shift / t
                if not self._model.firth:
                    break
        return math.sqrt(max(0.0, 2 * (lowest - self._least)))

    def _solve(self, shift: np.ndarray) -> tuple[float, np.ndarray]:
        best, size = self._best, len(shift)
        solver = solver_in(best.memory.copy(), self._model)
        steps.restart(solver, best.coef[:size] + shift, solver.coef)
        status, _, objective = search(self._rows, solver, TOLERANCE, MOST_STEPS)
        coef = solver.coef[:size]
        coef[0] += coef @ (best.centre[:size] - solver.centre[:size])
        # Only the objective is needed, and it is right even where the others are not determined.
        settled = status == Status.OK or (status == Status.SINGULAR and not self._model.firth)
        return objective if settled else math.inf, coef - best.coef[:size]
