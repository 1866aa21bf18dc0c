"""NumPy's rules for broadcasting, dtypes and `out=`, around the pointwise kernel."""

from typing import Any

import numpy as np

from . import _checks
from ._checks import DOUBLE, SINGLE
from ._jit.compile import Function
from ._kernels.pointwise import apply


def evaluate(
    formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Return the formula's results. `outs` has an array or None for each."""
    operands = _typed(name, x), _typed("loc", loc), _typed("scale", scale)
    dtypes = {operand.dtype for operand in operands if type(operand) is not float}
    dtype = SINGLE if dtypes == {SINGLE} else DOUBLE
    x, loc = np.asarray(operands[0]), _checks.reals("loc", operands[1])
    scale = _checks.positive("scale", _checks.reals("scale", operands[2]))
    shape = x.shape
    if not (type(loc) is type(scale) is float):
        shape = _checks.broadcast_shape(**{name: x}, loc=loc, scale=scale)
    for out in outs:
        if out is not None and check_out(out).shape != shape:
            if not fits_into(shape, out.shape):
                raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
            shape = out.shape

    fortran = x.ndim > 1 and x.shape == shape and abs(x.strides[0]) < abs(x.strides[-1])
    order = "F" if fortran else "C"
    targets = tuple([target_for(out, shape, dtype, order, (x, loc, scale)) for out in outs])
    apply(formula, x, *alike(loc, scale), targets)
    return tuple(map(deliver, targets, outs))


def alike(loc: Any, scale: Any) -> tuple[Any, Any]:
    """Two floats, or else two arrays."""
    return (loc, scale) if type(loc) is type(scale) else (np.asarray(loc), np.asarray(scale))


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
    if out is None or out.dtype != dtype or not (out.flags[order] and out.flags.aligned):
        return np.empty(shape, dtype, order)
    for operand in operands:
        if type(operand) is not float and _overlap_partly(out, operand):
            return np.empty(shape, dtype, order)
    return np.asarray(out)


def deliver(target: np.ndarray, out: Any) -> Any:
    if out is None:
        return target if target.ndim else target[()]
    if target is not out and not np.may_share_memory(target, out):
        out[...] = target
    return out


def _overlap_partly(a: np.ndarray, b: np.ndarray) -> bool:
    if a is b or not np.may_share_memory(a, b):
        return False
    same_layout = (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype)
    return not (same_layout and a.ctypes.data == b.ctypes.data)


def _typed(name: str, value: Any) -> Any:
    """An array, or a float for a Python number, which has no say in the result's dtype."""
    return float(value) if isinstance(value, (float, int)) else _checks.real_array(name, value)
