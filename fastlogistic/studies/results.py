"""What a study keeps: named arrays for each method, with a row for each replicate."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._support.memory import memory_limit


class Outputs(NamedTuple):
    #: The parameters' names.
    names: tuple[str, ...]
    #: By method and name.
    arrays: dict[tuple[str, str], np.ndarray]

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(next(iter(self.arrays.values())))

    @property
    def layout(self) -> tuple[Any, ...]:
        return self.names, {key: array.shape[1:] for key, array in self.arrays.items()}

    def rows(self, start: int, count: int) -> Outputs:
        return Outputs(self.names, {k: a[start : start + count] for k, a in self.arrays.items()})

    def named(self, name: str) -> dict[str, np.ndarray]:
        """For each method that has it."""
        return {method: a for (method, own), a in self.arrays.items() if own == name}

    def for_a_file(self) -> dict[str, Any]:
        """The layout lists the arrays, so that a lost one is noticed, and keeps users' text."""
        layout = json.dumps({"names": self.names, "arrays": list(self.arrays)})
        return {"layout": layout} | {f"array{k}": a for k, a in enumerate(self.arrays.values())}


def from_a_file(stored: dict[str, np.ndarray], plan: Any) -> Outputs:
    if "layout" not in stored:
        return Results(*(stored[name] for name in Results._fields)).of(plan)
    layout = json.loads(str(stored["layout"]))
    arrays = {
        (method, name): stored[f"array{k}"] for k, (method, name) in enumerate(layout["arrays"])
    }
    return Outputs(tuple(layout["names"]), arrays)


class Results(NamedTuple):
    """The arrays of format 1, whose first axis is the method."""

    estimates: np.ndarray
    se: np.ndarray
    status: np.ndarray

    def of(self, plan: Any) -> Outputs:
        arrays = {
            (method, name): array[k]
            for k, method in enumerate(plan.methods)
            for name, array in self._asdict().items()
        }
        return Outputs(plan.names, arrays)


class Collector:
    """Gathers ranges of replicates in any order. What a range lacks is NaN."""

    def __init__(self, reps: int, other_bytes: int = 0) -> None:
        self.outputs, self._reps, self._bytes = Outputs((), {}), reps, other_bytes

    def put(self, start: int, part: Outputs) -> None:
        arrays, rows = self.outputs.arrays, slice(start, start + part.count)
        if new := {key: a for key, a in part.arrays.items() if key not in arrays}:
            self._bytes += self._reps * sum(a[:1].nbytes for a in new.values())
            check_memory(
                self._bytes, f"reps={self._reps}", "; run ranges of replicates with first="
            )
            is_late, self.outputs = bool(arrays), Outputs(part.names, arrays)
            for key, a in new.items():
                shape = (self._reps, *a.shape[1:])
                arrays[key] = np.full(shape, np.nan) if is_late else np.empty(shape, a.dtype)
        for key, array in arrays.items():
            array[rows] = part.arrays.get(key, np.nan)


def joined(parts: Sequence[Outputs]) -> Outputs:
    whole, start = Collector(sum(part.count for part in parts)), 0
    for part in parts:
        whole.put(start, part)
        start += part.count
    return whole.outputs


def check_memory(size: float, cause: str, advice: str = "") -> None:
    if size > 1e7 and size > 0.9 * (limit := memory_limit()):
        raise ValueError(
            f"{cause} needs {size / 1e9:,.1f} GB of memory, "
            f"but this process may use {limit / 1e9:,.1f} GB{advice}"
        )
