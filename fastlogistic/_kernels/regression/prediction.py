"""X times coefficients, and what is made of that.

BLAS would copy a float32 X, and leave its threads spinning. Here a row's terms are added from left
to right in any layout.
"""

import functools
import math
from typing import Any

import numpy as np

from ..._jit.compile import Function, inlined, subroutine
from ..._jit.entry import origin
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
from ..._jit.squares import add_products, columns_from, in_squares
from ..columns import Matrix, matrices_of, prefetch_square, rows_from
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
    """A task is HEIGHT rows of one fit. A product or an offset that is not finite is a flaw.

    Each fit has a row of `coef` and of `out`, and its X lies `spacing` after the last one's.
    """

    def predict(
        _: Pointer,
        first: int,
        last: int,
        X: Matrix,
        spacing: int,
        shape: Any,
        coef: Pointer,
        offset: Any,
        out: Pointer,
    ) -> bool:
        (n, width), sums, probe = shape, stack(HEIGHT), splat(0.0, LANES)
        for task in range(first, last):
            fit, tile = divmod(task, -(-n // HEIGHT))
            start, own = tile * HEIGHT, Matrix(at(X.memory, fit * spacing), X[1], X[2])
            count = min(HEIGHT, n - start)
            multiply(rows_from(own, start), count, width, at(coef, fit * (1 + width)), sums)
            for i in range(0, count, LANES):
                value = load(sums, i, LANES)
                probe = fma(value, 0.0, probe)  # stays zero while all is finite
                if offset is not None:
                    extra = load_until(offset, start + i, n)
                    value, probe = value + extra, fma(extra, 0.0, probe)
                store_until(at(out, fit * n), start + i, n, finish(value))
        return total(probe) != 0

    return Kernel(predict, finish.__name__)


def predictions(
    X: np.ndarray,
    coef: np.ndarray,
    offset: Any = None,
    finish: Function = unchanged,
    dtype: Any = float,
) -> tuple[np.ndarray, bool]:
    """`finish` of X times the slopes, plus any intercept and offset, and whether all was finite.

    `coef`, and then X too, may have a first axis of fits.
    """
    (*matrices, n, width), (*fits, size) = X.shape, coef.shape
    if (
        size - width not in (0, 1)
        or matrices not in ([], fits)
        or np.shape(offset) not in ((), (n,))
    ):
        raise ValueError(f"X has shape {X.shape}, which does not suit {size} coefficients")
    full, result = np.zeros((*fits, 1 + width)), np.empty((*fits, n), dtype)
    full[..., 1 + width - size :] = coef
    offset = None if offset is None else origin(offset)
    args = *matrices_of(X), (n, width), full.reshape(-1), offset, result.reshape(-1)
    tasks, cost = math.prod(fits) * -(-n // HEIGHT), min(n, HEIGHT) / 8 * (4 + width)
    return result, not predictor(finish).run(tasks, cost, args)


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
    whole, squares = count // WIDTH * WIDTH, in_squares(width) if X.column_stride == 1 else 0
    for i in range(0, whole, WIDTH):
        result, row = load(sums, i, WIDTH), rows_from(X, i).memory
        for j in range(0, squares, WIDTH):
            prefetch_square(X, i, j)
            columns = columns_from(j, width)
            result = add_products(at(row, j), X.row_stride, columns, at(slopes, j), result)
        for j in range(squares, width):
            x = widen(load_every(row, j * X.column_stride, X.row_stride))
            result = fma(x, slopes[j], result)
        store(sums, i, result)
    for i in range(whole, count):
        single, row = splat(sums[i], 1), rows_from(X, i).memory
        for j in range(width):
            single = fma(row[j * X.column_stride], slopes[j], single)
        sums[i] = only(single)
