# mypy: disable-error-code="overload-overlap"
"""Draws. Draw `i` of a stream is a pure function of the seed, the stream and `i`."""

import math
from typing import Any, overload

import numpy as np
from numba import TypingError, types
from numpy.typing import ArrayLike, DTypeLike

from ._formulas import logistic, truncated
from ._jit.compile import Function, by_type
from ._kernels.draws import at_places, fill, one_draw, one_truncated_draw, one_uniform, window_of
from ._kernels.moments import range_of
from ._support import arrays, checks, labels
from ._support.arrays import FLOATS
from ._support.types import Doubles, Floats, Number
from .generators import seeds
from .generators.counter import CounterSeed, PlainSeed
from .generators.seeds import Seed

type Key = tuple[int, int]
type Shape = float | tuple[int, ...]
type Size = Shape | None
_HUGE = np.float64(1e306)


@overload
def sample(
    size: None = None,
    loc: Number = 0,
    scale: Number = 1,
    *,
    lower: Number = ...,
    upper: Number = ...,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
) -> float: ...
@overload
def sample(
    size: Size = None,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    lower: ArrayLike = ...,
    upper: ArrayLike = ...,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
    out: np.ndarray | None = None,
) -> Floats: ...
def sample(
    size: Size = None,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
    out: np.ndarray | None = None,
) -> Any:
    """Draw from the logistic distribution by the inverse CDF.

    Parameters
    ----------
    size : int or tuple of int, optional
        The shape, which is filled in C order. By default that of `out`, or of the parameters.
    loc, scale : array_like
        Location and positive scale. They must broadcast to `size`.
    lower, upper : array_like
        Truncate the distribution to these bounds, which also broadcast.
    seed : int, sequence of int, SeedSequence, Generator, ARS or None
        A Generator is advanced. None takes fresh entropy.
    stream, offset : int
        Which of the seed's 2**64 independent streams, and which of its draws comes first.
    dtype : float32 or float64, optional
        By default float64. A float32 draw is the float64 draw rounded.
    out : ndarray, optional
        Receives the draws.

    Examples
    --------
    >>> x = fl.sample(5, loc=-5, scale=2, seed=1)
    >>> np.array_equal(x[3:], fl.sample(2, loc=-5, scale=2, seed=1, offset=3))
    True
    """
    given = {"loc": loc, "scale": scale}
    if not (type(lower) is type(upper) is float and (lower, upper) == (-math.inf, math.inf)):
        given |= {"lower": lower, "upper": upper}
    labels.same_labels(given)
    parameters = {name: arrays.reals(name, value) for name, value in given.items()}
    checks.locs(range_of(parameters["loc"]))
    scales = checks.scales(range_of(parameters["scale"]))
    target = _target(size, dtype, out, parameters)
    is_huge = scales > _HUGE if type(scales) is float else (scales > _HUGE).any()
    formula, values = logistic.huge_draw if is_huge else logistic.draw, parameters.values()
    if "lower" in parameters:
        checks.interval(parameters["lower"], parameters["upper"])
        formula = truncated.draw
        if all(type(value) is float for value in values):
            formula, values = truncated.draw_in, window_of(*values)
    return _draws(formula, target, out, values, seeds.uniforms(target.size, seed, stream, offset))


@overload
def uniform(
    size: None = None,
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
) -> float: ...
@overload
def uniform(
    size: Size = None,
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
    out: np.ndarray | None = None,
) -> Floats: ...
def uniform(
    size: Size = None,
    *,
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike | None = None,
    out: np.ndarray | None = None,
) -> Any:
    """The uniforms behind the draws of `sample`, which has the same parameters. None is 0 or 1.

    Examples
    --------
    >>> np.array_equal(fl.logit(fl.uniform(5, seed=1)), fl.sample(5, seed=1))
    True
    """
    target = _target(size, dtype, out, {})
    formula = logistic.identity if target.itemsize == 8 else logistic.single_below_one
    return _draws(
        formula, target, out, (0.0, 1.0), seeds.uniforms(target.size, seed, stream, offset)
    )


def key(seed: PlainSeed = None) -> tuple[int, int]:
    """The two 32-bit words that `draw` takes in place of a seed.

    Examples
    --------
    >>> fl.key(1)
    (1835504127, 1731038949)
    """
    if isinstance(seed, CounterSeed):
        raise TypeError(
            f"key and draw use the default generator, so seed must be plain, not {seed}"
        )
    return seeds.generator_of(seed).key


@overload
def draw(
    key: Key, stream: int, index: int, lower: Number | None = None, upper: Number | None = None
) -> float: ...
@overload
def draw(
    key: Key,
    stream: ArrayLike,
    index: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
) -> Doubles: ...
def draw(
    key: Key,
    stream: ArrayLike,
    index: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
) -> Any:
    """Standard draw number `index` of a stream, mainly for use inside `@njit` code.

    Parameters
    ----------
    key : tuple of int
        From `key`, which is called outside compiled code.
    stream, index : int
    lower, upper : float, optional
        Truncate to these bounds. In compiled code an empty interval gives NaN.

    In Python all but `key` may also be arrays, which broadcast.

    Examples
    --------
    >>> bool(fl.draw(fl.key(1), 0, 3) == fl.sample(4, seed=1)[3])
    True
    """
    if lower is None and upper is None:
        return _at(logistic.draw, key, stream, index)
    lower = -math.inf if lower is None else arrays.reals("lower", lower)
    upper = math.inf if upper is None else arrays.reals("upper", upper)
    checks.interval(lower, upper)
    return _at(truncated.draw, key, stream, index, lower=lower, upper=upper)


@overload
def draw_uniform(key: Key, stream: int, index: int) -> float: ...
@overload
def draw_uniform(key: Key, stream: ArrayLike, index: ArrayLike) -> Doubles: ...
def draw_uniform(key: Key, stream: ArrayLike, index: ArrayLike) -> Any:
    """The uniform behind `draw`, which has the same parameters. It is never 0 or 1.

    Examples
    --------
    >>> bool(fl.draw_uniform(fl.key(1), 0, 3) == fl.uniform(4, seed=1)[3])
    True
    """
    return _at(logistic.identity, key, stream, index)


@by_type(draw)
def _compiled_draw(key: Any, stream: Any, index: Any, lower: Any = None, upper: Any = None) -> Any:
    _check_types("draw", key, stream, index)
    is_open = all(
        end is None or isinstance(end, types.NoneType | types.Omitted) for end in (lower, upper)
    )
    return one_draw if is_open else one_truncated_draw


@by_type(draw_uniform)
def _compiled_draw_uniform(key: Any, stream: Any, index: Any) -> Any:
    _check_types("draw_uniform", key, stream, index)
    return one_uniform


def _check_types(name: str, key: Any, stream: Any, index: Any) -> None:
    words = key if isinstance(key, types.BaseTuple) and len(key) == 2 else [None]
    if not all(isinstance(kind, types.Integer) for kind in (*words, stream, index)):
        raise TypingError(f"{name} takes a key from fastlogistic.key(seed), and two integers")


def _at(formula: Function, key: Any, stream: Any, index: Any, **bounds: Any) -> Any:
    if not (type(key) is tuple and len(key) == 2) and np.shape(key) != (2,):
        raise TypeError(f"key must come from fastlogistic.key(seed), but got {key!r}")
    words = tuple(checks.whole("key", word, most=2**32 - 1) for word in key)
    operands = {"stream": _counters("stream", stream), "index": _counters("index", index), **bounds}
    return at_places(formula, words, operands.values(), checks.broadcast_shape(**operands))[()]


def _counters(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "iu" or array.min(initial=0) < 0:
        raise ValueError(f"{name} must hold integers from 0 to 2**64 - 1")
    return array.astype(np.int64, copy=not array.flags.aligned)


def _draws(formula: Function, target: np.ndarray, out: Any, parameters: Any, uniforms: Any) -> Any:
    fill(formula, uniforms, parameters, target)
    if out is None:
        return target if target.ndim else target[()]
    if target is not out:
        out[...] = target
    return out


def _target(size: Size, dtype: Any, out: Any, parameters: dict[str, Any]) -> np.ndarray:
    """The array to draw into: `out` if that is safe."""
    shape = checks.shape("size", size)
    if out is not None:
        if checks.receiver(out).shape != shape and size is not None:
            raise ValueError(f"out has shape {out.shape}, but size is {size}")
        if dtype is not None and out.dtype != dtype:
            raise TypeError(f"out holds {out.dtype}, but dtype is {np.dtype(dtype)}")
        shape, dtype = out.shape, out.dtype.newbyteorder("=")
    dtype = np.dtype(dtype)
    if dtype not in FLOATS:
        raise TypeError(f"dtype must be float32 or float64, but got {dtype}")
    varying = {name: value for name, value in parameters.items() if type(value) is not float}
    if varying:
        needed = checks.broadcast_shape(**varying)
        if size is None and out is None:
            shape = needed
        if not checks.fits_into(needed, shape):
            names = " and ".join(varying)
            raise ValueError(f"the shape {needed} of {names} does not fit size {shape}")
    if out is None or out.dtype != dtype or not out.flags.aligned or _overlaps_itself(out):
        return np.empty(shape, dtype)
    spoils = any(np.may_share_memory(out, v) and v is not out for v in varying.values())
    return np.empty(shape, dtype) if spoils else out


def _overlaps_itself(out: np.ndarray) -> bool:
    reach = out.itemsize
    for stride, length in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += stride * (length - 1)
    return False
