"""Wald inference, and tail probabilities."""

import math
from typing import Any
lazy from statistics import NormalDist

import numpy as np
lazy from scipy import special

from . import checks


def critical_value(level: Any) -> float:
    return -NormalDist().inv_cdf((1 - checks.level(level)) / 2)


def wald_limits(estimates: np.ndarray, se: np.ndarray, level: Any) -> tuple[np.ndarray, np.ndarray]:
    reach = critical_value(level) * se
    return estimates - reach, estimates + reach


@np.errstate(divide="ignore", invalid="ignore")
def wald_pvalues(estimates: np.ndarray, se: np.ndarray) -> np.ndarray:
    return special.erfc(np.abs(estimates / se) / math.sqrt(2))


def chi_squared_pvalues(statistics: Any, df: int) -> Any:
    return special.erfc(np.sqrt(statistics / 2)) if df == 1 else special.chdtrc(df, statistics)
