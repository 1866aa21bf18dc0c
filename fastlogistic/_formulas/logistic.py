"""The logistic distribution: a few standard functions, then loc and scale around them.

`x` holds singles or doubles and sets the precision. `loc` and `scale` always hold doubles.
"""

import math

from .._jit.compile import inlined
from .._jit.lanes import Lanes, by_precision, fma, like, maximum, minimum, where, widen
from .._jit.shuffles import surely_all
from .elementary import LN2, exp_negative, exp_negative_fraction, log, log1p, log_ratio

#: The standard deviation at scale 1.
STANDARD_DEVIATION = math.pi / math.sqrt(3)
EXCESS_KURTOSIS = 1.2


@inlined
def sigmoid(z: Lanes) -> Lanes:
    e = exp_negative(abs(z))
    return where(z > 0, 1.0, e) / (1 + e)


@inlined
def tail_beyond(z: Lanes) -> Lanes:
    """sigmoid(-|z|) for the sums of a likelihood: quicker, and right to 3 ULP down to 1e-307."""
    above, below = exp_negative_fraction(abs(z))
    return above / (above + below)


@inlined
def minus_log_complement(tail: Lanes) -> Lanes:
    """-log(1 - tail) for 0 <= tail <= 1/2."""
    rest = 1 - tail
    return log_ratio(like(1.0, tail), rest, (1 - rest) - tail)


@inlined
def softplus(z: Lanes) -> Lanes:
    """log(1 + exp(z))"""
    return maximum(0.0, z) + log1p(exp_negative(abs(z)))


@inlined
def logit_inside(u: Lanes) -> Lanes:
    """logit for the stream's uniforms, which are far from 0 and have an exact 1 - u."""
    return log_ratio(u, 1 - u)


@inlined
def logit(p: Lanes) -> Lanes:
    q = 1 - p
    least_normal = by_precision(p, 2.0**-1022, 2.0**-126)
    if surely_all(minimum(p, q) >= least_normal):
        return log_ratio(p, q, (1 - q) - p)
    subnormal = p < least_normal
    z = log_ratio(where(subnormal, p * 2.0**64, p), q, (1 - q) - p)
    z = where(subnormal, z - 64 * LN2, z)
    # At and past the ends p * q is zero or negative, and this gives -inf, inf or NaN.
    edge = where(p * q == 0, (p - 0.5) * math.inf, math.nan)
    return where(minimum(p, q) > 0, z, edge)


@inlined
def _headroom(scale: Lanes) -> Lanes:
    """An exact factor that keeps x - loc and scale * z finite wherever the result is."""
    return where(scale > 1, 0.25, 1.0)


@inlined
def standardise(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    if by_precision(x, False, True):
        # A single hides the rounding of a reciprocal, which this room keeps finite.
        room = where(scale < 2.0**-1000, 2.0**100, 1.0)
        return like((widen(x) - loc) * room * (1 / (scale * room)), x)
    room = _headroom(scale)
    return like(fma(widen(x), room, -(loc * room)) / (scale * room), x)


@inlined
def _unstandardise(z: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    room = _headroom(scale)
    return like((loc * room + scale * room * widen(z)) * (1 / room), z)


@inlined
def draw(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return loc + scale * logit_inside(u)


@inlined
def identity(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return u


@inlined
def single_below_one(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """A uniform that will not round up to 1 as a float32."""
    return minimum(u, 1 - 2.0**-24)


@inlined
def pdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    distance = abs(standardise(x, loc, scale))
    # A small scale can lift a tail that underflows: there exp(-distance) goes in as two halves.
    lifted = (distance > by_precision(x, 700.0, 85.0)) & (scale < 1)
    e = exp_negative(where(lifted, distance * 0.5, distance))
    density = widen(e / fma(e, 2 + e, 1.0)) / scale
    return like(where(lifted, density * widen(e), density), x)


@inlined
def logpdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    distance = abs(standardise(x, loc, scale))
    return fma(log1p(exp_negative(distance)), -2.0, -distance) - like(log(scale), x)


@inlined
def cdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return sigmoid(standardise(x, loc, scale))


@inlined
def sf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return sigmoid(-standardise(x, loc, scale))


@inlined
def logcdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return -softplus(-standardise(x, loc, scale))


@inlined
def logsf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return -softplus(standardise(x, loc, scale))


@inlined
def ppf(p: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return _unstandardise(logit(p), loc, scale)


@inlined
def isf(p: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return _unstandardise(-logit(p), loc, scale)


@inlined
def sigmoid_grad(x: Lanes, loc: Lanes, scale: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    slope = pdf(x, loc, scale)
    return slope, -slope, where(slope == 0, 0.0, -slope * standardise(x, loc, scale))
