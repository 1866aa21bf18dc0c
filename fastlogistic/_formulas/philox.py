"""The random stream: Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), and bits to uniforms.

On x86 each 32-bit word sits in a 64-bit lane, so that one multiply gives both halves of a product.
What lies above a word's low 32 bits is then junk, which is masked off only where it matters. ARM
has no such multiply, but widens and narrows cheaply, so there words have 32-bit lanes.
"""

from typing import Any

import numpy as np

from .._jit.compile import inlined
from .._jit.cpu import IS_ARM
from .._jit.lanes import Lanes, from_bits, like, shift_in

_WORD, _LANE = 0xFFFFFFFF, np.uint32(0) if IS_ARM else np.int64(0)
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_EXPONENT_OF_ONE = 0x3FF

type Words = tuple[Lanes, Lanes, Lanes, Lanes]


@inlined
def _product(word: Lanes, multiplier: int) -> Lanes:
    return (like(word, 0) & _WORD) * multiplier


@inlined
def _halves(word: Lanes, multiplier: int) -> tuple[Lanes, Lanes]:
    """Of the product: the high one, and the low one."""
    product = _product(word, multiplier)
    return like(product >> 32, _LANE), like(word * multiplier if IS_ARM else product, _LANE)


@inlined
def _round(words: Words, key: tuple[int, int], number: int) -> Words:
    first, second = _halves(words[0], _MULTIPLIERS[0]), _halves(words[2], _MULTIPLIERS[1])
    return (
        second[0] ^ words[1] ^ (key[0] + number * _KEY_STEPS[0]),
        second[1],
        first[0] ^ words[3] ^ (key[1] + number * _KEY_STEPS[1]),
        first[1],
    )


@inlined
def _last_round(word: Lanes, multiplier: int, other: Lanes, key: int) -> Lanes:
    """Two words of the result, side by side as the product already has them."""
    return _product(word, multiplier) ^ (like(other ^ key, 0) << 32)


@inlined
def block(words: Words, key: tuple[int, int]) -> tuple[Lanes, Lanes]:
    """word0 << 32 | word1 and word2 << 32 | word3 of the result."""
    # Written out, since LLVM does not unroll a loop this wide.
    words = _round(_round(_round(_round(_round(words, key, 0), key, 1), key, 2), key, 3), key, 4)
    words = _round(_round(_round(_round(words, key, 5), key, 6), key, 7), key, 8)
    return (
        _last_round(words[2], _MULTIPLIERS[1], words[1], key[0] + 9 * _KEY_STEPS[0]),
        _last_round(words[0], _MULTIPLIERS[0], words[3], key[1] + 9 * _KEY_STEPS[1]),
    )


@inlined
def to_uniform(bits: Lanes) -> Lanes:
    """(bits >> 12) + 1/2, over 2^52."""
    return from_bits(shift_in(_EXPONENT_OF_ONE, bits, 12)) - (1 - 2.0**-53)


@inlined
def uniform_pair(key: tuple[int, int], stream: Any, pair: Lanes, high: Any) -> tuple[Lanes, Lanes]:
    """Uniforms number 2 * pair and 2 * pair + 1 of a stream.

    `high` is pair >> 32. If all lanes share it, a number saves most of the first two rounds.
    """
    streams = like(stream, pair)
    low, high = like(pair, _LANE), like(like(high, pair), _LANE)
    even, odd = block((low, high, like(streams, _LANE), like(streams >> 32, _LANE)), key)
    return to_uniform(even), to_uniform(odd)
