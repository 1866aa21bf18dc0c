"""Turning some rows of a matrix into columns, so that each lane of a register has its own row."""

from typing import Any, NamedTuple

import numpy as np

from .._jit.compile import inlined
from .._jit.entry import origin
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, WIDTH, splat, widen
from .._jit.memory import LINE, Pointer, at, load_every, load_until, prefetch, store
from .._jit.parts import Part
from .._jit.squares import columns_from, in_squares, transpose


class Matrix(NamedTuple):
    """X[i, j] is memory[i * row_stride + j * column_stride]."""

    memory: Pointer
    row_stride: int
    column_stride: int


def matrices_of(X: np.ndarray) -> tuple[Matrix, int]:
    """The first matrix of one or of a stack, and the distance to the next."""
    *between, row, column = (stride // X.itemsize for stride in X.strides)
    return Matrix(origin(X), row, column), sum(between)


@inlined
def rows_from(X: Matrix, first: int) -> Matrix:
    return Matrix(at(X.memory, first * X.row_stride), X.row_stride, X.column_stride)


@inlined
def prefetch_square(X: Matrix, i: int, j: int) -> None:
    """Look ahead from X[i, j]. The CPU does not see that rows read side by side are one stream."""
    for k in range(0, WIDTH * WIDTH, LINE):
        prefetch(X.memory, (i + 2 * WIDTH) * X.row_stride + j * WIDTH + k)


@inlined
def copy_columns(
    X: Matrix, count: int, width: int, target: Pointer, spacing: int, look_ahead: bool
) -> None:
    """Copy `count` rows as columns of doubles `spacing` apart, with zeros up to whole lanes."""
    source, row_stride, column_stride = X
    if row_stride == 1:
        for j in range(width):
            for i in range(0, count, LANES):
                x = load_until(at(source, j * column_stride), i, count)
                store(target, j * spacing + i, widen(x))
        return
    for j in range(width if count % LANES else 0):
        store(target, j * spacing + count // LANES * LANES, splat(0.0, LANES))
    squares = count // WIDTH * WIDTH if column_stride == 1 else 0
    for i in range(0, squares, WIDTH):
        for j in range(0, in_squares(width), WIDTH):
            if look_ahead:
                prefetch_square(X, i, j)
            corner, columns = at(source, i * row_stride + j), at(target, j * spacing + i)
            transpose(corner, row_stride, columns_from(j, width), columns, spacing)
        for j in range(in_squares(width), width):
            store(
                target, j * spacing + i, widen(load_every(source, i * row_stride + j, row_stride))
            )
    for i in range(squares, count):
        for j in range(width):
            target[j * spacing + i] = source[i * row_stride + j * column_stride]


@Part
def read_columns(
    memory: Pointer, strides: Any, count: int, width: int, target: Pointer, spacing: int, ahead: int
) -> None:
    """`copy_columns`, for callers that do not know the dtype."""
    copy_columns(Matrix(memory, strides[0], strides[1]), count, width, target, spacing, ahead > 0)


@Part
def read_side_by_side(
    memory: Pointer, strides: Any, count: int, width: int, target: Pointer, spacing: int, fits: int
) -> None:
    """As `read_columns`, from WIDTH matrices at once, each to its own lane.

    The third stride leads to the next matrix. Past `fits` matrices, the last is repeated.
    """
    row_stride, column_stride, fit_stride = strides
    squares = count // WIDTH * WIDTH if row_stride == 1 and fits >= WIDTH else 0
    for j in range(width):
        source, column = at(memory, j * column_stride), at(target, j * spacing)
        if fit_stride == 0:
            for i in range(count):
                store(column, i * WIDTH, splat(float(source[i * row_stride]), WIDTH))
        elif fits >= WIDTH:
            for i in range(0, squares, WIDTH):
                transpose(at(source, i), fit_stride, WIDTH, at(column, i * WIDTH), WIDTH)
            for i in range(squares, count):
                store(column, i * WIDTH, widen(load_every(source, i * row_stride, fit_stride)))
        else:
            for i in range(count * WIDTH):
                column[i] = source[i // WIDTH * row_stride + min(i % WIDTH, fits - 1) * fit_stride]
        for i in range(count, -(-count * WIDTH // LANES) * LANES // WIDTH):
            store(column, i * WIDTH, splat(0.0, WIDTH))


def repeated(X: np.ndarray, times: int, more_columns: int) -> np.ndarray:
    """One matrix or a stack, with its rows `times` over and empty columns after its own."""
    *stack, n, width = X.shape
    room = np.empty((*stack, width + more_columns, times * n + LANES))
    args = *matrices_of(X), (n, width, times), room.reshape(-1), room.shape[-2:]
    _repeat.run(len(X) if stack else 1, times * n * width / 2, args)
    return np.swapaxes(room[..., : times * n], -1, -2)


@Kernel
def _repeat(
    _: Pointer,
    first: int,
    last: int,
    X: Matrix,
    spacing: int,
    counts: Any,
    out: Pointer,
    shape: Any,
) -> None:
    n, width, times = counts
    for k in range(first * times, last * times):
        matrix, copy = divmod(k, times)
        own = Matrix(at(X.memory, matrix * spacing), X.row_stride, X.column_stride)
        copy_columns(
            own, n, width, at(out, matrix * shape[0] * shape[1] + copy * n), shape[1], False
        )
