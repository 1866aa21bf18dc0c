"""Showing how far a long job has come."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from .extras import needs

#: Lets the command line follow a long reduction without a parameter on every function.
listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def report(done: int, total: int) -> None:
    if listen := listener.get():
        listen(min(1.0, done / total))


@contextlib.contextmanager
def progress_bar(
    wanted: bool | None, total: int, done: int, unit: str
) -> Iterator[Callable[[int], Any]]:
    """By default a bar appears after a second, if someone is watching and tqdm is installed."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (wanted or (wanted is None and watched and importlib.util.find_spec("tqdm"))):
        yield lambda count: None
        return
    with needs("progress"):
        from tqdm.auto import tqdm
    with tqdm(
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=total > 9999,
        delay=0 if wanted else 1,
    ) as bar:
        yield bar.update
