# mypy: disable-error-code="overload-overlap"
"""The distribution's functions, for numbers, for arrays, and inside `@njit` code.

All of them broadcast their arguments, keep float32, and take `out=` as NumPy's functions do.
"""

from typing import Any, overload

from numba import TypingError, types
from numpy import float32, float64
from numpy.typing import ArrayLike

from ._formulas import logistic, truncated
from ._jit.compile import Function, by_type
from ._kernels.elementwise import evaluate
from ._kernels.scalar import on_scalars, one_log_mass
from ._support import arrays, checks
from ._support.signatures import Out, of_q, of_x
from ._support.types import Floats, Number


@of_x
def pdf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """Density of the logistic distribution.

    Parameters
    ----------
    x : array_like
        Where to evaluate it.
    loc, scale : array_like
        Location, and a positive, finite scale. They broadcast with `x`.
    out : ndarray, optional
        Receives the result. It may overlap the input.

    Examples
    --------
    >>> print(fl.pdf(1, loc=1, scale=2))
    0.125
    """
    return evaluate(logistic.pdf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_x
def logpdf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """Log of the density, finite however far out `x` is. Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.logpdf(-1234.5))
    -1234.5
    """
    return evaluate(logistic.logpdf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_x
def cdf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """P(X <= x). Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.cdf([-np.inf, 0, np.inf]))
    [0.  0.5 1. ]
    """
    return evaluate(logistic.cdf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_x
def logcdf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """log P(X <= x), accurate in both tails. Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.logcdf([-900, 50]))
    [-9.00000000e+02 -1.92874985e-22]
    """
    return evaluate(logistic.logcdf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_x
def sf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """P(X > x), accurate where 1 - cdf is not. Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.sf([50]))
    [1.92874985e-22]
    """
    return evaluate(logistic.sf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_x
def logsf(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """log P(X > x), accurate in both tails. Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.logsf(900))
    -900.0
    """
    return evaluate(logistic.logsf, {"x": x, "loc": loc, "scale": scale}, (out,))


@of_q
def ppf(q: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """The quantile function, inverse of `cdf`. A `q` outside [0, 1] gives NaN.

    Examples
    --------
    >>> print(fl.ppf([0, 0.5, 0.75], loc=10))
    [       -inf 10.         11.09861229]
    """
    return evaluate(logistic.ppf, {"q": q, "loc": loc, "scale": scale}, (out,))


@of_q
def isf(q: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """The inverse of `sf`. A `q` outside [0, 1] gives NaN.

    Examples
    --------
    >>> print(fl.isf([1e-20]))
    [46.05170186]
    """
    return evaluate(logistic.isf, {"q": q, "loc": loc, "scale": scale}, (out,))


@of_x
def sigmoid(x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None) -> Floats:
    """1 / (1 + exp(-(x - loc) / scale)), which is `cdf`. Parameters are as for `pdf`.

    Examples
    --------
    >>> print(fl.sigmoid([-2, 0, 2]))
    [0.11920292 0.5        0.88079708]
    """
    return evaluate(logistic.cdf, {"x": x, "loc": loc, "scale": scale}, (out,))


@overload
def logit(p: Number) -> float: ...
@overload
def logit(p: ArrayLike, *, out: Out = None) -> Floats: ...
def logit(p: ArrayLike, *, out: Out = None) -> Any:
    """log(p / (1 - p)), accurate near 1/2 too. A `p` outside [0, 1] gives NaN.

    Examples
    --------
    >>> print(fl.logit([0.25, 0.5]))
    [-1.09861229  0.        ]
    """
    return evaluate(logistic.ppf, {"p": p, "loc": 0, "scale": 1}, (out,))


@overload
def log_mass(lower: Number, upper: Number, loc: Number = 0, scale: Number = 1) -> float: ...
@overload
def log_mass(
    lower: ArrayLike, upper: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None
) -> Floats: ...
def log_mass(
    lower: ArrayLike, upper: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1, *, out: Out = None
) -> Any:
    """log P(lower < X <= upper), however far out or narrow the interval. It must not be empty.

    Examples
    --------
    >>> print(fl.log_mass(1000, [1001, np.inf]))
    [-1000.45867515 -1000.        ]
    """
    checks.interval(arrays.reals("lower", lower), arrays.reals("upper", upper))
    operands = {"lower": lower, "upper": upper, "loc": loc, "scale": scale}
    return evaluate(truncated.log_mass, operands, (out,))


@overload
def sigmoid_grad(x: Number, loc: Number = 0, scale: Number = 1) -> tuple[float, float, float]: ...
@overload
def sigmoid_grad(
    x: ArrayLike,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    out: tuple[Out, Out, Out] | None = None,
) -> tuple[Floats, Floats, Floats]: ...
def sigmoid_grad(
    x: ArrayLike,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    out: tuple[Out, Out, Out] | None = None,
) -> tuple[Any, ...]:
    """The derivatives of `sigmoid` by `x`, by `loc` and by `scale`.

    Parameters are as for `pdf`, except that `out` is a tuple of three arrays.

    Examples
    --------
    >>> print(np.array(fl.sigmoid_grad(1.0, loc=0, scale=2)))
    [ 0.11750186 -0.11750186 -0.05875093]
    """
    if out is not None and not (isinstance(out, tuple) and len(out) == 3):
        raise TypeError("out must be a tuple of three arrays")
    return evaluate(
        logistic.sigmoid_grad, {"x": x, "loc": loc, "scale": scale}, out or (None, None, None)
    )


def _compile_as(public: Function, formula: Function) -> None:
    """Make `public` mean `formula` in users' compiled code."""

    def pick(x: Any) -> Any:
        if not isinstance(x, types.Integer | types.Float | types.Boolean):
            raise TypingError(f"in compiled code, {public.__name__} takes real scalars, not {x}")
        scalar = on_scalars(formula, float32 if x == types.float32 else float64)
        by_first_name: dict[str, Any] = {
            "x": lambda x, loc=0, scale=1: scalar(x, loc, scale),
            "q": lambda q, loc=0, scale=1: scalar(q, loc, scale),
            "p": lambda p: scalar(p, 0, 1),
        }
        return by_first_name[first]

    first = public.__code__.co_varnames[0]
    by_type(public)(lambda *args, **named: pick(args[0] if args else named[first]))


for _name in "pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf", "sigmoid_grad":
    _compile_as(globals()[_name], getattr(logistic, _name))
_compile_as(sigmoid, logistic.cdf)
_compile_as(logit, logistic.ppf)


by_type(log_mass)(lambda *args, **named: one_log_mass)
