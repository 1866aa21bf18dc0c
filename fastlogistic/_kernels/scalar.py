"""The formulas on single numbers, for Python floats and for users' compiled code."""

import functools
import math
from typing import Any

import numpy as np
from numba import types

from .._formulas import logistic, philox
from .._jit.compile import Function, by_type, inlined, named
from .._jit.kernel import Kernel
from .._jit.lanes import Lanes, only, splat, where


@functools.cache
def on_scalars(formula: Function, precision: type) -> Function:
    """Return `formula` for plain numbers. A bad scale gives NaN, as a loop cannot raise cheaply."""

    def evaluate(x: float, loc: float, scale: float) -> Any:
        usable = (scale > 0) & (scale < math.inf)
        value = splat(precision(x) if usable else precision(math.nan), 1)
        return _numbers(formula(value, splat(np.float64(loc), 1), splat(np.float64(scale), 1)))

    return inlined(named(evaluate, f"{formula.__name__}.{precision.__name__}"))


def _numbers(results: Any) -> Any:
    """The number in a single lane, or those in a triple of them."""


@by_type(_numbers)
def _pick_numbers(results: Any) -> Any:
    if isinstance(results, types.BaseTuple):
        return lambda results: (only(results[0]), only(results[1]), only(results[2]))
    return lambda results: only(results)


@inlined
def standard_draw(key: tuple[int, int], stream: int, index: int) -> float:
    number: Lanes = splat(np.int64(index), 1)
    even, odd = philox.uniform_pair(
        (np.int64(key[0]), np.int64(key[1])), np.int64(stream), number >> 1, number >> 33
    )
    return only(logistic.logit_inside(where((number & 1) == 0, even, odd)))


@Kernel
def draws_at(
    worker: int, first: int, last: int, key: Any, streams: Any, indices: Any, out: Any
) -> None:
    for i in range(first, last):
        out[i] = standard_draw(key, streams[i], indices[i])
