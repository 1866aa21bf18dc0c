import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastlogistic as fl

from . import exact

PARAMETERS = [(0, 1), (-5, 2), (3.5, 0.125)]


@pytest.mark.parametrize(("loc", "scale"), PARAMETERS)
def test_agrees_with_scipy(loc, scale):
    ours, theirs = fl.Logistic(loc, scale), stats.logistic(loc, scale)
    for name in exact.FUNCTIONS:
        assert_allclose(
            getattr(ours, name)([0.2, 0.9]), getattr(theirs, name)([0.2, 0.9]), rtol=1e-13
        )
    for name in "mean", "median", "var", "std", "entropy":
        assert_allclose(getattr(ours, name)(), getattr(theirs, name)(), rtol=1e-14)
    assert_allclose([ours.skewness(), ours.kurtosis()], theirs.stats("sk"))
    assert_allclose(
        ours.interval([0, 0.5, 0.99, 1]), theirs.interval([0, 0.5, 0.99, 1]), rtol=1e-13
    )
    assert pickle.loads(pickle.dumps(ours)) == ours


@pytest.mark.parametrize(("loc", "scale"), PARAMETERS)
def test_moments_and_their_generating_function(loc, scale):
    def mgf(t):
        return mp.exp(loc * t) * mp.beta(1 + scale * t, 1 - scale * t)

    p = fl.Logistic(loc, scale)
    right = [float(c * mp.factorial(k)) for k, c in enumerate(mp.taylor(mgf, 0, 9))]
    assert_allclose([p.moment(k) for k in range(10)], right, rtol=1e-14, atol=1e-30)
    t = np.array([0, 1e-9, -0.3, 0.5, 0.75, 1 - 2.0**-40]) / scale
    assert_allclose(p.mgf(t), [float(mgf(mp.mpf(v))) for v in t], rtol=1e-14)
    assert (p.mgf(np.array([-1, 1, 3]) / scale) == np.inf).all()


def test_mgf_at_its_extremes():
    t = [0, 5e-324, 0.709, -0.709, 0.72, -0.8, np.inf, np.nan]
    right = [
        1,
        1,
        float(mp.exp(1000 * t[2])),
        float(mp.exp(1000 * t[3])),
        np.inf,
        0,
        np.inf,
        np.nan,
    ]
    assert_allclose(fl.Logistic(1000, 1e-30).mgf(t), right, rtol=1e-15)
    assert fl.Logistic(0, 2).mgf(0) == 1


def test_extreme_moments():
    assert fl.Logistic(-1, 1).moment(401) == -np.inf
    assert_allclose(
        fl.Logistic(0, 2.0**-7).moment(300), float(2 * mp.factorial(300) / 2**2100), rtol=1e-14
    )


def test_scipy_takes_it():
    p, theirs = fl.Logistic(-5, 2), stats.logistic(-5, 2)
    x = p.sample(500, seed=1)
    assert_allclose(stats.kstest(x, p.cdf).pvalue, stats.kstest(x, theirs.cdf).pvalue)
    assert_allclose(stats.probplot(x, dist=p)[1], stats.probplot(x, dist=theirs)[1])
    assert stats.monte_carlo_test(x + 1, p.rvs, np.mean, n_resamples=99).pvalue == 0.02


@pytest.mark.parametrize(
    ("loc", "scale", "name"), [(0, 0, "scale"), (np.nan, 1, "loc"), ([1, 2], 1, "loc")]
)
def test_bad_parameters(loc, scale, name):
    with pytest.raises(ValueError, match=name):
        fl.Logistic(loc, scale)
