"""From a matrix, y and the options to what the solver reads."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _checks
from .._jit.arrays import stride_of
from .._kernels.columns import Matrix
from .._kernels.regression.rows import Rows, is_binary
from .._kernels.regression.state import Model

METHODS = ("mle", "firth")
#: The solver keeps a few matrices of this side: 3 GB at the limit.
MOST_COLUMNS = 10_000
_ABSENT = np.empty(0)


@dataclass(frozen=True)
class Data:
    """Checked data. `y` is each row's share of successes, and `weights` include the trials."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None

    def rows(self) -> Rows:
        """The first fit's rows, where X or y is a stack."""
        X, weights, offsets = self.X, self.weights, self.offsets
        return Rows(
            Matrix(X, stride_of(X, -2), stride_of(X, -1)),
            X.shape[-2],
            self.y,
            _ABSENT if weights is None else weights,
            _ABSENT if offsets is None else offsets,
            weights is not None,
            offsets is not None,
        )


class Totals(NamedTuple):
    """What measures of fit need to know of the data, besides the loss."""

    size: float
    has_offset: bool
    #: The sum of the log binomial coefficients.
    log_choices: float = 0.0
    #: The loss of a model that fits every row's share exactly.
    perfect_loss: float = 0.0


def model_for(columns: int, method: Any, intercept: Any, l2: Any = 0.0) -> Model:
    firth = _checks.one_of("method", method, METHODS) == "firth"
    l2 = _checks.non_negative("l2", _checks.real("l2", l2))
    if not isinstance(intercept, bool | np.bool_):
        raise TypeError(f"intercept must be True or False, but got {intercept!r}")
    if firth and l2:
        raise ValueError("l2 must be 0 with method='firth', which has a penalty of its own")
    if columns + intercept == 0:
        raise ValueError("X has no columns and there is no intercept, which leaves nothing to fit")
    if columns > MOST_COLUMNS:
        raise ValueError(f"X has {columns} columns, but at most {MOST_COLUMNS} are supported")
    return Model(columns + int(intercept), bool(intercept), firth, l2, -1)


def term_names(columns: tuple[str, ...] | None, model: Model) -> tuple[str, ...]:
    return ("intercept",) * model.intercept + (columns or numbered(model.size - model.intercept))


@functools.lru_cache(maxsize=16)
def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(count))


def vector(name: str, value: Any, n: int) -> np.ndarray:
    """One double for each row of X, in order in memory. A single number stands for all."""
    array = _checks.double_array(name, value)
    if array.shape in ((n,), (n, 1)):
        return array.ravel()
    if array.ndim == 0 and name != "y":
        return np.full(n, array)
    found = f"{len(array)} values" if array.ndim == 1 else f"shape {array.shape}"
    raise ValueError(f"{name} has {found}, but X has {n} rows")


def check_labels(name: str, y: np.ndarray, missing_allowed: bool = False) -> None:
    """`y` is contiguous."""
    if is_binary(y, y.size):
        return
    other = y != (y > 0)
    missing = np.isnan(y)
    if (other & ~missing).any():
        hint = "; for counts of successes, pass trials" if name == "y" else ""
        raise ValueError(
            f"{name} must hold 0 and 1, or booleans, but holds {y[other & ~missing][0]:g}{hint}"
        )
    if not missing_allowed:
        raise ValueError(f"{name} has a missing value (NaN) in row {missing.argmax()}")


def weights_and_offsets(weights: Any, offset: Any, n: int) -> tuple[Any, Any]:
    return (
        None if weights is None else _checks.non_negative("weights", vector("weights", weights, n)),
        None if offset is None else _checks.finite("offset", vector("offset", offset, n)),
    )


def observations(
    X: np.ndarray, y: Any, weights: Any, trials: Any, offset: Any
) -> tuple[Data, Totals]:
    n = len(X)
    y = vector("y", y, n)
    weights, offset = weights_and_offsets(weights, offset, n)
    count = n if weights is None else float(weights.sum())
    if trials is None:
        check_labels("y", y)
        return Data(X, y, weights, offset), Totals(count, offset is not None)

    trials = _checks.non_negative("trials", vector("trials", trials, n))
    for name, counts in ("trials", trials), ("y", _checks.non_negative("y", y)):
        if (fractional := counts != np.rint(counts)).any():
            raise ValueError(
                f"with trials, {name} must hold whole counts, but holds {counts[fractional][0]}"
            )
    if (y > trials).any():
        raise ValueError(f"y exceeds trials in row {(y > trials).argmax()}")
    frequencies = np.ones(n) if weights is None else weights
    share = y / np.maximum(trials, 1)
    choices = _log_factorial(trials) - _log_factorial(y) - _log_factorial(trials - y)
    perfect = trials * _entropy(share, (trials - y) / np.maximum(trials, 1))
    count = float(frequencies[trials > 0].sum())
    sums = (float(np.sum(frequencies * terms)) for terms in (choices, perfect))
    return Data(X, share, frequencies * trials, offset), Totals(count, offset is not None, *sums)


def _entropy(p: Any, q: Any) -> Any:
    return -(p * np.log(p + (p == 0)) + q * np.log(q + (q == 0)))


def _log_factorial(counts: np.ndarray) -> np.ndarray:
    distinct = np.unique(counts)
    return np.array([math.lgamma(k + 1) for k in distinct])[distinct.searchsorted(counts)]
