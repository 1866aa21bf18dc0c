"""Performance measures (Morris, White and Crowther 2019) and their Monte Carlo errors.

Each error is that of the mean of the measure's influence function, so none assumes normality.
"""

import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

Measure = Literal[
    "bias",
    "relative_bias",
    "median_bias",
    "empirical_se",
    "mse",
    "model_se",
    "model_se_error",
    "coverage",
    "bias_eliminated_coverage",
    "interval_width",
    "power",
    "relative_precision",
]
MEASURES = get_args(Measure)
#: A value, and its Monte Carlo standard error.
type Measured = tuple[Any, Any]


class Replicates(NamedTuple):
    """One method's results for one parameter, where it did not fail. What it lacks is None."""

    estimates: np.ndarray
    se: Any
    lower: Any
    upper: Any
    rejections: Any
    #: How many failures count as neither covering nor rejecting.
    misses: int


def measures_of(found: Replicates, truth: float) -> dict[str, Measured]:
    """Those that its results allow, and all but the relative precision."""
    estimates, se, lower, upper, rejections, misses = found
    measures: dict[str, Measured] = {}
    if lower is not None and len(estimates) + misses and not math.isnan(truth):
        measures["coverage"] = _share_of((lower <= truth) & (truth <= upper), misses)
    if rejections is not None and len(estimates) + misses:
        measures["power"] = _share_of(rejections, misses)
    if not len(estimates):
        return measures
    errors = estimates - truth
    spread, on_spread = _spread(estimates)
    median, median_error = _median(estimates)
    bias = measures["bias"] = _mean(errors)
    if truth:
        measures["relative_bias"] = 100 * bias[0] / truth, 100 * bias[1] / abs(truth)
    measures["median_bias"] = median - truth, median_error + 0 * truth
    measures["empirical_se"] = (spread, spread * _mean(on_spread)[1])
    measures["mse"] = _mean(errors**2)
    if se is not None:
        model = np.sqrt(np.mean(se**2))
        on_model, ratio = (se / model) ** 2 / 2, 100 * model / spread
        measures["model_se"] = model, model * _mean(on_model)[1]
        measures["model_se_error"] = ratio - 100, ratio * _mean(on_model - on_spread)[1]
    if lower is not None:
        measures["interval_width"] = _mean(upper - lower)
        measures["bias_eliminated_coverage"] = _coverage_of_the_mean(found, spread)
    return measures


def relative_precision(estimates: np.ndarray, reference: np.ndarray) -> Measured:
    """The percentage gain in precision, over the replicates that both methods fitted."""
    if len(estimates) < 2:
        return math.nan, math.nan
    if np.array_equal(estimates, reference):
        return 0.0, 0.0
    (own, on_own), (other, on_other) = _spread(estimates), _spread(reference)
    gain = (other / own) ** 2
    return 100 * (gain - 1), 200 * gain * _mean(on_other - on_own)[1]


def _coverage_of_the_mean(found: Replicates, spread: float) -> Measured:
    def covers(value: float) -> np.ndarray:
        return (found.lower <= value) & (value <= found.upper)

    mean, n = found.estimates.mean(), len(found.estimates)
    share, error = _share_of(covered := covers(mean), found.misses)
    # The mean has an error too, which counts as far as the share changes with it.
    step = spread * n**-0.2
    change = (np.count_nonzero(covers(mean + step)) - np.count_nonzero(covers(mean - step))) / n
    moves = change / (2 * step) * (found.estimates - mean) if step > 0 else 0.0
    added = np.mean(moves * (moves + 2 * covered)) * n / (n + found.misses) ** 2
    return share, math.sqrt(max(error**2 + added, 0))


def _mean(values: np.ndarray) -> Measured:
    n, mean = len(values), values.mean()
    return mean, np.sqrt(np.square(values - mean).sum() / (n * (n - 1)))


def _median(values: np.ndarray) -> Measured:
    """Its error comes from the order statistics that bound it with 95% confidence."""
    n, ordered = len(values), np.sort(values)
    low = max(0, round((n - 1) / 2 - 0.98 * math.sqrt(n)))
    reach = (n - 1 - 2 * low) / math.sqrt(n)
    return (ordered[n // 2] + ordered[(n - 1) // 2]) / 2, (ordered[-1 - low] - ordered[low]) / (
        2 * reach
    )


def _spread(values: np.ndarray) -> tuple[Any, np.ndarray]:
    """The standard deviation, and up to a constant each value's influence on its log."""
    squares = np.square(values - values.mean())
    total = squares.sum()
    return np.sqrt(total / (len(values) - 1)), squares * (len(values) / total / 2)


def _share_of(events: np.ndarray, misses: int) -> Measured:
    n, count = len(events) + misses, int(np.count_nonzero(events))
    rarer = min(count, n - count)
    # A handful of rare outcomes, or none, would make the share look surer than it is.
    doubt = max(rarer, min(rarer + 2, 5, n / 2)) / n
    return count / n, math.sqrt(doubt * (1 - doubt) / n)


def __getattr__(name: str) -> Any:
    if name != "Performance":  # pickles of 0.1.0 name it here
        raise AttributeError(name)
    from .summaries import Performance

    return Performance
