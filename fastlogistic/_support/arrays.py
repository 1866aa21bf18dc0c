"""From data as users hold it to arrays that kernels can read."""

import math
from typing import Any

import numpy as np

DOUBLE, SINGLE = np.dtype(np.float64), np.dtype(np.float32)
FLOATS = frozenset((DOUBLE, SINGLE))
_PLAIN = {float, int, bool, np.float64}
_KINDS = {"U": "text", "S": "text", "T": "text", "c": "complex numbers"}


def real_array(name: str, value: Any, few: int = 1 << 16) -> np.ndarray:
    """Return `value` as an array that kernels can read, copied only if it has to be.

    Fewer than `few` integers become doubles, which costs less than compiling a kernel for them.
    """
    if type(value) is not np.ndarray:
        value = _to_array(name, value)
    if value.dtype in FLOATS and value.flags.aligned:
        return value
    kind = value.dtype.kind
    if kind == "O":
        return _from_objects(name, value)
    if kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, but holds {_KINDS.get(kind, value.dtype)}")
    if kind == "f":
        return value.astype(np.float32 if value.itemsize <= 4 else np.float64)
    if value.size < few or not (value.dtype.isnative and value.flags.aligned):
        return value.astype(np.float64)
    return value.view(np.uint8) if kind == "b" else value


def double_array(name: str, value: Any) -> np.ndarray:
    return real_array(name, value).astype(np.float64, copy=False)


def real(name: str, value: Any) -> float:
    number = reals(name, value)
    if type(number) is not float:
        raise ValueError(f"{name} must be a single number, but has shape {number.shape}")
    return number


def reals(name: str, value: Any) -> Any:
    """Return a float, or an array of at least one dimension."""
    if type(value) in _PLAIN:
        return float(value)
    array = real_array(name, value)
    return array if array.ndim else float(array)


def _to_array(name: str, value: Any) -> np.ndarray:
    if value is None:
        raise TypeError(f"{name} must hold real numbers, not None")
    if hasattr(type(value), "tocsr"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if type(value) is list and set(map(type, value)) == {float}:
        return np.fromiter(value, np.float64, len(value))  # which spares NumPy a second look
    if _has_masked(value):
        raise ValueError(f"{name} has masked values; drop or fill them first")
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from None


def _has_masked(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return not set(map(type, value)) <= _PLAIN and any(map(_has_masked, value))
    return isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value)


def _from_objects(name: str, value: np.ndarray) -> np.ndarray:
    def number(item: Any) -> float:
        if item is None or type(item).__name__ == "NAType":
            return math.nan
        if isinstance(item, (str, bytes)):
            raise TypeError(f"{name} must hold real numbers, but holds text, such as {item!r}")
        try:
            return float(item)
        except TypeError:
            raise TypeError(f"{name} must hold real numbers, not {type(item).__name__}") from None

    if set(map(type, value.flat)) <= _PLAIN:
        return value.astype(np.float64)
    return np.fromiter(map(number, value.flat), np.float64, value.size).reshape(value.shape)
