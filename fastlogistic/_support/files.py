"""Writing a file so that readers see all of it or none of it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

type PathLike = str | os.PathLike[str]


def regular_file(path: PathLike) -> Path:
    """The real path of a file that may not exist yet. Pipes, devices and folders are refused."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write to {path}: there is no such folder")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write to {path}: it is not a regular file")
    return target


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path`, and its permissions, once it is complete."""
    draft, is_new = path.with_name(f".{os.urandom(8).hex()}.tmp"), not path.exists()
    mode = 0o666 if is_new else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not is_new:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
