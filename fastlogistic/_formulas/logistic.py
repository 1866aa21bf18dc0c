"""The logistic distribution: a few standard functions, then loc and scale around them."""

import math

from .._jit.compile import inlined
from .._jit.lanes import Lanes, by_precision, fma, like, maximum, minimum, where
from .._jit.shuffles import surely_all
from .elementary import (
    LN2,
    exp_negative,
    exp_negative_fraction,
    log,
    log1p_exp_negative,
    log_ratio,
    rough_exp_negative_fraction,
    sin_pi_ratio,
)
from .scaling import divide, standardise, unstandardise

#: The standard deviation at scale 1.
STANDARD_DEVIATION = math.pi / math.sqrt(3)
EXCESS_KURTOSIS = 1.2


@inlined
def sigmoid(z: Lanes) -> Lanes:
    above, below = exp_negative_fraction(abs(z))
    tail = above / (above + below + 2)
    return where(z > 0, 1 - tail, tail)


@inlined
def tail_beyond(z: Lanes) -> Lanes:
    """sigmoid(-|z|) for the sums of a likelihood: quicker, and right to 3 ULP down to 1e-307."""
    above, below = rough_exp_negative_fraction(abs(z))
    return above / (above + below)


@inlined
def minus_log_complement(tail: Lanes) -> Lanes:
    """-log(1 - tail) for 0 <= tail <= 1/2."""
    rest = 1 - tail
    return log_ratio(like(1.0, tail), rest, (1 - rest) - tail)


@inlined
def softplus(z: Lanes) -> Lanes:
    """log(1 + exp(z))"""
    return maximum(0.0, z) + log1p_exp_negative(abs(z))


@inlined
def log_sigmoid(z: Lanes) -> Lanes:
    return -softplus(-z)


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
def draw(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return loc + scale * logit_inside(u)


@inlined
def huge_draw(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """For a scale so large that its product overflows where the draw does not."""
    return unstandardise(logit_inside(u), loc, scale)


@inlined
def identity(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return u


@inlined
def single_below_one(u: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """A uniform that will not round up to 1 as a float32."""
    return minimum(u, 1 - 2.0**-24)


@inlined
def pdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return _density(standardise(x, loc, scale), scale)


@inlined
def _density(z: Lanes, scale: Lanes) -> Lanes:
    # A small scale can lift a tail that underflows: there exp(-|z|) goes in as two halves.
    lifted = (abs(z) > by_precision(z, 700.0, 85.0)) & (like(scale, z) < 1)
    if surely_all(~lifted):
        return like(_density_from(exp_negative(abs(z)), scale), z)
    e = exp_negative(where(lifted, abs(z) * 0.5, abs(z)))
    density = _density_from(e, scale)
    return like(where(lifted, density * like(e, density), density), z)


@inlined
def _density_from(e: Lanes, scale: Lanes) -> Lanes:
    return divide(e / fma(e, 2 + e, 1.0), scale, e)


@inlined
def logpdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    distance = abs(standardise(x, loc, scale))
    return fma(log1p_exp_negative(distance), -2.0, -distance) - like(log(scale), distance)


@inlined
def cdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return sigmoid(standardise(x, loc, scale))


@inlined
def sf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return sigmoid(-standardise(x, loc, scale))


@inlined
def logcdf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return log_sigmoid(standardise(x, loc, scale))


@inlined
def logsf(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return log_sigmoid(-standardise(x, loc, scale))


@inlined
def ppf(p: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return unstandardise(logit(p), loc, scale)


@inlined
def isf(p: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return unstandardise(-logit(p), loc, scale)


@inlined
def sigmoid_grad(x: Lanes, loc: Lanes, scale: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    z = standardise(x, loc, scale)
    slope = _density(z, scale)
    return slope, -slope, where((slope == 0) | (z == 0), 0.0, -slope * z)


@inlined
def mgf(t: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """exp(loc t) pi s / sin(pi s) for doubles, where s = |scale t|. Infinite from s = 1 on."""
    s = abs(scale * t)
    # The sine is accurate only near zero.
    beta = math.pi * where(s < 0.5, 1.0, s / (1 - s)) / sin_pi_ratio(minimum(s, 1 - s))
    # In two halves, exp neither overflows nor underflows before the result does.
    half = exp_negative(abs(loc * t) * 0.5)
    half = where(loc * t > 0, 1 / half, half)
    return where(s >= 1, math.inf, beta * half * half)
