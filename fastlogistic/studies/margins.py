"""A margin as a table: its quantile at Phi(z), in cubic pieces of z that are halved until they fit.

A step is cornered until its piece has next to no probability, so discrete values are exact.
"""

import math
from typing import Any

import numpy as np
lazy from scipy import special

from .._kernels.designs import CELLS, PIECE, REACH

_TOLERANCE, _NEGLIGIBLE, _MOST_PIECES = 2.5e-8, 1e-13, 50_000
# Chebyshev's points. The cubic goes through every third, and the others check it.
_NODES = (1 - np.cos(np.pi * np.arange(10) / 9)) / 2
_POWERS = _NODES[:, None] ** np.arange(4)
_TO_CUBIC = np.linalg.inv(_POWERS[::3])


def tabulated(name: str, margin: Any) -> np.ndarray:
    """The cells and the pieces that `through_copula` reads."""

    def at(z: Any) -> np.ndarray:
        return _quantiles(name, margin, special.ndtr(z))

    ladder = at(np.array([-5, -3, -0.67, 0, 0.67, 3, 5]))
    spread = next((gap for gap in ladder[4:] - ladder[2::-1] if gap > 0), 0.0)
    if not spread:
        raise ValueError(f"the margin of {name!r} is constant, or its ppf does not rise")
    edges = np.linspace(-REACH, REACH, 65)
    starts, ends, done = edges[:-1], edges[1:], []
    while len(starts):
        widths, left, right = ends - starts, at(starts), at(ends)
        mass = widths * np.exp(-np.minimum(starts**2, ends**2) / 2) / math.sqrt(2 * math.pi)
        cubics, is_done = np.zeros((len(starts), 4)), (left == right) | (mass < _NEGLIGIBLE)
        values = at(starts[~is_done, None] + widths[~is_done, None] * _NODES) - left[~is_done, None]
        cubics[~is_done] = values[:, ::3] @ _TO_CUBIC.T
        # Near 1, probabilities are so coarse that the quantiles are noisy.
        allowed = _TOLERANCE * np.maximum(
            spread, np.minimum(abs(left - ladder[3]), abs(right - ladder[3]))
        )
        allowed += 1e-15 * abs(left) + 3e-16 * abs(right - left) / mass
        is_done[~is_done] = (
            abs(cubics[~is_done] @ _POWERS.T - values).max(axis=1) <= allowed[~is_done]
        )
        if (right < left - allowed).any():
            raise ValueError(f"the ppf of {name!r} must not fall, but does")
        slopes = cubics[:, 1:] / widths[:, None] ** np.arange(1, 4)
        done.append(
            np.column_stack([starts, left, slopes, np.where(slopes.any(axis=1), right, left)])[
                is_done
            ]
        )
        middles = (starts + widths / 2)[~is_done]
        starts, ends = np.r_[starts[~is_done], middles], np.r_[middles, ends[~is_done]]
        if len(starts) > _MOST_PIECES:
            raise ValueError(
                f"the margin of {name!r} has over {_MOST_PIECES // 2:,} steps, or a noisy ppf; "
                "use a continuous one"
            )
    return _table(np.concatenate(done))


def _table(pieces: np.ndarray) -> np.ndarray:
    pieces = pieces[np.argsort(pieces[:, 0])]
    pieces = pieces[np.r_[True, (pieces[1:, 1:] != pieces[:-1, 1:]).any(axis=1)]]
    cells = np.linspace(-REACH, REACH, CELLS + 1)[:-1]
    firsts = np.searchsorted(pieces[:, 0], cells, "right") - 1
    return np.r_[CELLS + PIECE * firsts, pieces.ravel(), 2 * REACH]


def _quantiles(name: str, margin: Any, u: np.ndarray) -> np.ndarray:
    ppf = getattr(margin, "ppf", None) or getattr(margin, "icdf", None)
    if not callable(ppf):
        raise TypeError(f"the margin of {name!r} must have a ppf, but is {type(margin).__name__}")
    try:
        values = np.asarray(ppf(u.ravel()) if u.size else u, float).reshape(u.shape)
    except (TypeError, ValueError) as error:
        need = "must give a number for each of an array of probabilities"
        raise TypeError(f"the ppf of {name!r} {need}: {error}") from error
    if not (is_finite := np.isfinite(values)).all():
        found = f"{values[~is_finite][0]} at {u[~is_finite][0]}"
        raise ValueError(f"the ppf of {name!r} must be finite, but gives {found}")
    return values


def label_of(margin: Any) -> str:
    """How a design shows it."""
    if hasattr(margin, "kwds") and hasattr(margin, "dist"):  # frozen by SciPy
        arguments = [*map(str, margin.args), *(f"{k}={v}" for k, v in margin.kwds.items())]
        return f"{margin.dist.name}({', '.join(arguments)})"
    return type(margin).__name__ if " at 0x" in repr(margin) else repr(margin)[:80]
