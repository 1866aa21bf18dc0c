"""The solver's records, as Python reads them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._jit.lanes import WIDTH
from .._kernels.regression import fits


@dataclass
class Fits:
    """Every array has a first axis for the fits, and NaN for those that failed."""

    records: np.ndarray
    reps: int
    size: int
    #: That of the last solver, from which a single fit's failure is explained.
    memory: Any = None

    @classmethod
    def empty(cls, reps: int, size: int, matrices: int, is_side_by_side: bool = False) -> Fits:
        fields = fits.COEFFICIENTS + size * (2 + matrices * size)
        return cls(
            np.empty((fields, cls.spacing_for(reps) if is_side_by_side else reps)), reps, size
        )

    @staticmethod
    def spacing_for(reps: int) -> int:
        """Fits side by side write whole registers."""
        return -(-reps // WIDTH) * WIDTH

    @property
    def spacing(self) -> int:
        return self.records.shape[1]

    def field(self, number: int) -> np.ndarray:
        return self.records[number, : self.reps]

    def fail(self, fit: int, code: int) -> None:
        """Record a fit that was not even tried."""
        self.records[: fits.COEFFICIENTS + 2 * self.size, fit] = np.nan
        self.records[[fits.CODE, fits.ITERATIONS], fit] = code, 0

    @property
    def coef(self) -> np.ndarray:
        return self._block(0, self.size)

    @property
    def se(self) -> np.ndarray:
        return self._block(self.size, self.size)

    @property
    def root(self) -> np.ndarray:
        """Times its transpose, the covariance matrix."""
        return self._matrix(0)

    @property
    def visited_matrix(self) -> np.ndarray:
        return self._matrix(1)

    def _matrix(self, number: int) -> np.ndarray:
        block = self._block(self.size * (2 + number * self.size), self.size**2)
        return block.reshape(self.reps, self.size, self.size)

    def _block(self, start: int, count: int) -> np.ndarray:
        return self.records[fits.COEFFICIENTS + start :][:count, : self.reps].T
