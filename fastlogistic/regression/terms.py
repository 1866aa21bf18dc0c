"""From X as users hold it to a matrix, with a name for each coefficient."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._support import arrays, frames
from .estimation import MOST_COLUMNS
from .factors import Factor, factor_of, is_factor

CONSTANTS = "const", "Intercept"


@dataclass(frozen=True)
class Terms:
    """How the columns of a user's X become those of the solver's."""

    #: The user's columns, and whether a frame's are matched to them by name.
    columns: tuple[str, ...]
    by_name: bool
    #: Which coefficient is the intercept, or None.
    intercept: int | None
    #: A column of ones that stands for a first intercept, and is not read.
    constant: str | None = None
    factors: dict[str, Factor] = field(default_factory=dict)

    @functools.cached_property
    def read(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name != self.constant)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """One for each coefficient."""
        if not self.factors:
            return (self.constant or "intercept",) * (self.intercept == 0) + self.read
        return (self.constant or "intercept",) * (self.intercept == 0) + sum(
            map(self._of, self.read), ()
        )

    @property
    def slopes(self) -> tuple[str, ...]:
        """One for each column of the matrix."""
        return self.names[self.intercept == 0 :]

    def positions(self, terms: Any) -> np.ndarray:
        """The coefficients that a name or a list of names means. A factor means all its dummies."""
        if terms is None:
            return np.arange(len(self.names))
        found: list[int] = []
        for term in terms if np.iterable(terms) and not isinstance(terms, str) else [terms]:
            if not isinstance(term, str) or not (term in self.names or term in self.factors):
                known = ", ".join(map(repr, [*self.factors, *self.names][:20]))
                raise ValueError(f"terms must name coefficients among {known}, but has {term!r}")
            if self.names.count(term) > 1:
                raise ValueError(f"{term!r} names both the intercept and a column; rename that")
            found += map(self.names.index, self._of(term))
        if not found:
            raise ValueError("terms must name at least one coefficient")
        return np.array(list(dict.fromkeys(found)))

    def matrix_for(self, X: Any) -> np.ndarray:
        """New rows. Missing values become NaN."""
        frame = frames.as_frame("X", X)
        if frame is None and self.factors:
            raise TypeError("the fit has text or categorical columns, so X must be a frame")
        if frame is None:
            return self._from_array(np.atleast_1d(X) if np.isscalar(X) else X)
        given = frames.names_of(frame)
        if self.by_name and not frames.is_anonymous(X):
            if absent := [name for name in self.read if name not in given]:
                if frames.is_series(X) and len(self.read) == 1:
                    raise ValueError(
                        f"X is named {given[0]!r}, but the fit's column is {absent[0]!r}"
                    )
                raise ValueError(f"X lacks the columns {', '.join(map(repr, absent))}")
            return self.encoded(frame, [given.index(name) for name in self.read])
        if len(given) == len(self.read):
            return self.encoded(frame, list(range(len(given))))
        return self._from_array(X)

    def encoded(self, frame: Any, places: list[int]) -> np.ndarray:
        """The matrix of a frame that has the columns to read in these places."""
        labels = frame.columns
        if not self.factors and (plain := frames.plain_values(frame, places)) is not None:
            return plain
        X, j = np.empty((len(frame), len(self.slopes)), order="F"), 0
        for name, place in zip(self.read, places, strict=True):
            column, width = frame.get_column(labels[place]), len(self._of(name))
            if name in self.factors:
                self.factors[name].fill(column, X[:, j : j + width])
            else:
                X[:, j] = frames.numbers_in(f"column {str(labels[place])!r} of X", column)
            j += width
        return X

    def _of(self, name: str) -> tuple[str, ...]:
        return self.factors[name].names if name in self.factors else (name,)

    def _from_array(self, X: Any) -> np.ndarray:
        X = as_matrix(X)
        if self.constant and X.shape[1] == len(self.columns):
            return np.delete(X, self.columns.index(self.constant), axis=1)
        if X.shape[1] != len(self.read):
            hint = "; write a single row as [[...]]" if X.shape == (len(self.read), 1) else ""
            raise ValueError(f"X has {X.shape[1]} columns, but the fit has {len(self.read)}{hint}")
        return X


def design_matrix(X: Any, intercept: Any, per_row: float = 1) -> tuple[np.ndarray, Terms]:
    """`per_row` is how many observations a row stands for."""
    if not isinstance(intercept, bool | np.bool_):
        raise TypeError(f"intercept must be True or False, but got {intercept!r}")
    if (frame := frames.as_frame("X", X)) is None:
        matrix = as_matrix(X)
        return matrix, numbered(matrix.shape[1], bool(intercept))
    columns = dict(zip(frames.names_of(frame), frame.iter_columns(), strict=True))
    if frames.is_anonymous(X):
        columns = {"x1": frame.get_column(frame.columns[0])}
    terms = terms_of(
        columns, bool(intercept), len(frame) * max(1, per_row), not frames.is_anonymous(X)
    )
    return terms.encoded(
        frame, [j for j, name in enumerate(columns) if name != terms.constant]
    ), terms


def terms_of(
    columns: dict[str, Any], intercept: bool, observations: float, by_name: bool = True
) -> Terms:
    """Only the distinct values of each column matter."""
    names = tuple(columns)
    levelled = {name: column for name, column in columns.items() if is_factor(column)}
    ones = (
        n
        for n in CONSTANTS
        if n in columns and n not in levelled and (columns[n].to_numpy() == 1).all()
    )
    constant = next(ones, None)
    found: dict[str, Factor] = {}
    for name, column in levelled.items():
        # Without an intercept, the first factor has nothing to be compared with.
        has_reference = intercept or constant is not None or bool(found)
        found[name] = factor_of(name, column, has_reference, observations)
    if intercept or (constant and names[0] == constant):
        terms = Terms(names, by_name, 0, constant, found)
    else:
        terms = Terms(names, by_name, None, None, found)
        terms = (
            Terms(names, by_name, terms.names.index(constant), None, found) if constant else terms
        )
    if len(terms.slopes) > MOST_COLUMNS:
        raise ValueError(
            f"X gives {len(terms.slopes)} columns, but at most {MOST_COLUMNS} are supported"
        )
    if len(set(terms.slopes)) < len(terms.slopes):
        raise ValueError(
            f"X gives several columns named {Counter(terms.slopes).most_common()[0][0]!r}"
        )
    return terms


@functools.lru_cache(maxsize=16)
def numbered(count: int, intercept: bool) -> Terms:
    return Terms(tuple(f"x{j + 1}" for j in range(count)), False, 0 if intercept else None)


def as_matrix(X: Any) -> np.ndarray:
    X = arrays.real_array("X", X)
    if X.ndim not in (1, 2):
        raise ValueError(f"X must be a vector or a matrix, but has shape {X.shape}")
    return X[:, None] if X.ndim == 1 else X
