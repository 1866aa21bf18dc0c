"""Fits of loc and scale to the rows of a batch: short rows side by side, long ones in turn."""

import functools
import math

import numpy as np

from .._formulas import logistic
from .._formulas.estimates import ESTIMATE_FIELDS, Held
from .._jit.compile import Function
from .._jit.kernel import Kernel, scratch
from .._jit.memory import aligned, at, row_of, stack
from .estimators import ESTIMATORS, by_lmoments
from .pointwise import apply
from .reduction import Sample
from .sorting import sort_into
from .sources import SLACK, Draws, fetch, later_stream, nth_row, opened
from .walks import AXES_ROOM

# Up to this many values one thread fits a row; beyond it all threads share each pass.
_LONGEST_ROW = 1 << 16


def fit_rows(method: str, batch: tuple[int, ...], rows: Sample, held: Held) -> np.ndarray:
    """Fit rows of `rows.size` values. The result's axes are the fields, then those of `batch`.

    An array has the batch's axes first. Rows of draws are consecutive streams.
    """
    estimator, n, count = ESTIMATORS[method], rows.size, math.prod(batch)
    out, sort = np.empty((ESTIMATE_FIELDS, *batch)), estimator is by_lmoments
    if n > _LONGEST_ROW:
        for index in np.ndindex(batch) if batch else [()]:
            row = _row(rows, index)
            out[:, *index] = estimator(_sorted(row, ()) if sort else row, held)
        return out
    if sort and rows.paired is not None:
        rows, sort = _sorted(rows, batch), False
    # Strided rows are gathered several at a time, since neighbours often share cache lines.
    together = 16 if type(rows.values) is np.ndarray and n <= 4096 else 1
    room = scratch(count, (2 * together + 1) * n + 3 * SLACK + 16)
    _kernel(estimator, sort).run(count, 100 + 4.0 * n, rows, together, held, room, out)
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
        apply(logistic.draw, *values, (ordered := np.empty(n),))
    else:
        ordered = values.flatten("K")
    ordered.sort()
    return Sample(ordered, None, n)


@functools.cache
def _kernel(estimator: Function, sort: bool) -> Kernel:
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
                for field in range(ESTIMATE_FIELDS):
                    row_of(out, field)[start + k] = estimate[field]

    return Kernel(fit, f"{estimator.__name__}.{sort}")
