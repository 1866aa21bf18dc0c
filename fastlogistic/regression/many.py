"""`regress_many`, and the analysis of a batch that studies share with it."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._formulas.status import Status
from .._jit.lanes import WIDTH
from .._jit.threads import thread_count
from .._kernels.regression import fits
from .._support import arrays, checks, labels
from .._support.normal import critical_value
from .._support.types import MatrixLike
from . import inputs
from .diagnosis import first_unusable
from .estimation import (
    Covariance,
    Estimates,
    estimate,
    has_fractions,
    losses,
    procedure_for,
    sorted_weights,
)
from .inference import Minimum
from .inputs import Data
from .methods import MethodName
from .results import Regressions
from .terms import Terms, design_matrix

Intervals = Literal["wald", "profile"]
# A batch is fitted in pieces, so that what is converted or augmented stays in each core's cache.
VALUES_PER_THREAD = 1 << 17


def regress_many(
    X: MatrixLike,
    Y: ArrayLike,
    method: MethodName = "mle",
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    l2: ArrayLike = 0.0,
    cov: Covariance | None = None,
    sampling_weights: ArrayLike | None = None,
    intervals: Intervals = "wald",
    level: float = 0.95,
) -> Regressions:
    """Fit many regressions in parallel. A fit with no answer gets NaN and a `Status`.

    Each of `X`, `Y`, the weights, `offset` and `l2` is shared by all fits, or has a first axis with
    an entry for each.

    Parameters
    ----------
    X : array_like or data frame
        Shaped (n, d) or (reps, n, d).
    Y : array_like
        Shaped (n,) or (reps, n), with 0 and 1 or booleans.
    method, intercept, weights, offset, l2, cov, sampling_weights
        As for `regress`.
    intervals : {"wald", "profile"}
        What `lower`, `upper` and `pvalues` are: Wald's, or from the profile likelihood.
    level : float
        Of the limits.

    Examples
    --------
    >>> fits = fl.regress_many(range(4), [[0, 1, 0, 1], [0, 0, 1, 1]])
    >>> [fl.Status(code).name for code in fits.status]
    ['OK', 'SEPARATED']
    """
    given = {"Y": Y, "weights": weights, "sampling_weights": sampling_weights, "offset": offset}
    rows = labels.along(X, int(getattr(X, "ndim", 0) == 3))
    labels.same_indexes(X=rows, **{name: labels.along_rows(v) for name, v in given.items()})
    matrix, terms = _design(X, intercept)
    n, l2 = matrix.shape[-2], checks.non_negative("l2", arrays.double_array("l2", l2))
    vectors = {
        name: _vectors(name, v, n) for name, v in given.items() if v is not None or name == "Y"
    }
    reps = _count_fits(matrix, l2, vectors)
    together = WIDTH * thread_count()
    step = together * (1 + VALUES_PER_THREAD // (WIDTH * (1 + n)))

    def pieces(name: str) -> Any:
        values: Any = vectors.get(name)
        is_shared = values is None or values.ndim == 1
        return (values if is_shared else values[k : k + step] for k in range(0, reps, step))

    is_fractional = any(map(has_fractions, pieces("weights")))
    _, sampled, final_cov = sorted_weights(
        1, None if sampling_weights is None else 1, cov, is_fractional
    )
    procedure = procedure_for(method, matrix.shape[-1], terms.intercept, l2, final_cov)
    is_profile = checked_intervals(intervals, sampled is not None) == "profile"
    if procedure.method.cost > 3:  # such methods copy X, but call many kernels for each piece
        step = together * (1 + 2 * step // procedure.size // together)
    level, shape = checks.level(level), (procedure.size, reps)
    coef, se, loglik = np.empty(shape).T, np.empty(shape).T, np.empty(reps)
    status, steps = np.empty(reps, np.int8), np.empty(reps, np.int16)
    profile = np.empty((3, reps, procedure.size)) if is_profile else None

    for start, *own in zip(range(0, reps, step), *map(pieces, given), strict=True):
        y, counts, sampled, offsets = (
            None if v is None else np.ascontiguousarray(v, float) for v in own
        )
        assert y is not None
        if vectors["Y"].dtype != bool:
            inputs.check_labels("Y", y, missing_allowed=True)
        weighting, counts = inputs.weights_for(
            *sorted_weights(counts, sampled, cov, is_fractional)[:2]
        )
        piece, count = slice(start, start + step), min(step, reps - start)
        data = Data(
            matrix[piece] if matrix.ndim == 3 else matrix, y, weighting, offsets, counts, count
        )
        found = estimate(procedure, data, l2[piece] if l2.ndim else float(l2))
        if profile is not None:
            found, profile[:, piece] = with_profile(found, level)
        coef[piece], se[piece], status[piece] = found.coef, found.se, found.status
        loglik[piece] = -losses(procedure, data, found)
        steps[piece] = found.solved.field(fits.ITERATIONS)
    return Regressions(coef, se, status, loglik, steps, terms.names, method, level, profile)


def checked_intervals(intervals: Any, is_sampled: bool = False) -> str:
    if checks.one_of("intervals", intervals, get_args(Intervals)) == "profile" and is_sampled:
        raise ValueError(
            "with sampling weights the likelihood is not the data's; use Wald's limits"
        )
    return intervals


def with_profile(found: Estimates, level: float) -> tuple[Estimates, np.ndarray]:
    """Also lower limits, upper limits and p-values. A fit that lacks a limit counts as failed."""
    solved, terms = found.solved, np.arange(found.coef.shape[1])
    shift = found.coef - solved.coef[:, terms]
    minimum = Minimum(found.problem, solved.coef, solved.field(fits.MINIMUM), shift)
    limits = minimum.limits(terms, critical_value(level))[0]
    profile = np.array([limits[..., 0], limits[..., 1], minimum.pvalues(terms)])
    is_lost = np.isnan(profile).any(axis=(0, 2))
    status = np.where(is_lost & (found.status == 0), Status.NOT_CONVERGED, found.status)
    coef, se, profile = (
        np.where(is_lost[:, None], np.nan, a) for a in (found.coef, found.se, profile)
    )
    return found._replace(coef=coef, se=se, status=status), profile


def _design(X: Any, intercept: Any) -> tuple[np.ndarray, Terms]:
    X = (
        arrays.real_array("X", X)
        if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 3
        else X
    )
    if getattr(X, "ndim", 0) == 3:
        return X, design_matrix(np.empty((0, X.shape[2])), intercept)[1]
    matrix, terms = design_matrix(X, intercept)
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        raise ValueError(first_unusable(matrix, terms.slopes))
    return matrix, terms


def _vectors(name: str, given: Any, n: int) -> np.ndarray:
    """Shaped (n,) or (reps, n), in the user's dtype."""
    is_boolean = getattr(given, "dtype", None) == np.dtype(bool) and type(given) is np.ndarray
    values = given if is_boolean else arrays.real_array(name, given)
    if name != "Y" and (values.ndim == 0 or values.shape == (n, 1) != (1, 1)):
        values = inputs.vector(name, values, n)
    if values.ndim not in (1, 2) or values.shape[-1] != n:
        raise ValueError(
            f"{name} must have shape (reps, {n}) or ({n},) to match X, but has shape {values.shape}"
        )
    if name != "Y":
        (checks.finite if name == "offset" else checks.non_negative)(name, values)
    return values if values.ndim == 2 or is_boolean else np.ascontiguousarray(values, float)


def _count_fits(X: np.ndarray, l2: np.ndarray, vectors: dict[str, np.ndarray]) -> int:
    if l2.ndim > 1:
        raise ValueError(f"l2 must be a number or have one for each fit, but has shape {l2.shape}")
    counts = {name: len(v) for name, v in vectors.items() if v.ndim == 2}
    counts |= {name: len(v) for name, v, ndim in (("X", X, 3), ("l2", l2, 1)) if v.ndim == ndim}
    if not counts:
        raise ValueError(
            f"Y must have shape (reps, {X.shape[0]}), unless another argument has an axis of fits"
        )
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"the numbers of fits disagree: {listed}")
    return next(iter(counts.values()))
