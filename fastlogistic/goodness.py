"""Tests of whether data are logistic."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, fitting
from ._frozen import Frozen
from ._jit.kernel import scratch
from ._kernels.goodness import STATISTICS, null_statistics, statistic_of
from ._kernels.sources import SLACK
from ._seeds import Seed
from .fused import draws


@dataclass(frozen=True, eq=False)
class GoodnessOfFit(Frozen):
    """The observed statistic, its p-value, the fit, and the statistic of each replicate."""

    statistic: float
    pvalue: float
    fit: fitting.Fit
    null_distribution: np.ndarray = field(repr=False)


def goodness_of_fit(
    x: ArrayLike,
    statistic: str = "ad",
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
        At least three values.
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
    kind = STATISTICS.index(_checks.one_of("statistic", statistic, STATISTICS))
    null = np.empty(_checks.whole("reps", reps, least=1))
    values = _checks.double_array("x", x)
    if values.squeeze().ndim > 1:
        raise ValueError(f"x must be one sample, but has shape {values.shape}")
    n = values.size
    if n < 3:
        raise ValueError(f"x must hold at least 3 values, but holds {n}")
    found = fitting.fit(values, "mle")
    observed = statistic_of(kind, np.sort(values, axis=None), n, found.loc, found.scale)
    # The statistic of a fitted sample ignores origin and unit, so standard samples serve.
    source = draws(n, 0, 1, seed, stream, offset).values
    null_statistics.run(null.size, 10.0 * n, (kind, source, n, scratch(null.size, n + SLACK), null))
    pvalue = (1 + int(np.count_nonzero(null >= observed))) / (1 + null.size)
    return GoodnessOfFit(observed, pvalue, found, null)
