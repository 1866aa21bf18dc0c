"""Where a kernel's values come from: memory in any layout, or a random stream.

A source is a pointer, a `Walk`, `Uniforms`, `Draws`, a float that stands for all values, or None
for absent weights. `fetch` gives a tile of it at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._formulas import logistic
from .._jit.compile import generic, inlined, subroutine
from .._jit.lanes import LANES, MANY_LANES, like, splat, where, widen
from .._jit.memory import Pointer, at, load, load_until, store
from .._jit.parts import call
from .._jit.shuffles import counting
from .._jit.tuples import each
from .walks import Walk, fetch_walk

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
    """Key, stream and offset are unsigned 64-bit numbers, held in signed ones."""

    #: The address of the generator's part, which `generators.CounterSeed` describes.
    fill: int
    key: tuple[int, int]
    stream: int
    offset: int


class Draws(NamedTuple):
    uniforms: Uniforms
    loc: float
    scale: float


@inlined
def later_stream(uniforms: Uniforms, distance: int) -> Uniforms:
    return Uniforms(uniforms.fill, uniforms.key, uniforms.stream + distance, uniforms.offset)


def cost_of(source: Source) -> float:
    """About how many nanoseconds it takes to fetch a value."""
    return 0.0 if type(source) is np.ndarray and source.flags.forc else 0.5


@generic
def fetch(source: Source, first: Any, count: Any, buffer: Any) -> Any:
    """Point to `count` values from number `first` on, using `buffer` unless they lie in order.

    A float or None comes back as it is.
    """
    if isinstance(source, types.NoneType | types.Float):
        return lambda source, first, count, buffer: source
    if isinstance(source, types.BaseNamedTuple):
        return _FETCHERS[source.instance_class]
    return lambda source, first, count, buffer: at(source, first)


@inlined
def fetch_each(sources: Any, first: int, count: int, room: Pointer) -> Any:
    """`fetch` for a tuple. `room` has TILE_ROOM for each."""
    return each(_fetch_item, (sources,), (first, count, room))


@inlined
def _fetch_item(k: int, source: Source, first: int, count: int, room: Pointer) -> Pointer:
    return fetch(source, first, count, at(room, k * TILE_ROOM))


@generic
def nth_row(source: Source, row: Any, length: Any) -> Any:
    """A source for one row of a batch. Rows of draws are consecutive streams."""

    def of_walk(source: Walk, row: int, length: int) -> Walk:
        return Walk(source.memory, source.axes, source.move, row * length)

    def of_draws(source: Draws, row: int, length: int) -> Draws:
        return Draws(later_stream(source.uniforms, row), source.loc, source.scale)

    if isinstance(source, types.NoneType):
        return lambda source, row, length: None
    if isinstance(source, types.BaseNamedTuple):
        return {Walk: of_walk, Draws: of_draws}[source.instance_class]
    if isinstance(source, types.BaseTuple):
        return lambda source, row, length: each(_nth_row_of_item, (source,), (row, length))
    return lambda source, row, length: at(source, row * length)


@inlined
def _nth_row_of_item(_: int, source: Source, row: int, length: int) -> Source:
    return nth_row(source, row, length)


@generic
def load_weights(weights: Any, index: Any, end: Any, model: Any) -> Any:
    """Weights for the lanes of `model`: ones if there are none, and zeros from `end` on."""
    count = model.count

    def ones(weights: Any, index: Any, end: Any, model: Any) -> Any:
        if index + count <= end:
            return splat(1.0, count)
        return where(counting(index, count) < end, 1.0, 0.0)

    def given(weights: Any, index: Any, end: Any, model: Any) -> Any:
        return widen(load_until(weights, index, end, count))

    return ones if isinstance(weights, types.NoneType) else given


def _fetch_uniforms(source: Uniforms, first: int, count: int, buffer: Pointer) -> Pointer:
    fill, key, stream, offset = source
    skipped, pair = (offset + first) & 1, ((offset + first) >> 1) & _PAIR_BITS
    call(fill, (key[0], key[1], stream, pair, (count + skipped + 1) >> 1, buffer))
    return at(buffer, skipped)


def _fetch_draws(source: Draws, first: int, count: int, buffer: Pointer) -> Pointer:
    values = fetch(source.uniforms, first, count, buffer)
    _make_draws(values, count, source.loc, source.scale)
    return values


@subroutine
def _make_draws(values: Pointer, count: int, loc: float, scale: float) -> None:
    for i in range(0, count, LANES):
        u = load(values, i, LANES)
        store(values, i, logistic.draw(u, like(loc, u), like(scale, u)))


_FETCHERS: dict[type, Any] = {Walk: fetch_walk, Uniforms: _fetch_uniforms, Draws: _fetch_draws}
