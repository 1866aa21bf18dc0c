"""Sampling, the fused kernels, pointwise functions and fits of loc and scale."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
from scipy import special, stats

import fastlogistic as fl

from .case import Contest, case, in_torch, jitted, mean_and_sd, optional_peers

N = 1_000_000
TRUE, FITTED = fl.Logistic(-5, 2), fl.Logistic(-4.5, 2.2)
rng = np.random.default_rng(1)


def data(size=N):
    return fl.sample(size, -5, 2, seed=1)


@case("core", "sample", 12, 20)
def sample():
    peers = {"NumPy": lambda: rng.logistic(-5, 2, N)}
    return Contest(data, peers, atol=0.03, digest=mean_and_sd)


@case("core", "sample, against MKL")
def sample_against_mkl():
    def mkl():
        import mkl_random

        state = mkl_random.MKLRandomState(1, brng="SFMT19937")
        return lambda: state.logistic(-5, 2, N)

    return Contest(data, optional_peers(mkl_random=mkl), atol=0.03, digest=mean_and_sd)


def numpy_draws():
    u = rng.random(N)
    return -5 + 2 * np.log(u / (1 - u))


def loc_and_scale(fit):
    return fit.loc, fit.scale


@case("core", "sample_fit", 12, 20)
def sample_fit():
    def in_numpy():
        x = numpy_draws()
        return x.mean(), math.sqrt(3 * x.var(ddof=1)) / math.pi

    return Contest(
        lambda: loc_and_scale(fl.sample_fit(N, -5, 2, seed=1)), {"NumPy": in_numpy}, atol=0.03
    )


@case("core", "kl_monte_carlo", 12, 25)
def kl_monte_carlo():
    def logpdf(x, p):
        distance = np.abs((x - p.loc) / p.scale)
        return -distance - 2 * np.log1p(np.exp(-distance)) - math.log(p.scale)

    def in_numpy():
        x = numpy_draws()
        return np.mean(logpdf(x, TRUE) - logpdf(x, FITTED))

    return Contest(
        lambda: fl.kl_monte_carlo(TRUE, FITTED, N, seed=1).value, {"NumPy": in_numpy}, atol=2e-3
    )


@case("core", "moments", 1.5, 3)
def moments():
    x = data()

    def ours():
        found = fl.moments(x)
        return found.var, found.mean

    peers = optional_peers(
        JAX=lambda: jitted(lambda jax, x: (x.var(ddof=1), x.mean()), x),
        PyTorch=lambda: in_torch(lambda torch, x: torch.var_mean(x), x),
    )
    return Contest(ours, peers)


@case("core", "logit, float32", function="logit", dtype=np.float32)
@case("core", "sigmoid, float32", function="sigmoid", dtype=np.float32)
@case("core", "logit", 3, 5, function="logit", dtype=np.float64)
@case("core", "sigmoid", 1.3, 2, function="sigmoid", dtype=np.float64)
def against_torch(function, dtype):
    x = (data() if function == "sigmoid" else fl.uniform(N, seed=1)).astype(dtype)
    peers = optional_peers(
        PyTorch=lambda: in_torch(lambda torch, x: getattr(torch, function)(x), x)
    )
    tolerance = 100 * np.finfo(dtype).eps
    return Contest(lambda: getattr(fl, function)(x), peers, tolerance, tolerance)


@case("core", "logpdf", 7, 12)
def logpdf():
    x = data()
    peers = optional_peers(
        JAX=lambda: jitted(lambda jax, x: jax.scipy.stats.logistic.logpdf(x, -5, 2), x)
    )
    return Contest(lambda: fl.logpdf(x, -5, 2), peers)


@case("core", "X @ b and sigmoid in turn")
def beside_blas():
    X, b = rng.random((100_000, 10)), np.ones(10)

    def loop(sigmoid):
        return lambda: sum(sigmoid(X @ b)[0] for _ in range(300))

    return Contest(loop(fl.sigmoid), {"SciPy": loop(special.expit)})


@case("core", "cdf of one float", 15, 40)
def scalar_cdf():
    return Contest(lambda: fl.cdf(0.3), {"SciPy": lambda: stats.logistic.cdf(0.3)})


@case("core", "a user's @njit loop", 5)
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


@case(
    "threads",
    "kl_monte_carlo, 1e8",
    1.8,
    call=lambda: fl.kl_monte_carlo(TRUE, FITTED, 1e8, seed=1).value,
)
@case("threads", "sample_fit, 1e8", 1.8, call=lambda: fl.sample_fit(1e8, seed=1).scale)
@case(
    "threads",
    "kl_monte_carlo, 1e6",
    1.8,
    call=lambda: fl.kl_monte_carlo(TRUE, FITTED, N, seed=1).value,
)
@case("threads", "sample_fit, 1e6", 1.8, call=lambda: fl.sample_fit(N, seed=1).scale)
def threads(call):
    def alone():
        numba.set_num_threads(1)
        try:
            return call()
        finally:
            numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)

    return Contest(call, {"one thread": alone}, rtol=0, atol=0)


@case("start-up", "import and first sample", 1 / 1.3)
def start_up():

    folder = tempfile.TemporaryDirectory()
    scripts = {
        "ours": "import fastlogistic as fl\nfl.sample(1000, seed=1)",
        "trivial": "import numba\n@numba.njit(cache=True)\ndef f(x): return x + 1\nf(1)",
    }

    def runner(name):
        path = Path(folder.name, f"{name}.py")
        path.write_text(scripts[name])
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        return lambda keep=folder: (
            subprocess.run([sys.executable, path], env=environment, check=True).returncode
        )

    return Contest(runner("ours"), {"a trivial cached kernel": runner("trivial")})


@case("fits", "MLE, 1e6 values", 50, 150)
def mle():
    x = data()
    return Contest(
        lambda: loc_and_scale(fl.fit(x, "mle")), {"SciPy": lambda: stats.logistic.fit(x)}, rtol=1e-7
    )


@case("fits", "MLE of rows of 100", 200, 600)
def mle_rows():
    x = data((20_000, 100))
    peers = {"SciPy": lambda: [stats.logistic.fit(row)[1] for row in x[:200]]}
    return Contest(
        lambda: fl.fit(x, "mle", axis=1).scale[:200], peers, rtol=1e-6, more_work={"SciPy": 100}
    )


@case("fits", "censored, 1e5 values", 80, 250)
def censored():
    x, kind = data(100_000), np.arange(100_000) % 4
    lower = np.select(
        [kind == 1, (kind == 2) & (x > -3), (kind == 3) & (x < -7)], [np.floor(x), -3, -np.inf], x
    )
    upper = np.select(
        [kind == 1, (kind == 2) & (x > -3), (kind == 3) & (x < -7)], [np.ceil(x), np.inf, -7], x
    )
    theirs = stats.CensoredData.interval_censored(lower, upper)
    peers = {"SciPy": lambda: stats.logistic.fit(theirs)}
    return Contest(lambda: loc_and_scale(fl.fit_censored(lower, upper)), peers, rtol=1e-4)


@case("fits", "sample_histogram", 10, 20)
def histogram():
    peers = {"NumPy": lambda: np.histogram(rng.logistic(-5, 2, N), 1000, (-50, 50))[0]}
    return Contest(
        lambda: fl.sample_histogram(N, -5, 2, 1000, (-50, 50), seed=1)[0], peers, 0.08, 150
    )


@case("fits", "goodness_of_fit", 100, 300)
def goodness():
    x = data(100)
    peers = {"SciPy": lambda: stats.goodness_of_fit(stats.logistic, x, rng=1).pvalue}
    return Contest(lambda: fl.goodness_of_fit(x, seed=1).pvalue, peers, atol=0.03)
