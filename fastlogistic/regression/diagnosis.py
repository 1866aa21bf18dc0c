"""Why a regression has no answer, in the user's words."""

from dataclasses import replace

import numpy as np

from .._formulas.status import Status
from .._kernels.regression import small
from .._kernels.regression.state import HEADER, Model, Solver, solver_in, square_in
from ..errors import FitError
from .inputs import Data
from .solving import solve

_MOST_NAMES = 8


def failure(
    record: np.ndarray, memory: np.ndarray, model: Model, names: tuple[str, ...], data: Data | None
) -> FitError:
    """`names` has one for each coefficient. `data` is None if it is not in memory."""
    status, solver = Status(int(record[small.STATUS])), solver_in(memory, model)
    if status == Status.NOT_FINITE:
        cause = (
            not_finite(data.X, names[model.intercept :])
            if data
            else "X has missing or infinite values"
        )
    elif status == Status.DEGENERATE:
        cause = _one_class(record[small.SUCCESSES], record[small.FAILURES])
    elif status == Status.SEPARATED:
        cause = (
            f"y is separated by {_listed(_separating(solver, names, data))}, so the maximum "
            'likelihood estimate is infinite; method="firth" gives a finite one'
        )
    elif status == Status.SINGULAR:
        cause = _dependence(solver, names, data)
    else:
        cause = f"Newton's method did not converge in {record[small.STEPS]:.0f} steps"
    return FitError(cause, status)


def not_finite(X: np.ndarray, names: tuple[str, ...]) -> str:
    for name, column in zip(names, X.T, strict=True):
        if not (finite := np.isfinite(column)).all():
            row = finite.argmin()
            kind = "a missing value (NaN)" if np.isnan(column[row]) else "an infinite value"
            return f"column {name!r} of X has {kind} in row {row}"
    return "X has values so far apart that sums of their products overflow"


def _one_class(successes: float, failures: float) -> str:
    if successes + failures == 0:
        return "there are no rows with any weight"
    return (
        f"y has only one class, {int(successes > 0)}, so the intercept is infinite; "
        'method="firth" gives a finite one'
    )


def _separating(solver: Solver, names: tuple[str, ...], data: Data | None) -> list[str]:
    """The columns along which the fit drifts, or those among them that separate on their own."""
    model = solver.model
    first = int(model.intercept)
    step = solver.step[: model.size].copy()
    step[0] -= step @ solver.centre[: model.size]
    drift = np.abs(step * solver.unit[: model.size])[first:]
    if data is not None:
        # Weigh each slope by how much its column can change the log odds.
        lows, highs = data.X.min(axis=0).astype(float), data.X.max(axis=0).astype(float)
        drift *= highs - lows if model.intercept else np.maximum(highs, -lows)
    columns = [j for j in np.argsort(-drift) if drift[j] > 1e-3 * drift.max()]
    if data is not None and len(columns) > 1:
        alone = model._replace(size=1 + first)
        verdicts = {
            j: solve(replace(data, X=data.X[:, j, None]), alone)[0][small.STATUS]
            for j in columns[:_MOST_NAMES]
        }
        columns = [j for j, verdict in verdicts.items() if verdict == Status.SEPARATED] or columns
    return [names[first + j] for j in columns]


def _dependence(solver: Solver, names: tuple[str, ...], data: Data | None) -> str:
    size = solver.model.size
    if data is not None and len(data.X) < size:
        return f"X has {len(data.X)} rows, too few for {size} coefficients"
    factor = square_in(solver.factor, size)
    j = int(np.argmin(factor.diagonal() != 0))
    lower = np.tril(square_in(solver.sums[HEADER:], size)[: j + 1, : j + 1])
    norms = np.sqrt(lower.diagonal())
    others = []
    if j and norms[j] > 0:
        correlations = (lower + np.tril(lower, -1).T) / norms / norms[:, None]
        shares = np.linalg.solve(correlations[:j, :j], correlations[:j, j])
        others = [names[k] for k in range(solver.model.intercept, j) if abs(shares[k]) > 1e-5]
    if others and solver.model.l2:
        return (
            f"column {names[j]!r} is collinear with {_listed(others)}, and at their size l2 is "
            "lost in rounding; drop one of them, or use smaller numbers"
        )
    if others:
        return f"column {names[j]!r} is collinear with {_listed(others)}; drop one of them"
    if data is not None and j >= solver.model.intercept:
        column = data.X[:, j - solver.model.intercept]
        counted = column if data.weights is None else column[data.weights > 0]
        if counted.min() != counted.max():
            return f"the likelihood is flat to machine precision along column {names[j]!r}"
    if j < solver.model.intercept:
        return "the likelihood is flat to machine precision along the intercept"
    return f"column {names[j]!r} is constant; drop it"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(repr, names[:_MOST_NAMES])) + more
