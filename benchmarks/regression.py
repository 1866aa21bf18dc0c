"""Regression, whose peers also give standard errors, and studies."""

import functools

import numpy as np
import statsmodels.api as sm
from scipy import linalg, special, stats
from sklearn.linear_model import LogisticRegression

import fastlogistic as fl

from .case import Contest, case, jitted, optional_peers

TRUTH = np.array([-0.3, 0.5, -0.5, 0.3, 0.2, 0.0])
rng = np.random.default_rng(1)


def correlated(*shape):
    """Columns with correlation 0.5, and outcomes whose log odds have a spread near 1."""
    rng = np.random.default_rng(shape)
    X = (rng.normal(size=shape) + rng.normal(size=(*shape[:-1], 1))) * 0.5**0.5
    slopes = np.resize([1.0, -1.0, 0.5, -0.5], shape[-1]) * (3 / shape[-1]) ** 0.5
    return X, (rng.logistic(size=shape[:-1]) < X @ slopes - 0.3).astype(float)


def with_errors(design, coef):
    p = special.expit(design @ coef)
    scaled = design * np.sqrt(p * (1 - p))[:, None]
    return coef, np.sqrt(linalg.inv(scaled.T @ scaled).diagonal())


def by_statsmodels(design, y):
    found = sm.Logit(y, design, check_rank=False).fit(disp=0)
    return found.params, found.bse


@case("regression", "4,000 x 800", n=4000, d=800)
@case("regression", "1e5 x 200", 2, 4, n=100_000, d=200)
@case("regression", "1e6 x 50", 4, 8, n=1_000_000, d=50)
@case("regression", "1e6 x 10", 10, 20, n=1_000_000, d=10)
@case("regression", "23,456 x 17", n=23_456, d=17)
@case("regression", "200 x 5", 6, 15, n=200, d=5)
def single(n, d):
    X, y = correlated(n, d)
    design = sm.add_constant(X)

    def ours():
        found = fl.regress(X, y)
        return found.coef, found.se

    def finished(model):
        model.fit(X, y)
        return with_errors(design, np.append(model.intercept_, model.coef_))

    def glum():
        from glum import GeneralizedLinearRegressor

        return lambda: finished(
            GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8)
        )

    peers = {
        f"scikit-learn {solver}": functools.partial(
            finished, LogisticRegression(C=np.inf, solver=solver, tol=1e-8, max_iter=1000)
        )
        for solver in ("newton-cholesky", "lbfgs")
    }
    peers["statsmodels"] = lambda: by_statsmodels(design, y)
    # lbfgs stops on the loss before it is this accurate, and is given the benefit of the doubt.
    return Contest(ours, peers | optional_peers(glum=glum), atol=1e-5)


def vmapped_newton(jax, designs, Y):
    def one(design, y):
        coef = jax.numpy.zeros(design.shape[1])
        for _ in range(6):
            p = jax.nn.sigmoid(design @ coef)
            hessian = (design.T * (p * (1 - p))) @ design
            coef += jax.numpy.linalg.solve(hessian, design.T @ (y - p))
        return coef, jax.numpy.sqrt(jax.numpy.linalg.inv(hessian).diagonal())

    return jax.numpy.stack(jax.vmap(one)(designs, Y), axis=1)


@case("regression", "many 200 x 5, against JAX", peer="JAX")
@case("regression", "many 200 x 5", 80, 200, peer="statsmodels")
def many(peer):
    X, Y = correlated(10_000, 200, 5)
    designs = np.concatenate([np.ones((2000, 200, 1)), X[:2000]], axis=2)

    def ours():
        found = fl.regress_many(X, Y)
        return np.stack([found.coef[:100], found.se[:100]], axis=1)

    if peer == "JAX":
        peers = optional_peers(JAX=lambda: jitted(vmapped_newton, designs, Y[:2000]))
    else:
        peers = {peer: lambda: [by_statsmodels(designs[r], Y[r]) for r in range(100)]}
    return Contest(
        ours,
        peers,
        atol=1e-6,
        digest=lambda a: np.asarray(a)[:100],
        more_work={"JAX": 5, "statsmodels": 100},
    )


def column_means(estimates):
    return np.mean(estimates, axis=0)


@case("studies", "simulate_fits", 200, 600)
def fit_study():
    peers = {"SciPy": lambda: [stats.logistic.fit(rng.logistic(-5, 2, 100)) for _ in range(300)]}
    return Contest(
        lambda: fl.simulate_fits(100, 90_000, -5, 2, "mle", seed=1).estimates["mle"],
        peers,
        atol=0.12,
        digest=column_means,
        more_work={"SciPy": 300},
    )


@case("studies", "simulate_regression, Firth", 50, 150, method="firth")
@case("studies", "simulate_regression", 70, 200, method="mle")
def regression_study(method):
    def samples():
        for _ in range(200):
            design = np.column_stack([np.ones(200), rng.normal(size=(200, 5))])
            yield design, (rng.logistic(size=200) < design @ TRUTH).astype(float)

    def firthmodels():
        from firthmodels import FirthLogisticRegression as Firth

        return lambda: [Firth(fit_intercept=False).fit(*sample).coef_ for sample in samples()]

    def ours():
        return fl.simulate_regression(
            fl.NormalDesign(200, 5), TRUTH, 20_000, method, seed=1
        ).estimates[method]

    peers = optional_peers(firthmodels=firthmodels)
    if method == "mle":
        peers = {"statsmodels": lambda: [by_statsmodels(*sample)[0] for sample in samples()]}
    return Contest(ours, peers, atol=0.07, digest=column_means, more_work=dict.fromkeys(peers, 100))


@case("cluster", "a long study on two Dask workers", 1 / 1.25)
def dask_study():
    from distributed import Client

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)

    def study(executor, reps=1_400_000):
        return fl.simulate_regression(
            fl.NormalDesign(200, 5), TRUTH, reps, seed=1, executor=executor
        ).estimates["firth"]

    return Contest(lambda: study(client.get_executor()), {"one process": lambda: study(None)}, 0, 0)
