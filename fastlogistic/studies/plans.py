"""What a study does in each replicate. A plan is small, picklable, and free of the seed."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from .._formulas.estimates import LOC, LOC_SE, NOTHING_HELD, SCALE, SCALE_SE, STATUS
from .._jit.threads import thread_count
from .._kernels.batch import cost_of_row, fit_rows
from .._kernels.designs import Columns, draw_samples
from .._kernels.regression import small
from .._kernels.sources import TILE
from ..fused import draws
from ..generators.seeds import uniforms
from ..regression import inputs, solving
from ..regression.estimation import estimate, procedure_for
from ..regression.prediction import linear_predictor
from ..sampling import sample
from .designs import BinaryDesign, NormalDesign

# Samples pass from the generator to the solver in pieces that stay in each core's cache.
_VALUES_PER_THREAD = 1 << 17
_DESIGNS = {design.__name__: design for design in (NormalDesign, BinaryDesign)}


class Results(NamedTuple):
    """Arrays whose axes are the method, the replicate and, but for `status`, the parameter."""

    estimates: np.ndarray
    se: np.ndarray
    status: np.ndarray

    @classmethod
    def empty(cls, plan: "Plan", reps: int) -> "Results":
        shape = (len(plan.methods), reps, len(plan.names))
        return cls(np.empty(shape), np.empty(shape), np.empty(shape[:2], np.int8))

    def rows(self, start: int, count: int) -> "Results":
        return Results(*(array[:, start : start + count] for array in self))

    def assign(self, other: "Results") -> None:
        for own, new in zip(self, other, strict=True):
            own[...] = new


@dataclass(frozen=True)
class FitPlan:
    n: int
    loc: float
    scale: float
    methods: tuple[str, ...]
    names = ("loc", "scale")

    @property
    def truth(self) -> np.ndarray:
        return np.array([self.loc, self.scale])

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one thread a replicate takes."""
        return sum(cost_of_row(method, None, self.n) for method in self.methods)

    @property
    def sample_bytes(self) -> int:
        return 16 * self.n * ("lmoments" in self.methods)

    def data(self, seed: Any, rep: int) -> np.ndarray:
        return sample(self.n, self.loc, self.scale, seed=seed, stream=rep)

    def run(self, seed: Any, first: int, out: Results) -> None:
        rows = draws(self.n, self.loc, self.scale, seed, first, 0)
        for k, method in enumerate(self.methods):
            found = fit_rows(method, out.status.shape[1:], rows, NOTHING_HELD)
            for j, (value, se) in enumerate([(LOC, LOC_SE), (SCALE, SCALE_SE)]):
                out.estimates[k, :, j], out.se[k, :, j] = found[value], found[se]
            out.status[k] = found[STATUS]

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        """Settings that JSON can hold, and the design matrix, empty if there is none."""
        return {"kind": "fits", **asdict(self)}, np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class RegressionPlan:
    design: Any
    coef: tuple[float, ...]
    intercept: bool
    names: tuple[str, ...]
    methods: tuple[str, ...]

    @property
    def truth(self) -> np.ndarray:
        return np.array(self.coef)

    @property
    def cost(self) -> float:
        return sum(
            small.cost_of_fit(self._n, self._procedure(method).model)
            * self._procedure(method).method.cost
            for method in self.methods
        )

    @property
    def sample_bytes(self) -> int:
        return 8 * self._n * (2 + self._random_columns)

    def data(self, seed: Any, rep: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = self._draw(seed, rep, self._baseline(), *self._room(1))
        return (drawn.X.copy() if self._is_fixed else drawn.X[0]), drawn.y[0].astype(np.int64)

    def run(self, seed: Any, first: int, out: Results) -> None:
        reps, baseline = out.status.shape[1], self._baseline()
        procedures = [self._procedure(method) for method in self.methods]
        step = max(1, _VALUES_PER_THREAD * 8 // self.sample_bytes)
        if not solving.is_large(self._n, procedures[0].model):
            step *= thread_count()
        # Allocated once: Dask's workers hand freed memory straight back, to fault in again.
        X, Y = self._room(min(step, reps))
        for start in range(0, reps, step):
            count = min(step, reps - start)
            data = self._draw(seed, first + start, baseline, X[:count], Y[:count])
            piece = out.rows(start, count)
            for k, procedure in enumerate(procedures):
                piece.estimates[k], piece.se[k], piece.status[k] = estimate(procedure, data, 0.0)[
                    :3
                ]

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        settings = {"kind": "regression", **self.__dict__, "design": None}
        if self._is_fixed:
            return settings, self.design
        settings["design"] = {"kind": type(self.design).__name__, **asdict(self.design)}
        return settings, np.empty((0, 0))

    @property
    def _is_fixed(self) -> bool:
        return isinstance(self.design, np.ndarray)

    @property
    def _n(self) -> int:
        return len(self.design) if self._is_fixed else self.design.n

    @property
    def _random_columns(self) -> int:
        return 0 if self._is_fixed else self.design.d

    def _procedure(self, method: str) -> Any:
        columns = len(self.coef) - self.intercept
        return procedure_for(method, columns, 0 if self.intercept else None, 0.0, None)

    def _baseline(self) -> np.ndarray:
        """Each row's log odds without the random columns."""
        if self._is_fixed:
            return linear_predictor(self.design, self.truth, self.names[self.intercept :])
        return np.full(self._n, self.coef[0] if self.intercept else 0.0)

    def _room(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        return np.empty((count, self._random_columns, self._n)), np.empty((count, self._n))

    def _draw(
        self, seed: Any, first: int, baseline: np.ndarray, X: np.ndarray, Y: np.ndarray
    ) -> inputs.Data:
        count, d, n = X.shape
        binary = isinstance(self.design, BinaryDesign)
        columns = Columns(binary, getattr(self.design, "p" if binary else "corr", 0.0))
        slopes = self.truth[int(self.intercept) :]
        tasks, cost = count * -(-n // TILE), min(n, TILE) * (1.0 + d)
        draw_samples.run(
            tasks, cost, (uniforms(0, seed, first, 0), n, d, columns, slopes, baseline, X, Y)
        )
        return inputs.Data(self.design if self._is_fixed else X.transpose(0, 2, 1), Y, reps=count)


Plan = FitPlan | RegressionPlan


def plan_from(settings: dict[str, Any], matrix: np.ndarray) -> Plan:
    """The inverse of a plan's `describe`."""
    fields: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in settings.items()
    }
    if fields.pop("kind") == "fits":
        return FitPlan(**fields)
    design = fields.pop("design")
    return RegressionPlan(_DESIGNS[design.pop("kind")](**design) if design else matrix, **fields)
