"""NumPy's rules for broadcasting and dtypes, around the pointwise kernel."""

import math
from typing import Any

import numpy as np
from numpy import float32, float64, ndarray

from . import _checks, _labels
from ._checks import DOUBLE, SINGLE
from ._formulas.scaling import unstandardise
from ._jit.compile import Function
from ._kernels.pointwise import QUANTILES, apply
from ._kernels.shortcuts import LATEST, by_any_shortcut, learn_shortcut
from ._outputs import check_out, deliver, fits_into, target_for

_NUMBERS = frozenset((float, int, np.float64, np.float32))
# These kernels compile quickly, so integers soon deserve their own.
_FEW = 2048


def evaluate(formula: Function, name: str, x: Any, loc: Any, scale: Any, outs: Any) -> Any:
    """Return the formula's result, or a tuple of them. `outs` has an array or None for each."""
    arguments = x, loc, scale, outs
    shortcut, precision = LATEST[formula]
    if (outcome := shortcut(arguments)) is NotImplemented:
        outcome, precision = by_any_shortcut(formula, arguments)
    if type(outcome) is tuple:
        result, is_done = outcome
        if not is_done:
            _fill(formula, precision, x, loc, scale, result if len(outs) > 1 else (result,))
        return result
    if type(outcome) is float:
        return float64(outcome)
    # Converting and learning each happen once, and then give the shortcuts another try.
    _labels.same_labels(**{name: x}, loc=loc, scale=scale)
    operands = _operand(name, x), _operand("loc", loc), _operand("scale", scale)
    if operands[0] is not x or operands[1] is not loc or operands[2] is not scale:
        return evaluate(formula, name, *operands, outs)
    # A float or an int, np.float64 included, has no say in the result's dtype.
    dtypes = {operand.dtype for operand in operands if not isinstance(operand, (float, int))}
    precision = float32 if dtypes == {SINGLE} else float64
    if learn_shortcut(formula, operands, outs, precision):
        return evaluate(formula, name, *operands, outs)
    results = _by_general_rules(formula, precision, name, x, loc, scale, outs)
    return results if len(results) > 1 else results[0]


def _by_general_rules(
    formula: Function, precision: type, name: str, x: Any, loc: Any, scale: Any, outs: Any
) -> tuple[Any, ...]:
    shape = np.shape(x)
    if type(loc) is ndarray or type(scale) is ndarray:
        shape = _checks.broadcast_shape(**{name: x}, loc=loc, scale=scale)
    given = [check_out(out) for out in outs if out is not None]
    if given and fits_into(shape, given[0].shape):
        shape = given[0].shape
    for out in given:
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    # The kernel checks the scales that it reads, but only while it writes its results.
    if given or np.size(scale) != math.prod(shape):
        _checks.positive("scale", scale if type(scale) is ndarray else float(scale))

    is_whole = len(shape) > 1 and np.shape(x) == shape
    order = "F" if is_whole and 0 < abs(x.strides[0]) < abs(x.strides[-1]) else "C"
    # The kernel rounds to any one dtype as it stores.
    wanted = {np.dtype(precision) if out is None else out.dtype for out in outs}
    (dtype,) = wanted if wanted in ({DOUBLE}, {SINGLE}) else {np.dtype(precision)}
    targets = tuple([target_for(out, shape, dtype, order, (x, loc, scale)) for out in outs])
    _fill(formula, precision, x, loc, scale, targets)
    return tuple(map(deliver, targets, outs))


def _fill(
    formula: Function, precision: type, x: Any, loc: Any, scale: Any, targets: tuple[Any, ...]
) -> None:
    if formula in QUANTILES and type(x) is ndarray and 0 < 4 * x.size <= targets[0].size:
        # The costly step needs no parameter, so it runs before a small input is broadcast.
        standard: ndarray = np.empty(x.shape, precision)
        apply(formula, precision, x, 0.0, 1.0, (standard,))
        formula, x = unstandardise, standard
    loc = loc if type(loc) is ndarray and loc.ndim else float(loc)
    scale = scale if type(scale) is ndarray and scale.ndim else float(scale)
    if apply(formula, precision, float(x) if type(x) is int else x, loc, scale, targets):
        _checks.positive("scale", scale)  # raises, and names the value


def _operand(name: str, value: Any) -> Any:
    """A number or an array that compiled code can read: `value` itself, if it is one."""
    if type(value) in _NUMBERS:
        return value
    if isinstance(value, (float, int)):
        return float(value)
    return _checks.real_array(name, value, _FEW)
