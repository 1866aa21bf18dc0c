"""FLIC and FLAC (Puhr et al. 2017), which undo Firth's pull of the mean risk towards one half."""

from dataclasses import replace

import numpy as np

from ..._kernels.regression import visitors
from ..._kernels.regression.fits import CODE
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
    data, model = plain.data, plain.model
    n, d, batch = data.size, data.X.shape[-1], () if data.reps is None else (data.reps,)
    leverages = rows_room(data)
    firth = solve(with_jeffreys(plain), visit=visitors.leverages, out=leverages)
    leverages[: firth.reps][firth.field(CODE) != 0] = 0

    def twice(
        first: np.ndarray | float, second: np.ndarray | float, lead: tuple[int, ...]
    ) -> np.ndarray:
        both = np.empty((*lead, 2 * n))
        both[..., :n], both[..., n:] = first, second
        return both

    columns = np.empty((*data.X.shape[:-2], d + 1, 2 * n))
    columns[..., :d, :n] = np.swapaxes(data.X, -1, -2)
    columns[..., :d, n:], columns[..., d, :n], columns[..., d, n:] = columns[..., :d, :n], 0, 1
    counts = 1.0 if data.counts is None else data.counts
    augmented = Data(
        np.swapaxes(columns, -1, -2),
        twice(data.y, 0.5, data.y.shape[:-1]),
        twice(
            1.0 if data.weights is None else data.weights,
            leverages[: firth.reps].reshape(*batch, n),
            batch,
        ),
        None
        if data.offsets is None
        else twice(data.offsets, data.offsets, data.offsets.shape[:-1]),
        twice(counts, 0.0, np.shape(counts)[:-1]),
        data.reps,
    )
    starts = np.column_stack([firth.coef, np.zeros(firth.reps)])
    return Problem(augmented, model._replace(size=model.size + 1), starts=starts)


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
