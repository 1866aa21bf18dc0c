"""Draws the samples of a regression study.

Replicate r reads stream r. With m the number of rows rounded up to even, row i's outcome uses
uniform i, and its value in column j uses uniform (j + 1) m + i.

A design's columns come from a part `make(uniforms, span, n, d, table, x)`. It fills the rows of the
span (start, count) in columns that lie `n` apart from `x` on.
"""

import itertools
import math
from typing import Any

import numpy as np

from .._formulas import logistic
from .._formulas.normal import normal_pair
from .._jit.compile import inlined, subroutine
from .._jit.entry import routine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, MANY_LANES, fma, splat, where
from .._jit.memory import Pointer, at, load, load_until, stack, store_until
from .._jit.parts import Part, call
from .._jit.shuffles import every_other, interleave
from .sources import TILE, TILE_ROOM, Uniforms, fetch, later_stream

#: A margin is tabulated for normal values up to this, beyond which 3e-14 of them lie.
REACH = 7.5
#: Its table starts with the place of the first piece in each of these equal cells.
CELLS = 1024
#: A piece has its start, the coefficients of a cubic from there, and the value at its end.
PIECE = 6


@Kernel
def draw_samples(
    _: Pointer,
    first: int,
    last: int,
    first_stream: Uniforms,
    n: int,
    d: int,
    make: int,
    table: Pointer,
    slopes: Pointer,
    baseline: Pointer,
    X: Pointer,
    Y: Pointer,
) -> None:
    """Fill X (reps, d, n) and Y (reps, n), a TILE of rows to a task.

    `baseline` is each row's log odds without X.
    """
    buffer = stack(TILE_ROOM)
    for task in range(first, last):
        rep, part = divmod(task, -(-n // TILE))
        uniforms, start = later_stream(first_stream, rep), part * TILE
        x, count = at(X, rep * d * n + start), min(TILE, n - start)
        if d:
            call(make, (uniforms, (start, count), n, d, table, x))
        tile = fetch(uniforms, start, count, buffer)
        for i in range(0, count, LANES):
            eta = load_until(baseline, start + i, n)
            for j in range(d):
                eta = fma(load_until(at(x, j * n), i, count), slopes[j], eta)
            outcomes = where(logistic.logit_inside(load(tile, i, LANES)) < eta, 1.0, 0.0)
            store_until(at(Y, rep * n), start + i, n, outcomes)


@inlined
def _for_column(uniforms: Uniforms, span: Any, n: int, j: int, buffer: Pointer) -> Pointer:
    return fetch(uniforms, (j + 1) * (n + (n & 1)) + span[0], span[1], buffer)


@subroutine
def _normals(uniforms: Uniforms, span: Any, n: int, d: int, x: Pointer) -> None:
    buffer = stack(TILE_ROOM)
    for j in range(d):
        tile = _for_column(uniforms, span, n, j, buffer)
        for i in range(0, span[1], MANY_LANES):
            u = load(tile, i, MANY_LANES)
            cosines, sines = normal_pair(every_other(u, 0), every_other(u, 1))
            store_until(at(x, j * n), i, span[1], interleave(cosines, sines))


@Part
def normal_columns(
    uniforms: Uniforms, span: Any, n: int, d: int, table: Pointer, x: Pointer
) -> None:
    """The table holds their correlation."""
    _normals(uniforms, span, n, d, x)
    # Stretching independent normals along their mean gives any common correlation, negative too.
    own, count = math.sqrt(1 - table[0]), span[1]
    shared = (math.sqrt(1 + (d - 1) * table[0]) - own) / d
    for i in range(0, count if shared else 0, LANES):
        row_sum = splat(0.0, LANES)
        for j in range(d):
            row_sum += load_until(at(x, j * n), i, count)
        for j in range(d):
            value = fma(row_sum, shared, load_until(at(x, j * n), i, count) * own)
            store_until(at(x, j * n), i, count, value)


@Part
def binary_columns(
    uniforms: Uniforms, span: Any, n: int, d: int, table: Pointer, x: Pointer
) -> None:
    """The table holds P(1)."""
    buffer = stack(TILE_ROOM)
    for j in range(d):
        tile = _for_column(uniforms, span, n, j, buffer)
        for i in range(0, span[1], LANES):
            store_until(at(x, j * n), i, span[1], where(load(tile, i, LANES) < table[0], 1.0, 0.0))


@Part
def resampled_columns(
    uniforms: Uniforms, span: Any, n: int, d: int, table: Pointer, x: Pointer
) -> None:
    """The table holds the number of rows, and the rows. The first column's uniform picks one."""
    tile = _for_column(uniforms, span, n, 0, stack(TILE_ROOM))
    for i in range(span[1]):
        row = at(table, 1 + d * int(min(tile[i] * table[0], table[0] - 1)))
        for j in range(d):
            x[j * n + i] = row[j]


@Part
def copula_columns(
    uniforms: Uniforms, span: Any, n: int, d: int, table: Pointer, x: Pointer
) -> None:
    _normals(uniforms, span, n, d, x)
    through_copula(x, span[1], n, d, table)


@routine
def through_copula(x: Pointer, count: int, n: int, d: int, table: Pointer) -> None:
    """Correlate independent normals, and give each column its margin.

    The table has where each margin starts, then where the Cholesky factor does, or 0.
    """
    for j in range(d - 1, -1, -1):
        column, factors = at(x, j * n), at(table, int(table[d]) + j * d)
        for i in range(0, count if table[d] else 0, LANES):
            value = splat(0.0, LANES)
            for k in range(j + 1):
                value = fma(load_until(at(x, k * n), i, count), factors[k], value)
            store_until(column, i, count, value)
        cells = at(table, int(table[j]))
        for i in range(count):
            z = min(max(column[i], -REACH), REACH - 1e-9)
            piece = at(cells, int(cells[int((z + REACH) * (CELLS / (2 * REACH)))]))
            while z >= piece[PIECE]:
                piece = at(piece, PIECE)
            t = z - piece[0]
            value_at_z = fma(fma(fma(piece[4], t, piece[3]), t, piece[2]), t, piece[1])
            column[i] = min(max(value_at_z, piece[1]), piece[5])


def check_table(table: np.ndarray, d: int, is_copula: bool) -> None:
    """A table from a file says where to read, and must not lead outside itself."""
    size = len(table)
    if not is_copula:
        is_sound = size > 1 and size == 1 + table[0] * d and table[0].is_integer()
    else:
        starts = np.r_[table[:d], table[d] or size].astype(int)
        is_sound = starts[0] == d + 1 and starts[-1] == size - d * d * bool(table[d])
        for start, end in itertools.pairwise(starts):
            cells = table[start : start + CELLS]
            is_sound &= end - start > CELLS + PIECE and table[end - 1] > REACH
            is_sound &= np.isin(cells, np.arange(CELLS, end - start - PIECE, PIECE)).all()
            is_sound &= (end - start - CELLS) % PIECE == 1
    if not is_sound:
        raise ValueError("its design's table is unsound")
