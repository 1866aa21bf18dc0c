# mypy: disable-error-code="overload-overlap"
"""The logistic distribution with its parameters fixed."""

import math
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from . import pointwise, sampling
from ._formulas.logistic import EXCESS_KURTOSIS, STANDARD_DEVIATION, mgf
from ._kernels.elementwise import evaluate
from ._support import arrays, checks
from ._support.signatures import Out, method_of_q, method_of_x
from ._support.types import Doubles, Floats, Number
from .generators.seeds import Seed
lazy from ._support.raw_moments import raw_moment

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

    @method_of_x
    def pdf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """The density."""
        return pointwise.pdf(x, self.loc, self.scale, out=out)

    @method_of_x
    def logpdf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """The log of the density."""
        return pointwise.logpdf(x, self.loc, self.scale, out=out)

    @method_of_x
    def cdf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """P(X <= x)."""
        return pointwise.cdf(x, self.loc, self.scale, out=out)

    sigmoid = cdf

    @method_of_x
    def logcdf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """log P(X <= x)."""
        return pointwise.logcdf(x, self.loc, self.scale, out=out)

    @method_of_x
    def sf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """P(X > x)."""
        return pointwise.sf(x, self.loc, self.scale, out=out)

    @method_of_x
    def logsf(self, x: ArrayLike, *, out: Out = None) -> Floats:
        """log P(X > x)."""
        return pointwise.logsf(x, self.loc, self.scale, out=out)

    @method_of_q
    def ppf(self, q: ArrayLike, *, out: Out = None) -> Floats:
        """The inverse of `cdf`."""
        return pointwise.ppf(q, self.loc, self.scale, out=out)

    @method_of_q
    def isf(self, q: ArrayLike, *, out: Out = None) -> Floats:
        """The inverse of `sf`."""
        return pointwise.isf(q, self.loc, self.scale, out=out)

    @overload
    def sigmoid_grad(self, x: Number) -> tuple[float, float, float]: ...
    @overload
    def sigmoid_grad(self, x: ArrayLike) -> tuple[Floats, Floats, Floats]: ...
    def sigmoid_grad(self, x: ArrayLike) -> tuple[Any, ...]:
        """The derivatives of `cdf` by x, by loc and by scale."""
        return pointwise.sigmoid_grad(x, self.loc, self.scale)

    @overload
    def sample(self, size: sampling.Shape, **options: Any) -> Floats: ...
    @overload
    def sample(self, size: None = None, **options: Any) -> float | Floats: ...
    def sample(self, size: sampling.Size = None, **options: Any) -> Any:
        """Draws. The options are those of `fastlogistic.sample`."""
        return sampling.sample(size, self.loc, self.scale, **options)

    @overload
    def rvs(self, size: sampling.Shape, random_state: Seed = None) -> Floats: ...
    @overload
    def rvs(self, size: None = None, random_state: Seed = None) -> float: ...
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
        return raw_moment(checks.whole("k", k, most=_HIGHEST_MOMENT), self.loc, self.scale)

    @overload
    def mgf(self, t: Number) -> float: ...
    @overload
    def mgf(self, t: ArrayLike) -> Doubles: ...
    def mgf(self, t: ArrayLike) -> Any:
        """E[exp(t X)] = exp(loc t) B(1 + scale t, 1 - scale t), infinite from |scale t| = 1 on."""
        t = arrays.double_array("t", t)
        return evaluate(mgf, {"t": t, "loc": self.loc, "scale": self.scale}, (None,))

    @overload
    def interval(self, level: Number) -> tuple[float, float]: ...
    @overload
    def interval(self, level: ArrayLike) -> tuple[Doubles, Doubles]: ...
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
