"""Print the polynomials in fastlogistic/_formulas/elementary.py, highest power first."""

import mpmath as mp

mp.mp.dps = 60


def exp_tail(r):
    """exp(r) = 1 + r + r^2 * exp_tail(r)"""
    return mp.nsum(lambda k: r**k / mp.factorial(k + 2), [0, 40])


def coth_tail(square):
    """r coth(r / 2) = 2 + r^2 * coth_tail(r^2)"""
    return mp.nsum(lambda k: 2 * mp.bernoulli(2 * k + 2) * square**k / mp.fac(2 * k + 2), [0, 30])


def atanh_tail(square):
    """2 atanh(q / 2) = q + q^3 * atanh_tail(q^2)"""
    return mp.nsum(lambda k: (square / 4) ** k / (8 * k + 12), [0, 60])


def sine_ratio(square):
    """sin(pi t) = t * sine_ratio(t^2)"""
    return mp.pi * mp.sincpi(mp.sqrt(square))


HALF_LN2 = mp.log(2) / 2
FITS = {
    "EXP_DOUBLE": (exp_tail, [-HALF_LN2, HALF_LN2], 10),
    "EXP_SINGLE": (exp_tail, [-HALF_LN2, HALF_LN2], 5),
    "COTH_DOUBLE": (coth_tail, [0, HALF_LN2**2], 5),
    "COTH_SINGLE": (coth_tail, [0, HALF_LN2**2], 2),
    "ATANH_DOUBLE": (atanh_tail, [0, 0.16], 8),
    "ATANH_SINGLE": (atanh_tail, [0, 0.16], 3),
    "SINE": (sine_ratio, [0, 0.25], 9),
}

for name, (function, interval, terms) in FITS.items():
    coefficients, error = mp.chebyfit(function, interval, terms, error=True)
    print(f"_{name} = {tuple(map(float, coefficients))}  # error {float(error):.1e}")
