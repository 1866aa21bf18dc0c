"""Checkpoints: an SQLite file with a header, to which each finished range or cell is added."""

import contextlib
import hashlib
import io
import json
import os
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._support.files import PathLike, regular_file
from ..generators import seeds
from .storage import FORMAT_VERSION, as_text, read_arrays

_APPLICATION_ID = 0x464C4F47  # "FLOG"
#: Seconds to wait for another connection's lock, when a study starts and when it ends.
_PATIENCE = 60
# Writing takes at most one part in so many of the time, but waits no longer than a second.
_WRITING_SHARE = 50
_BLOCKED = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
}


class Checkpoint:
    def __init__(self, database: sqlite3.Connection, path: PathLike) -> None:
        self._database, self._path = database, path
        self._unwritten: list[tuple[Any, ...]] = []
        self._next_write = 0.0

    def claim(self, header: dict[str, Any], any_seed: bool) -> Any:
        """Start a new file, or check that this one is the study's. Returns the seed to use."""
        stored = json.loads(_patiently(lambda: self._header(as_text(header))))
        wanted = json.loads(as_text(header))
        seed = stored["seed"] if any_seed else wanted["seed"]
        # A study's `reps` is not compared, so that it can be topped up. A grid has it in its plan.
        stored, wanted = (
            fields | {"reps": 0} | fields["plan"] | {"plan": 0}
            for fields in (stored, wanted | {"seed": seed})
        )
        if differing := [name for name in wanted | stored if wanted.get(name) != stored.get(name)]:
            names = dict.fromkeys(name.removesuffix("_sha256") for name in differing)
            raise ValueError(
                f"checkpoint {self._path} is of a different study, "
                f"which differs in {', '.join(names)}"
            )
        return seeds.from_json(seed)

    def entries[T](self, read: Callable[[dict[str, np.ndarray]], T]) -> Iterator[T]:
        for (content,) in _patiently(lambda: self._database.execute("SELECT npz FROM ranges")):
            try:
                entry = read(read_arrays(io.BytesIO(content)))
            except (IndexError, KeyError, TypeError, ValueError) as error:
                raise sqlite3.DatabaseError(error) from None
            yield entry

    def check_repeats(self, function: str, stored: Any, again: Any) -> None:
        """Refuse to go on unless a user's function gave again what is stored."""
        if not _agree(stored, again):
            raise ValueError(
                f"{function} does not repeat the results in checkpoint {self._path}: it has "
                "changed, or takes chance from elsewhere than its arguments; use a new checkpoint"
            )

    def add(self, arrays: dict[str, Any]) -> None:
        """Entries wait a moment for others, and while another connection holds the file."""
        np.savez(content := io.BytesIO(), **arrays)
        self._unwritten.append((content.getbuffer(),))
        if (began := time.perf_counter()) >= self._next_write:
            with contextlib.suppress(TimeoutError):
                _patiently(self._write, 0)
            self._next_write = began + min(1, _WRITING_SHARE * (time.perf_counter() - began))

    def finish(self, seconds: float) -> None:
        try:
            _patiently(self._write, seconds)
        except TimeoutError:
            lacks = f"checkpoint {self._path} stayed locked, and lacks the last results"
            warnings.warn(lacks, RuntimeWarning, stacklevel=2)

    def _write(self) -> None:
        if self._unwritten:
            with self._database:
                self._database.execute("BEGIN EXCLUSIVE")
                self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                self._database.executemany("INSERT INTO ranges VALUES (?)", self._unwritten)
            self._unwritten.clear()

    def _header(self, if_new: str) -> str:
        # SQLite has by now undone a creation that was cut short, which leaves an empty file.
        if not self._value("PRAGMA page_count"):
            self._create(if_new)
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it belongs to another program")
        if self._value("PRAGMA user_version") > FORMAT_VERSION:
            raise ValueError(f"checkpoint {self._path} has a newer format; upgrade fastlogistic")
        header = self._value("SELECT header FROM study")
        is_sealed = _digest(str(header)) == self._value("SELECT sha256 FROM study")
        if not (is_sealed and self._value("PRAGMA quick_check") == "ok"):
            raise sqlite3.DatabaseError("its checksums do not match")
        return header

    def _create(self, header: str) -> None:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            if Path(self._path).stat().st_size:
                self._database.rollback()  # another process came first
                return
            self._database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._database.execute("CREATE TABLE study (header TEXT, sha256 TEXT)")
            self._database.execute("CREATE TABLE ranges (npz BLOB)")
            self._database.execute("INSERT INTO study VALUES (?, ?)", (header, _digest(header)))

    def _value(self, query: str) -> Any:
        return (self._database.execute(query).fetchone() or [None])[0]


def _patiently[T](attempt: Callable[[], T], seconds: float = _PATIENCE) -> T:
    """Try again while the file is locked. SQLite's own waiting is deaf to Ctrl-C."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            if _code_of(error) != sqlite3.SQLITE_BUSY:
                raise
            if time.monotonic() >= deadline:
                raise TimeoutError("the checkpoint is locked by another program") from None


def _agree(a: Any, b: Any) -> bool:
    """Up to the last digits, in which CPUs differ."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_agree(a[key], b[key]) for key in a)
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(_agree, a, b, strict=True))
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or a.dtype.kind != "f" or b.dtype.kind != "f":
        return np.array_equal(a, b)
    size = np.abs(a[np.isfinite(a)]).max(initial=0)
    return np.allclose(a, b, rtol=1e-6, atol=1e-12 * size, equal_nan=True)


def _code_of(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@contextlib.contextmanager
def open_checkpoint(path: PathLike | None) -> Iterator[Checkpoint | None]:
    if path is None:
        yield None
        return
    file = regular_file(path)
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=0.02)) as database:
            checkpoint = Checkpoint(database, path)
            try:
                yield checkpoint
            except BaseException:
                checkpoint.finish(1)
                raise
            checkpoint.finish(_PATIENCE)
    except sqlite3.DatabaseError as error:
        is_writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
        code = _code_of(error)
        is_cut = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHORT_READ
        if not is_cut and (
            code in _BLOCKED or (code == sqlite3.SQLITE_READONLY and not is_writable)
        ):
            raise OSError(f"checkpoint {path} cannot be used: {error}") from None
        raise ValueError(f"checkpoint {path} is damaged, or not a checkpoint: {error}") from None
