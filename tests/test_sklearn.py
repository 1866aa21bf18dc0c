import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fastlogistic.sklearn import LogisticRegression

from .test_regression import problem


def test_conventions():
    results = check_estimator(LogisticRegression(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 100}, {"alpha": 0}, {"fit_intercept": False}, {"class_weight": "balanced"}],
)
def test_agrees_with_scikit_learn(options):
    X, y = problem(400, 3)
    X = pd.DataFrame(X, columns=list("abc"))
    labels = np.where(y, "cat", "dog")
    weights = np.arange(400) % 3
    ours = LogisticRegression(**options).fit(X, labels, weights)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options).fit(
        X, labels, weights
    )
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-8, strict=True)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=1e-8)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("C", [0.01, 4, np.inf])
def test_c_is_the_inverse_of_alpha(C):
    X, y = problem(100, 2)
    by_c, by_alpha = LogisticRegression(C).fit(X, y), LogisticRegression(alpha=1 / C).fit(X, y)
    assert_array_equal(by_c.coef_, by_alpha.coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "C must be positive"),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.inf}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"C": 2, "alpha": 2}, "alpha or C"),
    ],
)
def test_bad_penalties(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(*problem(50, 2))


def test_large_collinear_columns():
    X, y = problem(500, 1)
    twice, once = (
        LogisticRegression(C).fit(columns * 1e8, y) for C, columns in ((1, X[:, [0, 0]]), (2, X))
    )
    assert_allclose(twice.coef_, once.coef_[:, [0, 0]] / 2, rtol=1e-6)
    assert_allclose(twice.intercept_, once.intercept_, rtol=1e-6)


def test_in_a_search_on_joblib_workers():
    X, y = problem(300, 3)
    scores = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {"logisticregression__alpha": [1000, 1]},
            scoring="neg_log_loss",
            n_jobs=2,
        )
        .fit(X, 5 * y - 1)
        .cv_results_["mean_test_score"]
        for model in (LogisticRegression(), linear_model.LogisticRegression(tol=1e-10))
    ]
    assert_allclose(*scores, rtol=1e-6)


def test_predictions_are_checked_as_scikit_learn_checks_them():
    X, y = problem(50, 2)
    with pytest.raises(NotFittedError):
        LogisticRegression().predict(X)
    model = LogisticRegression().fit(X, y)
    for bad, message in (X[:, :1], "1 features"), (X[:0], "0 sample"), (X * np.nan, "NaN"):
        with pytest.raises(ValueError, match=message):
            model.predict_proba(bad)
    with pytest.warns(UserWarning, match="feature names"):
        model.fit(pd.DataFrame(X, columns=["a", "b"]), y).predict(X)


def test_frames_get_scikit_learns_checks():
    X, y = problem(400, 2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0})
    model = LogisticRegression().fit(frame, y)
    right = frame.to_numpy(float) @ model.coef_[0] + model.intercept_
    for held in frame, frame.astype(float), frame.astype({"a": "Float64"}):
        assert_allclose(model.decision_function(held), right, rtol=0, atol=1e-14)
    for held, message in (
        (frame[["b", "a"]], "same order"),
        (frame[:0], "0 sample"),
        (frame.assign(a=np.nan), "NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(held)
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
