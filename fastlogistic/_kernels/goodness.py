"""Goodness-of-fit statistics, and their distribution when the data are logistic."""

from typing import NamedTuple

from .._formulas import logistic, scaling
from .._formulas.estimates import LOC, NOTHING_HELD, SCALE
from .._jit.compile import inlined
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, fma, like, maximum, splat, where, widen
from .._jit.memory import Pointer, aligned, at, load, load_until, store
from .._jit.shuffles import counting, largest, total
from .estimators import by_likelihood
from .reduction import Sample
from .sorting import sort_into
from .sources import SLACK, Draws, fetch, nth_row

STATISTICS = ("ad", "cvm", "ks")
_ANDERSON_DARLING, _CRAMER_VON_MISES, _KOLMOGOROV_SMIRNOV = range(3)
_ROUNDINGS = 3


class Grid(NamedTuple):
    """The values that rounded data can take, in the standard units of their fit."""

    origin: float
    #: Zero if they were not rounded.
    step: float


@routine
def statistic_of(kind: int, ordered: Pointer, n: int, loc: float, scale: float) -> float:
    result = splat(0.0, LANES)
    for i in range(0, n, LANES):
        x = widen(load_until(ordered, i, n))
        z = scaling.standardise(x, like(loc, x), like(scale, x))
        # The middle of the empirical CDF's step.
        rank = (widen(counting(i, LANES)) + 0.5) / n
        if kind == _ANDERSON_DARLING:
            # -2 (rank log F + (1 - rank) log(1 - F)) - 1, where log F = z - softplus(z).
            term = fma(logistic.softplus(z) - rank * z, 2.0, -1.0)
        else:
            gap = abs(logistic.sigmoid(z) - rank)
            term = gap * gap if kind == _CRAMER_VON_MISES else gap
        term = where(rank < 1, term, 0.0)
        result = maximum(result, term) if kind == _KOLMOGOROV_SMIRNOV else result + term
    if kind == _KOLMOGOROV_SMIRNOV:
        return largest(result) + 1 / (2 * n)
    return total(result) + (1 / (12 * n) if kind == _CRAMER_VON_MISES else 0.0)


@Kernel
def null_statistics(
    room: Pointer,
    first: int,
    last: int,
    kind: int,
    draws: Draws,
    n: int,
    grid: Grid,
    out: Pointer,
) -> None:
    buffer = aligned(room)
    for rep in range(first, last):
        ordered = sort_into(fetch(nth_row(draws, rep, n), 0, n, buffer), n, buffer)
        # Rounding adds to the statistic by the step over the fitted scale. So each sample is moved
        # until its own fit, after rounding, is the data's.
        values, loc, scale = ordered, 0.0, 1.0
        for attempt in range(1 + (_ROUNDINGS if grid.step else 0)):
            if attempt:
                values = _rounded(ordered, n, loc, scale, grid, at(buffer, n + SLACK))
            estimate = by_likelihood(Sample(values, None, n), NOTHING_HELD)
            loc, scale = loc + scale * estimate[LOC], scale * estimate[SCALE]
        out[rep] = statistic_of(kind, values, n, estimate[LOC], estimate[SCALE])


@inlined
def _rounded(x: Pointer, n: int, loc: float, scale: float, grid: Grid, room: Pointer) -> Pointer:
    whole = 1.5 * 2.0**52  # adding this rounds to a whole number
    for i in range(0, n, LANES):
        steps = ((load(x, i, LANES) - loc) * (1 / scale) - grid.origin) * (1 / grid.step)
        store(room, i, fma((steps + whole) - whole, grid.step, grid.origin))
    return room
