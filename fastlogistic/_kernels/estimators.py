"""The estimators of loc and scale.

Each is written once. Python runs it on a large sample, whose passes use all threads or a cluster;
compiled, it fits one row of a batch, a study or a Monte Carlo test.
"""

import math
from typing import Any

from .._formulas import estimates, likelihood
from .._formulas.estimates import ESTIMATE_FIELDS, FitRecord, Held
from .._formulas.likelihood import AA, BY_A, LOG_LIKELIHOOD, SIGNS_BY_A, Point
from .._formulas.logistic import STANDARD_DEVIATION
from .._formulas.status import Status
from .._jit.compile import Function, inlined, subroutine
from .._jit.memory import Pointer, stack
from .likelihood import exact_derivatives
from .moments import safe_moments
from .reduction import reduction
from .sources import TILE, TILE_ROOM, Source, fetch

# Newton's error after a step is about the square of the step.
_LAST_STEP = 1e-8
# A step this short climbs for sure, while the gain may be lost in rounding.
_SURE_STEP = 0.05
_MOST_STEPS = 2000


@subroutine
def _moments(sample: Any, held: Held) -> Any:
    return safe_moments(
        sample, max(abs(held[0]) if abs(held[0]) > 0 else 0.0, held[1] if held[1] > 0 else 0.0)
    )


@subroutine
def by_moments(sample: Any, held: Held) -> FitRecord:
    summary, unit = _moments(sample, held)
    return estimates.from_moments(summary, unit, held)


@subroutine
def by_lmoments(sorted_sample: Any, held: Held) -> FitRecord:
    summary, unit = _moments(sorted_sample, held)
    return estimates.from_gaps(summary, gaps_of(sorted_sample, (unit, summary[1]))[2], unit, held)


@subroutine
def by_likelihood(sample: Any, held: Held) -> FitRecord:
    summary, unit = _moments(sample, held)
    count, mean, residue, _ = summary
    status = estimates.verdict(summary, unit, held)
    if status != Status.OK:
        return estimates.failed(status, count)
    spread = estimates.root_mean_square(summary, held[0] * unit)
    if held[1] > 0:
        start = Point(unit, mean, residue, 1 / max(held[1] * unit, 1e-300))
        return _locate(sample, start, 2 + 2 * spread * start.rate, count, held)
    if not math.isnan(held[0]):
        mean, residue = held[0] * unit, 0.0
    start = Point(unit, mean, residue, STANDARD_DEVIATION / spread)
    return climb(exact_derivatives, sample, start, count, held, True)


ESTIMATORS = {"moments": by_moments, "mle": by_likelihood, "lmoments": by_lmoments}


@inlined
def store_estimate(estimate: FitRecord, out: Pointer, spacing: int) -> None:
    for field in range(ESTIMATE_FIELDS):
        out[field * spacing] = estimate[field]


@subroutine
def climb(
    derivatives_of: Function, sample: Any, point: Point, count: float, held: Held, is_concave: bool
) -> FitRecord:
    """Damped Newton, with the scale free."""
    derivatives = likelihood.NO_DERIVATIVES
    a = b = 0.0
    for _ in range(_MOST_STEPS):
        trial_point = likelihood.moved(point, a, b)
        trial = derivatives_of(sample, trial_point)
        size = max(abs(a), abs(b))
        if size > _SURE_STEP and not trial[LOG_LIKELIHOOD] >= derivatives[LOG_LIKELIHOOD]:
            shrink = min(0.5, 1 / math.sqrt(size))
        else:
            point, derivatives = trial_point, trial
            if is_concave:
                a, b = likelihood.newton_step(derivatives, math.isnan(held[0]))
            else:
                a, b = likelihood.cautious_step(derivatives, count)
            if not math.isfinite(a + b):
                return estimates.failed(Status.SINGULAR if is_concave else Status.DEGENERATE, count)
            if max(abs(a), abs(b)) < _LAST_STEP:
                return estimates.from_likelihood(
                    likelihood.moved(point, a, b), derivatives, count, held
                )
            shrink = 0.9 / max(-b, 0.9)  # keeps the scale positive
        a, b = shrink * a, shrink * b
    return estimates.failed(Status.NOT_CONVERGED, count)


@subroutine
def _locate(sample: Any, point: Point, reach: float, count: float, held: Held) -> FitRecord:
    """Find loc, at most `reach` scales away, with the scale held.

    With a small scale the likelihood is nearly piecewise linear, so bisection backs up Newton.
    """
    low, high = -reach, reach
    for _ in range(_MOST_STEPS):
        derivatives = exact_derivatives(sample, point)
        slope = derivatives[SIGNS_BY_A] + derivatives[BY_A]
        if abs(slope) <= _LAST_STEP * derivatives[AA]:
            point = likelihood.moved(point, slope / derivatives[AA] if slope else 0.0, 0.0)
            return estimates.from_likelihood(point, derivatives, count, held)
        low, high = (0.0, high) if slope > 0 else (low, 0.0)
        a = slope / derivatives[AA] if abs(slope) < 0.5 * derivatives[AA] else (low + high) / 2
        point, low, high = likelihood.moved(point, a, 0.0), low - a, high - a
    return estimates.failed(Status.NOT_CONVERGED, count)


@subroutine
def _join_sorted(a: Any, b: Any) -> tuple[float, float, float]:
    """Merge the (weight, sum, sum of pairwise gaps) of two runs, all of `b` lying above `a`."""
    return a[0] + b[0], a[1] + b[1], a[2] + (b[2] + a[0] * b[1] - b[0] * a[1])


@reduction(_join_sorted, (0.0, 0.0, 0.0), cost=1.0)
@subroutine
def gaps_of(
    values: Source, weights: Source, first: int, last: int, scaling: tuple[float, float]
) -> tuple[float, float, float]:
    unit, mean = scaling
    buffer, weight_buffer = stack(TILE_ROOM), stack(TILE_ROOM)
    result = (0.0, 0.0, 0.0)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(values, start, count, buffer)
        weight_tile = fetch(weights, start, count, weight_buffer)
        for i in range(count):
            weight = 1.0 if weights is None else float(weight_tile[i])
            if weight > 0:
                result = _join_sorted(result, (weight, weight * (tile[i] * unit - mean), 0.0))
    return result
