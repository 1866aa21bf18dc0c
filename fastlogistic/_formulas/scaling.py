"""Applying loc and scale, with no overflow on the way and no digits lost.

Each of `x`, `loc` and `scale` holds singles or doubles. A branch that stays in singles is twice as
fast, and still rounds only its result.
"""

import math

from .._jit.compile import inlined, subroutine
from .._jit.cpu import HAS_FMA
from .._jit.lanes import Lanes, by_precision, fma, is_single, like, maximum, where, widen
from .._jit.shuffles import surely_all
from .elementary import add_exactly


@inlined
def standardise(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """(x - loc) / scale, in singles if any of them is."""
    model = by_precision(x, by_precision(loc, scale, loc), x)
    if HAS_FMA and is_single(scale) and (is_single(x) or is_single(loc)):
        z = like(_standardise_in_singles(x, loc, scale), model)
        # This fails for NaN, and where the remainder underflows.
        is_ordinary = abs(z) * like(scale, z) > 2.0**-100
        if surely_all(is_ordinary):
            return z
        return where(is_ordinary, z, like((widen(x) - widen(loc)) / widen(scale), z))
    if is_single(x) and is_single(loc):
        return like(divide(widen(x) - widen(loc), widen(scale), model), model)
    if is_single(model):
        # The gap may be as tiny as the scale, so both are lifted.
        lift = where(widen(scale) < 2.0**-800, 2.0**300, 1.0)
        return like(divide((widen(x) - widen(loc)) * lift, widen(scale) * lift, model), model)
    room = _headroom(widen(scale))
    return like(fma(widen(x), room, -(widen(loc) * room)) / (widen(scale) * room), model)


@inlined
def unstandardise(z: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """loc + scale * z, in the type of `z`."""
    if HAS_FMA and is_single(z) and _fits_singles(loc, z) and _fits_singles(scale, z):
        return fma(like(scale, z), z, like(loc, z))
    if HAS_FMA or is_single(z):
        return like(fma(widen(scale), widen(z), widen(loc)), z)
    room = _headroom(widen(scale))
    return like((widen(loc) * room + widen(scale) * room * widen(z)) * (1 / room), z)


@inlined
def divide(value: Lanes, scale: Lanes, model: Lanes) -> Lanes:
    """value / scale in the type of `scale`, and as precise as a result like `model` needs."""
    if is_single(model) and not is_single(scale):
        # A single hides the rounding of a reciprocal, and overflows long before this bound.
        return like(value, scale) * (1 / maximum(scale, 2.0**-1000))
    return like(value, scale) / scale


@inlined
def _standardise_in_singles(x: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """A rough quotient, and then its remainder's. It is NaN where anything overflows."""
    gap, residue = add_exactly(like(x, scale), -like(loc, scale))
    if not is_single(x):
        residue += _rounded_off(x, scale)
    if not is_single(loc):
        residue += _rounded_off(-loc, scale)
    inverse = 1 / scale
    rough = gap * inverse
    return fma(fma(-rough, scale, gap) + residue, inverse, rough)


@inlined
def _fits_singles(value: Lanes, singles: Lanes) -> bool:
    """Whether nothing is lost in singles, as for the default scale."""
    return is_single(value) or surely_all(like(like(value, singles), value) == value)


@inlined
def _rounded_off(value: Lanes, model: Lanes) -> Lanes:
    return like(value - like(like(value, model), value), model)


@inlined
def _headroom(scale: Lanes) -> Lanes:
    """An exact factor that keeps x - loc and scale * z finite wherever the result is."""
    return where(scale > 1, 0.25, 1.0)


@subroutine
def unit_for(size: float) -> float:
    """A power of two that brings `size` near 1, so that squares neither overflow nor vanish."""
    return math.ldexp(1.0, -math.frexp(min(max(size, 1e-300), 1e300))[1])
