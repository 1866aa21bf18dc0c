"""Cholesky's method for the solver. At a handful of columns, a LAPACK call costs more than this."""

import math

from ..._jit.compile import inlined, subroutine
from ..._jit.lanes import WIDTH, fma, splat
from ..._jit.memory import Pointer, at, load_until
from ..._jit.shuffles import total

# A column counts as a combination of earlier ones if they leave less than this share of it.
_DEPENDENT = 1e-13
_STEP = 2 * WIDTH


@subroutine
def _long_dot(a: Pointer, b: Pointer, count: int) -> float:
    sums = splat(0.0, _STEP)
    for i in range(0, count, _STEP):
        sums = fma(load_until(a, i, count, _STEP), load_until(b, i, count, _STEP), sums)
    return total(sums)


@inlined
def dot(a: Pointer, b: Pointer, count: int) -> float:
    if count > 12:
        return _long_dot(at(a, 0), at(b, 0), count)
    result = 0.0
    for i in range(count):
        result += a[i] * b[i]
    return result


@subroutine
def solve_lower(factor: Pointer, stride: int, size: int, x: Pointer) -> None:
    """Replace x by L^-1 x."""
    for i in range(size):
        row = at(factor, i * stride)
        x[i] = (x[i] - dot(row, x, i)) * row[i]


@subroutine
def solve_upper(factor: Pointer, stride: int, size: int, x: Pointer) -> None:
    """Replace x by L'^-1 x."""
    for i in range(size - 1, -1, -1):
        row = at(factor, i * stride)
        known = x[i] = x[i] * row[i]
        for j in range(i):
            x[j] -= known * row[j]


@subroutine
def cholesky(matrix: Pointer, stride: int, size: int) -> bool:
    """Replace a lower triangle by its factor L, with the reciprocals of L's diagonal.

    A dependent column gets a zero there, which drops it from solves. Returns whether none is.
    """
    regular = True
    for i in range(size):
        row = at(matrix, i * stride)
        solve_lower(matrix, stride, i, row)
        rest = row[i] - dot(row, row, i)
        independent = rest > _DEPENDENT * row[i] and rest > 1e-290
        row[i] = 1 / math.sqrt(rest) if independent else 0.0
        regular &= independent
    return regular


@subroutine
def invert(factor: Pointer, stride: int, size: int, root: Pointer) -> None:
    """Set `root` to L'^-1, so that root root' is the inverse of L L'."""
    for i in range(size):
        row = at(root, i * stride)
        for j in range(size):
            row[j] = i == j
        solve_lower(at(factor, i * stride + i), stride, size - i, at(row, i))
