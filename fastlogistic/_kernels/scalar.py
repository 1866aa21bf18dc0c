"""The formulas on single numbers, for users' compiled code."""

import functools
import math
from typing import Any

import numpy as np
from numba import types

from .._formulas import truncated
from .._jit.compile import Function, generic, inlined, named
from .._jit.lanes import only, splat


@functools.cache
def on_scalars(formula: Function, precision: type) -> Function:
    """Return `formula` for plain numbers. A bad scale gives NaN, as a loop cannot raise cheaply."""

    def evaluate(x: float, loc: float, scale: float) -> Any:
        usable = (scale > 0) & (scale < math.inf)
        value = splat(precision(x) if usable else precision(math.nan), 1)
        return _numbers(formula(value, splat(np.float64(loc), 1), splat(np.float64(scale), 1)))

    return inlined(named(evaluate, f"{formula.__name__}.{precision.__name__}"))


@generic
def _numbers(results: Any) -> Any:
    """The number in a single lane, or those in a triple of them."""
    if isinstance(results, types.BaseTuple):
        return lambda results: (only(results[0]), only(results[1]), only(results[2]))
    return lambda results: only(results)


def one_log_mass(lower: float, upper: float, loc: float = 0, scale: float = 1) -> float:
    """NaN for an empty interval or a bad scale."""
    usable = (scale > 0) & (scale < math.inf) & (lower < upper)
    ends = splat(np.float64(lower) if usable else math.nan, 1), splat(np.float64(upper), 1)
    return only(truncated.log_mass(*ends, splat(np.float64(loc), 1), splat(np.float64(scale), 1)))
