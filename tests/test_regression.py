import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats

import fastlogistic as fl

from . import reference
from .optional import polars

x, y = np.arange(8.0), np.array([0, 0, 1, 0, 1, 0, 1, 1])
COEF = np.array([-2.07929526069502, 0.594084360198578])
SE = np.array([1.73286615903836, 0.432241579646176])


def problem(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + rng.normal(size=d)
    return X, (rng.logistic(size=n) < (X - X.mean(0)) @ rng.normal(size=d) / d**0.5).astype(float)


def check(found, coef, se):
    assert_allclose(found.coef, coef, rtol=1e-9, atol=1e-11)
    assert_allclose(found.se, se, rtol=1e-7)


def test_worked_example():
    x = [
        1.3,
        2.5,
        3.1,
        4,
        5.8,
        6,
        7.5,
        8.4,
        9.9,
        10,
        11.1,
        12.2,
        13.8,
        14.4,
        15.6,
        16,
        17.7,
        18.1,
        19.5,
        20,
    ]
    y = [0] * 7 + [1, 0, 1, 0] + [1] * 9
    assert_allclose(fl.regress(x, y).coef, [-7.172154426, 0.7266595725], rtol=1e-9)
    line = fl.linear_probability(x, y)
    assert_allclose(line.coef, [-0.20555, 0.069668], rtol=3e-5)
    assert line.predict([10, 10.3]).tolist() == [0, 1]


@pytest.mark.parametrize("method", ["mle", "firth"])
@pytest.mark.parametrize(
    ("n", "d"),
    [(60, 1), (255, 2), (256, 3), (257, 4), (700, 7), (900, 17), (150_001, 3), (9000, 40)],
)
@pytest.mark.accuracy
def test_matches_the_reference(n, d, method):
    X, y = problem(n, d)
    check(fl.regress(X, y, method), *reference.regress(X, y, firth=method == "firth"))


def test_wide_matches_the_reference():
    X, y = problem(2500, 1201)
    check(fl.regress(X, y, l2=1), *reference.regress(X, y, l2=1))


@given(
    st.sampled_from([120, 40_000]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 0.3, 50, "firth"]),
)
def test_options_combine(n, intercept, weighted, shifted, penalty):
    X, y = problem(n, 5)
    options = {"intercept": intercept, "l2": 0 if penalty == "firth" else penalty}
    options |= {"weights": np.arange(n) % 4 * 0.75} if weighted else {}
    options |= {"offset": np.sin(np.arange(n)) + 1} if shifted else {}
    found = fl.regress(X, y, "firth" if penalty == "firth" else "mle", cov="model", **options)
    check(found, *reference.regress(X, y, firth=penalty == "firth", **options))


@pytest.mark.parametrize("offset", [None, np.linspace(-1, 1, 90)])
def test_measures_of_fit_match_statsmodels(offset):
    X, _ = problem(90, 2)
    trials = 1 + np.arange(90) % 7
    successes = np.random.default_rng(1).binomial(trials, reference.sigmoid(X[:, 0]))
    counts = np.column_stack([successes, trials - successes])
    theirs = sm.GLM(counts, sm.add_constant(X), sm.families.Binomial(), offset=offset).fit(
        tol=1e-13
    )
    ours = fl.regress(X, successes, trials=trials, offset=offset)
    for own, other in {"coef": "params", "loglik": "llf", "zvalues": "tvalues"}.items():
        assert_allclose(getattr(ours, own), getattr(theirs, other), rtol=1e-7)
    for name in "deviance", "null_deviance", "aic", "pvalues":
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=1e-5 if name == "pvalues" else 1e-8
        )
    assert_allclose(ours.cov, theirs.cov_params(), rtol=1e-6)
    assert_allclose(ours.conf_int(0.9), theirs.conf_int(0.1), rtol=1e-6)
    assert_allclose(ours.predict_proba(X, offset=offset), theirs.fittedvalues, rtol=1e-7)


@pytest.mark.parametrize("copies", [1, 30_000])
@pytest.mark.parametrize(
    ("shift", "unit"), [(0, 1), (0, 1e-8), (0, 1e9), (0, 1e-200), (0, 1e200), (1.7e9, 1), (1e15, 1)]
)
def test_any_origin_and_unit(copies, shift, unit):
    found = fl.regress(np.tile(x * unit + shift, copies), np.tile(y, copies))
    assert_allclose(found.coef, [COEF[0] - shift * COEF[1], COEF[1] / unit], rtol=1e-11)
    assert_allclose(found.se[1], SE[1] / unit / copies**0.5, rtol=1e-8)
    assert_allclose(found.loglik, -4.22479053743657 * copies, rtol=1e-12)


def test_own_constant_column_before_a_far_origin():
    found = fl.regress(np.column_stack([np.ones(8), x + 1.7e9]), y, intercept=False)
    assert_allclose(found.coef[1], COEF[1], rtol=1e-10)


@pytest.mark.parametrize("far", [5000, 1e6, 1e9, 1e12, 1e20])
def test_far_out_row_is_no_separation(far):
    check(fl.regress([*x, far], [*y, 1]), COEF, SE)
    X, outcomes = problem(100, 3)
    right = fl.regress(X, outcomes)
    row = far * np.sign(right.coef[1:])
    check(fl.regress(np.vstack([row, X]), [1, *outcomes]), right.coef, right.se)


@pytest.mark.accuracy
def test_hard_inputs():
    check(
        fl.regress(x, y, weights=[3, 1, 1, 2, 1, 1, 1, 4]),
        [-3.21039003570679, 0.853910851740478],
        [1.72414486163289, 0.404515644449574],
    )
    assert_allclose(
        fl.regress([0, 0, 1, 1, 70], [0, 1, 0, 1, 1], weights=[40, 1, 1, 3, 1]).coef,
        np.log([1 / 40, 120]),
        rtol=1e-12,
    )
    assert_allclose(fl.regress(np.empty((4, 0)), [0, 1, 0, 1], offset=3).coef, [-3])
    assert_allclose(
        fl.regress([0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 1, 1], "firth").coef, [0, np.log(5)], atol=1e-10
    )
    assert_allclose(fl.regress(np.empty((4, 0)), [1, 1, 1, 1], "firth").coef, [np.log(9)])


@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize(
    ("columns", "outcomes", "status", "message"),
    [
        ({"a": x, "b": 0.1 * x + 0.3}, y, "SINGULAR", "'b' is collinear with 'a'"),
        ({"a": x, "b": x * 0 + 0.1}, y, "SINGULAR", "'b' is constant"),
        ({"a": x % 2, "b": x}, x > 3, "SEPARATED", "by 'b', so.*firth"),
        ({"a": x, "b": x == 2}, y, "SEPARATED", "by 'b', so"),
        ({"a": x}, y * 0 + 1, "DEGENERATE", "one class"),
        (
            {"a": x, "b": np.where(x == 3, np.nan, x**2)},
            y,
            "NOT_FINITE",
            "'b' of X has a missing value .* row 3",
        ),
    ],
)
def test_no_answer(copies, columns, outcomes, status, message):
    frame = pd.DataFrame({name: np.tile(column, copies) for name, column in columns.items()})
    with pytest.raises(fl.FitError, match=message) as caught:
        fl.regress(frame, np.tile(outcomes, copies))
    assert caught.value.status.name == status


@pytest.mark.parametrize("method", ["mle", "firth"])
@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(("reps", "n"), [(300, 12), (2, 90_000)])
def test_batches_equal_single_fits(method, stacked, reps, n):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(reps, n, 2) if stacked else (n, 2))
    Y = rng.logistic(size=(reps, n)) < X.sum(-1)
    fits = fl.regress_many(X, Y, method)
    for r in range(reps):
        try:
            one = fl.regress(X[r] if stacked else X, Y[r], method)
            status, numbers = fl.Status.OK, [one.coef, one.se]
        except fl.FitError as error:
            status, numbers = error.status, np.full((2, 3), np.nan)
        assert fits.status[r] == status
        assert_allclose(fits.coef[r], numbers[0], rtol=1e-9, atol=1e-11)
        assert_allclose(fits.se[r], numbers[1], rtol=1e-7)


@pytest.mark.parametrize("n", [301, 200_000])
def test_layouts_and_threads_change_no_bit_and_nothing_is_copied(n, on_one_thread, tmp_path):
    X, y = problem(n, 19)
    X = X.astype(np.float32).astype(float)
    right = on_one_thread(lambda: fl.regress(X, y).coef)
    np.save(tmp_path / "X.npy", X)
    for form in (
        X,
        np.asfortranarray(X),
        X.astype(np.float32),
        X[::-1, ::-1].copy()[::-1, ::-1],
        np.load(tmp_path / "X.npy", "r"),
    ):
        assert_array_equal(fl.regress(form, y).coef, right)
        tracemalloc.start()
        fl.regress(form, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2e6 + 16 * n


@pytest.mark.parametrize(("method", "outcomes"), [("mle", y), ("firth", y), ("firth", x > 3)])
def test_profile_limits(method, outcomes):
    design = np.column_stack([np.ones(8), x])

    def loss(coef):
        eta = design @ coef
        information = (design.T * np.exp(reference.logpdf(eta, 0, 1))) @ design
        return (
            np.sum(np.logaddexp(0, eta) - outcomes * eta)
            - (method == "firth") * np.linalg.slogdet(information)[1] / 2
        )

    found = fl.regress(x, outcomes, method)
    assert_allclose(found.penalized_loglik, -loss(found.coef))
    for (j, _), limit in np.ndenumerate(found.conf_int(0.9, "profile")):

        def held(other, j=j, limit=limit):
            return loss(np.insert([other], j, limit))

        start = min(np.linspace(-25, 8, 1000), key=held)
        least = optimize.minimize_scalar(held, (start - 0.03, start + 0.03)).fun
        assert_allclose(2 * (least - loss(found.coef)), stats.chi2.ppf(0.9, 1), rtol=1e-7)


def test_firth_escapes_the_maximum_that_a_far_row_makes():
    rng = np.random.default_rng(3)
    skewed = np.exp(1.5 * rng.normal(size=50))
    found = fl.regress(skewed, rng.random(50) < reference.sigmoid(skewed - 1), "firth")
    # From a grid search. The maximum nearest to zero has slope 0.015 and -28.40.
    assert_allclose([*found.coef, found.penalized_loglik], [-1.274, 0.897, -22.80], atol=5e-3)


def test_firth_profiles_follow_the_lowest_branch():
    skewed = [0.15, 6.32, 4.47, 0.52, 0.99, 3.48, 0.03, 0.25, 1.61, 12.62, 0.33]
    found = fl.regress(skewed, [1, 0, 0, 1, 1, 0, 1, 1, 1, 0, 1], "firth")
    assert_allclose(found.conf_int(method="profile")[1, 0], -3.944, atol=1e-3)  # from a grid search
    study = fl.simulate_regression(fl.NormalDesign(12, 4), [-1, 1, 1, 1, 1], 6, seed=1)
    for rep in np.flatnonzero(study.status["mle"]):
        X, outcomes = study.data(rep)
        limits, mirrored = (
            fl.regress(X, labels, "firth").conf_int(method="profile")
            for labels in (outcomes, 1 - outcomes)
        )
        assert_allclose(limits, -mirrored[:, ::-1], rtol=1e-6)


def test_rows_without_trials_do_not_count():
    assert fl.regress([*x, 9], [*y, 0], trials=[1] * 8 + [0]).n == 8


def test_profile_notices_changed_data():
    X = x.copy()
    found = fl.regress(X, y)
    X[0] = 3
    for use in lambda: found.conf_int(method="profile"), lambda: found.test("x1"), found.residuals:
        with pytest.raises(ValueError, match="changed"):
            use()


def test_reshaping_the_users_array_leaves_the_fit_its_rows():
    X, outcomes = problem(60, 4)
    found = fl.regress(X, outcomes)
    right = found.conf_int(method="profile")
    X.resize(240, 1)
    outcomes.resize(2, 30)
    assert_array_equal(found.conf_int(method="profile"), right)


def test_counts_that_arithmetic_left_nearly_whole():
    for dtype in float, np.float32:
        found = fl.regress(
            [1, 2, 3, 4], np.array([0.07, 0.29, 0.57, 0.58], dtype) * 100, trials=100
        )
        assert_allclose(found.coef, [-2.785736, 0.869307], atol=1e-6)
    with pytest.raises(ValueError, match="whole counts"):
        fl.regress([1, 2], [7.01, 3], trials=100)


def test_more_columns_than_rows_are_refused_before_any_hessian():
    X, outcomes = problem(100, 4000)
    tracemalloc.start()
    with pytest.raises(fl.FitError, match="100 rows, too few for 4001"):
        fl.regress(X, outcomes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * 8 * 4001**2  # the room for a root, which is never touched
    assert fl.regress_many(X, [outcomes] * 3).status.tolist() == [fl.Status.SINGULAR] * 3


@pytest.mark.parametrize("library", [lambda: pd, polars])
def test_frames_keep_and_match_names(library):
    library = library()
    frame = library.DataFrame({"dose": x, "male": x % 3 == 0, "age": (x**2 % 5).astype(int)})
    found = fl.regress(frame, library.Series(y == 1), "firth")
    assert found.names == ("intercept", "dose", "male", "age")
    assert_array_equal(
        found.coef, fl.regress(np.column_stack([x, x % 3 == 0, x**2 % 5]), y, "firth").coef
    )
    assert_array_equal(
        found.predict_proba(frame[["age", "male", "dose"]]), found.predict_proba(frame)
    )
    assert list(library.DataFrame(found.summary())["term"]) == list(found.names)
    assert "X'WX" in str(found.summary())
    with pytest.raises(ValueError, match="lacks the columns 'male'"):
        found.predict(frame[["age", "dose"]])
    with pytest.raises(TypeError, match=r"column 'town' of X .* as text"):
        fl.regress(library.DataFrame({"dose": x, "town": list("12121212")}), y)
    with pytest.raises(ValueError, match="column 'age' of X has a missing value"):
        fl.regress(library.DataFrame({"dose": x, "age": [1, 2, None, 4, 1, 1, 2, 3]}), y)


def test_least_squares():
    X, y = problem(5000, 6)
    assert_allclose(
        fl.linear_probability(X, y).coef, np.linalg.lstsq(sm.add_constant(X), y)[0], rtol=1e-10
    )
    with pytest.raises(fl.FitError, match="collinear"):
        fl.linear_probability(X[:, [0, 0]], y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.regress(x, y + 1), "y must hold 0 and 1"),
        (lambda: fl.regress(x, y / 2), "y must hold 0 and 1"),
        (lambda: fl.regress(x, list("abababab")), "y must .* text"),
        (lambda: fl.regress(x, [*y[1:], None]), "y has a missing value .* row 7"),
        (lambda: fl.regress(x, y[1:]), "y has 7 values, but X has 8 rows"),
        (lambda: fl.regress(sparse.eye(8), y), "sparse"),
        (lambda: fl.regress(pd.Series(x), pd.Series(y)[::-1]), "indexes of X and y disagree"),
        (
            lambda: fl.regress(pd.Series(x, name="a"), y).predict(pd.Series(x, name="b")),
            "named 'b'",
        ),
        (lambda: fl.regress(x, y, weights=-x), "weights must be"),
        (lambda: fl.regress(x, y * 3, trials=2), "y exceeds trials"),
        (lambda: fl.regress(x, y, l2=-1), "l2 must be"),
        (lambda: fl.regress(np.vander(x, 9), y), "too few"),
        (lambda: fl.regress(np.empty((0, 2)), []), "no rows"),
        (lambda: fl.regress(x, y).predict([np.nan]), "missing value"),
        (lambda: fl.regress(x, y, offset=x).predict(x), "pass offset"),
        (lambda: fl.regress(x, y).conf_int(95), "level"),
        (
            lambda: fl.regress_many(pd.Series(x), pd.DataFrame([y], columns=range(8)[::-1])),
            "indexes of X and Y disagree",
        ),
        (lambda: fl.regress_many(x, y), "Y must have shape"),
        (lambda: fl.regress_many(x, [y, 2 * y]), "Y must hold 0 and 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@given(
    n=st.sampled_from([0, 1, 7, 8, 33, 257, 20_001]),
    d=st.sampled_from([1, 7, 8, 9, 70]),
    intercept=st.booleans(),
)
def test_predictions_are_the_same_in_any_layout(n, d, intercept):
    fit = fl.regress(*problem(2000, d), intercept=intercept)
    X, offset = np.round(8 * fl.sample((n, d), seed=1)), fl.sample(n, seed=2)
    log_odds = fit.log_odds(X, offset=offset)
    right = X @ fit.coef[intercept:] + intercept * fit.coef[0] + offset
    assert_allclose(log_odds, right, rtol=0, atol=1e-12)
    for held in (
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1].copy()[::-1],
        X.astype(np.float32),
        X.astype(np.int16),
        pd.DataFrame(X),
    ):
        assert_array_equal(fit.log_odds(held, offset=offset), log_odds)
    assert_array_equal(fit.predict_proba(X, offset=offset), fl.sigmoid(log_odds))
    assert_array_equal(fit.predict(X, offset=offset), (log_odds > 0).astype(np.int64), strict=True)


@pytest.mark.parametrize("n", [3, 100, 50_001])
def test_a_missing_value_gives_nan_but_no_class(n):
    fit = fl.regress(*problem(200, 9))
    for order, row in zip("CFC", (0, n // 2, n - 1), strict=True):
        X = np.zeros((n, 9), order=order)
        X[row, 8] = np.nan
        for found in fit.log_odds(X), fit.predict_proba(X), fit.predict_interval(X)[:, 1]:
            assert np.flatnonzero(np.isnan(found)).tolist() == [row]
        with pytest.raises(ValueError, match=f"'x9' of X has a missing value .* row {row}$"):
            fit.predict(X)
        X[row, 8] = np.inf
        with pytest.raises(ValueError, match=f"'x9' of X has an infinite value in row {row}$"):
            fit.predict_proba(X)


def test_frames_of_floats_are_still_checked_before_a_prediction():
    X, outcomes = problem(200, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    named, plain = fl.regress(frame, outcomes), fl.regress(X, outcomes)
    for held in (
        frame,
        frame[["b", "a"]],
        frame.astype("Float64"),
        polars().DataFrame(X, ["a", "b"]),
    ):
        assert_array_equal(named.predict_proba(held), plain.predict_proba(X))
    mixed = frame.assign(a=frame.a > 0, b=frame.b.astype(np.int8))
    for held in mixed, mixed[["b", "a"]], mixed.assign(c="text")[["c", "b", "a"]]:
        assert_array_equal(named.log_odds(held), plain.log_odds(np.c_[mixed.a, mixed.b]))
    with pytest.raises(ValueError, match="offset must be finite"):
        plain.predict(X, offset=np.where(X[:, 0] > 0, np.inf, 0))
    with pytest.raises(ValueError, match="several columns named 'a'"):
        plain.predict(frame[["a", "a"]])
    for fit in named, plain:
        with pytest.raises(TypeError, match="'b' of X is categorical"):
            fit.predict(frame.astype({"b": "category"}))
