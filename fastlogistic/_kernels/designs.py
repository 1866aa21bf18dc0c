"""Draws the samples of a regression study.

Replicate r reads stream r. With m the number of rows rounded up to even, row i's outcome uses
uniform i, and its value in column j uses uniform (j + 1) m + i.
"""

import math
from typing import NamedTuple

from .._formulas import logistic
from .._formulas.normal import normal_pair
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, MANY_LANES, fma, splat, where
from .._jit.memory import Pointer, at, load, load_until, stack, store_until
from .._jit.shuffles import every_other, interleave
from .sources import TILE, TILE_ROOM, Uniforms, fetch, later_stream


class Columns(NamedTuple):
    """How random columns are made. `parameter` is their correlation, or P(1) if they are binary."""

    binary: bool
    parameter: float


@Kernel
def draw_samples(
    _: Pointer,
    first: int,
    last: int,
    first_stream: Uniforms,
    n: int,
    d: int,
    columns: Columns,
    slopes: Pointer,
    baseline: Pointer,
    X: Pointer,
    Y: Pointer,
) -> None:
    """Fill X (reps, d, n) and Y (reps, n), a TILE of rows to a task.

    `baseline` is each row's log odds without X.
    """
    even_n, tasks_per_rep = n + (n & 1), (n + TILE - 1) // TILE
    # Stretching independent normals along their mean gives any common correlation, negative too.
    own = math.sqrt(1 - columns.parameter)
    shared = (math.sqrt(1 + (d - 1) * columns.parameter) - own) / d
    buffer = stack(TILE_ROOM)
    for task in range(first, last):
        rep, part = divmod(task, tasks_per_rep)
        uniforms, start = later_stream(first_stream, rep), part * TILE
        x, count = at(X, rep * d * n + start), min(TILE, n - start)
        for j in range(d):
            tile = fetch(uniforms, (j + 1) * even_n + start, count, buffer)
            for i in range(0, count, MANY_LANES):
                u = load(tile, i, MANY_LANES)
                if columns.binary:
                    value = where(u < columns.parameter, 1.0, 0.0)
                else:
                    cosines, sines = normal_pair(every_other(u, 0), every_other(u, 1))
                    value = interleave(cosines, sines)
                store_until(at(x, j * n), i, count, value)

        tile = fetch(uniforms, start, count, buffer)
        for i in range(0, count, LANES):
            if shared != 0 and not columns.binary:
                row_sum = splat(0.0, LANES)
                for j in range(d):
                    row_sum += load_until(at(x, j * n), i, count)
                for j in range(d):
                    value = fma(row_sum, shared, load_until(at(x, j * n), i, count) * own)
                    store_until(at(x, j * n), i, count, value)
            eta = load_until(baseline, start + i, n)
            for j in range(d):
                eta = fma(load_until(at(x, j * n), i, count), slopes[j], eta)
            outcomes = where(logistic.logit_inside(load(tile, i, LANES)) < eta, 1.0, 0.0)
            store_until(at(Y, rep * n), start + i, n, outcomes)
