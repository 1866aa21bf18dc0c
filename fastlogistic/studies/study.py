"""The result of a simulation study."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._support import checks
from .._support.files import PathLike
from .._support.frozen import read_only
from ..divergence import kl
from . import storage
from .measures import Performance, performance
from .plans import FitPlan, Results
from .storage import Identity


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every replicate's estimates, by method. `a + b` joins adjacent ranges of one study."""

    _identity: Identity
    #: Adjacent ranges. They are joined on first use, so that a long `sum` copies each only once.
    _ranges: tuple[Results, ...]

    @property
    def estimates(self) -> dict[str, np.ndarray]:
        """For each method, an array (reps, parameters) with NaN where a fit failed."""
        return self._by_method(self._results.estimates)

    @property
    def se(self) -> dict[str, np.ndarray]:
        """The standard errors of `estimates`."""
        return self._by_method(self._results.se)

    @property
    def status(self) -> dict[str, np.ndarray]:
        """For each method, the `Status` code of each replicate."""
        return self._by_method(self._results.status)

    @property
    def kl(self) -> dict[str, np.ndarray]:
        """For each method of a fit study, KL(true || fitted) of each replicate."""
        return self._by_method(self._divergences)

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that fitted each sample."""
        return self._identity.plan.methods

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters' names."""
        return self._identity.plan.names

    @property
    def truth(self) -> np.ndarray:
        """The parameters' true values."""
        return self._identity.plan.truth

    @property
    def seed(self) -> Any:
        """The int or SeedSequence that repeats this study."""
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

    def summary(self, level: float = 0.95, reference: str | None = None) -> Performance:
        """The performance measures of each method and parameter, as `performance` gives them."""
        options: dict[str, Any] = {"names": self.names, "level": level, "reference": reference}
        return performance(self.estimates, self.se, self.truth, status=self.status, **options)

    def save(self, path: PathLike) -> None:
        """Write one `.npz` file at exactly this path, atomically. `load_study` reads it."""
        storage.save(path, self._identity, self._results)

    def __add__(self, other: "Study") -> "Study":
        if not isinstance(other, Study):
            return NotImplemented
        a, b = sorted((self, other), key=lambda study: study.first)
        if len({study._identity._replace(first=0, reps=0).header() for study in (a, b)}) > 1:
            raise ValueError("only ranges of one study join, and these differ in settings or seed")
        if a.first + a.reps != b.first:
            raise ValueError(
                f"ranges must be adjacent, but one ends at replicate {a.first + a.reps - 1} "
                f"and the other starts at {b.first}"
            )
        return Study(a._identity._replace(reps=a.reps + b.reps), a._ranges + b._ranges)

    def __radd__(self, other: int) -> "Study":
        """Let `sum`, which starts from 0, join a list."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        failed = {method: int(np.count_nonzero(codes)) for method, codes in self.status.items()}
        return f"Study(names={self.names}, reps={self.reps}, first={self.first}, failed={failed})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.1.0 hold one range, as `_results`.
        ranges = state["_ranges"] if "_ranges" in state else (state["_results"],)
        self.__dict__.update(_identity=state["_identity"], _ranges=ranges)

    @property
    def _results(self) -> Results:
        if len(self._ranges) > 1:
            joined = (np.concatenate(arrays, axis=1) for arrays in zip(*self._ranges, strict=True))
            self.__dict__["_ranges"] = (Results(*joined),)
        return self._ranges[0]

    @functools.cached_property
    def _divergences(self) -> np.ndarray:
        if not isinstance(self._identity.plan, FitPlan):
            raise AttributeError("only a study from simulate_fits has kl")
        loc, scale = np.moveaxis(self._results.estimates, -1, 0)
        return kl(self._identity.plan, SimpleNamespace(loc=loc, scale=scale))

    def _by_method(self, array: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.methods, read_only(array), strict=True))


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
