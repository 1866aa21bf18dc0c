"""`regress`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formulas.logistic import sigmoid
from .._formulas.status import Status
from .._kernels.regression import fits
from .._kernels.regression.state import Model
from .._support import arrays, checks, frames, labels
from .._support.types import MatrixLike
from ..errors import FitError
from . import inputs
from .clusters import clustered_middle
from .diagnosis import failure
from .estimation import (
    Covariance,
    Estimates,
    Procedure,
    checked_l2,
    count_per_row,
    estimate,
    has_fractions,
    have_vanished,
    losses,
    procedure_for,
    small_sample_factor,
    sorted_weights,
)
from .inputs import Data, Totals
from .methods import METHODS, MethodName
from .prediction import linear_predictor
from .results import Regression, Source
from .solving import Problem, solve
from .terms import Terms, design_matrix


def regress(
    X: MatrixLike,
    y: ArrayLike,
    method: MethodName = "mle",
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    l2: float = 0.0,
    cov: Covariance | None = None,
    groups: ArrayLike | None = None,
    sampling_weights: ArrayLike | None = None,
) -> Regression:
    """Fit P(y = 1) = sigmoid(b0 + x b) by Newton's method.

    Parameters
    ----------
    X : array_like or data frame
        A row for each observation. An array or memory map is not copied. A frame's text and
        categorical columns become dummies.
    y : array_like
        0 and 1 or booleans; with `trials`, counts of successes.
    method : {"mle", "firth", "flic", "flac", "ridge"}
        Maximum likelihood; Firth's bias reduction, which is finite under separation; its two
        corrections for the mean risk; or a ridge penalty tuned by leave-one-out deviance.
    intercept : bool
    weights : array_like, optional
        Frequencies: weight 3 counts a row three times. Fractions need `cov`.
    trials : array_like, optional
        The number of trials in each row.
    offset : array_like, optional
        Added to each row's log odds.
    l2 : float
        Adds `l2 / 2 * sum(b**2)` to the loss. The intercept is not penalised.
    cov : {"model", "HC0", "HC1", "HC3"}, optional
        The covariance. By default "HC1" with `groups`, "HC0" with `sampling_weights`, and
        otherwise "model".
    groups : array_like, optional
        A label for each row, by which a sandwich is clustered.
    sampling_weights : array_like, optional
        Survey or inverse-probability weights. Their scale does not matter.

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
    given = {"weights": weights, "trials": trials, "sampling_weights": sampling_weights}
    labels.same_rows(X=X, y=y, offset=offset, groups=groups, **given)
    counts = (
        arrays.real_array(name, given[name])
        for name in ("weights", "trials")
        if given[name] is not None
    )
    matrix, terms = design_matrix(X, intercept, count_per_row(counts))
    weights, _, sampling_weights = (
        None if v is None else checks.non_negative(name, inputs.vector(name, v, len(matrix)))
        for name, v in given.items()
    )
    weights, sampling_weights, cov = sorted_weights(
        weights, sampling_weights, cov, has_fractions(weights), groups is not None
    )
    procedure = procedure_for(method, matrix.shape[1], terms.intercept, l2 := checked_l2(l2), cov)
    weighting = inputs.weights_for(weights, sampling_weights)
    data, totals = inputs.observations(matrix, y, *weighting, trials, offset)
    codes = None if groups is None else frames.cluster_codes(groups, len(matrix))
    return fitted(procedure, terms, data, totals, l2, sampling_weights is not None, codes)


def fitted(
    procedure: Procedure,
    terms: Terms,
    data: Any,
    totals: Totals,
    l2: float,
    is_sampled: bool,
    codes: np.ndarray | None = None,
) -> Regression:
    """`data` is a `Data`, or has its methods."""
    unclustered = procedure if codes is None else replace(procedure, cov="model")
    found = estimate(unclustered, data, l2, keep_root=True)
    if found.status[0]:
        raise _explained(procedure, terms, data, found)
    solved, coef, clusters = found.solved, found.coef[0].copy(), 0
    model_root = root = solved.root[0, : procedure.size].copy()
    se, middle = found.se[0].copy(), None if found.middle is None else found.middle[0]
    if codes is not None:
        middle, clusters = _clustered(procedure, terms, data, coef, model_root, codes)
    if middle is not None:
        if not np.isfinite(middle).all():
            raise ValueError(f"cov={procedure.cov!r} needs more observations than coefficients")
        values, vectors = np.linalg.eigh(middle)
        root = model_root @ (vectors * np.sqrt(np.maximum(values, 0)))
        se = np.hypot.reduce(root, axis=1)
        for j in np.flatnonzero(have_vanished(se, solved.se[0, : procedure.size])):
            raise FitError(
                f"too few {'clusters' if clusters else 'rows'} for a sandwich: the model fits "
                f"them exactly, which leaves {terms.names[j]!r} no standard error",
                Status.DEGENERATE,
            )
    loss, objective = float(losses(procedure, data, found)[0]), float(solved.field(fits.MINIMUM)[0])
    null_loss = _null_loss(data, found, terms.intercept is not None, totals.has_offset)
    return Regression(
        coef,
        se,
        terms.names,
        totals.log_choices - loss,
        totals.log_choices - objective,
        2 * max(0.0, loss - totals.perfect_loss),
        2 * max(0.0, null_loss - totals.perfect_loss),
        totals.size,
        int(solved.field(fits.ITERATIONS)[0]),
        float(np.ravel(found.problem.l2)[0]),
        root,
        terms,
        procedure,
        totals.has_offset,
        clusters,
        is_sampled,
        Source(data, solved.coef[0].copy(), objective, model_root),
    )


def _explained(procedure: Procedure, terms: Terms, data: Any, found: Estimates) -> Exception:
    status = Status(int(found.status[0]))
    if found.problem.data is not data or found.solved.field(fits.CODE)[0] != status:
        # What fails in a correction fails as plainly in the fit that it starts from.
        plain = METHODS["mle" if status == Status.DEGENERATE else "firth"]
        again = estimate(replace(procedure, method=plain, cov="model"), data, 0.0)
        if again.status[0]:
            return failure(Status(int(again.status[0])), again.problem, again.solved, terms)
        return FitError(f"method {procedure.method.name!r} has no estimate for these data", status)
    return failure(status, found.problem, found.solved, terms)


def _clustered(
    procedure: Procedure,
    terms: Terms,
    data: Data,
    coef: np.ndarray,
    root: np.ndarray,
    codes: np.ndarray,
) -> tuple[np.ndarray, int]:
    count = np.count_nonzero(np.bincount(codes, data.weights))
    if count < 2:
        raise ValueError("groups must hold at least two clusters")
    p = linear_predictor(data.X, coef, terms.slopes, data.offsets, sigmoid)
    middle = clustered_middle(data, p, root, codes, procedure.cov == "HC3")
    if procedure.cov == "HC1":
        middle *= count / (count - 1) * small_sample_factor(data, procedure.size, 1)
    return middle, int(count)


def _null_loss(data: Any, found: Estimates, has_intercept: bool, has_offset: bool) -> float:
    """The loss with the offset and at most an intercept."""
    if has_intercept and not has_offset and found.problem.data is data:
        outcomes = found.solved.field(fits.ONES)[0], found.solved.field(fits.ZEROS)[0]
        return -sum([k * math.log(k / sum(outcomes)) for k in outcomes if k])
    alone, zero = data.with_columns([]), np.zeros(1)
    if has_intercept:
        null = solve(Problem(alone, Model(1, True)))
    else:  # Firth's method takes any outcomes, and its penalty is not in the loss
        null = solve(Problem(alone, Model(1, True, True)), starts=zero, held=np.ones(1, bool))
    return (
        0.0
        if null.field(fits.CODE)[0] == Status.DEGENERATE
        else float(null.field(fits.FINAL_LOSS)[0])
    )
