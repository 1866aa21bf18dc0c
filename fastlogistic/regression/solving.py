"""Picks the solver's route: fits side by side, one to a thread, or all threads on one.

The choice depends on a problem's size alone, so results do not depend on the thread count.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._formulas.status import Status
from .._jit.kernel import rooms_for
from .._jit.lanes import WIDTH
from .._jit.parts import Part
from .._kernels.regression import profile, side_by_side, small
from .._kernels.regression.fits import CODE, COEFFICIENTS, Request
from .._kernels.regression.newton import TOLERANCE
from .._kernels.regression.state import Model
from . import large
from .inputs import Data
from .large import SharedRows  # noqa: F401  (pickles of 0.1.0 name it here)
from .records import Fits
from .routes import compiled_rows, side_by_side_reader

_WORTH_SHARING = 1_500_000  # nanoseconds of one thread's work on a fit
_LONGEST_TASK = 200_000_000
# The last step's length. Coefficients are then right to its square, and standard errors to it.
_QUICK_TOLERANCE, _BATCH_TOLERANCE = 1e-7, 3e-8
# With fewer rows, one of them may move far more than the step is long.
_MANY_ROWS = 500
_NOTHING = np.zeros(1)
_FIRST = np.zeros(1, np.intp)


class Problem(NamedTuple):
    """An objective to minimise, for one fit or for a batch."""

    data: Data
    model: Model
    #: Each coefficient adds ridge * coef^2 / 2. Shaped (size,) or (reps, size), or None.
    ridges: np.ndarray | None = None
    #: Coefficients near the minimum, if any are known.
    starts: np.ndarray | None = None
    #: The strength of the penalty behind `ridges`, as results report it.
    l2: Any = 0.0


def is_large(n: int, model: Model, in_a_batch: bool) -> bool:
    return small.cost_of_fit(n, model) > _WORTH_SHARING * (4 if in_a_batch else 1)


def solve(
    problem: Problem,
    *,
    starts: np.ndarray | None = None,
    held: np.ndarray | None = None,
    tolerance: float = 0.0,
    visit: Part | None = None,
    out: np.ndarray | None = None,
    matrices: int = 0,
    wants_errors: bool = True,
) -> Fits:
    """Fit every regression of a problem.

    Coefficients marked in `held` stay at their `starts`. A visitor may fill `out`, which comes from
    `rows_room`. Records keep `matrices` of the root and the visitor's sum.
    """
    data, (size, intercept, jeffreys, *_), ridges, near, _ = problem
    starts = near if starts is None else starts
    model = Model(size, intercept, jeffreys, ridges is not None, held is not None)
    n = data.size
    is_shared = is_large(n, model, data.reps is not None) or not isinstance(data, Data)
    is_tiny = not is_shared and data.reps is not None and side_by_side.suits(n, model)
    fits = Fits.empty(data.reps or 1, size, matrices, is_tiny)
    request = request_for(model, ridges, starts, held, fits)
    in_a_batch = TOLERANCE if jeffreys or data.reps is None else _BATCH_TOLERANCE
    usual = in_a_batch if n >= _MANY_ROWS else TOLERANCE
    tolerance = tolerance or (_QUICK_TOLERANCE if is_large(n, model, False) else usual)
    request = request._replace(tolerance=tolerance, matrices=matrices)
    records, cost = fits.records.reshape(-1), small.cost_of_fit(n, model)

    if is_shared:
        for fit in range(fits.reps):
            is_penalised = ridges is not None and request.ridges[fit :: fits.spacing].any()
            if size > data.of_fit(fit).counted_rows and not is_penalised:
                fits.fail(fit, Status.SINGULAR)
                continue
            own = None if out is None else out[fit]
            fits.memory = large.solve(
                data.of_fit(fit), request, fit, visit, own, records[fit:], wants_errors
            )
        return fits
    left = _FIRST if fits.reps == 1 else np.arange(fits.reps)
    if is_tiny:
        groups = math.ceil(fits.reps / WIDTH)
        rows = compiled_rows(data, model, True, visit, out)
        quick = request._replace(tolerance=max(tolerance, in_a_batch))
        args: Any = rows, side_by_side_reader(), quick, records
        rooms = rooms_for(groups, side_by_side.room_size(n, size))
        side_by_side.fit_side_by_side.run(groups, cost * WIDTH / 4, args, rooms)
        left = np.flatnonzero(fits.records[CODE, : fits.reps])
        if jeffreys and len(left):  # doubtful fits go on from where they are
            request = request._replace(
                starts=records[COEFFICIENTS * fits.spacing :][: size * fits.spacing].copy(),
                has_starts=True,
            )
    if len(left):
        args = compiled_rows(data, model, False, visit, out), request, left, records
        rooms = rooms_for(len(left), small.room_size(n, size))
        small.fit_each.run(len(left), cost, args, rooms)
        fits.memory = rooms[0]
    return fits


def first_step(problem: Problem) -> Fits:
    """Where one Newton step leads from zero."""
    fits = Fits.empty(1, problem.model.size, 0)
    request = request_for(problem.model, None, 0.0, None, fits)
    fits.memory = large.step_once(problem.data, request, fits.records.reshape(-1))
    return fits


def request_for(model: Model, ridges: Any, starts: Any, held: Any, fits: Fits) -> Request:
    def spread(values: Any) -> np.ndarray:
        if values is None:
            return _NOTHING
        rows = np.zeros((model.size, fits.spacing))
        rows.T[: fits.reps] = values
        return rows.reshape(-1)

    marks = _NOTHING if held is None else np.full(model.size, held, float)
    has_starts = starts is not None
    return Request(model, spread(ridges), spread(starts), has_starts, marks, 0.0, 0, fits.spacing)


def rows_room(data: Data) -> np.ndarray:
    """Room for a visitor to write a number for each row of each fit."""
    return np.zeros((Fits.spacing_for(data.reps or 1), data.size))


def profile_limits(
    problem: Problem, coef: np.ndarray, terms: np.ndarray, quantile: float
) -> tuple[np.ndarray, np.ndarray]:
    """Limits shaped (reps, terms, 2) of fits that ended at `coef`, and the objective of each."""
    data, (size, intercept, jeffreys, *_), ridges, _, _ = problem
    model, reps = Model(size, intercept, jeffreys, ridges is not None), data.reps or 1
    request = request_for(model, ridges, coef, None, Fits.empty(reps, 0, 0))
    terms, found = np.arange(size)[terms], np.full((reps, len(terms), 2, 2), np.nan)
    cost = small.cost_of_fit(data.size, model) * (10 if jeffreys else 2)
    if cost < _LONGEST_TASK and isinstance(data, Data):
        tasks = found.size // 2
        args = compiled_rows(data, model), request, terms, len(terms), quantile, found.reshape(-1)
        profile.profile_each.run(
            tasks, cost, args, rooms_for(tasks, small.room_size(data.size, size))
        )
    else:
        for fit, k, side in np.ndindex(found.shape[:3]):
            if not np.isnan(coef[fit, 0]):
                rows, solver = large.prepared(data.of_fit(fit), request, fit)
                found[fit, k, side] = profile.limit(
                    rows, solver, int(terms[k]), 2 * side - 1, quantile
                )
    return found[..., 0], found[:, :1, 0, 1].reshape(-1)
