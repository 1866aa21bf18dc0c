"""NumPy ufuncs whose long loops run on all threads.

Every ufunc has the same inner loop, which calls a part. It leaves a long run to Python, which
alone knows whether the pool is safe to use.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from .compile import inlined, primitive
from .internals.calls import emit_python_call
from .internals.ufuncs import ufunc_from
from .kernel import WORTH_THE_POOL, Kernel
from .lanes import call_llvm
from .memory import Pointer, address_of
from .parts import Part, call

_TASK = 1024
_WORK, _LONGEST_ALONE, _SPREAD, _INPUTS = range(4)


class FlawError(ValueError):
    """A loop met an operand that it does not accept."""


class Loop(NamedTuple):
    #: The address of `work(pointers, steps, start, stop)`, which says whether it met a flaw.
    work: int
    dtypes: tuple[np.dtype, ...]
    #: About how many nanoseconds a value takes.
    cost: float

    def spread(self, pointers: int, steps: int, size: int) -> None:
        if _on_threads.run(
            -(-size // _TASK), _TASK * self.cost, (self.work, pointers, steps, size)
        ):
            raise FlawError


def ufunc_of(name: str, doc: str, inputs: int, loops: Sequence[Loop]) -> np.ufunc:
    spreads = [loop.spread for loop in loops]
    data = np.array(
        [
            (loop.work, int(WORTH_THE_POOL / loop.cost), id(spread), inputs)
            for loop, spread in zip(loops, spreads, strict=True)
        ]
    )
    inner = _inner.address(np.intp, np.intp, np.intp, np.intp)
    rows = [(inner, loop.dtypes, row.ctypes.data) for loop, row in zip(loops, data, strict=True)]
    return ufunc_from(name, doc, inputs, rows, (spreads, data))


def _inner_loop(pointers: Pointer, dimensions: Pointer, steps: Pointer, data: Pointer) -> None:
    size = dimensions[0]
    is_long = size > data[_LONGEST_ALONE] and not _must_keep_order(
        pointers, steps, size, data[_INPUTS]
    )
    # Only Python can raise, so a short run with a flaw goes there too.
    if is_long or call(data[_WORK], (pointers, steps, 0, size)):
        _call_python(data[_SPREAD], (address_of(pointers), address_of(steps), size))
    _clear_float_flags()


@inlined
def _must_keep_order(pointers: Pointer, steps: Pointer, size: int, inputs: int) -> bool:
    """NumPy makes no copy for a single output that trails an input through the same memory."""
    out, reach, trails = pointers[inputs], abs(steps[inputs]) * size, False
    for k in range(inputs):
        is_same = pointers[k] == out and steps[k] == steps[inputs]
        is_ahead = pointers[k] >= out if steps[k] > 0 else pointers[k] <= out
        trails |= steps[k] != 0 and is_ahead and abs(pointers[k] - out) < reach and not is_same
    return trails


_inner = Part(_inner_loop, for_c=True)


@Kernel
def _on_threads(
    _: Pointer, first: int, last: int, work: int, pointers: int, steps: int, size: int
) -> bool:
    return call(work, (pointers, steps, first * _TASK, min(last * _TASK, size))) > 0


@primitive
def _call_python(typer: Any, address: Any, integers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_python_call(context, builder, values[0], cgutils.unpack_tuple(builder, values[1]))

    return types.none(address, integers), emit


@primitive
def _clear_float_flags(typer: Any) -> Any:
    """Branch-free formulas raise flags in lanes that they discard, and NumPy would warn."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        call_llvm(builder, "feclearexcept", cgutils.int32_t, [cgutils.int32_t(-1)])

    return types.none(), emit
