"""The logistic distribution on an interval. Everything here works in doubles."""

import math

from .._jit.compile import inlined
from .._jit.lanes import Lanes, fma, like, maximum, minimum, where, widen
from .._jit.shuffles import surely_all
from .elementary import LN2, exp_negative, exp_negative_complement, log, log_ratio
from .logistic import log_sigmoid
from .scaling import standardise, unstandardise


@inlined
def log_mass(lower: Lanes, upper: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """The log of F(upper) (1 - F(lower)) (1 - exp(-width)), of which no part cancels."""
    lower, upper, loc, scale = widen(lower), widen(upper), widen(loc), widen(scale)
    ends = log_sigmoid(standardise(upper, loc, scale)) + log_sigmoid(
        -standardise(lower, loc, scale)
    )
    width = standardise(upper, lower, scale)
    decay = exp_negative(width)
    inside = exp_negative_complement(width, decay)
    between = -log_ratio(like(1.0, width), inside, where(width > LN2, (1 - inside) - decay, 0.0))
    if surely_all(width > 1e-300):
        return ends + between
    return ends + where(width > 1e-300, between, log(upper - lower) - log(scale))


@inlined
def window(loc: Lanes, scale: Lanes, lower: Lanes, upper: Lanes) -> tuple[Lanes, ...]:
    """What `draw_in` needs. It measures from the anchor, the interval's point nearest to loc."""
    anchor = minimum(upper, maximum(lower, loc))
    odds = exp_negative(abs(standardise(anchor, loc, scale)))
    # Over a far narrower interval the density is flat, and its width must not underflow.
    scale = minimum((upper - lower) * 1e30, scale)
    below = _end(odds, standardise(anchor, lower, scale))
    above = _end(odds, standardise(upper, anchor, scale))
    return (anchor, scale, lower, upper) + below + above  # noqa: RUF005  (Numba has no starred tuples)


@inlined
def _end(odds: Lanes, distance: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """An end's inner and outer tail, each over the anchor's, and their difference."""
    decay = exp_negative(distance)
    inner = (1 + odds) / fma(odds, decay, 1.0)
    return inner, inner * decay, inner * exp_negative_complement(distance, decay)


@inlined
def draw_in(u: Lanes, *window: Lanes) -> Lanes:
    """The quantile u. Its log odds, less the anchor's, come from sums of positive terms."""
    anchor, scale, lower, upper, low_inner, low_outer, low_gap, high_inner, high_outer, high_gap = (
        window
    )
    left, right = fma(u, high_inner, (1 - u) * low_outer), fma(u, high_outer, (1 - u) * low_inner)
    distance = log_ratio(left, right, None, fma(u, high_gap, (u - 1) * low_gap))
    return minimum(upper, maximum(lower, unstandardise(distance, anchor, scale)))


@inlined
def draw(u: Lanes, loc: Lanes, scale: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    is_known = (upper > lower) & (loc == loc)
    return where(is_known, draw_in(u, *window(loc, scale, lower, upper)), math.nan)
