"""From what users pass as `seed`, `stream` and `offset` to a place in a random stream."""

import functools
from typing import Any

import numpy as np

from .._kernels.sources import Uniforms
from .._support import checks
from .counter import CounterSeed, PlainSeed, settle_plain
from .philox import Philox

type Seed = PlainSeed | CounterSeed
_END = 2**64
_default = functools.lru_cache(maxsize=64)(Philox)


def settle(seed: Seed) -> Any:
    """A seed that gives the same draws every time that it is used."""
    return seed if isinstance(seed, CounterSeed) else settle_plain(seed)


def generator_of(seed: Seed) -> CounterSeed:
    if type(seed) is int:
        return _default(seed)
    return seed if isinstance(seed, CounterSeed) else Philox(seed)


def uniforms(count: int, seed: Seed, stream: Any, offset: Any) -> Uniforms:
    stream = checks.whole("stream", stream, most=_END - 1)
    offset = checks.whole("offset", offset, most=_END - max(count, 1))
    return generator_of(seed).uniforms(stream, offset)


def child_sequence(seed: Any, *words: int) -> np.random.SeedSequence:
    """What NumPy would spawn from a settled seed at this place."""
    seed = seed.seed if isinstance(seed, CounterSeed) else seed
    parent = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return np.random.SeedSequence(
        parent.entropy, spawn_key=(*parent.spawn_key, *words), pool_size=parent.pool_size
    )


def child(seed: Any, *words: int) -> Any:
    """An independent seed for the same generator."""
    sequence = child_sequence(seed, *words)
    return type(seed)(sequence) if isinstance(seed, CounterSeed) else sequence


def as_json(seed: Any) -> Any:
    """A settled seed, as files hold it."""
    if isinstance(seed, CounterSeed):
        return {"generator": type(seed).__name__, "seed": as_json(seed.seed)}
    if isinstance(seed, int | tuple):
        return seed
    return {name: seed.state[name] for name in ("entropy", "spawn_key", "pool_size")}


def from_json(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return settle_plain(stored)
    if "generator" not in stored:
        return np.random.SeedSequence(**stored)
    generators = {generator.__name__: generator for generator in CounterSeed.__subclasses__()}
    return generators[stored["generator"]](from_json(stored["seed"]))
