"""The middle of a clustered sandwich, in the whitened coordinates of a fit's root."""

from typing import Any

import numpy as np
lazy from scipy import sparse

from .inputs import Data

_VALUES_AT_ONCE = 1 << 20


def clustered_middle(
    data: Data, p: np.ndarray, root: np.ndarray, codes: np.ndarray, leave_out: bool
) -> np.ndarray:
    """`p` has the fitted probabilities, and `codes` numbers the clusters from 0.

    With `leave_out`, each cluster's score becomes the Newton step of the fit without that cluster.
    """
    weights = 1.0 if data.weights is None else data.weights
    count, first = int(codes.max()) + 1, len(root) - data.X.shape[1]
    residuals = (data.y - p) * weights
    scores = _sums(data.X, residuals, codes, count) @ root[first:]
    if first:
        scores += np.outer(np.bincount(codes, residuals, count), root[0])
    if leave_out:
        order, variances = np.argsort(codes), p * (1 - p) * weights
        step = 1 + _VALUES_AT_ONCE // root.shape[1] ** 2
        cuts = np.searchsorted(codes[order], np.arange(0, count + step, step))
        for low, start, stop in zip(range(0, count, step), cuts, cuts[1:], strict=False):
            rows, own = order[start:stop], scores[low : low + step]
            z = data.X[rows] @ root[first:] + root[:first].sum(axis=0)
            parts = [
                _sums(z, variances[rows] * column, codes[rows] - low, len(own)) for column in z.T
            ]
            rest = np.eye(len(parts)) - np.stack(parts, axis=1)
            # Without a cluster that alone fixes a coefficient, that one stays as it is.
            own[:] = (np.linalg.pinv(rest, 1e-10, hermitian=True) @ own[..., None])[..., 0]
    return scores.T @ scores


def _sums(X: np.ndarray, factors: np.ndarray, codes: np.ndarray, count: int) -> Any:
    """Each cluster's sum of rows times factors."""
    sums, step = np.zeros((count, X.shape[1])), max(count, _VALUES_AT_ONCE // (1 + X.shape[1]))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        size = len(X[rows])
        members = (factors[rows], codes[rows], np.arange(size + 1, dtype=codes.dtype))
        sums += sparse.csc_array(members, shape=(count, size)) @ X[rows]
    return sums
