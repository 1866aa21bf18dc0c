import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import fastlogistic as fl

MIXED = {"treat": stats.bernoulli(0.3), "crp": stats.lognorm(0.7), "visits": stats.poisson(2.5)}
ROWS = pd.DataFrame({"age": [31.0, 45, 52, 67, 80], "town": ["a", "b", "a", "c", "b"]})


def rows_of(design, coef=None, seed=1):
    coef = np.zeros(design.d + 1) if coef is None else coef
    crude = fl.Analysis(terms=[])
    return fl.simulate_regression(design, coef, 1, crude, seed=seed).data(0)


@pytest.mark.parametrize(
    "margin",
    [
        stats.norm(1e6, 3),
        stats.lognorm(2.5),
        stats.gamma(0.2),
        stats.beta(0.5, 0.3),
        stats.t(1),
        stats.uniform(-1, 2),
        stats.triang(0.2),
        stats.Normal(mu=1, sigma=2),
        stats.rv_histogram(([3, 0, 1], [0, 1, 2, 4]), density=False),
        fl.Logistic(2, 0.1),
    ],
)
def test_a_continuous_margin_is_its_ppf(margin):
    z, ppf = rows_of(fl.NormalDesign(100_001, 1))[0], getattr(margin, "ppf", None) or margin.icdf
    spread = ppf(0.75) - ppf(0.25)
    ours = rows_of(fl.Design(100_001, {"x": margin}))[0]
    assert_allclose(ours, ppf(special.ndtr(z)), rtol=1e-7, atol=1e-7 * spread)


@pytest.mark.parametrize(
    "margin",
    [
        stats.bernoulli(0.5),
        stats.bernoulli(1e-4),
        stats.poisson(300),
        stats.randint(-3, 4),
        stats.rv_discrete(values=([0.1, 2.5, 7], [0.2, 0.3, 0.5])),
    ],
)
def test_a_discrete_margin_is_exact(margin):
    z = rows_of(fl.NormalDesign(50_000, 1))[0]
    assert_array_equal(rows_of(fl.Design(50_000, {"x": margin}))[0], margin.ppf(special.ndtr(z)))


@pytest.mark.parametrize("corr", [-0.3, [[1, 0.5, -0.2], [0.5, 1, 0], [-0.2, 0, 1]]])
def test_the_copula_is_normal(corr):
    matrix = np.where(np.eye(3), 1, corr)
    u = special.ndtr(rows_of(fl.NormalDesign(5000, 3))[0] @ np.linalg.cholesky(matrix).T)
    right = np.column_stack(
        [margin.ppf(own) for margin, own in zip(MIXED.values(), u.T, strict=True)]
    )
    assert_allclose(rows_of(fl.Design(5000, MIXED, corr))[0], right, rtol=1e-7, atol=1e-7)


def test_rows_are_resampled_evenly():
    design = fl.Design(50_000, ROWS)
    assert design.names == ("age", "town[b]", "town[c]")
    rows, counts = np.unique(rows_of(design)[0], axis=0, return_counts=True)
    assert rows.tolist() == [[31, 0, 0], [45, 1, 0], [52, 0, 0], [67, 0, 1], [80, 1, 0]]
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("design", [fl.Design(40, MIXED, 0.2), fl.Design(40, ROWS)])
def test_a_loaded_study_shows_its_design_and_draws_its_data(design, tmp_path):
    study = fl.simulate_regression(design, [0, 0.01, 0.2, 0.3], 5, "firth", seed=2)
    study.save(tmp_path / "s.npz")
    for twin in fl.load_study(tmp_path / "s.npz"), pickle.loads(pickle.dumps(study)):
        assert twin.design == design
        assert repr(design) in repr(twin)
        assert_allclose(fl.regress(*twin.data(3), "firth").coef, study.estimates["firth"][3], 1e-7)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (({"x": 3},), TypeError, "'x' must have a ppf"),
        (({"x": stats.norm(0, -1)},), ValueError, "ppf of 'x' must be finite"),
        (({"x": stats.bernoulli(0)},), ValueError, "'x' is constant"),
        (({"x": stats.randint(0, 10**6)},), ValueError, "steps"),
        (({},), ValueError, "distinct names"),
        ((MIXED, -0.6), ValueError, "corr"),
        ((MIXED, np.eye(2)), ValueError, "3 x 3"),
        ((MIXED, [[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]]), ValueError, "positive definite"),
        ((ROWS, 0.5), ValueError, "corr must be 0"),
        (([[1, np.nan]],), ValueError, "NaN"),
    ],
)
def test_bad_designs(arguments, error, message):
    with pytest.raises(error, match=message):
        fl.Design(10, *arguments)


@pytest.mark.parametrize(
    ("design", "slopes", "prevalence", "auc"),
    [
        (fl.NormalDesign(10**6, 3, 0.4), [1, -2, 0.5], 0.2, 0.85),
        (fl.BinaryDesign(10**6, 3, 0.3), [1, 2, 3], 0.5, 0.7),
        (fl.Design(10**6, MIXED, 0.3), [1, 0.5, -0.2], 0.1, 0.78),
        (fl.Design(10**6, ROWS), [0.05, 1, -1], 0.7, 0.65),
    ],
)
def test_calibrate_meets_its_targets(design, slopes, prevalence, auc):
    coef = fl.calibrate(design, slopes, prevalence=prevalence, auc=auc)
    assert_array_equal(coef, fl.calibrate(design, slopes, prevalence=prevalence, auc=auc))
    assert_allclose(coef[1:] / slopes, coef[1] / slopes[0])
    risks = special.expit(coef[0] + rows_of(design)[0] @ coef[1:])
    reached = roc_auc_score(
        np.repeat([1, 0], len(risks)), np.tile(risks, 2), sample_weight=np.r_[risks, 1 - risks]
    )
    assert_allclose([risks.mean(), reached], [prevalence, auc], atol=6e-4)


def test_calibrate_keeps_the_slopes_without_an_auc_and_knows_its_reach():
    coef = fl.calibrate([[0], [1]], [2], prevalence=0.5)
    assert_allclose(coef, [-1, 2])
    with pytest.raises(ValueError, match=r"at most 0\.778"):
        fl.calibrate(fl.BinaryDesign(10, 1), [1], prevalence=0.1, auc=0.9)


def test_calibrate_many_rare_columns():
    coef = fl.calibrate(fl.BinaryDesign(9, 30, 0.05), np.ones(30), prevalence=0.01, auc=0.9)
    k = np.arange(31)
    mass, risks = stats.binom.pmf(k, 30, 0.05), special.expit(coef[0] + coef[1] * k)
    events, others = mass * risks, mass * (1 - risks)
    auc = events @ (others.cumsum() - others / 2) / events.sum() / others.sum()
    assert_allclose([events.sum(), auc], [0.01, 0.9], rtol=3e-3)


def test_a_frame_of_correlations_in_another_order_is_refused():
    corr = pd.DataFrame(np.eye(3), columns=list(MIXED)[::-1])
    with pytest.raises(ValueError, match="order"):
        fl.Design(10, MIXED, corr)
