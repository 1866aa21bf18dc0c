"""Moment fits of short rows, LANES of them side by side.

On its own, a short row spends its time on adding up lanes and on the estimate's square root.
"""

import math
from typing import Any

from numba import types

from .._formulas import estimates
from .._formulas.estimates import COUNT, ESTIMATE_FIELDS, LOC_SE, SCALE, SCALE_SE, Held
from .._formulas.status import Status
from .._jit.compile import generic, inlined, subroutine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, Lanes, fma, like, maximum, splat, sqrt, where
from .._jit.memory import Pointer, at, load, stack, store, store_until
from .._jit.shuffles import surely_all
from .columns import Matrix, copy_columns, rows_from
from .estimators import by_moments, store_estimate
from .moments import are_safe
from .reduction import Sample
from .sources import SLACK, fetch, nth_row
from .walks import Walk, has_two_axes

LONGEST = 128
# Between rows of draws, which start and end a place later if their offset is odd.
_GAP = 1
_ROOM = LANES * (LONGEST + _GAP) + SLACK
_STANDARDS = ESTIMATE_FIELDS * LANES


@Kernel
def fit_short_rows(
    _: Pointer, first: int, last: int, rows: Sample, count: int, held: Held, out: Pointer
) -> None:
    """As `by_moments`, for `count` rows. A task is LANES rows."""
    (values, weights, n), spacing, buffer = rows, count, stack(_ROOM)
    standards, sums, last_mass = stack(_STANDARDS), stack(LANES), splat(math.nan, LANES)
    for start in range(first * LANES, last * LANES, LANES):
        taken = min(LANES, count - start)
        columns = _as_columns(values, start, taken, n, buffer, stack(_ROOM))
        masses = _as_columns(weights, start, taken, n, buffer, stack(_ROOM))
        mass, centre, squares = _summaries(columns, masses, n, held[0])
        if not surely_all(mass == last_mass):
            _fill_standards(mass, held, standards)
            last_mass = mass
        store_until(out, start, count, load(standards, 0, LANES) + centre)
        spread = sqrt(squares) if math.isnan(held[1]) else like(1.0, squares)
        for field in range(1, ESTIMATE_FIELDS):
            value = load(standards, field * LANES, LANES)
            value = value * spread if field in (SCALE, LOC_SE, SCALE_SE) else value
            store_until(at(out, field * spacing), start, count, value)
        if not surely_all(are_safe(squares)):
            store(sums, 0, squares)
            for k in range(taken):
                if not are_safe(sums[k]):
                    _fit_alone(columns, masses, k, n, held, at(out, start + k), spacing)


@inlined
def _fill_standards(mass: Lanes, held: Held, standards: Pointer) -> None:
    """For each lane, the estimate from its mass with centre 0 and squares 1.

    A row's own is that one, shifted by its centre and scaled by the root of its squares.
    """
    masses, standard = stack(LANES), estimates.failed(Status.DEGENERATE, math.nan)
    about_zero = math.nan if math.isnan(held[0]) else 0.0, held[1]
    store(masses, 0, mass)
    for k in range(LANES):
        if masses[k] != standard[COUNT]:
            standard = estimates.from_moments((masses[k], 0.0, 0.0, 1.0), 1.0, about_zero)
        store_estimate(standard, at(standards, k), LANES)


@inlined
def _summaries(
    columns: Pointer, weights: Pointer, n: int, loc: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Masses, centres (`loc`, or the means if that is NaN), and squares about the centres.

    Deviations are first taken from the heaviest value, so that a far origin costs no digits.
    """
    anchor, mass = load(columns, 0, LANES), splat(float(n), LANES)
    if weights is not None:
        mass = heaviest = splat(0.0, LANES)
        for j in range(0, n * LANES, LANES):
            weight = load(weights, j, LANES)
            anchor = where(weight > heaviest, load(columns, j, LANES), anchor)
            mass, heaviest = mass + weight, maximum(weight, heaviest)
    shift = squares = splat(0.0, LANES)
    if math.isnan(loc):
        for j in range(0, n * LANES, LANES):
            shift += _weighted(load(columns, j, LANES) - anchor, weights, j)[1]
        shift = shift / mass
    else:
        anchor = like(loc, anchor)
    for j in range(0, n * LANES, LANES):
        deviation, weighted = _weighted((load(columns, j, LANES) - anchor) - shift, weights, j)
        squares = fma(weighted, deviation, squares)
    return mass, anchor + shift, squares


@inlined
def _weighted(deviation: Lanes, weights: Pointer, index: int) -> tuple[Lanes, Lanes]:
    """The deviation, and that times its weight. Without weight even a NaN counts as zero."""
    if weights is None:
        return deviation, deviation
    weight = load(weights, index, LANES)
    deviation = where(weight > 0, deviation, 0.0)
    return deviation, weight * deviation


@subroutine
def _fit_alone(
    columns: Pointer, weights: Pointer, k: int, n: int, held: Held, out: Pointer, spacing: int
) -> None:
    row = Sample(_row(columns, k, n, stack(LONGEST)), _row(weights, k, n, stack(LONGEST)), n)
    store_estimate(by_moments(row, held), out, spacing)


@generic
def _row(columns: Any, k: Any, n: Any, room: Any) -> Any:
    """Row `k` in order in `room`, or None for absent weights."""

    def copied(columns: Any, k: Any, n: Any, room: Any) -> Pointer:
        for j in range(n):
            room[j] = columns[k + j * LANES]
        return room

    return (lambda columns, k, n, room: None) if columns == types.none else copied


@generic
def _as_columns(source: Any, first: Any, count: Any, n: Any, buffer: Any, room: Any) -> Any:
    """`count` rows from number `first` on as columns in `room`, or None for absent weights."""

    def copied(source: Any, first: Any, count: Any, n: Any, buffer: Any, room: Any) -> Pointer:
        copy_columns(_fetch_rows(source, first, count, n, buffer), count, n, room, LANES, False)
        return room

    return (lambda source, first, count, n, buffer, room: None) if source == types.none else copied


@generic
def _fetch_rows(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Any:
    """A `Matrix` of `count` rows from number `first` on."""

    def of_walk(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Matrix:
        memory, axes = source.memory, source.axes
        if axes[0] == n and has_two_axes(source):
            return rows_from(Matrix(memory, axes[3], axes[1]), first)
        return Matrix(fetch(source, first * n, count * n, buffer), n, 1)

    def of_draws(source: Any, first: Any, count: Any, n: Any, buffer: Any) -> Matrix:
        start = fetch(nth_row(source, first, n), 0, n, buffer)
        for k in range(1, count):
            fetch(nth_row(source, first + k, n), 0, n, at(buffer, k * (n + _GAP)))
        return Matrix(start, n + _GAP, 1)

    return of_walk if source.instance_class is Walk else of_draws
