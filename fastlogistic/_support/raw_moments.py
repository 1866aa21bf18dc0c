"""Raw moments, in fractions because a term's factors can overflow where the term does not."""

import math
from fractions import Fraction


def raw_moment(k: int, loc: float, scale: float) -> float:
    exact_loc, exact_scale = Fraction(loc), Fraction(scale)
    terms = (
        math.perm(k, 2 * j)
        * Fraction(coefficient)
        * exact_scale ** (2 * j)
        * exact_loc ** (k - 2 * j)
        for j, coefficient in enumerate(_mgf_series(k // 2))
    )
    try:
        return math.fsum(map(float, terms))
    except OverflowError:
        return -math.inf if loc < 0 and k % 2 else math.inf


def _mgf_series(last: int) -> list[float]:
    """The coefficients of t**(2 j) in pi t / sin(pi t), up to j = `last`."""
    rational = [Fraction(1)]
    for j in range(1, last + 1):
        sine = (Fraction((-1) ** i, math.factorial(2 * i + 1)) for i in range(1, j + 1))
        rational.append(
            -sum((s * c for s, c in zip(sine, rational[::-1], strict=True)), Fraction())
        )
    pi = Fraction(math.pi) + Fraction(math.sin(math.pi))  # the sine is what math.pi lacks
    return [float(c * pi ** (2 * j)) for j, c in enumerate(rational)]
