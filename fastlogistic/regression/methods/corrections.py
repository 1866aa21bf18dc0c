"""FLIC and FLAC (Puhr et al. 2017), which undo Firth's pull of the mean risk towards one half."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._kernels.columns import repeated
from ..._kernels.regression import visitors
from ..._kernels.regression.fits import CODE, ONES, ZEROS
from ..._kernels.regression.state import Model
from ..inputs import Data
from ..solving import Problem, rows_room, solve
from .likelihood import FIRTH, with_jeffreys
from .method import Method


def _with_new_intercept(data: Data, coef: np.ndarray) -> np.ndarray:
    """The maximum likelihood intercept for these slopes."""
    offsets = data.log_odds(np.nan_to_num(coef))
    alone = replace(data.with_columns([]), offsets=offsets if data.reps else offsets[0])
    found = solve(Problem(alone, Model(1, True)), starts=np.zeros(1))
    return np.where(
        found.field(CODE)[:, None], np.nan, coef + found.coef * np.eye(1, coef.shape[1])
    )


def _with_pseudo_rows(plain: Problem) -> Problem:
    """Each row again, with half a success, Firth's leverage as weight, and 1 in a new column."""
    data, n, leverages = plain.data, plain.data.size, rows_room(plain.data)
    firth = solve(with_jeffreys(plain), visit=visitors.leverages, out=leverages)
    # Added rows must not stand in for a class that the user's lack.
    is_one_class = np.minimum(firth.field(ONES), firth.field(ZEROS)) == 0
    leverages[: firth.reps][is_one_class | (firth.field(CODE) != 0)] = 0

    def twice(first: Any, second: Any) -> np.ndarray:
        both = np.empty((*max(np.shape(first), np.shape(second), key=len)[:-1], 2 * n))
        both[..., :n], both[..., n:] = 1.0 if first is None else first, second
        return both

    X = repeated(data.X, 2, 1)
    X[..., -1] = twice(0.0, 1.0)
    augmented = Data(
        X,
        twice(data.y, 0.5),
        twice(data.weights, leverages[: data.reps] if data.reps else leverages[0]),
        None if data.offsets is None else twice(data.offsets, data.offsets),
        twice(data.counts, 0.0),
        data.reps,
    )
    starts = np.column_stack([firth.coef, np.zeros(firth.reps)])
    return Problem(augmented, plain.model._replace(size=plain.model.size + 1), starts=starts)


FLIC = Method(
    "flic",
    "Firth's, with a corrected intercept",
    f"{FIRTH.errors} at Firth's fit",
    with_jeffreys,
    _with_new_intercept,
    needs_intercept=True,
    cost=4,
)
FLAC = Method(
    "flac",
    "Firth's, with an added covariate",
    "the information of the augmented data",
    _with_pseudo_rows,
    needs_intercept=True,
    cost=6,
)
