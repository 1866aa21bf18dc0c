"""How well each fit predicts the true probabilities of fresh rows, which all replicates share."""

import functools
from typing import Any

import numpy as np

from .._jit.threads import thread_count
from .._kernels.concordance import accuracies
from .._kernels.regression.prediction import predictions
from .._kernels.regression.state import Model
from ..generators.seeds import uniforms
from ..pointwise import sigmoid
from ..regression.inputs import Data
from ..regression.solving import Problem, solve
from .designs import resized, sampler_for

# No replicate has this stream.
_STREAM = 2**64 - 1
_VALUES_PER_THREAD = 1 << 17
# The last step's length. Its square is the error.
_TOLERANCE = 1e-4
_NAMES = "auc", "calibration_slope", "calibration_intercept", "brier", "mape"


def validation(plan: Any, seed: Any) -> Any:
    if not plan.validate:
        return None
    X = fresh_rows(plan, seed)
    return functools.partial(_measures, X, sigmoid(predictions(X, plan.truth)[0]))


def fresh_rows(plan: Any, seed: Any) -> np.ndarray:
    draw = sampler_for(resized(plan.design, plan.validate), plan.truth, 1)
    return draw(uniforms(0, seed, _STREAM, 0), 1)[0][0]


def _measures(X: np.ndarray, risks: np.ndarray, coef: np.ndarray) -> dict[str, np.ndarray]:
    found = np.full((len(_NAMES), len(coef)), np.nan)
    fitted = np.flatnonzero(~np.isnan(coef).all(axis=1))
    step = thread_count() * (1 + _VALUES_PER_THREAD // len(X))
    for start in range(0, len(fitted), step):
        own = fitted[start : start + step]
        log_odds = predictions(X, np.nan_to_num(coef[own]))[0]
        line = Problem(Data(log_odds[..., None], risks, reps=len(own)), Model(2, True))
        shift = Problem(Data(X[:, :0], risks, offsets=log_odds, reps=len(own)), Model(1, True))
        auc, brier, mape = accuracies(log_odds, risks)
        slope = solve(line, starts=np.array([0.0, 1.0]), tolerance=_TOLERANCE).coef[:, 1]
        intercept = solve(shift, starts=np.zeros(1), tolerance=_TOLERANCE).coef[:, 0]
        found[:, own] = auc, slope, intercept, brier, mape
    return dict(zip(_NAMES, found, strict=True))
