"""A procedure is a method with its options. Here it is applied to one fit or to a batch."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._formulas.status import Status
from .._kernels.regression import fits, visitors
from .._kernels.regression.state import Model
from .._support import arrays, checks
from ..pointwise import logcdf
from .inputs import Data, is_fractional
from .methods import METHODS, Method
from .records import Fits
from .solving import Problem, solve

Covariance = Literal["model", "HC0", "HC1", "HC3"]
#: The solver keeps a few matrices of this side: 3 GB at the limit.
MOST_COLUMNS = 10_000


@dataclass(frozen=True)
class Procedure:
    method: Method
    #: Which coefficient is the intercept, or None. Unless it is the first, X holds its column.
    intercept: int | None
    size: int
    cov: str = "model"

    @property
    def model(self) -> Model:
        return Model(self.size, self.intercept == 0)

    def problem(self, data: Data, l2: Any) -> Problem:
        """What the method minimises. `l2` is a number, or one for each fit."""
        ridges = None
        if self.method.takes_l2 and np.count_nonzero(l2):
            ridges = np.multiply.outer(l2, np.arange(self.size) != self.intercept)
        return self.method.penalty(Problem(data, self.model, ridges, l2=l2))


class Estimates(NamedTuple):
    """Each array has a first axis for the fits."""

    coef: np.ndarray
    se: np.ndarray
    status: np.ndarray
    #: What was minimised, and the solver's records of that.
    problem: Problem
    solved: Fits
    #: With robust errors, the middle of the sandwich between the root and its transpose.
    middle: np.ndarray | None


def procedure_for(method: Any, columns: int, intercept: int | None, l2: Any, cov: Any) -> Procedure:
    """`columns` leaves out a first intercept."""
    chosen, size = METHODS[checks.one_of("method", method, METHODS)], columns + (intercept == 0)
    if not chosen.takes_l2 and np.count_nonzero(l2):
        raise ValueError(f"l2 must be 0 with method={method!r}, which has a penalty of its own")
    if chosen.needs_intercept and intercept != 0:
        raise ValueError(f"method {method!r} needs an intercept, as the first coefficient")
    if intercept and not chosen.only_sweeps:
        raise ValueError(f"method {method!r} needs the column of ones to come first")
    if size == 0:
        raise ValueError("X has no columns and there is no intercept, which leaves nothing to fit")
    if columns > MOST_COLUMNS:
        raise ValueError(f"X has {columns} columns, but at most {MOST_COLUMNS} are supported")
    cov = "model" if cov is None else checks.one_of("cov", cov, get_args(Covariance))
    return Procedure(chosen, intercept, size, cov)


def checked_l2(l2: Any, name: str = "l2") -> float:
    return checks.non_negative(name, arrays.real(name, l2))


def sorted_weights(
    weights: Any, sampling_weights: Any, cov: Any, has_fractions: bool, has_groups: bool = False
) -> tuple[Any, Any, Any]:
    """Frequencies, sampling weights and the covariance, from what the user gave as those."""
    if has_fractions and cov is None:
        raise ValueError(
            "weights are frequencies, but some are not whole numbers. If they are survey or "
            "inverse-probability weights, pass them as sampling_weights; if they do count "
            'observations, pass cov="model"'
        )
    if cov is None and (has_groups or sampling_weights is not None):
        cov = "HC1" if has_groups else "HC0"
    if cov == "model" and (has_groups or sampling_weights is not None):
        given = "groups" if has_groups else "sampling_weights"
        raise ValueError(f'cov="model" would be wrong with {given}; choose "HC0", "HC1" or "HC3"')
    if has_fractions and cov != "model":  # a sandwich has no use for fractions of a row
        sampled = 1 if sampling_weights is None else sampling_weights
        if np.ndim(weights) < 2:
            return None, weights * sampled, cov
        of_fit = is_fractional(weights).any(axis=1, keepdims=True)
        return np.where(of_fit, 1, weights), np.where(of_fit, weights, 1) * sampled, cov
    return weights, sampling_weights, cov


def has_fractions(weights: Any) -> bool:
    if weights is None or weights.dtype.kind != "f":
        return False
    return bool(is_fractional(weights).any())


def count_per_row(counts: Iterable[Any]) -> float:
    """How many observations a row stands for on average, by its weight and its trials."""
    return math.prod(float(own.mean()) for own in counts if own.size and not has_fractions(own))


def estimate(procedure: Procedure, data: Data, l2: Any, keep_root: bool = False) -> Estimates:
    problem, size, cov = procedure.problem(data, l2), procedure.size, procedure.cov
    visit = {"model": None, "HC3": visitors.jackknife_scores}.get(cov, visitors.squared_scores)
    solved = solve(problem, visit=visit, matrices=2 if visit else keep_root)
    coef, se, status = solved.coef[:, :size], solved.se[:, :size], solved.field(fits.CODE)
    middle = None
    if visit:
        middle, root = solved.visited_matrix, solved.root[:, :size]
        if cov == "HC1":
            middle = middle * np.reshape(small_sample_factor(data, size, 0), (-1, 1, 1))
        se = np.sqrt(np.maximum(np.sum(root @ middle * root, axis=2), 0))
        if data.reps:
            is_lost = (status == 0) & have_vanished(se, solved.se[:, :size]).any(axis=1)
            coef, se = (np.where(is_lost[:, None], np.nan, own) for own in (coef, se))
            status = np.where(is_lost, Status.DEGENERATE, status)
    if procedure.method.refit:
        coef = procedure.method.refit(data, coef)
        status = np.where((status == 0) & np.isnan(coef[:, 0]), Status.DEGENERATE, status)
        se = np.where(status[:, None], np.nan, se)
    return Estimates(coef, se, status, problem, solved, middle)


def have_vanished(robust: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Whether standard errors are mere rounding, as where each row or cluster has its own term."""
    return ~(robust > 1e-7 * model)


@np.errstate(divide="ignore", invalid="ignore")
def small_sample_factor(data: Data, size: int, spent: int) -> Any:
    """(n - spent) / (n - size), or NaN where no degree of freedom is left."""
    n = np.asarray(data.observations, float)
    return np.where(n > size, (n - spent) / (n - size), np.nan)


def losses(procedure: Procedure, data: Data, found: Estimates) -> np.ndarray:
    """Minus the log-likelihood of the user's rows."""
    if found.problem.data is data and not procedure.method.refit:
        return found.solved.field(fits.FINAL_LOSS)
    eta = data.log_odds(found.coef)
    weights = np.ones(data.size) if data.weights is None else data.weights
    failures = 1 - data.y if data.weights is None else (1 - data.y) * weights
    return np.vecdot(failures, eta) - np.vecdot(weights, logcdf(eta))
