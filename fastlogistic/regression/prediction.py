"""The linear predictor of new rows."""

from typing import Any

import numpy as np

from .. import _checks, _labels
from .._jit.kernel import scratch
from .._kernels.regression.prediction import multiply
from .._kernels.regression.tiles import HEIGHT, tile_size
from . import inputs
from .diagnosis import not_finite


def linear_predictor(fit: Any, X: Any, offset: Any = None) -> np.ndarray:
    """`fit` has `coef`, `names`, `intercept` and `_by_name`."""
    names = fit.names[fit.intercept :]
    matrix = inputs.for_prediction(X, names, fit._by_name)
    result = times(matrix, fit.coef, names)
    if offset is not None:
        _labels.same_rows(X=X, offset=offset)
        result += _checks.finite("offset", inputs.vector("offset", offset, len(matrix)))
    return result


def times(X: np.ndarray, coef: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """X times the slopes, plus any intercept. `names` has one for each column."""
    result, flaw, tiles = np.empty(len(X)), np.zeros(1), -(-len(X) // HEIGHT)
    room, coef = scratch(tiles, tile_size(len(coef))), np.ascontiguousarray(coef)
    multiply.run(tiles, 0.2 * HEIGHT * len(coef), (X, coef, room, result, flaw))
    if flaw[0]:
        raise ValueError(not_finite(X, names))
    return result
