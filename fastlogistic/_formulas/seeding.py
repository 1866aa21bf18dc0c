"""The key of a small seed, as `SeedSequence(seed).generate_state(2, uint32)` gives it.

The hash is O'Neill's `seed_seq_fe`. NumPy takes as long for it as ten thousand draws take us.
"""

from .._jit.compile import inlined, subroutine
from .._jit.memory import stack

#: Seeds from here on do not fit a signed word.
LARGE_SEED = 2**63
_WORD = 2**32 - 1
_POOL = 4
# Each hash has a first multiplier, and a factor that leads to the next.
_IN, _OUT = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_MIX_OWN, _MIX_OTHER = 0xCA01F9DD, 0x4973F715


@subroutine
def hashed(seed: int) -> tuple[int, int]:
    pool, multiplier = stack(_POOL, 0), _IN[0]
    for k in range(_POOL):
        pool[k], multiplier = _hash(seed & _WORD, multiplier, _IN[1])
        seed >>= 32
    for other in range(_POOL):
        for own in range(_POOL):
            if own != other:
                word, multiplier = _hash(pool[other], multiplier, _IN[1])
                pool[own] = _folded(_MIX_OWN * pool[own] - _MIX_OTHER * word)
    first, multiplier = _hash(pool[0], _OUT[0], _OUT[1])
    return first, _hash(pool[1], multiplier, _OUT[1])[0]


@inlined
def _hash(word: int, multiplier: int, factor: int) -> tuple[int, int]:
    following = multiplier * factor & _WORD
    return _folded((word ^ multiplier) * following), following


@inlined
def _folded(product: int) -> int:
    return (product & _WORD) ^ (product & _WORD) >> 16
