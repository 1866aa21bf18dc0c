"""Studies, beside the loops that they replace."""

import numpy as np
from scipy import special, stats
from sklearn.metrics import roc_auc_score
from statsmodels.api import Logit

import fastlogistic as fl

from .case import Contest, against_a_loop, case, jitted, optional_peers
from .regression import by_statsmodels, vmapped_newton

TRUTH = np.array([-0.3, 0.5, -0.5, 0.3, 0.2, 0.0])
rng = np.random.default_rng(1)


def column_means(estimates):
    return np.mean(estimates, axis=0)


def sample(n, coef):
    design = np.column_stack([np.ones(n), rng.normal(size=(n, len(coef) - 1))])
    return design, (rng.logistic(size=n) < design @ coef).astype(float)


def study_of(method):
    design = fl.NormalDesign(200, 5)
    return lambda: fl.simulate_regression(design, TRUTH, 20_000, method, seed=1).estimates[method]


@case("studies", "simulate_fits of 100 values")
def fit_study():
    return against_a_loop(
        lambda: fl.simulate_fits(100, 90_000, -5, 2, "mle", seed=1).estimates["mle"],
        "SciPy",
        lambda: [stats.logistic.fit(rng.logistic(-5, 2, 100)) for _ in range(300)],
        300,
        atol=0.12,
        digest=column_means,
    )


@case("studies", "simulate_regression, 200 x 5")
def regression_study():
    def in_jax(jax, seed):
        first, second = jax.random.split(jax.random.key(seed))
        designs = jax.random.normal(first, (2000, 200, 6)).at[..., 0].set(1)
        Y = jax.random.logistic(second, (2000, 200)) < designs @ TRUTH
        return vmapped_newton(jax, designs, Y)[:, 0]

    peers = {"statsmodels": lambda: [by_statsmodels(*sample(200, TRUTH))[0] for _ in range(200)]}
    return Contest(
        study_of("mle"),
        peers | optional_peers({"JAX": lambda: jitted(in_jax, 1)}),
        atol=0.07,
        digest=column_means,
        more_work={"statsmodels": 100, "JAX": 10},
        loops=("statsmodels",),
    )


@case("studies", "simulate_regression by Firth, 200 x 5")
def firth_study():
    from firthmodels import FirthLogisticRegression as Firth

    def loop():
        return [Firth(fit_intercept=False).fit(*sample(200, TRUTH)).coef_ for _ in range(200)]

    return against_a_loop(
        study_of("firth"), "firthmodels", loop, 100, atol=0.07, digest=column_means
    )


@case("studies", "400 x 10, validated on 25,000 rows")
def validation():
    design = fl.NormalDesign(400, 10)
    coef = fl.calibrate(design, np.ones(10), prevalence=0.2, auc=0.85)
    X, y = sample(25_000, coef)
    risks = special.expit(X @ coef)

    def measures():
        eta = X @ by_statsmodels(*sample(400, coef))[0]
        p, line = special.expit(eta), np.column_stack([X[:, 0], eta])
        slope, shift = by_statsmodels(line, y)[0], Logit(y, X[:, :1], offset=eta).fit(disp=0).params
        return (
            roc_auc_score(y, p),
            slope[1],
            shift[0],
            np.mean((p - y) ** 2),
            np.mean(abs(p - risks)),
        )

    def ours():
        found = fl.simulate_regression(design, coef, 1000, "mle", validate=len(y), seed=1)
        names = "auc", "calibration_slope", "calibration_intercept", "brier", "mape"
        return np.column_stack([found.outputs["mle"][name] for name in names])

    return against_a_loop(
        ours,
        "statsmodels",
        lambda: [measures() for _ in range(25)],
        40,
        atol=0.15,
        digest=column_means,
    )
