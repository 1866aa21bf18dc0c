"""Calls with hardly a line of Python.

NumPy's general rules cost more than ten thousand values do. A pointwise shortcut checks its own
arguments and allocates its own results. It returns one of these:

- NotImplemented, for arguments of other types than it was compiled for.
- None, for arguments that need a temporary array or an error.
- A float, an array or a tuple of arrays. Beyond MOST_BYTES, they are left for threads to fill.
"""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from .._jit.arrays import Array, ArrayType, layout_of
from .._jit.compile import Function, by_type, named, subroutine
from .._jit.entry import compiler_of, entry
from .._jit.memory import stack
from .._jit.results import results_in
from .pointwise import kernel_of
from .scalar import on_scalars
from .screening import broadcast, can_receive, is_fortran, is_positive
from .sources import TILE, Uniforms
from .walks import MOST_AXES

#: Beyond these, threads make up for what the pool costs.
MOST_BYTES, MOST_DRAWS = 3 << 16, 1 << 14
# Beyond this many values the general rules cost nothing to speak of, and they let go of the GIL.
_MOST_VALUES = 1 << 22
#: For each formula, the shortcuts so far, newest first. They take the tuple (x, loc, scale, outs).
SHORTCUTS: dict[Function, list[Function]] = defaultdict(list)
_learnt: set[tuple[Any, ...]] = set()


def learn_shortcut(formula: Function, operands: Any, outs: Any, dtype: np.dtype) -> bool:
    """Compile the shortcut for such arguments, if they suit one and lack it. Says if it did."""
    has_axes = False
    for value in (*operands, *outs):
        if type(value) is np.ndarray:
            if value.size > _MOST_VALUES:
                return False
            has_axes |= value.ndim > 0
    kinds, receivers = tuple(map(_kind, operands)), set(map(_kind, outs))
    if has_axes:
        suits = receivers in ({type(None)}, {(np.ndarray, dtype.type)})
    else:
        suits = kinds == (float, float, float) and len(outs) == 1 and outs[0] is None
    if not suits or (key := (formula, kinds, receivers.pop())) in _learnt:
        return False
    examples = (0.0 if kind is float else v for kind, v in zip(kinds, operands, strict=True))
    SHORTCUTS[formula].insert(0, _compiler_of(formula, dtype)((*examples, outs)))
    _learnt.add(key)
    return True


def _kind(value: Any) -> Any:
    if type(value) is np.ndarray:
        return np.ndarray, value.dtype.type
    return float if isinstance(value, (float, int)) else type(value)


@functools.cache
def _compiler_of(formula: Function, dtype: np.dtype) -> Function:
    precision: Any = dtype.type

    def of_numbers(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        return compute_one(x, loc, scale) if is_positive(scale) else None

    def of_arrays(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        layouts, shape = (layout_of(x), layout_of(loc), layout_of(scale)), stack(MOST_AXES, 0)
        ndim, size = broadcast(*layouts, shape)
        if not (ndim and size <= _MOST_VALUES and is_positive(scale)):
            return None
        first = layout_of(outs[0])
        for out in outs:
            if out is not None and not can_receive(layout_of(out), first, ndim, shape, layouts):
                return None
        results = results_in(outs, precision(0), ndim, shape, is_fortran(layouts[0], ndim, size))
        if size * results[0].itemsize <= MOST_BYTES:
            compute(0, 0, (int(size) + TILE - 1) // TILE, x, loc, scale, results)
        return _unwrapped(results)

    def shortcut(x: Any, loc: Any, scale: Any, outs: Any) -> Any: ...

    @by_type(shortcut)
    def pick(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        has_arrays = any(isinstance(kind, ArrayType) for kind in (x, loc, scale, outs[0]))
        return of_arrays if has_arrays else of_numbers

    compute, compute_one = kernel_of(formula).body, on_scalars(formula, precision)
    for closure in of_numbers, of_arrays, shortcut:
        named(closure, f"{formula.__name__}.{dtype}")
    return compiler_of(shortcut, nogil=False)


@functools.cache
def few_draws(formula: Function) -> Function:
    """Fills a vector on the calling thread, from checked numbers."""
    compute = kernel_of(formula).body

    def fill(key: Any, stream: int, offset: int, loc: float, scale: float, out: Array) -> None:
        tiles = (out.shape[0] + TILE - 1) // TILE
        compute(0, 0, tiles, Uniforms(key, stream, offset), loc, scale, (out,))

    return entry(subroutine(named(fill, formula.__name__)))


def _unwrapped(results: Any) -> Any:
    """The only result, or the tuple of several."""


@by_type(_unwrapped)
def _pick_result(results: Any) -> Any:
    return (lambda results: results[0]) if len(results) == 1 else lambda results: results
