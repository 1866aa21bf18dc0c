"""Draws. Draw `i` of a stream is a pure function of the seed, the stream and `i`."""

from typing import Any

import numpy as np
from numba import TypingError, types
from numpy.typing import ArrayLike, DTypeLike

from . import _checks, _labels, _seeds
from ._checks import FLOATS
from ._formulas import logistic
from ._jit.compile import Function, by_type
from ._kernels.indexed import draws_at, standard_draw
from ._kernels.pointwise import apply
from ._kernels.shortcuts import MOST_DRAWS, few_draws
from ._kernels.sources import TILE
from ._outputs import check_out, deliver, fits_into, target_for
from ._seeds import Seed

Size = float | tuple[int, ...] | None
_PLAIN_DTYPES = (None, np.float32, np.float64)
# What is made of each uniform, by the result's itemsize.
_SAMPLE = {8: logistic.draw, 4: logistic.draw}
_UNIFORM = {8: logistic.identity, 4: logistic.single_below_one}


def sample(
    size: Size = None,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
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
        The shape, which is filled in C order. By default that of `out`, or of `loc` and `scale`.
    loc, scale : array_like
        Location and positive scale. They must broadcast to `size`.
    seed : int, SeedSequence, Generator or None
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
    _labels.same_labels(loc=loc, scale=scale)
    loc = _checks.finite("loc", _checks.reals("loc", loc))
    scale = _checks.positive("scale", _checks.reals("scale", scale))
    return _draws(_SAMPLE, size, loc, scale, seed, stream, offset, dtype, out)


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
    return _draws(_UNIFORM, size, 0.0, 1.0, seed, stream, offset, dtype, out)


def key(seed: Seed = None) -> tuple[int, int]:
    """The two 32-bit words that `draw` takes in place of a seed.

    Examples
    --------
    >>> fl.key(1)
    (1835504127, 1731038949)
    """
    return _seeds.key_of(seed)


def draw(key: tuple[int, int], stream: ArrayLike, index: ArrayLike) -> Any:
    """Standard draw number `index` of a stream, mainly for use inside `@njit` code.

    Parameters
    ----------
    key : tuple of int
        From `key`, which is called outside compiled code.
    stream, index : int
        In Python these may also be arrays of integers, which broadcast.

    Examples
    --------
    >>> bool(fl.draw(fl.key(1), 0, 3) == fl.sample(4, seed=1)[3])
    True
    """
    if not (type(key) is tuple and len(key) == 2) and np.shape(key) != (2,):
        raise TypeError(f"key must come from fastlogistic.key(seed), but got {key!r}")
    words = tuple(_checks.whole("key", word, most=2**32 - 1) for word in key)
    streams, indices = _counters("stream", stream), _counters("index", index)
    out = np.empty(_checks.broadcast_shape(stream=streams, index=indices))
    draws_at.run(-(-out.size // TILE), 1.5 * TILE, (words, streams, indices, out))
    return deliver(out, None)


@by_type(draw)
def _compiled_draw(key: Any, stream: Any, index: Any) -> Any:
    words = key if isinstance(key, types.BaseTuple) and len(key) == 2 else [None]
    if not all(isinstance(kind, types.Integer) for kind in (*words, stream, index)):
        raise TypingError("draw takes a key from fastlogistic.key(seed), and two integers")
    return standard_draw


def _counters(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "iu" or array.min(initial=0) < 0:
        raise ValueError(f"{name} must hold integers from 0 to 2**64 - 1")
    return array.astype(np.int64, copy=not array.flags.aligned)


def _draws(
    formulas: dict[int, Function],
    size: Any,
    loc: Any,
    scale: Any,
    seed: Seed,
    stream: Any,
    offset: Any,
    dtype: Any,
    out: Any,
) -> Any:
    # The commonest calls skip the general rules, which cost more than a thousand draws do.
    has_numbers = type(loc) is type(scale) is float
    is_few = type(size) is int and 0 <= size <= MOST_DRAWS
    if has_numbers and out is None and is_few and dtype in _PLAIN_DTYPES:
        target = np.empty(size, dtype)
    elif has_numbers and dtype is None and _is_plain_out(out, size):
        target = out
    else:
        target = _target(size, dtype, out, loc, scale)
    formula = formulas[target.itemsize]
    is_near = type(stream) is type(offset) is int and 0 <= stream < 2**62 and 0 <= offset < 2**62
    if has_numbers and is_near and target.size <= MOST_DRAWS:
        few_draws(formula)((_seeds.key_or_seed(seed), stream, offset, loc, scale, target))
    else:
        uniforms = _seeds.uniforms(target.size, seed, stream, offset)
        apply(formula, np.float64, uniforms, loc, scale, (target,))
    return deliver(target, out)


def _is_plain_out(out: Any, size: Any) -> bool:
    is_fit = type(out) is np.ndarray and out.dtype in FLOATS and out.flags.carray
    return is_fit and (size is None or (type(size) is int and out.shape == (size,)))


def _target(size: Size, dtype: Any, out: Any, loc: Any, scale: Any) -> np.ndarray:
    """The array to draw into."""
    shape = _checks.shape("size", size)
    if out is not None:
        if check_out(out).shape != shape and size is not None:
            raise ValueError(f"out has shape {out.shape}, but size is {size}")
        if dtype is not None and out.dtype != dtype:
            raise TypeError(f"out holds {out.dtype}, but dtype is {np.dtype(dtype)}")
        shape, dtype = out.shape, out.dtype.newbyteorder("=")
    dtype = np.dtype(dtype)
    if dtype not in FLOATS:
        raise TypeError(f"dtype must be float32 or float64, but got {dtype}")
    if not (type(loc) is type(scale) is float):
        needed = _checks.broadcast_shape(loc=loc, scale=scale)
        if size is None and out is None:
            shape = needed
        if not fits_into(needed, shape):
            raise ValueError(f"loc and scale have shape {needed}, which does not fit size {shape}")
    return target_for(out, shape, dtype, "C", (loc, scale))
