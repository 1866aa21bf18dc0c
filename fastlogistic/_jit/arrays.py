"""`Array`: how compiled code sees a NumPy array.

Its type is its dtype alone. The dimensions and strides are data, so one compiled kernel serves
every layout, and Python prepares nothing. `array[i]` is the i-th number from its start in memory.
"""

import operator
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils

from .compile import INLINED, by_type, inlined, primitive

Array: TypeAlias = Any
#: Bits of `flags`. CONTIGUOUS has those for C order and for Fortran order.
CONTIGUOUS, ALIGNED, WRITEABLE = 0x3, 0x100, 0x400


class ArrayType(types.Type):
    def __init__(self, scalar: type) -> None:
        self.scalar, self.dtype = scalar, numba.from_dtype(scalar)
        super().__init__(f"Array({scalar.__name__})")


@extending.register_model(ArrayType)
class _Model(extending.models.StructModel):
    """The fields of NumPy's own struct, which its ABI fixes, and then the Python object."""

    def __init__(self, manager: Any, array: ArrayType) -> None:
        fields = {
            "data": types.CPointer(array.dtype),
            "ndim": types.intc,
            "shape": types.CPointer(types.intp),
            "strides": types.CPointer(types.intp),
            "base": types.voidptr,
            "descr": types.voidptr,
            "flags": types.intc,
            "owner": types.voidptr,
        }
        super().__init__(manager, array, list(fields.items()))


for _field in "data", "ndim", "shape", "strides", "flags":
    extending.make_attribute_wrapper(ArrayType, _field, _field)


@extending.overload_attribute(ArrayType, "itemsize", jit_options=INLINED, strict=False)
def _itemsize(array: ArrayType) -> Any:
    size = array.dtype.bitwidth // 8
    return lambda array: size


@by_type(operator.getitem)
def _get(array: Any, index: Any) -> Any:
    return (lambda array, index: array.data[index]) if isinstance(array, ArrayType) else None


@by_type(operator.setitem)
def _set(array: Any, index: Any, value: Any) -> Any:
    def assign(array: Any, index: Any, value: Any) -> None:
        array.data[index] = value

    return assign if isinstance(array, ArrayType) else None


@inlined
def stride_of(array: Array, axis: int) -> int:
    """The stride in numbers. It is whole for the arrays that compiled code accepts."""
    return array.strides[axis] // array.itemsize


@inlined
def size_of(array: Array) -> int:
    size = 1
    for axis in range(array.ndim):
        size *= array.shape[axis]
    return size


@inlined
def may_overlap_itself(array: Array) -> bool:
    """False if each axis strides over all that the finer ones reach. Python can ask this too."""
    overlaps = False
    for axis in range(array.ndim):
        stride, reach = abs(array.strides[axis]), array.itemsize
        for other in range(array.ndim):
            if other != axis and abs(array.strides[other]) <= stride:
                reach += (array.shape[other] - 1) * abs(array.strides[other])
        overlaps |= array.shape[axis] > 1 and stride < reach
    return overlaps


@primitive
def address_of(typer: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(values[0], 0), cgutils.intp_t)

    return types.intp(array), emit


@primitive
def layout_of(typer: Any, value: Any) -> Any:
    """An array as it is, and anything else as an array with no axes and no memory."""
    kind = value if isinstance(value, ArrayType) else ArrayType(np.float64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0] if kind == value else context.get_constant_null(kind)

    return kind(value), emit
