"""The logistic distribution and logistic regression, on fused Numba kernels."""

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

# These two are a third of the import time.
lazy from .regression import (
    LinearProbability,
    Regression,
    Regressions,
    Test,
    linear_probability,
    regress,
    regress_many,
)
lazy from .studies import (
    Analysis,
    BinaryDesign,
    Design,
    Grid,
    NormalDesign,
    Performance,
    SampleSize,
    Study,
    calibrate,
    load_study,
    performance,
    sample_size,
    simulate,
    simulate_fits,
    simulate_grid,
    simulate_regression,
)

__version__ = "0.2.0"

__all__ = [
    "ARS",
    "Analysis",
    "BinaryDesign",
    "Design",
    "Estimate",
    "Fit",
    "FitError",
    "GoodnessOfFit",
    "Grid",
    "LinearProbability",
    "Logistic",
    "Moments",
    "NormalDesign",
    "Performance",
    "Regression",
    "Regressions",
    "SampleSize",
    "Status",
    "Study",
    "Table",
    "Test",
    "calibrate",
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
    "sample_size",
    "sf",
    "sigmoid",
    "sigmoid_grad",
    "simulate",
    "simulate_fits",
    "simulate_grid",
    "simulate_regression",
    "uniform",
]
