"""Data frames and their columns, of any library that narwhals knows."""

from collections import Counter
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from . import arrays

_NO_FRAMES = np.ndarray, list, tuple, range, float, int


def as_frame(name: str, data: Any) -> Any:
    """A narwhals frame of a frame or a column, and None for anything else."""
    if isinstance(data, _NO_FRAMES):
        return None
    # formulaic wraps its matrices.
    data = getattr(data, "__wrapped__", data)
    try:
        found = nw.from_native(data, pass_through=True, allow_series=True)
    except nw.exceptions.DuplicateError:
        repeated = Counter(getattr(data, "column_names", data.columns)).most_common()[0][0]
        raise ValueError(f"{name} has several columns named {repeated!r}") from None
    if isinstance(found, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    if isinstance(found, nw.Series):
        return found.alias(str(found.name)).to_frame()
    return found if isinstance(found, nw.DataFrame) else None


def is_series(data: Any) -> bool:
    return nw.dependencies.is_into_series(data)


def is_anonymous(data: Any) -> bool:
    name = getattr(data, "name", None)
    return is_series(data) and not (isinstance(name, str) and name)


def names_of(frame: Any) -> tuple[str, ...]:
    names = tuple(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise ValueError(f"X has several columns named {Counter(names).most_common()[0][0]!r}")
    return names


def plain_values(frame: Any, places: list[int]) -> np.ndarray | None:
    """These columns, if they are floats of one type. That needs no copy if they lie together."""
    dtypes = frame.schema.dtypes()
    if not places or {dtypes[j] for j in places} not in ({nw.Float64}, {nw.Float32}):
        return None
    if places != list(range(len(dtypes))):
        is_run = places == list(range(places[0], places[-1] + 1))
        frame = frame[:, places[0] : places[-1] + 1] if is_run else frame[:, places]
    return arrays.real_array("X", frame.to_numpy())


def numbers_in(name: str, column: Any) -> np.ndarray:
    if is_categorical(column):
        raise TypeError(f"{name} is categorical, but the fit's held numbers")
    return arrays.real_array(name, column.to_numpy())


def is_categorical(column: Any) -> bool:
    return column.dtype in (nw.Categorical, nw.Enum)


def is_text(column: Any) -> bool:
    if column.dtype not in (nw.String, nw.Object):
        return False
    # pandas keeps anything in a column of objects, and narwhals guesses from its first values.
    return any(isinstance(value, str) for value in column.drop_nulls().unique().to_list())


def coded(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Each row's place among the levels that occur, or -1 if it is missing, and those levels.

    Levels are in their declared order if there is one, and otherwise sorted.
    """
    present = column.drop_nulls().unique().to_list()
    declared = getattr(column.dtype, "categories", None)
    if declared is None and is_categorical(column) and not column.implementation.is_polars():
        declared = column.cat.get_categories().to_list()
    if declared is None:
        levels = sorted(present, key=lambda level: (isinstance(level, str), level))
    else:
        levels = list(filter(set(present).__contains__, dict.fromkeys(declared)))
    places = {level: k for k, level in enumerate(levels)}
    return np.array([places.get(value, -1) for value in column.to_list()], np.intp), levels


def cluster_codes(groups: Any, n: int) -> np.ndarray:
    """Number each row's group, from 0 and without gaps."""
    frame = as_frame("groups", groups)
    if frame is not None and len(frame.columns) == 1 and not frame.schema.dtypes()[0].is_numeric():
        labels = coded(next(frame.iter_columns()))[0]
        missing = labels < 0
    else:
        labels = np.asarray(groups if frame is None else frame.to_numpy())
        labels = (
            np.array(groups, object)
            if labels.dtype.kind == "U" and isinstance(groups, list)
            else labels
        )
        labels = labels[:, 0] if labels.shape == (n, 1) else labels
        missing = (labels != labels) | (np.equal(labels, None) if labels.dtype == object else False)  # type: ignore[call-overload]
        missing |= np.ma.getmaskarray(groups).reshape(labels.shape) if np.ma.isMA(groups) else False
    if labels.shape != (n,):
        raise ValueError(
            f"groups must have a label for each of the {n} rows, but has shape {labels.shape}"
        )
    if missing.any():
        raise ValueError(f"groups has a missing value in row {missing.argmax()}")
    if labels.dtype.kind in "iu" and n and 0 <= labels.min() <= labels.max() < 4 * n:
        occurs = np.bincount(labels.astype(np.intp, copy=False)) > 0  # needs no sort
        return (np.cumsum(occurs) - 1)[labels]
    comparable = labels.astype(str) if labels.dtype == object else labels
    return np.unique(comparable, return_inverse=True)[1]
