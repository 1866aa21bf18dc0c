import pickle
import statistics
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl

from . import reference
from .test_sampling import EDGES

D = np.array([-2.0, -1, 0, 1, 5])


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=90),
    st.sampled_from([0, 1e12]),
    st.integers(0, 90),
)
def test_moments_of_any_split_match_exact_arithmetic(values, shift, cut):
    x = np.array(values) + shift
    for found in fl.moments(x), fl.moments(x[:cut]) + fl.moments(x[cut:]), fl.moments(iter(x)):
        assert found.count == len(x)
        assert_allclose(
            found.mean, statistics.mean(x.tolist()), rtol=0, atol=1e-14 * np.abs(x).max() + 1e-320
        )
        assert_allclose(found.std, statistics.stdev(x.tolist()), rtol=1e-13, atol=1e-320)


@pytest.mark.accuracy
def test_hard_inputs():
    constant = fl.moments(np.full(100_000, 0.1, np.float32))
    assert (constant.mean, constant.var) == (np.float32(0.1), 0)
    assert_allclose(fl.moments(D + 1e12).var, 7.3, rtol=1e-15)
    x = np.round(fl.sample(300_000, seed=1) * 64) / 64
    assert_allclose(fl.moments(x + 1e13).var, x.var(ddof=1), rtol=1e-13)
    x[0] = 1e15
    assert_allclose(fl.moments(x).mean, statistics.fmean(x), rtol=1e-14)
    for unit in 1e-200, 1e200, 3e307:
        assert_allclose(fl.moments(iter(D * unit)).std, 7.3**0.5 * unit, rtol=1e-14)


def test_empty_and_pickled():
    empty, some = fl.moments([]), fl.moments(D)
    assert (empty + empty).count == 0
    assert np.isnan([empty.mean, empty.var, fl.moments([1]).var]).all()
    assert empty + some == some + fl.Moments() == sum([some]) == pickle.loads(pickle.dumps(some))
    assert some.fit().scale == fl.fit(D).scale


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, np.nan], "NaN"),
        ([1, np.inf], "infinite"),
        (np.ma.array([1, 999], mask=[0, 1]), "masked"),
    ],
)
def test_unusable_values_are_refused(x, message):
    with pytest.raises(ValueError, match=message):
        fl.moments(x)


def test_memory_map_is_not_copied(tmp_path):
    x = fl.sample(3_000_000, seed=1, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    right = fl.moments(x), fl.fit(x, "mle").scale
    tracemalloc.start()
    assert (fl.moments(mapped), fl.fit(mapped, "mle").scale) == right
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize("n", [*EDGES[2:], 2048 * 16_384 + 1])
def test_fused_kernels_see_the_draws_of_sample(n):
    place = {"seed": n, "stream": 3, "offset": n % 5}
    x = fl.sample(n, -5, 2, **place)
    assert fl.sample_moments(n, -5, 2, **place) == fl.moments(x)
    fitted = fl.sample_fit(n, -5, 2, **place)
    assert_allclose([fitted.loc, fitted.scale], reference.moment_fit(x), rtol=1e-12)
    assert fl.sample_fit(n, -5, 2, "mle", **place).scale == fl.fit(x, "mle").scale


def test_thread_count_changes_no_bit(on_one_thread):
    def results():
        p, q = fl.Logistic(0, 1), fl.Logistic(1, 2)
        fitted = fl.sample_fit(777_777, method="mle", seed=1)
        return (
            fl.sample_moments(3_333_333, seed=1),
            fitted.loc,
            fitted.loglik,
            fl.kl_monte_carlo(p, q, 999_999, seed=1),
        )

    assert results() == on_one_thread(results)


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize(("loc", "scale"), [(-5, 2), (1e11, 1), (1e15, 3), (0, 1e-200)])
def test_histogram_equals_numpy(loc, scale, density):
    x = fl.sample(50_001, loc, scale, seed=1)
    on_draws = np.unique(x[:500])
    for bins, bounds in (
        (7, None),
        (100, (loc - 50 * scale, loc + 50 * scale)),
        (on_draws, None),
        ([-np.inf, loc, np.inf], None),
        (on_draws[[3, 9]], None),
    ):
        ours = fl.sample_histogram(50_001, loc, scale, bins, bounds, density=density, seed=1)
        for found, right in zip(ours, np.histogram(x, bins, bounds, density), strict=True):
            assert_array_equal(found, right)


@given(st.lists(st.floats(allow_nan=False) | st.floats(-9, 9), min_size=2, max_size=30).map(sorted))
@example([0.0, 1.7976931348623157e308])
def test_histogram_with_any_edges(edges):
    right = np.histogram(fl.sample(3000, seed=1), edges)[0]
    assert_array_equal(fl.sample_histogram(3000, bins=edges, seed=1)[0], right)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.sample_histogram(9, bins=[2, 1]), "increasing"),
        (lambda: fl.sample_histogram(9, bins="auto"), "bins must be a count"),
        (lambda: fl.sample_histogram(9, range=(1, 0)), "range"),
        (lambda: fl.sample_moments(1e17), "n must be at most"),
        (lambda: fl.sample_moments(9, scale=1e308), "overflow"),
        (lambda: fl.sample_fit(1), "n must be at least 2"),
        (lambda: fl.sample_fit(9, method="lmoments"), "sort"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
