"""Compiling a user's function, with the values that its globals and closure have now.

Numba freezes those when it compiles. So the function is first described, with all that it refers
to, and a description that was seen before finds its compiled code again.
"""

import hashlib
import types
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numba
import numpy as np

from .compile import require_jit
from .internals.calls import is_known_to_numba

#: As NumPy does, 1 / 0 gives infinity. An index out of range raises.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "boundscheck": True, "nogil": True}


class Snapshot:
    """Snapshots are equal if they compile to the same code."""

    def __init__(self, function: Any) -> None:
        self._function, self._description = function, _describe(function, (), {})

    def __hash__(self) -> int:
        return hash(self._description)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._description == other._description

    def compiled(self, substitutes: Mapping[Any, Any]) -> Any:
        """A copy that compiled code can call, in which some functions stand for others."""
        require_jit()
        return _copy(self._function, (), {id(old): new for old, new in substitutes.items()})


def _source_of(value: Any) -> Any:
    """The Python function that is ours to compile, or None."""
    if numba.extending.is_jitted(value):
        return value.py_func
    is_plain = isinstance(value, types.FunctionType) and not is_known_to_numba(value)
    return value if is_plain else None


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _members(space: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: _imported(space[name]) for name in names if name in space}


def _imported(value: Any) -> Any:
    """Numba does not resolve what `lazy import` binds."""
    return value.resolve() if isinstance(value, types.LazyImportType) else value


def _describe(value: Any, names: tuple[str, ...], seen: dict[Any, Any]) -> Any:
    """`names` are those in the code that refers to the value."""
    if isinstance(value, tuple):
        return type(value), *(_describe(item, names, seen) for item in value)
    if isinstance(value, np.ndarray | np.void):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, int | float | complex | str | np.generic):
        return type(value), repr(value)
    function = _source_of(value)
    if not (function or isinstance(value, types.ModuleType)):
        return value if isinstance(value, Hashable) else id(value)
    if (place := function or (value, names)) in seen:
        return seen[place]
    seen[place] = len(seen)
    if not function:
        return value, _describe(tuple(_members(vars(value), names).items()), names, seen)
    names, cells = tuple(_names_in(function.__code__)), function.__closure__ or ()
    known = function.__defaults__, *_members(function.__globals__, names).items()
    return function.__code__, _describe((*known, *(c.cell_contents for c in cells)), names, seen)


def _copy(value: Any, names: tuple[str, ...], done: dict[Any, Any]) -> Any:
    if id(value) in done:
        return done[id(value)]
    if isinstance(value, np.ndarray):
        return value.copy()  # Numba keeps only the address of a large one
    if isinstance(value, types.ModuleType):
        if (value, names) not in done:
            module = done[value, names] = types.ModuleType(value.__name__)
            vars(module).update(
                _copies(vars(value), names, done), __getattr__=partial(getattr, value)
            )
        return done[value, names]
    if not (function := _source_of(value)):
        return value
    names, cells = tuple(_names_in(function.__code__)), function.__closure__ or ()
    space, closure = {"__name__": function.__module__}, tuple(types.CellType() for _ in cells)
    twin = types.FunctionType(function.__code__, space, None, function.__defaults__, closure)
    compiled = done[id(value)] = numba.njit(twin, forceinline=True, **OPTIONS)
    space.update(_copies(function.__globals__, names, done))
    for own, cell in zip(closure, cells, strict=True):
        own.cell_contents = _copy(cell.cell_contents, names, done)
    return compiled


def _copies(space: dict[str, Any], names: tuple[str, ...], done: dict[Any, Any]) -> dict[str, Any]:
    return {name: _copy(value, names, done) for name, value in _members(space, names).items()}
