"""Regression. Unless a case is about a classifier, every peer also gives standard errors."""

import numpy as np
import statsmodels.api as sm
from scipy import special
from sklearn.linear_model import LogisticRegression

import fastlogistic as fl
import fastlogistic.sklearn

from .case import Contest, against_a_loop, case, jitted, optional_peers


def correlated(*shape):
    """Columns with correlation 0.5, and outcomes whose log odds have a spread near 1."""
    rng = np.random.default_rng(shape)
    X = (rng.normal(size=shape) + rng.normal(size=(*shape[:-1], 1))) * 0.5**0.5
    slopes = np.resize([1.0, -1.0, 0.5, -0.5], shape[-1]) * (3 / shape[-1]) ** 0.5
    return X, (rng.logistic(size=shape[:-1]) < X @ slopes - 0.3).astype(float)


def with_errors(design, coef):
    p = special.expit(design @ coef)
    scaled = design * np.sqrt(p * (1 - p))[:, None]
    return coef, np.sqrt(np.linalg.inv(scaled.T @ scaled).diagonal())


def by_statsmodels(design, y, **options):
    found = sm.Logit(y, design, check_rank=False).fit(disp=0, **options)
    return found.params, found.bse


def coef_and_se(found):
    return found.coef, found.se


def loosest(model_for, X, y, right, accuracy):
    """A call that gives a classifier's coefficients, at the loosest tolerance that is accurate."""

    def coef():
        model.fit(X, y)
        return np.append(model.intercept_, model.coef_)

    for tolerance in 10 ** -np.arange(2, 12, 0.5):
        model = model_for(tolerance)
        if np.abs(coef() - right).max() < accuracy:
            break
    return coef


def in_sklearn(C, solver="lbfgs", kind=LogisticRegression):
    # intelex takes no alpha.
    return lambda tol: kind(C=C, solver=solver, tol=tol, max_iter=1000)


def intelex(C):
    from sklearnex.linear_model import LogisticRegression

    return in_sklearn(C, kind=LogisticRegression)


def glum():
    from glum import GeneralizedLinearRegressor

    return lambda tol: GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=tol)


@case("regression", "regress, 4,000 x 800", n=4000, d=800)
@case("regression", "regress, 1e5 x 200", n=100_000, d=200)
@case("regression", "regress, 1e6 x 50", n=1_000_000, d=50)
@case("regression", "regress, 1e6 x 10", n=1_000_000, d=10)
@case("regression", "regress, 23,456 x 17", n=23_456, d=17)
@case("regression", "regress, 200 x 5", n=200, d=5)
def single(n, d):
    X, y = correlated(n, d)
    design, right = sm.add_constant(X), fl.regress(X, y).coef
    models = {solver: in_sklearn(np.inf, solver) for solver in ("newton-cholesky", "lbfgs")}
    models = {f"scikit-learn {solver}": model for solver, model in models.items()}
    # With C=inf, intelex silently hands the fit to scikit-learn.
    models |= optional_peers({"glum": glum, "intelex": lambda: intelex(1e12)})
    peers = {"statsmodels": lambda: by_statsmodels(design, y)}
    for name, model in models.items():
        coef = loosest(model, X, y, right, 1e-5)
        peers[name] = lambda coef=coef: with_errors(design, coef())
    return Contest(lambda: coef_and_se(fl.regress(X, y)), peers, atol=1e-5)


@case("regression", "the classifier, 4,000 x 800")
def classifier():
    X, y = correlated(4000, 800)
    ours = loosest(lambda _: fastlogistic.sklearn.LogisticRegression(), X, y, 0, np.inf)
    models = {"scikit-learn lbfgs": in_sklearn(1)} | optional_peers({"intelex": lambda: intelex(1)})
    peers = {name: loosest(model, X, y, ours(), 1e-6) for name, model in models.items()}
    # The peers stop on the loss, at times just short of 1e-6.
    return Contest(ours, peers, atol=1e-5)


@case("regression", "1,000 clusters, 1e6 x 10", clustered=True)
@case("regression", "HC0 errors, 1e6 x 10", clustered=False)
def sandwich(clustered):
    X, y = correlated(1_000_000, 10)
    design, groups = sm.add_constant(X), np.random.default_rng(1).integers(1000, size=len(y))
    ours = {"groups": groups} if clustered else {"cov": "HC0"}
    theirs = {"cov_type": "cluster", "cov_kwds": ours} if clustered else {"cov_type": "HC0"}
    peers = {"statsmodels": lambda: by_statsmodels(design, y, **theirs)}
    return Contest(lambda: coef_and_se(fl.regress(X, y, **ours)), peers, rtol=1e-6)


def vmapped_newton(jax, designs, Y):
    def one(design, y):
        coef = jax.numpy.zeros(design.shape[1])
        for _ in range(6):
            p = jax.nn.sigmoid(design @ coef)
            hessian = (design.T * (p * (1 - p))) @ design
            coef += jax.numpy.linalg.solve(hessian, design.T @ (y - p))
        return coef, jax.numpy.sqrt(jax.numpy.linalg.inv(hessian).diagonal())

    return jax.numpy.stack(jax.vmap(one)(designs, Y), axis=1)


@case("regression", "regress_many, 200 x 5", n=200, d=5)
@case("regression", "regress_many, 50 x 2", n=50, d=2)
def many(n, d):
    X, Y = correlated(10_000, n, d)
    designs = np.concatenate([np.ones((2000, n, 1)), X[:2000]], axis=2)

    def ours():
        found = fl.regress_many(X, Y)
        return np.stack([found.coef[:100], found.se[:100]], axis=1)

    peers = {"statsmodels": lambda: [by_statsmodels(designs[r], Y[r]) for r in range(100)]}
    return Contest(
        ours,
        peers | optional_peers({"JAX": lambda: jitted(vmapped_newton, designs, Y[:2000])}),
        rtol=1e-3,  # JAX's six steps leave a hard sample short
        atol=1e-6,
        digest=lambda a: np.asarray(a)[:100],
        more_work={"JAX": 5, "statsmodels": 100},
        loops=("statsmodels",),
    )


@case("regression", "2,000 bootstrap fits, 1,000 x 8")
def bootstrap():
    X, y = correlated(1000, 8)
    design, rows = sm.add_constant(X), np.random.default_rng(1).integers(1000, size=(2000, 1000))
    weights = np.array([np.bincount(own, minlength=1000) for own in rows])
    return against_a_loop(
        lambda: fl.regress_many(X, y, weights=weights).coef[:100],
        "statsmodels",
        lambda: [by_statsmodels(design[own], y[own])[0] for own in rows[:100]],
        20,
        atol=1e-6,
    )


def profile_by_firthmodels(X, y):
    from firthmodels import FirthLogisticRegression

    return np.roll(FirthLogisticRegression().fit(X, y).conf_int(method="pl"), 1, axis=0)


@case("regression", "Firth's profile limits, 2,000 x 12", n=2000, d=12)
@case("regression", "Firth's profile limits, 200 x 5", n=200, d=5)
@case("regression", "Firth's profile limits, 60 x 2", n=60, d=2)
def profile(n, d):
    X, y = correlated(n, d)
    peers = {"firthmodels": lambda: profile_by_firthmodels(X, y)}
    return Contest(lambda: fl.regress(X, y, "firth").conf_int(method="profile"), peers, atol=1e-3)


@case("regression", "Firth's profile limits, many 60 x 2")
def many_profiles():
    X, Y = correlated(1000, 60, 2)
    return against_a_loop(
        lambda: fl.regress_many(X, Y, "firth", intervals="profile").lower[:50],
        "firthmodels",
        lambda: [profile_by_firthmodels(X[r], Y[r])[:, 0] for r in range(50)],
        20,
        atol=1e-3,
    )
