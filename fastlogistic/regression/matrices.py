"""From X as users hold it to a matrix, and the names of its columns."""

from collections import Counter
from typing import Any

import numpy as np

from .. import _checks

_FLOAT_FRAMES = {_checks.DOUBLE}, {_checks.SINGLE}


def named_matrix(X: Any) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """X as a matrix, and its columns' names if it has any."""
    names = None
    if type(X) is not np.ndarray:
        _refuse_categories("X", X)
    if hasattr(X, "columns"):
        names = names_of(X)
        if len(set(names)) < len(names):
            raise ValueError(f"X has several columns named {Counter(names).most_common()[0][0]!r}")
        X = _from_frame(X, names)
    elif isinstance(getattr(X, "name", None), str) and X.name and np.ndim(X) == 1:
        names = (X.name,)
    X = _checks.real_array("X", X)
    if X.ndim == 1:
        return X[:, None], names
    if X.ndim != 2:
        raise ValueError(f"X must be a vector or a matrix, but has shape {X.shape}")
    return X, names


def names_of(frame: Any) -> tuple[str, ...]:
    labels = frame.columns
    return tuple(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))


def plain_values(frame: Any) -> np.ndarray | None:
    """The matrix in a frame whose columns need no closer look, and otherwise None."""
    if hasattr(blocks := getattr(frame, "_mgr", frame), "get_dtypes"):
        # pandas' own `dtypes` takes as long as predicting 10,000 rows does.
        dtypes = set(blocks.get_dtypes().tolist())
        if dtypes in _FLOAT_FRAMES:
            return _checks.real_array("X", frame.values)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            return frame.to_numpy(np.float64)
    # Other libraries' frames come here.
    elif {str(dtype).lower() for dtype in set(frame.dtypes)} in ({"float64"}, {"float32"}):
        return _checks.real_array("X", frame)
    return None


def _from_frame(frame: Any, names: tuple[str, ...]) -> np.ndarray:
    if (values := plain_values(frame)) is not None:
        return values
    X = np.empty((len(frame), len(names)), order="F")
    for j, label in enumerate(frame.columns):
        name, column = f"column {names[j]!r} of X", frame[label]
        X[:, j] = _checks.real_array(name, column)
        _refuse_categories(name, column)
    return X


def _refuse_categories(name: str, column: Any) -> None:
    if hasattr(type(column), "cat") and getattr(column.dtype, "name", None) == "category":
        raise TypeError(f"{name} is categorical; make dummy columns, or convert it to numbers")


def for_prediction(X: Any, names: tuple[str, ...], by_name: bool) -> np.ndarray:
    """New rows, with a frame's columns matched by name if the fit's had names."""
    if hasattr(X, "columns"):
        if by_name and (given := names_of(X)) != names:
            X = _selected(X, given, names)
        elif getattr(X.columns, "is_unique", True) and (values := plain_values(X)) is not None:
            X = values
    X, own = named_matrix(np.atleast_1d(X) if type(X) is not np.ndarray and np.isscalar(X) else X)
    if by_name and own and len(own) == len(names) and own != names:
        raise ValueError(f"X is named {own[0]!r}, but the fit's column is {names[0]!r}")
    if X.shape[1] != len(names):
        hint = "; write a single row as [[...]]" if X.shape == (len(names), 1) else ""
        raise ValueError(f"X has {X.shape[1]} columns, but the fit has {len(names)}{hint}")
    return X


def _selected(frame: Any, given: tuple[str, ...], names: tuple[str, ...]) -> Any:
    """The wanted columns of a frame whose own are `given`: a plain matrix where that is quicker."""
    places = {name: j for j, name in enumerate(given)}
    if absent := [name for name in names if name not in places]:
        raise ValueError(f"X lacks the columns {', '.join(map(repr, absent))}")
    order = [places[name] for name in names]
    if len(given) == len(names) and (values := plain_values(frame)) is not None:
        return values[:, order]
    labels = list(frame.columns)
    return frame[[labels[j] for j in order]]
