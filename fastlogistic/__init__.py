"""The logistic distribution and logistic regression, on fused Numba kernels."""

from ._formulas.status import Status
from .censored import fit_censored
from .distribution import Logistic
from .divergence import Estimate, kl, kl_monte_carlo
from .errors import FitError
from .fitting import Fit, fit
from .fused import sample_fit, sample_histogram, sample_moments
from .goodness import GoodnessOfFit, goodness_of_fit
from .pointwise import cdf, isf, logcdf, logit, logpdf, logsf, pdf, ppf, sf, sigmoid, sigmoid_grad
from .regression import (
    LinearProbability,
    Regression,
    Regressions,
    linear_probability,
    regress,
    regress_many,
)
from .sampling import draw, key, sample, uniform
from .streaming import Moments, moments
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
from .table import Table

__version__ = "0.1.0"

__all__ = [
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
    "cdf",
    "draw",
    "fit",
    "fit_censored",
    "goodness_of_fit",
    "isf",
    "key",
    "kl",
    "kl_monte_carlo",
    "linear_probability",
    "load_study",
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
