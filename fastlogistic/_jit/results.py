"""Compiled code that makes NumPy arrays, and returns them to Python."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding
from numba import extending, types
from numba.core import cgutils

from .arrays import ArrayType
from .compile import primitive
from .lanes import call_llvm
from .objects import read_array, symbol_of

_NEW_ARRAY, _NEW_ARRAY_SLOT = f"{__name__}.PyArray_New", 93


@primitive
def results_in(typer: Any, outs: Any, model: Any, ndim: Any, shape: Any, is_fortran: Any) -> Any:
    """`outs`, or if they are all None, new arrays of numbers like `model`.

    The caller holds the GIL, and must return them to Python.
    """
    kind = ArrayType(np.dtype(str(model)).type) if outs[0] == types.none else outs[0]
    results = types.UniTuple(kind, len(outs))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        arrays: list[Any] = []
        for out_kind, out in zip(outs, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if out_kind == types.none:
                owner = _new_array(python, builder, kind, *values[2:])
                with cgutils.if_unlikely(builder, cgutils.is_null(builder, owner)):
                    for earlier in arrays:
                        python.decref(earlier.owner)
                    context.call_conv.return_exc(builder)
            else:
                owner = context.make_helper(builder, kind, out).owner
                python.incref(owner)
            arrays.append(read_array(context, builder, kind, owner))
        return context.make_tuple(builder, results, [array._getvalue() for array in arrays])

    return results(outs, model, types.intc, shape, types.intc), emit


def _new_array(
    python: Any, builder: Any, kind: ArrayType, ndim: Any, shape: Any, is_fortran: Any
) -> Any:
    ndarray = python.get_c_object(symbol_of(np.ndarray))
    number, null, zero = ndim.type(np.dtype(kind.scalar).num), cgutils.voidptr_t(None), ndim.type(0)
    arguments = [ndarray, ndim, shape, number, null, null, zero, is_fortran, null]
    return call_llvm(builder, _NEW_ARRAY, cgutils.voidptr_t, arguments)


@extending.box(ArrayType)
def _box(kind: ArrayType, array: Any, boxer: Any) -> Any:
    """Hands over the reference that `results_in` took."""
    return boxer.context.make_helper(boxer.builder, kind, array).owner


def _numpy_function(slot: int) -> int:
    """The address of a function in NumPy's C API, whose table the ABI fixes."""
    table = ctypes.POINTER(ctypes.c_void_p)
    prototype = ctypes.PYFUNCTYPE(table, ctypes.py_object, ctypes.c_char_p)
    unwrap = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return unwrap(np._core.multiarray._ARRAY_API, None)[slot]  # type: ignore[attr-defined]


binding.add_symbol(_NEW_ARRAY, _numpy_function(_NEW_ARRAY_SLOT))
