"""What a shortcut checks in compiled code: the easy cases of `_elementwise` and `_outputs`."""

import math
from typing import Any

from .._jit.arrays import WRITEABLE, Array, address_of, may_overlap_itself, size_of
from .._jit.compile import inlined, subroutine
from .._jit.memory import Pointer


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
def can_receive(out: Array, ndim: int, shape: Pointer, operands: Any) -> bool:
    a, b, c = operands
    fits = out.ndim == ndim and out.flags & WRITEABLE != 0 and not may_overlap_itself(out)
    for axis in range(ndim if fits else 0):
        fits &= out.shape[axis] == shape[axis]
    return fits and _survives(a, out) and _survives(b, out) and _survives(c, out)


@subroutine
def _survives(array: Array, out: Array) -> bool:
    """Whether each value is read before `out` overwrites it: they coincide, or lie apart."""
    coincide = address_of(array) == address_of(out)
    coincide &= array.ndim == out.ndim and array.itemsize == out.itemsize
    for axis in range(array.ndim if coincide else 0):
        coincide &= (
            array.shape[axis] == out.shape[axis] and array.strides[axis] == out.strides[axis]
        )
    (low, high), (out_low, out_high) = _bounds(array), _bounds(out)
    return coincide or high <= out_low or out_high <= low


@inlined
def _bounds(array: Array) -> tuple[int, int]:
    """The address of the first byte, and of the one after the last."""
    low = high = address_of(array)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + array.itemsize
