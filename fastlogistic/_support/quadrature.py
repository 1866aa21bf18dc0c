"""KL(p || q) from a logistic p to any density q. Places z are in the standard units of p."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy import integrate

# Where the density of p is about to underflow.
_FURTHEST = 700.0
_BREAKS = 1, 2, 4, 8, 16, 32, 64, 128, 256, 512


def kl_to_density(loc: float, scale: float, q: Any) -> float:
    def log_q(z: float) -> float:
        value = np.asarray(q.logpdf(loc + scale * z), float)
        if value.size != 1 or np.isnan(value):
            raise ValueError(
                f"q must be one distribution, but logpdf({loc + scale * z}) is {value}"
            )
        return value.item() + math.log(scale)

    def term(z: float) -> float:
        log_p = -abs(z) - 2 * math.log1p(math.exp(-abs(z)))
        return math.exp(log_p) * (log_p - log_q(z))

    if math.isnan(loc + scale):
        return math.nan
    with np.errstate(all="ignore"):
        has_support = callable(getattr(q, "support", None))
        if has_support and np.isfinite(q.support()).any():
            return math.inf
        ends = [_reach(log_q, term, side, not has_support) for side in (-1, 1)]
        if math.inf in ends:
            return math.inf
        points = [0.0, *(k * side for k in _BREAKS for side in (-1, 1))]
        if callable(getattr(q, "median", None)):  # where a density may have a corner or a spike
            points.append((float(np.squeeze(q.median())) - loc) / scale)
        points = [z for z in points if ends[0] < z < ends[1]]
        value, error, *_ = integrate.quad(
            term, *ends, points=points, epsabs=1e-14, epsrel=1e-11, limit=2000, full_output=True
        )
    if math.isfinite(value) and not error <= 1e-7 * abs(value) + 1e-11:
        raise ValueError(f"the quadrature over q.logpdf did not settle: {value} +- {error}")
    return max(value, 0.0) if math.isfinite(value) else math.inf


def _reach(
    log_q: Callable[[float], float], term: Callable[[float], float], side: int, may_end: bool
) -> float:
    """How far the terms can be worked out on one side, or infinity if their integral is."""
    inside, outside = 0.0, side * _FURTHEST
    if log_q(outside) > -math.inf:
        inside = outside
    while abs(outside - inside) > 1e-3 * max(abs(inside), 1e-3):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if log_q(middle) > -math.inf else (inside, middle)
    last, before = term(inside), term(0.9 * inside)
    # A logpdf that drops from an ordinary value has left its support. Otherwise it underflowed.
    has_ended = may_end and inside != outside and not -math.inf < log_q(inside) <= -600
    if has_ended or (-math.inf < log_q(inside) < -1e100 and last >= before * (1 - 1e-9)):
        return math.inf
    if not abs(last) < 1e-10:
        raise ValueError(
            f"q.logpdf is -inf or tiny from {inside:.4g} scales of p on, where p still counts; "
            "if that is an underflow, give q a logpdf that reaches further"
        )
    return inside
