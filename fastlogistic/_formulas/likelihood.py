"""Terms of the log-likelihood of loc and scale, and Newton's step on their sums.

Derivatives are by (a, b) at zero, where a step turns each standard value z into (1 + b) z - a.
The log-likelihood is concave in these, and they know nothing of the data's origin and unit.
"""

import math
from typing import NamedTuple

from .._jit.compile import inlined, subroutine
from .._jit.lanes import Lanes, fma, maximum, minimum, where, widen
from .elementary import add_exactly, exp_negative, exp_negative_complement, log_ratio

#: The slope by a has two parts. The first counts signs; kept apart, it cannot swamp the tiny tails
#: in the second. The last three are the information.
type Derivatives = tuple[float, ...]
LOG_LIKELIHOOD, SIGNS_BY_A, BY_A, BY_B, AA, AB, BB = range(7)
NO_DERIVATIVES = (0.0,) * 7

# Past this, exp(-z) is zero and a bound might as well be infinite.
_OUT_OF_REACH = 1000.0


class Point(NamedTuple):
    """Parameters for the data times `unit`. The residue holds the digits that loc cannot."""

    unit: float
    loc: float
    residue: float
    rate: float


@inlined
def standard_value(x: Lanes, point: Point) -> Lanes:
    return fma(fma(widen(x), point.unit, -point.loc), point.rate, -point.residue * point.rate)


@inlined
def _bound_terms(z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """1 + exp(-|z|), sigmoid(z), and its slope."""
    e = exp_negative(abs(z))
    share = 1 / (1 + e)
    return 1 + e, where(z > 0, share, e * share), e * share * share


@inlined
def interval_terms(lower: Lanes, upper: Lanes, point: Point) -> tuple[Lanes, ...]:
    """The derivatives of log(F(upper) - F(lower)), less the log of the unit for exact values.

    That probability is F(upper) (1 - F(lower)) (1 - exp(-width)), which never cancels. As the
    width goes to zero it becomes the density times the width.
    """
    low = maximum(standard_value(lower, point), -_OUT_OF_REACH)
    high = minimum(standard_value(upper, point), _OUT_OF_REACH)
    width = fma(upper, point.unit, -(lower * point.unit)) * point.rate
    width = maximum(minimum(width, _OUT_OF_REACH), 1e-150)
    low_factor, below, low_slope = _bound_terms(low)
    high_factor, above, high_slope = _bound_terms(-high)
    decay = exp_negative(width)
    inside = exp_negative_complement(width, decay)
    ratio = width / inside
    log_factors = log_ratio(where(lower == upper, point.rate, inside), low_factor * high_factor)
    return (
        log_factors - maximum(low, 0.0) + minimum(high, 0.0),
        below - above,
        high * above - low * below + ratio * decay,
        low_slope + high_slope,
        -(low * low_slope + high * high_slope),
        low * low_slope * low + high * high_slope * high + ratio * ratio * decay,
    )


@subroutine
def add(a: Derivatives, b: Derivatives) -> Derivatives:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6]


@subroutine
def inverse_information(
    derivatives: Derivatives, loc_is_free: bool, scale_is_free: bool
) -> tuple[float, float, float]:
    """The entries aa, ab and bb: zero for a held parameter, NaN if the information is singular."""
    aa = derivatives[AA] if loc_is_free else 1.0
    bb = derivatives[BB] if scale_is_free else 1.0
    slope = derivatives[AB] / bb if loc_is_free and scale_is_free and bb > 0 else 0.0
    rest = aa - slope * slope * bb if slope else aa
    if not (rest > 0 and bb > 0):
        return math.nan, math.nan, math.nan
    return loc_is_free / rest, -slope / rest, scale_is_free / bb + slope * slope / rest


@subroutine
def newton_step(derivatives: Derivatives, loc_is_free: bool) -> tuple[float, float]:
    aa, ab, bb = inverse_information(derivatives, loc_is_free, True)
    by_a, by_b = derivatives[SIGNS_BY_A] + derivatives[BY_A], derivatives[BY_B]
    a, b = aa * by_a + ab * by_b, ab * by_a + bb * by_b
    if max(abs(a), abs(b)) > 0.25:
        return a, b
    # Chebyshev's correction, with the third derivatives that logistic data have on average.
    # It is free, keeps the convergence quadratic for any data, and mostly saves a pass.
    bend = a * a / 12 + b * b * (0.5 + math.pi**2 / 12)
    return a + a * b / 2, b + bend * (9 / (3 + math.pi**2))


@subroutine
def cautious_step(derivatives: Derivatives, count: float) -> tuple[float, float]:
    """A step of at most 1 where the log-likelihood need not be concave, or NaN where it is flat.

    It takes each curvature by its size, so that it always climbs.
    """
    aa, ab, bb = derivatives[AA] / count, derivatives[AB] / count, derivatives[BB] / count
    by_a, by_b = derivatives[BY_A] / count, derivatives[BY_B] / count
    determinant = abs(aa * bb - ab * ab)
    trace = math.sqrt(aa * aa + 2 * ab * ab + bb * bb + 2 * determinant)
    if not determinant > 1e-10 * max(trace, 1e-3):
        return math.nan, math.nan
    aa, ab, bb = aa * aa + ab * ab + determinant, ab * (aa + bb), bb * bb + ab * ab + determinant
    a, b = bb * by_a - ab * by_b, aa * by_b - ab * by_a
    divisor = max(trace * determinant, abs(a), 2 * abs(b))
    return a / divisor, b / divisor


@subroutine
def moved(point: Point, a: float, b: float) -> Point:
    rate = point.rate * (1 + b)
    loc, residue = add_exactly(point.loc, point.residue + a / rate)
    return Point(point.unit, loc, residue, rate)
