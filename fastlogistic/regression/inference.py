"""Profile limits and likelihood tests, for one fit or a batch."""

from typing import NamedTuple

import numpy as np

from .._kernels.regression import fits
from .._support.normal import chi_squared_pvalues
from .solving import Problem, profile_limits, solve


class Minimum(NamedTuple):
    """Where a method's problem has its minimum."""

    problem: Problem
    coef: np.ndarray
    objective: np.ndarray
    #: What a refit then added to each of the user's coefficients.
    shift: np.ndarray

    def limits(self, terms: np.ndarray, quantile: float) -> tuple[np.ndarray, np.ndarray]:
        """Shaped (fits, terms, 2), and the objective that the data give now."""
        found, objective = profile_limits(self.problem, self.coef, terms, quantile)
        return found + self.shift[:, terms, None], objective

    def statistics(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likelihood ratio and score statistics of these terms being zero.

        The terms stay in the model, so any penalty is that of the full one.
        """
        held, starts = np.zeros(self.coef.shape[1], bool), np.zeros(self.coef.shape)
        held[terms], starts[:, terms] = True, -np.nan_to_num(self.shift[:, terms])
        null = solve(self.problem, starts=starts, held=held, tolerance=1e-8)
        ratio = 2 * np.maximum(null.field(fits.MINIMUM) - self.objective, 0)
        return ratio, null.field(fits.SCORE_STATISTIC)

    def pvalues(self, terms: np.ndarray) -> np.ndarray:
        """Of each term's likelihood ratio test, shaped (fits, terms)."""
        ratios = [self.statistics(terms[[k]])[0] for k in range(len(terms))]
        return chi_squared_pvalues(np.column_stack(ratios), 1)
