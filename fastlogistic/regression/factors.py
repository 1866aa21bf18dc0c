"""Text and categorical columns, and their treatment dummies. Columns are narwhals series."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import frames

_NUMBER = re.compile(r"\s*[-+$€£<>]*\s*\d*[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*[%$€£]?\s*")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", ".", "-"}


@dataclass(frozen=True)
class Factor:
    column: str
    levels: tuple[Any, ...]
    #: Whether the first level has no dummy.
    has_reference: bool

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}[{level}]" for level in self.levels[self.has_reference :])

    def fill(self, column: Any, dummies: np.ndarray) -> None:
        codes, present = frames.coded(column)
        if unseen := [level for level in present if level not in set(self.levels)]:
            raise ValueError(
                f"column {self.column!r} of X has the level {unseen[0]!r}, unseen in the fit"
            )
        places = {level: k - self.has_reference for k, level in enumerate(self.levels)}
        own = np.array([*map(places.get, present), -1], np.intp)[codes]
        dummies[:] = own[:, None] == np.arange(dummies.shape[1])
        dummies[codes < 0] = np.nan


def is_factor(column: Any) -> bool:
    return frames.is_categorical(column) or frames.is_text(column)


def factor_of(name: str, column: Any, has_reference: bool, observations: float) -> Factor:
    levels, where = frames.coded(column)[1], f"column {name!r} of X"
    if frames.is_text(column):
        telling = [level for level in levels if str(level).strip().lower() not in _MISSING]
        numbers = [level for level in telling if _NUMBER.fullmatch(str(level))]
        if 2 * len(numbers) > len(telling):
            raise TypeError(
                f"{where} looks like numbers held as text, such as {numbers[0]!r}; "
                "convert it to numbers, or to a categorical if they are labels"
            )
    if len(levels) > max(5, 0.6 * observations):
        raise ValueError(
            f"{where} has {len(levels)} levels, one for nearly every row; drop it if it is an ID"
        )
    if len(levels) <= has_reference:
        raise ValueError(f"{where} has {'only one level' if levels else 'no values'}; drop it")
    return Factor(name, tuple(levels), has_reference)
