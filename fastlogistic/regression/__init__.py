"""Logistic regression: one large fit, or many small ones."""

from .fitting import regress
from .linear import LinearProbability, linear_probability
from .many import regress_many
from .results import Regression, Regressions, Test

__all__ = [
    "LinearProbability",
    "Regression",
    "Regressions",
    "Test",
    "linear_probability",
    "regress",
    "regress_many",
]
