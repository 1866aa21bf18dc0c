"""The logistic distribution and logistic regression, on fused Numba kernels."""

import importlib
from typing import TYPE_CHECKING, Any

from ._formulas.status import Status
from .censored import fit_censored
from .distribution import Logistic
from .divergence import kl, kl_monte_carlo
from .errors import FitError
from .expectation import Estimate, expect
from .fitting import Fit, fit
from .fused import sample_fit, sample_histogram, sample_moments
from .generators import ARS
from .goodness import GoodnessOfFit, goodness_of_fit
from .pointwise import (
    cdf,
    isf,
    log_mass,
    logcdf,
    logit,
    logpdf,
    logsf,
    pdf,
    ppf,
    sf,
    sigmoid,
    sigmoid_grad,
)
from .sampling import draw, draw_uniform, key, sample, uniform
from .streaming import Moments, moments
from .table import Table

if TYPE_CHECKING:
    from .regression import (
        LinearProbability,
        Regression,
        Regressions,
        Test,
        linear_probability,
        regress,
        regress_many,
    )
    from .studies import (
        BinaryDesign,
        NormalDesign,
        Performance,
        Study,
        load_study,
        performance,
        simulate_fits,
        simulate_regression,
    )

__version__ = "0.1.0"

__all__ = [
    "ARS",
    "BinaryDesign",
    "Estimate",
    "Fit",
    "FitError",
    "GoodnessOfFit",
    "LinearProbability",
    "Logistic",
    "Moments",
    "NormalDesign",
    "Performance",
    "Regression",
    "Regressions",
    "Status",
    "Study",
    "Table",
    "Test",
    "cdf",
    "draw",
    "draw_uniform",
    "expect",
    "fit",
    "fit_censored",
    "goodness_of_fit",
    "isf",
    "key",
    "kl",
    "kl_monte_carlo",
    "linear_probability",
    "load_study",
    "log_mass",
    "logcdf",
    "logit",
    "logpdf",
    "logsf",
    "moments",
    "pdf",
    "performance",
    "ppf",
    "regress",
    "regress_many",
    "sample",
    "sample_fit",
    "sample_histogram",
    "sample_moments",
    "sf",
    "sigmoid",
    "sigmoid_grad",
    "simulate_fits",
    "simulate_regression",
    "uniform",
]


def __getattr__(name: str) -> Any:
    """Load regression and studies on first use, since they are a third of the import time."""
    for layer in (".regression", ".studies") if name in __all__ else ():
        module = importlib.import_module(layer, __name__)
        if name in module.__all__:
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
