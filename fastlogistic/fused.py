"""Summaries of exactly the draws of `sample`, in memory that does not grow with their number."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._formulas.estimates import NOTHING_HELD
from ._kernels.batch import fit_rows
from ._kernels.estimators import ESTIMATORS
from ._kernels.histogram import count_draws
from ._kernels.moments import extremes_of
from ._kernels.reduction import Sample
from ._kernels.sources import FURTHEST_DRAW, Draws
from ._support import arrays, checks
from .fitting import Fit, single_fit
from .generators import seeds
from .generators.seeds import Seed
from .streaming import Moments, moments_of_sample

_NO_VALUES = np.empty(0)


def sample_moments(
    n: float,
    loc: float = 0,
    scale: float = 1,
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> Moments:
    """`moments(sample(n, ...))` without the array. Parameters are as for `sample`.

    Examples
    --------
    >>> fl.sample_moments(1e6, -5, 2, seed=1) == fl.moments(fl.sample(1e6, -5, 2, seed=1))
    True
    """
    return moments_of_sample(draws(n, loc, scale, seed, stream, offset), "the sample")


def sample_fit(
    n: float,
    loc: float = 0,
    scale: float = 1,
    method: Literal["moments", "mle"] = "moments",
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> Fit[float]:
    """`fit(sample(n, ...), method)` without the array. Other parameters are as for `sample`.

    `method` is "moments" or "mle", which draws the same values again for each of its passes.

    Examples
    --------
    >>> found = fl.sample_fit(1e6, loc=-5, scale=2, seed=1)
    >>> round(found.loc, 1), round(found.scale, 1)
    (-5.0, 2.0)
    """
    if method == "lmoments":
        raise ValueError("method 'lmoments' must sort the draws; use fit(sample(...), 'lmoments')")
    checks.one_of("method", method, ESTIMATORS)
    sample = draws(checks.whole("n", n, least=2), loc, scale, seed, stream, offset)
    return single_fit(fit_rows(method, (), sample, NOTHING_HELD).tolist(), method)


def sample_histogram(
    n: float,
    loc: float = 0,
    scale: float = 1,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    *,
    density: bool = False,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """`numpy.histogram(sample(n, ...))` without the array. Other parameters are as for `sample`.

    Parameters
    ----------
    bins : int or array_like
        The number of equal bins, or increasing edges.
    range : (float, float), optional
        What equal bins cover. By default a first pass finds the least and the greatest draw.
    density : bool
        Scale the counts so that they integrate to 1.

    Returns
    -------
    counts, edges : ndarray

    Examples
    --------
    >>> counts, edges = fl.sample_histogram(1000, bins=[-np.inf, 0, np.inf], seed=1)
    >>> int(counts.sum())
    1000
    """
    sample = draws(n, loc, scale, seed, stream, offset)
    edges = _edges(bins, range, sample)
    counts = count_draws(sample.values, sample.size, edges)
    return (counts / np.diff(edges) / counts.sum() if density else counts), edges


def draws(n: Any, loc: Any, scale: Any, seed: Seed, stream: Any, offset: Any) -> Sample:
    n = checks.whole("n", n)
    loc, scale = checks.loc_and_scale(loc, scale)
    if math.isinf(abs(loc) + FURTHEST_DRAW * scale):
        raise ValueError(f"loc {loc} and scale {scale} give draws that overflow float64")
    return Sample(Draws(seeds.uniforms(n, seed, stream, offset), loc, scale), None, n)


def _edges(bins: Any, bounds: Any, sample: Sample) -> np.ndarray:
    if isinstance(bins, str):
        raise TypeError(f"bins must be a count or edges; rules such as {bins!r} need stored data")
    if type(bins) is not int and np.ndim(bins):
        edges = np.array(arrays.double_array("bins", bins))
        if edges.ndim != 1 or edges.size < 2 or not np.all(edges[:-1] <= edges[1:]):
            raise ValueError("bins must be at least two edges in increasing order")
        return edges
    count = checks.whole("bins", bins, least=1, most=10**8)
    if bounds is not None:
        bounds = arrays.double_array("range", bounds)
        if bounds.shape != (2,) or bounds[0] > bounds[1]:
            raise ValueError(f"range must be (low, high), but got {bounds}")
        bounds = [checks.finite("range", bound) for bound in bounds.tolist()]
    elif sample.size:
        bounds = extremes_of(sample, None)[:2]
    return np.histogram_bin_edges(_NO_VALUES, count, bounds)
