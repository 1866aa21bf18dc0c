"""What our options cost, each beside our own plainer call."""

import tempfile

import numba
import numpy as np
from distributed import Client
from scipy import stats

import fastlogistic as fl

from .case import CORES, Contest, case
from .regression import correlated

N = 1_000_000
TRUE, FITTED = fl.Logistic(-5, 2), fl.Logistic(-4.5, 2.2)
FACTORS = {"n": range(30, 130, 4), "slope": np.linspace(0, 1, 20)}


def price(ours, name, plainer):
    """The two calls answer different questions, so only that they run is checked."""
    return Contest(ours, {name: plainer}, digest=lambda _: 0)


@case("overheads", "sample_moments on all threads")
def threads():
    def ours():
        return fl.sample_moments(N, seed=1).var

    def alone():
        numba.set_num_threads(1)
        try:
            return ours()
        finally:
            numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)

    return Contest(ours, {"one thread": alone}, rtol=0, atol=0)


@case("overheads", "expect of x * x")
def expect():
    peers = {"sample_moments": lambda: fl.sample_moments(N, seed=1).var}
    return Contest(lambda: fl.expect(lambda x: x * x, N, seed=1).value, peers, rtol=1e-4)


@case("overheads", "stratified KL")
def stratified():
    def by(method):
        return lambda: fl.kl_monte_carlo(TRUE, FITTED, N, method=method, seed=1).value

    return Contest(by("stratified"), {"plain KL": by("plain")}, atol=1e-3)


@case("overheads", "truncated sample")
def truncated():
    return price(
        lambda: fl.sample(N, lower=1, upper=3, seed=1), "sample", lambda: fl.sample(N, seed=1)
    )


@case("overheads", "many 200 x 5 by ridge", method="ridge")
@case("overheads", "many 200 x 5 by FLAC", method="flac")
def methods(method):
    X, Y = correlated(4000, 200, 5)
    return price(
        lambda: fl.regress_many(X, Y, method), "Firth's", lambda: fl.regress_many(X, Y, "firth")
    )


@case("overheads", "a Design of mixed margins, 200 x 5")
def design():
    margins = (
        stats.bernoulli(0.5),
        stats.lognorm(0.7),
        stats.norm(),
        stats.poisson(2),
        stats.gamma(2),
    )
    mixed = fl.Design(200, dict(zip("abcde", margins, strict=True)), 0.3)
    coef = fl.calibrate(mixed, [0.3] * 5, prevalence=0.4)

    def study(own):
        return lambda: fl.simulate_regression(own, coef, 20_000, seed=1)

    return price(study(mixed), "a NormalDesign", study(fl.NormalDesign(200, 5, 0.3)))


def scenario(n, slope, **run):
    return fl.simulate_regression(fl.NormalDesign(n, 1), [0, slope], **run)


def grid(executor=None):
    with tempfile.TemporaryDirectory() as folder:
        options = {"seed": 1, "checkpoint": f"{folder}/grid", "executor": executor}
        return fl.simulate_grid(scenario, FACTORS, 5000, **options).summary()["bias"]


@case("overheads", "500 cells of 5,000, with a checkpoint")
def checkpointed_grid():
    def loop():
        studies = (
            scenario(n, slope, reps=5000) for n in FACTORS["n"] for slope in FACTORS["slope"]
        )
        return [(study.summary(), study.describe()) for study in studies]

    return price(grid, "a loop with both tables", loop)


@case("overheads", "that grid on one-thread Dask workers")
def grid_on_dask():
    client = Client(n_workers=CORES, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    return Contest(lambda: grid(client.get_executor()), {"one process": grid}, 0, 0)
