"""Lets the command line follow a long reduction without a parameter on every function."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def report(done: int, total: int) -> None:
    if listen := listener.get():
        listen(min(1.0, done / total))
