"""Our calls against themselves: float32 against float64, and ten times the input."""

import numpy as np

import fastlogistic as fl

from .case import Contest, case


def call_of(function, n, dtype=np.float64):
    if function == "sample":
        return lambda: fl.sample(n, seed=1, dtype=dtype)[0]
    if function == "sample_fit":
        return lambda: fl.sample_fit(n, seed=1).scale
    x = (fl.uniform if function == "ppf" else fl.sample)(n, seed=1, dtype=dtype)
    if function == "regress":
        X, y = x.reshape(-1, 10), fl.sample(n // 10, seed=2) < x[::10]
        return lambda: fl.regress(X, y).coef[1]
    if function in ("moments", "mle"):
        return lambda: fl.fit(x, function).scale
    return lambda: getattr(fl, function)(x)[0]


def precisions(function, n):
    peers = {"float64": call_of(function, n)}
    return Contest(call_of(function, n, np.float32), peers, rtol=1e-4)


def sizes(function, n):
    peers = {"a tenth, ten times": call_of(function, n // 10)}
    return Contest(call_of(function, n), peers, atol=0.3, more_work=dict.fromkeys(peers, 10))


for function in "cdf", "logpdf", "ppf", "sample", "moments", "mle", "regress":
    for n in 3000, 1_000_000, 100_000_000:
        case("float32", f"{function}, n={n:,}", function=function, n=n)(precisions)

for function in "cdf", "sample", "sample_fit", "moments", "mle", "regress":
    for n in 10**5, 10**6, 10**7, 10**8:
        case("scaling", f"{function}, n={n:,}", function=function, n=n)(sizes)
