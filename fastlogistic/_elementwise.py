"""NumPy's rules for broadcasting, dtypes and `out=`, around the pointwise kernel."""

from typing import Any

import numpy as np

from . import _checks
from ._jit.compile import Function
from ._kernels.pointwise import apply
from ._layout import as_source

_SINGLE = np.dtype(np.float32)
PRECISIONS = {_SINGLE: np.float32(0), np.dtype(np.float64): 0.0}


def evaluate(
    formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Return the formula's results. `outs` has an array or None for each."""
    given = _typed(name, x), _typed("loc", loc), _typed("scale", scale)
    x = _checks.real_array(name, given[0])
    loc = _checks.reals("loc", given[1])
    scale = _checks.positive("scale", _checks.reals("scale", given[2]))
    dtype = _result_dtype(*given)
    shape = x.shape
    if not (isinstance(loc, float) and isinstance(scale, float)):
        shape = _checks.broadcast_shape(**{name: x}, loc=loc, scale=scale)
    for out in outs:
        if out is not None and check_out(out).shape != shape:
            if not fits_into(shape, out.shape):
                raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
            shape = out.shape

    # Fortran-order input is worked through as its transpose, and so gives Fortran-order output.
    flipped = x.ndim > 1 and x.shape == shape and abs(x.strides[0]) < abs(x.strides[-1])
    if flipped:
        x, loc, scale = (_transposed(operand, len(shape)) for operand in (x, loc, scale))
        shape = shape[::-1]
    wanted = [out.T if flipped and out is not None else out for out in outs]
    targets = [target_for(out, shape, dtype, (x, loc, scale)) for out in wanted]
    # A Python float keeps its digits, even where float32 parameters make the result float32.
    precision = dtype if x.dtype == _SINGLE else np.dtype(np.float64)
    fill(formula, as_source(x, shape), loc, scale, precision, targets)
    return tuple(map(deliver, [target.T if flipped else target for target in targets], outs))


def fill(
    formula: Function,
    source: Any,
    loc: Any,
    scale: Any,
    precision: np.dtype,
    targets: list[np.ndarray],
) -> None:
    parameters: Any
    if isinstance(loc, float) and isinstance(scale, float):
        parameters = None if loc == 0 and scale == 1 else (loc, scale)
    else:
        parameters = tuple(as_source(np.asarray(p), targets[0].shape) for p in (loc, scale))
    flat = tuple([target.ravel() for target in targets])
    apply(formula, source, parameters, PRECISIONS[precision], flat)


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


def target_for(out: Any, shape: tuple[int, ...], dtype: np.dtype, operands: Any) -> np.ndarray:
    """`out` if the kernel can safely write straight into it, and otherwise a new array."""
    if out is None or out.dtype != dtype or not out.flags.carray:
        return np.empty(shape, dtype)
    for operand in operands:
        if np.may_share_memory(out, operand) and not _same_elements(out, operand):
            return np.empty(shape, dtype)
    return np.asarray(out)


def deliver(target: np.ndarray, out: Any) -> Any:
    if out is None:
        return target if target.ndim else target[()]
    if not np.may_share_memory(target, out):
        out[...] = target
    return out


def _same_elements(a: np.ndarray, b: np.ndarray) -> bool:
    same_layout = (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype)
    return a is b or (same_layout and a.ctypes.data == b.ctypes.data)


def _typed(name: str, value: Any) -> Any:
    """An array, unless `value` is a float or an int, which has no say in the result's dtype."""
    return value if isinstance(value, float | int) else _checks.real_array(name, value)


def _result_dtype(*operands: Any) -> np.dtype:
    dtypes = {operand.dtype for operand in operands if isinstance(operand, np.ndarray)}
    return _SINGLE if dtypes == {_SINGLE} else np.dtype(np.float64)


def _transposed(operand: Any, ndim: int) -> Any:
    return operand if isinstance(operand, float) else operand[(None,) * (ndim - operand.ndim)].T
