"""Calls with hardly a line of Python.

NumPy's general rules cost more than ten thousand values do. A pointwise shortcut checks its own
arguments, and returns None if they need a conversion, a copy or an error. Otherwise it returns the
results: filled if they have at most MOST_BYTES, and else empty, for threads to fill.
"""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from .._jit.arrays import CONTIGUOUS, WRITEABLE, Array, ArrayType, address_of, layout_of, size_of
from .._jit.compile import Function, by_type, inlined, named, subroutine
from .._jit.entry import compiler_of, entry
from .._jit.lanes import LANES, fma, like, minimum, splat
from .._jit.memory import Pointer, load, stack
from .._jit.objects import results_in
from .._jit.shuffles import surely_all
from .pointwise import kernel_of
from .scalar import on_scalars
from .sources import TILE, TILE_ROOM, Uniforms, fetch, opened
from .walks import AXES_ROOM

#: Beyond these, threads make up for what the pool costs.
MOST_BYTES, MOST_DRAWS = 3 << 16, 1 << 14
# Beyond this many values the general rules cost nothing to speak of, and they let go of the GIL.
_MOST_VALUES = 1 << 22
_MOST_AXES = 64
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
        return compute_one(x, loc, scale) if _is_positive(scale) else None

    def of_arrays(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        layouts, shape = (layout_of(x), layout_of(loc), layout_of(scale)), stack(_MOST_AXES, 0)
        ndim, size = _broadcast(*layouts, shape)
        if not (ndim and size <= _MOST_VALUES and _is_positive(scale)):
            return None
        for out in outs:
            if out is not None and not _can_receive(layout_of(out), ndim, shape, *layouts):
                return None
        results = results_in(outs, precision(0), ndim, shape, _is_fortran(layouts[0], size))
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


@inlined
def _broadcast(a: Array, b: Array, c: Array, shape: Pointer) -> tuple[int, float]:
    """Fill in the common shape, and return its ndim and size. The size is NaN if there is none."""
    ndim, size = max(a.ndim, b.ndim, c.ndim), 1.0
    for axis in range(ndim):
        shape[axis] = 1
        for length in _length(a, axis - ndim), _length(b, axis - ndim), _length(c, axis - ndim):
            if shape[axis] == 1:
                shape[axis] = length
            elif length != 1 and length != shape[axis]:
                size = math.nan
        size *= shape[axis]
    return ndim, size


@inlined
def _length(array: Array, from_end: int) -> int:
    return array.shape[array.ndim + from_end] if array.ndim + from_end >= 0 else 1


@inlined
def _is_fortran(x: Array, size: float) -> bool:
    return x.ndim > 1 and size_of(x) == size and abs(x.strides[0]) < abs(x.strides[x.ndim - 1])


@inlined
def _can_receive(out: Array, ndim: int, shape: Pointer, a: Array, b: Array, c: Array) -> bool:
    fits = out.ndim == ndim and out.flags & CONTIGUOUS != 0 and out.flags & WRITEABLE != 0
    for axis in range(ndim if fits else 0):
        fits &= out.shape[axis] == shape[axis]
    return fits and _survives(a, out) and _survives(b, out) and _survives(c, out)


@subroutine
def _survives(array: Array, out: Array) -> bool:
    """Whether each value is read before `out` overwrites it: they coincide, or lie apart."""
    low = high = address_of(array) - address_of(out)
    coincide = low == 0 and array.ndim == out.ndim and array.itemsize == out.itemsize
    for axis in range(array.ndim):
        length, stride = array.shape[axis], array.strides[axis]
        coincide = coincide and length == out.shape[axis] and stride == out.strides[axis]
        low, high = low + min((length - 1) * stride, 0), high + max((length - 1) * stride, 0)
    return coincide or high + array.itemsize <= 0 or low >= size_of(out) * out.itemsize


def _is_positive(scale: Any) -> Any:
    """Whether a number, or every number of an array, is positive and finite."""


@by_type(_is_positive)
def _pick_check(scale: Any) -> Any:
    def of_array(scale: Any) -> bool:
        scales, buffer = opened(scale, scale, 0, stack(AXES_ROOM, 0)), stack(TILE_ROOM)
        size, is_positive = size_of(scale), True
        for start in range(0, size, TILE):
            count = min(TILE, size - start)
            tile, whole = fetch(scales, start, count, buffer), count // LANES * LANES
            least = probe = splat(one, LANES)
            for i in range(0, whole, LANES):
                values = like(load(tile, i, LANES), least)
                # An infinity or a NaN turns the probe into NaN.
                least, probe = minimum(values, least), fma(values, 0.0, probe)
            is_positive &= surely_all((least > 0) & (probe == probe))
            for i in range(whole, count):
                is_positive &= 0 < tile[i] < math.inf
        return is_positive

    if not isinstance(scale, ArrayType):
        return lambda scale: 0 < scale < math.inf
    one = np.float32(1) if scale.scalar is np.float32 else 1.0
    return of_array


def _unwrapped(results: Any) -> Any:
    """The only result, or the tuple of several."""


@by_type(_unwrapped)
def _pick_result(results: Any) -> Any:
    return (lambda results: results[0]) if len(results) == 1 else lambda results: results
