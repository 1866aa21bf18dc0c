"""Where a kernel's values come from: memory in any layout, or the random stream.

A source is an array, a pointer, one of the tuples below, a float that stands for all values, or
None for absent weights. A kernel calls `opened`, and then reads it a tile at a time with `fetch`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._formulas import logistic, philox
from .._jit.arrays import Array, ArrayType
from .._jit.compile import by_type, inlined, named
from .._jit.lanes import MANY_LANES, Lanes, like, splat, where, widen
from .._jit.memory import Pointer, at, load_until, store
from .._jit.shuffles import counting, interleave
from .walks import Walk, fetch_walk, plan_walk

#: Values in a tile, which stays in the first-level cache.
TILE = 1024
#: How far past its count `fetch` may write.
SLACK = 2 * MANY_LANES
TILE_ROOM = TILE + SLACK

Source = Any


class Uniforms(NamedTuple):
    """Stream and offset are unsigned 64-bit numbers, held in signed ones."""

    key: tuple[int, int]
    stream: int
    offset: int


class Draws(NamedTuple):
    uniforms: Uniforms
    loc: float
    scale: float


@inlined
def later_stream(draws: Draws, distance: int) -> Draws:
    key, stream, offset = draws.uniforms
    return Draws(Uniforms(key, stream + distance, offset), draws.loc, draws.scale)


def cost_of(source: Source) -> float:
    """About how many nanoseconds it takes to fetch a value."""
    return 0.0 if type(source) is np.ndarray and source.flags.forc else 0.5


def opened(source: Source, frame: Array, leading: int, axes: Pointer) -> Source:
    """The source, ready for `fetch`. For an array the other arguments are those of `plan_walk`."""


def fetch(source: Source, first: int, count: int, buffer: Pointer) -> Pointer:
    """Point to `count` values from number `first` on, using `buffer` unless they lie in order."""


def nth_row(source: Source, row: int, length: int) -> Source:
    """A source for one row of a batch. Rows of draws are consecutive streams."""


def load_weights(weights: Pointer, index: int, end: int, model: Lanes) -> Lanes:
    """Weights for the lanes of `model`: ones if there are none, and zeros from `end` on."""


@by_type(opened)
def _opened(source: Any, frame: Any, leading: Any, axes: Any) -> Any:
    if isinstance(source, ArrayType):
        return lambda source, frame, leading, axes: plan_walk(source, frame, leading, axes)
    return lambda source, frame, leading, axes: source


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


def _generator(formula: Any) -> Any:
    """Make the loop that fills a buffer with `formula` of a stream's uniforms."""

    def generate(
        uniforms: Uniforms, first: int, count: int, buffer: Pointer, loc: float, scale: float
    ) -> Pointer:
        key, stream, offset = uniforms
        skipped = (offset + first) & 1
        pair = np.int64(np.uint64(offset + first) >> np.uint64(1))
        for i in range(0, count + skipped, 2 * MANY_LANES):
            even, odd = philox.uniform_pair(key, stream, counting(pair + (i >> 1), MANY_LANES))
            u = interleave(even, odd)
            store(buffer, i, formula(u, like(loc, u), like(scale, u)))
        return at(buffer, skipped)

    return inlined(named(generate, formula.__name__))


_generate_uniforms = _generator(logistic.identity)
_generate_draws = _generator(logistic.draw)

_FETCHERS = {
    Walk: fetch_walk,
    Uniforms: lambda source, first, count, buffer: _generate_uniforms(
        source, first, count, buffer, 0.0, 1.0
    ),
    Draws: lambda source, first, count, buffer: _generate_draws(
        source.uniforms, first, count, buffer, source.loc, source.scale
    ),
}
