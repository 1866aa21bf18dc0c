"""A tile is some rows of X, transposed so that each column lies in order in the cache."""

from typing import Any, NamedTuple

from numba import types

from ..._jit.compile import generic, inlined, subroutine
from ..._jit.lanes import LANES, WIDTH, Lanes, fma, splat
from ..._jit.memory import LINE, Pointer, at, load, prefetch, store
from ..._jit.parts import call
from ..._jit.shuffles import totals
from .linalg import add_scaled
from .rows import Rows
from .state import SQUARE, Solver, is_side_by_side, stride_for

HEIGHT = 256
#: Columns lie this far apart: not a power of two, or they would fight for the same cache sets.
STRIDE = HEIGHT + LINE
_HAS_MANY_REGISTERS = WIDTH >= 8
_SHARED, _OWN = (2 + SQUARE) * STRIDE, 3 * STRIDE


class Tiles(NamedTuple):
    """Aligned room for one tile that all take in turn, or, with a `spacing`, for each its own."""

    memory: Pointer
    spacing: int
    #: Whether a tile of its own also keeps its rows' probabilities, for a second sweep.
    keeps_rows: bool = False


class Tile(NamedTuple):
    residuals: Pointer
    #: How far the last step moved the log odds, or their variances.
    spare: Pointer
    #: SQUARE columns times the variances.
    weighted: Pointer
    variances: Pointer
    log_odds: Pointer
    #: The smaller of p and 1 - p.
    rarer: Pointer
    columns: Pointer


@inlined
def tile_size(size: int) -> int:
    return _OWN + -(-size // SQUARE) * SQUARE * STRIDE


@inlined
def tiles_size(size: int, count: int) -> int:
    """The room for `count` tiles, with a cache line to spare for aligning them."""
    return _SHARED + count * tile_size(size) + LINE


@inlined
def tile_at(tiles: Tiles, first: int) -> Tile:
    shared = tiles.memory
    own = at(shared, _SHARED + first // HEIGHT * tiles.spacing)
    rows = own if tiles.keeps_rows else at(shared, _SHARED)
    return Tile(
        shared,
        at(shared, STRIDE),
        at(shared, 2 * STRIDE),
        rows,
        at(rows, STRIDE),
        at(rows, 2 * STRIDE),
        at(own, _OWN),
    )


@subroutine
def fill(tile: Tile, rows: Rows, first: int, count: int, solver: Solver, ahead: bool) -> None:
    """Copy `count` rows, and pad with zeros to whole lanes and whole squares."""
    X, size, intercept = rows.X, solver.model.size, solver.model.intercept
    for i in range(0, count, LANES):
        if intercept:
            store(tile.columns, i, splat(1.0, LANES))
        for j in range(size, -(-size // SQUARE) * SQUARE):
            store(tile.columns, j * STRIDE + i, splat(0.0, LANES))
    option = int(ahead)
    if is_side_by_side(solver.coef):
        first, count, option = first // WIDTH, count // WIDTH, rows.fits
    source = at(X.memory, first * X.strides[0] * X.itemsize)
    target = at(tile.columns, intercept * STRIDE)
    call(X.read, (source, X.strides, count, size - intercept, target, STRIDE, option))


@inlined
def predictors(tile: Tile, i: int, solver: Solver, raw: bool) -> tuple[Lanes, Lanes]:
    """x' coef and x' step for rows `i` on. A raw tile is brought into the solver's basis."""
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


@subroutine
def whiten(tile: Tile, count: int, solver: Solver, in_place: bool) -> None:
    """Put each row's x' H^-1 x into `spare`, and if asked turn x into L^-1 x.

    Two coordinates at a time share their loads.
    """
    for i in range(0, count, LANES):
        result = splat(0.0, LANES)
        for j in range(solver.model.size - 1, -1, -2):
            last = before = splat(0.0, LANES)
            for k in range(j):
                x = load(tile.columns, k * STRIDE + i, LANES)
                row = at(solver.root, k * solver.stride)
                last, before = fma(x, row[j], last), fma(x, row[j - 1], before)
            x = load(tile.columns, j * STRIDE + i, LANES)
            last = fma(x, solver.root[j * solver.stride + j], last)
            if in_place:
                store(tile.columns, max(j - 1, 0) * STRIDE + i, before)
                store(tile.columns, j * STRIDE + i, last)
            result = fma(last, last, fma(before, before, result))
        store(tile.spare, i, result)


@inlined
def _load_square(columns: Pointer, i: int) -> tuple[Lanes, ...]:
    return (
        load(columns, i, WIDTH),
        load(columns, STRIDE + i, WIDTH),
        load(columns, 2 * STRIDE + i, WIDTH),
        load(columns, 3 * STRIDE + i, WIDTH),
    )


@generic
def _add_totals(target: Any, index: Any, sums: Any) -> Any:
    def of_one_fit(target: Pointer, index: int, sums: tuple[Lanes, ...]) -> None:
        store(target, index, load(target, index, SQUARE) + totals(sums))

    def side_by_side(target: Pointer, index: int, sums: tuple[Lanes, ...]) -> None:
        for k in range(SQUARE):
            target[index + k] += sums[k]

    return of_one_fit if target.dtype == types.float64 else side_by_side


@subroutine
def add_gradient(tile: Tile, count: int, size: int, gradient: Pointer) -> None:
    zero = splat(0.0, WIDTH)
    for j in range(0, size, SQUARE):
        columns = at(tile.columns, j * STRIDE)
        even = (zero, zero, zero, zero)
        odd = (zero, zero, zero, zero)
        for i in range(0, count, 2 * WIDTH):
            even = add_scaled(even, load(tile.residuals, i, WIDTH), _load_square(columns, i))
            later = i + WIDTH
            odd = add_scaled(odd, load(tile.residuals, later, WIDTH), _load_square(columns, later))
        _add_totals(
            gradient, j, (even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3])
        )


@subroutine
def add_hessian(
    tile: Tile, count: int, size: int, matrix: Pointer, ahead: Pointer, upcoming: int
) -> None:
    """Add X'WX square by square, with the sums in registers, and the gradient as row `size`.

    Memory would be idle meanwhile, so the `upcoming` bytes from `ahead` on are fetched bit by bit.
    """
    bands = -(-size // SQUARE)
    pace = -(-WIDTH * upcoming // (bands * (bands + 1) * count))  # bytes between two fetches
    for band in range(bands):
        row, own = band * SQUARE, at(ahead, band * (band + 1) * pace * count // WIDTH)
        # The compiler drops the sums that a lower band does not need.
        if size - row <= 2:
            _add_band(tile, count, size, matrix, own, pace, row, 2)
        elif size - row == 3:
            _add_band(tile, count, size, matrix, own, pace, row, 3)
        else:
            _add_band(tile, count, size, matrix, own, pace, row, SQUARE)
    if not _HAS_MANY_REGISTERS:
        add_gradient(tile, count, size, at(matrix, size * stride_for(size)))


@inlined
def _add_band(
    tile: Tile,
    count: int,
    size: int,
    matrix: Pointer,
    ahead: Pointer,
    pace: int,
    row: int,
    height: int,
) -> None:
    """`height` rows of the Hessian: their square on the diagonal, and then those to its left."""
    zero, stride, columns = splat(0.0, WIDTH), stride_for(size), at(tile.columns, row * STRIDE)
    a = b = c = d = gradient = (zero, zero, zero, zero)
    for i in range(0, count, WIDTH):
        ahead = _fetch_two(ahead, pace)
        x, variance = _load_square(columns, i), load(tile.variances, i, WIDTH)
        weighted = x[0] * variance, x[1] * variance, x[2] * variance, x[3] * variance
        a, b = add_scaled(a, weighted[0], x), add_scaled(b, weighted[1], x)
        c, d = add_scaled(c, weighted[2], x), add_scaled(d, weighted[3], x)
        gradient = add_scaled(gradient, load(tile.residuals, i, WIDTH), x)
        if row:
            store(tile.weighted, i, weighted[0])
            store(tile.weighted, STRIDE + i, weighted[1])
            if height > 2:
                store(tile.weighted, 2 * STRIDE + i, weighted[2])
            if height > 3:
                store(tile.weighted, 3 * STRIDE + i, weighted[3])
    corner = at(matrix, row * stride)
    if _HAS_MANY_REGISTERS:
        last_two = gradient[2] if height > 2 else zero, gradient[3] if height > 3 else zero
        _add_totals(
            matrix, size * stride + row, (gradient[0], gradient[1], last_two[0], last_two[1])
        )
    lower = (a[0], zero, zero, zero), (b[0], b[1], zero, zero), (c[0], c[1], c[2], zero), d
    _add_square(at(corner, row), stride, lower, height)
    for j in range(0, row, SQUARE):
        columns = at(tile.columns, j * STRIDE)
        sums = _sum_square(tile, columns, count, ahead, pace)
        if not _HAS_MANY_REGISTERS and height > 3:  # take half at a time
            sums = sums[:2] + _sum_square(tile, columns, count, ahead, pace)[2:]
        _add_square(at(corner, j), stride, sums, height)
        ahead = at(ahead, 2 * pace * count // WIDTH)


@inlined
def _add_square(corner: Pointer, stride: int, sums: Any, height: int) -> None:
    """With a single column left, the second row is the gradient's, and gets only zeros."""
    _add_totals(corner, 0, sums[0])
    _add_totals(corner, stride, sums[1])
    if height > 2:
        _add_totals(corner, 2 * stride, sums[2])
    if height > 3:
        _add_totals(corner, 3 * stride, sums[3])


@inlined
def _sum_square(
    tile: Tile, columns: Pointer, count: int, ahead: Pointer, pace: int
) -> tuple[tuple[Lanes, ...], ...]:
    zero = splat(0.0, WIDTH)
    first = second = third = fourth = (zero, zero, zero, zero)
    for i in range(0, count, WIDTH):
        ahead = _fetch_two(ahead, pace)
        a, x = _load_square(tile.weighted, i), _load_square(columns, i)
        first, second = add_scaled(first, a[0], x), add_scaled(second, a[1], x)
        third, fourth = add_scaled(third, a[2], x), add_scaled(fourth, a[3], x)
    return first, second, third, fourth


@inlined
def _fetch_two(ahead: Pointer, pace: int) -> Pointer:
    prefetch(ahead, 0)
    prefetch(ahead, pace)
    return at(ahead, 2 * pace)
