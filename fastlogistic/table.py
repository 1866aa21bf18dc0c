"""The tables that summaries return."""

import html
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
        return "\n\n".join(
            part
            for part in (self._above, *map(aligned_columns, self._blocks()), self._below)
            if part
        )

    def _repr_html_(self) -> str:
        above, below = (
            html.escape(text).replace("\n", "<br>") for text in (self._above, self._below)
        )
        tables = "".join(map(_as_html, self._blocks()))
        # MathJax would take a name with two dollar signs for a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{above}</p>{tables}<p>{below}</p></div>'
        )

    def _blocks(self) -> list[dict[str, list[Any]]]:
        """The tables that are shown."""
        return [self]


def aligned_columns(columns: dict[str, list[Any]]) -> str:
    """Text to the left, numbers to the right."""
    padded = []
    for name, values in columns.items():
        cells = [name, *map(_cell, values)]
        width = max(map(len, cells))
        pad = str.ljust if values and isinstance(values[0], str) else str.rjust
        padded.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def _as_html(columns: dict[str, list[Any]]) -> str:
    def row(cells: Any, tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(_cell(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row(cells, "td") for cells in zip(*columns.values(), strict=True))
    return f"<table><thead>{row(columns, 'th')}</thead><tbody>{body}</tbody></table>"


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
