"""The replicates of `simulate_regression`."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._jit.lanes import WIDTH
from .._jit.threads import thread_count
from .._kernels.regression import small
from ..generators.seeds import uniforms
from ..regression.inputs import Data
from ..regression.many import VALUES_PER_THREAD
from ..regression.solving import is_large
from .analyses import Analysis
from .designs import AnyDesign, design_from, sampler_for
from .results import Outputs
from .validation import validation

#: Each takes the plan and the seed, and gives None or a function from a batch's coefficients to
#: further outputs.
FURTHER_OUTPUTS: tuple[Callable[[Any, Any], Any], ...] = (validation,)


@dataclass(frozen=True, eq=False)
class RegressionPlan:
    design: AnyDesign
    coef: tuple[float, ...]
    intercept: bool
    names: tuple[str, ...]
    methods: tuple[str, ...]
    #: What each of `methods` stands for, unless all are plain methods' names.
    analyses: tuple[Analysis, ...] = ()
    level: float = 0.95
    validate: int = 0

    block = 1

    @property
    def truth(self) -> np.ndarray:
        return np.array(self.coef)

    @functools.cached_property
    def cost(self) -> float:
        fits = (
            small.cost_of_fit(self._shape[0], procedure.model)
            * procedure.method.cost
            * (1 + 3 * procedure.size * (analysis.intervals == "profile"))
            for analysis, procedure in zip(self._analyses, self._procedures, strict=True)
        )
        return sum(fits) + 20 * self.validate * len(self.methods)

    @property
    def sample_bytes(self) -> int:
        return self._own_bytes + 8 * self.validate * (8 + self._shape[1])

    def run(self, seed: Any, first: int, count: int) -> Iterator[Outputs]:
        measures = list(filter(None, (measure(self, seed) for measure in FURTHER_OUTPUTS)))
        step = max(1, VALUES_PER_THREAD * 8 // self._own_bytes)
        if not is_large(self._shape[0], self._procedures[0].model, True):
            step = -(-step // WIDTH) * WIDTH * thread_count()
        draw = sampler_for(self.design, self.truth, min(step, count))
        for start in range(first, first + count, step):
            size = min(step, first + count - start)
            arrays: dict[tuple[str, str], np.ndarray] = {}
            X, Y = draw(uniforms(0, seed, start, 0), size)
            for method, analysis in zip(self.methods, self._analyses, strict=True):
                found = analysis._outputs(
                    Data(X, Y, reps=size), self.names, self.intercept, self.level
                )
                for measure in measures:
                    found |= measure(found["estimates"])
                arrays |= {(method, name): array for name, array in found.items()}
            yield Outputs(self.names, arrays)

    def data(self, seed: Any, rep: int) -> tuple[np.ndarray, np.ndarray]:
        X, Y = sampler_for(self.design, self.truth, 1)(uniforms(0, seed, rep, 0), 1)
        return (X.copy() if X.ndim == 2 else X[0]), Y[0].astype(np.int64)

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        """Settings at their defaults are left out, as format 1 leaves them out."""
        design, matrix = (
            (None, self.design) if isinstance(self.design, np.ndarray) else self.design._stored()
        )
        settings = {name: getattr(self, name) for name in ("coef", "intercept", "names", "methods")}
        settings |= {"analyses": list(map(asdict, self.analyses))} if self.analyses else {}
        for name in "level", "validate":
            if getattr(self, name) != getattr(RegressionPlan, name):
                settings[name] = getattr(self, name)
        return {"kind": "regression", "design": design, **settings}, matrix

    @classmethod
    def from_settings(cls, settings: dict[str, Any], matrix: np.ndarray) -> RegressionPlan:
        analyses = tuple(Analysis(**fields) for fields in settings.get("analyses", ()))
        settings |= {"design": design_from(settings["design"], matrix), "analyses": analyses}
        return cls(**settings)

    @property
    def _analyses(self) -> tuple[Analysis, ...]:
        return self.analyses or tuple(map(Analysis, self.methods))  # type: ignore[arg-type]

    @property
    def _procedures(self) -> list[Any]:
        return [analysis._procedure(self.names, self.intercept) for analysis in self._analyses]

    @property
    def _shape(self) -> tuple[int, ...]:
        return (
            self.design.shape
            if isinstance(self.design, np.ndarray)
            else (self.design.n, self.design.d)
        )

    @property
    def _own_bytes(self) -> int:
        """Of a replicate's sample. FLAC copies even a fixed X."""
        n, d = self._shape
        is_shared = isinstance(self.design, np.ndarray) and all(
            p.method.only_sweeps for p in self._procedures
        )
        return 8 * n * (2 if is_shared else 2 + d)
