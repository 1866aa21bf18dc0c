"""Argument checks. Every error names the argument and the cause."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .arrays import real

#: Counts are summed as doubles, which are exact up to here.
MOST_VALUES = 2**53


def _within(name: str, value: Any, above: float, rule: str, missing: bool = False) -> Any:
    """With `missing`, an array may hold NaN, as the failed fits of a batch leave it."""
    if isinstance(value, float):
        low = high = value
    elif value.size:
        extremes = (np.fmin, np.fmax) if missing else (np.minimum, np.maximum)
        low, high = (extreme.reduce(value, axis=None) for extreme in extremes)
        if missing and low != low:
            return value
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


def locs(value: Any, name: str = "loc") -> Any:
    return _within(name, value, -math.inf, "finite", missing=True)


def scales(value: Any, name: str = "scale") -> Any:
    return _within(name, value, 0.0, "positive and finite", missing=True)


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


def between(name: str, value: Any, low: float, high: float) -> float:
    value = real(name, value)
    if not low < value < high:
        raise ValueError(f"{name} must lie strictly between {low:g} and {high:g}, but got {value}")
    return value


def level(value: Any) -> float:
    return between("level", value, 0, 1)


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


def fits_into(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], whole[::-1], strict=False)
    return len(shape) <= len(whole) and all(own in (1, other) for own, other in pairs)


def receiver(out: Any) -> np.ndarray:
    if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"out must be a plain NumPy array, not {type(out).__name__}")
    if out.dtype.kind != "f":
        raise TypeError(f"out must hold floating-point numbers, but holds {out.dtype}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


def interval(lower: Any, upper: Any) -> None:
    """NaN passes in an array, and gives NaN."""
    if type(lower) is type(upper) is float and lower < upper:
        return
    shape = broadcast_shape(lower=lower, upper=upper)
    is_empty = np.greater_equal(lower, upper, dtype=bool) if shape else np.True_
    for name, end in ("lower", lower), ("upper", upper):
        if type(end) is float and math.isnan(end):
            raise ValueError(f"{name} must not be NaN; write an open end as an infinity")
    if is_empty.any():
        low, high = (np.broadcast_to(end, shape).flat[is_empty.argmax()] for end in (lower, upper))
        raise ValueError(f"lower must be below upper, but the interval ({low}, {high}) is empty")
