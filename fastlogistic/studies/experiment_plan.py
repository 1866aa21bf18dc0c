"""The replicates of `simulate`, which a user's function makes in blocks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._support import arrays
from ..fitting import Fit
from ..generators.seeds import child_sequence
from ..regression.results import Regressions
from .results import Outputs

#: The outputs that have a column for each parameter.
BY_PARAMETER = "estimates", "se", "lower", "upper", "pvalues"
_ALIASES = {"estimate": "estimates", "coef": "estimates", "pvalue": "pvalues"}


@dataclass(frozen=True, eq=False)
class ExperimentPlan:
    #: None once the study has run, since a function may not pickle.
    experiment: Any
    #: Values in order or by name, or None.
    truth: Any
    block: int

    level, cost, sample_bytes = 0.95, math.inf, 0

    def run(self, seed: Any, first: int, count: int) -> Iterator[Outputs]:
        for start in range(first - first % self.block, first + count, self.block):
            rng = np.random.default_rng(child_sequence(seed, start // self.block))
            found, skipped = self.experiment(rng, self.block), max(0, first - start)
            yield self._outputs(found).rows(skipped, first + count - start - skipped)

    def data(self, seed: Any, rep: int) -> Any:
        raise TypeError("a study of an experiment has only what that returned, and no data")

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        truth = list(self.truth.items()) if isinstance(self.truth, dict) else self.truth
        return {"kind": "experiment", "truth": truth, "block": self.block}, np.empty((0, 0))

    @classmethod
    def from_settings(cls, settings: dict[str, Any], _: np.ndarray) -> ExperimentPlan:
        truth = settings["truth"]
        return cls(None, dict(truth) if np.ndim(truth) == 2 else truth, settings["block"])

    def _outputs(self, found: Any) -> Outputs:
        if not (isinstance(found, Mapping) and found):
            kinds = "a dict from method to a batched Fit, Regressions, or dict of arrays"
            raise TypeError(f"experiment must return {kinds}, but returns {type(found).__name__}")
        parts = {str(method): _read(str(method), own, self.block) for method, own in found.items()}
        widths = {np.size(own["estimates"][0]) for _, own in parts.values() if "estimates" in own}
        names = tuple(dict.fromkeys(name for own, _ in parts.values() for name in own))
        if not names and isinstance(self.truth, dict):
            names = tuple(self.truth)
        names = names or tuple(f"parameter {j + 1}" for j in range(max(widths, default=0)))
        if widths and np.ndim(self.truth) == 1 and len(self.truth) != len(names):
            raise ValueError(f"truth must have a value for each of {names}, but is {self.truth}")
        if isinstance(self.truth, dict) and (unknown := set(self.truth) - set(names)):
            raise ValueError(f"truth names {sorted(unknown)}, but the parameters are {names}")
        outputs = {}
        for method, (own_names, own) in parts.items():
            for name, array in own.items():
                if name in BY_PARAMETER and "estimates" in own:
                    array = _aligned(f"{name} of {method!r}", array, own_names or names, names)
                outputs[method, name] = array
        return Outputs(names, outputs)


def _read(method: str, found: Any, count: int) -> tuple[tuple[str, ...], dict[str, np.ndarray]]:
    """The parameters' names if they are known, and the arrays."""
    names: tuple[str, ...] = ()
    if isinstance(found, Fit):
        pairs = (found.loc, found.scale), (found.loc_se, found.scale_se)
        estimates, se = (np.stack(pair, axis=-1) for pair in pairs)
        names, found = ("loc", "scale"), {"estimates": estimates, "se": se, "status": found.status}
    elif isinstance(found, Regressions):
        is_usual = found._profile is None and found.level == ExperimentPlan.level
        fields = "coef", "se", "status", *(() if is_usual else ("lower", "upper", "pvalues"))
        names, found = found.names, {name: getattr(found, name) for name in fields}
    elif not isinstance(found, Mapping):
        is_table = {"estimates", "estimate", "coef"} & set(columns := _columns_of(found))
        found = {name: found[name] for name in columns} if is_table else {"estimates": found}
    if not found:
        raise ValueError(f"experiment must give at least one array for {method!r}")
    own = {}
    for key, value in found.items():
        name, columns = _ALIASES.get(key, str(key)), _columns_of(value)
        if name in BY_PARAMETER and columns and columns != (names := names or columns):
            raise ValueError(f"{key} of {method!r} must have the columns {names}, not {columns}")
        array = own[name] = np.array(arrays.double_array(f"{key} of {method!r}", value))
        if array.ndim not in (1, 2) or len(array) != count:
            raise ValueError(
                f"experiment must give {count} rows, "
                f"but {key} of {method!r} has shape {array.shape}"
            )
    if "status" in own and not (
        own["status"].ndim == 1 and np.isin(own["status"], list(Status)).all()
    ):
        raise ValueError(f"status of {method!r} must hold a Status for each replicate")
    if "estimates" in own and "status" not in own:
        is_lost = ~np.isfinite(own["estimates"]).reshape(count, -1).any(axis=1)
        own["status"] = is_lost * Status.NOT_FINITE
    for name in own.keys() & BY_PARAMETER if "status" in own else ():
        own[name][own["status"] != 0] = np.nan
    return names, own | ({"status": own["status"].astype(np.int8)} if "status" in own else {})


def _columns_of(value: Any) -> tuple[str, ...]:
    return tuple(name for name in getattr(value, "columns", ()) if isinstance(name, str))


def _aligned(
    what: str, array: np.ndarray, own: tuple[str, ...], names: tuple[str, ...]
) -> np.ndarray:
    """With NaN for the parameters that only other methods have."""
    if np.size(array[0]) != len(own):
        raise ValueError(
            f"{what} must have a column for each of {own}, but has shape {array.shape}"
        )
    if own == names:
        return array
    result = np.full((len(array), len(names)), np.nan)
    result[:, list(map(names.index, own))] = array
    return result
