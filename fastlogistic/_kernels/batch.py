"""Fits of loc and scale to the rows of a batch: short rows side by side, long ones in turn."""

import functools

import numpy as np

from .._formulas import logistic
from .._formulas.estimates import ESTIMATE_FIELDS, Held
from .._jit.arrays import stride_of
from .._jit.kernel import Kernel, scratch
from .._jit.lanes import LANES
from .._jit.memory import aligned, at, row_of, stack
from .estimators import ESTIMATORS, store_estimate
from .pointwise import apply
from .reduction import Sample
from .short_rows import LONGEST, fit_short_rows
from .sorting import sort_into
from .sources import SLACK, Draws, cost_of, fetch, later_stream, nth_row, opened
from .walks import AXES_ROOM

# Up to this many values one thread fits a row; beyond it all threads share each pass.
_LONGEST_ROW = 1 << 16
# About how many nanoseconds a row takes, and each of its values.
_COSTS = {"moments": (30, 0.1), "mle": (250, 2.0), "lmoments": (50, 4.0)}


def fit_rows(method: str, batch: tuple[int, ...], rows: Sample, held: Held) -> np.ndarray:
    """Fit rows of `rows.size` values. The result's axes are the fields, then those of `batch`.

    An array has the batch's axes first. Rows of draws are consecutive streams.
    """
    values, weights, n = rows
    out, sort = np.empty((ESTIMATE_FIELDS, *batch)), method == "lmoments"
    count = out.size // ESTIMATE_FIELDS
    if method == "moments" and 1 < n <= LONGEST:
        cost = LANES * (3 + n * (0.2 if type(values) is np.ndarray else 1.0))
        cost *= 1 if weights is None else 2
        fit_short_rows.run(-(-count // LANES), cost, (rows, count, held, out))
        return out
    if n > _LONGEST_ROW:
        for index in np.ndindex(batch):
            row = _row(rows, index)
            out[:, *index] = ESTIMATORS[method](_sorted(row, ()) if sort else row, held)
        return out
    if sort and weights is not None:
        rows, sort = _sorted(rows, batch), False
    per_row, per_value = _COSTS[method]
    # Strided rows are gathered several at a time, since neighbours often share cache lines.
    together = 16 if count > 1 and n <= 4096 and type(values) is np.ndarray else 1
    room = scratch(count, (2 * together + 1) * n + 3 * SLACK + 16)
    cost = per_row + n * (per_value + cost_of(values))
    _kernel(method, sort).run(count, cost, (rows, together, held, room, out))
    return out


def _row(rows: Sample, index: tuple[int, ...]) -> Sample:
    values, weights, n = rows
    if isinstance(values, Draws):
        return Sample(later_stream(values, index[0]) if index else values, None, n)
    return Sample(values[index], None if weights is None else weights[index], n)


def _sorted(rows: Sample, batch: tuple[int, ...]) -> Sample:
    values, weights, n = rows
    if weights is not None:
        values, weights = values.reshape(*batch, n), weights.reshape(*batch, n)
        order = np.argsort(values)
        return Sample(
            np.take_along_axis(values, order, -1), np.take_along_axis(weights, order, -1), n
        )
    if isinstance(values, Draws):
        apply(logistic.draw, np.float64, *values, (ordered := np.empty(n),))
    else:
        ordered = values.flatten("K")
    ordered.sort()
    return Sample(ordered, None, n)


@functools.cache
def _kernel(method: str, sort: bool) -> Kernel:
    estimator = ESTIMATORS[method]

    def fit(
        worker: int,
        first: int,
        last: int,
        rows: Sample,
        together: int,
        held: Held,
        room: np.ndarray,
        out: np.ndarray,
    ) -> None:
        n, buffer = rows.size, aligned(row_of(room, worker))
        weight_buffer = at(buffer, together * n + SLACK)
        sort_buffer = aligned(at(weight_buffer, together * n + SLACK))
        spacing = stride_of(out, 0)
        all_values = opened(rows.values, rows.values, out.ndim - 1, stack(AXES_ROOM, 0))
        all_weights = opened(rows.paired, rows.values, out.ndim - 1, stack(AXES_ROOM, 0))
        for start in range(first, last, together):
            count = min(together, last - start)
            values = fetch(nth_row(all_values, start, n), 0, count * n, buffer)
            weights = fetch(nth_row(all_weights, start, n), 0, count * n, weight_buffer)
            for k in range(count):
                row = Sample(at(values, k * n), nth_row(weights, k, n), n)
                if sort:
                    ordered = sort_into(row.values, n, sort_buffer)
                    estimate = estimator(Sample(ordered, row.paired, n), held)
                else:
                    estimate = estimator(row, held)
                store_estimate(estimate, at(out, start + k), spacing)

    return Kernel(fit, f"{method}.{sort}")
