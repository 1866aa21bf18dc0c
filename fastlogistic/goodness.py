"""Tests of whether data are logistic."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import fitting
from ._jit.kernel import rooms_for
from ._kernels.goodness import STATISTICS, Grid, null_statistics, statistic_of
from ._kernels.sources import SLACK
from ._support import arrays, checks
from ._support.frozen import Frozen
from ._support.rounding import rounding_step
from .fused import draws
from .generators.seeds import Seed


@dataclass(frozen=True, eq=False)
class GoodnessOfFit(Frozen):
    """The observed statistic, its p-value, the fit, and the statistic of each replicate."""

    statistic: float
    pvalue: float
    fit: fitting.Fit
    null_distribution: np.ndarray = field(repr=False)


def goodness_of_fit(
    x: ArrayLike,
    statistic: Literal["ad", "cvm", "ks"] = "ad",
    reps: int = 9999,
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> GoodnessOfFit:
    """Test whether `x` is logistic, with loc and scale fitted by maximum likelihood.

    Parameters
    ----------
    x : array_like
        At least three values. If they were rounded to an even step, so are the null samples.
    statistic : {"ad", "cvm", "ks"}
        Anderson-Darling, Cramér-von Mises or Kolmogorov-Smirnov, with no small-sample factor.
    reps : int
        How many logistic samples are drawn and fitted. The least p-value is `1 / (reps + 1)`.
    seed, stream, offset
        As for `sample`. Replicate r draws from stream `stream + r`.

    Examples
    --------
    >>> fl.goodness_of_fit(np.arange(100) ** 3, seed=1).pvalue
    0.0001
    """
    kind = STATISTICS.index(checks.one_of("statistic", statistic, STATISTICS))
    null = np.empty(checks.whole("reps", reps, least=1))
    values = arrays.real_array("x", x)
    if values.squeeze().ndim > 1:
        raise ValueError(f"x must be one sample, but has shape {values.shape}")
    n = values.size
    if n < 3:
        raise ValueError(f"x must hold at least 3 values, but holds {n}")
    ordered = np.sort(values, axis=None).astype(np.float64, copy=False)
    found = fitting.fit(values, "mle")
    observed = statistic_of(kind, ordered, n, found.loc, found.scale)
    is_single = np.abs(ordered).max() < 1e38 and (ordered.astype(np.float32) == ordered).all()
    step = rounding_step(ordered, 2.0**-23 if is_single and (ordered % 1).any() else 2.0**-52)
    grid = Grid((ordered[n // 2] - found.loc) / found.scale, step / found.scale)
    # The statistic of a fitted sample ignores origin and unit, so standard samples serve.
    source = draws(n, 0, 1, seed, stream, offset).values
    rooms = rooms_for(null.size, 2 * (n + SLACK))
    null_statistics.run(
        null.size, (30.0 if step else 10.0) * n, (kind, source, n, grid, null), rooms
    )
    # A rounded null sample can repeat the data, or be constant, which gives NaN.
    pvalue = (1 + int(np.count_nonzero(~(null < observed * (1 - 1e-9))))) / (1 + null.size)
    return GoodnessOfFit(observed, pvalue, found, null)
