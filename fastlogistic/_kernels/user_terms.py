"""A user's function as the `terms` of an expectation."""

import functools
import math
import re
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import UnsupportedBytecodeError

from .._formulas import elementary
from .._jit.compile import Function, dispatcher, inlined
from .._jit.foreign import OPTIONS, Snapshot
from .._jit.internals.calls import compiled_address
from .._jit.lanes import only, splat
from .._jit.memory import Pointer, at, recast
from .._jit.tuples import as_tuple, each
from .expectation import Terms
from .sources import TILE_ROOM

MOST_RESULTS = 100
_DOUBLES = types.CPointer(types.float64)
_REAL = types.Float, types.Integer, types.Boolean
_NO_ARGUMENTS = np.zeros(1)


def _vectorising(original: Function, formula: Function) -> Function:
    """The C library's functions would keep a loop from working on several draws at once."""

    def ours(x: Any) -> Any:
        return original(x)

    def pick(x: Any) -> Any:
        is_double = x == types.float64
        return (lambda x: only(formula(splat(x, 1)))) if is_double else lambda x: original(x)

    numba.extending.overload(ours, jit_options={"forceinline": True, **OPTIONS}, strict=False)(pick)
    return ours


_SUBSTITUTES = {
    getattr(library, name): _vectorising(getattr(library, name), formula)
    for library in (math, np)
    for name, formula in (
        ("exp", elementary.exp),
        ("log", elementary.any_log),
        ("log1p", elementary.log1p),
    )
}


def terms_of(f: Any, width: int | None, args: tuple[Any, ...]) -> tuple[Terms, bool, Function]:
    """Also whether `f` gives a tuple, and a compiled `f(x, args)`. `width` is None for a number."""
    address, result, single = _compiled(Snapshot(f), width, numba.typeof(args))
    parcel = _NO_ARGUMENTS
    if args:
        _pack(args, parcel := np.empty(_room_for(args)))
    is_tuple = isinstance(result, types.BaseTuple)
    return Terms(address, parcel, width or 1, len(result) if is_tuple else 1), is_tuple, single


@functools.lru_cache(maxsize=256)
def _compiled(snapshot: Snapshot, width: int | None, args: Any) -> tuple[int, Any, Any]:
    f, is_number, d = snapshot.compiled(_SUBSTITUTES), width is None, width or 1

    @numba.njit(forceinline=True, **OPTIONS)
    def single(x: Any, args: Any) -> Any:
        return f(x, *args)

    def of_numbers(draws: Pointer, count: int, parcel: Pointer, out: Pointer) -> None:
        args = parcel[0]
        for i in range(count):
            each(_put, (as_tuple(single(draws[i], args)),), (at(out, i),))
        out[-1] = 0.0

    def of_rows(draws: Pointer, count: int, parcel: Pointer, out: Pointer) -> None:
        args = parcel[0]
        for i in range(count):
            each(_put, (as_tuple(single(numba.carray(at(draws, i * d), d), args)),), (at(out, i),))
        out[-1] = 0.0

    kinds = types.float64 if is_number else types.float64[::1], args
    try:
        single.compile(kinds)
    except (numba.NumbaError, UnsupportedBytecodeError) as error:
        raise TypeError(f"f cannot be compiled by Numba: {_cause(error)}") from error
    result = single.nopython_signatures[0].return_type
    items = tuple(result) if isinstance(result, types.BaseTuple) else (result,)
    if not (0 < len(items) <= MOST_RESULTS and all(isinstance(item, _REAL) for item in items)):
        raise TypeError(
            f"f must return a real number or a tuple of up to {MOST_RESULTS}, but returns {result}"
        )
    loop = numba.njit(of_numbers if is_number else of_rows, no_cpython_wrapper=True, **OPTIONS)
    return (
        compiled_address(loop, (_DOUBLES, types.intp, types.CPointer(args), _DOUBLES)),
        result,
        single,
    )


@inlined
def _put(k: int, value: Any, out: Pointer) -> None:
    out[k * TILE_ROOM] = value


def _cause(error: Exception) -> str:
    lines = (line.strip() for line in re.sub("\x1b.*?m", "", str(error)).splitlines())
    return next((line for line in lines if line and not line.startswith("Failed in")), "")


def _room_for(value: Any) -> int:
    """Doubles that hold it as compiled code does."""
    return sum(map(_room_for, value)) if isinstance(value, tuple) else 5 + 2 * np.ndim(value)


def _write(args: Any, parcel: np.ndarray) -> None:
    """Arrays stay where they are, so the caller must keep them."""
    recast(at(parcel, 0), args)[0] = args


_pack = dispatcher(_write, "pack")
