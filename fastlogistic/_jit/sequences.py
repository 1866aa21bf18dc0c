"""Compiled code that reads Python's numbers from lists, tuples and arrays of objects.

An object is its address here. The GIL is held throughout, so no list can change meanwhile.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .arrays import Array, size_of
from .compile import inlined, primitive, subroutine
from .entry import entry
from .lanes import call_llvm
from .objects import CLASS, HEADER, TUPLE_ITEMS, WORD


class _Classes(NamedTuple):
    of_list: int
    of_tuple: int
    of_float: int
    of_float64: int
    of_int: int
    of_bool: int
    of_none: int


_CLASSES = _Classes(*map(id, (list, tuple, float, np.float64, int, bool, type(None))))


def read_nested(items: Any, out: np.ndarray) -> bool:
    """Fill a new, non-empty array from lists or tuples. Says whether they fitted it."""
    return _enter_nested((id(items), out, _CLASSES))


def read_objects(objects: np.ndarray, out: np.ndarray) -> bool:
    """The same from a C-contiguous array of objects."""
    return _enter_run((objects.ctypes.data, out, 0, out.size, _CLASSES))


@subroutine
def _read_nested(root: int, out: Array, classes: _Classes) -> bool:
    size, width = size_of(out), out.shape[out.ndim - 1]
    for start in range(0, size, width):
        items, span = _items_of(root, out.shape[0], classes), size
        for axis in range(1, out.ndim):
            if items:
                span //= out.shape[axis - 1]
                child = _peek(items + start // span % out.shape[axis - 1] * WORD, 0)
                items = _items_of(child, out.shape[axis], classes)
        if not (items and _read_run(items, out, start, width, classes)):
            return False
    return True


@subroutine
def _read_run(items: int, out: Array, start: int, count: int, classes: _Classes) -> bool:
    """Says whether all items were plain numbers or None, which gives NaN."""
    for i in range(count):
        item = _peek(items + i * WORD, 0)
        kind = _peek(item + CLASS, 0) if item else classes.of_none
        if kind == classes.of_float or kind == classes.of_float64:
            out[start + i] = _peek(item + HEADER, 0.0)
        elif kind == classes.of_int or kind == classes.of_bool:
            out[start + i] = _int_as_double(item)
            if out[start + i] == -1 and _forget_overflow():
                return False
        elif kind == classes.of_none:
            out[start + i] = np.nan
        else:
            return False
    return True


_enter_nested, _enter_run = entry(_read_nested, nogil=False), entry(_read_run, nogil=False)


@inlined
def _items_of(sequence: int, length: int, classes: _Classes) -> int:
    """Where the items of a list or tuple of this length lie, or 0 for anything else."""
    kind = _peek(sequence + CLASS, 0)
    is_sequence = kind == classes.of_list or kind == classes.of_tuple
    if not (is_sequence and _peek(sequence + HEADER, 0) == length):
        return 0
    if kind == classes.of_tuple:
        return sequence + TUPLE_ITEMS
    return _peek(sequence + HEADER + WORD, 0)


@primitive
def _peek(typer: Any, address: Any, model: Any) -> Any:
    """The number like `model` that lies at an address."""
    kind = types.unliteral(model)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()))

    return kind(types.intp, model), emit


@primitive
def _int_as_double(typer: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.inttoptr(values[0], cgutils.voidptr_t)
        return call_llvm(builder, "PyLong_AsDouble", ir.DoubleType(), [number])

    return types.float64(types.intp), emit


@primitive
def _forget_overflow(typer: Any) -> Any:
    """Clear Python's pending exception, and say whether there was one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        overflowed = python.c_api_error()
        python.err_clear()
        return overflowed

    return types.boolean(), emit
