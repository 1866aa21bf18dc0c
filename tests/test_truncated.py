import mpmath as mp
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl

INF = np.inf
INTERVALS = [
    (-1, 2),
    (0, INF),
    (-INF, -3),
    (-40, 45),
    (-600, 650),
    (35, 36),
    (800, INF),
    (-1e9, -1e9 + 3),
    (1e-12, 3e-12),
    (-1e-200, 1e-200),
    (5, 5 + 1e-9),
    (-0.2, 0.15),
    (0.1, 0.8),
]


def cdf(z):
    return 1 / (1 + mp.exp(-mp.mpf(z)))


def ulps(found, right, at_least=0.0):
    return float(abs(found - right)) / np.spacing(max(abs(float(right)), at_least))


@pytest.mark.parametrize(("lower", "upper"), INTERVALS)
@pytest.mark.accuracy
def test_draws_and_masses_to_a_few_ulp(lower, upper):
    u, x = fl.uniform(300, seed=1), fl.sample(300, lower=lower, upper=upper, seed=1)
    # Near zero, u itself fixes a draw only to a share of the interval.
    floor = min(1, upper - lower) if lower < 0 < upper else 0
    with mp.workdps(700):
        for own, found in zip(map(mp.mpf, u), x, strict=True):
            p, q = ((1 - own) * cdf(s * lower) + own * cdf(s * upper) for s in (1, -1))
            assert ulps(found, mp.log(p / q), floor) < 5
        assert ulps(fl.log_mass(lower, upper), mp.log(cdf(upper) - cdf(lower))) < 4
    assert ((lower <= x) & (x <= upper)).all()


def test_loc_scale_and_arrays():
    lower, upper = np.array(INTERVALS).T
    x = fl.sample((70, len(lower)), lower=lower, upper=upper, seed=2)
    for k, (low, high) in enumerate(INTERVALS):
        assert_array_equal(x[:, k], fl.sample(x.shape, lower=low, upper=high, seed=2)[:, k])
    moved = fl.sample(99, 3, 4, lower=3 - 4 * 2, upper=3 + 4 * 7, seed=1)
    assert_allclose((moved - 3) / 4, fl.sample(99, lower=-2, upper=7, seed=1), atol=1e-15)
    assert_array_equal(fl.sample(99, lower=[-INF], seed=1), fl.sample(99, seed=1))
    assert fl.log_mass(-5, 31, 3, 4) == fl.log_mass(-2, 7)
    assert fl.log_mass(np.float32([1, 2]), 3).dtype == np.float32
    assert fl.log_mass(-INF, INF) == 0
    assert np.isnan(fl.sample(lower=[np.nan, 0], seed=1)).tolist() == [True, False]
    assert np.isnan(fl.log_mass([np.nan, 0, 0], [1, np.nan, 1])).tolist() == [True, True, False]


def test_a_width_that_underflows():
    assert_allclose(fl.log_mass(0, 1e-300, 0, 1e30), np.log(1 / 4) - 330 * np.log(10), rtol=1e-15)
    x = fl.sample(9, 0, 1e30, lower=0, upper=1e-300, seed=1)
    assert_allclose(x, 1e-300 * fl.uniform(9, seed=1), rtol=1e-15)


@pytest.mark.parametrize(("lower", "upper"), [(2, 1), (1, 1), ([0, 3], 2), (INF, INF), (np.nan, 1)])
def test_an_empty_interval_raises(lower, upper):
    for call in (
        fl.log_mass,
        lambda a, b: fl.sample(lower=a, upper=b),
        lambda *ends: fl.draw((1, 2), 0, 0, *ends),
    ):
        with pytest.raises(ValueError, match="lower must"):
            call(lower, upper)


def test_in_compiled_code():
    def everything(key, i, lower, upper):
        return (
            fl.draw(key, 2, i, lower, upper),
            fl.draw(key, 2, i, upper=upper),
            fl.draw_uniform(key, 2, i),
            fl.log_mass(lower, upper, scale=2),
        )

    compiled, key = numba.njit(fastmath=True)(everything), fl.key(1)
    for i, (lower, upper) in enumerate(np.array(INTERVALS)):
        found = compiled(key, i, lower, upper)
        assert found == everything(key, i, lower, upper)
        assert found[0] == fl.sample(lower=lower, upper=upper, seed=1, stream=2, offset=i)
        assert found[2] == fl.uniform(seed=1, stream=2, offset=i)
    assert np.isnan(compiled(key, 0, 2.0, 1.0)[::3]).all()
