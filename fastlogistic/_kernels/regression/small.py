"""Regressions that one thread fits from start to end."""

import math
from typing import NamedTuple

import numpy as np

from ..._formulas.status import Status
from ..._jit.compile import inlined
from ..._jit.kernel import Kernel
from ..._jit.memory import Pointer, aligned, at, row_of
from ..columns import Matrix
from .newton import MOST_STEPS, TOLERANCE, search
from .rows import Rows, choose_frame, tally
from .state import LOSS, Model, solver_in, solver_size
from .steps import finish, start
from .sweep import SmallRows
from .tiles import tile_in, tile_size

#: A fit's record holds these, then the coefficients, then their standard errors.
STATUS, STEPS, OBJECTIVE, FINAL_LOSS, SUCCESSES, FAILURES, COEFFICIENTS = range(7)


class Batch(NamedTuple):
    """Fit r has the rows of fit 0, with X moved on by r strides and y by r times the size."""

    first: Rows
    stride: int


@inlined
def record_size(model: Model) -> int:
    return COEFFICIENTS + 2 * model.size


def coef_and_se(records: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Of one record, or of one in each row."""
    return records[..., COEFFICIENTS : -model.size], records[..., -model.size :]


@inlined
def room_size(size: int) -> int:
    """What `fit_small` needs. The solver comes first."""
    return solver_size(size) + tile_size(size)


def cost_of_fit(n: int, model: Model) -> float:
    """About how many nanoseconds a fit takes one thread."""
    return (1 + 2 * model.firth) * (
        500 + (n + model.size) * (10 + model.size * (2 + model.size / 2))
    )


@inlined
def fit_small(rows: Rows, model: Model, room: Pointer, record: Pointer) -> None:
    solver = solver_in(room, model)
    tile = tile_in(aligned(at(room, solver_size(model.size))))
    for k in range(record_size(model)):
        record[k] = math.nan
    counts = tally(rows)
    record[STATUS], record[STEPS] = start(solver, counts), 0
    record[SUCCESSES], record[FAILURES] = counts[0], counts[1]
    if record[STATUS] == Status.OK.value:
        choose_frame(rows, solver)
        status, steps, objective = search(SmallRows(rows, tile), solver, TOLERANCE, MOST_STEPS)
        record[STATUS], record[STEPS] = status.value, steps
        if status == Status.OK:
            record[OBJECTIVE], record[FINAL_LOSS] = objective, solver.sums[LOSS]
            finish(solver, at(record, COEFFICIENTS), at(record, COEFFICIENTS + model.size))


@Kernel
def fit_batch(
    worker: int,
    first: int,
    last: int,
    batch: Batch,
    model: Model,
    room: np.ndarray,
    records: np.ndarray,
) -> None:
    shared, X = batch.first, batch.first.X
    for rep in range(first, last):
        rows = Rows(
            Matrix(at(X.memory, rep * batch.stride), X.row_stride, X.column_stride),
            shared.size,
            at(shared.y, rep * shared.size),
            at(shared.weights, 0),
            at(shared.offsets, 0),
            shared.has_weights,
            shared.has_offsets,
        )
        fit_small(rows, model, row_of(room, worker), row_of(records, rep))
