"""ARS4x32-7 (Salmon, Moraes, Dror and Shaw 2011): seven rounds of AES, with simple round keys."""

import numpy as np

from .._formulas.philox import to_uniform
from .._jit import cpu
from .._jit.aes import aes_round
from .._jit.compile import inlined
from .._jit.lanes import LANES, Lanes, splat
from .._jit.memory import Pointer, store
from .._jit.parts import Part
from .._jit.shuffles import counting, interleave
from .._kernels.sources import Uniforms
from .counter import CounterSeed

# 0x9E3779B97F4A7C15 and 0xBB67AE8584CAA73B, as signed numbers.
_LOW_STEP, _HIGH_STEP = -0x61C8864680B583EB, -0x4498517A7B3558C5
_BLOCKS = LANES // 2


@inlined
def _words(low: int, high: int) -> Lanes:
    return interleave(splat(low, _BLOCKS), splat(high, _BLOCKS))


def _fill(key0: int, key1: int, stream: int, first: int, count: int, buffer: Pointer) -> None:
    key, step = _words(key0, key1), _words(_LOW_STEP, _HIGH_STEP)
    counters = interleave(counting(first, _BLOCKS), splat(stream, _BLOCKS))
    for done in range(0, count, _BLOCKS):
        blocks = aes_round(aes_round(counters ^ key, key + step, False), key + 2 * step, False)
        blocks = aes_round(aes_round(blocks, key + 3 * step, False), key + 4 * step, False)
        blocks = aes_round(aes_round(blocks, key + 5 * step, False), key + 6 * step, False)
        store(buffer, 2 * done, to_uniform(aes_round(blocks, key + 7 * step, True)))
        counters += _words(_BLOCKS, 0)


class ARS(CounterSeed):
    """A seed for the quicker generator, which runs on the CPU's AES instructions.

    Parameters
    ----------
    seed : int, sequence of int, SeedSequence, Generator or None
        As for `sample`. None takes fresh entropy once, and the object then repeats its draws.

    Examples
    --------
    >>> fl.ARS(1)
    ARS(seed=1)
    """

    word, fill = np.uint64, Part(_fill)

    def uniforms(self, stream: int, offset: int) -> Uniforms:
        if not cpu.HAS_AES:
            raise RuntimeError(
                "ARS needs AES instructions, which this CPU, or the one that NUMBA_CPU_NAME and "
                "NUMBA_CPU_FEATURES describe, lacks; a plain seed works everywhere"
            )
        return super().uniforms(stream, offset)
