"""The loss and its gradient straight from X, for wide fits, whose tiles would outgrow the cache."""

from ..._jit.compile import inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, splat, where, widen
from ..._jit.memory import Pointer, aligned, at, load, load_until, store
from ..._jit.shuffles import total, totals
from ..columns import Matrix, rows_from
from .linalg import add_scaled
from .prediction import add_columns
from .rows import Rows, weights_at
from .state import HEADER, SQUARE
from .sweep import find_tails, weigh
from .tiles import HEIGHT, Tiles, tile_at


@Kernel
def gradient_parts(
    room: Pointer,
    first: int,
    last: int,
    rows: Rows,
    X: Matrix,
    width: int,
    cuts: Pointer,
    coef: Pointer,
    partials: Pointer,
    length: int,
) -> None:
    """Sum the rows between each pair of cuts, in the user's basis. One of X's strides is 1.

    `coef` starts with an intercept, and so does the gradient after each header.
    """
    tile = tile_at(Tiles(aligned(room), 0, False), 0)
    # Rows in order are read twice, so take as many as stay in the cache.
    is_by_rows = X.column_stride == 1
    height = min(HEIGHT, LANES * (1 + 4096 // (LANES * width))) if is_by_rows else HEIGHT
    for i in range(0, HEIGHT, LANES):
        store(tile.spare, i, splat(0.0, LANES))
    for part in range(first, last):
        sums, end = at(partials, part * length), cuts[part + 1]
        for start in range(cuts[part], end, height):
            count, block = min(height, end - start), rows_from(X, start)
            turned = Matrix(block.memory, block.column_stride, block.row_stride)
            for i in range(0, count, LANES):
                store(tile.log_odds, i, splat(coef[0], LANES))
            _add_product(block, count, width, at(coef, 1), tile.log_odds, 0)
            for i in range(0, count, LANES):
                eta = load(tile.log_odds, i, LANES)
                if rows.offsets.is_given:
                    eta += load_until(rows.offsets.values, start + i, start + count)
                counted = weights_at(rows.weights, start + i, start + count) > 0
                store(tile.log_odds, i, where(counted, eta, 0.0))
            find_tails(tile, count)
            weigh(rows, start, count, tile, sums, True)
            for i in range(0, count, LANES):
                sums[HEADER] += total(load(tile.residuals, i, LANES))
            # While these rows are read again, memory is free to fetch the next ones.
            _add_product(
                turned, width, count, tile.residuals, at(sums, HEADER + 1), height * X.row_stride
            )


@subroutine
def _add_product(
    X: Matrix, height: int, width: int, vector: Pointer, sums: Pointer, ahead: int
) -> None:
    """Add X times the vector to `sums`, which has room for whole lanes."""
    if X.column_stride != 1:
        add_columns(X, height, width, vector, sums, ahead)
        return
    zero = splat(0.0, WIDTH)
    for i in range(0, height, SQUARE):
        even = odd = (zero, zero, zero, zero)
        for j in range(0, width, 2 * WIDTH):
            even = _add_four_rows(even, X, i, height, j, width, vector)
            odd = _add_four_rows(odd, X, i, height, j + WIDTH, width, vector)
        store(sums, i, load(sums, i, SQUARE) + totals(even) + totals(odd))


@inlined
def _add_four_rows(
    sums: tuple, X: Matrix, i: int, height: int, j: int, width: int, vector: Pointer
) -> tuple:
    """Past the last row, that one is read again."""
    rows = (
        widen(load_until(rows_from(X, i).memory, j, width, WIDTH)),
        widen(load_until(rows_from(X, min(i + 1, height - 1)).memory, j, width, WIDTH)),
        widen(load_until(rows_from(X, min(i + 2, height - 1)).memory, j, width, WIDTH)),
        widen(load_until(rows_from(X, min(i + 3, height - 1)).memory, j, width, WIDTH)),
    )
    return add_scaled(sums, load_until(vector, j, width, WIDTH), rows)
