"""Runs a study's replicates in ranges, here or on an executor."""

import contextlib
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from typing import Any

from .._jit.threads import thread_count
from .._support.files import PathLike
from .._support.progress import progress_bar
from .checkpoints import Checkpoint, open_checkpoint
from .executors import check_executor, completed
from .experiment_plan import ExperimentPlan
from .plans import Plan
from .results import Collector, Outputs, check_memory, from_a_file
from .storage import Identity

#: The row at which it starts, and its count.
type Range = tuple[int, int]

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
) -> tuple[Identity, Outputs]:
    check_executor(executor)
    check_memory(identity.plan.sample_bytes, "one sample of this n")
    whole, done = Collector(identity.reps, identity.plan.sample_bytes), []
    with open_checkpoint(checkpoint) as journal:
        if journal:
            identity = identity._replace(seed=journal.claim(identity.header(), any_seed))
            done = _restore(journal, identity, executor, whole)
        left = sum(count for _, count in _missing(identity, done, identity.first + identity.reps))
        with (
            progress_bar(progress, identity.reps, identity.reps - left, "reps") as advance,
            contextlib.closing(_run_ranges(identity, executor, done, whole)) as finished,
        ):
            for start, count in finished:
                if journal:
                    journal.add({"start": start, **whole.outputs.rows(start, count).for_a_file()})
                advance(count)
    return identity, whole.outputs


def _restore(
    journal: Checkpoint, identity: Identity, executor: Executor | None, whole: Collector
) -> list[Range]:
    """Copy the finished ranges, of which a study of more replicates may have left too many."""
    (plan, seed, first, reps), done = identity, []
    stored = journal.entries(lambda arrays: (int(arrays["start"]), from_a_file(arrays, plan)))
    for number, (start, part) in enumerate(stored):
        if number == 0 and isinstance(plan, ExperimentPlan):
            call = plan, seed, first + start, part.count
            again = executor.submit(_outputs, *call).result() if executor else _outputs(*call)
            journal.check_repeats(
                "experiment", (part.names, part.arrays), (again.names, again.arrays)
            )
        if start < reps:
            whole.put(start, part := part.rows(0, reps - start))
            done.append((start, part.count))
    return done


def _missing(identity: Identity, done: list[Range], length: int) -> Iterator[Range]:
    position, first = 0, identity.first
    for start, count in [*sorted(done), (identity.reps, 0)]:
        while position < start:
            end = min(start, position + length - (first + position) % length)
            yield position, end - position
            position = end
        position = max(position, start + count)


def _run_ranges(
    identity: Identity, executor: Executor | None, done: list[Range], whole: Collector
) -> Generator[Range]:
    plan, seed, first, reps = identity
    if not executor:
        length = max(plan.block, int(thread_count() * _LOCAL_RANGE / plan.cost))
        for start, count in _missing(identity, done, length):
            _collect(whole, start, plan, plan.run(seed, first + start, count))
            yield start, count
        return
    work = min(max(reps * plan.cost / _RANGES_WANTED, _SHORTEST_RANGE), _LONGEST_RANGE)
    ranges = _missing(identity, done, max(plan.block, int(work / plan.cost)))
    calls = ((plan, seed, first + start, count) for start, count in ranges)
    ahead = min(_MOST_PENDING, 2 + _PENDING_BYTES // (1 + plan.describe()[1].nbytes))
    with contextlib.closing(completed(executor, _outputs, calls, ahead)) as parts:
        for (*_, rep, count), part, _ in parts:
            _collect(whole, rep - first, plan, [part])
            yield rep - first, count


def _outputs(plan: Plan, seed: Any, first: int, count: int) -> Outputs:
    _collect(own := Collector(count), 0, plan, plan.run(seed, first, count))
    return own.outputs


def _collect(whole: Collector, start: int, plan: Plan, parts: Any) -> None:
    for part in parts:
        if (
            isinstance(plan, ExperimentPlan)
            and whole.outputs.arrays
            and part.layout != whole.outputs.layout
        ):
            raise ValueError(
                "experiment must return the same methods, arrays and parameters for every block, "
                f"but gives {part.layout} after {whole.outputs.layout}"
            )
        whole.put(start, part)
        start += part.count
