"""Picks the ufunc for a formula's operands. NumPy then broadcasts, casts and handles `out`."""

import functools
from typing import Any

import numpy as np

from .._formulas.scaling import unstandardise
from .._jit.compile import Function
from .._jit.ufuncs import FlawError, ufunc_of
from .._support import arrays, checks, labels
from .._support.arrays import DOUBLE, FLOATS, SINGLE
from .lines import run_across_lines
from .moments import range_of
from .pointwise import QUANTILES, Signature, loop_of

# These loops compile quickly, so integers soon deserve their own.
_FEW = 2048
# From this many values on, passes and threads count for more than calls do.
_MANY = 1 << 17


def evaluate(formula: Function, given: dict[str, Any], outs: tuple[Any, ...]) -> Any:
    """The formula's result, or a tuple of them.

    `given` ends with loc and scale, and `outs` has an array or None for each result.
    """
    operands, precision = _operands(given)
    receivers = [checks.receiver(out) for out in outs if out is not None]
    whole = _broadcast(given, operands, receivers)
    x, scale, is_large = operands[0], operands[-1], whole.size >= _MANY
    # The loop can save a pass over the scales, but finds a bad one only as it writes results.
    loop_checks = (
        is_large and not receivers and type(scale) is not float and scale.size == whole.size
    )
    if not loop_checks:
        checks.scales(range_of(scale))
    if is_large and formula in QUANTILES and type(x) is not float and 4 * x.size <= whole.size:
        # The costly step needs no parameter, so it runs before a small input is broadcast.
        standard = _ufunc(formula, Signature((x.dtype,), (precision,), precision, True))
        formula, operands[0] = unstandardise, standard(x)
    is_standard = type(scale) is type(operands[-2]) is float and operands[-2:] == [0, 1]
    operands = operands[:-2] if is_standard else operands
    signature = Signature(
        tuple([None if type(operand) is float else operand.dtype for operand in operands]),
        tuple(
            [out.dtype if out is not None and out.dtype in FLOATS else precision for out in outs]
        ),
        precision,
        is_standard,
        loop_checks,
    )
    try:
        if is_large and whole.ndim > 1 and not _lie_in_order(whole.shape, operands + receivers):
            return run_across_lines(loop_of(formula, signature), operands, outs)
        return _ufunc(formula, signature)(*operands, out=outs)
    except FlawError:
        checks.scales(scale)  # raises, and names the value
        raise


def _operands(given: dict[str, Any]) -> tuple[list[Any], np.dtype]:
    """Floats and arrays, and the dtype to work in."""
    operands: list[Any] = []
    dtypes = set()
    for name, value in given.items():
        # A float or an int, np.float64 included, has no say in the result's dtype.
        if isinstance(value, (float, int)):
            operands.append(float(value))
        else:
            array = arrays.real_array(name, value, _FEW)
            operands.append(array if array.ndim else float(array))
            dtypes.add(array.dtype)
    labels.same_labels(given)
    precision = SINGLE if dtypes == {SINGLE} else DOUBLE
    if np.ndarray not in map(type, operands):
        operands[0] = np.asarray(operands[0], precision)  # shares the loop of an array
    return operands, precision


def _broadcast(given: dict[str, Any], operands: list[Any], outs: list[np.ndarray]) -> np.broadcast:
    try:
        whole = np.broadcast(*operands, *outs)
        if not outs or all(out.shape == whole.shape for out in outs):
            return whole
    except ValueError:
        pass
    shape = checks.broadcast_shape(**dict(zip(given, operands, strict=True)))
    shapes = " and ".join(dict.fromkeys(str(out.shape) for out in outs))
    raise ValueError(f"out has shape {shapes}, but the result has shape {shape}")


def _lie_in_order(shape: tuple[int, ...], operands: list[Any]) -> bool:
    layouts = {
        (a.shape, a.flags.c_contiguous, a.flags.forc) for a in operands if type(a) is not float
    }
    return layouts in ({(shape, True, True)}, {(shape, False, True)})


@functools.cache
def _ufunc(formula: Function, signature: Signature) -> np.ufunc:
    return ufunc_of(formula.__name__, "", len(signature.inputs), [loop_of(formula, signature)])
