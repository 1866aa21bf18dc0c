"""A formula applied to every value of its operands, as the loop of a ufunc."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._formulas import logistic
from .._formulas.scaling import unstandardise
from .._jit.compile import Function, generic, inlined, named
from .._jit.lanes import LANES, MANY_LANES, Lanes, like, maximum, minimum, splat
from .._jit.memory import (
    Pointer,
    at,
    itemsize,
    load,
    pointer_to,
    recast,
    stack,
    store_until,
)
from .._jit.parts import Part
from .._jit.shuffles import surely_all
from .._jit.tuples import as_tuple, each
from .._jit.ufuncs import Loop
from .sources import TILE, TILE_ROOM
from .tiles import lanes_of
from .walks import gather_line, scatter_line

QUANTILES = logistic.ppf, logistic.isf
MOST_OPERANDS = 6
ROOM = MOST_OPERANDS * TILE_ROOM
# About how many nanoseconds a double takes.
_USUAL_COST = 0.5
_COSTS = {unstandardise: 0.17, logistic.cdf: 0.35, logistic.sf: 0.35}
# Their chains of steps are so long that more values at once pay for the spills.
_LONG = logistic.pdf, logistic.logpdf, logistic.logcdf, logistic.logsf, logistic.mgf


class Signature(NamedTuple):
    """A formula's last two inputs are loc and scale."""

    #: For each input its dtype, or None for a double that stands for all values.
    inputs: tuple[np.dtype | None, ...]
    outputs: tuple[np.dtype, ...]
    #: The type that the formula works in.
    precision: np.dtype
    #: Whether loc and scale are no inputs, but 0 and 1, which the compiler folds into the formula.
    is_standard: bool = False
    #: Whether a scale that is not positive and finite is a flaw.
    checks_scales: bool = False


class _Strided(NamedTuple):
    memory: Pointer
    stride: int


@functools.cache
def loop_of(formula: Function, signature: Signature) -> Loop:
    inputs, outputs, precision, is_standard, checks_scales = signature
    codes = ["n" if dtype is None else dtype.char for dtype in (*inputs, *outputs)]
    variant = f"{formula.__name__}.{''.join(codes)}.{precision.char}{checks_scales:d}"
    models = tuple(None if dtype is None else dtype.type(0) for dtype in inputs)
    results_like = tuple(d.type(0) for d in outputs)
    model = precision.type(0)
    count_in = len(inputs)
    constants = (0.0, 1.0) if is_standard else ()
    step = (MANY_LANES if formula in _LONG else LANES) * (2 if precision == np.float32 else 1)
    if not is_standard:
        step = min(step, MANY_LANES) if inputs[-1] is None else MANY_LANES

    def work(pointers: Pointer, steps: Pointer, start: int, stop: int) -> int:
        room, flawed = stack(ROOM), False
        sources = each(_opened, (models,), (pointers, steps))
        targets = each(_opened, (results_like,), (at(pointers, count_in), at(steps, count_in)))
        for first in range(start, stop, TILE):
            count = min(TILE, stop - first)
            tiles = each(_read, (sources,), (first, count, room))
            results = each(_place, (targets,), (first, at(room, count_in * TILE_ROOM)))
            flawed |= checks_scales and _has_bad_scale(tiles[-1], count)
            for i in range(0, count, step):
                found = formula(
                    *each(lanes_of, (tiles + constants,), (i, count, splat(model, step)))
                )
                each(_store, (results, as_tuple(found)), (i, count))
            each(_flush, (targets, results), (first, count))
        return int(flawed)

    address = Part(named(work, variant)).address(np.intp, np.intp, int, int)
    cost = _COSTS.get(formula, _USUAL_COST) * model.itemsize / 8
    return Loop(address, tuple(map(np.dtype, (*inputs, *outputs))), cost)


@generic
def _opened(k: Any, model: Any, pointers: Any, steps: Any) -> Any:
    def of_array(k: int, model: Any, pointers: Pointer, steps: Pointer) -> _Strided:
        memory = pointer_to(pointers[k], model)
        return _Strided(memory, steps[k] // itemsize(memory))

    if model == types.none:
        return lambda k, model, pointers, steps: pointer_to(pointers[k], 0.0)[0]
    return of_array


@generic
def _read(k: Any, source: Any, first: Any, count: Any, room: Any) -> Any:
    def of_array(k: int, source: _Strided, first: int, count: int, room: Pointer) -> Pointer:
        tile = _place(k, source, first, room)
        if source.stride != 1:
            gather_line(at(source.memory, first * source.stride), source.stride, count, tile)
        return tile

    is_number = isinstance(source, types.Float)
    return (lambda k, source, first, count, room: source) if is_number else of_array


@inlined
def _place(k: int, array: _Strided, first: int, room: Pointer) -> Pointer:
    """The array's own memory if it lies in order, and otherwise a buffer."""
    if array.stride == 1:
        return at(array.memory, first)
    return recast(at(room, k * TILE_ROOM), array.memory)


@inlined
def _flush(_: int, target: _Strided, tile: Pointer, first: int, count: int) -> None:
    if target.stride != 1:
        scatter_line(tile, count, at(target.memory, first * target.stride), target.stride)


@inlined
def _store(_: int, tile: Pointer, value: Lanes, index: int, end: int) -> None:
    store_until(tile, index, end, value)


@generic
def _has_bad_scale(tile: Any, count: Any) -> Any:
    """NaN passes, and gives NaN."""

    def scan(tile: Pointer, count: int) -> bool:
        whole = count // LANES * LANES
        least = most = splat(one, LANES)
        for i in range(0, whole, LANES):
            values = like(load(tile, i, LANES), least)
            least, most = minimum(values, least), maximum(values, most)
        is_bad = not surely_all((least > 0) & (most < math.inf))
        for i in range(whole, count):
            is_bad |= tile[i] <= 0 or tile[i] == math.inf
        return is_bad

    if isinstance(tile, types.Float):
        return lambda tile, count: False
    one = np.float32(1) if tile.dtype == types.float32 else 1.0
    return scan
