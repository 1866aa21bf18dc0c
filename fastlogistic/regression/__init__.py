"""Logistic regression: one large fit, or many small ones."""

from .fitting import regress, regress_many
from .linear import LinearProbability, linear_probability
from .results import Regression, Regressions

__all__ = [
    "LinearProbability",
    "Regression",
    "Regressions",
    "linear_probability",
    "regress",
    "regress_many",
]
