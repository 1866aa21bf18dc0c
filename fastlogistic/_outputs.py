"""The rules for `out=`: what may be passed, and when a kernel can write straight into it."""

from typing import Any

import numpy as np

from ._jit.arrays import may_overlap_itself


def check_out(out: Any) -> np.ndarray:
    if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"out must be a plain NumPy array, not {type(out).__name__}")
    if out.dtype.kind != "f":
        raise TypeError(f"out must hold floating-point numbers, but holds {out.dtype}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


def fits_into(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], whole[::-1], strict=False)
    return len(shape) <= len(whole) and all(own in (1, other) for own, other in pairs)


def target_for(
    out: Any, shape: tuple[int, ...], dtype: np.dtype, order: Any, operands: Any
) -> np.ndarray:
    """`out` if the kernel can safely write straight into it, and otherwise a new array."""
    is_direct = out is not None and out.dtype == dtype and _can_receive(out, operands)
    return np.asarray(out) if is_direct else np.empty(shape, dtype, order)


def deliver(target: np.ndarray, out: Any) -> Any:
    if out is None:
        return target if target.ndim else target[()]
    if target is not out and not np.may_share_memory(target, out):
        out[...] = target
    return out


def _can_receive(out: np.ndarray, operands: Any) -> bool:
    if not out.flags.aligned or (not out.flags.forc and may_overlap_itself(out)):
        return False
    return not any(type(other) is np.ndarray and _overlap_partly(out, other) for other in operands)


def _overlap_partly(a: np.ndarray, b: np.ndarray) -> bool:
    if a is b or not np.may_share_memory(a, b):
        return False
    same_layout = (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype)
    return not (same_layout and a.ctypes.data == b.ctypes.data)
