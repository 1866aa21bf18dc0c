"""Reading and writing an array of any strides, or a broadcast one, without copying it whole."""

from typing import NamedTuple

from .._jit.arrays import Array, stride_of
from .._jit.compile import inlined, subroutine
from .._jit.lanes import LANES, WIDTH, splat
from .._jit.memory import Pointer, at, load, load_every, load_until, recast, store, store_every
from .._jit.shuffles import reverse
from .._jit.squares import transpose

#: NumPy's limit.
MOST_AXES = 64
#: A (length, stride) for each axis, and an end mark.
AXES_ROOM = 2 * (MOST_AXES + 1)
_ENDLESS = 1 << 62


class Walk(NamedTuple):
    """An array's values from number `start` on, along `axes`, which has the fastest first."""

    memory: Pointer
    axes: Pointer
    start: int


@subroutine
def plan_walk(array: Array, frame: Array, leading: int, axes: Pointer) -> Walk:
    """Go through `array` as through the memory of `frame`, but its `leading` axes last."""
    top = planned = 0
    axes[0] = axes[1] = 1
    for _ in range(frame.ndim):
        axis, least = 0, _ENDLESS
        for other in range(frame.ndim):
            distance = _ENDLESS if other < leading else abs(frame.strides[other])
            if distance <= least and not planned >> other & 1:
                axis, least = other, distance
        planned |= 1 << axis
        if frame.shape[axis] > 1:
            own = axis + array.ndim - frame.ndim
            stride = stride_of(array, own) if own >= 0 and array.shape[own] > 1 else 0
            # An axis that goes on where the last one ends only makes that longer.
            if axes[top] == 1 or stride != axes[top] * axes[top + 1]:
                top += 2 * (axes[top] > 1)
                axes[top], axes[top + 1] = 1, stride
            axes[top] *= frame.shape[axis]
    axes[top + 2], axes[top + 3] = _ENDLESS, 0
    return Walk(array.data, axes, 0)


@inlined
def has_two_axes(walk: Walk) -> bool:
    return walk.axes[2] != _ENDLESS and walk.axes[4] == _ENDLESS


@inlined
def period_of(walk: Walk) -> int:
    """After how many values a broadcast vector repeats. For other arrays that is never."""
    return walk.axes[0] if has_two_axes(walk) and walk.axes[3] == 0 else _ENDLESS


@inlined
def is_in_order(walk: Walk) -> bool:
    return walk.axes[1] == 1 and walk.axes[2] == _ENDLESS


def fetch_walk(walk: Walk, first: int, count: int, buffer: Pointer) -> Pointer:
    if is_in_order(walk):
        return at(walk.memory, walk.start + first)
    return _gather(walk.memory, walk.axes, walk.start + first, count, recast(buffer, walk.memory))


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


@subroutine
def scatter(memory: Pointer, axes: Pointer, first: int, count: int, values: Pointer) -> None:
    """Store `count` values from number `first` on."""
    stride, line_stride, done = axes[1], axes[3], 0
    while done < count:
        place, lines, length = _block_at(axes, first + done, count - done)
        whole = length // WIDTH * WIDTH
        for line in range(lines):
            source = at(values, done + line * length)
            target = at(memory, place + line * line_stride)
            for i in range(0, whole, WIDTH):
                store_every(target, i * stride, stride, load(source, i, WIDTH))
            for i in range(whole, length):
                target[i * stride] = source[i]
        done += lines * length


@subroutine
def _gather(memory: Pointer, axes: Pointer, first: int, count: int, buffer: Pointer) -> Pointer:
    stride, line_stride, done = axes[1], axes[3], 0
    while done < count:
        place, lines, length = _block_at(axes, first + done, count - done)
        distinct, target = lines if line_stride else 1, at(buffer, done)
        _copy_lines(at(memory, place), distinct, line_stride, length, stride, target)
        _repeat(target, distinct * length, lines * length)
        done += lines * length
    return buffer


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
        elif stride == 0:
            value = source[0]
            store(target, 0, splat(value, WIDTH))
            for i in range(WIDTH, length, LANES):
                store(target, i, splat(value, LANES))
        else:
            whole = length // WIDTH * WIDTH
            if stride == -1:
                for i in range(0, whole, WIDTH):
                    store(target, i, reverse(load(source, 1 - WIDTH - i, WIDTH)))
            else:
                for i in range(0, whole, WIDTH):
                    store(target, i, load_every(source, i * stride, stride))
            for i in range(whole, length):
                target[i] = source[i * stride]


@inlined
def _repeat(buffer: Pointer, done: int, count: int) -> None:
    """Double the first `done` values until there are `count`, and up to LANES more."""
    while done < count:
        for i in range(0, min(done, count - done), LANES):
            store(buffer, done + i, load(buffer, i, LANES))
        done *= 2
