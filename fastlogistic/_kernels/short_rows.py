"""Moment fits of short rows, LANES of them side by side.

On its own, a short row spends its time on adding up lanes and on the estimate's square root.
"""

from typing import Any

from .._formulas import estimates
from .._formulas.estimates import ESTIMATE_FIELDS, LOC_SE, NOTHING_HELD, SCALE, SCALE_SE
from .._jit.arrays import Array, stride_of
from .._jit.compile import by_type, inlined, subroutine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, fma, like, splat, sqrt
from .._jit.memory import Pointer, at, load, stack, store, store_until
from .._jit.shuffles import surely_all
from .columns import Matrix, copy_columns, rows_from
from .estimators import by_moments
from .moments import are_safe
from .reduction import Sample
from .sources import SLACK, Source, fetch, nth_row, opened
from .walks import AXES_ROOM, Walk, has_two_axes

LONGEST = 128
# Between rows of draws, which start and end a place later if their offset is odd.
_GAP = 1
_ROOM = LANES * (LONGEST + _GAP) + SLACK


@Kernel
def fit_short_rows(
    worker: int, first: int, last: int, rows: Source, n: int, count: int, out: Array
) -> None:
    """As `by_moments` with nothing held, for `count` rows of `n` values. A task is LANES rows."""
    buffer, columns, sums = stack(_ROOM), stack(_ROOM), stack(LANES)
    source, spacing = opened(rows, rows, out.ndim - 1, stack(AXES_ROOM, 0)), stride_of(out, 0)
    # Every estimate is this one, shifted by the row's mean and scaled by the root of its squares.
    standard = estimates.from_moments((float(n), 0.0, 0.0, 1.0), 1.0, NOTHING_HELD)
    for start in range(first * LANES, last * LANES, LANES):
        taken = min(LANES, count - start)
        copy_columns(_fetch_rows(source, start, taken, n, buffer), taken, n, columns, LANES, False)
        mean, squares = _means_and_squares(columns, n)
        store_until(out, start, count, mean)
        for field in range(1, ESTIMATE_FIELDS):
            value = like(standard[field], mean)
            value = value * sqrt(squares) if field in (SCALE, LOC_SE, SCALE_SE) else value
            store_until(at(out, field * spacing), start, count, value)
        if not surely_all(are_safe(squares)):
            store(sums, 0, squares)
            for k in range(taken):
                if not are_safe(sums[k]):
                    _fit_alone(at(columns, k), n, buffer, at(out, start + k), spacing)


@inlined
def _means_and_squares(columns: Pointer, n: int) -> tuple[Lanes, Lanes]:
    """Two passes about the first value, so that a far origin costs no digits."""
    anchor = load(columns, 0, LANES)
    shift = squares = splat(0.0, LANES)
    for j in range(n):
        shift += load(columns, j * LANES, LANES) - anchor
    shift = shift / n
    for j in range(n):
        deviation = (load(columns, j * LANES, LANES) - anchor) - shift
        squares = fma(deviation, deviation, squares)
    return anchor + shift, squares


@subroutine
def _fit_alone(row: Pointer, n: int, buffer: Pointer, out: Pointer, spacing: int) -> None:
    for j in range(n):
        buffer[j] = row[j * LANES]
    estimate = by_moments(Sample(buffer, None, n), NOTHING_HELD)
    for field in range(ESTIMATE_FIELDS):
        out[field * spacing] = estimate[field]


def _fetch_rows(source: Source, first: int, count: int, n: int, buffer: Pointer) -> Any:
    """A `Matrix` of `count` rows from number `first` on."""


@by_type(_fetch_rows)
def _pick_rows(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Any:
    def of_walk(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Matrix:
        memory, axes, _ = source
        if axes[0] == n and has_two_axes(source):
            return rows_from(Matrix(memory, axes[3], axes[1]), first)
        return Matrix(fetch(source, first * n, count * n, buffer), n, 1)

    def of_draws(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Matrix:
        start = fetch(nth_row(source, first, n), 0, n, buffer)
        for k in range(1, count):
            fetch(nth_row(source, first + k, n), 0, n, at(buffer, k * (n + _GAP)))
        return Matrix(start, n + _GAP, 1)

    return of_walk if source.instance_class is Walk else of_draws
