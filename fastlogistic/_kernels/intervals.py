"""Maximum likelihood for values that are known to lie in intervals.

A sample's values are a tuple of sources: the lower and the upper bounds, and if it is truncated,
those of the windows outside which a value would not have been seen.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from .._formulas import estimates, likelihood
from .._formulas.estimates import ESTIMATE_FIELDS, NOTHING_HELD, FitRecord
from .._formulas.likelihood import NO_DERIVATIVES, Derivatives, Point
from .._formulas.logistic import STANDARD_DEVIATION
from .._formulas.scaling import unit_for
from .._formulas.status import Status
from .._jit.compile import inlined, subroutine
from .._jit.kernel import Kernel
from .._jit.lanes import WIDTH, Lanes, fma, maximum, minimum, splat, where
from .._jit.memory import Pointer, at, stack, store
from .._jit.shuffles import largest, total, totals
from .._jit.tuples import each
from .estimators import climb, store_estimate
from .reduction import Sample, reduction, walked
from .sources import TILE, TILE_ROOM, Source, fetch, fetch_each, load_weights, nth_row
from .tiles import lanes_of

_STEP = 2 * WIDTH
_ROOM = 4 * TILE_ROOM
# Up to this many values one thread fits a row; beyond it all threads share each pass.
_LONGEST_ROW = 1 << 14


class Obstacle(IntEnum):
    """Why the bounds alone rule out an estimate."""

    NONE, EMPTY, ALL_RIGHT, ALL_LEFT, OVERLAP, OPEN_ENDS, MISSING, INFINITE = range(8)


def fit_intervals(batch: tuple[int, ...], rows: Sample) -> np.ndarray:
    """As `batch.fit_rows`."""
    (bounds, weights, n), out = rows, np.empty((ESTIMATE_FIELDS, *batch))
    if n <= _LONGEST_ROW:
        count, cost = math.prod(batch), 500 + 6.0 * n * len(bounds)
        _fit_each.run(count, cost, (walked(rows, batch), count, out.reshape(-1)))
        return out
    for index in np.ndindex(batch):
        own = tuple(array[index] for array in bounds), None if weights is None else weights[index]
        out[:, *index] = _by_likelihood(Sample(*own, n))
    return out


@Kernel
def _fit_each(_: Pointer, first: int, last: int, rows: Sample, spacing: int, out: Pointer) -> None:
    bounds, weights, n = rows
    for row in range(first, last):
        own = Sample(nth_row(bounds, row, n), nth_row(weights, row, n), n)
        store_estimate(_by_likelihood(own), at(out, row), spacing)


@subroutine
def _by_likelihood(sample: Sample) -> FitRecord:
    obstacle, count, start = inspected(sample)
    if obstacle != Obstacle.NONE:
        is_finite = obstacle.value < Obstacle.MISSING.value and count < math.inf
        return estimates.failed(Status.DEGENERATE if is_finite else Status.NOT_FINITE, count)
    return climb(_derivatives, sample, start, count, NOTHING_HELD, len(sample.values) == 2)


@subroutine
def inspected(sample: Sample) -> tuple[Obstacle, float, Point]:
    """Any obstacle, the total weight, and the moment fit of the intervals' middles.

    Bounds beyond the least upper and the greatest lower one say little, and are moved in.
    """
    least, greatest, missing, count = inner_range(sample, None)
    nowhere = Point(1.0, least, 0.0, 0.0)
    if missing or greatest == math.inf or least == -math.inf:
        return Obstacle.MISSING if missing else Obstacle.INFINITE, count, nowhere
    if not 0 < count < math.inf:
        return Obstacle.EMPTY, count, nowhere
    if least == math.inf or greatest == -math.inf:
        return Obstacle.ALL_RIGHT if least == math.inf else Obstacle.ALL_LEFT, count, nowhere
    if greatest <= least:
        return Obstacle.OVERLAP, count, nowhere
    unit = unit_for(max(abs(least), abs(greatest)))
    origin, span = least * unit, greatest * unit - least * unit
    firsts, seconds, closed, left, left_sum, right, right_sum = _sums(sample, (unit, origin, span))
    # With open ends alone this is a regression of the side on the bound, whose slope must be > 0.
    if closed == 0 and left_sum / left <= right_sum / right:
        return Obstacle.OPEN_ENDS, count, nowhere
    share = 1 / (sample.size + 2)  # of each end of the range, which join the middles
    mean = (1 - 2 * share) * firsts / count + share
    variance = (1 - 2 * share) * seconds / count + share - mean * mean
    rate = STANDARD_DEVIATION / (math.sqrt(variance) * span)
    return Obstacle.NONE, count, Point(unit, origin + mean * span, 0.0, rate)


@inlined
def _intervals(tiles: Any, weights: Pointer, index: int, end: int) -> tuple[Lanes, ...]:
    """Weights, bounds inside the windows, and windows. No weight means the whole line."""
    weight = load_weights(weights, index, end, splat(0.0, _STEP))
    bounds = each(lanes_of, (tiles,), (index, end, weight))
    low, high = bounds[-2], bounds[-1]
    lower, upper = maximum(low, bounds[0]), minimum(high, bounds[1])
    if weights is not None or index + _STEP > end:
        lower, upper = where(weight > 0, lower, -math.inf), where(weight > 0, upper, math.inf)
        low, high = where(weight > 0, low, -math.inf), where(weight > 0, high, math.inf)
    return weight, lower, upper, low, high


@subroutine
def _narrowest(a: Any, b: Any) -> tuple[float, ...]:
    return min(a[0], b[0]), max(a[1], b[1]), a[2] + b[2], a[3] + b[3]


@reduction(_narrowest, (math.inf, -math.inf, 0.0, 0.0), cost=0.3)
@subroutine
def inner_range(bounds: Any, weights: Source, first: int, last: int, _: None) -> tuple[float, ...]:
    """The least upper and the greatest lower bound, the number of NaN, and the total weight."""
    room, weight_room = stack(_ROOM), stack(TILE_ROOM)
    below = above = splat(-math.inf, _STEP)
    missing = mass = splat(0.0, _STEP)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tiles = fetch_each(bounds, start, count, room)
        masses = fetch(weights, start, count, weight_room)
        for i in range(0, count, _STEP):
            weight, lower, upper = _intervals(tiles, masses, i, count)[:3]
            below, above, mass = maximum(-upper, below), maximum(lower, above), mass + weight
            missing += where(upper >= lower, 0.0, 1.0)
    return -largest(below), largest(above), total(missing), total(mass)


@reduction(likelihood.add, NO_DERIVATIVES, cost=0.5)
@subroutine
def _sums(bounds: Any, weights: Source, first: int, last: int, scaling: Any) -> tuple[float, ...]:
    """On a scale from 0 to 1 over the inner range, the weighted sums of these:

    the middles and their squares; closed intervals; those open to the left, and their bounds; and
    the same to the right.
    """
    (unit, origin, span), room, weight_room = scaling, stack(_ROOM), stack(TILE_ROOM)
    firsts = seconds = closed = left = left_sum = right = right_sum = splat(0.0, _STEP)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tiles = fetch_each(bounds, start, count, room)
        masses = fetch(weights, start, count, weight_room)
        for i in range(0, count, _STEP):
            weight, lower, upper = _intervals(tiles, masses, i, count)[:3]
            has_lower, has_upper = lower > -math.inf, upper < math.inf
            lower = fma(lower, unit, -origin) * (1 / span)
            upper = fma(upper, unit, -origin) * (1 / span)
            middle = (maximum(lower, 0.0) + minimum(upper, 1.0)) * 0.5
            firsts, seconds = fma(weight, middle, firsts), fma(weight * middle, middle, seconds)
            closed += where(has_lower & has_upper, weight, 0.0)
            left += where(has_upper, weight, 0.0)
            right += where(has_lower, weight, 0.0)
            left_sum += where(has_upper, weight * upper, 0.0)
            right_sum += where(has_lower, weight * lower, 0.0)
    store(room, 0, totals((firsts, seconds, closed, left, left_sum, right, right_sum, closed)))
    return room[0], room[1], room[2], room[3], room[4], room[5], room[6]


@reduction(likelihood.add, NO_DERIVATIVES, cost=3.0)
@subroutine
def _derivatives(bounds: Any, weights: Source, first: int, last: int, point: Point) -> Derivatives:
    room, weight_room = stack(_ROOM), stack(TILE_ROOM)
    exact = loglik = by_a = by_b = aa = ab = bb = splat(0.0, _STEP)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tiles = fetch_each(bounds, start, count, room)
        masses = fetch(weights, start, count, weight_room)
        for i in range(0, count, _STEP):
            weight, lower, upper, low, high = _intervals(tiles, masses, i, count)
            exact += where(lower == upper, weight, 0.0)
            for _ in range(len(bounds) // 2):  # a window's probability divides its interval's
                terms = likelihood.interval_terms(lower, upper, point)
                loglik, by_a = fma(weight, terms[0], loglik), fma(weight, terms[1], by_a)
                by_b, aa = fma(weight, terms[2], by_b), fma(weight, terms[3], aa)
                ab, bb = fma(weight, terms[4], ab), fma(weight, terms[5], bb)
                weight, lower, upper = -weight, low, high
    store(room, 0, totals((exact, loglik, by_a, by_b, aa, ab, bb, exact)))
    return (
        room[0] * math.log(point.unit) + room[1],
        0.0,
        room[2],
        room[3],
        room[4],
        room[5],
        room[6],
    )
