"""The types of public arguments and results."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Doubles = NDArray[np.float64]
type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.int64]
type Number = float | np.floating[Any] | np.integer[Any]
type Names = str | Sequence[str]


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...


type MatrixLike = ArrayLike | Frame


class LocAndScale(Protocol):
    @property
    def loc(self) -> Any: ...
    @property
    def scale(self) -> Any: ...


class HasLogpdf(Protocol):
    def logpdf(self, x: Any, /) -> Any: ...
