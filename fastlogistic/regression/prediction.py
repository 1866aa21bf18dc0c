"""The linear predictor of new rows."""

from typing import Any

import numpy as np

from .. import _checks
from . import inputs
from .diagnosis import not_finite

_VALUES_AT_ONCE = 1 << 20


def linear_predictor(fit: Any, X: Any, offset: Any = None) -> np.ndarray:
    """`fit` has `coef`, `names`, `intercept` and `_by_name`."""
    _checks.same_index(X=X, offset=offset)
    names, slopes = fit.names[fit.intercept :], fit.coef[int(fit.intercept) :]
    X = inputs.for_prediction(X, names, fit._by_name)
    result = np.empty(len(X))
    # In pieces, because NumPy copies whatever is not float64 before it multiplies.
    piece = 1 + _VALUES_AT_ONCE // (1 + len(names))
    with np.errstate(all="ignore"):
        for first in range(0, len(X), piece):
            np.matmul(X[first : first + piece], slopes, out=result[first : first + piece])
    if not np.isfinite(result).all():
        raise ValueError(not_finite(X, names))
    if fit.intercept:
        result += fit.coef[0]
    if offset is not None:
        result += _checks.finite("offset", inputs.vector("offset", offset, len(X)))
    return result
