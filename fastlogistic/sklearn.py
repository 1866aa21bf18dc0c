"""A scikit-learn classifier over `regress` (extra `sklearn`)."""

from typing import Any, Self

import numpy as np

from ._formulas.status import Status
from ._kernels.regression.fits import CODE, ITERATIONS
from ._support import arrays, checks
from ._support.extras import needs
from .errors import FitError
from .pointwise import logcdf, sigmoid
from .regression import inputs
from .regression.diagnosis import failure
from .regression.estimation import checked_l2, procedure_for
from .regression.prediction import linear_predictor
from .regression.solving import solve
from .regression.terms import as_matrix, design_matrix, numbered

with needs("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Binary logistic regression with any two labels.

    As in scikit-learn, and unlike `fastlogistic.regress`, the default is penalised:
    `alpha` is `l2`, and 1 by default. `alpha=0` gives maximum likelihood, which raises under
    separation.

    Parameters
    ----------
    C : float
        `1 / alpha`. Give one or the other.
    alpha : float, optional
        The strength of the L2 penalty. The intercept is not penalised.
    fit_intercept : bool
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        Shaped as those of scikit-learn's `LogisticRegression`.

    Examples
    --------
    >>> from fastlogistic.sklearn import LogisticRegression
    >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    coef_: np.ndarray
    intercept_: np.ndarray
    alpha: float | None = None  # pickles of 0.1.0 have none

    def __init__(
        self,
        C: float = 1.0,
        *,
        alpha: float | None = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` holds frequencies."""
        l2 = self._l2()
        # regress finds missing values without a pass of its own.
        X, y = validate_data(self, X, y, ensure_all_finite=False)
        # Sorting all labels to find two would take as long as the fit.
        others = y != y[0]
        second = y[others.argmax()]
        if np.count_nonzero(others) != np.count_nonzero(y == second):
            check_classification_targets(y)
            if not others.any():
                raise ValueError(f"y has only one class, {y[0]!r}, but a fit needs two")
            raise ValueError("Only binary classification is supported, but y has more classes")
        self.classes_ = np.unique(y[[0, others.argmax()]])
        check_classification_targets(self.classes_)
        positive = y == self.classes_[1]
        weights = self._weights(y, positive, sample_weight)
        try:
            self._fit(X, positive, weights, l2)
        except FitError as error:
            if error.status != Status.SINGULAR or not l2:
                raise
            # Among large collinear columns, rounding hides the penalty. It is the same on their
            # principal axes, where nothing does.
            centre = X.mean(axis=0, dtype=float) * self.fit_intercept
            _, spreads, axes = np.linalg.svd(X - centre, full_matrices=False)
            axes = axes[spreads > 1e-14 * spreads[0]]
            self._fit((X - centre) @ axes.T, positive, weights, l2)
            self.coef_ = self.coef_ @ axes
            self.intercept_ -= self.coef_ @ centre
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of `classes_[1]`."""
        check_is_fitted(self)
        X = as_matrix(validate_data(self, X, reset=False, ensure_all_finite=False))
        coef = np.concatenate([self.intercept_, self.coef_[0]], dtype=float)
        if len(coef) != 1 + X.shape[1]:
            raise ValueError(f"coef_ has shape {self.coef_.shape}, but X has {X.shape[1]} columns")
        return linear_predictor(X, coef, numbered(X.shape[1], True).slopes)

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, shaped (rows, 2)."""
        return sigmoid(self._both_log_odds(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The log of `predict_proba`, finite in the tails."""
        return logcdf(self._both_log_odds(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _l2(self) -> float:
        if not arrays.real("C", self.C) > 0:
            raise ValueError(f"C must be positive, but got {self.C}")
        if self.alpha is None:
            return checked_l2(1 / self.C)
        if self.C != 1:
            raise ValueError(f"give alpha or C, but got both: {self.alpha} and {self.C}")
        return checked_l2(self.alpha, "alpha")

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: Any, l2: float) -> None:
        matrix, terms = design_matrix(X, self.fit_intercept)
        data, _ = inputs.observations(matrix, y, weights, None, None, None)
        problem = procedure_for("mle", matrix.shape[1], terms.intercept, l2, None).problem(data, l2)
        solved = solve(problem, wants_errors=False)
        if status := int(solved.field(CODE)[0]):
            raise failure(Status(status), problem, solved, terms)
        self.coef_ = solved.coef[:, int(self.fit_intercept) :].copy()
        self.intercept_ = solved.coef[0, :1].copy() if self.fit_intercept else np.zeros(1)
        self.n_iter_ = solved.field(ITERATIONS).astype(int)

    def _both_log_odds(self, X: Any) -> np.ndarray:
        return np.multiply.outer([-1.0, 1.0], self.decision_function(X)).T

    def _weights(self, y: np.ndarray, positive: np.ndarray, sample_weight: Any) -> Any:
        if sample_weight is not None:
            sample_weight = checks.non_negative(
                "sample_weight", inputs.vector("sample_weight", sample_weight, len(y))
            )
            if not sample_weight.any():
                raise ValueError("sample_weight is zero for every row")
        if self.class_weight is None:
            return sample_weight
        by_class = compute_class_weight(
            self.class_weight, classes=self.classes_, y=y, sample_weight=sample_weight
        )
        return by_class[positive.astype(np.intp)] * (1 if sample_weight is None else sample_weight)
