"""Imports of optional libraries."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs(extra: str) -> Iterator[None]:
    """Name the extra to install if an import inside the block fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"{error.name} is missing: install the extra fastlogistic[{extra}]"
        raise ModuleNotFoundError(advice, name=error.name) from error
