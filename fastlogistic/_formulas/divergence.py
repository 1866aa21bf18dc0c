"""KL(p || q) between logistic distributions.

With a = (loc_p - loc_q) / scale_q, b = scale_p / scale_q and Z standard logistic, a draw of p is
a + b Z in the standard units of q.
"""

import math

import numpy as np

from .._jit.compile import inlined, subroutine
from .._jit.lanes import LANES, Lanes, fma, like, only, splat
from .._jit.memory import load
from .._jit.shuffles import total
from .elementary import log_ratio
from .logistic import pdf, softplus
from .scaling import standardise

# The trapezoid rule for expectations over Z. Its error falls as exp(-2 pi^2 / step).
_STEP = 0.45
_NODES = _STEP * (np.arange(192) - 95.5)
_WEIGHTS = _STEP / (2 * np.cosh(_NODES / 2)) ** 2
# Five-point Gauss-Legendre on [0, 1], as (node, weight).
_GAUSS = (
    (0.5, 64 / 225),
    *(
        (
            (1 + side * math.sqrt(5 + 2 * kind * math.sqrt(10 / 7)) / 3) / 2,
            (322 - 13 * kind * math.sqrt(70)) / 1800,
        )
        for side in (-1, 1)
        for kind in (-1, 1)
    ),
)
_NEARLY_EQUAL = 0.05


@inlined
def log_density_ratio(u: Lanes, distance: Lanes, tail: Lanes) -> Lanes:
    """log p(x) - log q(x) + log b at the draw x that u gives, where p(x) is u (1 - u) / scale.

    `distance` is |a + b Z|, and `tail` is what q has beyond it.
    """
    rest = 1 - tail
    return distance + log_ratio(u * (1 - u), rest * rest)


@subroutine
def offset_in(scale: float, loc_p: float, loc_q: float) -> float:
    """(loc_p - loc_q) / scale, where the difference alone may overflow."""
    return only(standardise(splat(loc_p, 1), splat(loc_q, 1), splat(scale, 1)))


@subroutine
def log_scale_ratio(scale_p: float, scale_q: float) -> float:
    ratio = scale_p / scale_q
    return math.log(ratio) if 1e-300 < ratio < 1e300 else math.log(scale_p) - math.log(scale_q)


@subroutine
def kl(loc_p: float, scale_p: float, loc_q: float, scale_q: float) -> float:
    a, b = abs(offset_in(scale_q, loc_p, loc_q)), scale_p / scale_q
    if max(a, b) == math.inf:
        return math.inf
    if a < _NEARLY_EQUAL and abs(b - 1) < _NEARLY_EQUAL:
        return _kl_nearby(a, (scale_p - scale_q) / scale_q)
    # E softplus(b Z - a) = b E softplus((Z - a) / b): use whichever side is the smoother in Z.
    shift = abs(offset_in(max(scale_p, scale_q), loc_p, loc_q))
    slope = min(b, 1 / b)
    expected = splat(0.0, LANES)
    for i in range(0, len(_NODES), LANES):
        value = softplus(fma(load(_NODES, i, LANES), slope, -shift))
        expected = fma(value, load(_WEIGHTS, i, LANES), expected)
    return a + max(b, 1.0) * (2 * total(expected)) - 2 - log_scale_ratio(scale_p, scale_q)


@subroutine
def _kl_nearby(a: float, c: float) -> float:
    """KL for b = 1 + c, as the integral of its second derivative along the line from p to q.

    KL and its slope vanish at p = q, so nothing cancels.
    """
    result = 0.0
    for t, weight in _GAUSS:
        curvature = splat(0.0, LANES)
        for i in range(0, len(_NODES), LANES):
            z = load(_NODES, i, LANES)
            move = fma(z, c, a)
            density = pdf(fma(move, t, z), like(0.0, z), like(1.0, z))
            curvature = fma(move * move * density, load(_WEIGHTS, i, LANES), curvature)
        result += weight * (1 - t) * (2 * total(curvature) + (c / (1 + t * c)) ** 2)
    return result
