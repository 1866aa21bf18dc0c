"""X times coefficients, and what is made of that.

BLAS would copy a float32 X, and leave its threads spinning. Here a row's terms are added from left
to right in any layout.
"""

import functools
from typing import Any

from ..._jit.compile import Function, inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, Lanes, fma, only, splat, where, widen
from ..._jit.memory import (
    LINE,
    Pointer,
    at,
    load,
    load_every,
    load_until,
    prefetch,
    stack,
    store,
    store_until,
)
from ..._jit.shuffles import total
from ..._jit.squares import add_products
from ..columns import Matrix, prefetch_square, rows_from
from .tiles import HEIGHT

# So many columns are read side by side, which the CPU can still follow.
_STREAMS = 8


@inlined
def unchanged(value: Lanes) -> Lanes:
    return value


@inlined
def above_zero(value: Lanes) -> Lanes:
    return where(value > 0, 1.0, 0.0)


@inlined
def above_half(value: Lanes) -> Lanes:
    return where(value > 0.5, 1.0, 0.0)


@functools.cache
def predictor(finish: Function) -> Kernel:
    """A task is HEIGHT rows. A product or an offset that is not finite is a flaw."""

    def predict(
        _: Pointer,
        first: int,
        last: int,
        X: Matrix,
        shape: Any,
        coef: Pointer,
        offset: Any,
        out: Pointer,
    ) -> bool:
        (n, width), sums, probe = shape, stack(HEIGHT), splat(0.0, LANES)
        for start in range(first * HEIGHT, last * HEIGHT, HEIGHT):
            count = min(HEIGHT, n - start)
            multiply(rows_from(X, start), count, width, coef, sums)
            for i in range(0, count, LANES):
                value = load(sums, i, LANES)
                probe = fma(value, 0.0, probe)  # stays zero while all is finite
                if offset is not None:
                    extra = load_until(offset, start + i, n)
                    value, probe = value + extra, fma(extra, 0.0, probe)
                store_until(out, start + i, n, finish(value))
        return total(probe) != 0

    return Kernel(predict, finish.__name__)


@subroutine
def multiply(X: Matrix, count: int, width: int, coef: Pointer, sums: Pointer) -> None:
    """`coef` has an intercept, and then the slopes."""
    for i in range(0, count, LANES):
        store(sums, i, splat(coef[0], LANES))
    if X.row_stride == 1:
        add_columns(X, count, width, at(coef, 1), sums, 0)
    else:
        _add_rows(X, count, width, at(coef, 1), sums)


@inlined
def add_columns(
    X: Matrix, count: int, width: int, slopes: Pointer, sums: Pointer, ahead: int
) -> None:
    """The values that lie `ahead` of those read are fetched meanwhile."""
    for left in range(0, width, _STREAMS):
        for i in range(0, count, LANES):
            result = load(sums, i, LANES)
            for j in range(left, min(left + _STREAMS, width)):
                x = widen(load_until(at(X.memory, j * X.column_stride), i, count))
                result = fma(x, slopes[j], result)
                for k in range(0, LANES if ahead else 0, LINE):
                    prefetch(X.memory, j * X.column_stride + i + k + ahead)
            store(sums, i, result)


@inlined
def _add_rows(X: Matrix, count: int, width: int, slopes: Pointer, sums: Pointer) -> None:
    whole = count // WIDTH * WIDTH
    for i in range(0, whole, WIDTH):
        result, row = load(sums, i, WIDTH), rows_from(X, i).memory
        if X.column_stride == 1:
            for j in range(0, width, WIDTH):
                prefetch_square(X, i, j)
                result = add_products(at(row, j), X.row_stride, width - j, at(slopes, j), result)
        else:
            for j in range(width):
                x = widen(load_every(row, j * X.column_stride, X.row_stride))
                result = fma(x, slopes[j], result)
        store(sums, i, result)
    for i in range(whole, count):
        single, row = splat(sums[i], 1), rows_from(X, i).memory
        for j in range(width):
            single = fma(row[j * X.column_stride], slopes[j], single)
        sums[i] = only(single)
