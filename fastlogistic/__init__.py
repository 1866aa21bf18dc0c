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
from .table import Table
from .sampling import draw, key, sample, uniform
from .streaming import Moments, moments

__version__ = "0.1.0"
