"""Ridge regression on standardised columns, tuned by approximate leave-one-out deviance."""

import math
from typing import Any

import numpy as np

from ..._formulas.estimates import COUNT, NOTHING_HELD, SCALE
from ..._formulas.logistic import STANDARD_DEVIATION
from ..._kernels.batch import fit_rows
from ..._kernels.reduction import Sample
from ..._kernels.regression import visitors
from ..._kernels.regression.fits import VISITED
from ..inputs import Data
from ..solving import Problem, solve
from .method import Method

# The range of the penalty's log. The top is relative to the rows' total weight.
_LOWEST, _HIGHEST = math.log(1e-4), math.log(1e4)
# The search ends once it would move the log by less than this.
_CLOSE = 0.01
_FIRST_STRIDE, _MOST_ROUNDS, _ROUGH = 0.7, 30, 1e-7


def _tuned(plain: Problem) -> Problem:
    """A bracket of three points closes in on each best penalty, by strides and parabolas."""
    data, model = plain.data, plain.model
    reps, (squares, weight) = data.reps or 1, _mean_squares(data, model.intercept)
    shape = np.zeros((reps, model.size))
    shape[:, model.intercept :] = squares
    top = _HIGHEST + np.log(np.fmax(weight, 1.0))

    # The penalty under which the slopes of a first fit are of typical size.
    coef = solve(Problem(data, model, shape), tolerance=_ROUGH).coef.copy()
    with np.errstate(all="ignore"):
        trial = np.log(squares.shape[1] / np.sum(shape * coef**2, axis=1))
    trial = np.clip(np.nan_to_num(trial), _LOWEST, top)

    points, losses = np.tile(trial, (3, 1)), np.full((3, reps), np.inf)
    points[0], points[2], going = -np.inf, np.inf, np.arange(reps)
    for count in range(_MOST_ROUNDS):
        part = Problem(data.of_fits(going), model, shape[going] * np.exp(trial)[:, None])
        found = solve(part, starts=coef[going], tolerance=_ROUGH, visit=visitors.leave_one_out)
        loss = np.nan_to_num(found.field(VISITED), nan=np.inf, posinf=np.inf)
        is_better, side = loss < losses[1, going], np.where(trial < points[1, going], 0, 2)
        if count:  # the trial becomes an end of the bracket, or the old middle does
            end = np.where(is_better, 2 - side, side)
            points[end, going] = np.where(is_better, points[1, going], trial)
            losses[end, going] = np.where(is_better, losses[1, going], loss)
        better = going[is_better]
        points[1, better], losses[1, better] = trial[is_better], loss[is_better]
        coef[better] = found.coef[is_better]
        trial = _next_trial(points[:, going], losses[:, going], np.broadcast_to(top, reps)[going])
        is_going = np.abs(trial - points[1, going]) > _CLOSE
        going, trial = going[is_going], trial[is_going]
        if not len(going):
            break
    l2 = np.exp(points[1])
    return Problem(data, model, shape * l2[:, None], coef, l2)


@np.errstate(all="ignore")
def _next_trial(points: np.ndarray, losses: np.ndarray, top: np.ndarray) -> np.ndarray:
    (low, middle, high), (at_low, at_middle, at_high) = points, losses
    left, right = middle - low, high - middle
    up, down = (at_low - at_middle) / left, (at_high - at_middle) / right
    vertex = middle + (up * right - down * left) / (2 * (up + down))
    # A parabola through a wide or lopsided bracket is not to be trusted.
    nudge = np.where(left > right, -0.1, 0.1)
    vertex = np.where(
        (np.fmin(left, right) > 0.25) & (abs(vertex - middle) < 0.1), middle + nudge, vertex
    )
    vertex = np.where(left > 6 * np.fmax(right, 0.1), middle - 2 * np.fmax(right, 0.1), vertex)
    vertex = np.where(right > 6 * np.fmax(left, 0.1), middle + 2 * np.fmax(left, 0.1), vertex)
    stride = np.where(np.isinf(left) & np.isinf(right), _FIRST_STRIDE, 1.5 * np.fmin(left, right))
    trial = np.where(np.isinf(right), middle + stride, vertex)
    trial = np.where(np.isinf(left), middle - stride, trial)
    return np.clip(np.where(np.isnan(trial), middle, trial), _LOWEST, top)


def _mean_squares(data: Data, is_centred: bool) -> tuple[np.ndarray, Any]:
    """Of each column, about its mean if there is an intercept, and the rows' total weight."""
    columns, weights = np.swapaxes(data.X, -1, -2), data.weights
    columns = columns if columns.ndim == 3 else columns[None]
    if weights is not None:
        columns, weights = np.broadcast_arrays(columns, np.atleast_2d(weights)[:, None])
    held = NOTHING_HELD if is_centred else (0.0, math.nan)
    found = fit_rows("moments", columns.shape[:2], Sample(columns, weights, data.size), held)
    count = found[COUNT]
    squares = np.nan_to_num((STANDARD_DEVIATION * found[SCALE]) ** 2 * (1 - is_centred / count))
    return squares, data.size if data.weights is None else data.weights.sum(axis=-1)


RIDGE = Method(
    "ridge", "ridge", "the penalised Hessian, as if l2 had not been tuned", _tuned, cost=12
)
