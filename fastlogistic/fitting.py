"""Estimates of loc and scale from exact data."""

import math
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from ._formulas.estimates import (
    CORRELATION,
    COUNT,
    LEAST_FREEDOM,
    LOC,
    LOC_SE,
    LOGLIK,
    NOTHING_HELD,
    SCALE,
    SCALE_SE,
    STATUS,
    Held,
)
from ._formulas.status import Status
from ._kernels.batch import fit_rows
from ._kernels.estimators import ESTIMATORS
from ._kernels.moments import extremes_of
from ._kernels.reduction import Sample
from ._support import arrays, checks, labels
from ._support.frozen import Frozen
from ._support.types import Doubles, MatrixLike
from .distribution import Logistic
from .errors import FitError

FitMethod = Literal["moments", "mle", "lmoments"]
type Axis = int | tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fit[Value: (float, Doubles)](Frozen):
    """Estimates of loc and scale. From `fit(axis=...)`, all but `method` are arrays.

    Attributes
    ----------
    loc, scale : float
        The estimates, NaN where `status` is not OK.
    loc_se, scale_se, correlation : float
        Standard errors, zero for a held parameter, and the correlation of the two estimates.
    loglik : float
        The log-likelihood at the estimates for `method="mle"`, otherwise NaN.
    n : int or float
        The number of values, or their total weight.
    status : Status
    method : str
    """

    loc: Value
    scale: Value
    loc_se: Value
    scale_se: Value
    correlation: Value
    loglik: Value
    n: Value
    status: Any
    method: str

    @property
    def cov(self) -> Doubles:
        """The covariance matrix of (loc, scale), on the last two axes."""
        se = np.stack([self.loc_se, self.scale_se], axis=-1)
        correlation = np.where(np.eye(2), 1.0, np.asarray(self.correlation)[..., None, None])
        return correlation * se[..., :, None] * se[..., None, :]

    @property
    def distribution(self) -> Logistic:
        """The fitted distribution of a single fit."""
        if isinstance(self.loc, np.ndarray):
            raise ValueError("a batch has no one distribution; use Logistic(loc[i], scale[i])")
        return Logistic(self.loc, self.scale)

    def __repr__(self) -> str:
        if isinstance(self.loc, np.ndarray):
            failed = np.count_nonzero(self.status)
            return f"Fit(method={self.method!r}, shape={self.loc.shape}, failed={failed})"
        return (
            f"Fit(loc={self.loc:.10g}, scale={self.scale:.10g}, loc_se={self.loc_se:.4g}, "
            f"scale_se={self.scale_se:.4g}, n={self.n}, method={self.method!r})"
        )


@overload
def fit(
    x: MatrixLike,
    method: FitMethod = ...,
    *,
    axis: None = ...,
    weights: ArrayLike | None = ...,
    loc: float | None = ...,
    scale: float | None = ...,
) -> Fit[float]: ...
@overload
def fit(
    x: MatrixLike,
    method: FitMethod = ...,
    *,
    axis: Axis,
    weights: ArrayLike | None = ...,
    loc: float | None = ...,
    scale: float | None = ...,
) -> Fit[Doubles]: ...
def fit(
    x: MatrixLike,
    method: FitMethod = "moments",
    *,
    axis: Axis | None = None,
    weights: ArrayLike | None = None,
    loc: float | None = None,
    scale: float | None = None,
) -> Fit[Any]:
    """Estimate loc and scale, with standard errors.

    Parameters
    ----------
    x : array_like
        The data. Only "lmoments", which sorts, makes a copy.
    method : {"moments", "mle", "lmoments"}
        Mean and variance, maximum likelihood, or L-moments, whose scale is unbiased.
    axis : int or tuple of int, optional
        Fit each slice along these axes. A slice with no estimate gets NaN and a `Status`.
    weights : array_like, optional
        Frequencies: weight 3 counts a value three times. Shaped like `x`, or like one slice.
    loc, scale : float, optional
        Hold one of the two fixed.

    Raises
    ------
    FitError
        If a single fit has no estimate.

    Examples
    --------
    >>> fl.fit([-2, -1, 0, 1, 5], "mle")
    Fit(loc=0.2561745191, scale=1.354499869, loc_se=1.051, scale_se=0.5187, n=5, method='mle')
    """
    checks.one_of("method", method, ESTIMATORS)
    held = held_parameters(loc, scale)
    if axis is None:
        labels.refuse_pooling("x", x, "fit each with axis=0, ")
    batch, rows = slices_of("x", x, (arrays.real_array("x", x),), weights, axis)
    rows = rows._replace(values=rows.values[0])
    found = fit_rows(method, batch, rows, held)
    return batch_fit(found, method) if batch else single_fit(found.tolist(), method, rows)


def slices_of(
    name: str, given: Any, values: tuple[np.ndarray, ...], weights: Any, axis: Any
) -> tuple[tuple[int, ...], Sample]:
    """The shape of the batch, and its rows. `values` are arrays like the user's `given`."""
    shape = values[0].shape
    axes = None if axis is None else checks.axes(axis, len(shape))
    weights = None if weights is None else _frequencies(weights, name, given, shape, axes)
    if axes is None or len(axes) == len(shape):
        return (), Sample(values, weights, values[0].size)
    others = [axis for axis in range(len(shape)) if axis not in axes]
    turned = tuple([array.transpose(*others, *axes) for array in values])
    weights = None if weights is None else weights.transpose(*others, *axes)
    n = math.prod([shape[axis] for axis in axes])
    return turned[0].shape[: len(others)], Sample(turned, weights, n)


def batch_fit(found: np.ndarray, method: str) -> Fit[Any]:
    return _fit(found, found[COUNT], found[STATUS].astype(np.int8), method)


def held_parameters(loc: Any, scale: Any) -> Held:
    if loc is None and scale is None:
        return NOTHING_HELD
    if loc is not None and scale is not None:
        raise ValueError("loc and scale are both held fixed, which leaves nothing to fit")
    return (
        math.nan if loc is None else checks.finite("loc", arrays.real("loc", loc)),
        math.nan if scale is None else checks.positive("scale", arrays.real("scale", scale)),
    )


def single_fit(estimate: Any, method: str, sample: Any = None) -> Fit[float]:
    """Wrap an estimate, or say why there is none. `sample` is the data, if still at hand."""
    count, code = estimate[COUNT], estimate[STATUS]
    if code:
        status = Status(int(code))
        raise FitError(_cause(status, count, sample), status)
    n = int(count) if count.is_integer() and count < 1e16 else count
    return _fit(estimate, n, Status.OK, method)


def what_is_not_finite(sample: Any) -> str:
    return "NaN" if extremes_of(sample, None)[2] else "infinite values"


def _cause(status: Status, count: float, sample: Any) -> str:
    if count == math.inf:
        return "the sum of the weights overflows"
    if status == Status.NOT_FINITE:
        return f"x holds {what_is_not_finite(sample) if sample else 'NaN or infinite values'}"
    if status == Status.SINGULAR:
        return "the likelihood is flat to machine precision, so the data do not fix an estimate"
    if status == Status.NOT_CONVERGED:
        return "Newton's method did not converge"
    if count == 0:
        return "x is empty or has no weight; a fit needs at least two distinct values"
    low, high, _ = extremes_of(sample, None) if sample else (0, 0, 0)
    if low == high:
        return "x has fewer than two distinct values, so no scale can be estimated"
    if count < 1 + LEAST_FREEDOM:
        return f"weights are frequencies and must sum to more than 1, but sum to {count:g}"
    return "the estimate lies outside the range of float64"


def _frequencies(
    given: Any, name: str, x: Any, shape: tuple[int, ...], axes: tuple[int, ...] | None
) -> np.ndarray:
    weights = checks.non_negative("weights", arrays.real_array("weights", given))
    if weights.shape == shape:
        labels.same_labels({name: x, "weights": given})
        return weights
    for own, axis in enumerate(axes or ()):
        labels.same_indexes(**{name: labels.along(x, axis)}, weights=labels.along(given, own))
    if axes is None or weights.shape != tuple(shape[axis] for axis in axes):
        raise ValueError(f"weights has shape {weights.shape}, but {name} has shape {shape}")
    padded = weights[(...,) + (None,) * (len(shape) - len(axes))]
    return np.broadcast_to(np.moveaxis(padded, range(len(axes)), axes), shape)


def _fit(record: Any, n: Any, status: Any, method: str) -> Fit[Any]:
    fields = LOC, SCALE, LOC_SE, SCALE_SE, CORRELATION, LOGLIK
    loc, scale, loc_se, scale_se, correlation, loglik = (record[field] for field in fields)
    return Fit(loc, scale, loc_se, scale_se, correlation, loglik, n, status, method)
