import math
import sys
from math import exp

import mpmath as mp
import numba
import numpy as np
import pytest
from numba.core import event
from numpy.testing import assert_allclose
from scipy import stats

import fastlogistic as fl

RATE, TABLE = 0.3, np.arange(3.0)


def helper(x):
    return RATE * x + TABLE[1]


@numba.njit
def compiled_helper(x):
    return RATE * x


def with_branches(x):
    if x > 2:
        return np.log(x) + fl.logcdf(x, 1, 2)
    return math.exp(x / 3) if x < 0 else np.float64(math.sin(x)) + np.log1p(x) + exp(-x)


@pytest.mark.parametrize(
    "f", [with_branches, numba.njit(lambda x: x * x), fl.sigmoid, abs, lambda x: x > 1]
)
@pytest.mark.parametrize("n", [2, 40_001])
def test_it_sees_the_draws_of_sample(f, n, on_one_thread):
    place = {"seed": 1, "stream": 2, "offset": 3}
    terms = np.array([f(x) for x in fl.sample(n, 1, 2, **place).tolist()], float)
    found = fl.expect(f, n, 1, 2, **place)
    assert_allclose([found.value, found.se], [terms.mean(), stats.sem(terms)], rtol=1e-13)
    assert found == on_one_thread(lambda: fl.expect(f, n, 1, 2, **place))


def test_several_draws_and_results():
    def f(x, weights, k):
        return x[0] > x[2], (x * weights).sum() ** k, 1

    loc, weights = [0, 1, 2], np.array([1, 2, 3])
    x = fl.sample((30_000, 3), loc, 2, seed=1)
    found = fl.expect(f, 30_000, loc, 2, args=(weights, 2), seed=1)
    terms = np.array([x[:, 0] > x[:, 2], (x @ weights) ** 2, np.ones(30_000)])
    assert_allclose([found.value, found.se], [terms.mean(axis=1), stats.sem(terms, 1)], rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("exp", [-746, -745, -709, -1e-9, 0, 0.4, 88, 709.7]),
        ("log", [5e-324, 1e-305, 0.7, 1, 1 + 1e-15, 1e308]),
        ("log1p", [-1 + 1e-16, -0.3, -1e-20, 0, 1e-300, 1e-9, 3, 1e308]),
    ],
)
def test_our_exp_and_log(name, points):
    function = getattr(np, name)
    for point in points:
        found = fl.expect(lambda x, a: function(a), 1, args=(float(point),)).value
        assert abs(found - getattr(mp, name)(point)) <= 1.5 * np.spacing(abs(found))
    for point in {"exp": [709.9], "log": [0.0, -1.0], "log1p": [-1.0, -2.0]}[name] + [
        np.inf,
        np.nan,
    ]:
        with pytest.raises(ValueError, match="finite terms"):
            fl.expect(lambda x, a: function(a), 1, args=(point,))


def test_a_second_call_compiles_nothing():
    def call(rate, shifts):
        return fl.expect(
            lambda x, a, b: helper(a * x) + b[0], 99, args=(rate, shifts), seed=1
        ).value

    first = call(1.0, [0.0])
    with event.install_recorder("numba:compile") as compiled:
        assert call(1.0, [2.0, 5.0]) == pytest.approx(first + 2)
    assert not compiled.buffer


def test_changed_values_are_never_stale(monkeypatch):
    def closed(shift):
        return lambda x: helper(0.0) + compiled_helper(1.0) + this.RATE + shift

    this = sys.modules[__name__]
    assert fl.expect(closed(0), 9).value == pytest.approx(1.6)
    assert fl.expect(closed(1), 9).value == pytest.approx(2.6)
    monkeypatch.setattr(this, "RATE", 1.0)
    assert fl.expect(closed(0), 9).value == 3
    monkeypatch.setattr(this, "TABLE", TABLE.copy())
    TABLE[1] = 7
    assert fl.expect(closed(0), 9).value == 9


@pytest.mark.parametrize("size", [1e-200, 1e200, 1e306])
@pytest.mark.parametrize("method", ["plain", "stratified"])
def test_terms_of_any_size(size, method):
    found, right = (
        fl.expect(lambda x, a: a * x, 5000, 1, args=(a,), method=method, seed=1)
        for a in (size, 1.0)
    )
    assert_allclose([found.value / size, found.se / size], [right.value, right.se], rtol=1e-9)


def refuses_the_far(x):
    if x > 9:
        raise KeyError("too far")
    return x


@pytest.mark.parametrize(
    ("f", "options", "error", "message"),
    [
        (lambda x: stats.norm.cdf(x), {}, TypeError, "f cannot be compiled"),
        (lambda x, y: x, {}, TypeError, "f cannot be compiled"),
        (lambda x: "one", {}, TypeError, "must return a real number"),
        (lambda x: x, {"loc": [0, 1]}, TypeError, "must return a real number"),
        (lambda x: x[2], {"loc": [0, 1]}, IndexError, "out of bounds"),
        (lambda x: math.log(x + 9), {}, ValueError, r"gives nan at x = -(9|1\d)\."),
        (refuses_the_far, {"method": "stratified"}, KeyError, r"f raised this at x = 9\."),
        (sum, {"loc": [0, 1], "method": "stratified"}, ValueError, "for one draw"),
        (abs, {"method": "sobol"}, ValueError, "method must be one of"),
        (abs, {"args": ("a",)}, TypeError, "args must hold real numbers"),
        (3, {}, TypeError, "f must be a function"),
    ],
)
def test_clear_errors(f, options, error, message):
    with pytest.raises(error, match=message):
        fl.expect(f, 1e5, seed=1, **options)


def cases(x):
    return x * x, math.exp(0.15 * x), x > 1, x > 2.6, x > 25, abs(x - 3), 1000 + fl.sigmoid(x)


@pytest.mark.parametrize("n", [4096, 20_011])
def test_stratified_errors_cover(n):
    p = fl.Logistic(1, 2)
    mean_distance = 2 - 4 * fl.logcdf(1)
    logistic_mean = 1000 + stats.logistic(1, 2).expect(fl.sigmoid)
    right = [p.moment(2), p.mgf(0.15), *p.sf([1, 2.6, 25]), mean_distance, logistic_mean]
    found = [fl.expect(cases, n, 1, 2, method="stratified", seed=1, stream=k) for k in range(2000)]
    errors, se = np.array([f.value for f in found]) - right, np.array([f.se for f in found])
    coverage = np.mean(np.abs(errors) < 1.96 * se, axis=0)
    assert ((coverage > 0.92) & (coverage < 0.97)).all(), coverage
    assert (np.abs(errors.mean(axis=0)) < 4 * stats.sem(errors)).all()


@pytest.mark.parametrize("q", [fl.Logistic(-5.02, 2.01), fl.Logistic(9, 0.5)])
def test_stratified_kl(q, on_one_thread):
    def estimate(n, stream=0):
        return fl.kl_monte_carlo(p, q, n, method="stratified", seed=1, stream=stream)

    p = fl.Logistic(-5, 2)
    found = [estimate(3000, stream) for stream in range(2000)]
    assert 0.92 < np.mean([abs(f.value - fl.kl(p, q)) < 1.96 * f.se for f in found]) < 0.97
    assert estimate(1e6).se < fl.kl_monte_carlo(p, q, 1e6, seed=1).se / 3000
    assert estimate(1e6) == on_one_thread(lambda: estimate(1e6))
    assert math.isnan(estimate(1).se)


class OwnNormal:
    def logpdf(self, x):
        return np.log(stats.norm.pdf(x, 0, 3))  # underflows


class OwnUniform:
    def logpdf(self, x):
        return -math.log(200) if abs(x) < 100 else -math.inf


@pytest.mark.parametrize(
    ("q", "log_density"),
    [
        (stats.norm(0, 3), lambda x: mp.log(mp.npdf(x, 0, 3))),
        (OwnNormal(), lambda x: mp.log(mp.npdf(x, 0, 3))),
        (stats.laplace(0, 0.5), lambda x: -2 * abs(x)),
        (stats.cauchy(0, 1e-3), lambda x: -mp.log(mp.pi * 1e-3 * (1 + (x / 1e-3) ** 2))),
        (stats.gumbel_r(0, 2.5), lambda x: -x / 2.5 - mp.exp(-x / 2.5) - mp.log(2.5)),
    ],
)
def test_kl_to_other_families(q, log_density):
    def term(x):
        return -log_density(x) / (8 * mp.cosh((x - 1) / 4) ** 2)

    right = mp.quad(term, [-900, -90, -9, -0.1, 0, 0.1, 9, 90, 900]) - 2 - mp.log(2)
    assert_allclose(fl.kl(fl.Logistic(1, 2), q), float(right), rtol=1e-9)


def test_kl_at_the_edges():
    p = fl.Logistic(1, 2)
    for q in (
        stats.expon(-900),
        stats.uniform(-9, 20),
        OwnUniform(),
        stats.gumbel_r(0, 2),
        stats.gumbel_l(0, 1),
    ):
        assert fl.kl(p, q) == math.inf
    batch = fl.fit([[1, 2, 4], [0, 5, 6], [1, 1, 1]], axis=1)
    assert_allclose(fl.kl(batch, stats.logistic(1, 2)), fl.kl(batch, p), rtol=1e-9)
    with pytest.raises(ValueError, match="q must be one distribution"):
        fl.kl(p, stats.norm([0, 1]))
    with pytest.raises(ValueError, match="if that is an underflow"):
        fl.kl(fl.Logistic(0, 30), OwnNormal())


def test_a_mask_in_args_stays_a_mask():
    mask = np.array([False, False, True])
    found = fl.expect(lambda x, m: x[m].sum(), 1e4, [10, 20, 300], args=(mask,), seed=1)
    assert_allclose(found.value, 300, atol=0.1)


def test_a_jitable_helper_is_never_stale():
    helper, level = numba.extending.register_jitable(lambda x: level), 2.0
    assert fl.expect(lambda x: helper(x), 10).value == 2
    level = 3.0
    assert fl.expect(lambda x: helper(x), 10).value == 3


def test_the_ufuncs_compile():
    from fastlogistic.special import expit

    assert_allclose(
        fl.expect(lambda x: expit(x), 999, seed=1).value, fl.uniform(999, seed=1).mean()
    )


def test_an_underflow_is_not_the_end_of_a_support():
    assert fl.kl(fl.Logistic(), stats.tukeylambda(0)) < 1e-9
    with pytest.raises(ValueError, match="underflow"):
        fl.kl(fl.Logistic(170, 5), stats.laplace(0, 0.2))


@pytest.mark.lazy
def test_names_that_are_imported_lazily(python):
    source = """
        lazy import math
        lazy from math import pi
        lazy from fastlogistic import sigmoid
        import fastlogistic as fl

        def f(x):
            return math.cos(pi * sigmoid(x))

        found = fl.expect(f, 999, seed=1).value
        print(abs(found - sum(map(f, fl.sample(999, seed=1))) / 999))
    """
    assert float(python(source)) < 1e-14
