from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import fastlogistic as fl
from fastlogistic import Logistic

from . import exact, reference


def by_mpmath(loc, scale):
    """KL(standard || Logistic(loc, scale))"""
    logpdf = exact.FUNCTIONS["logpdf"]

    def integrand(x):
        return mp.exp(logpdf(x)) * (logpdf(x) - logpdf((x - loc) / scale) + mp.log(scale))

    cuts = {-110, -20, -4, 0, 4, 20, 110, *(loc + k * scale for k in (-60, -6, 0, 6, 60))}
    return float(mp.quad(integrand, sorted(cut for cut in cuts if abs(cut) <= 110)))


@pytest.mark.parametrize("loc", [0, 1e-9, 0.049, -0.051, 3, 300])
@pytest.mark.parametrize("scale", [1e-6, 0.3, 0.952, 0.953, 1 + 1e-9, 1.052, 1.053, 1e6])
@pytest.mark.accuracy
def test_against_mpmath(loc, scale):
    assert_allclose(fl.kl(Logistic(), Logistic(loc, scale)), by_mpmath(loc, scale), rtol=1e-10)


def test_known_values_broadcast():
    q = SimpleNamespace(loc=[[1, 1, 1e-4, 0]], scale=np.array([2, 1, 1, 1]))
    right = [[0.31721760466249191, 0.16395341373865285, 1.6666666663888889e-9, 0]]
    assert_allclose(fl.kl(Logistic(), q), right, rtol=1e-12)


locs, scales = st.floats(allow_nan=False, allow_infinity=False), st.floats(5e-324, 1e308)


@given(locs, scales, locs, scales)
@example(0.0, 1.0, 743.0, 5e-324)
@example(0.0, 1.5e308, 1e308, 1.0)
def test_never_negative(loc_p, scale_p, loc_q, scale_q):
    assert fl.kl(Logistic(loc_p, scale_p), Logistic(loc_q, scale_q)) >= 0


@pytest.mark.parametrize("n", [2, 1023, 16_385, 200_001])
@pytest.mark.parametrize("q", [(-5.1, 2.05), (40, 0.01), (0, 1e3)])
def test_monte_carlo_is_the_mean_over_the_streams_draws(n, q):
    x = reference.sample(n, -5, 2, seed=4, stream=1, offset=7)
    terms = reference.logpdf(x, -5, 2) - reference.logpdf(x, *q)
    found = fl.kl_monte_carlo(Logistic(-5, 2), Logistic(*q), n, seed=4, stream=1, offset=7)
    assert_allclose(
        [found.value, found.se, found.n], [terms.mean(), terms.std(ddof=1) / n**0.5, n], rtol=1e-10
    )


def test_monte_carlo_meets_quadrature():
    p, q = Logistic(1e9, 1), Logistic(1e9 + 1, 2)
    found = fl.kl_monte_carlo(p, q, 1e7, seed=1)
    assert abs(found.value - fl.kl(p, q)) < 4 * found.se
    assert fl.kl_monte_carlo(p, p, 10).value == 0


def test_bad_input():
    with pytest.raises(TypeError, match="q must have"):
        fl.kl(Logistic(), (0, 1))
    with pytest.raises(ValueError, match=r"p\.scale must be positive"):
        fl.kl(SimpleNamespace(loc=0, scale=[1, -1]), Logistic())


def test_another_family_is_never_read_as_a_logistic():
    normal = SimpleNamespace(loc=0.0, scale=1.0, log_prob=stats.norm.logpdf)
    for call in fl.kl, lambda p, q: fl.kl(q, p), lambda p, q: fl.kl_monte_carlo(p, q, 9):
        with pytest.raises(TypeError, match="density of its own"):
            call(Logistic(), normal)
