"""A formula applied to every value of a source."""

import functools
from typing import Any

from numba import types

from .._formulas import logistic
from .._formulas.scaling import unstandardise
from .._jit.arrays import Array, layout_of, size_of
from .._jit.compile import Function, by_type, inlined, named
from .._jit.kernel import Kernel
from .._jit.lanes import MANY_LANES, Lanes, splat, widen
from .._jit.memory import Pointer, at, load_until, recast, stack, store_until
from .scales import has_bad_scale
from .sources import TILE, TILE_ROOM, Source, fetch, opened, remembered
from .walks import AXES_ROOM, Walk, is_in_order, plan_walk, scatter

QUANTILES = logistic.ppf, logistic.isf
_ROOM = TILE + TILE_ROOM
_MOST_OUTS = 3
_OUTS_ROOM, _OUTS_AXES_ROOM = _MOST_OUTS * TILE, _MOST_OUTS * AXES_ROOM
# About how many nanoseconds a double takes, without loc and scale.
_USUAL_COST = 0.45
_COSTS = {
    unstandardise: 0.15,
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

    Each may be a number, or an array that broadcasts. Says whether it met a bad scale.
    """
    kernel, cost_of_tile = kernel_of(formula, precision)
    return kernel.run(-(-outs[0].size // TILE), cost_of_tile(x, loc, scale), (x, loc, scale, outs))


@functools.cache
def kernel_of(formula: Function, precision: type) -> tuple[Kernel, Function]:
    """The kernel, and what estimates the nanoseconds that it takes for a tile."""
    model, variant = precision(0), f"{formula.__name__}.{precision.__name__}"

    def over_tile(x: Pointer, loc: Any, scale: Any, targets: Any, count: int) -> None:
        for i in range(0, count, MANY_LANES):
            values = _precise_enough(_lanes(x, i, count), model)
            locs, scales = _parameter(loc, i, count, model), _parameter(scale, i, count, model)
            _store_each(targets, i, count, formula(values, locs, scales))

    def over_tiles(
        worker: int,
        first: int,
        last: int,
        x: Source,
        loc: Source,
        scale: Source,
        outs: Any,
    ) -> bool:
        buffers = stack(_ROOM), stack(_ROOM), stack(_ROOM)
        frame, size, flawed = outs[0], size_of(outs[0]), False
        leading = frame.ndim if _is_stream(x) else 0  # draws go in C order
        values = remembered(opened(x, frame, leading, stack(AXES_ROOM, 0)), size, buffers[0])
        locs = remembered(opened(loc, frame, leading, stack(AXES_ROOM, 0)), size, buffers[1])
        scales = remembered(opened(scale, frame, leading, stack(AXES_ROOM, 0)), size, buffers[2])
        own_scales = opened(scale, scale, 0, stack(AXES_ROOM, 0))
        axes, spare = stack(_OUTS_AXES_ROOM, 0), recast(stack(_OUTS_ROOM), frame.data)
        for k in range(len(outs)):
            plan_walk(outs[k], frame, leading, at(axes, k * AXES_ROOM))
        for start in range(first * TILE, last * TILE, TILE):
            count, targets = min(TILE, size - start), _targets(outs, (axes, start, spare))
            tile = fetch(values, start, count, buffers[0])
            if _are_standard(loc, scale):
                # The compiler folds these into the formula, which saves a division.
                over_tile(tile, 0.0, 1.0, targets, count)
            else:
                flawed |= has_bad_scale(own_scales, start, size_of(layout_of(scale)))
                loc_tile = fetch(locs, start, count, buffers[1])
                scale_tile = fetch(scales, start, count, buffers[2])
                over_tile(tile, loc_tile, scale_tile, targets, count)
            for k in range(len(outs)):
                walk = _walk_of(outs, axes, k)
                if not is_in_order(walk):
                    scatter(walk.memory, walk.axes, start, count, targets[k])
        return flawed

    def cost_of_tile(x: Source, loc: Source, scale: Source) -> float:
        if _are_standard(loc, scale):
            return plain
        # The compiler takes the logit of a number out of the loop.
        return 1.4 * (affine if is_quantile and _is_number(x) else plain)

    plain, affine = (
        TILE * _COSTS.get(f, _USUAL_COST) * model.itemsize / 8 for f in (formula, unstandardise)
    )
    is_quantile = formula in QUANTILES
    inlined(named(over_tile, variant))
    return Kernel(over_tiles, variant), inlined(named(cost_of_tile, variant))


@inlined
def _walk_of(outs: Any, axes: Pointer, k: int) -> Walk:
    return Walk(outs[k].data, at(axes, k * AXES_ROOM), 0)


@inlined
def _target(outs: Any, place: Any, k: int) -> Pointer:
    """Where a tile of result `k` goes first: into its array if that lies in order."""
    axes, start, spare = place
    return at(outs[k], start) if is_in_order(_walk_of(outs, axes, k)) else at(spare, k * TILE)


def _are_standard(loc: Source, scale: Source) -> Any:
    """Whether they are the numbers 0 and 1."""
    return type(loc) is type(scale) is float and loc == 0 and scale == 1


def _is_number(x: Source) -> Any:
    return isinstance(x, float)


def _is_stream(x: Source) -> Any: ...


def _targets(outs: Any, place: Any) -> Any:
    """The `_target` of each of one or three results."""


def _precise_enough(x: Lanes, model: float) -> Lanes:
    """Doubles, unless both the values and the model are singles."""


def _lanes(tile: Any, index: int, end: int) -> Lanes:
    """A number, or part of a tile."""


def _parameter(tile: Any, index: int, end: int, model: float) -> Lanes:
    """As `_lanes`, but a number stays a double, and a tile takes the model's precision."""


def _store_each(targets: Any, index: int, end: int, results: Any) -> None:
    """Store a formula's result, or each of a tuple of them, in its own place."""


@by_type(_is_number)
def _pick_number(x: Any) -> Any:
    is_number = isinstance(x, types.Float)
    return lambda x: is_number


@by_type(_is_stream)
def _pick_stream(x: Any) -> Any:
    is_stream = isinstance(x, types.BaseNamedTuple)
    return lambda x: is_stream


@by_type(_targets)
def _pick_targets(outs: Any, place: Any) -> Any:
    def three(outs: Any, place: Any) -> Any:
        return _target(outs, place, 0), _target(outs, place, 1), _target(outs, place, 2)

    return three if len(outs) == 3 else lambda outs, place: (_target(outs, place, 0),)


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


@by_type(_store_each)
def _pick_store(targets: Any, index: Any, end: Any, results: Any) -> Any:
    def several(targets: Any, index: Any, end: Any, results: Any) -> None:
        store_until(targets[0], index, end, results[0])
        _store_each(targets[1:], index, end, results[1:])

    if isinstance(results, types.BaseTuple):
        return several if len(results) else lambda targets, index, end, results: None
    return lambda targets, index, end, results: store_until(targets[0], index, end, results)
