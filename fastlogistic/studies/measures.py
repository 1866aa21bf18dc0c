"""Performance measures (Morris, White and Crowther 2019) and their Monte Carlo errors.

Each error is that of the mean of the measure's influence function, so none assumes normality.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formulas.status import Status
from .._support import arrays, checks, labels
from .._support.normal import critical_value
from ..table import Table

MEASURES = (
    "bias",
    "empirical_se",
    "mse",
    "model_se",
    "model_se_error",
    "coverage",
    "power",
    "relative_precision",
)
_FAILURES = {status.name.lower(): status for status in Status if status}
_UNDEFINED = (math.nan, math.nan)

ByMethod = ArrayLike | Mapping[str, ArrayLike]


class Performance(Table):
    """Columns with a row for each method and parameter. It prints as a block for each parameter.

    Each measure has a column, and its Monte Carlo standard error one named `<measure>_mcse`.
    """

    def _blocks(self) -> list[dict[str, list[Any]]]:
        blocks = []
        counts = ["used", "failed", *(name for name in _FAILURES if any(self[name]))]
        for name in dict.fromkeys(self["parameter"]):
            rows = [k for k, parameter in enumerate(self["parameter"]) if parameter == name]
            columns = {f"{name} = {self['truth'][rows[0]]:g}": [*counts, *MEASURES]}
            for k in rows:
                cells = [f"{self[m][k]:.4g} ({self[m + '_mcse'][k]:.2g})" for m in MEASURES]
                columns[self["method"][k]] = [str(self[count][k]) for count in counts] + cells
            blocks.append(columns)
        return blocks


def performance(
    estimates: ByMethod,
    se: ByMethod,
    truth: ArrayLike,
    *,
    status: ByMethod | None = None,
    names: Sequence[str] | None = None,
    level: float = 0.95,
    reference: str | None = None,
) -> Performance:
    """Summarise a simulation's estimates. Failed replicates are counted and left out.

    Parameters
    ----------
    estimates, se : array_like, or dict from method to array_like
        Shaped (reps,) or (reps, parameters). NaN or infinity marks a failure.
    truth : array_like
        The true value of each parameter.
    status : array_like or dict, optional
        Each replicate's `Status`. Without it, failures count as `NOT_FINITE`.
    names : sequence of str, optional
        The parameters' names.
    level : float
        Of the Wald intervals behind `coverage`, and of the test of zero behind `power`.
    reference : str, optional
        The method to which `relative_precision` compares the others; by default the first.

    Examples
    --------
    >>> table = fl.performance([0.5, 1.5, 2.5, np.nan], [1, 1, 1, 1], truth=1)
    >>> table["bias"], table["used"], table["failed"]
    ([0.5], [3], [1])
    """
    quantile = critical_value(level)
    labelled = _common_columns(_by_method(estimates), _by_method(se))
    if labelled is not None:
        labels.in_order("truth", truth, labelled)
    names = labelled if names is None else names
    found, errors = _matrices("estimates", estimates), _matrices("se", se)
    codes = _matrices("status", status) if status is not None else {}
    _check_shapes(found, errors, codes)
    reference = (
        next(iter(found)) if reference is None else checks.one_of("reference", reference, found)
    )
    width = found[reference].shape[1]
    truths = checks.finite("truth", arrays.double_array("truth", truth))
    names = [f"parameter {j + 1}" for j in range(width)] if names is None else list(map(str, names))
    if truths.shape not in ((), (width,)) or len(names) != width:
        raise ValueError(f"truth and names must have one entry for each of the {width} parameters")

    columns: dict[str, list[Any]] = defaultdict(list)
    for j, true in enumerate(np.broadcast_to(truths, width).tolist()):
        verdicts = {m: _verdicts(found[m][:, j], errors[m][:, j], codes.get(m)) for m in found}
        for method, verdict in verdicts.items():
            used, counts = verdict == 0, np.bincount(verdict, minlength=len(Status)).tolist()
            row = {"method": method, "parameter": names[j], "truth": true, "used": counts[0]}
            row["failed"] = sum(counts[1:])
            with np.errstate(all="ignore"):
                measures = _measures(
                    found[method][used, j], errors[method][used, j], true, quantile
                )
                both = used & (verdicts[reference] == 0)
                measures.append(
                    _relative_precision(found[method][both, j], found[reference][both, j])
                )
            for name, (value, mcse) in zip(MEASURES, measures, strict=True):
                row |= {name: float(value), f"{name}_mcse": float(mcse)}
            for name, value in (
                row | {name: counts[code] for name, code in _FAILURES.items()}
            ).items():
                columns[name].append(value)
    legend = (
        f"Monte Carlo standard errors in brackets. Coverage and power at {100 * level:g}%.\n"
        f"model_se_error, and relative_precision over {reference}, are percentages."
    )
    return Performance(columns, below=legend)


def _by_method(arrays: Any) -> Mapping[Any, Any]:
    return arrays if isinstance(arrays, Mapping) else {"estimate": arrays}


def _common_columns(
    all_estimates: Mapping[Any, Any], all_se: Mapping[Any, Any]
) -> list[str] | None:
    """The column names, if the estimates are frames. All frames must agree in their order."""
    columns = None
    for method, estimates in all_estimates.items():
        se = all_se.get(method)
        labels.same_rows(estimates=estimates, se=se)
        own = [str(label) for label in getattr(estimates, "columns", ())]
        columns = columns or own or None
        for name, frame in ("estimates", estimates), ("se", se):
            labels.in_order(name, getattr(frame, "dtypes", None), columns or ())
    return columns


def _matrices(name: str, given: Any) -> dict[str, np.ndarray]:
    by_method = _by_method(given)
    matrices = {str(method): arrays.real_array(name, array) for method, array in by_method.items()}
    if not matrices or any(array.ndim not in (1, 2) for array in matrices.values()):
        raise ValueError(f"{name} must be shaped (reps,) or (reps, parameters)")
    return {
        method: array[:, None] if array.ndim == 1 else array for method, array in matrices.items()
    }


def _check_shapes(found: dict[str, Any], errors: dict[str, Any], codes: dict[str, Any]) -> None:
    if found.keys() != errors.keys() or (codes and found.keys() != codes.keys()):
        raise ValueError("estimates, se and status must name the same methods")
    shapes = {array.shape for array in (*found.values(), *errors.values())}
    if len(shapes) > 1:
        raise ValueError(f"estimates and se must all have one shape, but have {sorted(shapes)}")
    if any((array < 0).any() for array in errors.values()):
        raise ValueError("se must not be negative")
    reps = shapes.pop()[0]
    if any(a.shape != (reps, 1) or not np.isin(a, list(Status)).all() for a in codes.values()):
        raise ValueError(f"status must hold a Status for each of the {reps} replicates")


def _verdicts(estimates: np.ndarray, se: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
    own = ~(np.isfinite(estimates) & np.isfinite(se)) * np.int8(Status.NOT_FINITE)
    return own if codes is None else np.where(codes[:, 0], codes[:, 0].astype(np.int8), own)


def _measures(
    estimates: np.ndarray, se: np.ndarray, truth: float, quantile: float
) -> list[tuple[Any, Any]]:
    """Each of MEASURES but the last, with its Monte Carlo standard error."""
    n = len(estimates)
    if n == 0:
        return [_UNDEFINED] * (len(MEASURES) - 1)

    estimates, se = estimates.astype(float, copy=False), se.astype(float, copy=False)
    error = estimates - truth
    spread, on_spread = _spread(estimates)
    model = np.sqrt(np.mean(se**2))
    on_model = (se / model) ** 2 / 2
    return [
        (error.mean(), _error_of_mean(error)),
        (spread, spread * _error_of_mean(on_spread)),
        (np.mean(error**2), _error_of_mean(error**2)),
        (model, model * _error_of_mean(on_model)),
        (100 * (model / spread - 1), 100 * model / spread * _error_of_mean(on_model - on_spread)),
        _share_of(np.abs(error) <= quantile * se),
        _share_of(np.abs(estimates) >= quantile * se),
    ]


def _relative_precision(estimates: np.ndarray, reference: np.ndarray) -> tuple[Any, Any]:
    """The percentage gain in precision, over the replicates that both methods fitted."""
    if len(estimates) < 2:
        return _UNDEFINED
    if np.array_equal(estimates, reference):
        return 0.0, 0.0
    (own, on_own), (other, on_other) = _spread(estimates), _spread(reference)
    gain = (other / own) ** 2
    return 100 * (gain - 1), 200 * gain * _error_of_mean(on_other - on_own)


def _spread(values: np.ndarray) -> tuple[Any, np.ndarray]:
    """The standard deviation, and up to a constant each value's influence on its log."""
    squares = (values - values.mean(dtype=float)) ** 2
    return np.sqrt(squares.sum() / (len(values) - 1)), squares / squares.mean() / 2


def _error_of_mean(values: np.ndarray) -> Any:
    return values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan


def _share_of(events: np.ndarray) -> tuple[float, float]:
    n, count = len(events), int(np.count_nonzero(events))
    rarer = min(count, n - count)
    # A handful of rare outcomes, or none, would make the share look surer than it is.
    doubt = max(rarer, min(rarer + 2, 5, n / 2)) / n
    return count / n, math.sqrt(doubt * (1 - doubt) / n)
