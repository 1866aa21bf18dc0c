"""Reductions over a sample, whose result no thread count can change.

Block boundaries and the order of merging depend on the sample's size alone.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from .._jit.compile import Function, by_type, named
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.memory import Pointer
from .._support.progress import report
from .sources import Source, cost_of
from .walks import walk_of

BLOCK = 16_384
# Partial results are merged after each round, so memory does not grow with the sample.
ROUND = 2048


class Sample(NamedTuple):
    #: A source, or a tuple of them. In Python, memory is an array.
    values: Source
    weights: Source
    size: int


def walked(sample: Sample, batch: tuple[int, ...] = ()) -> Sample:
    """The sample as kernels take it. Arrays have the axes of `batch` first, and then a row's."""
    values, weights, size = sample
    first = values[0] if type(values) is tuple else values
    if type(first) is not np.ndarray:
        return sample
    shape, split = first.shape, len(batch)
    if shape[:split] != batch or math.prod(shape[split:]) != size:
        raise ValueError(f"an array of shape {shape} does not hold {batch} rows of {size}")
    order = None
    if first.ndim > split + 1:  # within a row any order will do, so take that of the memory
        order = [
            *range(split),
            *sorted(range(split, first.ndim), key=lambda k: -abs(first.strides[k])),
        ]
    return Sample(_walked(values, shape, order), _walked(weights, shape, order), size)


def _walked(source: Source, shape: tuple[int, ...], order: Any) -> Source:
    if type(source) is tuple:
        return tuple(_walked(item, shape, order) for item in source)
    if type(source) is not np.ndarray:
        return source
    is_turned = order is not None and source.shape == shape
    return walk_of(source.transpose(order)) if is_turned else walk_of(source, shape)


def reduction(
    merge: Function, empty: tuple[float, ...], cost: float
) -> Callable[[Function], Function]:
    """Turn `partial(values, weights, first, last, setting)` into `reduce(sample, setting)`.

    From Python that runs on all threads, and in compiled code on the caller's. Data that is not a
    `Sample`, such as a Dask array, does the work itself in `reduce(reduction, merge, setting)`.
    `cost` is in nanoseconds a value.
    """

    def decorate(partial: Function) -> Function:
        def blocks(
            _: Pointer,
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
                result = partial(sample.values, sample.weights, begin, end, setting)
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
        compiled_fold = routine(named(fold, partial.__name__))

        @functools.wraps(partial)
        def reduce(sample: Any, setting: Any) -> Any:
            if not isinstance(sample, Sample):
                return sample.reduce(reduce, merge, setting)
            result, size, block_cost = empty, sample.size, BLOCK * (cost + cost_of(sample.values))
            sample = walked(sample)
            if 0 < size <= BLOCK:
                partials = np.empty(len(empty))
                kernel.run(1, 0.0, (sample, 0, setting, partials))
                return tuple(partials.tolist())
            for start in range(0, size, ROUND * BLOCK):
                count = min(ROUND, -((start - size) // BLOCK))
                partials = np.empty(count * len(empty))
                kernel.run(count, block_cost, (sample, start, setting, partials))
                result = compiled_fold(result, partials, count)
                report(start + count * BLOCK, size)
            return result

        def on_this_thread(sample: Any, setting: Any) -> Any:
            return partial(sample.values, sample.weights, 0, sample.size, setting)

        named(on_this_thread, partial.__name__)
        by_type(reduce)(lambda sample, setting: on_this_thread)
        return reduce

    return decorate
