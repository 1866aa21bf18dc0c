"""The tables that summaries return."""

from typing import Any


class Table(dict[str, list[Any]]):
    """Named columns that print as a table. `pandas.DataFrame` and `polars.DataFrame` take one.

    Examples
    --------
    >>> fl.Table({"term": ["a", "b"], "coef": [0.25, -12.0]})
    term  coef
    a     0.25
    b      -12
    """

    def __init__(self, columns: dict[str, list[Any]], above: str = "", below: str = "") -> None:
        super().__init__(columns)
        self._above, self._below = above, below

    def __repr__(self) -> str:
        return "\n\n".join(part for part in (self._above, self._body(), self._below) if part)

    def _body(self) -> str:
        return aligned_columns(self)


def aligned_columns(columns: dict[str, list[Any]]) -> str:
    """Text to the left, numbers to the right."""
    padded = []
    for name, values in columns.items():
        cells = [name, *(f"{v:.6g}" if isinstance(v, float) else str(v) for v in values)]
        width = max(map(len, cells))
        pad = str.ljust if values and isinstance(values[0], str) else str.rjust
        padded.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
