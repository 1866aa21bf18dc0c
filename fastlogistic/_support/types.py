"""The types of public arguments and results."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.int64]
Number: TypeAlias = float | np.floating[Any] | np.integer[Any]
Names: TypeAlias = str | Sequence[str]
#: What a result holds: numbers, or arrays for a batch.
Value = TypeVar("Value", float, Doubles)


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...


MatrixLike: TypeAlias = ArrayLike | Frame


class LocAndScale(Protocol):
    @property
    def loc(self) -> Any: ...
    @property
    def scale(self) -> Any: ...


class HasLogpdf(Protocol):
    def logpdf(self, x: Any, /) -> Any: ...
