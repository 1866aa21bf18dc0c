"""Sampling, the fused kernels, pointwise functions and fits of loc and scale."""

import math

import numba
import numpy as np
from scipy import special, stats

import fastlogistic as fl

from .case import (
    CORES,
    Contest,
    against_a_loop,
    case,
    in_torch,
    jitted,
    mean_and_sd,
    on_all_cores,
    optional_peers,
)

N, BLOCK = 1_000_000, 25_000
TRUE, FITTED = fl.Logistic(-5, 2), fl.Logistic(-4.5, 2.2)
rng = np.random.default_rng(1)


def data(size=N):
    return fl.sample(size, -5, 2, seed=1)


def in_blocks(use, keep=False):
    """Peers that draw blocks that fit the cache, on all cores. They give the mean of `use`."""

    def peer(fills):
        def share(core, out):
            spare, own, results = np.empty(BLOCK), np.empty(BLOCK), []
            for start in range(core * BLOCK, N, CORES * BLOCK):
                fills[core](out=(x := out[start : start + BLOCK] if keep else own))
                np.log(np.divide(x, np.subtract(1, x, out=spare), out=x), out=x)
                results.append(use(np.subtract(np.multiply(x, 2, out=x), 5, out=x)))
            return results

        def run():
            out = np.empty(N * keep)
            results = np.concatenate(on_all_cores(lambda core: share(core, out)))
            return out if keep else results.mean(axis=0)

        return run

    def randompack():
        from randompack import Rng

        return peer([Rng().unif for _ in range(CORES)])

    generators = [np.random.Generator(np.random.SFC64(core)) for core in range(CORES)]
    in_numpy = peer([generator.random for generator in generators])
    return {"SFC64 in blocks": in_numpy} | optional_peers({"randompack in blocks": randompack})


@case("distribution", "sample, with ARS", seed=fl.ARS(1))
@case("distribution", "sample", seed=1)
def sample(seed):
    def mkl():
        import mkl_random

        states = [mkl_random.MKLRandomState(core, brng="SFMT19937") for core in range(CORES)]
        return lambda: on_all_cores(lambda core: states[core].logistic(-5, 2, N // CORES))

    peers = {"NumPy": lambda: rng.logistic(-5, 2, N)} | in_blocks(len, keep=True)
    peers |= optional_peers({"MKL": mkl})
    return Contest(lambda: fl.sample(N, -5, 2, seed=seed), peers, atol=0.03, digest=mean_and_sd)


def fused(ours, of_draws, atol):
    peers = {"NumPy": lambda: of_draws(rng.logistic(-5, 2, N))} | in_blocks(of_draws)
    return Contest(ours, peers, atol=atol)


@case("distribution", "sample_moments")
def sample_moments():
    def ours():
        found = fl.sample_moments(N, -5, 2, seed=1)
        return found.mean, found.std

    return fused(ours, mean_and_sd, 0.03)


@case("distribution", "expect of exp(0.1 x)")
def expect():
    def ours():
        found = fl.expect(lambda x: math.exp(0.1 * x), N, -5, 2, seed=1)
        return found.value, found.se * N**0.5

    return fused(ours, lambda x: mean_and_sd(np.exp(0.1 * x)), 0.01)


def log_ratio(x, q=FITTED):
    def logpdf(p):
        distance = np.abs((x - p.loc) / p.scale)
        return -distance - 2 * np.log1p(np.exp(-distance)) - math.log(p.scale)

    return np.mean(logpdf(TRUE) - logpdf(q))


@case("distribution", "kl_monte_carlo")
def kl_monte_carlo():
    return fused(lambda: fl.kl_monte_carlo(TRUE, FITTED, N, seed=1).value, log_ratio, 2e-3)


@case("distribution", "the main job's KL to 0.1%")
def accurate_kl():
    q = fl.sample_fit(1e4, -5, 2, seed=1)

    def sobol(n, seed):
        u = stats.qmc.Sobol(1, rng=seed).random(n)[:, 0] + 2.0**-31
        return log_ratio(-5 + 2 * np.log(u / (1 - u)), q)

    def stratified(n, seed):
        return fl.kl_monte_carlo(TRUE, q, n, method="stratified", seed=seed).value

    def with_enough_draws(estimate, growth):
        n = 1024
        while np.mean([(estimate(n, seed) / fl.kl(TRUE, q) - 1) ** 2 for seed in range(30)]) > 1e-6:
            n = round(n * growth)
        return lambda: estimate(n, 1)

    peers = {"SciPy's Sobol' points": with_enough_draws(sobol, 2)}  # they need powers of 2
    return Contest(with_enough_draws(stratified, 1.1), peers, rtol=5e-3, loops=tuple(peers))


@case("distribution", "sample_histogram")
def histogram():
    return fused(
        lambda: fl.sample_histogram(N, -5, 2, 1000, (-50, 50), seed=1)[0] / N,
        lambda x: np.histogram(x, 1000, (-50, 50))[0] / len(x),
        1e-3,
    )


@case("distribution", "moments")
def moments():
    x = data()

    def ours():
        found = fl.moments(x)
        return found.var, found.mean

    others = {
        "JAX": lambda: jitted(lambda jax, x: (x.var(ddof=1), x.mean()), x),
        "PyTorch": lambda: in_torch(lambda torch, x: torch.var_mean(x), x),
    }
    return Contest(ours, {"NumPy": lambda: (x.var(ddof=1), x.mean())} | optional_peers(others))


@case("distribution", "logit", name="logit", dtype=np.float64)
@case("distribution", "sigmoid, float32", name="sigmoid", dtype=np.float32)
@case("distribution", "sigmoid", name="sigmoid", dtype=np.float64)
def sigmoid_and_logit(name, dtype):
    x = (data() if name == "sigmoid" else fl.uniform(N, seed=1)).astype(dtype)
    in_scipy, tolerance = name.replace("sigmoid", "expit"), 100 * np.finfo(dtype).eps
    others = {
        "PyTorch": lambda: in_torch(lambda torch, x: getattr(torch, name)(x), x),
        "JAX": lambda: jitted(lambda jax, x: getattr(jax.scipy.special, in_scipy)(x), x),
    }
    peers = {"scipy.special": lambda: getattr(special, in_scipy)(x)} | optional_peers(others)
    return Contest(lambda: getattr(fl, name)(x), peers, tolerance, tolerance)


@case("distribution", "logpdf")
def logpdf():
    x = data()

    def in_numpy():
        distance = np.abs((x + 5) / 2)
        return -distance - 2 * np.log1p(np.exp(-distance)) - math.log(2)

    others = {
        "JAX": lambda: jitted(lambda jax, x: jax.scipy.stats.logistic.logpdf(x, -5, 2), x),
        "PyTorch": lambda: in_torch(
            lambda torch, x: 2 * torch.nn.functional.logsigmoid(z := (x + 5) / 2) - z - math.log(2),
            x,
        ),
    }
    peers = {"scipy.stats": lambda: stats.logistic.logpdf(x, -5, 2), "NumPy": in_numpy}
    return Contest(lambda: fl.logpdf(x, -5, 2), peers | optional_peers(others), loops=("NumPy",))


@case("distribution", "cdf of one float")
def scalar_cdf():
    peers = {
        "scipy.stats": lambda: stats.logistic.cdf(0.3),
        "scipy.special": lambda: special.expit(0.3),
    }
    return Contest(lambda: fl.cdf(0.3), peers)


@case("distribution", "a user's @njit loop")
def users_loop():
    @numba.njit(parallel=True, fastmath=True)
    def ours(key):
        total = 0.0
        for i in numba.prange(N):
            total -= fl.logpdf(fl.draw(key, 0, i))
        return total / N

    @numba.njit(parallel=True, fastmath=True)
    def plain():
        total = 0.0
        for _ in numba.prange(N):
            distance = abs(np.random.logistic(0.0, 1.0))  # noqa: NPY002
            total += distance + 2 * math.log1p(math.exp(-distance))
        return total / N

    key = fl.key(1)
    return Contest(lambda: ours(key), {"plain Numba": plain}, atol=0.01)


def loc_and_scale(fit):
    return fit.loc, fit.scale


@case("fits", "MLE of 1e6 values")
def mle():
    x = data()
    peers = {"SciPy": lambda: stats.logistic.fit(x)}
    return Contest(lambda: loc_and_scale(fl.fit(x, "mle")), peers, rtol=1e-7)


@case("fits", "MLE of rows of 100")
def mle_rows():
    x = data((20_000, 100))
    return against_a_loop(
        lambda: fl.fit(x, "mle", axis=1).scale[:200],
        "SciPy",
        lambda: [stats.logistic.fit(row)[1] for row in x[:200]],
        100,
        rtol=1e-6,
    )


def censored_data(shape):
    x, kind = data(shape), np.arange(shape[-1]) % 4
    kinds = [np.broadcast_to(kind == 1, shape), (kind == 2) & (x > -3), (kind == 3) & (x < -7)]
    return np.select(kinds, [np.floor(x), -3, -np.inf], x), np.select(
        kinds, [np.ceil(x), np.inf, -7], x
    )


def censored_in_scipy(lower, upper):
    return stats.logistic.fit(stats.CensoredData.interval_censored(lower, upper))


@case("fits", "censored fit of 1e5 values")
def censored():
    ends = censored_data((100_000,))
    peers = {"SciPy": lambda: censored_in_scipy(*ends)}
    return Contest(lambda: loc_and_scale(fl.fit_censored(*ends)), peers, rtol=1e-4)


@case("fits", "censored fits of rows of 100")
def censored_rows():
    lower, upper = censored_data((10_000, 100))
    return against_a_loop(
        lambda: fl.fit_censored(lower, upper, axis=1).scale[:10],
        "SciPy",
        lambda: [censored_in_scipy(lower[k], upper[k])[1] for k in range(10)],
        1000,
        rtol=1e-4,
    )


@case("fits", "goodness_of_fit of 100 values")
def goodness():
    x = data(100)
    return against_a_loop(
        lambda: fl.goodness_of_fit(x, seed=1).pvalue,
        "SciPy",
        lambda: stats.goodness_of_fit(stats.logistic, x, rng=1).pvalue,
        1,
        atol=0.03,
    )
