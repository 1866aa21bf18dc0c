"""The model of one regression, and the working memory of its solver."""

from typing import NamedTuple

import numpy as np

from ..._jit.compile import inlined
from ..._jit.memory import Pointer, at

#: The Hessian is summed in squares of this side.
SQUARE = 4
#: What a sweep sums besides the matrix: the loss, then two maxima from `binomial.movement`.
LOSS, MOVED, AGAINST, HEADER = 0, 1, 2, 8
#: In a sweep for Firth's penalty, the first maximum is that of the rows' leverages.
LEVERAGE = MOVED
#: A solver's notes: whether the columns' frame has changed since the last sweep, whether the last
#: step can teach nothing, and the share of successes while the slopes are still zero.
STALE_TILE, STALE_STEP, NULL_SHARE = range(3)


class Model(NamedTuple):
    #: The number of coefficients, with the intercept.
    size: int
    intercept: bool
    firth: bool
    l2: float
    #: A coefficient to leave where it starts, or -1.
    held: int


class Solver(NamedTuple):
    """Views into one buffer: arrays in Python, pointers in compiled code.

    Matrices have rows `stride` apart. `sums` holds the header, then the lower triangle of the
    Hessian, then the gradient of the log-likelihood as one more row.
    """

    model: Model
    stride: int
    memory: Pointer
    notes: Pointer
    unit: Pointer
    centre: Pointer
    coef: Pointer
    base: Pointer
    step: Pointer
    gradient: Pointer
    spare: Pointer
    #: The best coefficients so far, while another start is tried.
    kept: Pointer
    #: The gradient of Firth's penalty at `base`; the sums of its last sweep; the gradient in them.
    last_pull: Pointer
    penalty: Pointer
    pull: Pointer
    sums: Pointer
    factor: Pointer
    #: The transposed inverse of the Hessian's Cholesky factor.
    root: Pointer
    #: A secant estimate of the curvature of Firth's penalty.
    curvature: Pointer


@inlined
def stride_for(size: int) -> int:
    """Room for the coefficients and the gradient's row, in whole squares."""
    return (size + SQUARE) // SQUARE * SQUARE


@inlined
def sums_size(size: int) -> int:
    return HEADER + stride_for(size) ** 2


@inlined
def solver_size(size: int) -> int:
    return 11 * stride_for(size) + HEADER + 4 * sums_size(size)


@inlined
def solver_in(memory: Pointer, model: Model) -> Solver:
    stride, matrix = stride_for(model.size), sums_size(model.size)
    vectors = at(memory, 4 * matrix)
    return Solver(
        model=model,
        stride=stride,
        memory=at(memory, 0),
        root=at(memory, 0),
        sums=at(memory, matrix),
        factor=at(memory, 2 * matrix),
        curvature=at(memory, 3 * matrix),
        notes=vectors,
        unit=at(vectors, stride),
        centre=at(vectors, 2 * stride),
        coef=at(vectors, 3 * stride),
        base=at(vectors, 4 * stride),
        step=at(vectors, 5 * stride),
        gradient=at(vectors, 6 * stride),
        spare=at(vectors, 7 * stride),
        kept=at(vectors, 8 * stride),
        last_pull=at(vectors, 9 * stride),
        penalty=at(vectors, 10 * stride),
        pull=at(vectors, 10 * stride + HEADER),
    )


def square_in(memory: np.ndarray, size: int) -> np.ndarray:
    """One of a solver's matrices, for Python. The solver's whole memory starts with `root`."""
    stride = stride_for(size)
    return memory[: size * stride].reshape(size, stride)[:, :size]
