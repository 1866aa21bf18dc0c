"""From a matrix, y and the weights to what the solver reads."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._jit.entry import origin
from .._kernels.regression.prediction import predictions
from .._kernels.regression.rows import is_binary
from .._support import arrays, checks

# Counts that were worked out from shares, in single precision too, miss by up to this share.
_NEARLY_WHOLE = 1e-6


@dataclass(frozen=True)
class Data:
    """Checked data. In a batch, each array may have a first axis for the fits."""

    X: np.ndarray
    #: Each row's share of successes.
    y: np.ndarray
    #: The product of all weights and the trials.
    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None
    #: How many independent observations each row stands for.
    counts: np.ndarray | None = None
    #: None for a single fit.
    reps: int | None = None

    @property
    def size(self) -> int:
        return self.X.shape[-2]

    @property
    def counted_rows(self) -> int:
        return self.size if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def observations(self) -> Any:
        return self.size if self.counts is None else self.counts.sum(axis=-1)

    def of_fit(self, fit: int) -> Data:
        return self._taken(fit, None)

    def of_fits(self, fits: np.ndarray) -> Data:
        """Some fits, given in order."""
        return self if len(fits) == (self.reps or 1) else self._taken(fits, len(fits))

    def with_columns(self, columns: list[int]) -> Data:
        return replace(self, X=self.X[..., columns])

    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value, in a single fit's rows that have weight."""
        X = self.X if self.weights is None or self.weights.all() else self.X[self.weights > 0]
        return X.min(axis=0), X.max(axis=0)

    def class_weights(self, dummies: list[int]) -> np.ndarray:
        """The weights of successes and of failures in rows with none of these dummies, and each."""
        X, weights = self.X[:, dummies], 1 if self.weights is None else self.weights
        members = np.column_stack([~X.any(axis=1), X])
        return members.T @ np.column_stack([self.y * weights, (1 - self.y) * weights])

    def log_odds(self, coef: np.ndarray) -> np.ndarray:
        """Shaped (fits, rows), for coefficients that may start with an intercept."""
        eta = predictions(self.X, coef)[0]
        return eta if self.offsets is None else np.add(eta, self.offsets, out=eta)

    def _taken(self, index: Any, reps: int | None) -> Data:
        vectors = self.y, self.weights, self.offsets, self.counts
        y, weights, offsets, counts = (v if v is None or v.ndim == 1 else v[index] for v in vectors)
        assert y is not None
        return Data(
            self.X if self.X.ndim == 2 else self.X[index], y, weights, offsets, counts, reps
        )


class Totals(NamedTuple):
    """What measures of fit need to know of the data, besides the loss."""

    size: float
    has_offset: bool
    #: The sum of the log binomial coefficients.
    log_choices: float = 0.0
    #: The loss of a model that fits every row's share exactly.
    perfect_loss: float = 0.0


def vector(name: str, value: Any, n: int) -> np.ndarray:
    """One double for each row of X, in order in memory. A single number stands for all."""
    array = arrays.double_array(name, value)
    if array.shape in ((n,), (n, 1)):
        return array.ravel()
    if array.ndim == 0 and name != "y":
        return np.full(n, array)
    found = f"{len(array)} values" if array.ndim == 1 else f"shape {array.shape}"
    raise ValueError(f"{name} has {found}, but X has {n} rows")


def check_labels(name: str, y: np.ndarray, missing_allowed: bool = False) -> None:
    """`y` holds contiguous doubles."""
    if is_binary(origin(y), y.size):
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


def is_fractional(values: Any) -> Any:
    return abs(values - np.rint(values)) > _NEARLY_WHOLE * np.minimum(abs(values), 1e3)


def weights_for(weights: Any, sampling_weights: Any) -> tuple[Any, Any]:
    """The rows' weights and counts. Sampling weights are scaled to a mean of 1."""
    if sampling_weights is None:
        return weights, weights
    counts = np.ones(sampling_weights.shape[-1]) if weights is None else weights
    product = counts * sampling_weights
    total = product.sum(axis=-1, keepdims=True)
    counts = counts * (product > 0)
    return product * (counts.sum(axis=-1, keepdims=True) / (total + (total == 0))), counts


def observations(
    X: np.ndarray, y: Any, weights: Any, counts: Any, trials: Any, offset: Any
) -> tuple[Data, Totals]:
    """Weights and counts come from `weights_for`."""
    n, X = len(X), X.view()  # which keeps its shape, whatever is done to the user's array
    y = vector("y", y, n)
    offset = None if offset is None else checks.finite("offset", vector("offset", offset, n))
    if trials is None:
        check_labels("y", y)
        data = Data(X, y, weights, offset, counts)
        return data, Totals(np.asarray(data.observations).item(), offset is not None)

    trials, y = _whole("trials", vector("trials", trials, n)), _whole("y", y)
    if (y > trials).any():
        raise ValueError(f"y exceeds trials in row {(y > trials).argmax()}")
    weights = np.ones(n) if weights is None else weights
    counts = (trials > 0) * (1.0 if counts is None else counts)
    share = y / np.maximum(trials, 1)
    choices = _log_factorial(trials) - _log_factorial(y) - _log_factorial(trials - y)
    perfect = trials * entropy(share, (trials - y) / np.maximum(trials, 1))
    sums = (float(np.sum(weights * terms)) for terms in (choices, perfect))
    totals = Totals(float(counts.sum()), offset is not None, *sums)
    return Data(X, share, weights * trials, offset, counts), totals


def entropy(p: Any, q: Any) -> Any:
    return -(p * np.log(p + (p == 0)) + q * np.log(q + (q == 0)))


def _whole(name: str, counts: np.ndarray) -> np.ndarray:
    if (fractional := is_fractional(checks.non_negative(name, counts))).any():
        found = counts[fractional][0]
        raise ValueError(f"with trials, {name} must hold whole counts, but holds {found}")
    return np.rint(counts)


def _log_factorial(counts: np.ndarray) -> np.ndarray:
    distinct = np.unique(counts)
    return np.array([math.lgamma(k + 1) for k in distinct])[distinct.searchsorted(counts)]
