"""Hard inputs for the solver, and properties that hold on every route through it."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn import datasets

import fastlogistic as fl
from fastlogistic.regression import solving
from fastlogistic.sklearn import LogisticRegression

from . import reference
from .test_regression import check, problem


def as_rows(doses, successes, trials):
    return np.repeat(doses, trials), np.concatenate([np.arange(trials) < k for k in successes])


def firths_objective(design, y, coef):
    """For any stack of coefficients."""
    eta = coef @ design.T
    information = np.einsum(
        "...i,ij,ik->...jk", np.exp(reference.logpdf(eta, 0, 1)), design, design
    )
    sign, log = np.linalg.slogdet(information)
    return np.where(sign > 0, np.sum(np.logaddexp(0, eta) - y * eta, axis=-1) - log / 2, np.inf)


@pytest.fixture(params=["compiled", "from Python"])
def route(request, monkeypatch):
    if request.param == "from Python":
        monkeypatch.setattr(solving, "_WORTH_SHARING", 0)
        monkeypatch.setattr(solving, "_LONGEST_TASK", 0)


@pytest.mark.parametrize(
    ("data", "options", "right"),
    [
        (([0, 1], [0, 4], "firth"), {"trials": [6, 8]}, [-np.log(13), np.log(13)]),
        (([0, 0, 0, 0, 1] * 2, [0, 0, 1, 1, 0] * 2, "firth"), {}, [0, -np.log(5)]),
        (
            ([1, 2, 1], [0, 0, 0], "firth"),
            {"intercept": False, "offset": [-4.8, -3.1, -3.6]},
            [0.93439],
        ),
        (
            (*as_rows([0, 1, 3, 10, 30, 100], [2, 4, 5, 5, 5, 5], 5), "firth"),
            {},
            [-0.184136, 1.087557],
        ),
        (
            (
                [-1.3, -0.8, 0.1, -0.8, 0, 2.1, -0.2, -0.7, -0.2, 0.4],
                [0, 1, 0, 0, 1, 1, 0, 0, 1, 1],
            ),
            {"offset": [48, 11, -72, 106, 29, -22, 4, -21, 38, -18]},
            [-0.330664, 103.334294],
        ),
    ],
)
def test_known_answers(data, options, right, route):
    assert_allclose(fl.regress(*data, **options).coef, right, atol=2e-6)


@pytest.mark.parametrize("C", [1e42, 1e200])
def test_a_tiny_penalty_on_separated_data(C):
    right = mp.findroot(lambda b: mp.log(b / C) + mp.log(1 + mp.exp(b / 2)), 100)
    found = LogisticRegression(C=C).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    assert_allclose(found.coef_[0], float(right), rtol=1e-9)


def test_the_lowest_branch_of_a_profile_of_repeated_rows(route):
    limits = fl.regress(*as_rows([1, 5, 50], [0, 2, 10], 10), "firth").conf_int(method="profile")
    assert_allclose(limits[0, 0], -5.798, atol=5e-4)


@pytest.mark.parametrize("side_by_side", [True, False])
def test_firth_adds_a_half_to_each_cell(side_by_side, monkeypatch):
    if not side_by_side:
        monkeypatch.setattr(solving.side_by_side, "suits", lambda *_: False)
    rng = np.random.default_rng(1)
    cells = rng.poisson(np.exp(rng.uniform(-1, 5, (300_000, 1)) + rng.normal(size=(300_000, 4))))
    cells = cells[(cells[:, :2].sum(1) > 0) & (cells[:, 2:].sum(1) > 0)]
    found = fl.regress_many([0, 0, 1, 1], [1, 0, 1, 0], "firth", weights=cells)
    logs = np.log(cells + 0.5)
    assert_allclose(found.coef, logs @ [[1, -1], [-1, 1], [0, 1], [0, -1]], rtol=0, atol=1e-9)


@pytest.mark.parametrize("method", ["mle", "firth", "flic", "flac", "ridge"])
def test_rows_counts_and_weights_agree_in_any_order(method):
    rng, fitted = np.random.default_rng(2), 0
    for _ in range(150):
        doses, trials = np.exp(2 * rng.normal(size=5)), int(rng.integers(2, 9))
        successes = rng.binomial(trials, reference.sigmoid(doses - 1))
        x, y = as_rows(doses, successes, trials)
        order, counts = rng.permutation(len(x)), np.r_[successes, trials - successes]
        outcomes = []
        for data, options in (
            ((doses, successes), {"trials": trials}),
            ((x[order], y[order]), {}),
            ((np.tile(doses, 2), np.repeat([1, 0], 5)), {"weights": counts}),
        ):
            try:
                found = fl.regress(*data, method, **options)
                outcomes.append([*found.coef, *found.se, *found.conf_int(method="profile").flat])
            except fl.FitError as error:
                outcomes.append([error.status])
        fitted += len(outcomes[0]) > 1
        assert_allclose(outcomes[1:], [outcomes[0]] * 2, rtol=1e-5, atol=1e-7)
    assert fitted > 70


@pytest.mark.parametrize("spread", [1.5, 3])
def test_firth_finds_the_highest_maximum_on_skewed_data(spread):
    rng = np.random.default_rng(3)
    X = np.exp(spread * rng.normal(size=(150, 25, 1)))
    Y = rng.logistic(size=(150, 25)) < X[..., 0] - 1
    grid = np.stack(np.meshgrid(np.linspace(-6, 3, 40), np.geomspace(1e-5, 100, 150)), axis=-1)
    for x, y, coef in zip(X, Y, fl.regress_many(X, Y, "firth").coef, strict=True):
        design = np.column_stack([np.ones(25), x])
        assert firths_objective(design, y, coef) <= firths_objective(design, y, grid).min() + 1e-9


def test_firth_ends_at_a_maximum_among_rows_of_many_sizes():
    rng = np.random.default_rng(0)
    Y = rng.random((100, 2000)) < 0.5
    X = np.stack([rng.normal(size=Y.shape), Y * rng.lognormal(5, 3, Y.shape)], axis=-1)
    fits = fl.regress_many(X, Y, "firth")
    assert not fits.status.any()
    for x, y, coef, se in zip(X, Y, fits.coef, fits.se, strict=True):
        design, nudges = np.column_stack([np.ones(2000), x]), 1e-4 * np.diag(se)
        around = firths_objective(design, y, coef + np.r_[nudges, -nudges])
        assert firths_objective(design, y, coef) < around.min()


@pytest.mark.parametrize("size", [10, 50, 300])
def test_offsets_of_any_size_change_no_verdict(size):
    rng = np.random.default_rng(size)
    X, Y = rng.normal(size=(1000, 12, 2)), rng.random((1000, 12)) < 0.5
    offsets = size * rng.normal(size=Y.shape)
    fits = fl.regress_many(X, Y, offset=offsets)
    assert_array_equal(fits.status, fl.regress_many(X, Y).status)
    eta = fits.coef[:, :1] + np.einsum("rij,rj->ri", X, fits.coef[:, 1:]) + offsets
    residuals = (Y - reference.sigmoid(np.nan_to_num(eta)))[fits.status == 0]
    assert np.abs(np.einsum("ri,rij->rj", residuals, X[fits.status == 0])).max() < 1e-8


def verdict_by_linear_programme(X, y):
    signed = np.column_stack([np.ones(len(y)), X]) * (2 * y - 1)[:, None]
    if y.min() == y.max():
        return fl.Status.DEGENERATE
    if np.linalg.matrix_rank(signed) < signed.shape[1]:
        return fl.Status.SINGULAR
    best = optimize.linprog(-signed.sum(0), -signed, np.zeros(len(y)), bounds=(-1, 1))
    return fl.Status.SEPARATED if best.fun < -1e-7 else fl.Status.OK


@pytest.mark.parametrize("kind", ["normal", "binary", "small integers", "heavy tails"])
def test_verdicts_match_a_linear_programme(kind):
    rng, shape = np.random.default_rng(1), (800, 14, 3)
    X = {
        "normal": rng.normal(size=shape),
        "binary": rng.binomial(1, 0.3, shape),
        "small integers": rng.integers(-1, 3, shape),
        "heavy tails": rng.standard_t(1.5, shape),
    }[kind]
    Y = rng.logistic(size=shape[:2]) < X @ [1, -1, 0.5]
    right = np.array(
        [verdict_by_linear_programme(*pair) for pair in zip(X, Y.astype(int), strict=True)]
    )
    assert 50 < np.sum(right == fl.Status.SEPARATED) < 750
    assert_array_equal(fl.regress_many(X, Y).status, right)
    assert_array_equal(
        fl.regress_many(X, Y, "firth").status, np.where(right == fl.Status.SINGULAR, right, 0)
    )


@pytest.mark.parametrize(
    ("n", "d"),
    [(40, 8), (250, 3), (260, 3), (600, 30), (1500, 45), (3000, 78), (5500, 81), (20_000, 6)],
)
def test_verdicts_with_factors_and_rare_columns(n, d):
    rng, seen = np.random.default_rng(n), set()
    for case in range(60 if n < 1000 else 4):
        X = rng.normal(size=(n, d))
        y = (rng.logistic(size=n) < X[:, 0]).astype(int)
        if case % 4 < 2:  # the reference level has no event, or just one
            levels = rng.choice(4, n, p=[0.1, 0.3, 0.3, 0.3])
            X[:, -3:], y[levels == 0] = levels[:, None] == [1, 2, 3], 0
            y[np.argmin(levels)] = case % 2
        else:
            X[:, -2:] = rng.random((n, 2)) < 4 / n
        right = verdict_by_linear_programme(X, y)
        assert fl.regress_many(X, [y]).status[0] == right
        seen.add(right)
    assert {fl.Status.OK, fl.Status.SEPARATED} <= seen


def test_separation_in_wide_and_real_data_is_named():
    X, y = problem(3000, 76)
    levels = np.arange(3000) % 4
    frame = pd.DataFrame(X).assign(**{name: levels == k + 1 for k, name in enumerate("bcd")})
    with pytest.raises(fl.FitError, match=r"separated by '[bcd]', '[bcd]', '[bcd]', so"):
        fl.regress(frame, y * (levels > 0))
    pixels, digits = datasets.load_digits(return_X_y=True)
    with pytest.raises(fl.FitError, match="separated"):
        fl.regress(pixels[:, pixels.std(axis=0) > 0], digits == 9)


@pytest.mark.parametrize("method", ["mle", "firth"])
def test_raw_powers_of_a_year_keep_their_digits(method, route):
    year = np.tile(np.arange(1980.0, 2021), 10)
    y, t = np.random.default_rng(1).logistic(size=410) < (year - 2000) / 10, year - 2000
    raw, centred = (fl.regress(np.vander(v, 4)[:, :3], y, method) for v in (year, t))
    assert_allclose([raw.coef[1], raw.se[1]], [centred.coef[1], centred.se[1]], rtol=1e-7)


@pytest.mark.parametrize("l2", [0, 2])
@pytest.mark.parametrize("kind", ["plain", "by columns", "strided", "serial", "options"])
def test_wide_fits_match_the_reference(kind, l2, monkeypatch):
    monkeypatch.setattr(solving.large, "_DEAR_PASS", 0)
    X, y = problem(5003, 93)
    options = {"l2": l2}
    if kind == "serial":
        X = np.cumsum(X, axis=1) * np.geomspace(1, 100, 93)
    elif kind == "options":
        X = X.astype(np.float32)
        options |= {"weights": np.arange(5003) % 3, "offset": np.sin(X[:, 0]), "intercept": False}
    elif kind != "plain":
        X = np.asfortranarray(X) if kind == "by columns" else np.repeat(X, 2, axis=1)[:, ::2]
    right = reference.regress(X, y, **options)
    check(fl.regress(X, y, **options), *right)
    if l2 and kind != "options":
        assert_allclose(LogisticRegression(1 / l2).fit(X, y).coef_[0], right[0][1:], atol=1e-7)


@pytest.mark.parametrize("method", ["mle", "firth", "flac", "ridge"])
@pytest.mark.parametrize(("n", "d"), [(9, 1), (30, 1), (33, 3), (50, 4), (200, 5)])
@pytest.mark.accuracy
def test_fits_side_by_side_are_those_of_the_general_solver(method, n, d, monkeypatch):
    rng, reps = np.random.default_rng(n), 3000 if method in ("mle", "firth") else 300
    X = rng.standard_t(rng.choice([3, 30], (reps, 1, 1)), (reps, n, d)) + rng.normal(size=d)
    Y = rng.logistic(size=(reps, n)) < X[..., 0]
    for options in {}, {"weights": rng.integers(0, 4, Y.shape), "offset": rng.normal(size=n)}:
        with monkeypatch.context() as patch:
            patch.setattr(solving.side_by_side, "suits", lambda *_: False)
            right = fl.regress_many(X, Y, method, **options)
        found = fl.regress_many(X, Y, method, **options)
        assert_array_equal(found.status, right.status)
        # The ridge's search ends once the penalty is within a few percent.
        tolerance = 0.03 if method == "ridge" else 1e-7
        assert_allclose(found.se, right.se, rtol=tolerance)
        assert_allclose(found.loglik, right.loglik, rtol=tolerance, atol=tolerance)
        assert np.nanmax(np.abs(found.coef - right.coef) / right.se) < tolerance


@pytest.mark.parametrize("method", ["mle", "firth", "flic", "flac", "ridge"])
def test_a_fits_bits_ignore_its_neighbours_and_the_threads(method, on_one_thread):
    rng = np.random.default_rng(1)
    X, order = rng.standard_t(4, (1001, 21, 2)), rng.permutation(1001)
    Y = rng.logistic(size=(1001, 21)) < X.sum(-1)
    X[5, 0, 0] = np.nan
    whole = fl.regress_many(X, Y, method)
    for chosen in order, order[:3], order[:1]:
        part = on_one_thread(lambda: fl.regress_many(X[chosen], Y[chosen], method))  # noqa: B023
        assert_array_equal([part.coef, part.se], [whole.coef[chosen], whole.se[chosen]])


@pytest.mark.parametrize(("n", "d"), [(2000, 360), (30_000, 140)])
def test_a_wide_fit_forms_one_hessian_of_all_rows(n, d, monkeypatch):
    rng, sweeps, sums = np.random.default_rng(n), [], solving.SharedRows.sums
    X = rng.normal(size=(n, d))
    monkeypatch.setattr(
        solving.SharedRows, "sums", lambda rows, *a: sweeps.append(rows._spacing) or sums(rows, *a)
    )
    fl.regress(X, rng.logistic(size=n) < X[:, 0])
    assert sweeps.count(1) == 1
