"""Draws the samples of a regression study.

Replicate r reads stream r. With m the number of rows rounded up to even, row i's outcome uses
uniform i, and its value in column j uses uniform (j + 1) m + i.
"""

import math
from typing import NamedTuple

import numpy as np

from .._formulas import logistic, philox
from .._formulas.normal import normal_pair
from .._jit.compile import inlined
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, fma, splat, where
from .._jit.memory import at, load_until, row_of, store_until
from .._jit.shuffles import counting, interleave

ROWS_PER_TASK = 1024
_PAIRS = LANES // 2


class Columns(NamedTuple):
    """How random columns are made. `parameter` is their correlation, or P(1) if they are binary."""

    binary: bool
    parameter: float


@inlined
def _pairs(key: tuple[int, int], stream: int, index: int) -> tuple[Lanes, Lanes]:
    return philox.uniform_pair(key, stream, counting(index >> 1, _PAIRS))


@Kernel
def draw_samples(
    worker: int,
    first: int,
    last: int,
    key: tuple[int, int],
    first_rep: int,
    columns: Columns,
    slopes: np.ndarray,
    baseline: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
) -> None:
    """Fill X (reps, d, n) and Y (reps, n). `baseline` is each row's log odds without X."""
    d, n = X.shape[1], X.shape[2]
    even_n, tasks_per_rep = n + (n & 1), (n + ROWS_PER_TASK - 1) // ROWS_PER_TASK
    # Stretching independent normals along their mean gives any common correlation, negative too.
    own = math.sqrt(1 - columns.parameter)
    shared = (math.sqrt(1 + (d - 1) * columns.parameter) - own) / d
    for task in range(first, last):
        rep, part = divmod(task, tasks_per_rep)
        stream, x = first_rep + rep, row_of(X, rep)
        for i in range(part * ROWS_PER_TASK, min(n, (part + 1) * ROWS_PER_TASK), LANES):
            row_sum = splat(0.0, LANES)
            for j in range(d):
                u, v = _pairs(key, stream, (j + 1) * even_n + i)
                if columns.binary:
                    value = where(interleave(u, v) < columns.parameter, 1.0, 0.0)
                else:
                    u, v = normal_pair(u, v)
                    value = interleave(u, v)
                row_sum += value
                store_until(at(x, j * n), i, n, value)
            eta = load_until(baseline, i, n)
            for j in range(d):
                value = load_until(at(x, j * n), i, n)
                if not columns.binary:
                    value = fma(row_sum, shared, value * own)
                    store_until(at(x, j * n), i, n, value)
                eta = fma(value, slopes[j], eta)
            u, v = _pairs(key, stream, i)
            store_until(
                row_of(Y, rep), i, n, where(logistic.logit_inside(interleave(u, v)) < eta, 1.0, 0.0)
            )
