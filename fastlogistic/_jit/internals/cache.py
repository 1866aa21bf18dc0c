"""A disk cache of compiled code that survives upgrades, damage and races.

Numba's own cache watches one source file per function, and numbers its entries through an index
that two processes can write at once. It ignores a folder that it cannot write to, and on Windows
may hang in finding that out. Here every entry is a file of its own, named after what it holds and
sealed with a digest of its bytes and of the package's sources.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.misc import appdirs

from ..._support.files import replacing

_PACKAGE = Path(__file__).parents[2]


def attach_cache(dispatcher: Any, name: str) -> None:
    dispatcher._cache = _SealedCache(name)


def writable_folder() -> Path:
    (probe := _write("probe", b"")).unlink(missing_ok=True)
    return probe.parent


def _write(name: str, content: bytes) -> Path:
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                file.write(content)
            return folder / name
    raise OSError(
        f"cannot write to {_folders()[0]}; set NUMBA_CACHE_DIR to a folder that allows it"
    )


def _folders() -> list[Path]:
    """Entries are read from any of these, and written to the first that allows it."""
    # Other installations share the outer folders.
    own = f"fastlogistic-{_sources_digest().hex()[:12]}"
    users = Path(appdirs.user_cache_dir("numba", False), own)
    chosen = numba.config.CACHE_DIR
    return [Path(chosen, own)] if chosen else [_PACKAGE / "__pycache__", users]


class _SealedCache(caching.NullCache):
    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for folder in _folders():
            with contextlib.suppress(OSError):
                content = (folder / self._entry(sig, target_context.codegen())).read_bytes()
                if content[:32] == _seal(payload := content[32:]):
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        payload = serialize.dumps(data._reduce())
        with contextlib.suppress(OSError):  # then every process compiles for itself
            _write(self._entry(sig, data.codegen), _seal(payload) + payload)

    def _entry(self, sig: Any, codegen: Any) -> str:
        """The name is short, for Windows' limit on paths."""
        variant = repr((self._name, sig, codegen.magic_tuple(), sys.version, numba.__version__))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:20]
        return f"{self._name[-32:].lstrip('.')}-{digest}.nbc"


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_sources_digest() + payload).digest()


@functools.cache
def _sources_digest() -> bytes:
    sources = sorted(_PACKAGE.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
