"""Where a kernel's values come from: memory in any layout, or the random stream.

A source is an array, a pointer, `Uniforms`, `Draws`, a float that stands for all values, or None
for absent weights. `opened` turns an array into a `Walk`, and `fetch` then gives a tile at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._formulas import logistic, philox
from .._jit.arrays import Array, ArrayType
from .._jit.compile import by_type, inlined
from .._jit.lanes import LANES, MANY_LANES, Lanes, like, splat, where, widen
from .._jit.memory import Pointer, at, load, load_until, store
from .._jit.shuffles import counting, interleave
from .walks import Walk, fetch_walk, period_of, plan_walk

#: Values in a tile, which stays in the first-level cache.
TILE = 1024
#: How far past its count `fetch` may write.
SLACK = 2 * MANY_LANES
TILE_ROOM = TILE + SLACK

#: No standard draw is further from zero than this.
FURTHEST_DRAW = 36.74

Source = Any
_PAIR_BITS = 2**63 - 1


class Uniforms(NamedTuple):
    """Stream and offset are unsigned 64-bit numbers, held in signed ones."""

    key: tuple[int, int]
    stream: int
    offset: int


class Draws(NamedTuple):
    uniforms: Uniforms
    loc: float
    scale: float


class Remembered(NamedTuple):
    """A walk that, if its period is at most a tile, has every tile in `values` already."""

    walk: Walk
    values: Pointer


@inlined
def later_stream(draws: Draws, distance: int) -> Draws:
    key, stream, offset = draws.uniforms
    return Draws(Uniforms(key, stream + distance, offset), draws.loc, draws.scale)


def cost_of(source: Source) -> float:
    """About how many nanoseconds it takes to fetch a value."""
    return 0.0 if type(source) is np.ndarray and source.flags.forc else 0.5


def opened(source: Source, frame: Array, leading: int, axes: Pointer) -> Source:
    """The source, ready for `fetch`. For an array the other arguments are those of `plan_walk`."""


def remembered(source: Source, size: int, buffer: Pointer) -> Source:
    """An opened source of `size` values, which reads a broadcast vector only once.

    `buffer` has room for two tiles, and is the one to pass to `fetch`.
    """


def repeats_by(source: Source, index: int) -> Any:
    """Whether a source from `remembered` has shown all its values before number `index`."""


def fetch(source: Source, first: int, count: int, buffer: Pointer) -> Pointer:
    """Point to `count` values from number `first` on, using `buffer` unless they lie in order.

    A float or None comes back as it is.
    """


def nth_row(source: Source, row: int, length: int) -> Source:
    """A source for one row of a batch. Rows of draws are consecutive streams."""


def load_weights(weights: Pointer, index: int, end: int, model: Lanes) -> Lanes:
    """Weights for the lanes of `model`: ones if there are none, and zeros from `end` on."""


@by_type(opened)
def _opened(source: Any, frame: Any, leading: Any, axes: Any) -> Any:
    if isinstance(source, ArrayType):
        return lambda source, frame, leading, axes: plan_walk(source, frame, leading, axes)
    return lambda source, frame, leading, axes: source


@by_type(remembered)
def _remembered(source: Any, size: Any, buffer: Any) -> Any:
    def of_walk(source: Any, size: Any, buffer: Any) -> Any:
        count = min(size, TILE + period_of(source)) if period_of(source) <= TILE else 0
        return Remembered(source, fetch(source, 0, count, buffer))

    is_walk = getattr(source, "instance_class", None) is Walk
    return of_walk if is_walk else lambda source, size, buffer: source


@by_type(repeats_by)
def _repeats_by(source: Any, index: Any) -> Any:
    if isinstance(source, types.Float):
        return lambda source, index: index > 0
    return lambda source, index: index >= period_of(source.walk)


@by_type(fetch)
def _fetch(source: Any, first: Any, count: Any, buffer: Any) -> Any:
    if isinstance(source, types.NoneType | types.Float):
        return lambda source, first, count, buffer: source
    if isinstance(source, types.BaseNamedTuple):
        return _FETCHERS[source.instance_class]
    return lambda source, first, count, buffer: at(source, first)


@by_type(nth_row)
def _nth_row(source: Any, row: Any, length: Any) -> Any:
    def of_walk(source: Any, row: Any, length: Any) -> Any:
        return Walk(source.memory, source.axes, row * length)

    def of_draws(source: Any, row: Any, length: Any) -> Any:
        return later_stream(source, row)

    if isinstance(source, types.NoneType):
        return lambda source, row, length: None
    if isinstance(source, types.BaseNamedTuple):
        return {Walk: of_walk, Draws: of_draws}[source.instance_class]
    return lambda source, row, length: at(source, row * length)


@by_type(load_weights)
def _load_weights(weights: Any, index: Any, end: Any, model: Any) -> Any:
    count = model.count

    def ones(weights: Any, index: Any, end: Any, model: Any) -> Any:
        if index + count <= end:
            return splat(1.0, count)
        return where(counting(index, count) < end, 1.0, 0.0)

    def given(weights: Any, index: Any, end: Any, model: Any) -> Any:
        return widen(load_until(weights, index, end, count))

    return ones if isinstance(weights, types.NoneType) else given


def _fetch_uniforms(source: Uniforms, first: int, count: int, buffer: Pointer) -> Pointer:
    key, stream, offset = source
    skipped = (offset + first) & 1
    done, first_pair = 0, ((offset + first) >> 1) & _PAIR_BITS
    while 2 * done < count + skipped:
        pair = first_pair + done
        even, odd = philox.uniform_pair(key, stream, counting(pair, MANY_LANES), pair >> 32)
        store(buffer, 2 * done, interleave(even, odd))
        # Lanes that carried into the high word are wrong, so the next step starts with them.
        done += min(MANY_LANES, (1 << 32) - (pair & (1 << 32) - 1))
    return at(buffer, skipped)


def _fetch_draws(source: Draws, first: int, count: int, buffer: Pointer) -> Pointer:
    # In one loop, Philox and the logit would not fit the registers.
    values = fetch(source.uniforms, first, count, buffer)
    for i in range(0, count, LANES):
        u = load(values, i, LANES)
        store(values, i, logistic.draw(u, like(source.loc, u), like(source.scale, u)))
    return values


def _fetch_remembered(source: Remembered, first: int, count: int, buffer: Pointer) -> Pointer:
    if period_of(source.walk) <= TILE:
        return at(source.values, first % period_of(source.walk))
    return fetch(source.walk, first, count, buffer)


_FETCHERS: dict[type, Any] = {
    Remembered: _fetch_remembered,
    Walk: fetch_walk,
    Uniforms: _fetch_uniforms,
    Draws: _fetch_draws,
}
