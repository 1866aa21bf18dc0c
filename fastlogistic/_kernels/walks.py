"""Reading and writing an array of any strides, or a broadcast one, without copying it whole."""

import functools
from typing import NamedTuple

import numpy as np

from .._jit.compile import inlined, subroutine
from .._jit.entry import origin
from .._jit.lanes import LANES, WIDTH, splat
from .._jit.memory import (
    Pointer,
    address_of,
    at,
    load,
    load_every,
    load_until,
    pointer_to,
    recast,
    store,
    store_every,
)
from .._jit.parts import Part, call
from .._jit.shuffles import reverse
from .._jit.squares import transpose

type Shape = tuple[int, ...]
_ENDLESS = 1 << 62
_IN_ORDER = 0
_NO_AXES = np.zeros(6, np.intp)


class Walk(NamedTuple):
    """An array's values in C order, from number `start` on."""

    memory: Pointer
    #: A (length, stride) for each axis, the fastest first, and an endless one.
    axes: Pointer
    #: The address of the part that gathers or scatters values, unless they lie in order.
    move: int
    start: int


def walk_of(array: np.ndarray, shape: Shape | None = None, part: Part | None = None) -> Walk:
    """Any `shape` is that of the arrays that a kernel reads beside this one."""
    if shape is not None and array.shape != shape:
        raise ValueError(f"arrays of shapes {shape} and {array.shape} cannot be read side by side")
    if array.flags.c_contiguous:
        return Walk(origin(array), _NO_AXES, _IN_ORDER, 0)
    return Walk(
        origin(array), *_plan(array.shape, array.strides, array.itemsize, part or _gather), 0
    )


def target_of(array: np.ndarray) -> Walk:
    """A walk for writing."""
    return walk_of(array, None, _scatter)


@functools.lru_cache(maxsize=64)
def _plan(shape: Shape, strides: Shape, itemsize: int, part: Part) -> tuple[np.ndarray, int]:
    axes: list[int] = []
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        # An axis that goes on where the last one ends only makes that longer.
        if axes and stride == axes[-2] * axes[-1] * itemsize:
            axes[-2] *= length
        elif length > 1:
            axes += length, stride // itemsize
    move = part.address(f"u{itemsize}", np.intp, int, int, f"u{itemsize}")
    return np.array([*axes, _ENDLESS, 0], np.intp), move


@inlined
def has_two_axes(walk: Walk) -> bool:
    return walk.axes[2] != _ENDLESS and walk.axes[4] == _ENDLESS


def fetch_walk(walk: Walk, first: int, count: int, buffer: Pointer) -> Pointer:
    if walk.move == _IN_ORDER:
        return at(walk.memory, walk.start + first)
    found = call(walk.move, (walk.memory, walk.axes, walk.start + first, count, buffer))
    return pointer_to(found, walk.memory)


@inlined
def place_for(target: Walk, first: int, buffer: Pointer) -> Pointer:
    """Where to store the values from number `first` on, before `deliver` is called."""
    return at(target.memory, first) if target.move == _IN_ORDER else recast(buffer, target.memory)


@inlined
def deliver(target: Walk, first: int, count: int, buffer: Pointer) -> None:
    if target.move != _IN_ORDER:
        call(target.move, (target.memory, target.axes, first, count, buffer))


@subroutine
def gather_line(source: Pointer, stride: int, length: int, target: Pointer) -> None:
    """It may write up to LANES more values."""
    whole = length // WIDTH * WIDTH
    if stride == 0:
        value = source[0]
        store(target, 0, splat(value, WIDTH))
        for i in range(WIDTH, length, LANES):
            store(target, i, splat(value, LANES))
        return
    if stride == -1:
        for i in range(0, whole, WIDTH):
            store(target, i, reverse(load(source, 1 - WIDTH - i, WIDTH)))
    else:
        for i in range(0, whole, WIDTH):
            store(target, i, load_every(source, i * stride, stride))
    for i in range(whole, length):
        target[i] = source[i * stride]


@subroutine
def scatter_line(source: Pointer, length: int, target: Pointer, stride: int) -> None:
    whole = length // WIDTH * WIDTH
    for i in range(0, whole, WIDTH):
        store_every(target, i * stride, stride, load(source, i, WIDTH))
    for i in range(whole, length):
        target[i * stride] = source[i]


@inlined
def _block_at(axes: Pointer, first: int, most: int) -> tuple[int, int, int]:
    """Where value number `first` lies, and how many lines of how many values follow from there.

    A line runs along the fastest axis. Only every sweep of the next axis thus costs divisions.
    """
    length, lines = axes[0], axes[2]
    rest, column = divmod(first, length)
    rest, line = divmod(rest, lines)
    place, outer = column * axes[1] + line * axes[3], 4
    while rest:
        rest, index = divmod(rest, axes[outer])
        place, outer = place + index * axes[outer + 1], outer + 2
    if column or most < length:
        return place, 1, min(length - column, most)
    return place, min(lines - line, most // length), length


@Part
def _scatter(memory: Pointer, axes: Pointer, first: int, count: int, values: Pointer) -> None:
    """Store `count` values from number `first` on."""
    stride, line_stride, done = axes[1], axes[3], 0
    while done < count:
        place, lines, length = _block_at(axes, first + done, count - done)
        for line in range(lines):
            target = at(memory, place + line * line_stride)
            scatter_line(at(values, done + line * length), length, target, stride)
        done += lines * length


@Part
def _gather(memory: Pointer, axes: Pointer, first: int, count: int, buffer: Pointer) -> int:
    """Returns the address of `count` values from number `first` on."""
    stride, line_stride, done = axes[1], axes[3], 0
    while done < count:
        place, lines, length = _block_at(axes, first + done, count - done)
        if stride == 1 and length == count:
            return address_of(at(memory, place))
        distinct, target = lines if line_stride else 1, at(buffer, done)
        _copy_lines(at(memory, place), distinct, line_stride, length, stride, target)
        _repeat(target, distinct * length, lines * length)
        done += lines * length
    return address_of(buffer)


@inlined
def _copy_lines(
    memory: Pointer, lines: int, line_stride: int, length: int, stride: int, buffer: Pointer
) -> None:
    """It may write up to LANES more values."""
    side_by_side = lines // WIDTH * WIDTH if line_stride == 1 and length >= WIDTH else 0
    for line in range(0, side_by_side, WIDTH):
        for i in range(0, length, WIDTH):
            corner = min(i, length - WIDTH)
            target = at(buffer, line * length + corner)
            transpose(at(memory, line + corner * stride), stride, WIDTH, target, length)
    if stride == 1 and length <= WIDTH:
        for line in range(side_by_side, lines):
            source = at(memory, line * line_stride)
            store(buffer, line * length, load_until(source, 0, length, WIDTH))
        return
    for line in range(side_by_side, lines):
        source, target = at(memory, line * line_stride), at(buffer, line * length)
        if stride == 1:
            for i in range(0, length, WIDTH):
                store(target, i, load_until(source, i, length, WIDTH))
        else:
            gather_line(source, stride, length, target)


@inlined
def _repeat(buffer: Pointer, done: int, count: int) -> None:
    """Double the first `done` values until there are `count`, and up to LANES more."""
    while done < count:
        for i in range(0, min(done, count - done), LANES):
            store(buffer, done + i, load(buffer, i, LANES))
        done *= 2
