"""Many small fits of loc and scale, a row to a task."""

import functools

import numpy as np

from .._formulas.estimates import ESTIMATE_FIELDS, Held
from .._jit.compile import Function
from .._jit.kernel import Kernel, scratch
from .._jit.memory import aligned, at
from .reduction import Sample
from .sorting import sort_into
from .sources import SLACK, Strided, fetch, nth_row


def fit_rows(estimator: Function, sort: bool, rows: int, sample: Sample, held: Held) -> np.ndarray:
    """Fit consecutive rows of `sample.size` values. The result has a row for each field."""
    out = np.empty((ESTIMATE_FIELDS, rows))
    # Strided rows are gathered several at a time, since neighbours often share cache lines.
    together = 16 if isinstance(sample.values, Strided) and sample.size <= 4096 else 1
    room = scratch(rows, 3 * (together * sample.size + SLACK))
    _kernel(estimator, sort).run(rows, 100 + 4.0 * sample.size, sample, together, held, room, out)
    return out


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
        n, buffer = rows.size, aligned(at(room[worker], 0))
        weight_buffer = at(buffer, together * n + SLACK)
        sort_buffer = aligned(at(weight_buffer, together * n + SLACK))
        for start in range(first, last, together):
            count = min(together, last - start)
            values = fetch(nth_row(rows.values, start, n), 0, count * n, buffer)
            weights = fetch(nth_row(rows.paired, start, n), 0, count * n, weight_buffer)
            for k in range(count):
                row = Sample(at(values, k * n), nth_row(weights, k, n), n)
                if sort:
                    ordered = sort_into(row.values, n, sort_buffer)
                    estimate = estimator(Sample(ordered, row.paired, n), held)
                else:
                    estimate = estimator(row, held)
                for field in range(ESTIMATE_FIELDS):
                    out[field, start + k] = estimate[field]

    return Kernel(fit, f".{estimator.__name__}.{sort}")
