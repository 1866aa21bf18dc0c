"""Sends work to an executor, a little ahead of its workers."""

import itertools
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

from .._jit.threads import single_threaded


def check_executor(executor: Any) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        kind = type(executor).__name__
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {kind}")
    if hasattr(executor, "get_executor"):
        raise TypeError("executor must be client.get_executor(), not the Dask client itself")


def completed(
    executor: Executor,
    function: Callable[..., Any],
    calls: Iterator[tuple[Any, ...]],
    ahead: int,
    is_last: Callable[[Any], bool] = lambda result: False,
) -> Generator[tuple[tuple[Any, ...], Any, float]]:
    """Each call's arguments, result and seconds, as it ends. `ahead` more wait than can run.

    After a result that `is_last`, only the calls that are running go on.
    """
    pending: dict[Future[Any], tuple[Any, ...]] = {}
    began, busy = time.perf_counter(), 0.0
    try:
        while True:
            workers = busy / (time.perf_counter() - began) if busy else 0
            for call in itertools.islice(calls, max(0, ahead + int(3 * workers) - len(pending))):
                pending[executor.submit(_timed, function, *call)] = call
            if not pending:
                return
            done = wait(pending, return_when=FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                result, seconds = future.result()
                busy += seconds
                yield pending.pop(future), result, seconds
                if is_last(result):
                    calls, pending = iter(()), {f: c for f, c in pending.items() if not f.cancel()}
    finally:
        for future in pending:
            future.cancel()


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    with single_threaded():
        return function(*arguments), time.perf_counter() - began
