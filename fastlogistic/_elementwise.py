"""NumPy's rules for broadcasting and dtypes, around the pointwise kernel."""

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
from ._outputs import check_out, deliver, fits_into, target_for

_NUMBERS = frozenset((float, int, np.float64, np.float32))
# These kernels compile quickly, so integers soon deserve their own.
_FEW = 2048
_QUANTILES = logistic.ppf, logistic.isf


def evaluate(formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: Any) -> Any:
    """Return the formula's result, or a tuple of them. `outs` has an array or None for each."""
    for shortcut in SHORTCUTS[formula]:
        result = shortcut((x, loc, scale, outs))
        if type(result) is ndarray and result.nbytes <= MOST_BYTES:
            return result
        if type(result) is float:
            return float64(result)
        if result is not NotImplemented and result is not None:
            results = result if type(result) is tuple else (result,)
            if results[0].nbytes > MOST_BYTES:
                _fill(formula, x, loc, scale, results)
            return result
    # Converting and learning each happen once, and then give the shortcuts another try.
    operands = _operand(name, x), _operand("loc", loc), _operand("scale", scale)
    if operands[0] is not x or operands[1] is not loc or operands[2] is not scale:
        return evaluate(formula, name, *operands, outs)
    # A float or an int, np.float64 included, has no say in the result's dtype.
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
    shape = np.shape(x)
    if type(loc) is ndarray or type(scale) is ndarray:
        shape = _checks.broadcast_shape(**{name: x}, loc=loc, scale=scale)
    given = [check_out(out) for out in outs if out is not None]
    if given and fits_into(shape, given[0].shape):
        shape = given[0].shape
    for out in given:
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")

    is_whole = len(shape) > 1 and np.shape(x) == shape
    order = "F" if is_whole and 0 < abs(x.strides[0]) < abs(x.strides[-1]) else "C"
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


def _operand(name: str, value: Any) -> Any:
    """A number or an array that compiled code can read: `value` itself, if it is one."""
    if type(value) in _NUMBERS:
        return value
    if isinstance(value, (float, int)):
        return float(value)
    return _checks.real_array(name, value, _FEW)
