"""The tables of a study: performance against the truth, and each output's distribution."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from .._formulas.status import Status
from .._support import arrays, checks, labels
from .._support.normal import critical_value
from .._support.types import MatrixLike
from ..table import Table
from .measures import MEASURES, Replicates, measures_of, relative_precision

Failures = Literal["drop", "common", "count"]
type ByMethod = MatrixLike | Mapping[str, Any]
_CAUSES = {status.name.lower(): status for status in Status if status}
_QUANTILES = {"q2.5": 0.025, "q25": 0.25, "median": 0.5, "q75": 0.75, "q97.5": 0.975}
_TREATMENTS = {
    "drop": "",
    "common": "\nOnly the replicates that every method fitted are used.",
    "count": "\nA failure neither covers nor rejects.",
}


class Performance(Table):
    """Columns with a row for each method and parameter. It prints as a block for each parameter.

    Each measure has a column, and its Monte Carlo standard error one named `<measure>_mcse`.
    """

    def _blocks(self) -> list[dict[str, list[Any]]]:
        blocks = []
        counts = ["used", "failed", *(name for name in _CAUSES if any(self[name]))]
        shown = [name for name in MEASURES if not np.isnan(self.get(name, math.nan)).all()]
        for name in dict.fromkeys(self["parameter"]):
            rows = [k for k, parameter in enumerate(self["parameter"]) if parameter == name]
            columns = {f"{name} = {self['truth'][rows[0]]:g}": [*counts, *shown]}
            for k in rows:
                cells = [f"{self[m][k]:.4g} ({self[m + '_mcse'][k]:.2g})" for m in shown]
                columns[self["method"][k]] = [str(self[count][k]) for count in counts] + cells
            blocks.append(columns)
        return blocks


def performance(
    estimates: ByMethod,
    se: ByMethod | None = None,
    truth: MatrixLike | None = None,
    *,
    lower: ByMethod | None = None,
    upper: ByMethod | None = None,
    pvalues: ByMethod | None = None,
    status: ByMethod | None = None,
    names: Sequence[str] | None = None,
    level: float = 0.95,
    reference: str | None = None,
    failures: Failures = "drop",
) -> Performance:
    """Summarise a simulation's estimates. Failed replicates are counted.

    Parameters
    ----------
    estimates : array_like, or dict from method to array_like
        Shaped (reps,) or (reps, parameters). NaN or infinity marks a failure.
    se, lower, upper, pvalues : the same, optional
        For any of the methods. Limits and p-values that are not given are Wald's, if `se` is.
    truth : array_like
        The true value of each parameter.
    status : array_like or dict, optional
        Each replicate's `Status`. Without it, failures count as `NOT_FINITE`.
    names : sequence of str, optional
        The parameters' names.
    level : float
        Of Wald's limits, and of the test of zero behind `power`.
    reference : str, optional
        The method to which `relative_precision` compares the others; by default the first.
    failures : {"drop", "common", "count"}
        Leave out each method's own; use only the replicates that every method fitted; or leave
        them out but for coverage and power, where they neither cover nor reject.

    Examples
    --------
    >>> table = fl.performance([0.5, 1.5, 2.5, np.nan], [1, 1, 1, 1], truth=1)
    >>> table["bias"], table["used"], table["failed"]
    ([0.5], [3], [1])
    """
    given = {"estimates": estimates, "se": se, "lower": lower, "upper": upper, "pvalues": pvalues}
    by_name = {
        name: _by_method(own, estimates) for name, own in (given | {"status": status}).items()
    }
    if labelled := _common_columns({name: by_name[name] for name in given}):
        labels.in_order("truth", truth, labelled)
    found = _checked(by_name)
    width = next(iter(found["estimates"].values())).shape[1]
    names = labelled if names is None else names
    truths = checks.finite("truth", arrays.double_array("truth", truth))
    names = [f"parameter {j + 1}" for j in range(width)] if names is None else list(map(str, names))
    if truths.shape not in ((), (width,)) or len(names) != width:
        raise ValueError(f"truth and names must have one entry for each of the {width} parameters")
    truths = np.broadcast_to(truths, width)
    return summarised(found, names, truths, level, reference, failures, bool(found["lower"]))


@np.errstate(all="ignore")
def summarised(
    found: dict[str, dict[str, np.ndarray]],
    names: Sequence[str],
    truth: np.ndarray,
    level: float,
    reference: str | None,
    failures: Failures,
    has_own_limits: bool,
) -> Performance:
    """`found` has matrices, by the names of the arguments of `performance` and then by method."""
    checks.one_of("failures", failures, get_args(Failures))
    estimates, columns = found["estimates"], defaultdict(list)
    reference = checks.one_of(
        "reference", next(iter(estimates)) if reference is None else reference, estimates
    )
    for j, (parameter, true) in enumerate(zip(names, truth.tolist(), strict=True)):
        verdicts = {m: _verdicts(found, m, j) for m in estimates if not _is_left_out(found, m, j)}
        common: Any = True
        if failures == "common":
            common = ~np.any(
                [*verdicts.values(), *(s[:, 0] for s in found["status"].values())], axis=0
            )
        for method, verdict in verdicts.items():
            used = (verdict == 0) & common
            counts = np.bincount(verdict, minlength=len(Status)).tolist()
            own = _replicates(
                found, method, (used, j), level, sum(counts[1:]) * (failures == "count")
            )
            measures = measures_of(own, true)
            both = used & (verdicts.get(reference, 1) == 0)
            measures["relative_precision"] = relative_precision(
                estimates[method][both, j], estimates[reference][both, j]
            )
            row = {"method": method, "parameter": parameter, "truth": true}
            row |= {"used": len(own.estimates), "failed": sum(counts[1:])}
            for name in MEASURES:
                row[name], row[f"{name}_mcse"] = map(
                    float, measures.get(name, (math.nan, math.nan))
                )
            for name, value in (
                row | {name: counts[code] for name, code in _CAUSES.items()}
            ).items():
                columns[name].append(value)
    legend = (
        f"Monte Carlo standard errors in brackets. Coverage and power at {100 * level:g}%"
        f"{', but limits that were given keep their own level' * has_own_limits}.\n"
        f"relative_bias, model_se_error, and relative_precision over {reference}, are percentages."
    )
    return Performance(columns, below=legend + _TREATMENTS[failures])


@np.errstate(all="ignore")
def described(
    outputs: Mapping[str, Mapping[str, np.ndarray]], names: Sequence[str], by_parameter: Any
) -> Table:
    """A row for each column of each output, over the replicates in which it is not NaN."""
    rows: list[tuple[Any, ...]] = []
    for method, own in outputs.items():
        for output, array in own.items():
            ordered = np.array(array.reshape(len(array), -1).T, float, order="C")
            ordered.sort()
            is_named = output in by_parameter and len(ordered) == len(names)
            for j, values in enumerate(ordered):
                values = values[: values.searchsorted(np.nan)]
                if len(values) or not is_named:
                    label = names[j] if is_named else str(j) * (array.ndim > 1)
                    rows.append((method, output, label, len(values), *_description(values)))
    headings = "method", "output", "parameter", "used", "mean", "mean_mcse", "sd", *_QUANTILES
    return Table({heading: [row[k] for row in rows] for k, heading in enumerate(headings)})


def _description(ordered: np.ndarray) -> list[float]:
    if not (n := len(ordered)):
        return [math.nan] * (3 + len(_QUANTILES))
    mean, quantiles = float(ordered.sum()) / n, []
    for share in _QUANTILES.values():
        place, rest = divmod(share * (n - 1), 1)
        low, high = ordered.item(int(place)), ordered.item(min(int(place) + 1, n - 1))
        quantiles.append(low + rest * (high - low) if rest and high > low else low)
    ordered -= mean
    sd = math.sqrt(np.einsum("i,i", ordered, ordered) / np.float64(n - 1))
    return [mean, sd / math.sqrt(n), sd, *quantiles]


def _is_left_out(found: dict[str, Any], method: str, j: int) -> bool:
    """Whether a method that does fit other parameters never gives this one."""
    estimates, status = found["estimates"][method], found["status"].get(method)
    return status is not None and np.isnan(estimates[:, j]).all() and not np.isnan(estimates).all()


def _verdicts(found: dict[str, Any], method: str, j: int) -> np.ndarray:
    is_usable = np.isfinite(found["estimates"][method][:, j])
    for name in "se", "lower", "upper", "pvalues":
        if method in found[name]:
            values = found[name][method][:, j]
            is_usable &= np.isfinite(values) if name == "se" else ~np.isnan(values)
    own, codes = ~is_usable * np.int8(Status.NOT_FINITE), found["status"].get(method)
    return own if codes is None else np.where(codes[:, 0], codes[:, 0].astype(np.int8), own)


def _replicates(
    found: dict[str, Any], method: str, index: Any, level: float, misses: int
) -> Replicates:
    estimates, se, lower, upper, pvalues = (
        found[name][method][:, index[1]][index[0]] if method in found[name] else None
        for name in ("estimates", "se", "lower", "upper", "pvalues")
    )
    assert estimates is not None
    quantile, rejections = critical_value(level), None
    if lower is None and se is not None:
        lower, upper = estimates - quantile * se, estimates + quantile * se
    if pvalues is not None:
        rejections = pvalues <= round(1 - level, 15)
    elif lower is not None and upper is not None:
        rejections = (lower > 0) | (upper < 0)
    return Replicates(estimates, se, lower, upper, rejections, misses)


def _by_method(given: Any, estimates: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(method): own for method, own in given.items() if own is not None}
    return {} if given is None and estimates is not None else {"estimate": given}


def _common_columns(by_name: dict[str, dict[str, Any]]) -> list[str] | None:
    """The column names, if the estimates are frames. All frames must agree in their order."""
    columns = None
    for method, estimates in by_name["estimates"].items():
        own = {name: given.get(method) for name, given in by_name.items()}
        labels.same_rows(**own)
        columns = columns or [str(label) for label in getattr(estimates, "columns", ())] or None
        for name, frame in own.items():
            labels.in_order(name, getattr(frame, "dtypes", None), columns or ())
    return columns


def _checked(by_name: dict[str, dict[str, Any]]) -> dict[str, dict[str, np.ndarray]]:
    found: dict[str, dict[str, np.ndarray]] = {name: {} for name in by_name}
    for name, given in by_name.items():
        for method, values in given.items():
            array = arrays.double_array(name, values)
            if array.ndim not in (1, 2):
                raise ValueError(f"{name} must be shaped (reps,) or (reps, parameters)")
            found[name][method] = array[:, None] if array.ndim == 1 else array
    check_consistent(found)
    return found


def check_consistent(found: dict[str, dict[str, np.ndarray]]) -> None:
    methods, codes = found["estimates"].keys(), found["status"].values()
    for name, given in found.items():
        if not (methods and given.keys() <= methods):
            raise ValueError(f"{name} must name methods among those of estimates: {list(methods)}")
    if found["lower"].keys() != found["upper"].keys():
        raise ValueError("lower and upper must be given together")
    shapes = {a.shape for name, given in found.items() if name != "status" for a in given.values()}
    if len(shapes) > 1:
        raise ValueError(
            f"estimates, se and the rest must all have one shape, but have {sorted(shapes)}"
        )
    if any((array < 0).any() for array in found["se"].values()):
        raise ValueError("se must not be negative")
    if any((array > found["upper"][method]).any() for method, array in found["lower"].items()):
        raise ValueError("lower must not exceed upper")
    if any(((array < 0) | (array > 1)).any() for array in found["pvalues"].values()):
        raise ValueError("pvalues must lie between 0 and 1")
    reps = shapes.pop()[0]
    if any(a.shape != (reps, 1) or not np.isin(a, list(Status)).all() for a in codes):
        raise ValueError(f"status must hold a Status for each of the {reps} replicates")
