"""The two normal-distribution values that Wald inference needs."""

import math
from typing import Any

import numpy as np

from . import _checks


def critical_value(level: Any) -> float:
    from statistics import NormalDist  # slow to import, and most programs never get here

    return -NormalDist().inv_cdf((1 - _checks.level(level)) / 2)


def two_sided_pvalues(z: np.ndarray) -> np.ndarray:
    return np.array([math.erfc(abs(value) / math.sqrt(2)) for value in z])
