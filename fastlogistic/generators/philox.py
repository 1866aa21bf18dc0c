"""The default generator."""

import numpy as np

from .._formulas.philox import uniform_pair
from .._jit.cpu import IS_ARM
from .._jit.lanes import MANY_LANES
from .._jit.memory import Pointer, store
from .._jit.parts import Part
from .._jit.shuffles import counting, interleave, swap_middles
from .counter import CounterSeed

# More would not fit in ARM's registers.
PAIRS = 16 if IS_ARM else MANY_LANES


def _fill(key0: int, key1: int, stream: int, first: int, count: int, buffer: Pointer) -> None:
    done = 0
    while done < count:
        pair = first + done
        # In this order, AVX2 interleaves without crossing the halves of its registers.
        pairs = pair + swap_middles(counting(0, PAIRS))
        even, odd = uniform_pair((key0, key1), stream, pairs, pair >> 32)
        store(buffer, 2 * done, interleave(swap_middles(even), swap_middles(odd)))
        # Lanes that carried into the high word are wrong, so the next step starts with them.
        done += min(PAIRS, (1 << 32) - (pair & (1 << 32) - 1))


class Philox(CounterSeed):
    word, fill = np.uint32, Part(_fill)
