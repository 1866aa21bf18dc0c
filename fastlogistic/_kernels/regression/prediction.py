"""X times coefficients, and what is made of that.

BLAS would copy a float32 X, and leave its threads spinning. Here a row's terms are added from left
to right in any layout.
"""

import functools
from typing import Any

from ..._jit.arrays import Array, stride_of
from ..._jit.compile import Function, inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, Lanes, fma, only, splat, where, widen
from ..._jit.memory import Pointer, at, load, load_every, load_until, stack, store, store_until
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
        worker: int, first: int, last: int, X: Array, coef: Array, offset: Any, out: Array
    ) -> bool:
        n, sums, probe = X.shape[0], stack(HEIGHT), splat(0.0, LANES)
        for start in range(first * HEIGHT, last * HEIGHT, HEIGHT):
            count = min(HEIGHT, n - start)
            _multiply(X, start, count, coef, sums)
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
def _multiply(X: Array, first: int, count: int, coef: Array, sums: Pointer) -> None:
    """Any extra coefficient is the intercept."""
    matrix = rows_from(Matrix(X.data, stride_of(X, 0), stride_of(X, 1)), first)
    width, intercept = X.shape[1], coef.shape[0] - X.shape[1]
    for i in range(0, count, LANES):
        store(sums, i, splat(coef[0] if intercept else 0.0, LANES))
    if matrix.row_stride == 1:
        _add_columns(matrix, count, width, at(coef, intercept), sums)
    else:
        _add_rows(matrix, count, width, at(coef, intercept), sums)


@inlined
def _add_columns(X: Matrix, count: int, width: int, slopes: Pointer, sums: Pointer) -> None:
    for left in range(0, width, _STREAMS):
        for i in range(0, count, LANES):
            result = load(sums, i, LANES)
            for j in range(left, min(left + _STREAMS, width)):
                x = widen(load_until(at(X.memory, j * X.column_stride), i, count))
                result = fma(x, slopes[j], result)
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
