"""What regressions return."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._formulas.logistic import sigmoid
from .._formulas.status import Status
from .._kernels.regression import fits
from .._kernels.regression.prediction import above_zero, unchanged
from .._support import checks
from .._support.frozen import Frozen, read_only
from .._support.normal import chi_squared_pvalues, critical_value, wald_limits, wald_pvalues
from .._support.types import Doubles, Integers, MatrixLike, Names
from ..errors import FitError
from ..pointwise import cdf, logcdf, pdf
from ..table import Table
from .estimation import Procedure
from .inference import Minimum
from .inputs import Data, entropy
from .methods import METHODS
from .prediction import CLASSES, Predicts, linear_predictor, variances_of_log_odds
from .solving import solve
from .terms import Terms

Limits = Literal["wald", "profile"]
TestKind = Literal["lr", "wald", "score"]
ResidualKind = Literal["deviance", "pearson", "response"]


@dataclass(frozen=True)
class Test:
    """A chi-squared test of some coefficients being zero."""

    statistic: float
    df: int
    pvalue: float
    kind: str
    __test__ = False  # or pytest would collect it wherever it is imported


class Source(NamedTuple):
    """The rows of a fit, and what the solver made of them. A pickle leaves this out."""

    data: Any
    coef: np.ndarray
    objective: float
    #: A root of the covariance that the model implies.
    root: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Predicts):
    """A fitted logistic regression. It refers to its data, but its pickle holds none.

    Attributes
    ----------
    coef, se : ndarray
        Coefficients, the intercept first, and their standard errors.
    names : tuple of str
        One for each coefficient.
    loglik, deviance, null_deviance : float
        As in R's `glm`, without any penalty.
    penalized_loglik : float
        What the fit maximised.
    n : int or float
        The number of rows, or their total frequency.
    n_iter : int
        Steps over all rows.
    l2 : float
        The penalty. For "ridge" it is the tuned one, on standardised columns.
    """

    coef: Doubles
    se: Doubles
    names: tuple[str, ...]
    loglik: float
    penalized_loglik: float
    deviance: float
    null_deviance: float
    n: float
    n_iter: int
    l2: float
    _root: np.ndarray
    _terms: Terms
    _procedure: Procedure
    _has_offset: bool
    _clusters: int
    _is_sampled: bool
    _source: Source | None

    @property
    def method(self) -> str:
        """The method's name."""
        return self._procedure.method.name

    @property
    def intercept(self) -> bool:
        """Whether `coef[0]` is an intercept."""
        return self._procedure.intercept == 0

    @functools.cached_property
    def cov(self) -> Doubles:
        """The covariance matrix of `coef`."""
        return read_only(self._root @ self._root.T)

    @property
    def zvalues(self) -> Doubles:
        """`coef / se`."""
        return self.coef / self.se

    @property
    def pvalues(self) -> Doubles:
        """Two-sided Wald p-values."""
        return wald_pvalues(self.coef, self.se)

    @property
    def odds_ratios(self) -> Doubles:
        """`exp(coef)`."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * (len(self.coef) - self.loglik)

    @property
    def leverages(self) -> Doubles:
        """The diagonal of the hat matrix, with each row's weights and trials."""
        data, eta = self._fitted_rows("leverages")
        assert self._source is not None
        variances = pdf(eta) * (1 if data.weights is None else data.weights)
        return np.where(
            variances > 0, variances * variances_of_log_odds(data.X, self._source.root), 0
        )

    def residuals(self, kind: ResidualKind = "deviance") -> Doubles:
        """As R's `glm` gives them. A "response" is the share of successes less its probability."""
        checks.one_of("kind", kind, get_args(ResidualKind))
        data, eta = self._fitted_rows("residuals")
        y, weights = data.y, 1 if data.weights is None else data.weights
        response = y * cdf(-eta) - (1 - y) * cdf(eta)
        if kind == "response":
            return response
        if kind == "pearson":
            with np.errstate(over="ignore"):
                up, down = (
                    np.where(k > 0, k * np.exp(e / 2), 0) for k, e in ((y, -eta), (1 - y, eta))
                )
            return np.sqrt(weights) * (up - down)
        loss = -y * logcdf(eta) - (1 - y) * logcdf(-eta) - entropy(y, 1 - y)
        return np.copysign(np.sqrt(2 * weights * np.maximum(loss, 0)), response)

    def test(self, terms: Names, kind: TestKind | None = None) -> Test:
        """Test whether some coefficients are all zero.

        Parameters
        ----------
        terms : str or list of str
            A text or categorical column's name stands for all its dummies.
        kind : {"lr", "wald", "score"}, optional
            By default the likelihood ratio, or Wald's test with robust errors. The other two hold
            the terms at zero under the full model's penalty.
        """
        places = self._terms.positions([] if terms is None else terms)
        kind = kind or ("lr" if self._procedure.cov == "model" else "wald")
        if checks.one_of("kind", kind, get_args(TestKind)) == "wald":
            statistic = self._wald(places)
        else:
            minimum = self._minimum(f"the {kind} test")
            statistic = float(minimum.statistics(places)[kind == "score"][0])
            if np.isnan(statistic):
                raise FitError(
                    "the fit with these terms at zero did not converge", Status.NOT_CONVERGED
                )
        return Test(
            statistic, len(places), float(chi_squared_pvalues(statistic, len(places))), kind
        )

    def conf_int(
        self, level: float = 0.95, method: Limits = "wald", terms: Names | None = None
    ) -> Doubles:
        """Confidence limits of all coefficients or of some `terms`, shaped (terms, 2).

        The profile includes the fit's penalty, and is the one to use with Firth's method or few
        events.
        """
        places = self._terms.positions(terms)
        if checks.one_of("method", method, get_args(Limits)) == "wald":
            return np.column_stack(wald_limits(self.coef[places], self.se[places], level))
        quantile, minimum = critical_value(level), self._minimum("a profile", check=False)
        limits, objective = minimum.limits(places, quantile)
        _check_unchanged(objective[0], minimum.objective[0])
        for place in places[np.isnan(limits[0]).any(axis=1)]:
            cause = f"the profile of {self.names[place]!r} could not be followed to its limit"
            raise FitError(cause, Status.NOT_CONVERGED)
        return limits[0]

    def log_odds(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Doubles:
        """The linear predictor of each row. A frame's columns are matched by name."""
        return self._predict(X, offset, unchanged)

    def predict_proba(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Doubles:
        """P(y = 1) for each row, or NaN if it has a missing value."""
        return self._predict(X, offset, sigmoid)

    def predict(self, X: MatrixLike, *, offset: ArrayLike | None = None) -> Integers:
        """The likelier class of each row, 0 or 1."""
        return self._predict(X, offset, above_zero, CLASSES)

    def predict_interval(
        self, X: MatrixLike, level: float = 0.95, *, offset: ArrayLike | None = None
    ) -> Doubles:
        """Limits of P(y = 1), shaped (rows, 2), from Wald's limits of the log odds."""
        matrix, offset = self._new_rows(X, offset)
        eta = linear_predictor(matrix, self.coef, self._terms.slopes, offset, missing_allowed=True)
        se = np.sqrt(variances_of_log_odds(matrix, self._root))
        limits = np.column_stack(wald_limits(eta, se, level))
        cdf(limits, out=limits)
        return limits

    def summary(self, level: float = 0.95, method: Limits = "wald") -> Table:
        """The table of coefficients and measures of fit.

        With "profile" it has profile limits and likelihood ratio p-values.
        """
        lower, upper = self.conf_int(level, method).T
        pvalues, limits = self.pvalues, f"Limits are {100 * level:g}% Wald"
        if method == "profile":
            pvalues = self._minimum("a profile").pvalues(np.arange(len(self.coef)))[0]
            limits = (
                f"Limits are {100 * level:g}% profile likelihood, and p is of the likelihood ratio"
                + (self._procedure.cov != "model") * ", both without the sandwich"
            )
        numbers = {"coef": self.coef, "se": self.se, "z": self.zvalues, "p": pvalues}
        numbers |= {"lower": lower, "upper": upper, "odds_ratio": self.odds_ratios}
        how, errors = self._procedure.method.title, self._procedure.method.errors
        if self.l2:
            how = f"{how}, l2 = {self.l2:g}" if errors else f"l2 = {self.l2:g}"
            errors = errors or "the penalised Hessian"
        if self._procedure.cov != "model":
            errors = (
                f"the sandwich {self._procedure.cov}"
                + f", in {self._clusters} clusters" * bool(self._clusters)
            )
        null_df = self.n - (self._procedure.intercept is not None)
        return Table(
            {"term": list(self.names)} | {name: v.tolist() for name, v in numbers.items()},
            above=f"Logistic regression ({how}), n = {self.n:.15g}, {self.n_iter} Newton steps",
            below=(
                f"{limits}{errors and f'; standard errors from {errors}'}.\n"
                f"Null deviance: {self.null_deviance:.6g} on {null_df:.15g} df\n"
                f"Residual deviance: {self.deviance:.6g} on {self.n - len(self.coef):.15g} df\n"
                f"Log-likelihood: {self.loglik:.6g}   AIC: {self.aic:.6g}"
            ),
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_source": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_upgraded(state) if "_rows" in state else state)

    def _wald(self, places: np.ndarray) -> float:
        root, z = self._root[places] / self.se[places, None], self.zvalues[places]
        solution, _, rank, _ = np.linalg.lstsq(root, z, rcond=1e-7 if self._clusters else None)
        if rank < len(places):
            raise ValueError(
                f"the covariance of these {len(places)} terms is singular, as with too few clusters"
            )
        return float(solution @ solution)

    def _rows(self, purpose: str) -> Source:
        if self._source is None:
            raise ValueError(
                f"{purpose} needs the data, which a pickle does not hold; "
                "work it out before pickling, or call regress on the data again"
            )
        return self._source

    def _minimum(self, purpose: str, check: bool = True) -> Minimum:
        if self._clusters or self._is_sampled:
            given = "groups" if self._clusters else "sampling weights"
            raise ValueError(f"{purpose} would be wrong with {given}; use Wald's")
        data, coef, objective, _ = self._rows(purpose)
        problem = self._procedure.problem(data, self.l2)._replace(starts=None)
        if check:
            _check_unchanged(solve(problem, starts=coef).field(fits.MINIMUM)[0], objective)
        return Minimum(
            problem, coef[None], np.array([objective]), (self.coef - coef[: len(self.coef)])[None]
        )

    def _fitted_rows(self, purpose: str) -> tuple[Data, np.ndarray]:
        data, coef, objective, _ = self._rows(purpose)
        if not isinstance(data, Data):
            raise TypeError(f"{purpose} needs the rows in memory, but these are Dask's")
        problem = self._procedure.problem(data, self.l2)
        _check_unchanged(solve(problem, starts=coef).field(fits.MINIMUM)[0], objective)
        eta = linear_predictor(data.X, self.coef, self._terms.slopes, data.offsets)
        return data, eta


@dataclass(frozen=True, eq=False, repr=False)
class Regressions(Frozen):
    """Many fits, a row for each. A fit whose `status` is not `Status.OK` holds NaN."""

    coef: Doubles
    se: Doubles
    status: NDArray[np.int8]
    loglik: Doubles
    n_iter: NDArray[np.int16]
    names: tuple[str, ...]
    method: str
    level: float = 0.95
    #: Lower limits, upper limits and p-values, unless they are Wald's.
    _profile: Doubles | None = None

    @property
    def lower(self) -> Doubles:
        """The lower confidence limits."""
        return self._inference[0]

    @property
    def upper(self) -> Doubles:
        """The upper confidence limits."""
        return self._inference[1]

    @functools.cached_property
    def pvalues(self) -> Doubles:
        """Wald p-values, or with profile limits those of the likelihood ratio."""
        return (
            read_only(wald_pvalues(self.coef, self.se))
            if self._profile is None
            else self._profile[2]
        )

    @functools.cached_property
    def _inference(self) -> Doubles:
        if self._profile is None:
            return read_only(np.array(wald_limits(self.coef, self.se, self.level)))
        return self._profile

    def __repr__(self) -> str:
        failed = np.count_nonzero(self.status)
        return f"Regressions(method={self.method!r}, shape={self.coef.shape}, failed={failed})"


def _check_unchanged(objective: float, at_the_fit: float) -> None:
    if not abs(objective - at_the_fit) <= 1e-8 * (1 + abs(at_the_fit)):
        raise ValueError("the data have changed since the fit; call regress again")


def _upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """A pickle of 0.1.0, which holds its rows."""
    (size, intercept, firth, l2, _), rows = state.pop("_model"), state.pop("_rows")
    data = rows.args[0] if isinstance(rows.args[0], Data) else rows()
    place = 0 if intercept else None
    procedure = Procedure(METHODS["firth" if firth else "mle"], place, size)
    objective = solve(procedure.problem(data, l2), starts=state["coef"]).field(fits.MINIMUM)[0]
    return state | {
        "l2": l2,
        "_terms": Terms(state["names"][intercept:], state.pop("_by_name"), place),
        "_procedure": procedure,
        "_clusters": 0,
        "_is_sampled": False,
        "_source": Source(data, state["coef"], objective, state["_root"]),
    }
