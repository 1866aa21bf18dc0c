"""The sample size that reaches a power or a calibration slope."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

from .._support import checks
from .._support.normal import critical_value
from .._support.types import MatrixLike
from ..generators import seeds
from ..generators.seeds import Seed
from .analyses import Analysis
from .designs import Design, RandomDesign, resized
from .simulations import Method, simulate_regression

MOST_ROWS = 1_000_000
# A probe has parts with validation rows of their own, so that its error includes their noise.
_VALIDATION_ROWS, _PARTS = 5000, 25
#: From n and reps to a measure's distance above its target, and the standard error of that.
type Probe = Callable[[int, int], tuple[float, float]]


@dataclass(frozen=True)
class SampleSize:
    """The number of rows needed, and its 95% Monte Carlo interval."""

    n: int
    lower: int
    upper: int


def sample_size(
    design: RandomDesign | MatrixLike,
    coef: ArrayLike,
    *,
    power: float | None = None,
    term: str | None = None,
    calibration_slope: float | None = None,
    method: Method = "mle",
    level: float = 0.95,
    reps: float = 10_000,
    seed: Seed = None,
) -> SampleSize:
    """Search by simulation for the number of rows that reaches one of two targets.

    Parameters
    ----------
    design, coef
        As for `simulate_regression`. The design's own n is only where the search starts, and the
        rows of a fixed one are resampled.
    power : float, optional
        Of the test of `term` at `1 - level`. A failed fit does not reject.
    term : str, optional
        Needed if there are several columns.
    calibration_slope : float, optional
        The mean slope of the fits in new data.
    method : str or Analysis
    reps : int
        The replicates at each of the last two sizes tried. Four times as many halve the interval.

    Raises
    ------
    ValueError
        If a million rows do not reach the target.

    Examples
    --------
    >>> found = fl.sample_size(fl.NormalDesign(100, 1), [0, 0.5], power=0.8, seed=1)
    >>> 135 < found.lower < found.n < found.upper < 155
    True
    """
    if (power is None) == (calibration_slope is None):
        raise ValueError("give one target: power or calibration_slope")
    name = "calibration_slope" if power is None else "power"
    target = checks.between(name, power or calibration_slope or 0, 0, 1)
    if not isinstance(design, RandomDesign):
        design = Design(len(design), design)  # type: ignore[arg-type]
    analysis = method if isinstance(method, Analysis) else Analysis(method)
    seed, numbers, least = seeds.settle(seed), itertools.count(), design.d + 2

    def study(n: int, count: int) -> Any:
        options: Any = {"validate": None if power else _VALIDATION_ROWS, "level": level}
        own = seeds.child(seed, next(numbers))
        return simulate_regression(
            resized(design, n), coef, count, analysis, seed=own, progress=False, **options
        )

    def probe(n: int, count: int) -> tuple[float, float]:
        if power:
            return _power_gap(study(n, count), chosen, target)
        return _slope_gap([study(n, count // _PARTS) for _ in range(_PARTS)], target)

    truth = study(least, 1).truth
    chosen = (
        _checked_term(term, design.names, analysis, truth, target - (1 - level)) if power else ""
    )
    reps = checks.whole("reps", reps, least=100)
    n = _bracketed(probe, min(max(design.n, least), MOST_ROWS), least, f"{name}={target}")
    # The probit of a power is nearly linear in the root of n, and a slope in its inverse.
    return _refined(probe, n, least, reps, 0.5 if power else -1.0)


def _checked_term(
    term: Any, names: Any, analysis: Analysis, truth: np.ndarray, excess: float
) -> str:
    fitted = [names[j] for j in analysis._places(names, False)]
    if not fitted:
        raise ValueError("method must fit the term whose power is sought, but fits none")
    term = checks.one_of("term", fitted[0] if term is None and len(fitted) == 1 else term, fitted)
    if truth[1 + names.index(term)] == 0 and len(fitted) == len(names) and excess > 0:
        raise ValueError(f"this power is unreachable: the true coefficient of {term!r} is 0")
    return term


def _power_gap(study: Any, term: str, target: float) -> tuple[float, float]:
    table = study.summary(failures="count")
    row = table["parameter"].index(term)
    z = special.ndtri(np.clip(table["power"][row], 0.5 / study.reps, 1 - 0.5 / study.reps))
    density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return z - special.ndtri(target), table["power_mcse"][row] / density


def _slope_gap(studies: list[Any], target: float) -> tuple[float, float]:
    """NaN if few fits exist, or if some with slopes near zero rule the mean."""
    slopes = np.array(
        [own for study in studies for own in study._named("calibration_slope").values()]
    )
    if np.isnan(slopes).mean() > 0.5 or np.nanstd(slopes) > 1:
        return math.nan, math.nan
    mean, counts = np.nanmean(slopes), np.count_nonzero(~np.isnan(slopes), axis=1)
    parts = np.nansum(slopes - mean, axis=1) / counts.mean()
    return mean - target, parts.std(ddof=1) / math.sqrt(len(parts))


def _bracketed(probe: Probe, n: int, least: int, target: str) -> float:
    """A size within a factor of two or so of the answer."""

    def is_reached(n: int) -> bool:
        gap, error = probe(n, 100)
        return gap > 0 or (gap > -3 * error and probe(n, 1000)[0] > 0)

    if is_reached(n):
        while n > least and is_reached(max(least, n // 2)):
            n = max(least, n // 2)
        return max(least, n / math.sqrt(2))
    while n < MOST_ROWS:
        if is_reached(n := min(2 * n, MOST_ROWS)):
            return n / math.sqrt(2)
    raise ValueError(f"{target} is unreachable: even {MOST_ROWS:,} rows fall short of it")


def _refined(probe: Probe, n: float, least: int, reps: int, exponent: float) -> SampleSize:
    """Draw a line through two sizes about the answer, closer and with more replicates each time."""
    z, stage, unstable = critical_value(0.95), 2, 0
    for _ in range(16):
        ratio, count = 1.15 ** (1 + stage), max(100, reps >> 2 * stage)
        low = max(least, round(n / ratio))
        sizes = low, max(low + 1, round(n * ratio))
        (a, a_error), (b, b_error) = (probe(size, count) for size in sizes)
        if math.isnan(a + b):
            if (unstable := unstable + 1) > 2:
                raise ValueError(
                    f"the mean calibration slope is unstable near n = {round(n)}, and above the "
                    "target beyond: some fits fail, or have slopes near zero"
                )
            continue
        if low == least and a >= 0:
            return SampleSize(least, least, least)
        share = float(np.clip(a / (a - b), -1, 2)) if b > a else 2.0 if b < 0 else -1.0
        ends = np.array(sizes, float) ** exponent

        def size_at(share: float, ends: np.ndarray = ends) -> float:
            between = ends[0] + share * (ends[1] - ends[0])
            return min(max(max(between, 1e-30) ** (1 / exponent), least), 2 * MOST_ROWS)

        n = min(max(size_at(share), n / 4), 4 * n)
        # Fieller's limits: the shares at which the line is z standard errors from the target.
        u, v = (z * a_error) ** 2, (z * b_error) ** 2
        quadratic = (b - a) ** 2 - u - v, 2 * (a * (b - a) + u), a * a - u
        if -0.25 < share < 1.25:
            if stage == 0 and quadratic[0] > 0:
                lower, upper = map(size_at, np.sort(np.roots(quadratic).real))
                if upper < 3 * lower:
                    return SampleSize(math.ceil(n), math.floor(lower), math.ceil(upper))
            stage, reps = max(0, stage - 1), reps if stage else min(4 * reps, max(reps, 200_000))
    raise ValueError("the measure changes too little with n to find a size; try more reps")
