"""The cells of a grid, each with a key that depends on its factors' values alone."""

import hashlib
import itertools
import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import frames
from ..table import Table
from .designs import Design

type Cell = dict[str, Any]
_RESERVED = "reps", "seed", "progress"


def cells_of(factors: Any) -> dict[str, Cell]:
    """By key, from a product of levels or a table of scenarios."""
    if isinstance(factors, Mapping):
        levels = [_levels(name, own) for name, own in factors.items()]
        rows = (
            zip(*levels, strict=True) if isinstance(factors, Table) else itertools.product(*levels)
        )
        cells = [dict(zip(factors, row, strict=True)) for row in rows]
    elif (frame := frames.as_frame("factors", factors)) is not None:
        cells = frame.rows(named=True)
    else:
        cells = list(factors) if np.iterable(factors) else [factors]
    if not all(isinstance(cell, Mapping) for cell in cells):
        kinds = "a dict from name to levels, a data frame or a list of dicts"
        raise TypeError(f"factors must be {kinds}, not {type(factors).__name__}")
    if not (cells and cells[0]) or any(cell.keys() != cells[0].keys() for cell in cells):
        raise ValueError("factors must give at least one cell, and the same names for every cell")
    for name in cells[0]:
        if not isinstance(name, str) or name in _RESERVED:
            raise ValueError(f"a factor's name must be text other than {_RESERVED}, not {name!r}")
    by_key: dict[str, Cell] = {}
    for cell in cells:
        if by_key.setdefault(key_of(cell), cell) is not cell:
            raise ValueError(f"factors has the cell {shown(cell)} twice")
    return by_key


def key_of(cell: Cell) -> str:
    return json.dumps(
        {name: _canonical(name, value) for name, value in cell.items()}, sort_keys=True
    )


def shown(cell: Cell) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in cell.items())


def _levels(name: Any, given: Any) -> list[Any]:
    if isinstance(given, str) or not np.iterable(given):
        raise TypeError(f"factor {name!r} must have a list of levels, but has {given!r}")
    return [level.item() if isinstance(level, np.generic) else level for level in given]


def _canonical(name: str, value: Any) -> Any:
    """50, 50.0 and NumPy's 50 are one level, and so are 0.3 and 0.1 + 0.2."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if float(value).is_integer() else _rounded(float(value))  # type: ignore[call-overload]
    if isinstance(value, list | tuple):
        return [_canonical(name, item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _canonical(name, item) for key, item in value.items()}
    if isinstance(value, Design) and not value._margins:
        return {
            "object": repr(value),
            "rows": hashlib.sha256(value._table.astype("<f8").tobytes()).hexdigest(),
        }
    if isinstance(value, set | frozenset) or re.search(r" at 0x|\.\.\.|\n", repr(value)):
        raise TypeError(
            f"a level of {name!r} is a {type(value).__name__}, which gives no lasting seed; "
            "make the level a name, and look the object up in the scenario"
        )
    return {"object": repr(value)}


def _rounded(value: float) -> float:
    value = float(f"{value:.14g}")
    return int(value) if value.is_integer() else value
