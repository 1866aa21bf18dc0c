"""exp, log and sine without branches or library calls, in double and in single precision.

docs/scripts/coefficients.py makes the polynomials, and docs/scripts/accuracy.py measures the
errors of the functions that are built on them.
"""

import math

from .._jit.compile import inlined
from .._jit.lanes import (
    Lanes,
    bits,
    by_precision,
    fma,
    from_bits,
    like,
    maximum,
    minimum,
    polynomial,
    where,
)

# (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2: errors 1.0e-16 and 6.5e-8, at the ends.
_EXP_DOUBLE = (
    2.5100375832561234e-08,
    2.7620075879983367e-07,
    2.7557268480310024e-06,
    2.4801521322368692e-05,
    0.00019841269863040545,
    0.0013888888917196719,
    0.008333333333330065,
    0.041666666666624164,
    0.16666666666666669,
    0.5000000000000001,
)
_EXP_SINGLE = (
    0.001392617611993558,
    0.008363173074513711,
    0.041666554662050534,
    0.1666657702559799,
    0.5,
)
# (r coth(r / 2) - 2) / r^2 in r^2, for the same r: errors 5.1e-17 and 1.2e-7, at the ends.
_COTH_DOUBLE = (
    4.1437725653582016e-08,
    -1.6534060165972636e-06,
    6.613756471707873e-05,
    -0.0027777777777564573,
    0.1666666666666666,
)
_COTH_SINGLE = (-0.002769854598082437, 0.16666654775143921)
# (2 atanh(q / 2) - q) / q^3 in q^2, for |q| <= 0.4: errors 3.2e-18 and 6.0e-8, at the ends.
_ATANH_DOUBLE = (
    1.0379040303897155e-06,
    4.031482081644476e-06,
    1.8785198581301167e-05,
    8.877801979845228e-05,
    0.0004340277937071727,
    0.0022321428568233743,
    0.012500000000002438,
    0.08333333333333333,
)
_ATANH_SINGLE = (0.002340281587189201, 0.012493443035826423, 0.08333339172380508)
# sin(pi t) / t in t^2, for |t| <= 1/2: error 6.5e-19, at the ends.
_SINE = (
    7.697826768224191e-07,
    -2.1903497074626018e-05,
    0.0004662998161898394,
    -0.007370430505916944,
    0.0821458865731029,
    -0.5992645293189447,
    2.5501640398773007,
    -5.167712780049969,
    3.141592653589793,
)

LN2 = math.log(2)
# log(2) in two parts, the first so short that whole multiples of it are exact.
_LN2_DOUBLE = (0.6931471803691238, 1.9082149292705877e-10)
_LN2_SINGLE = (0.693145751953125, 1.4286068203094173e-06)

# exp is (2^-64 exp(r)) 2^(k + 64). Both factors are normal even where the product is subnormal.
_LIFT = 64
_LOWERING = 2.0**-_LIFT
_LOWERED_DOUBLE = tuple(c * _LOWERING for c in (*_EXP_DOUBLE, 1, 1))
_LOWERED_SINGLE = tuple(c * _LOWERING for c in (*_EXP_SINGLE, 1, 1))


@inlined
def _reduce(x: Lanes, lift: int) -> tuple[Lanes, Lanes]:
    """r and 2^(k + lift), where x = r + k log(2)."""
    # Adding this rounds to a whole number, and leaves that power's exponent field at the end.
    rounder = by_precision(x, 1.5 * 2.0**52 + 1023, 1.5 * 2.0**23 + 127) + lift
    rounded = fma(x, 1 / LN2, rounder)
    k = rounded - rounder
    ln2_head, ln2_tail = by_precision(x, _LN2_DOUBLE, _LN2_SINGLE)
    r = fma(k, -ln2_tail, fma(k, -ln2_head, x))
    return r, from_bits(bits(rounded) << by_precision(x, 52, 23))


@inlined
def exp_negative(t: Lanes) -> Lanes:
    """exp(-t) for t >= 0."""
    r, power = _reduce(maximum(by_precision(t, -750.0, -105.0), -t), _LIFT)
    return polynomial(r, by_precision(t, _LOWERED_DOUBLE, _LOWERED_SINGLE)) * power


@inlined
def exp_negative_fraction(t: Lanes) -> tuple[Lanes, Lanes]:
    """a and b with exp(-t) = a / (2 + b), for t >= 0.

    Where a division follows anyway, this saves work. Add the 2 last, which saves a rounding.
    """
    r, power = _reduce(maximum(by_precision(t, -750.0, -105.0), -t), _LIFT)
    square = r * r
    excess = polynomial(square, by_precision(t, _COTH_DOUBLE, _COTH_SINGLE))
    return fma(fma(square, excess, r), _LOWERING, 2 * _LOWERING) * power, fma(square, excess, -r)


@inlined
def rough_exp_negative_fraction(t: Lanes) -> tuple[Lanes, Lanes]:
    """a and b with exp(-t) = a / b, for doubles: quicker still, but zero from 709 on."""
    r, power = _reduce(maximum(-709.0, -t), 0)
    even = fma(r * r, polynomial(r * r, _COTH_DOUBLE), 2.0)
    return (even + r) * power, even - r


@inlined
def exp_negative_complement(t: Lanes, exp_negative_t: Lanes) -> Lanes:
    """1 - exp(-t) for doubles t >= 0, without cancellation."""
    return where(t < LN2 / 2, fma(-t * t, polynomial(-t, _EXP_DOUBLE), t), 1 - exp_negative_t)


@inlined
def _twice_atanh_half(q: Lanes) -> Lanes:
    """log(a / b), given q = 2 (a - b) / (a + b)."""
    square = q * q
    return fma(q * square, polynomial(square, by_precision(q, _ATANH_DOUBLE, _ATANH_SINGLE)), q)


@inlined
def log_ratio(a: Lanes, b: Lanes, b_residue: Lanes = None, difference: Lanes = None) -> Lanes:
    """log(a / (b + b_residue)) with one division. a, b and a / b are positive and normal.

    `difference` is a - b, if that is known better than they are.
    """
    # The difference of the bits is nearly log2(a / b): round it to k, then a / (b 2^k) is near 1.
    width = by_precision(a, 52, 23)
    field = (bits(a) - bits(b) + bits(like(1.5, a))) >> width
    power = from_bits(field << width)
    whole = by_precision(a, 2.0**52, 2.0**23)
    k = from_bits(field | bits(like(whole, a))) - (whole + by_precision(a, 1023, 127))
    gap = fma(-b, power, a)
    if b_residue is not None:
        gap = fma(-b_residue, power, gap)
    if difference is not None:
        gap = where(k == 0, difference, gap)
    return fma(k, LN2, _twice_atanh_half((gap + gap) / fma(b, power, a)))


@inlined
def log(x: Lanes) -> Lanes:
    """log(x) for a positive, finite x."""
    tiny = x < by_precision(x, 2.0**-1000, 2.0**-100)
    huge = x > by_precision(x, 2.0**1000, 2.0**100)
    shift = where(tiny, 64.0, where(huge, like(-64.0, x), 0.0))
    factor = where(tiny, 2.0**64, where(huge, like(2.0**-64, x), 1.0))
    return fma(shift, -LN2, log_ratio(x * factor, like(1.0, x)))


@inlined
def exp(x: Lanes) -> Lanes:
    """For any double."""
    r, power = _reduce(minimum(710.0, maximum(-750.0, x)), where(x > 0, -_LIFT, like(_LIFT, x)))
    return polynomial(r, _LOWERED_DOUBLE) * where(x > 0, 2.0 ** (2 * _LIFT), like(1.0, x)) * power


@inlined
def any_log(x: Lanes) -> Lanes:
    """For any double."""
    return where(
        (x > 0) & (x < math.inf), log(x), where(x == 0, -math.inf, where(x < 0, math.nan, x))
    )


@inlined
def log1p(x: Lanes) -> Lanes:
    """For any double."""
    whole, residue = add_exactly(like(1.0, x), x)
    return any_log(whole) + where((x > -1) & (x < 1e30), residue / whole, 0.0)


@inlined
def log1p_exp_negative(t: Lanes) -> Lanes:
    """log(1 + exp(-t)) for t >= 0, with one division."""
    above, below = exp_negative_fraction(t)
    halve = t < LN2
    top = where(halve, (above - 2) - below, above)
    bottom = fma(where(halve, above + below, above), 0.5, below) + where(halve, like(3.0, t), 2.0)
    return _twice_atanh_half(top / bottom) + where(halve, like(LN2, t), 0.0)


@inlined
def sin_pi_ratio(t: Lanes) -> Lanes:
    """sin(pi t) / t for doubles |t| <= 1/2."""
    return polynomial(t * t, _SINE)


@inlined
def sin_pi(t: Lanes) -> Lanes:
    return t * sin_pi_ratio(t)


@inlined
def add_exactly(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """a + b, and what rounding took from it, for lanes or numbers."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
