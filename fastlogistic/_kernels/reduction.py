"""Reductions over a sample, whose result no thread count can change.

Block boundaries and the order of merging depend on the sample's size alone.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from .._jit.compile import Function, by_type, dispatcher, full_name, subroutine
from .._jit.kernel import Kernel
from .._jit.memory import at
from .._progress import report
from .sources import Source, cost_of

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
        subroutine(partial)

        def blocks(
            worker: int,
            first: int,
            last: int,
            sample: Sample,
            start: int,
            setting: Any,
            partials: Any,
        ) -> None:
            for block in range(first, last):
                begin = start + block * BLOCK
                end = min(begin + BLOCK, sample.size)
                result = partial(sample.values, sample.paired, begin, end, setting)
                for k in range(len(empty)):
                    at(partials, block * len(empty))[k] = result[k]

        def fold(result: Any, partials: Any, count: int) -> Any:
            for block in range(count):
                part = empty
                for k in range(len(empty)):
                    part = tuple_setitem(part, k, at(partials, block * len(empty))[k])
                result = merge(result, part)
            return result

        name = full_name(partial)
        fold.__qualname__ = f"{name}.fold"
        kernel = Kernel(blocks, f".{partial.__name__}")
        compiled_fold = functools.cache(lambda: dispatcher(fold, fold.__qualname__))

        @functools.wraps(partial)
        def reduce(sample: Any, setting: Any) -> Any:
            if not isinstance(sample, Sample):
                return sample.reduce(reduce, merge, setting)
            result = empty
            for start in range(0, sample.size, _ROUND * BLOCK):
                count = min(_ROUND, -((start - sample.size) // BLOCK))
                partials = np.empty(count * len(empty))
                kernel.run(
                    count, BLOCK * (cost + cost_of(sample.values)), sample, start, setting, partials
                )
                result = compiled_fold()(result, partials, count)
                report(start + count * BLOCK, sample.size)
            return result

        def on_this_thread(sample: Any, setting: Any) -> Any:
            return partial(sample.values, sample.paired, 0, sample.size, setting)

        on_this_thread.__qualname__ = f"{name}.serial"
        by_type(reduce)(lambda sample, setting: on_this_thread)
        return reduce

    return decorate
