"""Argument checks. Every error names the argument and the cause."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ._jit.sequences import read_nested, read_objects

#: Counts are summed as doubles, which are exact up to here.
MOST_VALUES = 2**53
DOUBLE, SINGLE = np.dtype(np.float64), np.dtype(np.float32)
FLOATS = frozenset((DOUBLE, SINGLE))
# Compiled code reads lists of at least so many numbers, nested at most so deep.
_WORTH_COMPILING, _DEEPEST = 256, 8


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
        held = {"U": "text", "S": "text", "T": "text", "c": "complex numbers"}.get(
            kind, value.dtype
        )
        raise TypeError(f"{name} must hold real numbers, but holds {held}")
    if kind == "f":
        return value.astype(np.float32 if value.itemsize <= 4 else np.float64)
    if value.size < few or not (value.dtype.isnative and value.flags.aligned):
        return value.astype(np.float64)
    return value.view(np.uint8) if kind == "b" else value


def double_array(name: str, value: Any) -> np.ndarray:
    return real_array(name, value).astype(np.float64, copy=False)


def _to_array(name: str, value: Any) -> np.ndarray:
    if hasattr(type(value), "iloc"):
        value = value.values  # pandas gives these several times faster than its __array__ does
    elif type(value).__module__.startswith("polars.series"):
        value = value.to_numpy()  # likewise
    elif isinstance(value, (list, tuple)) and (plain := _from_plain_numbers(value)) is not None:
        return plain
    elif value is None:
        raise TypeError(f"{name} must hold real numbers, not None")
    elif hasattr(type(value), "tocsr"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    elif _has_masked(value):
        raise ValueError(f"{name} has masked values; drop or fill them first")
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from None


def _from_plain_numbers(items: Any) -> np.ndarray | None:
    """An array, if nested lists or tuples make one and hold only Python's own numbers."""
    shape: list[int] = []
    first = items
    while type(first) in (list, tuple) and first and len(shape) < _DEEPEST:
        shape.append(len(first))
        first = first[0]
    if math.prod(shape) < _WORTH_COMPILING:
        return np.fromiter(items, np.float64, len(items)) if _are_plain(items) else None
    try:
        array = np.empty(shape)
    except (MemoryError, ValueError):  # the first items of a ragged list can promise too much
        return None
    return array if read_nested(items, array) else None


def _are_plain(items: Any) -> bool:
    return set(map(type, items)) <= {float, int, bool}


def _has_masked(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return not _are_plain(value) and any(map(_has_masked, value))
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

    items, array = value.ravel(), np.empty(value.size)
    if value.size < _WORTH_COMPILING or not read_objects(items, array):
        array[:] = np.fromiter(map(number, items), np.float64, value.size)
    return array.reshape(value.shape)


def real(name: str, value: Any) -> float:
    if type(value) is float or type(value) is int:
        return float(value)
    array = real_array(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be a single number, but has shape {array.shape}")
    return float(array)


def reals(name: str, value: Any) -> Any:
    """Return a float, or an array of at least one dimension."""
    if type(value) is float or type(value) is int:
        return float(value)
    array = real_array(name, value)
    return array if array.ndim else float(array)


def _within(name: str, value: Any, above: float, rule: str) -> Any:
    if isinstance(value, float):
        low = high = value
    elif value.size:
        low, high = value.min(), value.max()
    else:
        return value
    if not (above < low and high < math.inf):
        raise ValueError(f"{name} must be {rule}, but got {high if above < low else low}")
    return value


def finite(name: str, value: Any) -> Any:
    return _within(name, value, -math.inf, "finite")


def positive(name: str, value: Any) -> Any:
    return _within(name, value, 0.0, "positive and finite")


def non_negative(name: str, value: Any) -> Any:
    return _within(name, value, np.float64(-5e-324), "finite and not negative")


def loc_and_scale(loc: Any, scale: Any, of: str = "") -> tuple[float, float]:
    """Check the parameters of one distribution."""
    loc_name, scale_name = f"{of}loc", f"{of}scale"
    return finite(loc_name, real(loc_name, loc)), positive(scale_name, real(scale_name, scale))


def whole(name: str, value: Any, least: int = 0, most: int = MOST_VALUES) -> int:
    """Check a count. Floats such as 1e10 pass if they are whole."""
    if type(value) is not int:
        value = value[()] if isinstance(value, np.ndarray) else value
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a whole number, not {type(value).__name__}")
        if not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, but got {value}")
        value = int(value)  # type: ignore[call-overload]
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, but got {value}")
    return value


def shape(name: str, value: Any) -> tuple[int, ...]:
    if value is None:
        return ()
    if isinstance(value, (tuple, list)) or getattr(value, "ndim", 0) > 0:
        return tuple([whole(name, length) for length in value])
    return (whole(name, value),)


def axes(axis: Any, ndim: int) -> tuple[int, ...]:
    if type(axis) is int:
        return (normalize_axis_index(axis, ndim, "axis"),)
    return normalize_axis_tuple(axis, ndim, "axis")


def level(value: Any) -> float:
    value = real("level", value)
    if not 0 < value < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, but got {value}")
    return value


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, choices))}, but got {value!r}"
        )
    return value


def broadcast_shape(**arrays: Any) -> tuple[int, ...]:
    try:
        return np.broadcast(*arrays.values()).shape
    except ValueError:
        listed = ", ".join(f"{name} {np.shape(array)}" for name, array in arrays.items())
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None
