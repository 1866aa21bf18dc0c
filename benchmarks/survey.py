"""Every public function off the headline path, beside the faster of NumPy and SciPy."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import linear_model

import fastlogistic as fl
from fastlogistic.sklearn import LogisticRegression

from .case import Contest, case, mean_and_sd
from .regression import by_statsmodels, correlated

SIZES = (1, 100, 3000, 100_003, 1_000_000, 100_000_000)
DTYPES = (np.float64, np.float32)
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
    "reversed": lambda x: x[::-1],
    "Fortran order": lambda x: np.asfortranarray(x.reshape(-1, 50)),
    "3 of 6 columns": lambda x: np.repeat(x.reshape(-1, 3), 2, axis=1)[:, :3],
    "pandas column": pd.Series,
    "integers": lambda x: x.astype(int),
}
#: The shapes of x, loc and scale. None is a number.
PARAMETERS = {
    "array loc": lambda n: (n, n, None),
    "array loc and scale": lambda n: (n, n, n),
    "broadcast": lambda n: ((n // 60, 1), 60, 60),
    "broadcast over 5": lambda n: ((n // 5, 1), 5, 5),
    "one x": lambda n: (None, n, n),
}
OUTS = {
    "strided out": lambda n: np.empty(2 * n)[::2],
    "float32 out": lambda n: np.empty(n, np.float32),
}
OBJECTS = {
    "list": np.ndarray.tolist,
    "nested lists": lambda x: x.reshape(-1, 5).tolist(),
    "array of objects": lambda x: x.astype(object),
}
NAMES = list("abcdefg")
FRAMES = {
    "named columns": lambda frame: frame,
    "reordered columns": lambda frame: frame[NAMES[::-1]],
    "mixed dtypes": lambda frame: frame.assign(g=frame.g > 0),
}
rng = np.random.default_rng(1)


def survey(name, n, build, width=1, **arguments):
    """The floor is twice any peer from 3,000 values up, and scipy.stats below that."""
    case("survey", f"{name}, n={n:,}", 2 if n * width >= 3000 else 1, n=n, **arguments)(build)


def tolerant(ours, peers, **options):
    return Contest(ours, peers, rtol=1e-3, atol=1e-4, **options)


def first_values(result):
    return np.asarray(result).flat[:10_000]


def pointwise(n, function, dtype, layout=np.asarray):
    draw = fl.uniform if function in ("ppf", "isf") else fl.sample
    x = layout(draw(n, seed=1, dtype=dtype))
    in_stats = getattr(stats.logistic, function)
    peers = {"scipy.stats": lambda: in_stats(x)}
    for name, table in ("scipy.special", SPECIAL), ("NumPy", IN_NUMPY):
        if n >= 3000 and function in table:
            peers[name] = lambda table=table: table[function](x)
    return tolerant(lambda: getattr(fl, function)(x), peers, digest=first_values)


def with_options(n, dtype, into):
    """loc and scale as numbers, and with `into` a result array that NumPy's steps reuse too."""
    x = fl.sample(n, seed=1, dtype=dtype)
    ours, theirs = (np.empty_like(x) if into else None for _ in range(2))

    def in_numpy():
        z = np.divide(np.subtract(1, x, out=theirs), 2, out=theirs)
        return np.divide(1, np.add(1, np.exp(z, out=z), out=z), out=z)

    return tolerant(lambda: fl.cdf(x, 1, 2, out=ours), {"NumPy": in_numpy}, digest=first_values)


def gradient(n, dtype):
    x = fl.sample(n, seed=1, dtype=dtype)

    def by(pdf):
        slope = pdf(x)
        return slope, -slope, -slope * x

    peers = {"scipy.stats": lambda: by(stats.logistic.pdf)}
    if n >= 3000:
        peers["scipy.special"] = lambda: by(lambda x: (p := special.expit(x)) * (1 - p))
        peers["NumPy"] = lambda: by(IN_NUMPY["pdf"])
    return tolerant(lambda: fl.sigmoid_grad(x), peers)


def parameters(n, function, form, dtype):
    x, loc, scale = (
        0.75 if shape is None else fl.uniform(shape, seed=k, dtype=dtype)
        for k, shape in enumerate(PARAMETERS[form](n))
    )
    in_numpy = {
        "cdf": lambda: 1 / (1 + np.exp((loc - x) / scale)),
        "logsf": lambda: -np.log1p(np.exp((x - loc) / scale)),
        "logpdf": lambda: IN_NUMPY["logpdf"]((x - loc) / scale) - np.log(scale),
        "ppf": lambda: loc + scale * IN_NUMPY["ppf"](x),
    }
    scale += 1
    in_stats, ours = getattr(stats.logistic, function), getattr(fl, function)
    peers = {"scipy.stats": lambda: in_stats(x, loc, scale), "NumPy": in_numpy[function]}
    return tolerant(lambda: ours(x, loc, scale), peers)


def density_with_numbers(n):
    x = fl.sample(n, seed=1, dtype=np.float32)
    peers = {"NumPy": lambda: IN_NUMPY["pdf"]((x - 1) / 2) / 2}
    return tolerant(lambda: fl.pdf(x, 1, 2), peers)


def from_objects(n, hold):
    x = hold(fl.sample(n, seed=1))
    return tolerant(lambda: fl.cdf(x), {"NumPy": lambda: IN_NUMPY["cdf"](np.array(x, float))})


def awkward_out(n, make):
    x, ours, theirs = fl.sample(n, seed=1), make(n), make(n)
    peers = {"NumPy": lambda: np.divide(1, 1 + np.exp(-x), out=theirs)}
    return tolerant(lambda: fl.cdf(x, out=ours), peers)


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


def held_rows(n, held):
    x = fl.sample((n // 10, 10), seed=1)
    free, in_numpy = {
        "loc": ("scale", lambda: np.sqrt(3 * np.mean((x - 1) ** 2, 1)) / np.pi),
        "scale": ("loc", lambda: x.mean(1)),
    }[held]
    return tolerant(lambda: getattr(fl.fit(x, axis=1, **{held: 1}), free), {"NumPy": in_numpy})


def generating_function(n):
    t, p = fl.uniform(n, seed=1) / 3, fl.Logistic(1, 2)
    peers = {"NumPy": lambda: np.exp(t) * (angle := 2 * np.pi * t) / np.sin(angle)}
    return tolerant(lambda: p.mgf(t), peers)


def single_draws(n):
    key, indices = fl.key(1), np.arange(n)[::-1] * 7
    peers = {"NumPy": lambda: rng.logistic(size=n)}
    return Contest(lambda: fl.draw(key, 0, indices), peers, atol=30 / n**0.5, digest=mean_and_sd)


def draws(n, dtype, arrays=False):
    loc = np.zeros(n) if arrays else 0
    peers = {"scipy.stats": lambda: stats.logistic.rvs(loc, size=n, random_state=rng)}
    if n >= 3000:
        peers["NumPy"] = lambda: rng.logistic(loc, size=n).astype(dtype, copy=False)
    return Contest(
        lambda: fl.sample(n, loc, seed=1, dtype=dtype), peers, atol=30 / n**0.5, digest=mean_and_sd
    )


def uniforms(n, seed=1, into=False):
    ours, theirs = (np.empty(n) if into else None for _ in range(2))
    peers = (
        {"NumPy": lambda: rng.random(n, out=theirs)}
        if n >= 3000
        else {"scipy.stats": lambda: stats.uniform.rvs(size=n, random_state=rng)}
    )
    return Contest(
        lambda: fl.uniform(n, seed=seed, out=ours), peers, atol=3 / n**0.5, digest=mean_and_sd
    )


def moments(n, dtype, layout=np.asarray):
    x = layout(fl.sample(n, seed=1, dtype=dtype))
    plain = np.asarray(x)
    peers = {"NumPy": lambda: (plain.mean(), plain.var(ddof=1))}
    return tolerant(lambda: ((found := fl.moments(x)).mean, found.var), peers)


def fits(n, method, dtype, shape=-1, axis=None):
    x = fl.sample(n, seed=1, dtype=dtype).reshape(shape)
    peers = {
        "moments": {"NumPy": lambda: (x.mean(axis), x.std(axis, ddof=1) * (3**0.5 / np.pi))},
        "mle": {"SciPy": lambda: stats.logistic.fit(x)},
        "lmoments": {"SciPy": lambda: stats.lmoment(x, [1, 2], axis=axis)},
    }
    return tolerant(
        lambda: ((found := fl.fit(x, method, axis=axis)).loc, found.scale), peers[method]
    )


def fused(n, function):
    p, q = fl.Logistic(0, 1), fl.Logistic(1, 2)

    def summary(x):
        return x.mean(), x.std(ddof=1)

    def log_ratio(x):
        return np.mean(stats.logistic.logpdf(x) - stats.logistic.logpdf(x, 1, 2))

    ours, of_draws = {
        "sample_moments": (lambda: ((m := fl.sample_moments(n, seed=1)).mean, m.std), summary),
        "sample_fit": (lambda: ((f := fl.sample_fit(n, seed=1)).loc, f.scale * p.std()), summary),
        "sample_histogram": (
            lambda: fl.sample_histogram(n, bins=50, range=(-9, 9), seed=1)[0] / n,
            lambda x: np.histogram(x, 50, (-9, 9))[0] / n,
        ),
        "kl_monte_carlo": (lambda: fl.kl_monte_carlo(p, q, n, seed=1).value, log_ratio),
    }[function]
    return Contest(ours, {"NumPy": lambda: of_draws(rng.logistic(size=n))}, atol=15 / n**0.5)


def censored(n):
    lower = np.floor(fl.sample(n, seed=1))
    upper = lower + 1
    theirs = stats.CensoredData.interval_censored(lower, upper)
    return tolerant(
        lambda: ((found := fl.fit_censored(lower, upper)).loc, found.scale),
        {"SciPy": lambda: stats.logistic.fit(theirs)},
    )


def goodness(n):
    x = fl.sample(n, seed=1)
    peers = {"SciPy": lambda: stats.goodness_of_fit(stats.logistic, x, n_mc_samples=9).statistic}
    return tolerant(lambda: fl.goodness_of_fit(x, reps=9).statistic, peers)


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


def least_squares(n):
    X, y = correlated(n, 7)
    design = np.column_stack([np.ones(n), X])
    return tolerant(
        lambda: fl.linear_probability(X, y).coef, {"NumPy": lambda: np.linalg.lstsq(design, y)[0]}
    )


def classifier(n, predict, named=False):
    X, y = correlated(n, 7)
    X = pd.DataFrame(X, columns=NAMES) if named else X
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


def prediction_by_name(n, change):
    X, y = correlated(n, 7)
    found = fl.regress(frame := pd.DataFrame(X, columns=NAMES), y)
    held, slopes = change(frame), found.coef[1:]
    peers = {"SciPy": lambda: special.expit(held[NAMES].to_numpy(float) @ slopes + found.coef[0])}
    return tolerant(lambda: found.predict_proba(held), peers)


def log_odds(n):
    X, y = correlated(n, 7)
    found = fl.regress(X, y)
    return tolerant(
        lambda: found.log_odds(X), {"NumPy": lambda: X @ found.coef[1:] + found.coef[0]}
    )


def classes(n):
    X, y = correlated(n, 7)
    found = fl.regress(X, y)
    peers = {"NumPy": lambda: (X @ found.coef[1:] + found.coef[0] > 0).astype(np.int64)}
    return tolerant(lambda: found.predict(X), peers)


for n in SIZES:
    huge = n > 10**7
    for dtype in DTYPES:
        kind = dtype.__name__
        for function in "pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf":
            survey(f"{function}, {kind}", n, pointwise, function=function, dtype=dtype)
        survey(f"sample, {kind}", n, draws, dtype=dtype)
        if n > 1:
            survey(f"moments, {kind}", n, moments, dtype=dtype)
        if not huge:
            survey(f"sigmoid_grad, {kind}", n, gradient, dtype=dtype)
        if 3000 <= n < 10**7:
            survey(f"cdf, loc and scale, {kind}", n, with_options, dtype=dtype, into=False)
            survey(f"cdf, out=, {kind}", n, with_options, dtype=dtype, into=True)
        if 1 < n < 10**7:
            for method in "moments", "mle", "lmoments":
                survey(f"fit {method}, {kind}", n, fits, method=method, dtype=dtype)
    survey("uniform", n, uniforms)

for n in 3000, 33_300, 999_000:
    for name, layout in LAYOUTS.items():
        survey(f"logpdf, {name}", n, pointwise, function="logpdf", dtype=np.float64, layout=layout)
        survey(f"cdf, {name}", n, pointwise, function="cdf", dtype=np.float64, layout=layout)
        survey(f"moments, {name}", n, moments, dtype=np.float64, layout=layout)
    for function, form, dtype in product(("cdf", "logsf", "logpdf", "ppf"), PARAMETERS, DTYPES):
        name = f"{function}, {form}, {dtype.__name__}"
        survey(name, n, parameters, function=function, form=form, dtype=dtype)
    for name, make in OUTS.items():
        survey(f"cdf, {name}", n, awkward_out, make=make)
    for name, hold in OBJECTS.items():
        survey(f"cdf, {name}", n, from_objects, hold=hold)
    survey("pdf, loc and scale, float32", n, density_with_numbers)
    survey("uniform, Generator as seed", n, uniforms, seed=rng)
    survey("uniform, out=", n, uniforms, into=True)
    survey("fit moments, weighted rows of 10", n, weighted_rows)
    for held in "loc", "scale":
        survey(f"fit moments, rows of 10, {held} held", n, held_rows, held=held)
    survey("mgf", n, generating_function)
    survey("draw", n, single_draws)
    survey("sample, array loc", n, draws, dtype=np.float64, arrays=True)
    for method in "moments", "lmoments":
        for shape in (-1, 100), (100, -1), (-1, 5):
            for axis in 0, 1:
                name = f"fit {method}, shape {shape}, axis {axis}"
                survey(name, n, fits, method=method, dtype=np.float64, shape=shape, axis=axis)

for n in 100, 3000, 100_003:
    for function in "sample_moments", "sample_fit", "sample_histogram", "kl_monte_carlo":
        survey(function, n, fused, function=function)
    survey("fit_censored", n, censored)
    survey("goodness_of_fit", n, goodness)
    survey("kl", n, divergences)
    for name, form in {
        "Fortran order": np.asfortranarray,
        "float32": lambda X: X.astype(np.float32),
        "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        "pandas": pd.DataFrame,
    }.items():
        survey(f"regress, {name}", n, regression, form=form)
    survey("sklearn fit", n, classifier, predict=False)
    survey("sklearn predict_proba", n, classifier, predict=True)
    survey("sklearn predict_proba, pandas", n, classifier, predict=True, named=True)
    if n >= 3000:
        survey("linear_probability", n, least_squares)

for n in 430, 3000, 100_003:  # 430 rows hold 3,000 values
    survey("predict_proba", n, prediction, width=7)
    survey("predict_proba, pandas", n, prediction, width=7, form=pd.DataFrame)
    survey("predict", n, classes, width=7)
    survey("log_odds", n, log_odds, width=7)
    for name, change in FRAMES.items():
        survey(f"predict_proba, {name}", n, prediction_by_name, width=7, change=change)
