"""Print the worst errors that docs/accuracy.md lists. Run as `python -m docs.scripts.accuracy`."""

import numpy as np

import fastlogistic as fl
from tests import exact

for name in "pdf", "logpdf", "cdf", "logcdf", "ppf":
    for dtype in np.float64, np.float32:
        x = exact.inputs(name, 20_000, dtype)
        errors = exact.ulps(name, x, getattr(fl, name)(x))
        print(f"{name:7} {dtype.__name__} {errors.max():.2f} ULP at {x[errors.argmax()]}")
