"""Predictions for new rows."""

from typing import Any

import numpy as np

from .._jit.compile import Function
from .._kernels.regression.prediction import predictions, unchanged
from .._support import labels
from .._support.arrays import DOUBLE
from .._support.frozen import Frozen
from . import inputs
from .diagnosis import first_unusable

CLASSES = np.dtype(np.int64)
_VALUES_AT_ONCE = 1 << 18


class Predicts(Frozen):
    """The base of fits with `coef`, `_terms` and `_has_offset`."""

    def _new_rows(self: Any, X: Any, offset: Any) -> tuple[np.ndarray, Any]:
        if offset is None and self._has_offset:
            raise ValueError("the fit had an offset, so pass offset for these rows (0 for none)")
        matrix = self._terms.matrix_for(X)
        if offset is not None:
            labels.same_rows(X=X, offset=offset)
            offset = inputs.vector("offset", offset, len(matrix))
        return matrix, offset

    def _predict(
        self: Any, X: Any, offset: Any, finish: Function, dtype: Any = DOUBLE
    ) -> np.ndarray:
        """A row with a missing value gives NaN, unless the result is a class."""
        matrix, offset = self._new_rows(X, offset)
        return linear_predictor(
            matrix, self.coef, self._terms.slopes, offset, finish, dtype, dtype is DOUBLE
        )


def linear_predictor(
    X: np.ndarray,
    coef: np.ndarray,
    names: tuple[str, ...],
    offset: np.ndarray | None = None,
    finish: Function = unchanged,
    dtype: np.dtype = DOUBLE,
    missing_allowed: bool = False,
) -> np.ndarray:
    """`finish` of X times the slopes, plus any intercept and offset. Each column has a name."""
    result, is_finite = predictions(X, coef, offset, finish, dtype)
    if not is_finite:
        is_bad = np.isinf if missing_allowed else lambda values: ~np.isfinite(values)
        if offset is not None and is_bad(offset).any():
            raise ValueError(f"offset must be finite, but got {offset[is_bad(offset)][0]}")
        if cause := first_unusable(X, names, is_bad):
            raise ValueError(cause)
    return result


def variances_of_log_odds(X: np.ndarray, root: np.ndarray) -> np.ndarray:
    """`root` times its transpose is the covariance, which may start with an intercept's."""
    first, step = len(root) - X.shape[1], 1 + _VALUES_AT_ONCE // len(root)
    result = np.empty(len(X))
    for start in range(0, len(X), step):
        z = X[start : start + step] @ root[first:] + root[:first].sum(axis=0)
        result[start : start + step] = np.einsum("ij,ij->i", z, z)
    return result
