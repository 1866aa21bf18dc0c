"""How each sample of a regression study is analysed."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._support.types import Names
from ..regression.estimation import Covariance, Procedure, checked_l2, estimate, procedure_for
from ..regression.inputs import Data
from ..regression.many import Intervals, checked_intervals, with_profile
from ..regression.methods import MethodName


@dataclass(frozen=True)
class Analysis:
    """A way to fit each sample, which need not be the model that made it.

    Parameters
    ----------
    method, l2, cov
        As for `regress`.
    terms : str or list of str, optional
        The columns to fit, besides any intercept. By default all.
    intervals : {"wald", "profile"}
        As for `regress_many`.

    Examples
    --------
    >>> fl.Analysis("firth", terms="x1")
    Analysis(method='firth', terms=('x1',), l2=0.0, cov=None, intervals='wald')
    """

    method: MethodName = "mle"
    _: KW_ONLY
    terms: Names | None = None
    l2: float = 0.0
    cov: Covariance | None = None
    intervals: Intervals = "wald"

    def __post_init__(self) -> None:
        terms: Any = self.terms
        if terms is not None:
            terms = tuple(terms) if np.iterable(terms) and not isinstance(terms, str) else (terms,)
            if not all(isinstance(term, str) for term in terms):
                raise TypeError(f"terms must be names, but got {self.terms!r}")
        self.__dict__.update(terms=terms, l2=checked_l2(self.l2))
        procedure_for(self.method, 1, 0, self.l2, self.cov)
        checked_intervals(self.intervals)

    def _places(self, names: tuple[str, ...], intercept: bool) -> list[int]:
        """Of the coefficients that it fits. A factor's name means all its dummies."""
        places = set(range(len(names) if self.terms is None else intercept))
        for term in self.terms or ():
            own = [j for j, name in enumerate(names) if name == term or name.startswith(f"{term}[")]
            if not own:
                known = ", ".join(map(repr, names[:20]))
                raise ValueError(f"terms must name columns among {known}, but has {term!r}")
            places.update(own)
        return sorted(places)

    def _procedure(self, names: tuple[str, ...], intercept: bool) -> Procedure:
        columns = len(self._places(names, intercept)) - intercept
        return procedure_for(self.method, columns, 0 if intercept else None, self.l2, self.cov)

    def _outputs(
        self, data: Data, names: tuple[str, ...], intercept: bool, level: float
    ) -> dict[str, np.ndarray]:
        places = self._places(names, intercept)
        is_whole = len(places) == len(names)
        data = data if is_whole else data.with_columns([j - intercept for j in places[intercept:]])
        found, outputs = estimate(self._procedure(names, intercept), data, self.l2), {}
        if self.intervals == "profile":
            found, profile = with_profile(found, level)
            outputs = dict(zip(("lower", "upper", "pvalues"), profile, strict=True))
        outputs = {"estimates": found.coef, "se": found.se} | outputs
        for name, own in () if is_whole else outputs.items():
            outputs[name] = np.full((len(own), len(names)), np.nan)
            outputs[name][:, places] = own
        return outputs | {"status": found.status.astype(np.int8)}
