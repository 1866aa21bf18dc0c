"""Checks that pandas and xarray objects are not paired against their labels."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

_UNLABELLED = frozenset((np.ndarray, float, int, type(None)))


def same_rows(**columns: Any) -> None:
    """Refuse pandas or xarray objects whose rows would be paired against their labels."""
    labelled = {
        name: along(c, 0)
        for name, c in columns.items()
        if c is not None and type(c) is not np.ndarray
    }
    if len(labelled) > 1:
        same_indexes(**labelled)


def same_labels(operands: dict[str, Any]) -> None:
    """As `same_rows`, for every axis of operands that broadcast."""
    if _UNLABELLED.issuperset(map(type, operands.values())):
        return
    labelled = {
        name: value
        for name, value in operands.items()
        if hasattr(type(value), "iloc") or hasattr(type(value), "indexes")
    }
    for axis in range(-max(v.ndim for v in labelled.values()), 0) if len(labelled) > 1 else ():
        long = {name: v for name, v in labelled.items() if v.ndim >= -axis}
        dimensions = {name: v.dims[axis] for name, v in long.items() if hasattr(type(v), "indexes")}
        if len(set(dimensions.values())) > 1:
            raise ValueError(
                f"the dimensions of {' and '.join(dimensions)} disagree; "
                "broadcast them with xarray, or pass arrays to pair values by position"
            )
        same_indexes(**{name: along(v, v.ndim + axis) for name, v in long.items()})


def refuse_pooling(name: str, data: Any, advice: str = "") -> None:
    """A frame's columns are different variables, which one estimate would mix."""
    columns = getattr(data, "columns", ())
    if len(columns) > 1:
        raise ValueError(
            f"{name} is a frame of {len(columns)} columns; "
            f"say which one is meant, {advice}or pass an array to pool them"
        )


def same_indexes(**indexes: Any) -> None:
    labelled = [(name, index) for name, index in indexes.items() if index is not None]
    for (first, a), (name, b) in itertools.combinations(labelled, 2):
        if len(a) == len(b) and not a.equals(b):
            raise ValueError(
                f"the indexes of {first} and {name} disagree; "
                "align them, or pass arrays to pair values by position"
            )


def along(array: Any, axis: int) -> Any:
    """The index along an axis of a pandas or xarray object, or None."""
    if axis >= getattr(array, "ndim", 0):
        return None
    if hasattr(type(array), "iloc"):
        return array.axes[axis]
    return array.indexes.get(array.dims[axis]) if hasattr(type(array), "indexes") else None


def along_rows(vectors: Any) -> Any:
    """The index over observations of a vector, a single column, or a row for each fit."""
    shape: Any = getattr(vectors, "shape", ())
    return along(vectors, int(len(shape) == 2 and shape[1] > 1))


def in_order(name: str, values: Any, names: Sequence[str]) -> None:
    """Refuse a Series that has one of `names` in another position than `names` has it."""
    index = along(values, 0)
    for position, label in enumerate(() if index is None else index):
        if isinstance(label, str) and label in names and names.index(label) != position:
            raise ValueError(f"{name} must be in the order {list(names)}, but has {list(index)}")
