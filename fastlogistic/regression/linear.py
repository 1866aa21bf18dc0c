"""The least-squares baseline."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .. import _labels
from .._formulas.status import Status
from .._kernels.regression import small, steps
from .._kernels.regression.newton import derivatives
from .._kernels.regression.prediction import above_half, unchanged
from . import inputs, solving
from .diagnosis import failure
from .matrices import named_matrix
from .prediction import CLASSES, Predicts


@dataclass(frozen=True, eq=False)
class LinearProbability(Predicts):
    """A straight line through outcomes of 0 and 1. `coef` has the intercept first."""

    coef: np.ndarray
    names: tuple[str, ...]
    _by_name: bool = field(repr=False)
    intercept, _has_offset = True, False

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The line's value at each row. It can leave [0, 1], which is what is wrong with it."""
        return self._predict(X, None, unchanged)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Class 1 where the line is above 1/2, and otherwise 0."""
        return self._predict(X, None, above_half, CLASSES)


def linear_probability(X: ArrayLike, y: ArrayLike) -> LinearProbability:
    """Fit P(y = 1) = b0 + x b by least squares. `X` and `y` are as for `regress`.

    Examples
    --------
    >>> fl.linear_probability([0, 1, 2, 3], [0, 0, 1, 1]).coef.round(4)
    array([-0.1,  0.4])
    """
    _labels.same_rows(X=X, y=y)
    matrix, columns = named_matrix(X)
    model = inputs.model_for(matrix.shape[1], "mle", True)
    names = inputs.term_names(columns, model)
    data, _ = inputs.observations(matrix, y, None, None, None)
    rows, solver = solving.SharedRows(data), solving.new_solver(model)
    rows.choose_frame(solver)
    loss, regular = derivatives(rows, solver)
    if not (regular and np.isfinite(loss)):
        record = np.zeros(small.COEFFICIENTS)
        record[small.STATUS] = Status.SINGULAR if np.isfinite(loss) else Status.NOT_FINITE
        raise failure(record, solver.memory, model, names, data)
    # At zero every p is 1/2 and every variance 1/4, so Newton's step fits 4 (y - 1/2).
    steps.solve(solver, False)
    steps.advance(solver, 0.25, 1.0)
    coef = np.empty(model.size)
    steps.finish(solver, coef, np.empty(model.size))
    coef[0] += 0.5
    return LinearProbability(coef, names, columns is not None)
