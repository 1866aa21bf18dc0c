"""Small calls, with hardly a line of Python.

NumPy's general rules cost more than a few thousand values do. A pointwise shortcut checks its own
arguments, takes only those that need none of the rules, and returns None for the rest.
"""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np
from numba import types

from .._jit.arrays import CONTIGUOUS, WRITEABLE, Array, address_of, size_of
from .._jit.compile import Function, by_type, named, subroutine
from .._jit.entry import compiler_of, entry
from .._jit.objects import result_in
from .pointwise import kernel_of
from .scalar import on_scalars
from .sources import TILE, Uniforms

# From here on, threads make up for what the general rules and the pool cost.
_MOST_BYTES, MOST_DRAWS = 1 << 18, 1 << 14
#: For each formula, the shortcuts compiled so far. They take the tuple (x, loc, scale, out).
SHORTCUTS: dict[Function, list[Function]] = defaultdict(list)
_learnt: set[tuple[Any, ...]] = set()


def learn_shortcut(formula: Function, x: Any, out: Any) -> bool:
    """Compile the shortcut for such a number or array, if it lacks one. Returns whether it did."""
    dtype = x.dtype if type(x) is np.ndarray else None
    if dtype is None:
        suits = out is None
    else:
        is_small = dtype.kind == "f" and x.ndim > 0 and x.nbytes <= _MOST_BYTES
        suits = is_small and (out is None or (type(out) is np.ndarray and out.dtype == dtype))
    if not suits or (formula, dtype, out is None) in _learnt:
        return False
    SHORTCUTS[formula].append(_compiler_of(formula)((0.0 if dtype is None else x, 0.0, 1.0, out)))
    _learnt.add((formula, dtype, out is None))
    return True


@functools.cache
def _compiler_of(formula: Function) -> Function:
    def shortcut(x: Any, loc: float, scale: float, out: Any) -> Any: ...

    @by_type(shortcut)
    def pick(x: Any, loc: Any, scale: Any, out: Any) -> Any:
        is_number = isinstance(x, types.Float)
        compute = on_scalars(formula, np.float64) if is_number else kernel_of(formula).body

        def of_number(x: Any, loc: Any, scale: Any, out: Any) -> Any:
            return compute(x, loc, scale) if 0 < scale < math.inf else None

        def of_array(x: Any, loc: Any, scale: Any, out: Any) -> Any:
            size = size_of(x)
            if not (0 < scale < math.inf and x.ndim and size * x.itemsize <= _MOST_BYTES):
                return None
            if out is not None and not _can_receive(out, x):
                return None
            result = result_in(out, x)
            compute(0, 0, (size + TILE - 1) // TILE, x, loc, scale, (result,))
            return result

        return named(of_number if is_number else of_array, formula.__name__)

    return compiler_of(named(shortcut, formula.__name__), nogil=False)


@functools.cache
def few_draws(formula: Function) -> Function:
    """Fills a vector on the calling thread, from checked numbers."""
    compute = kernel_of(formula).body

    def fill(key: Any, stream: int, offset: int, loc: float, scale: float, out: Array) -> None:
        tiles = (out.shape[0] + TILE - 1) // TILE
        compute(0, 0, tiles, Uniforms(key, stream, offset), loc, scale, (out,))

    return entry(subroutine(named(fill, formula.__name__)))


@subroutine
def _can_receive(out: Array, x: Array) -> bool:
    """Whether `out` has the one block of memory that `x` has, or another laid out alike."""
    alike = out.ndim == x.ndim and out.flags & CONTIGUOUS != 0 and out.flags & WRITEABLE != 0
    for axis in range(x.ndim if alike else 0):
        alike &= out.shape[axis] == x.shape[axis] and out.strides[axis] == x.strides[axis]
    distance = abs(address_of(out) - address_of(x))
    return alike and (distance == 0 or distance >= size_of(x) * x.itemsize)
