"""Random designs, whose X is drawn anew for each replicate."""

from dataclasses import dataclass

from .._support import arrays, checks
from ..regression.estimation import MOST_COLUMNS


@dataclass(frozen=True)
class _RandomDesign:
    n: int
    d: int

    def __post_init__(self) -> None:
        self.__dict__.update(
            n=checks.whole("n", self.n, least=1),
            d=checks.whole("d", self.d, least=1, most=MOST_COLUMNS),
        )


@dataclass(frozen=True)
class NormalDesign(_RandomDesign):
    """`n` rows of `d` standard normal columns, each pair with correlation `corr`.

    Examples
    --------
    >>> fl.NormalDesign(200, 5, corr=0.3)
    NormalDesign(n=200, d=5, corr=0.3)
    """

    corr: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        corr = self.__dict__["corr"] = arrays.real("corr", self.corr)
        least = -1 / max(1, self.d - 1)
        if not least < corr < 1:
            raise ValueError(f"corr must lie strictly between {least:g} and 1, but got {corr}")


@dataclass(frozen=True)
class BinaryDesign(_RandomDesign):
    """`n` rows of `d` independent columns, each 1 with probability `p` and otherwise 0.

    Examples
    --------
    >>> fl.BinaryDesign(50, 2)
    BinaryDesign(n=50, d=2, p=0.5)
    """

    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        p = self.__dict__["p"] = arrays.real("p", self.p)
        if not 0 < p < 1:
            raise ValueError(f"p must lie strictly between 0 and 1, but got {p}")
