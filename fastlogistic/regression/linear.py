"""The least-squares baseline."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from .._formulas.status import Status
from .._kernels.regression.fits import CODE
from .._kernels.regression.prediction import above_half, unchanged
from .._support import labels
from .._support.types import Doubles, Integers, MatrixLike
from . import inputs
from .diagnosis import failure
from .estimation import procedure_for
from .prediction import CLASSES, Predicts
from .solving import Problem, first_step
from .terms import Terms, design_matrix


@dataclass(frozen=True, eq=False)
class LinearProbability(Predicts):
    """A straight line through outcomes of 0 and 1. `coef` has the intercept first."""

    coef: Doubles
    names: tuple[str, ...]
    _terms: Terms = field(repr=False)
    intercept, _has_offset = True, False

    def predict_proba(self, X: MatrixLike) -> Doubles:
        """The line's value at each row. It can leave [0, 1], which is what is wrong with it."""
        return self._predict(X, None, unchanged)

    def predict(self, X: MatrixLike) -> Integers:
        """Class 1 where the line is above 1/2, and otherwise 0."""
        return self._predict(X, None, above_half, CLASSES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_by_name" in state:  # a pickle of 0.1.0
            state["_terms"] = Terms(state["names"][1:], state.pop("_by_name"), 0)
        super().__setstate__(state)


def linear_probability(X: MatrixLike, y: ArrayLike) -> LinearProbability:
    """Fit P(y = 1) = b0 + x b by least squares. `X` and `y` are as for `regress`.

    Examples
    --------
    >>> fl.linear_probability([0, 1, 2, 3], [0, 0, 1, 1]).coef.round(4)
    array([-0.1,  0.4])
    """
    labels.same_rows(X=X, y=y)
    matrix, terms = design_matrix(X, True)
    model = procedure_for("mle", matrix.shape[1], 0, 0.0, None).model
    data, _ = inputs.observations(matrix, y, None, None, None, None)
    # At zero every p is 1/2 and every variance 1/4, so Newton's step fits 4 (y - 1/2).
    solved = first_step(problem := Problem(data, model))
    if status := int(solved.field(CODE)[0]):
        raise failure(Status(status), problem, solved, terms)
    coef = solved.coef[0] / 4
    coef[0] += 0.5
    return LinearProbability(coef, terms.names, terms)
