"""What a shortcut checks in compiled code: the easy cases of `_elementwise` and `_outputs`."""

import math
from typing import Any

import numpy as np

from .._jit.arrays import CONTIGUOUS, WRITEABLE, Array, ArrayType, address_of, size_of
from .._jit.compile import by_type, inlined, subroutine
from .._jit.lanes import LANES, fma, like, minimum, splat
from .._jit.memory import Pointer, load, stack
from .._jit.shuffles import surely_all
from .sources import TILE, TILE_ROOM, fetch, opened
from .walks import AXES_ROOM


@inlined
def broadcast(a: Array, b: Array, c: Array, shape: Pointer) -> tuple[int, float]:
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
def is_fortran(x: Array, ndim: int, size: float) -> bool:
    is_whole = x.ndim == ndim > 1 and size_of(x) == size
    return is_whole and 0 < abs(x.strides[0]) < abs(x.strides[ndim - 1])


@inlined
def can_receive(out: Array, first: Array, ndim: int, shape: Pointer, operands: Any) -> bool:
    """All outs are written in the order of the first, so they must lie in that order."""
    a, b, c = operands
    fits = out.ndim == ndim and out.flags & first.flags & CONTIGUOUS != 0
    fits &= out.flags & WRITEABLE != 0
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


def is_positive(scale: Any) -> Any:
    """Whether a number, or every number of an array, is positive and finite."""


@by_type(is_positive)
def _pick_check(scale: Any) -> Any:
    def of_array(scale: Any) -> bool:
        scales, buffer = opened(scale, scale, 0, stack(AXES_ROOM, 0)), stack(TILE_ROOM)
        size, all_are = size_of(scale), True
        for start in range(0, size, TILE):
            count = min(TILE, size - start)
            tile, whole = fetch(scales, start, count, buffer), count // LANES * LANES
            least = probe = splat(one, LANES)
            for i in range(0, whole, LANES):
                values = like(load(tile, i, LANES), least)
                # An infinity or a NaN turns the probe into NaN.
                least, probe = minimum(values, least), fma(values, 0.0, probe)
            all_are &= surely_all((least > 0) & (probe == probe))
            for i in range(whole, count):
                all_are &= 0 < tile[i] < math.inf
        return all_are

    if not isinstance(scale, ArrayType):
        return lambda scale: 0 < scale < math.inf
    one = np.float32(1) if scale.scalar is np.float32 else 1.0
    return of_array
