"""Maximum likelihood for values known only to lie in intervals."""

import numpy as np
from numpy.typing import ArrayLike

from ._formulas.estimates import NOTHING_HELD
from ._formulas.likelihood import Point
from ._formulas.logistic import STANDARD_DEVIATION
from ._formulas.scaling import unit_for
from ._formulas.status import Status
from ._kernels.estimators import climb
from ._kernels.likelihood import censored_derivatives
from ._kernels.reduction import Sample
from ._support import arrays, labels
from .errors import FitError
from .fitting import Fit, single_fit

_VALUES_FOR_A_START = 2000


def fit_censored(lower: ArrayLike, upper: ArrayLike) -> Fit:
    """Fit loc and scale to any mix of exact and censored values, by maximum likelihood.

    Parameters
    ----------
    lower, upper : array_like
        The bounds of each value: equal if it is exact, and `-inf` or `inf` for an open end.

    Raises
    ------
    FitError
        If no estimate exists.

    Examples
    --------
    >>> found = fl.fit_censored([1, 2, 4, 5, 5], [1, 2, 4, np.inf, np.inf])
    >>> round(found.loc, 6), round(found.scale, 6)
    (3.999019, 1.559013)
    """
    labels.same_labels({"lower": lower, "upper": upper})
    labels.refuse_pooling("lower", lower)
    low, high = _bounds(arrays.real_array("lower", lower), arrays.real_array("upper", upper))
    start = _start(low, high, *_informative_range(low, high))
    sample = Sample((low, high), None, low.size)
    return single_fit(
        climb(censored_derivatives, sample, start, float(low.size), NOTHING_HELD), "mle"
    )


def _bounds(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if lower.shape != upper.shape and lower.ndim and upper.ndim:
        raise ValueError(f"lower has shape {lower.shape}, but upper has shape {upper.shape}")
    if lower.shape != upper.shape:
        lower, upper = np.broadcast_arrays(lower, upper)
    lower, upper = lower.reshape(-1), upper.reshape(-1)
    in_order = lower <= upper
    if not in_order.all():
        for name, bounds, end in ("lower", lower, "-inf"), ("upper", upper, "inf"):
            if np.isnan(bounds).any():
                raise FitError(f"{name} holds NaN; write an open end as {end}", Status.NOT_FINITE)
        row = in_order.argmin()
        raise ValueError(f"lower exceeds upper at position {row}: {lower[row]} > {upper[row]}")
    return lower, upper


def _informative_range(lower: np.ndarray, upper: np.ndarray) -> tuple[float, float]:
    """The least upper and the greatest lower bound, if an estimate exists."""

    def refuse(cause: str) -> FitError:
        return FitError(f"no estimate exists: {cause}", Status.DEGENERATE)

    if not lower.size:
        raise refuse("lower and upper are empty")
    least, greatest = float(upper.min()), float(lower.max())
    if greatest == np.inf or least == -np.inf:
        raise FitError("lower and upper hold an infinite exact value", Status.NOT_FINITE)
    if least == np.inf or greatest == -np.inf:
        raise refuse(f"every value is {'right' if least == np.inf else 'left'}-censored")
    if greatest <= least:
        raise refuse(f"every interval holds {least:g}, so the scale shrinks to zero")
    has_lower, has_upper = lower > -np.inf, upper < np.inf
    if not (has_lower & has_upper).any():
        # This is a logistic regression of the side on the bound, whose slope must be positive.
        unit = unit_for(max(abs(least), abs(greatest)))
        left, right = (
            b.astype(float) * unit - least * unit for b in (upper[has_upper], lower[has_lower])
        )
        if left.mean() <= right.mean():
            raise refuse(
                "every value has an open end, and the upper bounds are on average no higher "
                "than the lower bounds, so the scale grows without limit"
            )
    return least, greatest


def _start(lower: np.ndarray, upper: np.ndarray, least: float, greatest: float) -> Point:
    """The moment fit of some intervals' middles. Bounds beyond the range carry little weight."""
    unit = unit_for(max(abs(least), abs(greatest)))
    step = 1 + lower.size // _VALUES_FOR_A_START
    low, high = (b[::step].astype(float).clip(least, greatest) * unit for b in (lower, upper))
    middles = np.append((low + high) / 2, [least * unit, greatest * unit])
    return Point(unit, float(middles.mean()), 0.0, STANDARD_DEVIATION / float(middles.std()))
