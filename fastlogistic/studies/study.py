"""The result of a simulation study."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support import checks
from .._support.files import PathLike
from .._support.frozen import read_only
from .._support.normal import wald_limits, wald_pvalues
from .._support.types import Doubles
from ..divergence import kl
from ..table import Table
from . import storage
from .designs import AnyDesign
from .experiment_plan import BY_PARAMETER, ExperimentPlan
from .fit_plan import FitPlan
from .results import Outputs, joined
from .storage import Identity, as_text
from .summaries import Failures, Performance, check_consistent, described, summarised


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every replicate's results, by method. `a + b` joins adjacent ranges of one study."""

    _identity: Identity
    #: Adjacent ranges. They are joined on first use, so that a long `sum` copies each only once.
    _ranges: tuple[Outputs, ...]

    @property
    def estimates(self) -> dict[str, Doubles]:
        """For each method, an array (reps, parameters) with NaN where a fit failed."""
        return self._named("estimates")

    @property
    def se(self) -> dict[str, Doubles]:
        """The standard errors of `estimates`."""
        return self._named("se")

    @property
    def status(self) -> dict[str, NDArray[np.int8]]:
        """For each method, the `Status` code of each replicate."""
        return self._named("status")

    @property
    def outputs(self) -> dict[str, dict[str, Doubles]]:
        """For each method, `estimates`, `se`, `lower`, `upper`, `pvalues` and any other arrays."""
        return {method: dict(own) for method, own in self._with_wald.items()}

    @property
    def kl(self) -> dict[str, Doubles]:
        """For each method of a fit study, KL(true || fitted) of each replicate."""
        return dict(self._divergences)

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that fitted each sample."""
        return tuple(dict.fromkeys(method for method, _ in self._ranges[0].arrays))

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters' names."""
        return self._ranges[0].names

    @property
    def truth(self) -> Doubles:
        """The parameters' true values, NaN where an experiment was given none."""
        truth = self._identity.plan.truth
        if isinstance(truth, dict):
            return np.array([truth.get(name, np.nan) for name in self.names])
        return np.full(len(self.names), np.nan if truth is None else truth, float)

    @property
    def design(self) -> AnyDesign | None:
        """That of a regression study."""
        return getattr(self._identity.plan, "design", None)

    @property
    def seed(self) -> Any:
        """The seed that repeats this study."""
        return self._identity.seed

    @property
    def first(self) -> int:
        """The number of the replicate in row 0."""
        return self._identity.first

    @property
    def reps(self) -> int:
        """How many replicates there are."""
        return self._identity.reps

    def data(self, rep: int) -> Any:
        """Draw replicate number `rep` again: its values, or (X, y) for a regression."""
        rep = checks.whole("rep", rep, least=self.first, most=self.first + self.reps - 1)
        return self._identity.plan.data(self.seed, rep)

    def summary(
        self,
        level: float | None = None,
        reference: str | None = None,
        *,
        failures: Failures = "drop",
    ) -> Performance:
        """The performance measures of each method and parameter, as `performance` gives them.

        `level` is by default the study's, and cannot differ from that of its profile limits.
        """
        plan = self._identity.plan
        found = {
            name: {
                m: a.reshape(self.reps, -1)
                for m, a in self._named(name).items()
                if m in self.estimates
            }
            for name in (*BY_PARAMETER, "status")
        }
        if not found["estimates"]:
            raise ValueError("no method gave estimates; describe() shows the other outputs")
        level = plan.level if level is None else checks.level(level)
        if isinstance(plan, ExperimentPlan):
            check_consistent(found)
        elif level != plan.level and found["lower"]:
            raise ValueError(f"level must be {plan.level}, at which the profile limits were found")
        has_own = isinstance(plan, ExperimentPlan) and bool(found["lower"])
        return summarised(found, self.names, self.truth, level, reference, failures, has_own)

    def describe(self) -> Table:
        """Each output's mean with its Monte Carlo error, standard deviation and quantiles."""
        return described(self._with_wald, self.names, BY_PARAMETER)

    def save(self, path: PathLike) -> None:
        """Write one `.npz` file at exactly this path, atomically. `load_study` reads it."""
        storage.save(path, self._identity, self._outputs)

    def __add__(self, other: Study) -> Study:
        if not isinstance(other, Study):
            return NotImplemented
        a, b = sorted((self, other), key=lambda study: study.first)
        headers = {as_text(study._identity._replace(first=0, reps=0).header()) for study in (a, b)}
        if len(headers) > 1 or (a.names, a.methods) != (b.names, b.methods):
            raise ValueError("only ranges of one study join, and these differ in settings or seed")
        if a.first + a.reps != b.first:
            raise ValueError(
                f"ranges must be adjacent, but one ends at replicate {a.first + a.reps - 1} "
                f"and the other starts at {b.first}"
            )
        return Study(a._identity._replace(reps=a.reps + b.reps), a._ranges + b._ranges)

    def __radd__(self, other: int) -> Study:
        """Let `sum`, which starts from 0, join a list."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        failed = {method: int(np.count_nonzero(codes)) for method, codes in self.status.items()}
        design = (
            f"<fixed, {len(self.design)} rows>"
            if isinstance(self.design, np.ndarray)
            else self.design
        )
        shown = f"design={design}, " if design else ""
        rows = f"reps={self.reps}, first={self.first}"
        return f"Study({shown}names={self.names}, {rows}, failed={failed})"

    def __getstate__(self) -> dict[str, Any]:
        return {"_identity": self._identity, "_ranges": self._ranges}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_results" in state:  # a pickle of 0.1.0
            state["_ranges"] = (state["_results"].of(state["_identity"].plan),)
        self.__dict__.update(_identity=state["_identity"], _ranges=state["_ranges"])

    @property
    def _outputs(self) -> Outputs:
        if len(self._ranges) > 1:
            self.__dict__["_ranges"] = (joined(self._ranges),)
        return self._ranges[0]

    @functools.cached_property
    def _with_wald(self) -> dict[str, dict[str, np.ndarray]]:
        outputs: dict[str, dict[str, np.ndarray]] = {method: {} for method in self.methods}
        for (method, name), array in self._outputs.arrays.items():
            if name != "status":
                outputs[method][name] = read_only(array)
        for own in outputs.values():
            if "estimates" in own and "se" in own and "lower" not in own:
                limits = wald_limits(own["estimates"], own["se"], self._identity.plan.level)
                own["lower"], own["upper"] = map(read_only, limits)
                if "pvalues" not in own:
                    own["pvalues"] = read_only(wald_pvalues(own["estimates"], own["se"]))
        return outputs

    @functools.cached_property
    def _divergences(self) -> dict[str, np.ndarray]:
        if not isinstance(plan := self._identity.plan, FitPlan):
            raise AttributeError("only a study from simulate_fits has kl")
        fitted = {m: SimpleNamespace(loc=a[:, 0], scale=a[:, 1]) for m, a in self.estimates.items()}
        return {method: read_only(kl(plan, q)) for method, q in fitted.items()}

    def _named(self, name: str) -> dict[str, np.ndarray]:
        return {method: read_only(array) for method, array in self._outputs.named(name).items()}


def load_study(path: PathLike) -> Study:
    """Read a study that `Study.save` wrote. A damaged file raises `ValueError`.

    Examples
    --------
    >>> fl.simulate_fits(n=10, reps=100, seed=1).save("study.npz")
    >>> fl.load_study("study.npz").reps
    100
    """
    identity, results = storage.load(path)
    return Study(identity, (results,))
