"""What one row adds to a logistic regression. `y` is its share of successes."""

from .._jit.compile import inlined
from .._jit.lanes import Lanes, copysign, fma, maximum, where

# Past this log odds a row's variance is exactly zero.
_CERTAIN = 750.0
#: A step against a row's outcome counts as rounding if it is below this, relative to 1 + |eta|.
STANDSTILL = 1e-6


@inlined
def row_terms(eta: Lanes, rarer: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The share of outcomes that eta gets wrong, y - p, and p (1 - p).

    `rarer` is the smaller of p and 1 - p. The row's loss is wrong * |eta| - log(1 - rarer).
    """
    positive = eta > 0
    wrong = where(positive, 1 - y, y)
    return wrong, where(positive, rarer - wrong, wrong - rarer), rarer * (1 - rarer)


@inlined
def half_minus_p(eta: Lanes, rarer: Lanes) -> Lanes:
    return copysign(0.5 - rarer, -eta)


@inlined
def movement(eta: Lanes, change: Lanes, y: Lanes, wrong: Lanes) -> tuple[Lanes, Lanes]:
    """How far the step to `eta` moved a row that still counts, and how far against its outcome."""
    certain = where(wrong > 0, 0.0, abs(eta)) - abs(change) > _CERTAIN
    against = maximum(where(y > 0, -change, 0.0), where(y < 1, change, 0.0))
    return where(certain, 0.0, abs(change)), fma(abs(eta), -STANDSTILL, against)
