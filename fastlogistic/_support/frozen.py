"""The base of results that hold arrays."""

from typing import Any

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    array.setflags(False)  # type: ignore[call-arg]  # the keyword takes twice as long
    return array


class Frozen:
    """Makes the arrays among a frozen dataclass's fields read-only, also after unpickling."""

    def __post_init__(self) -> None:
        for value in self.__dict__.values():
            if type(value) is np.ndarray:
                read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()
