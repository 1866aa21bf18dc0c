"""What a method of estimation is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inputs import Data
from ..solving import Problem


@dataclass(frozen=True)
class Method:
    """Its functions take one fit or a batch alike."""

    name: str
    #: For summaries: what it is called, and where its standard errors come from.
    title: str
    errors: str
    #: From the plain problem, with the user's `l2`, to the one whose minimum is the estimate. That
    #: may have more rows and, after the user's, more coefficients.
    penalty: Callable[[Problem], Problem]
    #: From the data and the coefficients at that minimum to the final ones.
    refit: Callable[[Data, np.ndarray], np.ndarray] | None = None
    takes_l2: bool = False
    needs_intercept: bool = False
    #: Whether it only sweeps the rows, so that they may lie on a cluster.
    only_sweeps: bool = False
    #: About how many plain fits it takes.
    cost: float = 1.0

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def _named(name: str) -> Method:
    from . import METHODS

    return METHODS[name]
