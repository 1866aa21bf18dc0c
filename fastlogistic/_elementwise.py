"""NumPy's rules for broadcasting, dtypes and `out=`, around the pointwise kernel."""

from typing import Any

import numpy as np
from numpy import float64, ndarray

from . import _checks
from ._checks import DOUBLE, SINGLE
from ._formulas import logistic
from ._formulas.scaling import unstandardise
from ._jit.compile import Function
from ._kernels.pointwise import apply
from ._kernels.shortcuts import MOST_BYTES, SHORTCUTS, learn_shortcut

_NUMBERS = frozenset((float, int, np.float64, np.float32))
# These kernels compile quickly, so integers soon deserve their own.
_FEW = 2048
_QUANTILES = logistic.ppf, logistic.isf


def evaluate(formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: Any) -> Any:
    """Return the formula's result, or a tuple of them. `outs` has an array or None for each."""
    for shortcut in SHORTCUTS[formula]:
        result = shortcut((x, loc, scale, outs))
        if result is NotImplemented:
            continue
        if type(result) is ndarray:
            if result.nbytes > MOST_BYTES:
                _fill(formula, x, loc, scale, (result,))
            return result
        if type(result) is tuple:
            if result[0].nbytes > MOST_BYTES:
                _fill(formula, x, loc, scale, result)
            return result
        if type(result) is float:
            return float64(result)
    operands = _operand(name, x), _operand("loc", loc), _operand("scale", scale)
    if operands[0] is not x or operands[1] is not loc or operands[2] is not scale:
        return evaluate(formula, name, *operands, outs)
    # A Python number has no say in the result's dtype.
    dtypes = {operand.dtype for operand in operands if not isinstance(operand, (float, int))}
    dtype = SINGLE if dtypes == {SINGLE} else DOUBLE
    if learn_shortcut(formula, operands, outs, dtype):
        return evaluate(formula, name, *operands, outs)
    results = _by_general_rules(formula, name, x, loc, scale, outs, dtype)
    return results if len(results) > 1 else results[0]


def _by_general_rules(
    formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: Any, dtype: np.dtype
) -> tuple[Any, ...]:
    _checks.positive("scale", scale if type(scale) is ndarray else float(scale))
    shape = _checks.broadcast_shape(**{name: x}, loc=loc, scale=scale)
    for out in outs:
        if out is not None and check_out(out).shape != shape:
            if not fits_into(shape, out.shape):
                raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
            shape = out.shape

    fortran = len(shape) > 1 and np.shape(x) == shape and abs(x.strides[0]) < abs(x.strides[-1])
    order = "F" if fortran else "C"
    targets = tuple([target_for(out, shape, dtype, order, (x, loc, scale)) for out in outs])
    _fill(formula, x, loc, scale, targets)
    return tuple(map(deliver, targets, outs))


def _fill(formula: Function, x: Any, loc: Any, scale: Any, targets: tuple[Any, ...]) -> None:
    if formula in _QUANTILES and type(x) is ndarray and 0 < 4 * x.size <= targets[0].size:
        # The costly step needs no parameter, so it runs before a small input is broadcast.
        standard = np.empty(x.shape, targets[0].dtype)
        apply(formula, x, 0.0, 1.0, (standard,))
        formula, x = unstandardise, standard
    loc = loc if type(loc) is ndarray and loc.ndim else float(loc)
    scale = scale if type(scale) is ndarray and scale.ndim else float(scale)
    apply(formula, float(x) if type(x) is int else x, loc, scale, targets)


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
        if type(operand) is ndarray and _overlap_partly(out, operand):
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


def _operand(name: str, value: Any) -> Any:
    """A number or an array that compiled code can read: `value` itself, if it is one."""
    if type(value) in _NUMBERS:
        return value
    return (
        float(value) if isinstance(value, (float, int)) else _checks.real_array(name, value, _FEW)
    )
