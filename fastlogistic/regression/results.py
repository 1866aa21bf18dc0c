"""What regressions return."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._formulas.logistic import sigmoid
from .._frozen import Frozen, read_only
from .._kernels.regression.prediction import above_zero, unchanged
from .._kernels.regression.state import Model
from .._normal import critical_value, two_sided_pvalues
from ..table import Table
from .prediction import CLASSES, Predicts
from .profile import profile_limits


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Predicts):
    """A fitted logistic regression. It refers to its data, for profile intervals.

    Attributes
    ----------
    coef, se : ndarray
        Coefficients, the intercept first, and their standard errors. These come from the inverse
        of X'WX, for Firth's method too; `l2` is added to its diagonal.
    names : tuple of str
        One for each coefficient.
    loglik, deviance, null_deviance : float
        As in R's `glm`, without any penalty.
    penalized_loglik : float
        What the fit maximised.
    n : int or float
        The number of rows, or their total weight.
    n_iter : int
        Newton steps over all rows.
    """

    coef: np.ndarray
    se: np.ndarray
    names: tuple[str, ...]
    loglik: float
    penalized_loglik: float
    deviance: float
    null_deviance: float
    n: float
    n_iter: int
    _root: np.ndarray
    _model: Model
    _rows: Callable[[], Any]
    _by_name: bool
    _has_offset: bool

    @property
    def method(self) -> str:
        """Either "mle" or "firth"."""
        return "firth" if self._model.firth else "mle"

    @property
    def intercept(self) -> bool:
        """Whether `coef[0]` is an intercept."""
        return self._model.intercept

    @functools.cached_property
    def cov(self) -> np.ndarray:
        """The covariance matrix of `coef`."""
        return read_only(self._root @ self._root.T)

    @property
    def zvalues(self) -> np.ndarray:
        """`coef / se`."""
        return self.coef / self.se

    @property
    def pvalues(self) -> np.ndarray:
        """Two-sided Wald p-values."""
        return two_sided_pvalues(self.zvalues)

    @property
    def odds_ratios(self) -> np.ndarray:
        """`exp(coef)`."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * (len(self.coef) - self.loglik)

    def conf_int(self, level: float = 0.95, method: str = "wald") -> np.ndarray:
        """Confidence limits, shaped (parameters, 2).

        `method` is "wald" or "profile". The profile includes the fit's penalty, and is the one to
        use with Firth's method or few events.
        """
        quantile = critical_value(level)
        if _checks.one_of("method", method, ("wald", "profile")) == "profile":
            return profile_limits(
                self._rows(), self._model, self.coef, self.se, self.names, quantile
            )
        return self.coef[:, None] + np.outer(self.se, [-quantile, quantile])

    def log_odds(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> np.ndarray:
        """The linear predictor of each row. A frame's columns are matched by name."""
        return self._predict(X, offset, unchanged)

    def predict_proba(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> np.ndarray:
        """P(y = 1) for each row."""
        return self._predict(X, offset, sigmoid)

    def predict(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> np.ndarray:
        """The likelier class of each row, 0 or 1."""
        return self._predict(X, offset, above_zero, CLASSES)

    def summary(self, level: float = 0.95) -> Table:
        """The table of coefficients with Wald tests and limits, and measures of fit."""
        lower, upper = self.conf_int(level).T
        numbers = {"coef": self.coef, "se": self.se, "z": self.zvalues, "p": self.pvalues}
        numbers |= {"lower": lower, "upper": upper, "odds_ratio": self.odds_ratios}
        how, source = "maximum likelihood", ""
        if self._model.firth:
            how, source = "Firth's bias reduction", "; standard errors from the inverse of X'WX"
        elif self._model.l2:
            how, source = f"l2 = {self._model.l2:g}", "; standard errors from the penalised Hessian"
        return Table(
            {"term": list(self.names)} | {name: v.tolist() for name, v in numbers.items()},
            above=f"Logistic regression ({how}), n = {self.n:.15g}, {self.n_iter} Newton steps",
            below=(
                f"Limits are {100 * level:g}% Wald{source}.\n"
                f"Null deviance: {self.null_deviance:.6g} on {self.n - self.intercept:.15g} df\n"
                f"Residual deviance: {self.deviance:.6g} on {self.n - len(self.coef):.15g} df\n"
                f"Log-likelihood: {self.loglik:.6g}   AIC: {self.aic:.6g}"
            ),
        )

    def __repr__(self) -> str:
        return repr(self.summary())


@dataclass(frozen=True, eq=False, repr=False)
class Regressions(Frozen):
    """Many fits, a row for each. A fit whose `status` is not `Status.OK` holds NaN."""

    coef: np.ndarray
    se: np.ndarray
    status: np.ndarray
    loglik: np.ndarray
    n_iter: np.ndarray
    names: tuple[str, ...]
    method: str

    def __repr__(self) -> str:
        failed = np.count_nonzero(self.status)
        return f"Regressions(method={self.method!r}, shape={self.coef.shape}, failed={failed})"
