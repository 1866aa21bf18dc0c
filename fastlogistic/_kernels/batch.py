"""Many small fits of loc and scale, a row to a task."""

import functools

import numpy as np

from .._formulas.estimates import ESTIMATE_FIELDS, Held
from .._jit.compile import Function
from .._jit.kernel import Kernel, scratch
from .._jit.memory import aligned, at
from .reduction import Sample
from .sorting import sort_into
from .sources import SLACK, Source, fetch, nth_row


def fit_rows(estimator: Function, sort: bool, rows: int, sample: Sample, held: Held) -> np.ndarray:
    """Fit consecutive rows of `sample.size` values. The result has a row for each field."""
    out = np.empty((ESTIMATE_FIELDS, rows))
    room = scratch(rows, 2 * (sample.size + SLACK))
    _kernel(estimator, sort).run(rows, 100 + 4.0 * sample.size, sample, held, room, out)
    return out


@functools.cache
def _kernel(estimator: Function, sort: bool) -> Kernel:
    def fit(
        worker: int,
        first: int,
        last: int,
        rows: Sample,
        held: Held,
        room: np.ndarray,
        out: np.ndarray,
    ) -> None:
        n = rows.size
        buffer = aligned(at(room[worker], 0))
        for row in range(first, last):
            values: Source = fetch(nth_row(rows.values, row, n), 0, n, buffer)
            weights = fetch(nth_row(rows.paired, row, n), 0, n, at(buffer, n + SLACK))
            if sort:
                estimate = estimator(Sample(sort_into(values, n, buffer), weights, n), held)
            else:
                estimate = estimator(Sample(values, weights, n), held)
            for field in range(ESTIMATE_FIELDS):
                out[field, row] = estimate[field]

    return Kernel(fit, f".{estimator.__name__}.{sort}")
