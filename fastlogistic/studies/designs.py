"""Designs: a fixed X, or how to draw a new one for each replicate."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from .._jit.entry import origin, type_inside
from .._jit.parts import Part
from .._kernels import designs as kernels
from .._kernels.regression.prediction import predictions
from .._kernels.sources import TILE, Uniforms
from .._support import arrays, checks, labels
from .._support.frozen import read_only
from .._support.types import MatrixLike
from ..regression.diagnosis import first_unusable
from ..regression.estimation import MOST_COLUMNS
from ..regression.terms import design_matrix, numbered
from .margins import label_of, tabulated

_NO_MATRIX = np.empty((0, 0))


@dataclass(frozen=True)
class _Exchangeable:
    n: int
    d: int

    def __post_init__(self) -> None:
        self.__dict__.update(
            n=checks.whole("n", self.n, least=1),
            d=checks.whole("d", self.d, least=1, most=MOST_COLUMNS),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns."""
        return numbered(self.d, False).names

    def _stored(self) -> tuple[dict[str, Any], np.ndarray]:
        return {"kind": type(self).__name__, **asdict(self)}, _NO_MATRIX


@dataclass(frozen=True)
class NormalDesign(_Exchangeable):
    """`n` rows of `d` standard normal columns, each pair with correlation `corr`.

    Examples
    --------
    >>> fl.NormalDesign(200, 5, corr=0.3)
    NormalDesign(n=200, d=5, corr=0.3)
    """

    corr: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__["corr"] = _common_correlation(self.corr, self.d)

    def _columns(self) -> tuple[Part, np.ndarray]:
        return kernels.normal_columns, np.array([self.corr])


@dataclass(frozen=True)
class BinaryDesign(_Exchangeable):
    """`n` rows of `d` independent columns, each 1 with probability `p` and otherwise 0.

    Examples
    --------
    >>> fl.BinaryDesign(50, 2)
    BinaryDesign(n=50, d=2, p=0.5)
    """

    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__["p"] = checks.between("p", self.p, 0, 1)

    def _columns(self) -> tuple[Part, np.ndarray]:
        return kernels.binary_columns, np.array([self.p])


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Design:
    """`n` rows with any margins, or drawn with replacement from real ones.

    Parameters
    ----------
    n : int
    columns : dict from name to distribution, or array_like or data frame
        Anything with a `ppf`, discrete too; or the rows to resample, as `regress` takes them.
    corr : float or matrix
        Of the normal copula that joins the margins. Columns that are not normal correlate less.

    Examples
    --------
    >>> from scipy import stats
    >>> fl.Design(200, {"treat": stats.bernoulli(0.5), "crp": stats.lognorm(0.7)}, corr=0.3)
    Design(200, {'treat': bernoulli(0.5), 'crp': lognorm(0.7)}, corr=0.3)
    """

    n: int
    names: tuple[str, ...]
    corr: Any
    #: How each margin is shown, and nothing for resampled rows.
    _margins: tuple[str, ...]
    #: As the kernel's part reads it.
    _table: np.ndarray

    def __init__(
        self, n: int, columns: Mapping[str, Any] | MatrixLike, corr: ArrayLike = 0.0
    ) -> None:
        n = checks.whole("n", n, least=1)
        if isinstance(columns, Mapping):
            names, margins = tuple(map(str, columns)), list(columns.values())
            if not 0 < len(set(names) - {"intercept"}) == len(names) <= MOST_COLUMNS:
                raise ValueError(
                    f"columns must have 1 to {MOST_COLUMNS} distinct names, other than 'intercept'"
                )
            corr, factor = _copula(corr, names)
            parts = [*map(tabulated, names, margins, strict=True), factor.ravel()]
            starts = 1 + len(names) + np.cumsum([0, *map(len, parts[:-1])])
            starts[-1] *= factor.size > 0
            self._hold(
                n, names, corr, tuple(map(label_of, margins)), np.concatenate([starts, *parts])
            )
        else:
            if np.any(corr):
                raise ValueError("corr must be 0 for resampled rows, which keep their own")
            rows, names = fixed_design(columns, True)
            if not rows.size:
                raise ValueError(f"columns must hold rows to resample, but has shape {rows.shape}")
            self._hold(n, names[1:], 0.0, (), np.r_[len(rows), rows.ravel()])

    @property
    def d(self) -> int:
        """The number of columns."""
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and all(
            np.array_equal(own, vars(other)[name]) for name, own in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash((self.n, self.names, self._margins))

    def __repr__(self) -> str:
        if not self._margins:
            return f"Design({self.n}, <{int(self._table[0])} rows of {', '.join(self.names)}>)"
        margins = ", ".join(map("{!r}: {}".format, self.names, self._margins, strict=True))
        return f"Design({self.n}, {{{margins}}}, corr={self.corr})"

    def _hold(self, n: int, names: Any, corr: Any, margins: Any, table: np.ndarray) -> Self:
        fields = {"n": n, "names": tuple(names), "corr": corr, "_margins": tuple(margins)}
        self.__dict__.update(fields, _table=read_only(table))
        return self

    def _columns(self) -> tuple[Part, np.ndarray]:
        part = kernels.copula_columns if self._margins else kernels.resampled_columns
        return part, arrays.double_array("design", self._table)

    def _stored(self) -> tuple[dict[str, Any], np.ndarray]:
        fields = {"n": self.n, "names": self.names, "corr": self.corr, "margins": self._margins}
        return {"kind": "Design", **fields}, self._table[None]


RandomDesign = NormalDesign | BinaryDesign | Design  # isinstance refuses a `type` alias
type AnyDesign = RandomDesign | np.ndarray


def checked_design(design: Any, intercept: Any) -> tuple[AnyDesign, tuple[str, ...]]:
    """Also the coefficients' names."""
    if isinstance(design, RandomDesign):
        return design, design_matrix(np.empty((0, 0)), intercept)[1].names + design.names
    return fixed_design(design, intercept)


def fixed_design(given: Any, intercept: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    matrix, terms = design_matrix(given, intercept)
    matrix = np.array(matrix, dtype=float, order="C")
    if not np.isfinite(matrix).all():
        raise ValueError(f"design: {first_unusable(matrix, terms.slopes)}")
    return read_only(matrix), terms.names


def design_from(settings: dict[str, Any] | None, matrix: np.ndarray) -> AnyDesign:
    """The inverse of a design's `_stored`."""
    if settings is None:
        return matrix
    if (kind := settings.pop("kind")) == "Design":
        kernels.check_table(matrix[0], len(settings["names"]), bool(settings["margins"]))
        return object.__new__(Design)._hold(**settings, table=matrix[0])
    kinds: dict[str, Any] = {"NormalDesign": NormalDesign, "BinaryDesign": BinaryDesign}
    return kinds[kind](**settings)


def resized(design: AnyDesign, n: int) -> RandomDesign:
    """A fixed design's rows are resampled."""
    twin = copy.copy(Design(n, design) if isinstance(design, np.ndarray) else design)
    twin.__dict__["n"] = n
    return twin


def sampler_for(design: AnyDesign, coef: np.ndarray, most: int) -> Callable[[Uniforms, int], Any]:
    """From a first stream and a count of at most `most` replicates to their X and Y.

    Each call overwrites the last, since fresh memory faults in slowly on Dask's workers.
    """
    if isinstance(design, np.ndarray):
        n, d, make, table, baseline = len(design), 0, 0, np.zeros(1), predictions(design, coef)[0]
    else:
        n, d, (part, table) = design.n, design.d, design._columns()
        stream, span = type_inside(Uniforms(0, (0, 0), 0, 0)), types.UniTuple(types.intp, 2)
        make = part.address(stream, span, int, int, np.float64, np.float64)
        baseline = np.full(n, coef[: len(coef) - d].sum())
    slopes, X, Y = coef[len(coef) - d :], np.empty((most, d, n)), np.empty((most, n))

    def draw(uniforms: Uniforms, count: int) -> tuple[np.ndarray, np.ndarray]:
        x, y = X[:count], Y[:count]
        args = uniforms, n, d, make, origin(table), slopes, baseline, x.reshape(-1), y.reshape(-1)
        kernels.draw_samples.run(len(y) * -(-n // TILE), min(n, TILE) * (1.0 + d), args)
        return design if isinstance(design, np.ndarray) else x.transpose(0, 2, 1), y

    return draw


def _common_correlation(value: Any, d: int) -> float:
    return checks.between("corr", value, -1 / max(1, d - 1), 1)


def _copula(given: Any, names: tuple[str, ...]) -> tuple[Any, np.ndarray]:
    """The correlation as a number or as lists, and its Cholesky factor unless it is zero."""
    d, matrix = len(names), arrays.double_array("corr", given)
    if matrix.ndim == 0:
        corr = _common_correlation(given, d)
        return corr, np.linalg.cholesky(np.where(np.eye(d), 1, corr)) if corr else _NO_MATRIX
    labels.in_order("corr", given, names)
    if set(columns := tuple(getattr(given, "columns", names))) == set(names) and columns != names:
        raise ValueError(f"the columns of corr must be in the order {names}, not {columns}")
    if matrix.shape != (d, d) or not (
        np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
    ):
        raise ValueError(f"corr must be a symmetric {d} x {d} matrix with a diagonal of ones")
    try:
        return matrix.tolist(), np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ValueError("corr must be positive definite, but no columns have these") from None
