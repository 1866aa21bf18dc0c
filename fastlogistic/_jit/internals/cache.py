"""A disk cache of compiled code that survives upgrades, damage and races.

Numba's own cache watches one source file per function, and numbers its entries through an index
that two processes can write at once. Here every entry is a file of its own, named after what it
holds and sealed with a digest of its bytes and of the package's sources.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from ..._support.files import replacing


def attach_cache(dispatcher: Any, name: str) -> None:
    # Numba raises if no folder is writable; the function then compiles in every process.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _SealedCache(dispatcher.py_func, name)


class _SealedCache(caching.FunctionCache):
    def __init__(self, function: Any, name: str) -> None:
        super().__init__(function)
        self._entry_name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            content = self._entry(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        seal, payload = content[:32], content[32:]
        if seal != _seal(payload):
            return None
        return self._impl.rebuild(target_context, pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        payload = serialize.dumps(self._impl.reduce(data))
        with contextlib.suppress(OSError), replacing(self._entry(sig, data.codegen)) as file:
            file.write(_seal(payload) + payload)

    def _entry(self, sig: Any, codegen: Any) -> Path:
        variant = repr((sig, codegen.magic_tuple(), sys.version, numba.__version__))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:20]
        return Path(self.cache_path, f"{self._entry_name}-{digest}.nbc")


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_sources_digest() + payload).digest()


@functools.cache
def _sources_digest() -> bytes:
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
