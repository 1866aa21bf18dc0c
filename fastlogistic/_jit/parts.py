"""Parts: functions that are compiled on their own, and that kernels call by address.

A kernel thus compiles once for all generators and layouts, and a part once for all kernels.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from .compile import Function, dispatcher, full_name, primitive
from .internals.calls import compiled_address, emit_call


class Part:
    """Decorates a function that returns an integer or None."""

    def __init__(self, function: Function, for_c: bool = False, **options: Any) -> None:
        self._function, self._for_c = function, for_c
        self._options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": not for_c, **options}
        self.address = functools.cache(self._address)

    def _address(self, *kinds: Any) -> int:
        """Compile for these arguments: `int`, a dtype for a pointer to it, or a Numba type."""
        arguments = tuple(map(_type_of, kinds))
        return compiled_address(self._dispatcher, arguments, self._for_c)

    @functools.cached_property
    def _dispatcher(self) -> Any:
        return dispatcher(self._function, full_name(self._function), **self._options)


def _type_of(kind: Any) -> Any:
    if isinstance(kind, types.Type):
        return kind
    return types.intp if kind is int else types.CPointer(numba.from_dtype(np.dtype(kind)))


@primitive
def call(typer: Any, address: Any, arguments: Any) -> Any:
    """Call a part with a tuple of arguments. Nothing checks that they are the ones it takes."""
    kinds = [types.intp if isinstance(k, types.Integer | types.Boolean) else k for k in arguments]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, values[1]), arguments, kinds, strict=True)
        cast = [context.cast(builder, *triple) for triple in given]
        return emit_call(context, builder, values[0], kinds, cast)

    return types.intp(types.intp, arguments), emit
