"""Where a kernel's values come from: memory in any layout, or the random stream.

A source is a contiguous array, a pointer, one of the tuples below, or None for absent weights.
Kernels read any of them a tile at a time through `fetch`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._formulas import logistic, philox
from .._jit.compile import by_type, inlined, subroutine
from .._jit.lanes import LANES, MANY_LANES, WIDTH, Lanes, like, splat, where, widen
from .._jit.memory import Pointer, at, load_until, store, transpose
from .._jit.shuffles import counting, interleave

#: Values in a tile, which stays in the first-level cache.
TILE = 1024
#: How far past its count `fetch` may write.
SLACK = 2 * MANY_LANES
TILE_ROOM = TILE + SLACK

Source = Any


class Strided(NamedTuple):
    """An array of any strides, read in C order from element `start` on."""

    memory: np.ndarray
    origin: int
    #: A row of (length, stride) for each axis, the last axis first.
    axes: np.ndarray
    start: int


class Uniforms(NamedTuple):
    """Stream and offset are unsigned 64-bit numbers, held in signed ones."""

    key: tuple[int, int]
    stream: int
    offset: int


class Draws(NamedTuple):
    uniforms: Uniforms
    loc: float
    scale: float


def cost_of(source: Source) -> float:
    """About how many nanoseconds it takes to fetch a value."""
    return 0.5 if isinstance(source, tuple) else 0.0


def fetch(source: Source, first: int, count: int, buffer: Pointer) -> Pointer:
    """Point to `count` values from number `first` on, using `buffer` unless they lie in order."""


def nth_row(source: Source, row: int, length: int) -> Source:
    """A source for one row of a batch. Rows of draws are consecutive streams."""


def load_weights(weights: Pointer, index: int, end: int, model: Lanes) -> Lanes:
    """Weights for the lanes of `model`: ones if there are none, and zeros from `end` on."""


@by_type(fetch)
def _fetch(source: Any, first: Any, count: Any, buffer: Any) -> Any:
    if isinstance(source, types.NoneType):
        return lambda source, first, count, buffer: None
    if isinstance(source, types.BaseNamedTuple):
        return _FETCHERS[source.instance_class]
    return lambda source, first, count, buffer: at(source, first)


@by_type(nth_row)
def _nth_row(source: Any, row: Any, length: Any) -> Any:
    def of_strided(source: Any, row: Any, length: Any) -> Any:
        return Strided(source.memory, source.origin, source.axes, row * length)

    def of_draws(source: Any, row: Any, length: Any) -> Any:
        key, stream, offset = source.uniforms
        return Draws(Uniforms(key, stream + row, offset), source.loc, source.scale)

    if isinstance(source, types.NoneType):
        return lambda source, row, length: None
    if isinstance(source, types.BaseNamedTuple):
        return {Strided: of_strided, Draws: of_draws}[source.instance_class]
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


def _fetch_strided(source: Strided, first: int, count: int, buffer: Pointer) -> Pointer:
    _gather(at(source.memory, source.origin), source.axes, source.start + first, count, buffer)
    return buffer


@subroutine
def _gather(memory: Pointer, axes: np.ndarray, first: int, count: int, buffer: Pointer) -> None:
    """Copy runs along the last axis. Only every sweep of the axis before it costs divisions."""
    (length, stride), (lines, line_stride) = (axes[0, 0], axes[0, 1]), (axes[1, 0], axes[1, 1])
    done = 0
    while done < count:
        rest, column = divmod(first + done, length)
        rest, line = divmod(rest, lines)
        place = line * line_stride
        for axis in range(2, len(axes)):
            rest, index = divmod(rest, axes[axis, 0])
            place += index * axes[axis, 1]
        while line < lines and done < count:
            side_by_side = line_stride == 1 and column == 0 and length >= WIDTH
            if side_by_side and line + WIDTH <= lines and done + WIDTH * length <= count:
                for i in range(0, length, WIDTH):
                    corner = min(i, length - WIDTH)
                    target = at(buffer, done + corner)
                    transpose(at(memory, place + corner * stride), stride, WIDTH, target, length)
                done, place, line = done + WIDTH * length, place + WIDTH, line + WIDTH
                continue
            run = min(length - column, count - done)
            _copy_run(at(memory, place + column * stride), stride, run, at(buffer, done))
            done, place, line, column = done + run, place + line_stride, line + 1, 0


@inlined
def _copy_run(memory: Pointer, stride: int, count: int, buffer: Pointer) -> None:
    if stride == 0:
        for i in range(0, count, LANES):
            store(buffer, i, splat(memory[0], LANES))
    else:
        for i in range(count):
            buffer[i] = memory[i * stride]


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

    generate.__qualname__ = f"generate_{formula.__name__}"
    return inlined(generate)


_generate_uniforms = _generator(logistic.identity)
_generate_draws = _generator(logistic.draw)

_FETCHERS = {
    Strided: _fetch_strided,
    Uniforms: lambda source, first, count, buffer: _generate_uniforms(
        source, first, count, buffer, 0.0, 1.0
    ),
    Draws: lambda source, first, count, buffer: _generate_draws(
        source.uniforms, first, count, buffer, source.loc, source.scale
    ),
}
