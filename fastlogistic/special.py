"""`expit`, `log_expit` and `logit` as NumPy ufuncs, in place of those of `scipy.special`.

Each is built, or loaded from the cache, when it is first imported or used.

Examples
--------
>>> from fastlogistic.special import expit
>>> expit([-1, 0, 1], np.zeros(3), where=[True, True, False])
array([0.26894142, 0.5       , 0.        ])
"""

from typing import TYPE_CHECKING

import numpy as np

from . import pointwise
from ._formulas import logistic
from ._jit.compile import Function, by_type
from ._jit.ufuncs import ufunc_of
from ._kernels.pointwise import Signature, loop_of
from ._support.arrays import DOUBLE, SINGLE

__all__ = ["expit", "log_expit", "logit"]

expit: np.ufunc
log_expit: np.ufunc
logit: np.ufunc

_DEFINITIONS: dict[str, tuple[Function, Function, str]] = {
    "expit": (logistic.cdf, pointwise.cdf, "1 / (1 + exp(-x))."),
    "log_expit": (logistic.logcdf, pointwise.logcdf, "log(expit(x)), accurate in both tails."),
    "logit": (logistic.ppf, pointwise.logit, "log(x / (1 - x)), and NaN outside [0, 1]."),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> np.ufunc:
        if name not in _DEFINITIONS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        formula, in_compiled_code, doc = _DEFINITIONS[name]
        loops = [loop_of(formula, Signature((d,), (d,), d, True)) for d in (DOUBLE, SINGLE)]
        ufunc = globals().setdefault(name, ufunc_of(name, doc, 1, loops))
        by_type(ufunc)(lambda x: lambda x: in_compiled_code(x))
        return ufunc


def __dir__() -> list[str]:
    return __all__
