import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import fastlogistic as fl
from fastlogistic.studies import validation

DESIGN = fl.Design(60, {"treat": stats.bernoulli(0.5), "age": stats.norm()}, 0.4)
COEF = [-0.3, 0.8, 1]


@pytest.mark.parametrize(
    "analysis",
    [
        fl.Analysis(terms="treat"),
        fl.Analysis("firth", terms=["age"], intervals="profile"),
        fl.Analysis(intervals="profile"),
        fl.Analysis(l2=2.0),
        fl.Analysis(cov="HC3"),
        *map(fl.Analysis, ["flic", "flac", "ridge"]),
    ],
)
def test_an_analysis_is_regress_on_the_shared_sample(analysis):
    study = fl.simulate_regression(DESIGN, COEF, 9, {"a": analysis, "b": "mle"}, level=0.9, seed=3)
    terms = analysis.terms or DESIGN.names
    fitted = np.isin(study.names, ["intercept", *terms])
    for rep in 0, 8:
        X, y = study.data(rep)
        frame = pd.DataFrame(X, columns=DESIGN.names)[list(terms)]
        fit = fl.regress(frame, y, analysis.method, l2=analysis.l2, cov=analysis.cov)
        kind = "lr" if analysis.intervals == "profile" else "wald"
        lower, upper = fit.conf_int(0.9, analysis.intervals).T
        right = {"estimates": fit.coef, "se": fit.se, "lower": lower, "upper": upper}
        right["pvalues"] = [fit.test(name, kind).pvalue for name in fit.names]
        for name, values in right.items():
            assert_allclose(study.outputs["a"][name][rep, fitted], values, rtol=1e-5, atol=1e-7)
            assert np.isnan(study.outputs["a"][name][rep, ~fitted]).all()
    table, own = pd.DataFrame(study.summary()), study.outputs["a"]
    rows = table[table.method == "a"]
    assert list(rows.parameter) == list(fit.names)
    covered = (own["lower"] <= COEF) & (own["upper"] >= COEF)
    assert_allclose(rows.coverage, covered.mean(axis=0)[fitted])
    assert_allclose(rows.power, (own["pvalues"] < 0.1).mean(axis=0)[fitted])


@pytest.mark.parametrize("design", [DESIGN, fl.BinaryDesign(80, 2), fl.sample((50, 2), seed=1)])
def test_validation_agrees_with_statsmodels_and_sklearn(design):
    methods = {
        "all": "firth",
        "one": fl.Analysis("firth", terms=getattr(design, "names", ["x1"])[0]),
    }
    study = fl.simulate_regression(design, COEF, 4, methods, validate=3001, seed=5)
    X = sm.add_constant(validation.fresh_rows(study._identity.plan, study.seed))
    risks = special.expit(X @ COEF)
    for method, outputs in study.outputs.items():
        for rep, coef in enumerate(np.nan_to_num(study.estimates[method])):
            eta = X @ coef
            p, family = special.expit(eta), sm.families.Binomial()
            right = {
                "auc": roc_auc_score(
                    np.repeat([1, 0], len(p)), np.r_[p, p], sample_weight=np.r_[risks, 1 - risks]
                ),
                "calibration_slope": sm.GLM(risks, sm.add_constant(eta), family).fit().params[1],
                "calibration_intercept": sm.GLM(risks, X[:, :1], family, eta).fit().params[0],
                "brier": np.mean(risks * (1 - p) ** 2 + (1 - risks) * p**2),
                "mape": np.mean(abs(p - risks)),
            }
            for name, value in right.items():
                assert_allclose(outputs[name][rep], value, rtol=1e-6, atol=1e-7, err_msg=name)


def test_validation_meets_pavlou():
    design = fl.NormalDesign(309, 10)
    coef = fl.calibrate(design, np.ones(10), prevalence=0.2, auc=0.85)
    study = fl.simulate_regression(design, coef, 2000, "mle", validate=25_000, seed=1)
    means = pd.DataFrame(study.describe()).set_index("output")["mean"]
    assert_allclose(means["calibration_slope"], 0.84, atol=0.012)
    assert_allclose(means["mape"], 0.051, atol=0.001)
    assert_allclose(means["auc"], 0.836, atol=0.003)


def test_validation_is_the_same_for_any_range_and_thread_count(on_one_thread):
    def run(first, reps):
        design = fl.NormalDesign(12, 2)
        return fl.simulate_regression(design, COEF, reps, validate=700, first=first, seed=1)

    whole, parts = run(0, 300), on_one_thread(lambda: run(0, 77) + run(77, 223))
    for name, values in whole.outputs["mle"].items():
        assert_array_equal(values, parts.outputs["mle"][name])
    assert_array_equal(np.isnan(whole.outputs["mle"]["auc"]), whole.status["mle"] != 0)


def test_describe_agrees_with_pandas():
    study = fl.simulate_regression(fl.NormalDesign(15, 2), COEF, 501, validate=200, seed=1)
    table = pd.DataFrame(study.describe()).set_index(["method", "output", "parameter"])
    for key, values in {
        ("mle", "brier", ""): study.outputs["mle"]["brier"],
        ("firth", "se", "x2"): study.se["firth"][:, 2],
    }.items():
        own = pd.Series(values)
        right = [own.count(), own.mean(), own.sem(), own.std()]
        assert_allclose(table.loc[key], [*right, *own.quantile([0.025, 0.25, 0.5, 0.75, 0.975])])


def test_the_three_treatments_of_failures():
    estimates = {"a": [1, 2, np.nan, 8], "b": [0.5, np.nan, 3, 1]}
    se = dict.fromkeys(estimates, np.ones(4))
    drop, common, count = (
        fl.performance(estimates, se, 1, failures=way) for way in ("drop", "common", "count")
    )
    assert_allclose(drop["bias"], [8 / 3, 0.5])
    assert_allclose(drop["coverage"], [2 / 3, 2 / 3])
    assert_allclose(common["bias"], [3.5, -0.25])
    assert_allclose(count["bias"], drop["bias"])
    assert_allclose([count["coverage"], count["power"]], [[0.5, 0.5], [0.5, 0.25]])


def test_the_further_measures_and_no_se():
    x = np.array([1.0, 2, 3, 10, 14])
    table = fl.performance(x, None, 4, lower=x - 3.5, upper=x + 4.5)
    right = {"relative_bias": 50, "median_bias": -1, "interval_width": 8, "coverage": 0.6}
    for name, value in (right | {"bias_eliminated_coverage": 0.4, "model_se": np.nan}).items():
        assert_allclose(table[name], [value], err_msg=name)
    assert "coverage" not in str(fl.performance(x, None, 4)).partition("Monte")[0]


def test_sample_size_meets_hsieh():
    coef = special.logit(0.4), -special.logit(0.4)
    found = fl.sample_size(fl.BinaryDesign(100, 1), coef, power=0.95, seed=1)
    assert found.lower < found.n < found.upper < 1.1 * found.lower
    assert_allclose(found.n, 1281, rtol=0.03)


def test_sample_size_for_a_calibration_slope():
    design = fl.NormalDesign(100, 10)
    coef = fl.calibrate(design, np.ones(10), prevalence=0.2, auc=0.85)
    found = fl.sample_size(design, coef, calibration_slope=0.84, reps=2000, seed=1)
    assert found.lower < found.n < found.upper
    assert_allclose(found.n, 309, rtol=0.08)


@pytest.mark.parametrize(
    ("coef", "options", "message"),
    [
        ([0, 0, 1], {"power": 0.8, "term": "treat"}, "unreachable"),
        (COEF, {"power": 0.8}, "term"),
        (COEF, {}, "one target"),
        (COEF, {"power": 1, "term": "age"}, "power"),
    ],
)
def test_bad_targets(coef, options, message):
    with pytest.raises(ValueError, match=message):
        fl.sample_size(DESIGN, coef, **options)


def test_a_target_beyond_the_limit_is_unreachable(monkeypatch):
    monkeypatch.setattr(fl.studies.sample_sizes, "MOST_ROWS", 2000)
    with pytest.raises(ValueError, match="unreachable: even 2,000 rows"):
        fl.sample_size(fl.NormalDesign(100, 1), [0, 0.01], power=0.8, seed=1)


def test_a_mean_slope_that_wild_fits_rule_gives_no_size():
    with pytest.raises(ValueError, match=r"unstable|changes too little"):
        fl.sample_size(
            fl.NormalDesign(100, 5),
            [-1] + [0.3] * 5,
            calibration_slope=0.9,
            method="ridge",
            reps=200,
            seed=0,
        )
