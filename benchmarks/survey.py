"""Calls off the headline path, beside NumPy and SciPy."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import linear_model

import fastlogistic as fl
from fastlogistic.sklearn import LogisticRegression

from .case import Contest, case, mean_and_sd
from .regression import by_statsmodels, correlated

SPECIAL = {
    "cdf": special.expit,
    "logcdf": special.log_expit,
    "ppf": special.logit,
}
IN_NUMPY = {
    "pdf": lambda x: (e := np.exp(-x)) / (1 + e) ** 2,
    "logpdf": lambda x: -x - 2 * np.log1p(np.exp(-x)),
    "cdf": lambda x: 1 / (1 + np.exp(-x)),
    "logcdf": lambda x: -np.log1p(np.exp(-x)),
    "logsf": lambda x: -np.log1p(np.exp(x)),
    "sf": lambda x: 1 / (1 + np.exp(x)),
    "ppf": lambda p: np.log(p / (1 - p)),
    "isf": lambda p: np.log((1 - p) / p),
}
LAYOUTS = {
    "every other value": lambda x: np.repeat(x, 2)[::2],
    "3 of 6 columns": lambda x: np.repeat(x.reshape(-1, 3), 2, axis=1)[:, :3],
    "pandas column": pd.Series,
    "integers": lambda x: x.astype(int),
    "list": np.ndarray.tolist,
}
#: The shapes of x, loc and scale.
PARAMETERS = {
    "array loc and scale": lambda n: (n, n, n),
    "a column against rows of 60": lambda n: ((n // 60, 1), 60, 60),
    "a column against rows of 5": lambda n: ((n // 5, 1), 5, 5),
}
rng = np.random.default_rng(1)


def survey(name, n, build, **arguments):
    case("survey", f"{name}, n={n:,}", n=n, **arguments)(build)


def tolerant(ours, peers, **options):
    return Contest(ours, peers, rtol=1e-3, atol=1e-4, **options)


def first_values(result):
    return np.asarray(result).flat[:10_000]


def pointwise(n, function, dtype=np.float64, layout=np.asarray):
    draw = fl.uniform if function in ("ppf", "isf") else fl.sample
    x = layout(draw(n, seed=1, dtype=dtype))
    in_stats = getattr(stats.logistic, function)
    peers = {"scipy.stats": lambda: in_stats(x)}
    for name, table in ("scipy.special", SPECIAL), ("NumPy", IN_NUMPY):
        if function in table:
            peers[name] = lambda table=table: table[function](np.asarray(x))
    return tolerant(lambda: getattr(fl, function)(x), peers, digest=first_values)


def gradient(n):
    x = fl.sample(n, seed=1)

    def by(pdf):
        slope = pdf(x)
        return slope, -slope, -slope * x

    peers = {"scipy.stats": lambda: by(stats.logistic.pdf)}
    peers["NumPy"] = lambda: by(IN_NUMPY["pdf"])
    return tolerant(lambda: fl.sigmoid_grad(x), peers)


def parameters(n, function, form):
    x, loc, scale = (fl.uniform(shape, seed=k) for k, shape in enumerate(PARAMETERS[form](n)))
    in_numpy = {
        "cdf": lambda: 1 / (1 + np.exp((loc - x) / scale)),
        "ppf": lambda: loc + scale * IN_NUMPY["ppf"](x),
    }
    scale += 1
    in_stats, ours = getattr(stats.logistic, function), getattr(fl, function)
    peers = {"scipy.stats": lambda: in_stats(x, loc, scale), "NumPy": in_numpy[function]}
    return tolerant(lambda: ours(x, loc, scale), peers)


def weighted_rows(n):
    x, weights = fl.sample((n // 10, 10), seed=1), 1 + fl.uniform(10, seed=2)

    def in_numpy():
        mean = np.average(x, 1, weights)
        variance = np.average((x - mean[:, None]) ** 2, 1, weights) / (1 - 1 / weights.sum())
        return mean, np.sqrt(3 * variance) / np.pi

    return tolerant(
        lambda: ((found := fl.fit(x, axis=1, weights=weights)).loc, found.scale),
        {"NumPy": in_numpy},
    )


def draws(n, arrays=False):
    loc = np.zeros(n) if arrays else 0
    peers = {
        "scipy.stats": lambda: stats.logistic.rvs(loc, size=n, random_state=rng),
        "NumPy": lambda: rng.logistic(loc, size=n),
    }
    return Contest(lambda: fl.sample(n, loc, seed=1), peers, atol=30 / n**0.5, digest=mean_and_sd)


def uniforms(n):
    quickest = np.random.Generator(np.random.SFC64(1))
    peers = {"NumPy": lambda: rng.random(n), "SFC64": lambda: quickest.random(n)}
    return Contest(lambda: fl.uniform(n, seed=1), peers, atol=3 / n**0.5, digest=mean_and_sd)


def moments(n, layout=np.asarray):
    x = layout(fl.sample(n, seed=1))
    plain = np.asarray(x)
    peers = {"NumPy": lambda: (plain.mean(), plain.var(ddof=1))}
    return tolerant(lambda: ((found := fl.moments(x)).mean, found.var), peers)


def fits(n, method, shape=-1, axis=None):
    x = fl.sample(n, seed=1).reshape(shape)
    peers = {
        "moments": {"NumPy": lambda: (x.mean(axis), x.std(axis, ddof=1) * (3**0.5 / np.pi))},
        "mle": {"SciPy": lambda: stats.logistic.fit(x)},
        "lmoments": {"SciPy": lambda: stats.lmoment(x, [1, 2], axis=axis)},
    }
    return tolerant(
        lambda: ((found := fl.fit(x, method, axis=axis)).loc, found.scale), peers[method]
    )


def divergences(n):
    q = SimpleNamespace(loc=fl.uniform(n, seed=1), scale=1 + fl.uniform(n, seed=2))
    z = np.arange(-40, 40, 0.5)[:, None]
    weights = 0.5 * stats.logistic.pdf(z).T
    peers = {
        "NumPy": lambda: (
            weights @ (stats.logistic.logpdf(z) - stats.logistic.logpdf(z, q.loc, q.scale))
        )[0]
    }
    return tolerant(lambda: fl.kl(fl.Logistic(), q), peers)


def regression(n, form):
    X, y = correlated(n, 7)
    design, X = np.column_stack([np.ones(n), X]), form(X)
    return tolerant(
        lambda: fl.regress(X, y).coef, {"statsmodels": lambda: by_statsmodels(design, y)[0]}
    )


def classifier(n, predict):
    X, y = correlated(n, 7)
    ours = LogisticRegression().fit(X, y)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(X, y)
    if predict:
        return tolerant(
            lambda: ours.predict_proba(X), {"scikit-learn": lambda: theirs.predict_proba(X)}
        )
    return tolerant(lambda: ours.fit(X, y).coef_, {"scikit-learn": lambda: theirs.fit(X, y).coef_})


def prediction(n, form=np.asarray):
    X, y = correlated(n, 7)
    found, held = fl.regress(X, y), form(X)
    peers = {"SciPy": lambda: special.expit(X @ found.coef[1:] + found.coef[0])}
    return tolerant(lambda: found.predict_proba(held), peers)


N = 999_000
for n in 100, 3000, 100_003, 100_000_000:
    survey("cdf", n, pointwise, function="cdf")
for n in 100, 3000, 100_000_000:
    survey("sample", n, draws)
    survey("moments", n, moments)
for function in "pdf", "logcdf", "sf", "ppf":
    survey(function, N, pointwise, function=function)
    survey(f"{function}, float32", N, pointwise, function=function, dtype=np.float32)
survey("sigmoid_grad", N, gradient)
for name, layout in LAYOUTS.items():
    survey(f"cdf, {name}", N, pointwise, function="cdf", layout=layout)
for form in PARAMETERS:
    for function in "cdf", "ppf":
        survey(f"{function}, {form}", N, parameters, function=function, form=form)
survey("sample, array loc", N, draws, arrays=True)
survey("uniform", N, uniforms)
survey("moments, 3 of 6 columns", N, moments, layout=LAYOUTS["3 of 6 columns"])
for method in "moments", "mle", "lmoments":
    survey(f"fit by {method}", 100, fits, method=method)
for method in "moments", "lmoments":
    survey(f"fit by {method}", N, fits, method=method)
    survey(f"fit by {method}, rows of 5", N, fits, method=method, shape=(-1, 5), axis=1)
    survey(f"fit by {method}, 100 columns", N, fits, method=method, shape=(-1, 100), axis=0)
survey("fit by moments, weighted rows of 10", N, weighted_rows)
survey("kl", 3000, divergences)
for name, form in {
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": pd.DataFrame,
}.items():
    survey(f"regress on 7 columns, {name}", 100_003, regression, form=form)
for n in 100, 100_003:
    survey("predict_proba", n, prediction)
    survey("predict_proba, pandas", n, prediction, form=pd.DataFrame)
    survey("the classifier's fit", n, classifier, predict=False)
    survey("the classifier's predict_proba", n, classifier, predict=True)
