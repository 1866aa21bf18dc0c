"""Cholesky's method for the solver. At a handful of columns, a LAPACK call costs more than this.

A factor L holds the reciprocals of its diagonal. A dependent column has a zero there, which drops
it from solves. Called from Python, large matrices go in slices, between which Ctrl-C is noticed.
"""

from typing import Any

from numba import types

from ..._jit.compile import by_type, generic, inlined, subroutine
from ..._jit.entry import routine
from ..._jit.lanes import WIDTH, Lanes, fma, minimum, splat, sqrt, where
from ..._jit.memory import Pointer, at, load, load_until, stack, store
from ..._jit.shuffles import total, totals
from .state import SQUARE

# A column counts as a combination of earlier ones if they leave less than this share of it.
_DEPENDENT = 1e-13
_STEP = 2 * WIDTH
_IN_A_SQUARE = SQUARE**2
_SLICE, _WORTH_SQUARES = 64, 48


@generic
def dot(a: Any, b: Any, count: Any) -> Any:
    def short(a: Pointer, b: Pointer, count: int) -> Any:
        return _short_dot(a, b, count)

    def any_length(a: Pointer, b: Pointer, count: int) -> float:
        return _long_dot(a, b, count) if count > 12 else _short_dot(a, b, count)

    return any_length if a.dtype == types.float64 else short


@inlined
def _short_dot(a: Pointer, b: Pointer, count: int) -> Any:
    result = 0.0
    for i in range(count):
        result = fma(a[i], b[i], result)
    return result


@subroutine
def _long_dot(a: Pointer, b: Pointer, count: int) -> float:
    sums = splat(0.0, _STEP)
    for i in range(0, count, _STEP):
        sums = fma(load_until(a, i, count, _STEP), load_until(b, i, count, _STEP), sums)
    return total(sums)


@subroutine
def solve_lower(factor: Pointer, stride: int, known: int, size: int, x: Pointer) -> None:
    """Replace x by L^-1 x, of which the first `known` values are in place."""
    for i in range(known, size):
        row = at(factor, i * stride)
        x[i] = (x[i] - dot(row, x, i)) * row[i]


@subroutine
def solve_upper(factor: Pointer, stride: int, size: int, x: Pointer) -> None:
    """Replace x by L'^-1 x."""
    for i in range(size - 1, -1, -1):
        row = at(factor, i * stride)
        known = x[i] = x[i] * row[i]
        _subtract(x, known, row, i)


@generic
def _subtract(x: Any, times: Any, row: Any, count: Any) -> Any:
    def short(x: Pointer, times: Any, row: Pointer, count: int) -> None:
        for j in range(count):
            x[j] -= times * row[j]

    def any_length(x: Pointer, times: float, row: Pointer, count: int) -> None:
        whole = count // _STEP * _STEP
        for j in range(0, whole, _STEP):
            store(x, j, load(x, j, _STEP) - times * load(row, j, _STEP))
        for j in range(whole, count):
            x[j] -= times * row[j]

    return any_length if x.dtype == types.float64 else short


@routine
def solve_lower_and_upper(factor: Pointer, stride: int, size: int, x: Pointer) -> None:
    solve_lower(factor, stride, 0, size, x)
    solve_upper(factor, stride, size, x)


def cholesky(matrix: Pointer, stride: int, size: int) -> Any:
    """Replace a lower triangle by L. Returns the least share of a column that others leave."""
    if size < _WORTH_SQUARES:
        return _factor_rows(matrix, stride, 0, size, 0)
    slices = range(0, size, _SLICE)
    return min([_factor_squares(matrix, stride, k, min(k + _SLICE, size)) for k in slices])


def invert(factor: Pointer, stride: int, size: int, root: Pointer) -> None:
    """Set `root` to L'^-1, so that root root' is the inverse of L L'."""
    if size < _WORTH_SQUARES:
        return _invert_rows(factor, stride, size, root)
    for first in range(0, size, _SLICE):
        _invert_squares(factor, stride, size, root, first, min(first + _SLICE, size))


@by_type(cholesky)
def _compiled_cholesky(matrix: Any, stride: Any, size: Any) -> Any:
    return lambda matrix, stride, size: _factor_rows(matrix, stride, 0, size, 0)


@by_type(invert)
def _compiled_invert(factor: Any, stride: Any, size: Any, root: Any) -> Any:
    return lambda factor, stride, size, root: _invert_rows(factor, stride, size, root)


@routine
def _factor_rows(matrix: Pointer, stride: int, first: int, last: int, known: int) -> Any:
    weakest = 1.0
    for i in range(first, last):
        row = at(matrix, i * stride)
        solve_lower(matrix, stride, known, i, row)
        rest = row[i] - dot(row, row, i)
        independent = (rest > _DEPENDENT * row[i]) & (rest > 1e-290)
        weakest = minimum(where(independent, rest / row[i], 0.0), weakest)
        row[i] = where(independent, 1 / sqrt(rest), 0.0)
    return weakest


@routine
def _invert_rows(factor: Pointer, stride: int, size: int, root: Pointer) -> None:
    for i in range(size):
        row = at(root, i * stride)
        for j in range(size):
            row[j] = 1.0 if i == j else 0.0
        solve_lower(at(factor, i * stride + i), stride, 0, size - i, at(row, i))


@routine
def _factor_squares(matrix: Pointer, stride: int, first: int, last: int) -> float:
    weakest = 1.0
    for top in range(first, last, SQUARE):
        _solve_square(matrix, stride, top, at(matrix, top * stride))
        weakest = min(weakest, _factor_rows(matrix, stride, top, min(top + SQUARE, last), top))
    return weakest


@routine
def _invert_squares(
    factor: Pointer, stride: int, size: int, root: Pointer, first: int, last: int
) -> None:
    for top in range(first, last, SQUARE):
        rows, corner = at(root, top * stride), at(factor, top * stride + top)
        for k in range(SQUARE * stride):
            rows[k] = 0.0
        for k in range(SQUARE):
            rows[k * stride + top + k] = 1.0
        whole = (size - top) // SQUARE * SQUARE
        _solve_square(corner, stride, whole, at(rows, top))
        for k in range(SQUARE):
            solve_lower(corner, stride, whole, size - top, at(rows, k * stride + top))


@subroutine
def _solve_square(factor: Pointer, stride: int, size: int, x: Pointer) -> None:
    """`solve_lower` for SQUARE adjacent rows x and whole squares, which share their loads."""
    zero, sums = splat(0.0, WIDTH), stack(_IN_A_SQUARE)
    for top in range(0, size, SQUARE):
        rows = at(factor, top * stride)
        first = second = third = fourth = (zero, zero, zero, zero)
        for i in range(0, top, WIDTH):
            own, other = _four_rows(x, stride, i, top), _four_rows(rows, stride, i, top)
            first, second = add_scaled(first, own[0], other), add_scaled(second, own[1], other)
            third, fourth = add_scaled(third, own[2], other), add_scaled(fourth, own[3], other)
        for k, own_sums in enumerate((first, second, third, fourth)):
            store(sums, k * SQUARE, totals(own_sums))
        for i in range(SQUARE):
            row = at(rows, i * stride + top)
            for k in range(SQUARE):
                part = at(x, k * stride + top)
                part[i] = (part[i] - sums[k * SQUARE + i] - _short_dot(row, part, i)) * row[i]


@inlined
def _four_rows(matrix: Pointer, stride: int, index: int, end: int) -> tuple[Lanes, ...]:
    return (
        load_until(matrix, index, end, WIDTH),
        load_until(at(matrix, stride), index, end, WIDTH),
        load_until(at(matrix, 2 * stride), index, end, WIDTH),
        load_until(at(matrix, 3 * stride), index, end, WIDTH),
    )


@inlined
def add_scaled(sums: tuple[Lanes, ...], a: Lanes, x: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    return (
        fma(a, x[0], sums[0]),
        fma(a, x[1], sums[1]),
        fma(a, x[2], sums[2]),
        fma(a, x[3], sums[3]),
    )
