"""Estimates of loc and scale with their standard errors, from what the passes over data found."""

import math

from .._jit.compile import subroutine
from .likelihood import LOG_LIKELIHOOD, Derivatives, Point, inverse_information
from .logistic import EXCESS_KURTOSIS, STANDARD_DEVIATION
from .status import Status
from .welford import Summary

type FitRecord = tuple[float, ...]
ESTIMATE_FIELDS = 8
LOC, SCALE, LOC_SE, SCALE_SE, CORRELATION, LOGLIK, COUNT, STATUS = range(ESTIMATE_FIELDS)
#: The loc and the scale to hold fixed, NaN for a free one.
type Held = tuple[float, float]
NOTHING_HELD = (math.nan, math.nan)
#: Weights scaled to sum to 1 miss it by rounding, which must not pass for a degree of freedom.
LEAST_FREEDOM = 0.01


@subroutine
def failed(status: Status, count: float) -> FitRecord:
    return math.nan, math.nan, math.nan, math.nan, math.nan, math.nan, count, float(status.value)


@subroutine
def _found(
    loc: float,
    scale: float,
    variances: tuple[float, float, float],
    loglik: float,
    count: float,
    held: Held,
) -> FitRecord:
    """`variances` has those of loc and scale, in units of scale squared, and their covariance."""
    loc_is_free, scale_is_free = math.isnan(held[0]), math.isnan(held[1])
    loc, scale = loc if loc_is_free else held[0], scale if scale_is_free else held[1]
    if not (math.isfinite(loc) and 0 < scale < math.inf):
        return failed(Status.DEGENERATE, count)
    loc_sd = math.sqrt(variances[0]) if loc_is_free else 0.0
    scale_sd = math.sqrt(variances[1]) if scale_is_free else 0.0
    correlation = variances[2] / (loc_sd * scale_sd) if variances[2] else 0.0
    return loc, scale, scale * loc_sd, scale * scale_sd, correlation, loglik, count, 0.0


@subroutine
def verdict(summary: Summary, unit: float, held: Held) -> Status:
    """Whether the data can give an estimate at all."""
    count, mean, _, squares = summary
    if not (math.isfinite(mean + squares) and math.isfinite(count)):
        return Status.NOT_FINITE
    spread = squares > 0 or held[1] > 0 or abs(mean - held[0] * unit) > 0
    return Status.OK if count > 0 and spread else Status.DEGENERATE


@subroutine
def root_mean_square(summary: Summary, about: float) -> float:
    """The root mean square deviation from `about`, or from the mean if that is NaN."""
    count, mean, residue, squares = summary
    gap = 0.0 if math.isnan(about) else (mean - about) + residue
    return math.sqrt(squares / count + gap * gap)


@subroutine
def from_moments(summary: Summary, unit: float, held: Held) -> FitRecord:
    count, mean, _, _ = summary
    status = verdict(summary, unit, held)
    # Estimating the mean costs the variance a degree of freedom.
    freedom = count - 1 if math.isnan(held[0]) and math.isnan(held[1]) else count
    if status != Status.OK or freedom < LEAST_FREEDOM:
        return failed(Status.DEGENERATE if status == Status.OK else status, count)
    sd = root_mean_square(summary, held[0] * unit) * math.sqrt(count / freedom)
    variances = (STANDARD_DEVIATION**2 / count, (2 / freedom + EXCESS_KURTOSIS / count) / 4, 0.0)
    return _found(mean / unit, sd / STANDARD_DEVIATION / unit, variances, math.nan, count, held)


@subroutine
def from_gaps(summary: Summary, gaps: float, unit: float, held: Held) -> FitRecord:
    """The L-moment estimate, where `gaps` sums |x - y| over all pairs.

    The scale is a U-statistic, so Hoeffding's formula gives its exact variance.
    """
    count, mean, _, _ = summary
    status = verdict(summary, unit, held)
    if status != Status.OK or not math.isnan(held[1]):
        return from_moments(summary, unit, held)
    if count < 1 + LEAST_FREEDOM:
        return failed(Status.DEGENERATE, count)
    pairs = count * (count - 1) / 2
    variance = (2 * (count - 2) * (1 - math.pi**2 / 12) + math.pi**2 / 6 - 1) / pairs
    variances = (STANDARD_DEVIATION**2 / count, variance, 0.0)
    return _found(mean / unit, gaps / (2 * pairs) / unit, variances, math.nan, count, held)


@subroutine
def from_likelihood(point: Point, derivatives: Derivatives, count: float, held: Held) -> FitRecord:
    aa, ab, bb = inverse_information(derivatives, math.isnan(held[0]), math.isnan(held[1]))
    if not math.isfinite(aa + bb):
        return failed(Status.SINGULAR, count)
    loc, scale = (point.loc + point.residue) / point.unit, 1 / point.rate / point.unit
    return _found(loc, scale, (aa, bb, -ab), derivatives[LOG_LIKELIHOOD], count, held)
