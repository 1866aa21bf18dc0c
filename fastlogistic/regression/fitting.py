"""`regress` and `regress_many`."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _labels
from .._formulas.status import Status
from .._kernels.regression import small
from .._kernels.regression.state import LOSS, Model, square_in
from .._kernels.regression.sweep import NO_HESSIAN
from . import inputs, solving
from .diagnosis import failure, not_finite
from .inputs import Data, Totals
from .matrices import named_matrix
from .results import Regression, Regressions

_OUTCOMES_AT_ONCE = 1 << 21


def regress(
    X: ArrayLike,
    y: ArrayLike,
    method: str = "mle",
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    l2: float = 0.0,
) -> Regression:
    """Fit P(y = 1) = sigmoid(b0 + x b) by Newton's method.

    Parameters
    ----------
    X : array_like or data frame
        A row for each observation. An array or memory map is not copied.
    y : array_like
        0 and 1 or booleans; with `trials`, counts of successes.
    method : {"mle", "firth"}
        Maximum likelihood, or Firth's bias reduction, which is finite under separation.
    intercept : bool
    weights : array_like, optional
        Frequencies: weight 3 counts a row three times.
    trials : array_like, optional
        The number of trials in each row.
    offset : array_like, optional
        Added to each row's log odds.
    l2 : float
        Adds `l2 / 2 * sum(b**2)` to the loss. The intercept is not penalised.

    Raises
    ------
    FitError
        If the data are separated, collinear or of one class, or X has missing values.

    Examples
    --------
    >>> r = fl.regress(range(8), [0, 0, 1, 0, 1, 0, 1, 1])
    >>> r.coef.round(4), r.predict([1, 6])
    (array([-2.0793,  0.5941]), array([0, 1]))
    """
    _labels.same_rows(X=X, y=y, weights=weights, trials=trials, offset=offset)
    matrix, columns = named_matrix(X)
    model = inputs.model_for(matrix.shape[1], method, intercept, l2)
    data, totals = inputs.observations(matrix, y, weights, trials, offset)
    record, memory = solving.solve(data, model)
    if record[small.STATUS]:
        raise failure(record, memory, model, inputs.term_names(columns, model), data)
    return regression_from(
        record, memory, model, columns, totals, functools.partial(solving.SharedRows, data)
    )


def regression_from(
    record: np.ndarray,
    memory: np.ndarray,
    model: Model,
    columns: tuple[str, ...] | None,
    totals: Totals,
    rows: Callable[[], Any],
) -> Regression:
    """Wrap a successful fit. `rows()` gives its rows for further sweeps."""
    _, n_iter, objective, loss, successes, failures = record[: small.COEFFICIENTS].tolist()
    if model.intercept and not totals.has_offset:
        weight = successes + failures
        null_loss = -sum([k * math.log(k / weight) for k in (successes, failures) if k])
    else:
        null_loss = _null_loss(rows(), model.intercept)
    return Regression(
        *small.coef_and_se(record, model),
        inputs.term_names(columns, model),
        totals.log_choices - loss,
        totals.log_choices - objective,
        2 * max(0.0, loss - totals.perfect_loss),
        2 * max(0.0, null_loss - totals.perfect_loss),
        totals.size,
        int(n_iter),
        square_in(memory, model.size).copy(),
        model,
        rows,
        columns is not None,
        totals.has_offset,
    )


def _null_loss(rows: Any, intercept: bool) -> float:
    """The loss with the offset and at most an intercept. A model of size 1 reads no column of X."""
    solver = solving.new_solver(Model(1, True, False, 0.0, -1))
    if not intercept:
        rows.choose_frame(solver)
        return float(rows.sums(solver, NO_HESSIAN)[LOSS])
    status, _, loss = solving.minimise(rows, solver)
    return 0.0 if status == Status.DEGENERATE else float(loss)


def regress_many(
    X: ArrayLike,
    Y: ArrayLike,
    method: str = "mle",
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    l2: float = 0.0,
) -> Regressions:
    """Fit a regression to each row of `Y`, in parallel, with the numbers of `regress`.

    A fit with no answer gets NaN and a `Status`, and the others go on.

    Parameters
    ----------
    X : array_like or data frame
        Shaped (n, d) if the fits share it, or (reps, n, d).
    Y : array_like
        Shaped (reps, n), with 0 and 1 or booleans.
    method, intercept, weights, offset, l2
        As for `regress`, and shared by all fits.

    Examples
    --------
    >>> fits = fl.regress_many(range(4), [[0, 1, 0, 1], [0, 0, 1, 1]])
    >>> [fl.Status(code).name for code in fits.status]
    ['OK', 'SEPARATED']
    """
    indexes = {name: _labels.along(v, 0) for name, v in (("weights", weights), ("offset", offset))}
    rows = _labels.along(X, int(getattr(X, "ndim", 0) == 3))
    _labels.same_indexes(X=rows, Y=_labels.along(Y, 1), **indexes)
    if not hasattr(X, "columns") and not hasattr(X, "name"):
        X = _checks.real_array("X", X)
    matrix, columns = (_checks.real_array("X", X), None) if np.ndim(X) == 3 else named_matrix(X)
    outcomes = _checks.real_array("Y", Y)
    *stack, n, d = matrix.shape
    if outcomes.ndim != 2 or outcomes.shape[1] != n or stack not in ([], [len(outcomes)]):
        expected = f"({stack[0] if stack else 'reps'}, {n})"
        raise ValueError(f"Y must have shape {expected} to match X, but has shape {outcomes.shape}")
    model = inputs.model_for(d, method, intercept, l2)
    names = inputs.term_names(columns, model)
    if not stack and matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        raise ValueError(not_finite(matrix, names[model.intercept :]))
    shared = Data(matrix, outcomes, *inputs.weights_and_offsets(weights, offset, n))

    records = np.empty((len(outcomes), small.record_size(model)))
    # In pieces, so that boolean outcomes never stand as doubles all at once.
    step = 1 + _OUTCOMES_AT_ONCE // (n + 1)
    for piece in (slice(first, first + step) for first in range(0, len(outcomes), step)):
        y = np.ascontiguousarray(outcomes[piece], dtype=float)
        inputs.check_labels("Y", y, missing_allowed=True)
        solving.solve_batch(
            replace(shared, X=matrix[piece] if stack else matrix, y=y), model, records[piece]
        )
    return Regressions(
        *small.coef_and_se(records, model),
        records[:, small.STATUS].astype(np.int8),
        -records[:, small.FINAL_LOSS],
        records[:, small.STEPS].astype(np.int16),
        names,
        method,
    )
