"""Monte Carlo expectations of any function, on draws that are never stored."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from ._kernels.expectation import (
    MEAN,
    SQUARES,
    NotFiniteError,
    Setting,
    Terms,
    records_of,
    rough_means,
)
from ._kernels.moments import are_safe
from ._kernels.sources import FURTHEST_DRAW, TILE, TILE_ROOM
from ._support import arrays, checks, labels
from ._support.frozen import Frozen
from ._support.types import Doubles, Number
from .generators import seeds
from .generators.seeds import Seed
lazy from ._kernels.user_terms import terms_of

Sampling = Literal["plain", "stratified"]
_SETS = 32


@dataclass(frozen=True)
class Estimate[Value: (float, Doubles)](Frozen):
    """A Monte Carlo mean, its standard error, and the number of draws."""

    value: Value
    se: Value
    n: int

    def __float__(self) -> float:
        return float(self.value)


@overload
def expect(
    f: Callable[..., Number],
    n: float,
    loc: ArrayLike = ...,
    scale: ArrayLike = ...,
    *,
    args: Sequence[Any] = ...,
    method: Sampling = ...,
    seed: Seed = ...,
    stream: int = ...,
    offset: int = ...,
) -> Estimate[float]: ...
@overload
def expect(
    f: Callable[..., tuple[Any, ...]],
    n: float,
    loc: ArrayLike = ...,
    scale: ArrayLike = ...,
    *,
    args: Sequence[Any] = ...,
    method: Sampling = ...,
    seed: Seed = ...,
    stream: int = ...,
    offset: int = ...,
) -> Estimate[Doubles]: ...
def expect(
    f: Callable[..., Any],
    n: float,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    args: Sequence[Any] = (),
    method: Sampling = "plain",
    seed: Seed = None,
    stream: int = 0,
    offset: int = 0,
) -> Estimate[Any]:
    """Estimate E f(X, *args) from `n` draws, with `f` compiled into the sampler's loop.

    Parameters
    ----------
    f : function
        Plain Python that Numba can compile, or an `@njit` function. It returns a real number, or a
        tuple of them, and then `value` and `se` are arrays.
    n : int
    loc, scale : float or vector
        With a vector of d, `f` gets an array of d draws: a row of `sample((n, d), loc, scale)`.
    args : tuple
        Numbers and arrays. Other values of the same types need no new compiling.
    method : {"plain", "stratified"}
        For a function of one draw, "stratified" has a far smaller error.
    seed, stream, offset
        As for `sample`.

    Examples
    --------
    >>> found = fl.expect(lambda x, limit: x > limit, 1e6, args=(5.0,), method="stratified", seed=1)
    >>> round(found.value, 5), round(float(fl.sf(5)), 5)
    (0.00669, 0.00669)
    """
    if not callable(f):
        raise TypeError(f"f must be a function, not {type(f).__name__}")
    labels.same_labels({"loc": loc, "scale": scale})
    locs = checks.finite("loc", arrays.double_array("loc", loc))
    scales = checks.positive("scale", arrays.double_array("scale", scale))
    shape = checks.broadcast_shape(loc=locs, scale=scales)
    if len(shape) > 1 or not 0 < math.prod(shape) <= TILE:
        raise ValueError(f"loc and scale must be numbers or vectors of 1 to {TILE}, not {shape}")
    if method == "stratified" and math.prod(shape) > 1:
        raise ValueError(f'method "stratified" is for one draw, but loc and scale give {shape[0]}')
    n = checks.whole("n", n, least=1, most=checks.MOST_VALUES // math.prod(shape))
    args = _arguments(args if isinstance(args, tuple | list) else (args,))
    terms, is_tuple, compiled = terms_of(f, shape[0] if shape else None, args)
    try:
        value, se = mean_of(terms, n, locs, scales, method, (seed, stream, offset))
    except NotFiniteError as error:
        x = error.draws if shape else float(error.draws[0])
        try:
            found = compiled(x, args)
        except Exception as raised:
            raised.add_note(f"f raised this at x = {x}")
            raise raised from None
        raise ValueError(f"f must give finite terms, but gives {found} at x = {x}") from None
    return Estimate(value, se, n) if is_tuple else Estimate(float(value[0]), float(se[0]), n)


@np.errstate(all="ignore")
def mean_of(
    terms: Terms, n: int, loc: Any, scale: Any, method: Sampling, place: tuple[Seed, int, int]
) -> tuple[Doubles, Doubles]:
    """Each result's estimate and standard error."""
    is_plain = checks.one_of("method", method, get_args(Sampling)) == "plain"
    sets, stretch = (0, 1) if is_plain else (min(n, _SETS), 2)
    if math.isinf(np.add(abs(loc), stretch * FURTHEST_DRAW * scale).max()):
        raise ValueError(f"loc {loc} and scale {scale} give draws that overflow float64")
    tiled = np.empty((2, -(-TILE_ROOM // terms.inputs), terms.inputs))
    tiled[0], tiled[1] = loc, stretch * scale
    # The weights sum to 1 only on average, so they had better multiply something small.
    centres = np.zeros(terms.outputs) if is_plain else rough_means(terms, loc, scale)
    uniforms, units = seeds.uniforms(n * terms.inputs + sets, *place), np.ones(terms.outputs)
    setting = Setting(uniforms, n, tiled[0].ravel(), tiled[1].ravel(), sets, centres, units)
    records = records_of(terms, setting)
    for k, own in enumerate(np.abs(records).max(axis=0).tolist()):
        size = own[MEAN] + math.sqrt(own[SQUARES] / n)
        if not (size == 0 or are_safe(size * size)):  # squares were lost
            units[k] = 2.0**600 if size < 1 else 2.0**-600
    if units.tolist() != [1] * len(units):
        records = records_of(terms, setting)
    mean, squares, count = records[0, :, MEAN], records[0, :, SQUARES], n
    if not is_plain:
        mean, count = records[..., MEAN].sum(axis=0) / sets, sets
        squares = np.square(records[..., MEAN] - mean).sum(axis=0)
    return centres + mean / units, np.sqrt(squares / (count - 1) / count) / units


def _arguments(args: Sequence[Any]) -> tuple[Any, ...]:
    def converted(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(converted, value))
        if isinstance(value, int | float | np.number | np.bool_):
            return value
        array = arrays.real_array("args", value, few=0)
        array = array.view(bool) if np.asarray(value).dtype == bool else array
        return array if array.ndim else array[()]

    return tuple(map(converted, args))
