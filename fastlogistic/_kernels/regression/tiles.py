"""A tile is some rows of X, transposed so that each column lies in order in the cache."""

from typing import NamedTuple

from ..._jit.compile import inlined, subroutine
from ..._jit.lanes import LANES, WIDTH, Lanes, fma, splat
from ..._jit.memory import LINE, Pointer, at, load, prefetch, store
from ..._jit.shuffles import totals
from ..columns import Matrix, copy_columns, rows_from
from .state import SQUARE, Solver, stride_for

HEIGHT = 256
#: Columns lie this far apart: not a power of two, or they would fight for the same cache sets.
STRIDE = HEIGHT + LINE


class Tile(NamedTuple):
    variances: Pointer
    residuals: Pointer
    log_odds: Pointer
    #: The smaller of p and 1 - p.
    rarer: Pointer
    #: SQUARE columns times the variances; before the Hessian is summed, room for other vectors.
    weighted: Pointer
    columns: Pointer


@inlined
def tile_size(size: int) -> int:
    """With a cache line to spare, for aligning it."""
    return (4 + SQUARE + stride_for(size)) * STRIDE + LINE


@inlined
def tile_in(memory: Pointer) -> Tile:
    return Tile(
        at(memory, 0),
        at(memory, STRIDE),
        at(memory, 2 * STRIDE),
        at(memory, 3 * STRIDE),
        at(memory, 4 * STRIDE),
        at(memory, (4 + SQUARE) * STRIDE),
    )


@subroutine
def fill(
    tile: Tile, X: Matrix, first: int, count: int, size: int, intercept: bool, look_ahead: bool
) -> None:
    """Copy `count` rows, and pad with zeros to whole lanes and whole squares."""
    for i in range(0, count, LANES):
        if intercept:
            store(tile.columns, i, splat(1.0, LANES))
        for j in range(size, stride_for(size)):
            store(tile.columns, j * STRIDE + i, splat(0.0, LANES))
    slopes = at(tile.columns, intercept * STRIDE)
    copy_columns(rows_from(X, first), count, size - intercept, slopes, STRIDE, look_ahead)


@inlined
def predictors(tile: Tile, i: int, solver: Solver, raw: bool) -> tuple[Lanes, Lanes]:
    """x' coef and x' step for rows `i` on. A raw tile is brought into the solver's frame."""
    eta = change = anchor = splat(0.0, LANES)
    for j in range(solver.model.size):
        x = load(tile.columns, j * STRIDE + i, LANES)
        if raw:
            x = fma(anchor, -solver.centre[j], x * solver.unit[j])
            store(tile.columns, j * STRIDE + i, x)
            if j == 0:
                anchor = x
        eta, change = fma(x, solver.coef[j], eta), fma(x, solver.step[j], change)
    return eta, change


@inlined
def leverages(tile: Tile, i: int, solver: Solver) -> Lanes:
    """x' H^-1 x for rows `i` on. Two coordinates at a time share their loads."""
    result, size = splat(0.0, LANES), solver.model.size
    for j in range(size - 1, -1, -2):
        last = before = splat(0.0, LANES)
        for k in range(j + 1):
            x, row = (
                load(tile.columns, k * STRIDE + i, LANES),
                at(solver.root, k * solver.stride),
            )
            last, before = fma(x, row[j], last), fma(x, row[j - 1] if j else 0.0, before)
        result = fma(last, last, fma(before, before, result))
    return result


@inlined
def _load_square(columns: Pointer, i: int) -> tuple[Lanes, ...]:
    return (
        load(columns, i, WIDTH),
        load(columns, STRIDE + i, WIDTH),
        load(columns, 2 * STRIDE + i, WIDTH),
        load(columns, 3 * STRIDE + i, WIDTH),
    )


@inlined
def _add_scaled(sums: tuple[Lanes, ...], a: Lanes, x: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    return (
        fma(a, x[0], sums[0]),
        fma(a, x[1], sums[1]),
        fma(a, x[2], sums[2]),
        fma(a, x[3], sums[3]),
    )


@inlined
def _add_totals(target: Pointer, index: int, sums: tuple[Lanes, ...]) -> None:
    store(target, index, load(target, index, SQUARE) + totals(sums))


@subroutine
def add_gradient(tile: Tile, count: int, size: int, gradient: Pointer) -> None:
    zero = splat(0.0, WIDTH)
    for j in range(0, size, SQUARE):
        sums = (zero, zero, zero, zero)
        for i in range(0, count, WIDTH):
            x = _load_square(at(tile.columns, j * STRIDE), i)
            sums = _add_scaled(sums, load(tile.residuals, i, WIDTH), x)
        _add_totals(gradient, j, sums)


@subroutine
def add_hessian(
    tile: Tile, count: int, size: int, matrix: Pointer, ahead: Pointer, upcoming: int
) -> None:
    """Add X'WX square by square, sixteen sums in registers, with the gradient as row `size`.

    Memory would be idle meanwhile, so the `upcoming` values from `ahead` on are fetched bit by bit.
    """
    zero, stride = splat(0.0, WIDTH), stride_for(size)
    squares = stride * (stride + SQUARE) // (2 * SQUARE**2)
    pace, fetched = 16 * WIDTH * upcoming // (2 * squares * count), 0  # in sixteenths of a value
    for row in range(0, size + 1, SQUARE):
        for k in range(min(SQUARE, size + 1 - row)):
            column = at(tile.columns, (row + k) * STRIDE)
            for i in range(0, count, LANES):
                if row + k == size:
                    weighted = load(tile.residuals, i, LANES)
                else:
                    weighted = load(column, i, LANES) * load(tile.variances, i, LANES)
                store(tile.weighted, k * STRIDE + i, weighted)
        for j in range(0, min(row + 1, size), SQUARE):
            corner, columns = at(matrix, row * stride + j), at(tile.columns, j * STRIDE)
            # A call works out only the sums that are kept: the compiler drops the others.
            if j < row:
                a, b, c, d = _sum_square(tile, columns, count, ahead, fetched, pace)
                if WIDTH < 8:  # there are only sixteen registers, so take half at a time
                    _, _, c, d = _sum_square(tile, columns, count, ahead, fetched, pace)
            else:
                a, b, c, d = _sum_square(tile, columns, count, ahead, fetched, pace)
                a, b, c = (
                    (a[0], zero, zero, zero),
                    (b[0], b[1], zero, zero),
                    (c[0], c[1], c[2], zero),
                )
            _add_totals(corner, 0, a)
            _add_totals(corner, stride, b)
            _add_totals(corner, 2 * stride, c)
            _add_totals(corner, 3 * stride, d)
            fetched += 2 * pace * count // WIDTH


@inlined
def _sum_square(
    tile: Tile, columns: Pointer, count: int, ahead: Pointer, fetched: int, pace: int
) -> tuple[tuple[Lanes, ...], ...]:
    zero = splat(0.0, WIDTH)
    first = second = third = fourth = (zero, zero, zero, zero)
    for i in range(0, count, WIDTH):
        prefetch(ahead, fetched >> 4)
        prefetch(ahead, (fetched + pace) >> 4)
        fetched += 2 * pace
        a, x = _load_square(tile.weighted, i), _load_square(columns, i)
        first, second = _add_scaled(first, a[0], x), _add_scaled(second, a[1], x)
        third, fourth = _add_scaled(third, a[2], x), _add_scaled(fourth, a[3], x)
    return first, second, third, fourth
