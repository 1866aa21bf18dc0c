"""From what users pass as `seed`, `stream` and `offset` to a place in the random stream."""

import functools
import numbers
import os
from typing import Any

import numpy as np

from . import _checks
from ._formulas.seeding import LARGE_SEED
from ._kernels.sources import Uniforms

Seed = Any  # an int, a SeedSequence, a Generator or None; numpy.random is slow to import
_END = 2**64


def settle(seed: Seed) -> Any:
    """Return an int or a SeedSequence that gives the same key every time it is used."""
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1
    if isinstance(seed, np.random.Generator):
        if type(bits := seed.bit_generator) is np.random.PCG64:
            return bits.random_raw() >> 1  # what `integers` gives, in an eighth of the time
        return int(seed.integers(2**63))
    if isinstance(seed, numbers.Integral) and not isinstance(seed, bool):
        if seed < 0:
            raise ValueError(f"seed must not be negative, but got {seed}")
        return int(seed)
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.RandomState):
        return int(seed.randint(2**63, dtype=np.uint64))
    kinds = "an int, a SeedSequence, a Generator or None"
    raise TypeError(f"seed must be {kinds}, not {type(seed).__name__}")


def key_of(seed: Seed) -> tuple[int, int]:
    if seed is None:
        return divmod(int.from_bytes(os.urandom(8)), 2**32)
    if type(seed) is not int or seed < 0:
        seed = settle(seed)
    return _key_of_int(seed) if type(seed) is int else _key_of_sequence(seed)


def key_or_seed(seed: Seed) -> Any:
    """The key, or a small seed, which a kernel can hash at next to no cost."""
    seed = seed if type(seed) is int else settle(seed)
    return seed if type(seed) is int and 0 <= seed < LARGE_SEED else key_of(seed)


@functools.lru_cache(maxsize=64)
def _key_of_int(seed: int) -> tuple[int, int]:
    return _key_of_sequence(np.random.SeedSequence(seed))


def _key_of_sequence(sequence: Any) -> tuple[int, int]:
    return tuple(sequence.generate_state(2, np.uint32).tolist())


def uniforms(count: int, seed: Seed, stream: Any, offset: Any) -> Uniforms:
    stream = _checks.whole("stream", stream, most=_END - 1)
    offset = _checks.whole("offset", offset, most=_END - max(count, 1))
    return Uniforms(key_of(seed), _signed(stream), _signed(offset))


def _signed(number: int) -> int:
    return number - _END if number >= _END // 2 else number
