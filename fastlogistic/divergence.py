"""The Kullback-Leibler divergence between two logistic distributions."""

import math
from typing import Any, get_args, overload

import numpy as np

from ._formulas.divergence import log_scale_ratio
from ._formulas.scaling import unit_for
from ._kernels.divergence import KL_COST, kl_of_pairs, log_ratio_moments, log_ratio_terms
from ._kernels.expectation import Terms
from ._kernels.reduction import Sample
from ._support import arrays, checks, labels
from ._support.quadrature import kl_to_density
from ._support.types import Doubles, HasLogpdf, LocAndScale
from .distribution import Logistic, is_foreign, parameters_of
from .expectation import Estimate, Sampling, mean_of
from .fitting import Fit
from .generators import seeds
from .generators.seeds import Seed
from .streaming import Moments


@overload
def kl(p: Logistic | Fit[float], q: Logistic | Fit[float] | HasLogpdf) -> float: ...  # type: ignore[overload-overlap]
@overload
def kl(p: LocAndScale, q: LocAndScale | HasLogpdf) -> Doubles: ...
def kl(p: LocAndScale, q: LocAndScale | HasLogpdf) -> Any:
    """KL(p || q) in nats, by quadrature, with a relative error under 1e-10.

    Parameters
    ----------
    p : object with `loc` and `scale`
        Such as `Logistic` or `Fit`, with no density of its own. Arrays broadcast, and the NaN of a
        failed fit gives NaN.
    q : the same, or any one distribution with a `logpdf`
        For the latter SciPy's quadrature is used, to about 1e-9. The result is infinite if q is
        zero anywhere, or its tails are too thin.

    Examples
    --------
    >>> print(round(fl.kl(fl.Logistic(0, 1), fl.Logistic(1, 2)), 12))
    0.317217604662
    """
    is_other = is_foreign(q) and hasattr(q, "logpdf")
    parameters = _parameters(p, p if is_other else q)
    labels.same_labels(parameters)
    for name, value in parameters.items():
        check = checks.scales if name.endswith("scale") else checks.locs
        parameters[name] = check(arrays.reals(name, value), name)
    out = np.empty(checks.broadcast_shape(**parameters))
    if is_other:
        each = np.vectorize(kl_to_density, [float], excluded={2})
        return each(parameters["p.loc"], parameters["p.scale"], q)[()]
    pairs = np.empty((*out.shape, 4))
    for k, array in enumerate(parameters.values()):
        pairs[..., k] = array
    kl_of_pairs.run(out.size, KL_COST, (pairs.reshape(-1), out.reshape(-1)))
    return out[()]


def kl_monte_carlo(
    p: LocAndScale,
    q: LocAndScale,
    n: float,
    *,
    method: Sampling = "plain",
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> Estimate[float]:
    """Estimate KL(p || q) as the mean of log p(x) - log q(x) over `n` draws of p, never stored.

    Parameters
    ----------
    p, q : objects with `loc` and `scale`
    n : int
        The number of draws.
    method : {"plain", "stratified"}
        Plain draws are those of `sample(n, p.loc, p.scale, ...)`. Stratified ones are as for
        `expect`, and have a far smaller error.
    seed, stream, offset
        As for `sample`.

    Examples
    --------
    >>> found = fl.kl_monte_carlo(fl.Logistic(0, 1), fl.Logistic(1, 2), 1e6, seed=1)
    >>> round(found.value, 2), round(found.se, 4)
    (0.32, 0.0006)
    """
    loc_p, scale_p, loc_q, scale_q = _parameters(p, q).values()
    loc_p, scale_p = checks.loc_and_scale(loc_p, scale_p, "p.")
    loc_q, scale_q = checks.loc_and_scale(loc_q, scale_q, "q.")
    n = checks.whole("n", n, least=1)
    checks.one_of("method", method, get_args(Sampling))
    seed = seeds.settle(seed)
    sample = Sample(seeds.uniforms(n, seed, stream, offset), None, n)
    a, b = 2 * ((loc_p / 2 - loc_q / 2) / scale_q), scale_p / scale_q
    if not abs(a) + b < 1e305:
        raise ValueError("p and q are so far apart that their log density ratio overflows float64")
    if (a, b) == (0, 1):
        # Every term is zero, which rounding would blur.
        return Estimate(0.0, 0.0, n)
    if method == "stratified":
        address = log_ratio_terms.address(np.float64, int, np.float64, np.float64)
        terms = Terms(address, np.array([a, b, log_scale_ratio(scale_p, scale_q)]), 1, 1)
        value, se = mean_of(terms, n, 0.0, 1.0, method, (seed, stream, offset))
        return Estimate(float(value[0]), float(se[0]), n)
    unit = unit_for(1 + abs(a) + b)
    found = Moments(log_ratio_moments(sample, (a, b, unit)), unit)
    return Estimate(found.mean - log_scale_ratio(scale_p, scale_q), found.std / math.sqrt(n), n)


def _parameters(p: Any, q: Any) -> dict[str, Any]:
    (loc_p, scale_p), (loc_q, scale_q) = parameters_of("p", p), parameters_of("q", q)
    return {"p.loc": loc_p, "p.scale": scale_p, "q.loc": loc_q, "q.scale": scale_q}
