"""Fits of loc and scale to the rows of a batch: short rows side by side, long ones in turn."""

import functools

import numpy as np

from .._formulas import logistic
from .._formulas.estimates import ESTIMATE_FIELDS, Held
from .._jit.kernel import Kernel, rooms_for
from .._jit.lanes import LANES
from .._jit.memory import Pointer, aligned, at
from .draws import fill
from .estimators import ESTIMATORS, store_estimate
from .reduction import Sample, walked
from .short_rows import LONGEST, fit_short_rows
from .sorting import sort_into
from .sources import SLACK, Draws, Source, cost_of, fetch, later_stream, nth_row

# Up to this many values one thread fits a row; beyond it all threads share each pass.
_LONGEST_ROW = 1 << 16
# About how many nanoseconds a row takes, and each of its values.
_COSTS = {"moments": (30, 0.1), "mle": (250, 2.0), "lmoments": (50, 4.0)}


def cost_of_row(method: str, values: Source, n: int) -> float:
    """About how many nanoseconds it takes one thread to fit a row."""
    per_row, per_value = _COSTS[method]
    return per_row + n * (per_value + cost_of(values))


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
        fit_short_rows.run(
            -(-count // LANES), cost, (walked(rows, batch), count, held, out.reshape(-1))
        )
        return out
    if n > _LONGEST_ROW:
        for index in np.ndindex(batch):
            row = _row(rows, index)
            out[:, *index] = ESTIMATORS[method](_sorted(row, ()) if sort else row, held)
        return out
    if sort and weights is not None:
        rows, sort = _sorted(rows, batch), False
    # Strided rows are gathered several at a time, since neighbours often share cache lines.
    together = 16 if count > 1 and n <= 4096 and type(values) is np.ndarray else 1
    rooms = rooms_for(count, (2 * together + 1) * n + 3 * SLACK + 16)
    args = walked(rows, batch), count, together, held, out.reshape(-1)
    _kernel(method, sort).run(count, cost_of_row(method, values, n), args, rooms)
    return out


def _row(rows: Sample, index: tuple[int, ...]) -> Sample:
    values, weights, n = rows
    if isinstance(values, Draws):
        return Sample(values._replace(uniforms=later_stream(values.uniforms, sum(index))), None, n)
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
        fill(logistic.draw, values.uniforms, values[1:], ordered := np.empty(n))
    else:
        ordered = values.flatten("K")
    ordered.sort()
    return Sample(ordered, None, n)


@functools.cache
def _kernel(method: str, sort: bool) -> Kernel:
    estimator = ESTIMATORS[method]

    def fit(
        room: Pointer,
        first: int,
        last: int,
        rows: Sample,
        spacing: int,
        together: int,
        held: Held,
        out: Pointer,
    ) -> None:
        n, buffer = rows.size, aligned(room)
        weight_buffer = at(buffer, together * n + SLACK)
        sort_buffer = aligned(at(weight_buffer, together * n + SLACK))
        for start in range(first, last, together):
            count = min(together, last - start)
            values = fetch(nth_row(rows.values, start, n), 0, count * n, buffer)
            weights = fetch(nth_row(rows.weights, start, n), 0, count * n, weight_buffer)
            for k in range(count):
                row = Sample(at(values, k * n), nth_row(weights, k, n), n)
                if sort:
                    ordered = sort_into(row.values, n, sort_buffer)
                    estimate = estimator(Sample(ordered, row.weights, n), held)
                else:
                    estimate = estimator(row, held)
                store_estimate(estimate, at(out, start + k), spacing)

    return Kernel(fit, f"{method}.{sort}")
