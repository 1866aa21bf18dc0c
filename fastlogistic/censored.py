"""Maximum likelihood for values known only to lie in intervals."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from ._formulas.estimates import STATUS
from ._formulas.status import Status
from ._kernels.intervals import Obstacle, fit_intervals, inspected
from ._kernels.reduction import Sample
from ._support import arrays, checks, labels
from ._support.types import Doubles, MatrixLike
from .errors import FitError
from .fitting import Axis, Fit, batch_fit, single_fit, slices_of

_OBSTACLES = {
    Obstacle.EMPTY: "lower and upper are empty or have no weight",
    Obstacle.ALL_RIGHT: "every value is right-censored",
    Obstacle.ALL_LEFT: "every value is left-censored",
    Obstacle.OVERLAP: "every interval holds {:g}, so the scale shrinks to zero",
    Obstacle.OPEN_ENDS: (
        "every value has an open end, and the upper bounds are on average no higher "
        "than the lower bounds, so the scale grows without limit"
    ),
    Obstacle.INFINITE: "lower and upper hold an infinite exact value",
    Obstacle.NONE: (
        "inside the truncation these values are fitted ever better as loc or scale grows "
        "without limit"
    ),
}


type Window = tuple[ArrayLike, ArrayLike] | None


@overload
def fit_censored(
    lower: MatrixLike,
    upper: MatrixLike,
    *,
    axis: None = ...,
    weights: ArrayLike | None = ...,
    truncation: Window = ...,
) -> Fit[float]: ...
@overload
def fit_censored(
    lower: MatrixLike,
    upper: MatrixLike,
    *,
    axis: Axis,
    weights: ArrayLike | None = ...,
    truncation: Window = ...,
) -> Fit[Doubles]: ...
def fit_censored(
    lower: MatrixLike,
    upper: MatrixLike,
    *,
    axis: Axis | None = None,
    weights: ArrayLike | None = None,
    truncation: Window = None,
) -> Fit[Any]:
    """Fit loc and scale to any mix of exact and censored values, by maximum likelihood.

    Parameters
    ----------
    lower, upper : array_like
        The bounds of each value: equal if it is exact, and `-inf` or `inf` for an open end.
    axis, weights
        As for `fit`.
    truncation : (low, high), optional
        A value outside these would not have been seen at all. They broadcast to the bounds.

    Raises
    ------
    FitError
        If a single fit has no estimate.

    Examples
    --------
    >>> found = fl.fit_censored([1, 2, 4, 5, 5], [1, 2, 4, np.inf, np.inf])
    >>> round(found.loc, 6), round(found.scale, 6)
    (3.999019, 1.559013)
    """
    labels.same_labels({"lower": lower, "upper": upper})
    if axis is None:
        labels.refuse_pooling("lower", lower, "fit each with axis=0, ")
    bounds = _bounds(arrays.real_array("lower", lower), arrays.real_array("upper", upper))
    labelled = upper if labels.along(lower, 0) is None else lower
    if truncation is not None:
        bounds += _windows(truncation, labelled, *bounds)
    batch, rows = slices_of("lower", labelled, bounds, weights, axis)
    found = fit_intervals(batch, rows)
    if batch:
        return batch_fit(found, "mle")
    if found[STATUS] in (Status.DEGENERATE, Status.NOT_FINITE):
        _explain(rows, Status(int(found[STATUS])))
    return single_fit(found.tolist(), "mle")


def _bounds(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, ...]:
    if lower.shape != upper.shape:
        if lower.ndim and upper.ndim:
            raise ValueError(f"lower has shape {lower.shape}, but upper has shape {upper.shape}")
        lower, upper = np.broadcast_arrays(lower, upper)
    _refuse(lower > upper, "lower exceeds upper at position {}: {} > {}", lower, upper)
    return lower, upper


def _windows(
    truncation: Any, labelled: Any, lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, ...]:
    if not isinstance(truncation, tuple | list) or len(truncation) != 2:
        raise TypeError("truncation must be (low, high), with -inf or inf for an open end")
    labels.same_labels({"lower": labelled, "low": truncation[0], "high": truncation[1]})
    low, high = ends = [arrays.double_array("truncation", end) for end in truncation]
    if not all(checks.fits_into(end.shape, lower.shape) for end in ends):
        shapes = f"{low.shape} and {high.shape}"
        raise ValueError(f"truncation has shapes {shapes}, but lower has shape {lower.shape}")
    low, high = (np.broadcast_to(end, lower.shape) for end in ends)
    _refuse(
        ~(low < high), "truncation needs low < high, but at position {} has ({}, {})", low, high
    )
    is_outside = (
        (upper < low) | (lower > high) | (lower < upper) & ((upper == low) | (lower == high))
    )
    outside = "the value at position {}, in [{}, {}], lies outside its truncation ({}, {})"
    _refuse(is_outside, outside, lower, upper, low, high)
    return low, high


def _refuse(is_bad: Any, message: str, *shown: np.ndarray) -> None:
    if is_bad.any():
        place = tuple(map(int, np.unravel_index(is_bad.argmax(), is_bad.shape)))
        values = (array[place] for array in shown)
        raise ValueError(message.format(place[0] if len(place) == 1 else place, *values))


def _explain(sample: Sample, status: Status) -> None:
    obstacle, count, point = inspected(sample)
    if obstacle == Obstacle.MISSING:
        name, end = ("lower", "-inf") if np.isnan(sample.values[0]).any() else ("upper", "inf")
        raise FitError(f"{name} holds NaN; write an open end as {end}", status)
    if count < np.inf and (obstacle or len(sample.values) > 2):
        raise FitError(f"no estimate exists: {_OBSTACLES[obstacle].format(point.loc)}", status)
