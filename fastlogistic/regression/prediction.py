"""The linear predictor of new rows."""

from typing import Any

import numpy as np

from .. import _checks
from .._jit.kernel import scratch
from .._kernels.regression.prediction import HEIGHT, multiply
from .._kernels.regression.state import Model
from .._kernels.regression.tiles import tile_size
from . import inputs
from .diagnosis import not_finite


def linear_predictor(fit: Any, X: Any, offset: Any = None) -> np.ndarray:
    """`fit` has `coef`, `names`, `intercept` and `_by_name`."""
    names = fit.names[fit.intercept :]
    matrix = inputs.for_prediction(X, names, fit._by_name)
    result = times(matrix, fit.coef, fit.intercept, names)
    if offset is not None:
        _checks.same_rows(X=X, offset=offset)
        result += _checks.finite("offset", inputs.vector("offset", offset, len(matrix)))
    return result


def times(X: np.ndarray, coef: np.ndarray, intercept: bool, names: tuple[str, ...]) -> np.ndarray:
    """X times the slopes, plus any intercept. `names` has one for each column."""
    result, tiles = np.empty(len(X)), -(-len(X) // HEIGHT)
    rows, model = inputs.Data(X, result).rows(), Model(len(coef), intercept, False, 0.0, -1)
    room = scratch(tiles, tile_size(model.size, HEIGHT))
    multiply.run(
        tiles, 0.4 * HEIGHT * model.size, rows, model, np.ascontiguousarray(coef), room, result
    )
    if np.count_nonzero(np.isfinite(result)) < len(X):
        raise ValueError(not_finite(X, names))
    return result
