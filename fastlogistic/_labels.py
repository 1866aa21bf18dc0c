"""Checks that pandas and xarray objects are not paired against their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def same_rows(**columns: Any) -> None:
    """Refuse pandas or xarray objects whose rows would be paired against their labels."""
    labelled = {
        name: along(c, 0)
        for name, c in columns.items()
        if c is not None and type(c) is not np.ndarray
    }
    if len(labelled) > 1:
        same_indexes(**labelled)


def same_indexes(**indexes: Any) -> None:
    labelled = [(name, index) for name, index in indexes.items() if index is not None]
    for name, index in labelled[1:]:
        if len(index) == len(labelled[0][1]) and not index.equals(labelled[0][1]):
            raise ValueError(
                f"the indexes of {labelled[0][0]} and {name} disagree; "
                "align them, or pass arrays to pair values by position"
            )


def along(array: Any, axis: int) -> Any:
    """The index along an axis of a pandas or xarray object, or None."""
    if axis >= getattr(array, "ndim", 0):
        return None
    if hasattr(type(array), "iloc"):
        return array.axes[axis]
    return array.indexes.get(array.dims[axis]) if hasattr(type(array), "indexes") else None


def in_order(name: str, values: Any, names: Sequence[str]) -> None:
    """Refuse a Series that has one of `names` in another position than `names` has it."""
    index = along(values, 0)
    for position, label in enumerate(() if index is None else index):
        if isinstance(label, str) and label in names and names.index(label) != position:
            raise ValueError(f"{name} must be in the order {list(names)}, but has {list(index)}")
