"""A scikit-learn classifier over `regress` (extra `sklearn`)."""

from typing import Any, Self

import numpy as np

from . import _checks
from ._extras import needs
from ._formulas.status import Status
from .errors import FitError
from .pointwise import logcdf, sigmoid
from .regression import inputs, regress
from .regression.matrices import named_matrix, names_of, plain_values
from .regression.prediction import times

with needs("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Binary logistic regression with any two labels.

    As in scikit-learn, and unlike `fastlogistic.regress`, the default is penalised:
    `C` means `l2 = 1 / C`. `C=np.inf` gives maximum likelihood, which raises under separation.

    Parameters
    ----------
    C : float
        The inverse of the strength of the L2 penalty. The intercept is not penalised.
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

    def __init__(
        self, C: float = 1.0, *, fit_intercept: bool = True, class_weight: Any = None
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` holds frequencies."""
        if not _checks.real("C", self.C) > 0:
            raise ValueError(f"C must be positive, but got {self.C}")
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
            self._fit(X, positive, weights)
        except FitError as error:
            if error.status != Status.SINGULAR or np.isinf(self.C):
                raise
            # Among large collinear columns, rounding hides the penalty. It is the same on their
            # principal axes, where nothing does.
            centre = X.mean(axis=0, dtype=float) * self.fit_intercept
            _, spreads, axes = np.linalg.svd(X - centre, full_matrices=False)
            axes = axes[spreads > 1e-14 * spreads[0]]
            self._fit((X - centre) @ axes.T, positive, weights)
            self.coef_ = self.coef_ @ axes
            self.intercept_ -= self.coef_ @ centre
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of `classes_[1]`."""
        if (values := self._plain_values(X)) is None:
            check_is_fitted(self)
            values = validate_data(self, X, reset=False, ensure_all_finite=False)
        X, _ = named_matrix(values)
        coef = np.concatenate([self.intercept_, self.coef_[0]], dtype=float)
        if len(coef) != 1 + X.shape[1]:
            raise ValueError(f"coef_ has shape {self.coef_.shape}, but X has {X.shape[1]} columns")
        return times(X, coef, inputs.numbered(X.shape[1]))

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

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: Any) -> None:
        result = regress(X, y, intercept=self.fit_intercept, weights=weights, l2=1 / self.C)
        self.coef_ = result.coef[None, int(result.intercept) :].copy()
        self.intercept_ = np.array([result.coef[0] if result.intercept else 0.0])
        self.n_iter_ = np.array([result.n_iter])

    def _plain_values(self, X: Any) -> np.ndarray | None:
        """The matrix of an X that would pass scikit-learn's checks, which are slow, or None."""
        if hasattr(self, "feature_names_in_"):
            is_frame = hasattr(type(X), "iloc") and hasattr(X, "columns")
            is_same = is_frame and names_of(X) == tuple(self.feature_names_in_)
            X = plain_values(X) if is_same else None
        is_plain = (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.size > 0
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and hasattr(self, "coef_")
        )
        return X if is_plain else None

    def _both_log_odds(self, X: Any) -> np.ndarray:
        return np.multiply.outer([-1.0, 1.0], self.decision_function(X)).T

    def _weights(self, y: np.ndarray, positive: np.ndarray, sample_weight: Any) -> Any:
        if sample_weight is not None:
            sample_weight = _checks.non_negative(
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
