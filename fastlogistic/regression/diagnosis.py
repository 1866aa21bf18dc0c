"""Why a regression has no answer, in the user's words."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._kernels.regression import fits
from .._kernels.regression.state import HEADER, Model, Solver, square_in
from ..errors import FitError
from .inputs import Data
from .records import Fits
from .solving import Problem, solve
from .terms import Terms

_MOST_NAMES = 8


def failure(status: Status, problem: Problem, solved: Fits, terms: Terms) -> FitError:
    data, names = problem.data, terms.names
    if status == Status.SINGULAR and data.counted_rows < len(names) and problem.ridges is None:
        rows = "rows" if data.counted_rows == data.size else "rows with any weight"
        return FitError(
            f"X has {data.counted_rows} {rows}, too few for {len(names)} coefficients", status
        )
    solver = Solver(solved.memory, problem.model)
    if status == Status.NOT_FINITE:
        cause = _unusable_values(data, terms)
    elif status == Status.DEGENERATE:
        cause = _one_class(solved.field(fits.ONES)[0], solved.field(fits.ZEROS)[0])
    elif status == Status.SEPARATED:
        culprits = _pure_levels(data, terms) or _listed(_separating(solver, names, data))
        cause = (
            f"y is separated by {culprits}, so the maximum likelihood estimate is infinite; "
            'method="firth" gives a finite one'
        )
    elif status == Status.SINGULAR:
        cause = _dependence(solver, names, problem)
    else:
        cause = f"Newton's method did not converge in {solved.field(fits.ITERATIONS)[0]:.0f} steps"
    return FitError(cause, status)


def first_unusable(
    X: np.ndarray, names: tuple[str, ...], is_bad: Callable[[Any], Any] = lambda x: ~np.isfinite(x)
) -> str:
    """The first such value, or nothing."""
    for name, column in zip(names, X.T, strict=True):
        if (bad := is_bad(column)).any():
            row = bad.argmax()
            kind = "a missing value (NaN)" if np.isnan(column[row]) else "an infinite value"
            return f"column {name!r} of X has {kind} in row {row}"
    return ""


def _unusable_values(data: Any, terms: Terms) -> str:
    if not isinstance(data, Data):
        return "X has missing or infinite values"
    sources = {name: column for column, factor in terms.factors.items() for name in factor.names}
    names = tuple(sources.get(name, name) for name in terms.slopes)
    return (
        first_unusable(data.X, names)
        or "X has values so far apart that sums of their products overflow"
    )


def _one_class(successes: float, failures: float) -> str:
    if successes + failures == 0:
        return "there are no rows with any weight"
    return (
        f"y has only one class, {int(successes > 0)}, so the intercept is infinite; "
        'method="firth" gives a finite one'
    )


def _pure_levels(data: Any, terms: Terms) -> str:
    """The levels of factors in which y has only one class, or nothing."""
    found = []
    for factor in terms.factors.values():
        counts = data.class_weights([terms.slopes.index(name) for name in factor.names])
        for level, (ones, zeros) in zip(
            factor.levels, counts[1 - factor.has_reference :], strict=True
        ):
            if min(ones, zeros) == 0 < max(ones, zeros):
                found.append(f"level {level!r} of {factor.column!r} (all {int(ones > 0)})")
    return ", ".join(found[:_MOST_NAMES]) + (" and more" if len(found) > _MOST_NAMES else "")


def _separating(solver: Solver, names: tuple[str, ...], data: Any) -> list[str]:
    """The columns along which the fit drifts, or those among them that separate on their own."""
    model = solver.model
    first, step = int(model.intercept), solver.step[: model.size].copy()
    step[0] -= step @ solver.centre[: model.size]
    # Weigh each slope by how much its column can change the log odds.
    lows, highs = (bound.astype(float) for bound in data.ranges())
    drift = np.abs(step * solver.unit[: model.size])[first:]
    drift *= highs - lows if model.intercept else np.maximum(highs, -lows)
    columns = [j for j in np.argsort(-drift).tolist() if drift[j] > 1e-3 * drift.max()]
    if len(columns) > 1:
        alone = Model(1 + first, model.intercept)
        verdicts = {j: solve(Problem(data.with_columns([j]), alone)) for j in columns[:_MOST_NAMES]}
        columns = [
            j for j, v in verdicts.items() if v.field(fits.CODE)[0] == Status.SEPARATED
        ] or columns
    return [names[first + j] for j in columns]


def _dependence(solver: Solver, names: tuple[str, ...], problem: Problem) -> str:
    size, first, data = solver.model.size, int(solver.model.intercept), problem.data
    j = int(np.argmin(square_in(solver.factor, size).diagonal() != 0))
    lower = np.tril(square_in(solver.sums[HEADER:], size)[: j + 1, : j + 1])
    norms = np.sqrt(lower.diagonal())
    others = []
    if j and norms.all():
        correlations = (lower + np.tril(lower, -1).T) / norms / norms[:, None]
        shares = np.linalg.lstsq(correlations[:j, :j], correlations[:j, j])[0]
        others = [names[k] for k in range(first, j) if abs(shares[k]) > 1e-5]
    if others and problem.ridges is not None:
        return (
            f"column {names[j]!r} is collinear with {_listed(others)}, and at their size l2 is "
            "lost in rounding; drop one of them, or use smaller numbers"
        )
    if others:
        return f"column {names[j]!r} is collinear with {_listed(others)}; drop one of them"
    if j < first:
        return "the likelihood is flat to machine precision along the intercept"
    low, high = data.with_columns([j - first]).ranges()
    if low != high:
        return f"the likelihood is flat to machine precision along column {names[j]!r}"
    return f"column {names[j]!r} is constant; drop it"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(repr, names[:_MOST_NAMES])) + more
