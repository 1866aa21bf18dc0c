"""Calls with hardly a line of Python.

NumPy's general rules cost more than ten thousand values do. A pointwise shortcut checks its own
arguments and allocates its own results. It returns one of these:

- NotImplemented, for arguments of other types than it was compiled for.
- None, for arguments that need a temporary array or an error.
- A float, for numbers.
- An array or a tuple of arrays, and whether it is done. It leaves work that is worth the threads,
  and any with a bad scale, to `apply`.
"""

import functools
from collections import defaultdict
from typing import Any

import numpy as np
from numba import types

from .._formulas.seeding import hashed
from .._jit.arrays import Array, ArrayType, layout_of, size_of
from .._jit.compile import Function, by_type, named, subroutine
from .._jit.entry import compiler_of, entry
from .._jit.kernel import WORTH_THE_POOL
from .._jit.memory import stack
from .._jit.results import results_in
from .pointwise import kernel_of
from .scalar import on_scalars
from .scales import is_positive
from .screening import broadcast, can_receive, is_fortran
from .sources import TILE, Uniforms
from .walks import MOST_AXES

#: Beyond this many, threads make up for what the pool costs.
MOST_DRAWS = 1 << 14
# Beyond this many values the general rules cost nothing to speak of, and they let go of the GIL.
_MOST_VALUES = 1 << 22
#: A function of the tuple (x, loc, scale, outs), and the precision that it works in.
Shortcut = tuple[Function, type]
#: For each formula, the shortcut that last took a call.
LATEST: dict[Function, Shortcut] = defaultdict(lambda: (lambda _: NotImplemented, np.float64))
_known: dict[Function, list[Shortcut]] = defaultdict(list)
_RECEIVERS = {type(None)}, {(np.ndarray, np.float64)}, {(np.ndarray, np.float32)}
_learnt: set[tuple[Any, ...]] = set()


def by_any_shortcut(formula: Function, arguments: tuple[Any, ...]) -> tuple[Any, type]:
    """The outcome and the precision of the shortcut that takes such arguments."""
    for shortcut, precision in _known[formula]:
        if (outcome := shortcut(arguments)) is not NotImplemented:
            LATEST[formula] = shortcut, precision
            return outcome, precision
    return NotImplemented, np.float64


def learn_shortcut(formula: Function, operands: Any, outs: Any, precision: type) -> bool:
    """Compile the shortcut for such arguments, if they suit one and lack it. Says if it did."""
    has_axes = False
    for value in (*operands, *outs):
        if type(value) is np.ndarray:
            if value.size > _MOST_VALUES:
                return False
            has_axes |= value.ndim > 0
    kinds, receivers = tuple(map(_kind, operands)), set(map(_kind, outs))
    if has_axes:
        suits = receivers in _RECEIVERS
    else:
        suits = kinds == (float, float, float) and len(outs) == 1 and outs[0] is None
    if not suits or (key := (formula, kinds, receivers.pop())) in _learnt:
        return False
    examples = (0.0 if kind is float else v for kind, v in zip(kinds, operands, strict=True))
    _known[formula].append((_compiler_of(formula, precision)((*examples, outs)), precision))
    _learnt.add(key)
    return True


def _kind(value: Any) -> Any:
    if type(value) is np.ndarray:
        return np.ndarray, value.dtype.type
    return float if isinstance(value, (float, int)) else type(value)


@functools.cache
def _compiler_of(formula: Function, precision: Any) -> Function:
    def of_numbers(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        return compute_one(x, loc, scale) if is_positive(scale) else None

    def of_arrays(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        layouts, shape = (layout_of(x), layout_of(loc), layout_of(scale)), stack(MOST_AXES, 0)
        ndim, size = broadcast(*layouts, shape)
        if not (ndim and 0 < size <= _MOST_VALUES):
            return None
        for out in outs:
            if out is not None and not can_receive(layout_of(out), ndim, shape, layouts):
                return None
        # The kernel checks the scales too, but by then it has written to `out`.
        if outs[0] is not None and not is_positive(scale):
            return None
        results = results_in(outs, precision(0), ndim, shape, is_fortran(layouts[0], ndim, size))
        tiles = (int(size) + TILE - 1) // TILE
        is_quick = tiles * cost_of_tile(x, loc, scale) < WORTH_THE_POOL
        is_done = is_quick and not compute(0, 0, tiles, x, loc, scale, results)
        return _unwrapped(results), is_done

    def shortcut(x: Any, loc: Any, scale: Any, outs: Any) -> Any: ...

    @by_type(shortcut)
    def pick(x: Any, loc: Any, scale: Any, outs: Any) -> Any:
        has_arrays = any(isinstance(kind, ArrayType) for kind in (x, loc, scale, outs[0]))
        return of_arrays if has_arrays else of_numbers

    kernel, cost_of_tile = kernel_of(formula, precision)
    compute, compute_one = kernel.body, on_scalars(formula, precision)
    for closure in of_numbers, of_arrays, shortcut:
        named(closure, f"{formula.__name__}.{precision.__name__}")
    return compiler_of(shortcut, nogil=False)


@functools.cache
def few_draws(formula: Function) -> Function:
    """Fills an array on the calling thread, from checked numbers and a key or a small seed."""
    compute = kernel_of(formula, np.float64)[0].body

    def fill(seed: Any, stream: int, offset: int, loc: float, scale: float, out: Array) -> None:
        tiles = (size_of(out) + TILE - 1) // TILE
        compute(0, 0, tiles, Uniforms(_key_from(seed), stream, offset), loc, scale, (out,))

    return entry(subroutine(named(fill, formula.__name__)))


def _key_from(seed: Any) -> Any:
    """A key as it is, and the hash of a seed."""


@by_type(_key_from)
def _pick_key(seed: Any) -> Any:
    return (lambda seed: seed) if isinstance(seed, types.BaseTuple) else lambda seed: hashed(seed)


def _unwrapped(results: Any) -> Any:
    """The only result, or the tuple of several."""


@by_type(_unwrapped)
def _pick_result(results: Any) -> Any:
    return (lambda results: results[0]) if len(results) == 1 else lambda results: results
