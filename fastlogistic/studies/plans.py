"""What a study does in each replicate. The runner, the files and the summaries know no more."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from .experiment_plan import ExperimentPlan
from .fit_plan import FitPlan
from .regression_plan import RegressionPlan
from .results import Outputs, Results  # noqa: F401  (pickles of 0.1.0 name Results here)

_KINDS: dict[str, Any] = {
    "fits": FitPlan,
    "regression": RegressionPlan,
    "experiment": ExperimentPlan,
}


class Plan(Protocol):
    """A plan is small, picklable, and free of the seed."""

    @property
    def truth(self) -> Any: ...

    @property
    def level(self) -> float:
        """Of its confidence limits."""

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one thread a replicate takes."""

    @property
    def block(self) -> int:
        """Ranges of replicates are best cut at multiples of this."""

    @property
    def sample_bytes(self) -> int:
        """The memory that one replicate needs while it runs."""

    def run(self, seed: Any, first: int, count: int) -> Iterator[Outputs]:
        """These replicates in order, a piece at a time."""

    def data(self, seed: Any, rep: int) -> Any: ...

    def describe(self) -> tuple[dict[str, Any], np.ndarray]:
        """Settings that JSON can hold, and a matrix. The class's `from_settings` undoes this."""


def plan_from(settings: dict[str, Any], matrix: np.ndarray) -> Plan:
    fields = {name: tuple(v) if isinstance(v, list) else v for name, v in settings.items()}
    return _KINDS[str(fields.pop("kind"))].from_settings(fields, matrix)
