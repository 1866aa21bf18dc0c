"""One pass for the mean and the variance, and another for the extremes."""

import math
from typing import Any

import numpy as np

from .._formulas import welford
from .._formulas.elementary import add_exactly
from .._formulas.scaling import unit_for
from .._jit.compile import inlined, subroutine
from .._jit.lanes import LANES, fma, maximum, splat, where, widen
from .._jit.memory import Pointer, load_until, stack
from .._jit.shuffles import largest, surely_all, total
from .reduction import Sample, reduction
from .sources import TILE, TILE_ROOM, Source, fetch, load_weights

_WORTH_A_KERNEL = 1 << 17


@subroutine
def add_tile(
    summary: welford.Summary,
    guess: float,
    values: Pointer,
    weights: Pointer,
    count: int,
    unit: float,
) -> tuple[welford.Summary, float]:
    """Merge in a tile of values, each times `unit`. Also returns the guess for the next tile.

    Deviations are taken from a guess at the mean. If the guess was so poor that the squares
    cancel, the tile, still in the cache, is summed again about the mean just found. A good guess
    is kept, so that the next tile need not wait for this one.
    """
    guess = guess if summary[0] > 0 or weights is not None else values[0] * unit
    for _ in range(24):
        masses = firsts = seconds = splat(0.0, LANES)
        for i in range(0, count, LANES):
            deviation = fma(widen(load_until(values, i, count)), unit, -guess)
            weighted = deviation
            if weights is not None or i + LANES > count:
                weight = load_weights(weights, i, count, deviation)
                deviation = where(weight > 0, deviation, 0.0)
                weighted = weight * deviation
                masses += weight
            firsts += weighted
            seconds = fma(weighted, deviation, seconds)
        mass = float(count) if weights is None else total(masses)
        if mass == 0:
            return summary, guess
        first, second = total(firsts), total(seconds)
        mean, residue = add_exactly(guess, first / mass)
        explained = first * (first / mass)
        if not explained > 0.75 * second:
            break
        guess = mean
    return welford.merge(summary, (mass, mean, residue, second - explained)), guess


@reduction(welford.merge, welford.EMPTY, cost=0.1)
@subroutine
def moments_of(
    values: Source, weights: Source, first: int, last: int, unit: float
) -> welford.Summary:
    buffer, weight_buffer = stack(TILE_ROOM), stack(TILE_ROOM)
    summary, guess = welford.EMPTY, 0.0
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(values, start, count, buffer)
        weight_tile = fetch(weights, start, count, weight_buffer)
        summary, guess = add_tile(summary, guess, tile, weight_tile, count, unit)
    return summary


@subroutine
def _widest(a: Any, b: Any) -> tuple[float, float, float]:
    return min(a[0], b[0]), max(a[1], b[1]), a[2] + b[2]


@reduction(_widest, (math.inf, -math.inf, 0.0), cost=0.15)
@subroutine
def extremes_of(
    values: Source, weights: Source, first: int, last: int, _: None
) -> tuple[float, float, float]:
    """The least value, the greatest, and the number of NaNs."""
    buffer, weight_buffer = stack(TILE_ROOM), stack(TILE_ROOM)
    below = above = splat(-math.inf, LANES)
    missing = splat(0.0, LANES)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(values, start, count, buffer)
        weight_tile = fetch(weights, start, count, weight_buffer)
        for i in range(0, count, LANES):
            x = widen(load_until(tile, i, count))
            if weights is None and i + LANES <= count and surely_all(x == x):
                below, above = maximum(-x, below), maximum(x, above)
                continue
            counted = load_weights(weight_tile, i, count, x) > 0
            below = where(counted, maximum(-x, below), below)
            above = where(counted, maximum(x, above), above)
            missing += where(counted, where(x == x, 0.0, 1.0), 0.0)
    return -largest(below), largest(above), total(missing)


@inlined
def are_safe(squares: Any) -> Any:
    """Whether a sum of squares is so far from overflow and underflow that nothing was lost."""
    return (squares > 1e-200) & (squares < 1e200)


@subroutine
def safe_moments(sample: Any, least_size: float) -> tuple[welford.Summary, float]:
    """The moments of the sample times a unit, and that unit.

    It is 1 unless the values, or `least_size`, are so large or small that squares would be lost.
    """
    unit = 1.0
    for attempt in range(2):
        summary = moments_of(sample, unit)
        count, mean, _, squares = summary
        size = mean * mean + squares / max(count, 1e-300) + least_size * least_size
        if attempt == 1 or are_safe(size):
            break
        low, high, _ = extremes_of(sample, None)
        unit = unit_for(max(-low, high, least_size))
    return summary, unit


def range_of(values: Any) -> Any:
    """A large array's least and greatest value, NaN aside, for checks. Anything else as it is."""
    if type(values) is float or values.size < _WORTH_A_KERNEL:
        return values
    low, high, _ = extremes_of(Sample(values, None, values.size), None)
    return np.array([low, high] if low <= high else [])
