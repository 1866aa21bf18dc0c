"""Reductions over a sample, whose result no thread count can change.

Block boundaries and the order of merging depend on the sample's size alone.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from .._jit.compile import Function, by_type, named, subroutine
from .._jit.entry import entry
from .._jit.kernel import Kernel
from .._jit.memory import stack
from .._progress import report
from .sources import Source, cost_of, opened
from .walks import AXES_ROOM

BLOCK = 16_384
# Partial results are merged after each round, so memory does not grow with the sample.
_ROUND = 2048


class Sample(NamedTuple):
    values: Source
    #: Weights or None; for censored data, the upper bounds.
    paired: Source
    size: int


def reduction(
    merge: Function, empty: tuple[float, ...], cost: float
) -> Callable[[Function], Function]:
    """Turn `partial(values, paired, first, last, setting)` into `reduce(sample, setting)`.

    From Python that runs on all threads, and in compiled code on the caller's. Data that is not a
    `Sample`, such as a Dask array, does the work itself in `reduce(reduction, merge, setting)`.
    `cost` is in nanoseconds a value.
    """

    def decorate(partial: Function) -> Function:
        def blocks(
            worker: int,
            first: int,
            last: int,
            sample: Sample,
            start: int,
            setting: Any,
            partials: Any,
        ) -> None:
            values = opened(sample.values, sample.values, 0, stack(AXES_ROOM, 0))
            paired = opened(sample.paired, sample.values, 0, stack(AXES_ROOM, 0))
            for block in range(first, last):
                begin = start + block * BLOCK
                end = min(begin + BLOCK, sample.size)
                result = partial(values, paired, begin, end, setting)
                for k in range(len(empty)):
                    partials[block * len(empty) + k] = result[k]

        def fold(result: Any, partials: Any, count: int) -> Any:
            for block in range(count):
                part = empty
                for k in range(len(empty)):
                    part = tuple_setitem(part, k, partials[block * len(empty) + k])
                result = merge(result, part)
            return result

        kernel = Kernel(blocks, partial.__name__)
        compiled_fold = entry(subroutine(named(fold, partial.__name__)))

        @functools.wraps(partial)
        def reduce(sample: Any, setting: Any) -> Any:
            if not isinstance(sample, Sample):
                return sample.reduce(reduce, merge, setting)
            result, size = empty, sample.size
            if 0 < size <= BLOCK:
                partials = np.empty(len(empty))
                kernel.run(1, 0.0, (sample, 0, setting, partials))
                return tuple(partials.tolist())
            for start in range(0, size, _ROUND * BLOCK):
                count = min(_ROUND, -((start - size) // BLOCK))
                partials = np.empty(count * len(empty))
                block_cost = BLOCK * (cost + cost_of(sample.values))
                kernel.run(count, block_cost, (sample, start, setting, partials))
                result = compiled_fold((result, partials, count))
                report(start + count * BLOCK, size)
            return result

        def on_this_thread(sample: Any, setting: Any) -> Any:
            return partial(sample.values, sample.paired, 0, sample.size, setting)

        named(on_this_thread, partial.__name__)
        by_type(reduce)(lambda sample, setting: on_this_thread)
        return reduce

    return decorate
