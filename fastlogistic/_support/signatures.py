# mypy: disable-error-code="overload-overlap"
"""Overloads that several public functions share: numbers give a number, and arrays an array.

Each decorator only tells type checkers which of them a function has.
"""

from collections.abc import Callable
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike

from .types import Floats, Number

type Out = np.ndarray | None
type _Decorator[Shape] = Callable[[Callable[..., Any]], Shape]


class OfX(Protocol):
    @overload
    def __call__(self, x: Number, loc: Number = 0, scale: Number = 1) -> float: ...
    @overload
    def __call__(
        self, x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None
    ) -> Floats: ...


class OfQ(Protocol):
    @overload
    def __call__(self, q: Number, loc: Number = 0, scale: Number = 1) -> float: ...
    @overload
    def __call__(
        self, q: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None
    ) -> Floats: ...


class MethodOfX(Protocol):
    @overload
    def __call__(self, x: Number) -> float: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: Out = None) -> Floats: ...


class MethodOfQ(Protocol):
    @overload
    def __call__(self, q: Number) -> float: ...
    @overload
    def __call__(self, q: ArrayLike, *, out: Out = None) -> Floats: ...


def _same(function: Any) -> Any:
    return function


of_x: _Decorator[OfX] = _same
of_q: _Decorator[OfQ] = _same
method_of_x: _Decorator[MethodOfX] = _same
method_of_q: _Decorator[MethodOfQ] = _same
