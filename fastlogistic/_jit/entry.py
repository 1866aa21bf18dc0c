"""How Python calls compiled code: through Numba's dispatcher, with arrays arriving as pointers.

A pointer is one register where an array is seven, and has one type for all shapes and layouts.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from .compile import Function, dispatcher, full_name, named, primitive, subroutine


def origin(array: np.ndarray) -> np.ndarray:
    """A view that starts where `array` does. Numba compiles once for all such views of a dtype."""
    is_flat = array.flags.c_contiguous
    view = array.reshape(-1) if is_flat else array[(0,) * (array.ndim - 1) + (slice(1),)]
    view.setflags(False)  # type: ignore[call-arg]  # the keyword takes twice as long
    return view


def routine(function: Function) -> Function:
    """Compile `function` for callers in Python and in compiled code alike."""

    def enter(arguments: Any) -> Any:
        return function(*as_pointers(arguments))

    name = full_name(subroutine(function))
    compiled = functools.cache(lambda: dispatcher(named(enter, name), name))
    return subroutine(function, functools.wraps(function)(lambda *values: compiled()(values)))


@primitive
def as_pointers(typer: Any, values: Any) -> Any:
    """A tuple with each array, however deep, replaced by a pointer to its first value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def convert(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if not isinstance(kind, types.BaseTuple):
                return value
            items = map(convert, kind, cgutils.unpack_tuple(builder, value), strict=True)
            return context.make_tuple(builder, _with_pointers(kind), list(items))

        return convert(values, arguments[0])

    return _with_pointers(values)(values), emit


def type_inside(example: Any) -> Any:
    """The type that a value from Python has in compiled code."""
    return _with_pointers(numba.typeof(example))


def _with_pointers(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_with_pointers(item) for item in kind]
        return types.BaseTuple.from_types(items, getattr(kind, "instance_class", None))
    return types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind
