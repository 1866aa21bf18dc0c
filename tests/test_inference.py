"""Tests, robust errors, the corrections of Firth's method, and ridge."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import fastlogistic as fl

from . import reference
from .test_regression import problem
from .test_solver import firths_objective, route  # noqa: F401

X, y = problem(240, 4)
DESIGN, GROUPS, COUNTS = sm.add_constant(X), np.arange(240) * 7 % 30, 1 + np.arange(240) % 3


def glm(design=DESIGN, outcomes=y, fit=None, **options):
    return sm.GLM(outcomes, design, sm.families.Binomial(), **options).fit(tol=1e-13, **fit or {})


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("terms", [["x2"], ["x4", "x1"], ["intercept", "x3"]])
def test_tests_match_statsmodels(terms):
    ours, full = fl.regress(X, y), glm()
    tested = [ours.names.index(term) for term in terms]
    null = glm(np.delete(DESIGN, tested, axis=1))
    right = {
        None: 2 * (full.llf - null.llf),
        "wald": full.wald_test(np.eye(5)[tested], scalar=True).statistic,
        "score": null.score_test(DESIGN[:, tested], observed=False)[0].item(),
    }
    for kind, statistic in right.items():
        found = ours.test(terms, kind)
        assert_allclose(
            [found.statistic, found.pvalue],
            [statistic, stats.chi2.sf(statistic, len(terms))],
            rtol=1e-6,
        )
        assert found.df == len(terms)


def test_firths_test_keeps_the_full_models_penalty():
    found = fl.regress(X[:30], y[:30], "firth")
    held = optimize.minimize(
        lambda b: firths_objective(DESIGN[:30], y[:30], np.r_[b, 0, 0]), np.zeros(3)
    )
    assert_allclose(
        found.test(["x3", "x4"]).statistic, 2 * (held.fun + found.penalized_loglik), rtol=1e-7
    )
    table = found.summary(0.9, "profile")
    assert table["p"] == [found.test(name).pvalue for name in found.names]
    assert_array_equal(np.c_[table["lower"], table["upper"]], found.conf_int(0.9, "profile"))
    assert_array_equal(found.conf_int(0.9, "profile", ["x2", "x1"])[:, 0], table["lower"][2:0:-1])


@pytest.mark.parametrize(
    ("method", "options", "kind"),
    [
        ("mle", {}, "lr"),
        ("mle", {}, "score"),
        ("mle", {}, "wald"),
        ("firth", {}, "lr"),
        ("flac", {}, "lr"),
        ("mle", {"cov": "HC3"}, None),
        ("mle", {"sampling_weights": 1000 * np.linspace(1, 3, 300)}, None),
        ("mle", {"groups": np.arange(300) // 2}, None),
    ],
)
def test_tests_hold_their_level(method, options, kind):
    rng, rejected = np.random.default_rng(1), 0
    for _ in range(2000):
        columns, noise = rng.normal(size=(300, 3)), rng.logistic(size=300)
        if "groups" in options:
            columns, noise = columns[options["groups"]], noise[options["groups"]]
        found = fl.regress(columns, noise < columns[:, 0], method, **options)
        rejected += found.test(["x2", "x3"], kind).pvalue < 0.05
    assert abs(rejected / 2000 - 0.05) < 3.5 * (0.05 * 0.95 / 2000) ** 0.5


@pytest.mark.usefixtures("route")
def test_sandwiches_match_statsmodels():
    hc0, plain = glm(fit={"cov_type": "HC0"}).cov_params(), glm()
    assert_allclose(fl.regress(X, y, cov="HC0").cov, hc0, rtol=1e-6)
    assert_allclose(fl.regress(X, y, cov="HC1").cov, hc0 * 240 / 235, rtol=1e-6)
    scores = DESIGN * (plain.resid_response / (1 - plain.get_influence().hat_matrix_diag))[:, None]
    hc3 = plain.cov_params() @ scores.T @ scores @ plain.cov_params()
    assert_allclose(fl.regress(X, y, cov="HC3").cov, hc3, rtol=1e-6)
    assert_allclose(fl.regress(X, y, cov="HC3", groups=range(240)).cov, hc3, rtol=1e-6)
    for cov, corrected in (None, True), ("HC0", False):
        options = {
            "cov_type": "cluster",
            "cov_kwds": {"groups": GROUPS, "use_correction": corrected},
        }
        for groups in GROUPS, GROUPS / 2 - 9, [f"clinic {k}" for k in GROUPS]:
            assert_allclose(
                fl.regress(X, y, cov=cov, groups=groups).se, glm(fit=options).bse, rtol=1e-7
            )
    right = glm(var_weights=COUNTS * 1.5, fit={"cov_type": "HC0"})
    for found in (
        fl.regress(X, y, sampling_weights=COUNTS * 2000),
        fl.regress(X, y, weights=COUNTS / 7, cov="HC0"),
    ):
        assert_allclose([found.coef, found.se], [right.params, right.bse], rtol=1e-7)
        assert found.n == 240


def test_clustered_hc3_is_the_one_step_jackknife():
    plain, steps = glm(), []
    variances = plain.mu * (1 - plain.mu)
    for own in np.arange(30)[:, None] == GROUPS:
        rest = (DESIGN[~own].T * variances[~own]) @ DESIGN[~own]
        steps.append(np.linalg.solve(rest, DESIGN[own].T @ plain.resid_response[own]))
    found = fl.regress(X, y, cov="HC3", groups=GROUPS)
    assert_allclose(found.cov, np.transpose(steps) @ steps, rtol=1e-6)


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("cov", ["HC0", "HC1", "HC3"])
def test_frequencies_in_a_sandwich_are_repeated_rows(cov, groups):
    repeated = np.repeat(np.arange(240), COUNTS)
    right = fl.regress(
        X[repeated], y[repeated], cov=cov, groups=None if groups is None else groups[repeated]
    )
    assert_allclose(
        fl.regress(X, y, weights=COUNTS, cov=cov, groups=groups).se, right.se, rtol=1e-8
    )


def test_flic_and_flac_follow_their_definitions():
    design, outcomes, offset = DESIGN[:40], y[:40], np.linspace(-1, 1, 40)
    firth, se = reference.regress(X[:40], outcomes, offset=offset, firth=True)
    eta = design @ firth + offset
    shift = glm(np.ones(40), outcomes, offset=eta).params[0]
    flic, flac = (fl.regress(X[:40], outcomes, m, offset=offset) for m in ("flic", "flac"))
    assert_allclose([flic.coef, flic.se], [firth + shift * np.eye(5)[0], se], rtol=1e-7)
    scaled = design * np.exp(reference.logpdf(eta, 0, 1) / 2)[:, None]
    halves = np.sum(np.linalg.qr(scaled)[0] ** 2, axis=1) / 2
    augmented = glm(
        np.c_[np.tile(design, (3, 1)), np.arange(120) >= 40],
        np.r_[outcomes, outcomes, 1 - outcomes],
        freq_weights=np.r_[np.ones(40), halves, halves],
        offset=np.tile(offset, 3),
    )
    assert_allclose([flac.coef, flac.se], [augmented.params[:5], augmented.bse[:5]], rtol=1e-7)
    for found in flic, flac:
        p = found.predict_proba(X[:40], offset=offset)
        assert_allclose(p.mean(), outcomes.mean(), rtol=1e-9)
        assert_allclose(found.loglik, stats.bernoulli.logpmf(outcomes, p).sum(), rtol=1e-10)
        with pytest.raises(fl.FitError, match="one class"):
            fl.regress(X[:40], outcomes * 0, found.method)
        with pytest.raises(fl.FitError, match="collinear"):
            fl.regress(X[:40, [0, 0]], outcomes, found.method)


@pytest.mark.parametrize("seed", range(8))
def test_ridge_minimises_the_approximate_leave_one_out_deviance(seed):
    columns, outcomes = problem(80, 6, seed)
    sd = columns.std(axis=0)
    design = sm.add_constant(columns / sd)

    def deviance(l2):
        eta = design @ reference.regress(columns / sd, outcomes, l2=l2)[0]
        p = reference.sigmoid(eta)
        hessian = (design.T * p * (1 - p)) @ design + np.diag([0] + [l2] * 6)
        q = np.sum(design @ np.linalg.inv(hessian) * design, axis=1)
        eta -= q * (outcomes - p) / (1 - q * p * (1 - p))
        return 2 * np.sum(np.logaddexp(0, eta) - outcomes * eta)

    found = fl.regress(columns, outcomes, "ridge")
    assert deviance(found.l2) < min(map(deviance, np.geomspace(0.01, 1e5, 80))) + 2e-3
    right = reference.regress(columns / sd, outcomes, l2=found.l2)
    assert_allclose([found.coef, found.se], right / np.r_[1, sd], rtol=1e-7)
    rescaled = fl.regress(columns * np.geomspace(1e-4, 1e4, 6) + 5, outcomes, "ridge")
    assert_allclose(rescaled.l2, found.l2, rtol=1e-6)


def test_residuals_leverages_and_intervals_match_statsmodels():
    trials = 1 + np.arange(240) % 4
    successes = np.random.default_rng(1).binomial(trials, reference.sigmoid(X[:, 0]))
    ours = fl.regress(X, successes, trials=trials, offset=X[:, 1] ** 2 / 9)
    theirs = glm(outcomes=np.c_[successes, trials - successes], offset=X[:, 1] ** 2 / 9)
    assert_allclose(ours.residuals(), theirs.resid_deviance, rtol=1e-6)
    assert_allclose(ours.residuals("pearson"), theirs.resid_pearson, rtol=1e-6)
    assert_allclose(ours.residuals("response"), successes / trials - theirs.mu, rtol=1e-6)
    assert_allclose(ours.leverages, theirs.get_influence().hat_matrix_diag, rtol=1e-6)
    right = theirs.get_prediction(DESIGN[:9], offset=np.ones(9)).conf_int(alpha=0.2)
    assert_allclose(ours.predict_interval(X[:9], 0.8, offset=1), right, rtol=1e-7)


@pytest.mark.parametrize("method", ["mle", "firth", "flic", "flac", "ridge"])
@pytest.mark.parametrize("options", [{"intervals": "profile"}, {"cov": "HC3"}, {"cov": "HC1"}])
def test_any_argument_of_a_batch_may_vary(method, options):
    rng = np.random.default_rng(1)
    varying = {"X": X + rng.normal(size=(9, *X.shape)), "Y": rng.random((9, 240)) < 0.3 + y / 3}
    varying |= {"weights": rng.integers(0, 3, (9, 240)), "offset": rng.normal(size=(9, 240))}
    varying |= {"l2": np.arange(9) % 3} if method == "mle" else {}
    for name in varying:
        given = {key: values if key == name else values[0] for key, values in varying.items()}
        fits = fl.regress_many(method=method, level=0.9, **given, **options)
        own = given | {name: varying[name][7]}
        one = fl.regress(own.pop("X"), own.pop("Y"), method, cov=options.get("cov"), **own)
        table = one.summary(0.9, options.get("intervals", "wald"))
        found = [array[7] for array in (fits.coef, fits.se, fits.lower, fits.upper, fits.pvalues)]
        right = [table[column] for column in ("coef", "se", "lower", "upper", "p")]
        assert_allclose(found, right, rtol=1e-3 if method == "ridge" else 1e-5, atol=1e-8)


def test_a_bootstrap_copies_no_data():
    columns, outcomes = problem(5000, 10)
    counts = np.random.default_rng(1).multinomial(5000, [1 / 5000] * 5000, 400)
    fl.regress_many(columns, outcomes, weights=counts[:40])
    tracemalloc.start()
    fits = fl.regress_many(columns, outcomes, weights=counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < counts.nbytes / 2
    assert_allclose(fits.coef.std(axis=0), fl.regress(columns, outcomes).se, rtol=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.regress(X, y, weights=COUNTS / 2), 'sampling_weights.*cov="model"'),
        (lambda: fl.regress_many(X, y, weights=[COUNTS, COUNTS / 2]), "not whole numbers"),
        (lambda: fl.regress(X, y, cov="HC2"), "cov must be one of"),
        (lambda: fl.regress(X, y, cov="model", groups=GROUPS), "wrong with groups"),
        (lambda: fl.regress(X, y, groups=GROUPS[1:]), "groups must have a label for each"),
        (lambda: fl.regress(X, y, groups=GROUPS * 0), "at least two clusters"),
        (lambda: fl.regress(X, y, groups=[None, *GROUPS[1:]]), "groups has a missing value"),
        (lambda: fl.regress(X, y, groups=GROUPS % 2).test(["x1", "x2"]), "too few clusters"),
        (lambda: fl.regress(X, y, groups=GROUPS).test("x1", "lr"), "wrong with groups"),
        (lambda: fl.regress(X, y, sampling_weights=COUNTS).conf_int(0.9, "profile"), "sampling"),
        (lambda: fl.regress(X, y).test("x9"), "terms must name .* but has 'x9'"),
        (lambda: fl.regress(X, y).test([]), "at least one"),
        (lambda: fl.regress(X, y).residuals("raw"), "kind must be one of"),
        (lambda: fl.regress(X, y, "flic", intercept=False), "needs an intercept"),
        (lambda: fl.regress(X, y, "ridge", l2=1), "penalty of its own"),
        (lambda: fl.regress_many(X, [y, y], l2=[1, 2, 3]), "Y has 2, l2 has 3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("method", ["mle", "firth"])
def test_one_fits_fractional_weights_leave_the_others_frequencies(method):
    weights = np.add.outer([0, 0.5], COUNTS)
    batch = fl.regress_many(X, y, method, weights=weights, cov="HC0")
    for k, own in enumerate(weights):
        single = fl.regress(X, y, method, weights=own, cov="HC0")
        assert_allclose([batch.coef[k], batch.se[k]], [single.coef, single.se], rtol=1e-6)


def test_a_sandwich_of_exact_fits_is_no_error():
    halves = np.arange(len(y)) % 2
    with pytest.raises(fl.FitError, match="too few clusters"):
        fl.regress(halves, y, groups=halves)
    with pytest.raises(fl.FitError, match="too few rows"):
        fl.regress([0, 1], [3, 5], trials=10, cov="HC0")
    assert fl.regress_many([0, 1], [[0, 1]], "firth", cov="HC1").status == fl.Status.DEGENERATE


@pytest.mark.parametrize("groups", [[np.nan, *"ab" * 119, "c"], np.ma.masked_equal(range(240), 0)])
def test_a_missing_cluster_label_is_refused(groups):
    with pytest.raises(ValueError, match="missing value in row 0"):
        fl.regress(X, y, groups=groups)
