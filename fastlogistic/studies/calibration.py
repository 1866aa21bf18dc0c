"""The coefficients that give a design a prevalence and an AUC."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special
lazy from scipy.optimize import brentq
lazy from scipy.stats import qmc

from .._kernels.designs import through_copula
from .._support import arrays, checks, labels
from .._support.types import Doubles, MatrixLike
from ..pointwise import logit, sigmoid
from ..sampling import uniform
from .designs import BinaryDesign, Design, NormalDesign, RandomDesign, checked_design

_POINTS, _AT_ONCE = 1 << 19, 1 << 12
# The log odds' standard deviation is sought up to this.
_STRONGEST = 1024


def calibrate(
    design: RandomDesign | MatrixLike,
    slopes: ArrayLike,
    *,
    prevalence: float,
    auc: float | None = None,
) -> Doubles:
    """The intercept, and `slopes` times one factor, that give this prevalence and this AUC.

    Both are those of the design's population, to three digits, and the same in every call.

    Parameters
    ----------
    design : Design, NormalDesign, BinaryDesign, array_like or data frame
    slopes : array_like
        One for each column. Without `auc` they stay as they are.
    prevalence, auc : float

    Examples
    --------
    >>> fl.calibrate(fl.NormalDesign(100, 2), [2, 1], prevalence=0.2, auc=0.85).round(3)
    array([-2.074,  1.574,  0.787])
    """
    design, names = checked_design(design, True)
    labels.in_order("slopes", slopes, names[1:])
    slopes = checks.finite("slopes", np.atleast_1d(arrays.double_array("slopes", slopes)))
    if slopes.shape != (len(names) - 1,):
        raise ValueError(f"slopes must have {len(names) - 1} values, but has shape {slopes.shape}")
    prevalence = checks.between("prevalence", prevalence, 0, 1)
    values, weights = _population(design, slopes)

    def intercept(factor: float) -> float:
        ends = logit(prevalence) - factor * values[[-1, 0]] + [-1, 1]
        return brentq(
            lambda a: np.sum(weights * sigmoid(a + factor * values)) - prevalence,
            *ends,
            maxiter=2000,
        )

    def auc_at(factor: float) -> float:
        events = weights * sigmoid(intercept(factor) + factor * values)
        others = weights - events
        return np.sum(events * (np.cumsum(others) - others / 2)) / (events.sum() * others.sum())

    if auc is None:
        return np.r_[intercept(1.0), slopes]
    auc = checks.between("auc", auc, 0.5, 1)
    if len(values) < 2:
        raise ValueError("with these slopes all rows have the same risk, so the AUC is 0.5")
    # The mean distance from the median, which heavy tails sway less than a variance.
    unit = 1 / np.sum(weights * abs(values - values[np.cumsum(weights).searchsorted(0.5)]))
    strongest = unit
    while (reached := auc_at(strongest)) < auc:
        if (strongest := 4 * strongest) > _STRONGEST * unit:
            raise ValueError(f"auc={auc} is out of reach: this design gives at most {reached:.3f}")
    factor = brentq(lambda f: auc_at(f) - auc, 0, strongest, xtol=1e-9 * unit)
    return np.r_[intercept(factor), factor * slopes]


def _population(design: Any, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of x times the slopes, in order, and their probabilities."""
    if isinstance(design, NormalDesign):
        variance = (1 - design.corr) * np.sum(slopes**2) + design.corr * slopes.sum() ** 2
        z = np.linspace(-9, 9, 20_001 if variance else 1)
        return math.sqrt(variance) * z, np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    if isinstance(design, Design) and not design._margins:
        design = design._table[1:].reshape(-1, design.d)
    sums = design @ slopes if isinstance(design, np.ndarray) else _at_sobol_points(design, slopes)
    values, counts = np.unique(sums, return_counts=True)
    return values, counts / len(sums)


def _at_sobol_points(design: Design | BinaryDesign, slopes: np.ndarray) -> np.ndarray:
    points, sums = qmc.Sobol(design.d, scramble=False), []
    # Unshifted, the first point would lie in every column's tail at once.
    shifts = (np.floor(uniform((design.d, 1), seed=0) * _POINTS) + 0.5) / _POINTS
    for _ in range(_POINTS // _AT_ONCE):
        u = np.ascontiguousarray((points.random(_AT_ONCE).T + shifts) % 1)
        if isinstance(design, BinaryDesign):
            columns = u < design.p
        else:
            columns = special.ndtri(u)
            through_copula(columns.reshape(-1), _AT_ONCE, _AT_ONCE, design.d, design._columns()[1])
        sums.append(np.einsum("j,ji", slopes, columns))
    return np.concatenate(sums)
