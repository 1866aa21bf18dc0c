"""Runs a study's replicates in ranges, here or on an executor."""

import contextlib
import importlib.util
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

from .._jit.threads import single_threaded, thread_count
from .._support.extras import needs
from .._support.files import PathLike
from .._support.memory import memory_limit
from .checkpoints import open_checkpoint
from .plans import Plan, Results
from .storage import Identity

Range = tuple[int, int]
# Nanoseconds of one thread's work in a range: much more than it costs to send or store one.
_SHORTEST_RANGE, _LOCAL_RANGE, _LONGEST_RANGE = 3e7, 1e8, 5e8
_RANGES_WANTED = 64
# Each pending task carries its plan, so large ones are sent only as workers come to need them.
_MOST_PENDING, _PENDING_BYTES = 4096, 2**25


def run(
    identity: Identity,
    any_seed: bool,
    executor: Executor | None,
    checkpoint: PathLike | None,
    progress: bool | None,
) -> tuple[Identity, Results]:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}"
        )
    if hasattr(executor, "get_executor"):
        raise TypeError("executor must be client.get_executor(), not the Dask client itself")
    _check_memory(identity.plan, identity.reps)
    results = Results.empty(identity.plan, identity.reps)
    with open_checkpoint(checkpoint) as journal:
        done: list[Range] = []
        if journal:
            identity = journal.claim(identity, any_seed)
            done = journal.restore(results)
        finished = (
            _run_on(executor, identity, done, results)
            if executor
            else _run_here(identity, done, results)
        )
        left = sum(count for _, count in _missing(identity.reps, done, identity.reps))
        with (
            _progress_bar(progress, identity.reps, identity.reps - left) as advance,
            contextlib.closing(finished),
        ):
            for start, count in finished:
                if journal:
                    journal.add(start, results.rows(start, count))
                advance(count)
    return identity, results


def _check_memory(plan: Plan, reps: int) -> None:
    memory = memory_limit()
    kept = reps * len(plan.methods) * (16 * len(plan.names) + 1)
    if kept + plan.sample_bytes > 0.9 * memory:
        cause = f"reps={reps} needs" if kept > plan.sample_bytes else "one sample of this n needs"
        advice = "; run ranges of replicates with first=" if kept > plan.sample_bytes else ""
        raise ValueError(
            f"{cause} {(kept + plan.sample_bytes) / 1e9:,.1f} GB of memory, "
            f"but this process may use {memory / 1e9:,.1f} GB{advice}"
        )


def _missing(reps: int, done: list[Range], length: int) -> Iterator[Range]:
    position = 0
    for start, count in [*sorted(done), (reps, 0)]:
        yield from ((first, min(length, start - first)) for first in range(position, start, length))
        position = max(position, start + count)


def _run_here(identity: Identity, done: list[Range], results: Results) -> Any:
    length = max(1, int(thread_count() * _LOCAL_RANGE / identity.plan.cost))
    for start, count in _missing(identity.reps, done, length):
        identity.plan.run(identity.seed, identity.first + start, results.rows(start, count))
        yield start, count


def _run_on(executor: Executor, identity: Identity, done: list[Range], results: Results) -> Any:
    plan, seed, first, reps = identity
    work = min(max(reps * plan.cost / _RANGES_WANTED, _SHORTEST_RANGE), _LONGEST_RANGE)
    waiting = _missing(reps, done, max(1, int(work / plan.cost)))
    pending: dict[Future[tuple[Results, float]], Range] = {}
    affordable = min(_MOST_PENDING, 2 + _PENDING_BYTES // (1 + plan.describe()[1].nbytes))
    began, busy = time.perf_counter(), 0.0
    try:
        while True:
            workers = busy / (time.perf_counter() - began) if busy else 0
            wanted = affordable + int(3 * workers) - len(pending)
            for start, count in itertools.islice(waiting, max(0, wanted)):
                pending[executor.submit(_task, plan, seed, first + start, count)] = start, count
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                span, (part, seconds) = pending.pop(future), future.result()
                results.rows(*span).assign(part)
                busy += seconds
                yield span
    finally:
        for future in pending:
            future.cancel()


def _task(plan: Plan, seed: Any, first: int, count: int) -> tuple[Results, float]:
    """A range's results, and the seconds that they took."""
    began, results = time.perf_counter(), Results.empty(plan, count)
    with single_threaded():
        plan.run(seed, first, results)
    return results, time.perf_counter() - began


@contextlib.contextmanager
def _progress_bar(wanted: bool | None, total: int, done: int) -> Iterator[Callable[[int], Any]]:
    """By default a bar appears after a second, if someone is watching and tqdm is installed."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (wanted or (wanted is None and watched and importlib.util.find_spec("tqdm"))):
        yield lambda count: None
        return
    with needs("progress"):
        from tqdm.auto import tqdm
    with tqdm(
        total=total, initial=done, unit=" reps", unit_scale=True, delay=0 if wanted else 1
    ) as bar:
        yield bar.update
