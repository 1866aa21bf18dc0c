"""The logistic distribution with its parameters fixed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import pointwise, sampling
from ._formulas.logistic import EXCESS_KURTOSIS, STANDARD_DEVIATION, mgf
from ._kernels.elementwise import evaluate
from ._support import arrays, checks
from .pointwise import Out

_HIGHEST_MOMENT = 500
_DENSITIES = "pdf", "logpdf", "log_pdf", "pmf", "logpmf", "prob", "log_prob", "logp", "density"


@dataclass(frozen=True)
class Logistic:
    """A logistic distribution. SciPy's tools take it where they take a frozen distribution.

    Parameters
    ----------
    loc : float
        The mean, median and mode.
    scale : float
        Positive. The standard deviation is `scale * pi / sqrt(3)`.

    Examples
    --------
    >>> p = fl.Logistic(loc=-5, scale=2)
    >>> print(p.cdf(-5), round(p.var(), 4), p.moment(1))
    0.5 13.1595 -5.0
    """

    loc: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        loc, scale = checks.loc_and_scale(self.loc, self.scale)
        self.__dict__.update(loc=loc, scale=scale)

    def pdf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """The density."""
        return pointwise.pdf(x, self.loc, self.scale, out=out)

    def logpdf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """The log of the density."""
        return pointwise.logpdf(x, self.loc, self.scale, out=out)

    def cdf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """P(X <= x)."""
        return pointwise.cdf(x, self.loc, self.scale, out=out)

    sigmoid = cdf

    def logcdf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """log P(X <= x)."""
        return pointwise.logcdf(x, self.loc, self.scale, out=out)

    def sf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """P(X > x)."""
        return pointwise.sf(x, self.loc, self.scale, out=out)

    def logsf(self, x: ArrayLike, *, out: Out = None) -> Any:
        """log P(X > x)."""
        return pointwise.logsf(x, self.loc, self.scale, out=out)

    def ppf(self, q: ArrayLike, *, out: Out = None) -> Any:
        """The inverse of `cdf`."""
        return pointwise.ppf(q, self.loc, self.scale, out=out)

    def isf(self, q: ArrayLike, *, out: Out = None) -> Any:
        """The inverse of `sf`."""
        return pointwise.isf(q, self.loc, self.scale, out=out)

    def sigmoid_grad(self, x: ArrayLike) -> tuple[Any, ...]:
        """The derivatives of `cdf` by x, by loc and by scale."""
        return pointwise.sigmoid_grad(x, self.loc, self.scale)

    def sample(self, size: sampling.Size = None, **options: Any) -> Any:
        """Draws. The options are those of `fastlogistic.sample`."""
        return sampling.sample(size, self.loc, self.scale, **options)

    def rvs(self, size: sampling.Size = None, random_state: Any = None) -> Any:
        """`sample` under the names that SciPy calls."""
        return self.sample(size, seed=random_state)

    def mean(self) -> float:
        """The mean, which is `loc`."""
        return self.loc

    def median(self) -> float:
        """The median, which is `loc`."""
        return self.loc

    def std(self) -> float:
        """The standard deviation, `scale * pi / sqrt(3)`."""
        return self.scale * STANDARD_DEVIATION

    def var(self) -> float:
        """The variance, `scale**2 * pi**2 / 3`."""
        return self.scale * self.scale * (math.pi**2 / 3)

    def skewness(self) -> float:
        """Zero, by symmetry."""
        return 0.0

    def kurtosis(self) -> float:
        """The excess kurtosis, 6/5."""
        return EXCESS_KURTOSIS

    def entropy(self) -> float:
        """The differential entropy in nats."""
        return math.log(self.scale) + 2

    def moment(self, k: int) -> float:
        """The raw moment E[X**k], for k up to 500."""
        from ._support.raw_moments import raw_moment  # fractions is slow to import

        return raw_moment(checks.whole("k", k, most=_HIGHEST_MOMENT), self.loc, self.scale)

    def mgf(self, t: ArrayLike) -> Any:
        """E[exp(t X)] = exp(loc t) B(1 + scale t, 1 - scale t), infinite from |scale t| = 1 on."""
        t = arrays.double_array("t", t)
        return evaluate(mgf, {"t": t, "loc": self.loc, "scale": self.scale}, (None,))

    def interval(self, level: ArrayLike) -> tuple[Any, Any]:
        """The ends of the central interval that has probability `level`."""
        level = arrays.double_array("level", level)
        if not np.all((level >= 0) & (level <= 1)):
            raise ValueError(f"level must lie between 0 and 1, but got {level}")
        with np.errstate(divide="ignore"):
            half_width = 2 * np.arctanh(level) * self.scale
        return self.loc - half_width, self.loc + half_width


def is_foreign(distribution: Any) -> bool:
    """Whether it has a density of its own, so that its `loc` and `scale` are not a logistic's."""
    if isinstance(distribution, Logistic):
        kind = type(distribution)
        return kind.pdf is not Logistic.pdf or kind.logpdf is not Logistic.logpdf
    return any(callable(getattr(distribution, name, None)) for name in _DENSITIES)


def parameters_of(name: str, distribution: Any) -> tuple[Any, Any]:
    """The loc and scale of a `Logistic`, a `Fit`, or any other record of the two."""
    kind = type(distribution).__name__
    if is_foreign(distribution):
        raise TypeError(
            f"{name} is a {kind}, with a density of its own; "
            "if that is logistic, pass Logistic(loc, scale)"
        )
    if not (hasattr(distribution, "loc") and hasattr(distribution, "scale")):
        raise TypeError(f"{name} must have .loc and .scale, as Logistic has, but is {kind}")
    return distribution.loc, distribution.scale
