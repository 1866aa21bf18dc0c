"""A bitonic sort: no branch depends on the data, so short rows sort several times faster."""

import math

from .._jit.compile import subroutine
from .._jit.lanes import LANES, maximum, minimum, where, widen
from .._jit.memory import Pointer, load, load_until, store
from .._jit.shuffles import counting, reverse, sort_bitonic_lanes, sort_lanes


@subroutine
def sort_into(values: Pointer, count: int, buffer: Pointer) -> Pointer:
    """Sort into `buffer`, which may hold the values. NaN is treated as infinity."""
    for i in range(0, count, LANES):
        x = minimum(widen(load_until(values, i, count)), math.inf)
        store(buffer, i, sort_lanes(where(counting(i, LANES) < count, x, math.inf)))
    size = LANES
    while size < count:
        # Merge runs of this size. Imagined infinities past the end are in order already.
        for i in range(size, count, LANES):
            if i & size:
                mirror = i ^ (2 * size - LANES)
                a, b = load(buffer, mirror, LANES), reverse(load(buffer, i, LANES))
                store(buffer, mirror, minimum(a, b))
                store(buffer, i, reverse(maximum(a, b)))
        gap = size // 2
        while gap >= LANES:
            for i in range(gap, count, LANES):
                if i & gap:
                    a, b = load(buffer, i - gap, LANES), load(buffer, i, LANES)
                    store(buffer, i - gap, minimum(a, b))
                    store(buffer, i, maximum(a, b))
            gap //= 2
        for i in range(0, count, LANES):
            store(buffer, i, sort_bitonic_lanes(load(buffer, i, LANES)))
        size *= 2
    return buffer
