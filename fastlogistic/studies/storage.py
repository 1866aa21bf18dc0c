"""The formats of saved studies and of checkpoints. Neither holds a pickle."""

import contextlib
import hashlib
import io
import json
import os
import sqlite3
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._files import replacing
from .plans import Plan, Results, plan_from

FORMAT_VERSION = 1
PathLike = str | os.PathLike[str]
_APPLICATION_ID = 0x464C4F47  # "FLOG"
_UNREADABLE = (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


class Identity(NamedTuple):
    """All that decides a study's results."""

    plan: Plan
    seed: Any
    first: int
    reps: int

    def header(self) -> str:
        settings, matrix = self.plan.describe()
        seed = self.seed
        if not isinstance(seed, int):
            seed = {name: seed.state[name] for name in ("entropy", "spawn_key", "pool_size")}
        digest = hashlib.sha256(matrix.astype("<f8", copy=False).tobytes()).hexdigest()
        fields = {"plan": settings, "design_sha256": digest, "seed": seed, "first": self.first}
        return json.dumps(
            {**fields, "reps": self.reps}, sort_keys=True, default=lambda v: np.asarray(v).tolist()
        )


def _seed_in(header: dict[str, Any]) -> Any:
    seed = header["seed"]
    return seed if isinstance(seed, int) else np.random.SeedSequence(**seed)


def save(path: PathLike, identity: Identity, results: Results) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no such folder")
    with replacing(target) as file:
        header, design = identity.header(), identity.plan.describe()[1]
        np.savez(
            file, format_version=FORMAT_VERSION, header=header, design=design, **results._asdict()
        )


def load(path: PathLike) -> tuple[Identity, Results]:
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                version = int(archive["format_version"])
                if version <= FORMAT_VERSION:
                    header = json.loads(str(archive["header"]))
                    plan = plan_from(header["plan"], archive["design"])
                    identity = Identity(plan, _seed_in(header), header["first"], header["reps"])
                    return identity, Results(*(archive[name] for name in Results._fields))
        except _UNREADABLE as error:
            raise ValueError(f"{path} is damaged, or not a saved study: {error}") from None
    raise ValueError(f"{path} has format version {version}; upgrade fastlogistic to read it")


class Checkpoint:
    """An SQLite file with a study's header, to which each finished range is added."""

    def __init__(self, database: sqlite3.Connection, path: PathLike) -> None:
        self._database, self._path = database, path

    def claim(self, identity: Identity, any_seed: bool) -> Identity:
        """Start a new file, or check that this one is the study's. It may supply the seed."""
        # SQLite has by now undone a creation that was cut short, which leaves an empty file.
        if not self._value("PRAGMA page_count") and not Path(self._path).stat().st_size:
            with self._database:
                self._database.execute("BEGIN")
                self._database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                self._database.execute("CREATE TABLE study (header TEXT, sha256 TEXT)")
                self._database.execute("CREATE TABLE ranges (npz BLOB)")
                header = identity.header()
                self._database.execute("INSERT INTO study VALUES (?, ?)", (header, _digest(header)))
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it belongs to another program")
        if self._value("PRAGMA user_version") > FORMAT_VERSION:
            raise ValueError(f"checkpoint {self._path} has a newer format; upgrade fastlogistic")
        header = self._value("SELECT header FROM study")
        if self._value("PRAGMA quick_check") != "ok" or _digest(str(header)) != self._value(
            "SELECT sha256 FROM study"
        ):
            raise sqlite3.DatabaseError("its checksums do not match")
        stored = json.loads(header)
        if any_seed:
            identity = identity._replace(seed=_seed_in(stored))
        wanted = json.loads(identity.header())
        stored, wanted = (fields.pop("plan") | fields for fields in (stored, wanted))
        if differing := [
            name.removesuffix("_sha256") for name in wanted if wanted[name] != stored.get(name)
        ]:
            raise ValueError(
                f"checkpoint {self._path} is of a different study, "
                f"which differs in {', '.join(differing)}"
            )
        return identity

    def restore(self, results: Results) -> list[tuple[int, int]]:
        """Copy the finished ranges into `results`, and return each one's start and count."""
        done = []
        for (content,) in self._database.execute("SELECT npz FROM ranges"):
            try:
                with np.lib.npyio.NpzFile(io.BytesIO(content)) as archive:
                    part = Results(*(archive[name] for name in Results._fields))
                    done.append((int(archive["start"]), part.status.shape[1]))
                results.rows(*done[-1]).assign(part)
            except _UNREADABLE as error:
                raise sqlite3.DatabaseError(error) from None
        return done

    def add(self, start: int, part: Results) -> None:
        content = io.BytesIO()
        np.savez(content, start=start, **part._asdict())
        with self._database:
            self._database.execute("INSERT INTO ranges VALUES (?)", (content.getbuffer(),))

    def _value(self, query: str) -> Any:
        return (self._database.execute(query).fetchone() or [None])[0]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@contextlib.contextmanager
def open_checkpoint(path: PathLike | None) -> Iterator[Checkpoint | None]:
    if path is None:
        yield None
        return
    try:
        with contextlib.closing(sqlite3.connect(Path(path).resolve())) as database:
            yield Checkpoint(database, path)
    except sqlite3.OperationalError as error:
        raise OSError(f"checkpoint {path} cannot be used: {error}") from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"checkpoint {path} is damaged, or not a checkpoint: {error}") from None
