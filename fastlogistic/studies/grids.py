"""`simulate_grid`: a study for each cell, of which only the summaries are kept."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from .._support import checks
from .._support.files import PathLike
from .._support.progress import progress_bar
from .._support.types import Frame
from ..generators import seeds
from ..generators.seeds import Seed
from ..table import Table
from .checkpoints import Checkpoint, open_checkpoint
from .executors import check_executor, completed
from .scenarios import Cell, cells_of, key_of, shown
from .study import Study
from .summaries import Failures

#: A cell's columns, under "summary" and "describe".
type Tables = dict[str, dict[str, list[Any]]]
# Cells go to an executor singly at first, and then as many at once as take this many seconds.
_BATCH, _AHEAD = 0.15, 32


class _Runner(NamedTuple):
    scenario: Callable[..., Study]
    reps: int
    seed: Any
    failures: Failures

    def study(self, cell: Cell) -> Study:
        words = np.frombuffer(hashlib.sha256(key_of(cell).encode()).digest()[:16], "<u4").tolist()
        seed = seeds.child(self.seed, *words)
        study = self.scenario(**cell, reps=self.reps, seed=seed, progress=False)
        if not isinstance(study, Study):
            raise TypeError(f"scenario must return a Study, not {type(study).__name__}")
        if (study.reps, seeds.as_json(study.seed)) != (self.reps, seeds.as_json(seed)):
            raise ValueError("scenario must pass its reps and seed on, as in simulate(..., **run)")
        return study

    def tables(self, cell: Cell) -> Tables:
        try:
            study = self.study(cell)
            summary = study.summary(failures=self.failures) if study.estimates else {}
            return {"summary": dict(summary), "describe": dict(study.describe())}
        except Exception as error:
            if len(error.args) == 1 and isinstance(error.args[0], str):
                error.args = (f"in the cell {shown(cell)}: {error.args[0]}",)
            else:
                error.add_note(f"in the cell {shown(cell)}")
            raise

    def batch(self, cells: list[Cell]) -> tuple[list[Tables], Exception | None]:
        """The tables of those before any that raises."""
        done = []
        try:
            for cell in cells:
                done.append(self.tables(cell))
        except Exception as error:
            return done, error
        return done, None


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """The summaries of a study in each cell."""

    _runner: _Runner
    _cells: dict[str, Cell]
    _tables: dict[str, Tables]

    @property
    def factors(self) -> tuple[str, ...]:
        """Their names."""
        return tuple(next(iter(self._cells.values())))

    @property
    def reps(self) -> int:
        """In each cell."""
        return self._runner.reps

    @property
    def seed(self) -> Any:
        """The seed that repeats this grid."""
        return self._runner.seed

    def summary(self) -> Table:
        """Each cell's `Study.summary`, with a column for each factor."""
        return self._stacked("summary")

    def describe(self) -> Table:
        """Each cell's `Study.describe`, with a column for each factor."""
        return self._stacked("describe")

    def study(self, **cell: Any) -> Study:
        """Run one cell again, to the same bits."""
        if key_of(cell) not in self._cells:
            raise ValueError(
                f"there is no cell {shown(cell)}; give a level of each of {self.factors}"
            )
        return self._runner.study(self._cells[key_of(cell)])

    def __repr__(self) -> str:
        return f"Grid(factors={self.factors}, cells={len(self._tables)}, reps={self.reps})"

    def _rows(self, kind: str) -> Iterator[tuple[Cell, dict[str, Any]]]:
        for key, cell in self._cells.items():
            columns = self._tables.get(key, {}).get(kind, {})
            for row in zip(*columns.values(), strict=True):
                yield cell, dict(zip(columns, row, strict=True))

    def _stacked(self, kind: str) -> Table:
        """A factor that has the name of another column gets the suffix `_factor`."""
        columns: dict[str, list[Any]] = {}
        for cell, row in self._rows(kind):
            levels = {name + "_factor" * (name in row): cell[name] for name in self.factors}
            for name, value in (levels | row).items():
                columns.setdefault(name, []).append(value)
        return Table(columns)


def simulate_grid(
    scenario: Callable[..., Study],
    factors: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | Frame,
    reps: float = 10_000,
    *,
    failures: Failures = "drop",
    seed: Seed = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Grid:
    """Run a study in each cell of a grid, and keep its summaries.

    Parameters
    ----------
    scenario : function
        `scenario(**cell, **run)` returns a study, to which it passes `run` on.
    factors : dict from name to levels, data frame, or list of dicts
        A dict gives every combination, and the others a cell for each row.
    reps : int
        In each cell.
    failures : {"drop", "common", "count"}
        As for `performance`.
    seed, executor, checkpoint, progress
        As for `simulate_fits`, but by cells. A cell's seed depends on this one and on its levels,
        so more levels change no other cell. On resuming, one stored cell must come out the same.

    If a cell raises, the error names it, and its `grid` holds the finished ones.

    Examples
    --------
    >>> def scenario(n, **run):
    ...     return fl.simulate_fits(n, methods="mle", **run)
    >>> fl.simulate_grid(scenario, {"n": [10, 20]}, reps=100, seed=1).summary()["n"]
    [10, 10, 20, 20]
    """
    if not callable(scenario):
        raise TypeError(f"scenario must be a function, not {type(scenario).__name__}")
    check_executor(executor)
    checks.one_of("failures", failures, get_args(Failures))
    cells, reps = cells_of(factors), checks.whole("reps", reps, least=1)
    runner = _Runner(scenario, reps, seeds.settle(seed), failures)
    with open_checkpoint(checkpoint) as journal:
        tables: dict[str, Tables] = {}
        if journal:
            plan = {
                "kind": "grid",
                "reps": reps,
                "failures": failures,
                "factors": sorted(next(iter(cells.values()))),
            }
            header = {"plan": plan, "seed": seeds.as_json(runner.seed)}
            runner = runner._replace(seed=journal.claim(header, seed is None))
            tables = _restore(journal, runner, cells, executor)
        grid = Grid(runner, cells, tables)
        left = [c for key, c in cells.items() if key not in tables]
        try:
            with (
                progress_bar(progress, len(cells), len(tables), "cells") as advance,
                contextlib.closing(_run_cells(runner, left, executor)) as finished,
            ):
                for cell, own in finished:
                    tables[key := key_of(cell)] = own
                    if journal:
                        journal.add(
                            {"cell": np.frombuffer(json.dumps([key, own]).encode(), np.uint8)}
                        )
                    advance(1)
        except BaseException as error:
            error.grid = grid  # type: ignore[attr-defined]
            raise
    return grid


def _restore(
    journal: Checkpoint, runner: _Runner, cells: dict[str, Cell], executor: Executor | None
) -> dict[str, Tables]:
    stored = dict(journal.entries(lambda arrays: json.loads(arrays["cell"].tobytes())))
    tables = {key: stored[key] for key in cells if key in stored}
    if stored and not tables:
        raise ValueError(
            "factors must include one of the checkpoint's cells, by which the scenario is checked"
        )
    # The first cell is often the null case, which many changes leave alone.
    for key in list(tables)[-1:]:
        [(_, again)] = _run_cells(runner, [cells[key]], executor)
        journal.check_repeats("scenario", tables[key], again)
    return tables


def _run_cells(
    runner: _Runner, cells: list[Cell], executor: Executor | None
) -> Generator[tuple[Cell, Tables]]:
    if not executor:
        yield from ((cell, runner.tables(cell)) for cell in cells)
        return
    waiting, size = iter(cells), 1
    calls = iter(lambda: (list(itertools.islice(waiting, size)),), ([],))
    errors = []
    finished = completed(
        executor, runner.batch, calls, _AHEAD, lambda result: result[1] is not None
    )
    with contextlib.closing(finished):
        for (batch,), (done, error), seconds in finished:
            yield from zip(batch, done, strict=False)
            errors += [] if error is None else [error]
            size = max(1, min(int(_BATCH * len(batch) / seconds), len(cells) // _AHEAD))
    if errors:
        raise errors[0]
