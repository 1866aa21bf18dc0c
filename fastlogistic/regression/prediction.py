"""Predictions for new rows."""

from typing import Any

import numpy as np

from .._jit.compile import Function
from .._jit.entry import origin
from .._kernels.columns import Matrix
from .._kernels.regression.prediction import predictor, unchanged
from .._kernels.regression.tiles import HEIGHT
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
    (n, width), full = X.shape, np.zeros(1 + X.shape[1])
    if len(coef) - width not in (0, 1) or (offset is not None and offset.shape != (n,)):
        raise ValueError(f"X has shape {X.shape}, which does not suit {len(coef)} coefficients")
    full[len(full) - len(coef) :], result = coef, np.empty(n, dtype)
    matrix = Matrix(origin(X), X.strides[0] // X.itemsize, X.strides[1] // X.itemsize)
    args = matrix, X.shape, full, None if offset is None else origin(offset), result
    # A term takes an eighth of a nanosecond.
    if predictor(finish).run(-(-n // HEIGHT), HEIGHT // 8 * (4 + width), args):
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
