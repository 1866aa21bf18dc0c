"""The replicates of `simulate_fits`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._formulas.estimates import LOC, LOC_SE, NOTHING_HELD, STATUS
from .._jit.threads import thread_count
from .._kernels.batch import cost_of_row, fit_rows
from ..fused import draws
from ..sampling import sample
from .results import Outputs


@dataclass(frozen=True)
class FitPlan:
    n: int
    loc: float
    scale: float
    methods: tuple[str, ...]

    names, level, block = ("loc", "scale"), 0.95, 1

    @property
    def truth(self) -> np.ndarray:
        return np.array([self.loc, self.scale])

    @property
    def cost(self) -> float:
        return sum(cost_of_row(method, None, self.n) for method in self.methods)

    @property
    def sample_bytes(self) -> int:
        return 16 * self.n * ("lmoments" in self.methods)

    def run(self, seed: Any, first: int, count: int) -> Iterator[Outputs]:
        step = thread_count() << 13  # whose records stay in the cache
        for start in range(first, first + count, step):
            rows, arrays = draws(self.n, self.loc, self.scale, seed, start, 0), {}
            for method in self.methods:
                found = fit_rows(method, (min(step, first + count - start),), rows, NOTHING_HELD)
                arrays[method, "estimates"] = found[LOC:][:2].T
                arrays[method, "se"] = found[LOC_SE:][:2].T
                arrays[method, "status"] = found[STATUS].astype(np.int8)
            yield Outputs(self.names, arrays)

    def data(self, seed: Any, rep: int) -> np.ndarray:
        return sample(self.n, self.loc, self.scale, seed=seed, stream=rep)

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        return {"kind": "fits", **asdict(self)}, np.empty((0, 0))

    @classmethod
    def from_settings(cls, settings: dict[str, Any], _: np.ndarray) -> FitPlan:
        return cls(**settings)
