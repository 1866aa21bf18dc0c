import pickle

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastlogistic as fl

from . import exact, reference
from .optional import polars

D = np.array([-2.0, -1, 0, 1, 5])
MLE_OF_D = (0.2561745191032475, 1.3544998690189008)
METHODS = ["moments", "mle", "lmoments"]
INF = np.inf


def numbers(fit):
    return np.array([fit.loc, fit.scale, fit.loc_se, fit.scale_se])


def check_maximum(fit, lower, upper):
    """In mpmath: the slope vanishes at the fit, whose loglik and covariance are right."""
    cdf, logpdf = exact.FUNCTIONS["cdf"], exact.FUNCTIONS["logpdf"]

    def term(a, b, loc, scale):
        a, b = (mp.mpf(float(a)) - loc) / scale, (mp.mpf(float(b)) - loc) / scale
        if a == b:
            return logpdf(a) - mp.log(scale)
        return mp.log(cdf(-a) - cdf(-b) if a > 0 else cdf(b) - cdf(a))

    def derivative(*order):
        total = lambda *at: sum(term(a, b, *at) for a, b in zip(lower, upper, strict=True))  # noqa: E731
        return float(mp.diff(total, (fit.loc, fit.scale), order))

    mixed = derivative(1, 1)
    cov = np.linalg.inv(-np.array([[derivative(2, 0), mixed], [mixed, derivative(0, 2)]]))
    assert np.abs(cov @ [derivative(1, 0), derivative(0, 1)]).max() < 1e-12 * fit.scale
    assert_allclose(fit.cov, cov, rtol=1e-6, atol=1e-7 * cov.max())
    assert_allclose(fit.loglik, derivative(0, 0), rtol=1e-12)


@pytest.mark.parametrize("x", [D, [0, 1], [0] * 40 + [1], [*D, 1e12], np.arange(30.0) ** 5])
@pytest.mark.accuracy
def test_mle_is_the_maximum(x):
    check_maximum(fl.fit(x, "mle"), x, x)


@pytest.mark.parametrize("n", [2, 31, 33, 100, 1025, 5000, 70_001])
def test_methods_match_peers(n):
    x = np.random.default_rng(n).normal(3, 2, n)
    assert_allclose(numbers(fl.fit(x))[:2], reference.moment_fit(x), rtol=1e-13)
    assert_allclose(numbers(fl.fit(x, "mle"))[:2], stats.logistic.fit(x), rtol=1e-6)
    second = np.sort(x) @ (2 * np.arange(n) + 1 - n) / (n * (n - 1))
    assert_allclose(numbers(fl.fit(x, "lmoments"))[:2], [x.mean(), second], rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize(
    ("shift", "unit"), [(1.7e9, 1), (1e15, 1), (0, 1e-200), (0, 1e200), (0, 3e307)]
)
def test_any_origin_and_unit(method, copies, shift, unit):
    x = np.tile(D, copies)
    expected = numbers(fl.fit(x, method)) * unit + [shift, 0, 0, 0]
    assert_allclose(numbers(fl.fit(x * unit + shift, method)), expected, rtol=1e-11)


@pytest.mark.accuracy
def test_known_mle():
    assert_allclose(numbers(fl.fit(D, "mle"))[:2], MLE_OF_D, rtol=1e-14)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [40, 70_000])
def test_weights_are_frequencies(method, n):
    x, counts = fl.sample(n, 1e6, seed=1), np.arange(n) % 4
    x[0] = -1e300
    weighted, repeated = fl.fit(x, method, weights=counts), fl.fit(np.repeat(x, counts), method)
    assert_allclose(numbers(weighted), numbers(repeated), rtol=1e-9)
    assert weighted.n == repeated.n


@given(st.floats(-30, 30), st.floats(0.02, 1e3), st.integers(1, 40))
def test_held_parameters(loc, scale, n):
    x = fl.sample(n, 1, 2, seed=n)
    found = fl.fit(x, "mle", scale=scale)
    assert (found.scale, found.scale_se) == (scale, 0)
    assert abs(np.tanh((x - found.loc) / scale / 2).sum()) < 1e-10
    found = fl.fit(x, "mle", loc=loc)
    z = (x - loc) / found.scale
    assert (found.loc, found.loc_se) == (loc, 0)
    assert_allclose(np.mean(z * np.tanh(z / 2)), 1, rtol=1e-13)
    assert_allclose(fl.fit(x, loc=loc).scale, np.sqrt(3 * np.mean((x - loc) ** 2)) / np.pi)


def test_small_held_scale_finds_the_middle_of_the_gap():
    assert_allclose(fl.fit([-2, -1, 0, 9], "mle", scale=0.01).loc, -0.5, rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_standard_errors_match_the_spread(method):
    fits = fl.fit(fl.sample((20_000, 200), -5, 2, seed=1), method, axis=1)
    assert_allclose(fits.loc.std(), fits.loc_se.mean(), rtol=0.02)
    assert_allclose(fits.scale.std(), fits.scale_se.mean(), rtol=0.02)


def test_lmoment_scale_is_unbiased():
    scales = fl.fit(fl.sample((400_000, 3), 0, 2, seed=1), "lmoments", axis=1).scale
    assert abs(scales.mean() - 2) < 4 * stats.sem(scales)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weighted", [False, True])
def test_batches_equal_single_fits(method, weighted):
    x = fl.sample((4, 37, 3), seed=1)
    x[1, :, 1], x[2, 5, 0] = 7, np.nan
    weights = 1 + np.arange(37) % 3 if weighted else None
    fits = fl.fit(x, method, axis=1, weights=weights)
    assert (fits.status[1, 1], fits.status[2, 0]) == (fl.Status.DEGENERATE, fl.Status.NOT_FINITE)
    assert_array_equal(np.isnan(fits.loc), fits.status != fl.Status.OK)
    assert fits.cov.shape == (4, 3, 2, 2)
    for i, j in np.argwhere(fits.status == fl.Status.OK):
        assert_array_equal(
            numbers(fits)[:, i, j], numbers(fl.fit(x[i, :, j], method, weights=weights))
        )


@given(
    n=st.sampled_from([2, 3, 8, 9, 127, 128, 129]),
    rows=st.sampled_from([1, 7, 32, 33, 500]),
    dtype=st.sampled_from([np.float64, np.float32]),
    order=st.sampled_from("CF"),
    step=st.sampled_from([1, -1, 3]),
)
def test_moment_fits_of_short_rows(n, rows, dtype, order, step):
    x = np.asarray(fl.sample((rows, 3 * n), 4, 2, seed=n), dtype, order)[:, ::step][:, :n]
    fits, doubles = fl.fit(x, axis=1), x.astype(float)
    assert_allclose(fits.loc, doubles.mean(1), rtol=0, atol=1e-14)
    assert_allclose(fits.scale, doubles.std(1, ddof=1) * 3**0.5 / np.pi, rtol=1e-13)
    assert_allclose(numbers(fits)[:, -1], numbers(fl.moments(x[-1]).fit()), rtol=1e-13)
    assert_array_equal(numbers(fits)[:, -1], numbers(fl.fit(x[-1])))
    assert_array_equal(fits.n, n)


@given(
    n=st.sampled_from([2, 9, 128, 129]),
    rows=st.sampled_from([1, 33, 500]),
    origin=st.sampled_from([0, 1e12]),
    order=st.sampled_from("CF"),
    shared=st.booleans(),
)
def test_short_weighted_rows_equal_repeated_values(n, rows, origin, order, shared):
    x = np.asarray(fl.sample((rows, n), origin, 2, seed=n), order=order)
    counts = np.random.default_rng(rows).integers(0, 4, n if shared else (rows, n))
    every = np.broadcast_to(counts, x.shape)
    x[every == 0] = np.nan
    fits = fl.fit(x, axis=1, weights=counts)
    assert_array_equal(fits.n, every.sum(1))
    assert_array_equal(fits.status == fl.Status.OK, np.count_nonzero(every, axis=1) > 1)
    for row in np.flatnonzero(fits.status == fl.Status.OK)[::7]:
        repeated = np.repeat(x[row], every[row])
        loc, scale = reference.moment_fit(repeated - origin)
        assert_allclose(fits.loc[row], origin + loc, rtol=3e-16, atol=1e-14)
        assert_allclose(fits.scale[row], scale, rtol=1e-13)
        assert_allclose(numbers(fits)[2:, row], numbers(fl.fit(repeated))[2:], rtol=1e-13)
        assert_array_equal(numbers(fits)[:, row], numbers(fl.fit(x[row], weights=every[row])))


@pytest.mark.parametrize("n", [1, 2, 9, 128])
@pytest.mark.parametrize("unit", [1, 2.0**-900, 2.0**900])
def test_short_rows_with_a_held_parameter(n, unit):
    z, weights = fl.sample((70, n), 1e6, seed=1), 1 + fl.uniform((70, n), seed=2)
    z[3] = 1e6 + 1
    for own in None, weights:
        count = n if own is None else own.sum(1)
        fits = fl.fit(z * unit, axis=1, weights=own, loc=1e6 * unit)
        scale = np.sqrt(3 * np.average((z - 1e6) ** 2, 1, own)) / np.pi
        right = 1e6, scale, 0, scale * np.sqrt(0.8 / count)
        assert_allclose(numbers(fits) / unit, np.broadcast_arrays(*right), rtol=1e-14)
        fits = fl.fit(z * unit, axis=1, weights=own, scale=2 * unit)
        right = np.average(z, 1, own), 2, 2 * np.pi / np.sqrt(3 * count), 0
        assert_allclose(numbers(fits) / unit, np.broadcast_arrays(*right), rtol=1e-14)


def test_weights_follow_the_order_of_the_axes():
    x, weights = fl.sample((3, 4, 5, 2), seed=1), 1 + fl.uniform((5, 3), seed=2)
    right = np.einsum("iajb,ji->ab", x, weights) / weights.sum()
    assert_allclose(fl.fit(x, axis=(2, 0), weights=weights).loc, right, rtol=0, atol=1e-15)


def test_hard_short_rows_leave_their_neighbours_alone():
    units = np.resize([1, 2.0**-1000, 1, 2.0**1000, 1], 45)
    x = np.outer(units, D)
    x[::5] += 2.0**50
    fits, right = fl.fit(x, axis=1), reference.moment_fit(D)
    assert_allclose(fits.scale / units, right[1], rtol=1e-15)
    assert_allclose(fits.loc, x[:, 2] + right[0] * units, rtol=1e-15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(7, 2001), (101, 99), (5000, 19), (9, 50, 31)])
def test_columns_of_large_arrays(method, shape):
    x, weights = fl.sample(shape, seed=1), 1 + fl.uniform(shape, seed=2)
    rows, row_weights = (np.moveaxis(array, 0, -1).copy() for array in (x, weights))
    for own, right in (None, None), (weights, row_weights):
        assert_array_equal(
            numbers(fl.fit(x, method, axis=0, weights=own)),
            numbers(fl.fit(rows, method, axis=-1, weights=right)),
        )


@pytest.mark.parametrize("method", ["moments", "lmoments"])
@pytest.mark.parametrize("total", [1 - 1e-7, 1, 1 + 1e-15, 1 + 1e-7])
def test_normalised_weights_are_refused(method, total):
    with pytest.raises(fl.FitError, match="sum to more than 1"):
        fl.fit(D, method, weights=np.full(5, total / 5))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [40, 3000])
@pytest.mark.parametrize("held", [{}, {"scale": 1}, {"loc": 0}])
def test_weights_whose_sum_overflows_give_no_estimate(method, n, held):
    x, weights = np.arange(n) * 1e-160, np.full(n, 1e307)
    with pytest.raises(fl.FitError, match="sum of the weights overflows"):
        fl.fit(x, method, weights=weights, **held)
    assert fl.fit([x], method, axis=1, weights=weights, **held).status == fl.Status.NOT_FINITE


def test_labels_and_masks_are_never_ignored():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 6]})
    assert fl.fit(frame, axis=1, weights=pd.Series([1, 3], ["a", "b"])).loc.tolist() == [2.5, 5]
    labelled = xr.DataArray(D, {"i": range(5)})
    for x, weights in (frame, frame[["b", "a"]]), (labelled, abs(labelled[::-1])):
        with pytest.raises(ValueError, match="indexes of x and weights disagree"):
            fl.fit(x, axis=tuple(range(x.ndim)), weights=weights)
    with pytest.raises(ValueError, match="masked"):
        fl.fit([np.ma.array([1, 2, 999], mask=[0, 0, 1])] * 2, axis=1)


def test_results_are_frozen_and_pickle():
    fits = pickle.loads(pickle.dumps(fl.fit([D, D], axis=1)))
    with pytest.raises(ValueError, match="read-only"):
        fits.loc[0] = 1
    with pytest.raises(AttributeError):
        fits.loc = 1
    assert (
        pickle.loads(pickle.dumps(fl.FitError("why", fl.Status.SINGULAR))).status
        == fl.Status.SINGULAR
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([3, 3, 3], "two distinct"),
        ([0.1] * 99_999, "two distinct"),
        ([1], "two distinct"),
        ([], "empty"),
        ([1, 2, np.nan], "NaN"),
        ([1, 2, INF], "infinite"),
    ],
)
def test_no_estimate(method, x, message):
    with pytest.raises(fl.FitError, match=message):
        fl.fit(x, method)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ml"}, "method must be one of"),
        ({"weights": [1, 2]}, "weights has shape"),
        ({"weights": -D}, "weights must be finite and not negative"),
        ({"weights": [0.1] * 5}, "sum to more than 1"),
        ({"loc": 0, "scale": 1}, "nothing to fit"),
        ({"axis": 1}, "axis"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fl.fit(D, **options)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e-200, 1e200])
def test_censored_in_any_unit(unit):
    found = fl.fit_censored(np.array([1, 2, 4, 5, 5]) * unit, np.array([1, 2, 4, INF, INF]) * unit)
    assert_allclose(numbers(found)[:2] / unit, [3.9990190286566732, 1.5590125356374297], rtol=1e-14)


def test_narrow_intervals_are_exact_values():
    assert_allclose(numbers(fl.fit_censored(D, D + 1e-13))[:2], MLE_OF_D, rtol=1e-12)
    x = fl.sample(50_000, seed=1)
    assert_allclose(numbers(fl.fit_censored(x, x)), numbers(fl.fit(x, "mle")), rtol=1e-8)


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        ([1, -INF, 2, 3, -INF, 0.5], [1, 0, 2.5, INF, INF, 4]),
        ([*np.tile(D, 30), 900], [*np.tile(D, 30), 901]),
        ([*D, -1e6, -INF], [*D, 1, 1e6]),
        ([-INF, 1, -INF, 3, -INF, 0], [2, INF, 4, INF, 5, INF]),
        ([0, 1 + 1e-9], [1, 2]),
    ],
)
def test_censored_is_the_maximum(lower, upper):
    check_maximum(fl.fit_censored(lower, upper), lower, upper)


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [
        ([1, 2, 3], INF, "right-censored"),
        (-INF, [1, 2, 3], "left-censored"),
        ([0, 1], [2, 3], "shrinks to zero"),
        ([3, 3, 3], [3, 3, 3], "shrinks to zero"),
        ([-INF, 2], [1, INF], "grows without limit"),
        ([1, 2], [np.nan, 3], "upper holds NaN"),
        ([1, 4], [2, 3], "exceeds upper at position 1"),
    ],
)
def test_censored_without_an_estimate(lower, upper, message):
    with pytest.raises(ValueError, match=message):
        fl.fit_censored(lower, upper)


@pytest.mark.parametrize("statistic", ["ad", "cvm", "ks"])
@pytest.mark.parametrize("n", [5, 100, 333])
def test_goodness_of_fit_statistics(statistic, n):
    def by_scipy(x):
        return stats.goodness_of_fit(
            stats.logistic, x, statistic=statistic, n_mc_samples=1
        ).statistic

    x = np.random.default_rng(n).normal(50, 3, n)
    found = fl.goodness_of_fit(x, statistic, reps=5, seed=1)
    assert_allclose(found.statistic, by_scipy(x), rtol=1e-6)
    assert_allclose(
        found.null_distribution,
        [by_scipy(fl.sample(n, seed=1, stream=r)) for r in range(5)],
        rtol=1e-6,
    )


@pytest.mark.parametrize("statistic", ["ad", "cvm", "ks"])
def test_goodness_of_fit_rejects_five_percent_of_true_samples(statistic):
    samples = np.random.default_rng(1).logistic(-5, 2, (3000, 25))
    pvalues = np.array(
        [fl.goodness_of_fit(x, statistic, 199, seed=k).pvalue for k, x in enumerate(samples)]
    )
    assert abs(np.mean(pvalues <= 0.05) - 0.05) < 3 * (0.05 * 0.95 / 3000) ** 0.5
    assert fl.goodness_of_fit(np.exp(samples[:4].ravel() / 2), statistic, seed=1).pvalue < 0.001


@pytest.mark.parametrize("statistic", ["ad", "cvm", "ks"])
@pytest.mark.parametrize(
    ("n", "rounded"),
    [
        (1000, lambda x: np.round(x, 1)),
        (100, lambda x: np.round(2 * x)),
        (15, lambda x: np.round(x, 1)),
        (200, lambda x: np.float32(np.round(x + 100, 1))),
        (200, lambda x: (np.round(x + 50) - 32) / 1.8),
    ],
)
def test_goodness_of_fit_holds_its_level_on_rounded_data(statistic, n, rounded):
    samples = rounded(np.random.default_rng(n).logistic(0.37, 1, (1000, n)))
    pvalues = [fl.goodness_of_fit(x, statistic, 39, seed=k).pvalue for k, x in enumerate(samples)]
    assert abs(np.mean(np.array(pvalues) <= 0.05) - 0.05) < 3 * (0.05 * 0.95 / 1000) ** 0.5


def test_goodness_of_fit_keeps_its_power_and_refuses_only_harmful_ties():
    rng = np.random.default_rng(1)
    assert fl.goodness_of_fit(np.round(rng.exponential(3, 300)), seed=1).pvalue < 0.001
    x = rng.logistic(size=500)
    for harmless in [*x, x[0]], [float(f"{value:.3g}") for value in x]:
        assert fl.goodness_of_fit(harmless, seed=1).pvalue > 0.05
    inches, logs = np.round(2 * x + 66), np.log(np.round(np.exp(x / 5 + 3)))
    for harmful in np.repeat(x, 2), x.clip(-2, 2), logs, np.round(2.54 * inches, 1):
        with pytest.raises(ValueError, match="no even grid"):
            fl.goodness_of_fit(harmful)


@pytest.mark.parametrize("library", [lambda: pd, polars])
def test_the_columns_of_a_frame_are_not_pooled_unasked(library):
    frame = library().DataFrame({"row": range(5), "value": D})
    for call in fl.fit, fl.moments, lambda x: fl.moments([x, x]), lambda x: fl.fit_censored(x, x):
        with pytest.raises(ValueError, match="frame of 2 columns; say which"):
            call(frame)
    assert fl.fit(frame[["value"]]).loc == fl.fit(frame, axis=0).loc[1] == pytest.approx(0.6)
    assert fl.fit(frame, axis=(0, 1)).loc == pytest.approx(1.3)


def censored_rows(reps, n, seed=1):
    x, kind = fl.sample((reps, n), 3, 2, seed=seed), np.arange(n) % 3
    lower = np.select([kind == 1, kind == 2], [np.floor(x), np.minimum(x, 4)], x)
    return lower, np.select([kind == 1, (kind == 2) & (x > 4)], [np.ceil(x), INF], x)


@pytest.mark.parametrize("n", [4, 100, 20_000])
@pytest.mark.parametrize("truncation", [None, (-60, 70)])
def test_censored_slices_and_weights(n, truncation):
    lower, upper = censored_rows(6, n)
    counts, options = np.arange(n) % 4, {"truncation": truncation}
    lower[4, 0], lower[5, 1] = np.nan, np.nan  # only the second has weight
    found = fl.fit_censored(lower.T, upper.T, axis=0, weights=counts, **options)
    assert found.status[5] == fl.Status.NOT_FINITE
    for row in range(5):
        alone = fl.fit_censored(*(b[row].repeat(counts) for b in (lower, upper)), **options)
        assert_allclose([v[row] for v in (found.loc, found.scale)], numbers(alone)[:2], rtol=1e-11)
        assert_allclose([found.loglik[row], found.n[row]], [alone.loglik, alone.n], rtol=1e-11)
        assert_allclose(found.cov[row], alone.cov, rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_truncated_fits_are_the_maximum(seed):
    rng = np.random.default_rng(seed)
    (lower,), (upper,) = censored_rows(1, 90, seed)
    low, high = rng.uniform(-2, 2, 90), [INF, 12][seed % 2]
    seen = (np.floor(lower) > low) & (lower < 11)
    lower, upper, low = lower[seen], upper[seen], low[seen]
    found = fl.fit_censored(lower, upper, truncation=(low, high))

    def loglik(loc, scale):
        def mass(a, b):
            return mp.log(
                exact.FUNCTIONS["cdf"]((b - loc) / scale)
                - exact.FUNCTIONS["cdf"]((a - loc) / scale)
            )

        return sum(
            (
                exact.FUNCTIONS["logpdf"]((a - loc) / scale) - mp.log(scale)
                if a == b
                else mass(a, min(b, high))
            )
            - mass(edge, high)
            for a, b, edge in zip(lower, upper, low, strict=True)
        )

    point = mp.mpf(found.loc), mp.mpf(found.scale)
    second = [[float(mp.diff(loglik, point, (2 - k, k))) for k in ks] for ks in ((0, 1), (1, 2))]
    assert_allclose([float(mp.diff(loglik, point, n)) for n in ((1, 0), (0, 1))], 0, atol=1e-10)
    assert_allclose(found.cov, -np.linalg.inv(second), rtol=1e-6)
    assert_allclose(found.loglik, float(loglik(*point)), rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "truncation", "message"),
    [
        ([0.1, 0.2, 0.3, 0.5, 9], (0, INF), "grows without limit"),
        ([0.01, 0.02, 0.97, 0.99], (0, 1), "grows without limit"),
        ([1, 2, 3], (1.5, 9), r"position 0, in .1.0, 1.0., lies outside its truncation"),
        ([1, 2, 3], (0, [4, 0, 4]), "low < high, but at position 1"),
        ([1, 2, 3], (np.nan, 4), "low < high"),
        ([1, 2, 3], ([0, 0], 4), "truncation has shapes"),
    ],
)
def test_truncation_without_an_estimate(x, truncation, message):
    with pytest.raises(ValueError, match=message):
        fl.fit_censored(x, x, truncation=truncation)
