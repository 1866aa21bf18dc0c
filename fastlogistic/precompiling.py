"""The usual float64 calls, which `fastlogistic compile` makes once to fill the cache."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from . import pointwise, special, studies
from .censored import fit_censored
from .distribution import Logistic
from .divergence import kl, kl_monte_carlo
from .fitting import fit
from .fused import sample_fit, sample_histogram, sample_moments
from .goodness import goodness_of_fit
from .regression import regress, regress_many
from .regression.methods import METHODS
from .sampling import sample, uniform
from .streaming import moments

_POINTWISE = "pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf", "sigmoid_grad"
_LARGE = 300_000


def usual_calls() -> dict[str, Callable[[], Any]]:
    """By the name under which progress shows them."""
    return {name: partial(_pointwise, name) for name in _POINTWISE} | {
        "special": lambda: [getattr(special, name) for name in special.__all__],
        "draws": _draws,
        "fits": _fits,
        "divergences": _divergences,
        "regression": _regression,
        "batches of regressions": _batches,
        "studies": _studies,
    }


def _pointwise(name: str) -> None:
    function = getattr(pointwise, name)
    for x in 0.5, np.full(10, 0.5), np.full(_LARGE, 0.5):
        for parameters in (), (1, 2), (x, 2), (1, x), (x, x):
            function(x, *parameters)


def _draws() -> None:
    uniform(_LARGE), sample(_LARGE), sample(10, np.zeros(10), np.ones(10)), sample(10, lower=0)
    sample_moments(_LARGE), sample_histogram(_LARGE), pointwise.log_mass(0, [1, 2])


def _fits() -> None:
    for size in 100, _LARGE:
        x = sample((10, size // 10), seed=1)
        moments(x), fit_censored(x, x + 0.1), sample_fit(size, method="mle"), sample_fit(size)
        for method in "moments", "mle", "lmoments":
            fit(x, method), fit(x, method, axis=0), fit(x, method, axis=1)
        fit(x, "mle", weights=np.ones(x.shape))
    goodness_of_fit(sample(100, seed=1), reps=99)


def _divergences() -> None:
    kl(Logistic(), Logistic(1, 2))
    kl_monte_carlo(Logistic(), Logistic(1, 2), _LARGE)
    kl_monte_carlo(Logistic(), Logistic(1, 2), _LARGE, method="stratified")


def _samples(*shapes: tuple[int, ...]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return ((sample(shape, seed=1), sample(shape[:-1], seed=2) > 0) for shape in shapes)


def _regression() -> None:
    for X, y in _samples((100, 2), (_LARGE, 2), (20_000, 100)):
        for method in METHODS:
            found = regress(X, y, method)  # type: ignore[arg-type]
        found = regress(X, y, cov="HC0")
        found.summary(), found.predict_proba(X), found.predict(X), found.predict_interval(X)
        regress(X, y, groups=np.arange(len(y)) % 10), regress(X, y, cov="HC3")
        found = regress(X, y)
        found.conf_int(method="profile", terms="x1"), found.test("x1"), found.leverages


def _batches() -> None:
    for X, Y in _samples((20, 50, 2), (4, 2000, 10)):
        for method in METHODS:
            regress_many(X, Y, method)  # type: ignore[arg-type]
        regress_many(X, Y, cov="HC0"), regress_many(X, Y, intervals="profile")


def _studies() -> None:
    studies.simulate_fits(50, 1000).summary()
    designs = studies.NormalDesign(50, 1), studies.BinaryDesign(50, 1), sample(50, seed=1)
    for design in *designs, studies.Design(50, {"x": Logistic()}), studies.Design(50, designs[2]):
        studies.simulate_regression(design, [0, 1], 1000, validate=1000)
