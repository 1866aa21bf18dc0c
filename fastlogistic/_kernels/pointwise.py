"""A formula applied to every value of a source."""

import functools
from typing import Any

from numba import types

from .._formulas import logistic
from .._formulas.scaling import unstandardise
from .._jit.arrays import Array, size_of
from .._jit.compile import Function, by_type, inlined, named
from .._jit.kernel import Kernel
from .._jit.lanes import MANY_LANES, Lanes, splat, widen
from .._jit.memory import Pointer, load_until, stack
from .scales import are_positive
from .sources import TILE, TILE_ROOM, Source, fetch, opened, remembered, repeats_by
from .targets import TARGET_AXES_ROOM, TARGET_ROOM, flush, opened_targets, store_each, tiles_of
from .walks import AXES_ROOM

QUANTILES = logistic.ppf, logistic.isf
_ROOM = TILE + TILE_ROOM
# About how many nanoseconds a double takes, without loc and scale.
_USUAL_COST = 0.42
_COSTS = {
    unstandardise: 0.17,
    logistic.cdf: 0.35,
    logistic.sf: 0.35,
    logistic.logcdf: 0.6,
    logistic.logsf: 0.6,
    logistic.logpdf: 0.6,
    logistic.draw: 0.6,
}


def apply(
    formula: Function, precision: type, x: Source, loc: Any, scale: Any, outs: tuple[Array, ...]
) -> bool:
    """Fill arrays of one shape and dtype with `formula(x, loc, scale)`, worked out in `precision`.

    Each may be a number, or an array that broadcasts. Says whether it met a bad scale,
    unless `x` is the stream.
    """
    kernel, cost_of_tile = kernel_of(formula, precision)
    return kernel.run(-(-outs[0].size // TILE), cost_of_tile(x, loc, scale), (x, loc, scale, outs))


@functools.cache
def kernel_of(formula: Function, precision: type) -> tuple[Kernel, Function]:
    """The kernel, and what estimates the nanoseconds that it takes for a tile."""
    model, variant = precision(0), f"{formula.__name__}.{precision.__name__}"

    def over_tile(x: Pointer, loc: Any, scale: Any, results: Any, count: int) -> None:
        for i in range(0, count, MANY_LANES):
            values = _precise_enough(_lanes(x, i, count), model)
            locs, scales = _parameter(loc, i, count, model), _parameter(scale, i, count, model)
            store_each(results, i, count, formula(values, locs, scales))

    def over_tiles(
        worker: int, first: int, last: int, x: Source, loc: Source, scale: Source, outs: Any
    ) -> bool:
        buffers = stack(_ROOM), stack(_ROOM), stack(_ROOM)
        frame, size, flawed = outs[0], size_of(outs[0]), False
        leading = frame.ndim if _is_stream(x) else 0  # draws go in C order
        values = remembered(opened(x, frame, leading, stack(AXES_ROOM, 0)), size, buffers[0])
        locs = remembered(opened(loc, frame, leading, stack(AXES_ROOM, 0)), size, buffers[1])
        scales = remembered(opened(scale, frame, leading, stack(AXES_ROOM, 0)), size, buffers[2])
        targets = opened_targets(outs, leading, stack(TARGET_AXES_ROOM, 0), stack(TARGET_ROOM))
        for start in range(first * TILE, last * TILE, TILE):
            count, results = min(TILE, size - start), tiles_of(targets, start)
            tile = fetch(values, start, count, buffers[0])
            if _are_standard(loc, scale):
                # The compiler folds these into the formula, which saves a division.
                over_tile(tile, 0.0, 1.0, results, count)
            else:
                loc_tile = fetch(locs, start, count, buffers[1])
                scale_tile = fetch(scales, start, count, buffers[2])
                if not (_is_stream(x) or repeats_by(scales, start)):
                    flawed |= not are_positive(scale_tile, count)
                over_tile(tile, loc_tile, scale_tile, results, count)
            flush(targets, start, count)
        return flawed

    def cost_of_tile(x: Source, loc: Source, scale: Source) -> float:
        if _are_standard(loc, scale):
            return plain
        if not is_quantile:
            return 1.4 * plain  # a division more
        # The compiler takes the logit of a number out of the loop.
        return 1.2 * (affine if _is_number(x) else plain)

    plain, affine = (
        TILE * _COSTS.get(f, _USUAL_COST) * model.itemsize / 8 for f in (formula, unstandardise)
    )
    is_quantile = formula in QUANTILES
    inlined(named(over_tile, variant))
    return Kernel(over_tiles, variant), inlined(named(cost_of_tile, variant))


# `cost_of_tile` runs in Python too, so the next two have a body for it.
def _are_standard(loc: Source, scale: Source) -> Any:
    """Whether they are the numbers 0 and 1."""
    return type(loc) is type(scale) is float and loc == 0 and scale == 1


def _is_number(x: Source) -> Any:
    return isinstance(x, float)


def _is_stream(x: Source) -> Any:
    """Whether the values are uniforms, whose scales are checked before a seed is used up."""


def _precise_enough(x: Lanes, model: float) -> Lanes:
    """Doubles, unless both the values and the model are singles."""


def _lanes(tile: Any, index: int, end: int) -> Lanes:
    """A number, or part of a tile."""


def _parameter(tile: Any, index: int, end: int, model: float) -> Lanes:
    """As `_lanes`, but a number stays a double, and a tile takes the model's precision."""


@by_type(_is_number)
def _pick_number(x: Any) -> Any:
    is_number = isinstance(x, types.Float)
    return lambda x: is_number


@by_type(_is_stream)
def _pick_stream(x: Any) -> Any:
    is_stream = isinstance(x, types.BaseNamedTuple)
    return lambda x: is_stream


@by_type(_are_standard)
def _pick_test(loc: Any, scale: Any) -> Any:
    if isinstance(loc, types.Float) and isinstance(scale, types.Float):
        return lambda loc, scale: loc == 0 and scale == 1
    return lambda loc, scale: False


@by_type(_precise_enough)
def _pick_precision(x: Any, model: Any) -> Any:
    return (lambda x, model: x) if x.dtype == model else (lambda x, model: widen(x))


@by_type(_lanes)
def _pick_load(tile: Any, index: Any, end: Any) -> Any:
    if isinstance(tile, types.Float):
        return lambda tile, index, end: splat(tile, MANY_LANES)
    return lambda tile, index, end: load_until(tile, index, end, MANY_LANES)


@by_type(_parameter)
def _pick_parameter(tile: Any, index: Any, end: Any, model: Any) -> Any:
    if isinstance(tile, types.Float):
        return lambda tile, index, end, model: widen(_lanes(tile, index, end))
    return lambda tile, index, end, model: _precise_enough(_lanes(tile, index, end), model)
