"""L-BFGS, which brings a wide fit so near its end that Newton's method needs only one Hessian.

It decides nothing: whatever it reaches is checked.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from .._kernels.regression.linalg import solve_lower_and_upper
from .._kernels.regression.newton import derivatives
from .._kernels.regression.state import FAILURES, NULL_SHARE, STEPS, SUCCESSES, WEAKEST, Solver

#: The root mean square change of the log odds at which it ends.
_TOLERANCE = 1e-8
_MEMORY, _MOST_HESSIANS, _WINDOW = 30, 3, 5


def descend(rows: Any, solver: Solver, has_factor: bool) -> bool:
    """Minimise from `solver.coef`, and say whether that settled.

    With `has_factor`, `solver.factor` is that of a similar Hessian.
    """
    solver.notes[NULL_SHARE] = 0
    ridge, weight = _ridge_and_weight(solver)
    diagonal = None if has_factor else weight * rows.mean_squares(solver) + ridge
    for _ in range(_MOST_HESSIANS):
        if _until_slow(rows, solver, diagonal):
            return True
        derivatives(rows.for_a_rough_hessian(solver), solver)
        if not solver.notes[WEAKEST] > 0:
            break
        diagonal = None
    return False


def error_bound(rows: Any, solver: Solver) -> float:
    """On the log odds' root mean square error, since the Hessian is at least the penalty's."""
    ridge, weight = _ridge_and_weight(solver)
    gradient = rows.loss_and_gradient(solver)[1] - ridge * solver.coef[: len(ridge)]
    # The intercept has no penalty, but its own curvature is seldom far below that of the null fit.
    least = np.r_[weight / 100, ridge[1:]] if solver.model.intercept else ridge
    return math.sqrt(np.sum(gradient**2 / least) / weight) if least.all() else math.inf


def _ridge_and_weight(solver: Solver) -> tuple[np.ndarray, float]:
    """The penalty in the solver's basis, and the rows' total variance at the null fit."""
    size, (successes, failures) = solver.model.size, solver.notes[[SUCCESSES, FAILURES]]
    weight = max(successes * failures / (successes + failures), 1e-3 * (successes + failures))
    return solver.ridge[:size] * solver.unit[:size] ** 2, weight


@np.errstate(all="ignore")
def _until_slow(rows: Any, solver: Solver, diagonal: Any) -> bool:
    """Returns whether it settled before a new Hessian became cheaper than going on."""
    size, (ridge, weight) = solver.model.size, _ridge_and_weight(solver)
    price = 10 + size / 20  # of a Hessian and the steps after it, in passes
    coef = solver.coef[:size]

    tolerance = min(_TOLERANCE, math.sqrt(1e-12 / weight))

    def evaluate() -> tuple[float, np.ndarray]:
        loss, rise = rows.loss_and_gradient(solver)
        return loss + np.sum(ridge * coef * coef) / 2, ridge * coef - rise

    def guess(vector: np.ndarray) -> np.ndarray:
        if diagonal is not None:
            return vector / diagonal
        solve_lower_and_upper(solver.factor, solver.stride, size, solved := vector.copy())
        return solved

    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    (objective, gradient), scale, lengths = evaluate(), math.nan, []
    for count in range(int(3 * price)):
        direction = -_times_inverse(history, guess, scale if history else 1.0, gradient)
        lengths.append(math.sqrt(abs(direction @ gradient) / weight))
        if lengths[-1] < tolerance:
            return True
        if count >= 2 * _WINDOW:
            rate = math.log(lengths[-1 - _WINDOW] / lengths[-1]) / _WINDOW
            if not rate * price > math.log(lengths[-1] / tolerance):
                return False
        base, direction = coef.copy(), direction / max(1.0, lengths[-1])
        for _ in range(10):
            coef[:] = base + direction
            new_objective, new_gradient = evaluate()
            change = new_gradient - gradient
            # Near the end, slopes tell a gain better than the objective's last digits do.
            is_flatter = lengths[-1] < 0.1 and new_gradient @ direction < -(gradient @ direction)
            if is_flatter or new_objective <= objective:
                break
            # The secant's minimum along the line.
            direction *= np.clip(-(gradient @ direction) / (change @ direction), 0.01, 0.5)
        else:
            coef[:] = base
            return False
        if (curvature := change @ direction) > 0:
            history.append((direction, change, curvature))
            # After a mere diagonal, a few large eigenvalues would swamp the usual scale.
            if diagonal is None:
                scale = curvature / (change @ guess(change))
            else:
                scale = direction @ (diagonal * direction) / curvature
            # Near the end the gradient is linear, so the line's minimum costs no pass. That makes
            # the directions conjugate.
            slope = new_gradient @ direction
            if lengths[-1] < 0.1 and abs(further := -slope / curvature) < 5:
                coef += further * direction
                new_objective += further * slope / 2
                new_gradient = new_gradient + further * change
        objective, gradient = new_objective, new_gradient
        solver.notes[STEPS] += 1
    return False


def _times_inverse(history: Any, guess: Any, scale: float, gradient: np.ndarray) -> np.ndarray:
    """Nocedal's two loops."""
    vector, shares = gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ vector / curvature)
        vector -= shares[-1] * change
    vector = scale * guess(vector)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        vector += (share - change @ vector / curvature) * step
    return vector
