"""Mean and variance in one pass, of data that may arrive in chunks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ._formulas import estimates, welford
from ._formulas.scaling import unit_for
from ._formulas.status import Status
from ._kernels.moments import safe_moments
from ._kernels.reduction import Sample
from ._support import arrays, labels
from .errors import FitError
from .fitting import Fit, single_fit, what_is_not_finite


@dataclass(frozen=True, repr=False)
class Moments:
    """The count, mean and variance of some data. `a + b` gives those of both sets together.

    `Moments()` is empty, and a mean or variance that does not exist is NaN.

    Examples
    --------
    >>> fl.moments([1, 2]) + fl.moments([3, 4, 5])
    Moments(count=5, mean=3.0, var=2.5)
    """

    # The summary is of the data times the unit, a power of two.
    _summary: welford.Summary = welford.EMPTY
    _unit: float = unit_for(0.0)

    @property
    def count(self) -> int:
        """The number of values."""
        return int(self._summary[0])

    @property
    def mean(self) -> float:
        """Their mean."""
        return self._summary[1] / self._unit if self._summary[0] else math.nan

    @property
    def var(self) -> float:
        """Their variance, with n - 1 in the denominator."""
        return self._scaled_var / self._unit / self._unit

    @property
    def std(self) -> float:
        """The root of `var`, right even where `var` overflows."""
        return math.sqrt(self._scaled_var) / self._unit

    def fit(self) -> Fit:
        """The method-of-moments fit, which is that of `fastlogistic.fit` up to rounding."""
        estimate = estimates.from_moments(self._summary, self._unit, estimates.NOTHING_HELD)
        return single_fit(estimate, "moments")

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        unit = min(self._unit, other._unit)
        return Moments(welford.merge(self._in(unit), other._in(unit)), unit)

    def __radd__(self, other: int) -> Moments:
        """Let `sum`, which starts from 0, merge a list."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments(count={self.count}, mean={self.mean}, var={self.var})"

    @property
    def _scaled_var(self) -> float:
        count, _, _, squares = self._summary
        return squares / (count - 1) if count > 1 else math.nan

    def _in(self, unit: float) -> welford.Summary:
        count, mean, residue, squares = self._summary
        ratio = unit / self._unit
        return count, mean * ratio, residue * ratio, squares * ratio * ratio


def moments(x: ArrayLike | Iterable[ArrayLike]) -> Moments:
    """Count, mean and variance in one pass, accumulated in float64.

    Parameters
    ----------
    x : array_like or iterator of array_like
        An array of any shape, a memory map, or an iterator or list of chunks.

    Raises
    ------
    FitError
        If the data hold NaN or infinity.

    Examples
    --------
    >>> fl.moments(np.arange(k, k + 3) for k in (0, 3, 6))
    Moments(count=9, mean=4.0, var=7.5)
    """
    nested = isinstance(x, (list, tuple)) and x and hasattr(x[0], "__len__")
    if nested or hasattr(type(x), "__next__"):
        return sum(map(_moments_of_array, x), Moments())  # type: ignore[arg-type]
    return _moments_of_array(x)


def _moments_of_array(x: Any) -> Moments:
    labels.refuse_pooling("x", x)
    x = arrays.real_array("x", x)
    return moments_of_sample(Sample(x, None, x.size), "x")


def moments_of_sample(sample: Any, name: str) -> Moments:
    summary, unit = safe_moments(sample, 0.0)
    if not math.isfinite(summary[1] + summary[3]):
        raise FitError(f"{name} holds {what_is_not_finite(sample)}", Status.NOT_FINITE)
    return Moments(summary, unit)
