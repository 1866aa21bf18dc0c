"""What all generators have in common."""

import functools
import numbers
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._jit.parts import Part
from .._kernels.sources import Uniforms

type PlainSeed = (
    int | np.integer[Any] | Sequence[int] | np.random.SeedSequence | np.random.Generator | None
)


@dataclass(frozen=True)
class CounterSeed:
    """A seed for one generator. A subclass is a generator, which files know by the class's name."""

    seed: PlainSeed = None
    #: The key is two words of this type.
    word: ClassVar[type]
    #: `fill(key0, key1, stream, pair, count, buffer)` writes `count` pairs of uniforms from number
    #: 2 * `pair` on, and may write up to MANY_LANES pairs more.
    fill: ClassVar[Part]

    def __post_init__(self) -> None:
        self.__dict__["seed"] = settle_plain(self.seed)

    @functools.cached_property
    def key(self) -> tuple[int, int]:
        seed: Any = self.seed
        sequence = np.random.SeedSequence(seed) if isinstance(seed, int | tuple) else seed
        return tuple(sequence.generate_state(2, self.word).astype(np.int64).tolist())

    def uniforms(self, stream: int, offset: int) -> Uniforms:
        fill = self.fill.address(int, int, int, int, int, np.float64)
        return Uniforms(fill, self.key, _signed(stream), _signed(offset))


def settle_plain(seed: Any) -> Any:
    """An int, a tuple or a SeedSequence, which gives the same key every time that it is used."""
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1
    if isinstance(seed, numbers.Integral) and not isinstance(seed, bool):
        if seed < 0:
            raise ValueError(f"seed must not be negative, but got {seed}")
        return int(seed)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.RandomState):
        return int(seed.randint(2**63, dtype=np.uint64))
    if isinstance(seed, tuple | list | range) or (isinstance(seed, np.ndarray) and seed.ndim == 1):
        if not (len(seed) and all(isinstance(item, numbers.Integral) for item in seed)):
            raise TypeError(f"as a sequence, seed must hold one or more ints, but got {seed!r}")
        return tuple(map(settle_plain, seed))
    kinds = "an int, a sequence of ints, a SeedSequence, a Generator or None"
    raise TypeError(f"seed must be {kinds}, not {type(seed).__name__}")


def _signed(number: int) -> int:
    return number - 2**64 if number >= 2**63 else number
