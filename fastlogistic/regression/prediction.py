"""Predictions for new rows."""

import functools
from typing import Any

import numpy as np
from numpy import ndarray

from .. import _checks, _labels
from .._checks import DOUBLE
from .._frozen import Frozen
from .._jit.compile import Function
from .._kernels.regression.prediction import predictor, unchanged
from .._kernels.regression.tiles import HEIGHT
from . import inputs
from .diagnosis import not_finite
from .matrices import for_prediction

CLASSES = np.dtype(np.int64)


class Predicts(Frozen):
    """The base of fits with `coef`, `names`, `intercept`, `_by_name` and `_has_offset`."""

    @functools.cached_property
    def _terms(self: Any) -> tuple[ndarray, tuple[str, ...]]:
        return np.ascontiguousarray(self.coef), self.names[self.intercept :]

    def _predict(self: Any, X: Any, offset: Any, finish: Function, dtype: Any = DOUBLE) -> ndarray:
        if offset is None and self._has_offset:
            raise ValueError("the fit had an offset, so pass offset for these rows (0 for none)")
        (coef, names), matrix = self._terms, X
        is_plain = type(X) is ndarray and X.dtype is DOUBLE and X.flags.aligned
        if not (is_plain and X.ndim == 2 and X.shape[1] == len(names)):
            matrix = for_prediction(X, names, self._by_name)
        if offset is not None:
            _labels.same_rows(X=X, offset=offset)
            offset = inputs.vector("offset", offset, len(matrix))
        return times(matrix, coef, names, offset, finish, dtype)


def times(
    X: ndarray,
    coef: ndarray,
    names: tuple[str, ...],
    offset: ndarray | None = None,
    finish: Function = unchanged,
    dtype: np.dtype = DOUBLE,
) -> ndarray:
    """`finish` of X times the slopes, plus any intercept and offset.

    `coef` and `offset` are contiguous, and `names` has one for each column.
    """
    n, cost = len(X), HEIGHT // 8 * (4 + len(coef))  # an eighth of a nanosecond a term
    result = np.empty(n, dtype)
    if predictor(finish).run(-(-n // HEIGHT), cost, (X, coef, offset, result)):
        if offset is not None:
            _checks.finite("offset", offset)
        raise ValueError(not_finite(X, names))
    return result
