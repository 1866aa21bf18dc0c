"""The random stream: Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), and bits to uniforms.

Each 32-bit word sits in a 64-bit lane, so that one multiply gives both halves of a product. What
lies above a word's low 32 bits is junk, which is masked off only where it matters.
"""

from .._jit.compile import inlined
from .._jit.lanes import Lanes, from_bits, like

_WORD = 0xFFFFFFFF
_ONE = 0x3FF0000000000000

Words = tuple[Lanes, Lanes, Lanes, Lanes]


@inlined
def _round(words: Words, key: tuple[int, int], number: int) -> Words:
    first = (words[0] & _WORD) * 0xD2511F53
    second = (words[2] & _WORD) * 0xCD9E8D57
    return (
        (second >> 32) ^ words[1] ^ (key[0] + number * 0x9E3779B9),
        second,
        (first >> 32) ^ words[3] ^ (key[1] + number * 0xBB67AE85),
        first,
    )


@inlined
def block(words: Words, key: tuple[int, int]) -> Words:
    # Written out, since LLVM does not unroll a loop this wide.
    words = _round(_round(_round(_round(_round(words, key, 0), key, 1), key, 2), key, 3), key, 4)
    return _round(_round(_round(_round(_round(words, key, 5), key, 6), key, 7), key, 8), key, 9)


@inlined
def _uniform(high: Lanes, low: Lanes) -> Lanes:
    """((high << 32 | low) >> 12) + 1/2, over 2^52."""
    mantissa = ((high << 32) | (low & _WORD)) >> 12
    return from_bits(mantissa | _ONE) - (1 - 2.0**-53)


@inlined
def uniform_pair(key: tuple[int, int], stream: int, pair: Lanes) -> tuple[Lanes, Lanes]:
    """Uniforms number 2 * pair and 2 * pair + 1 of a stream."""
    streams = like(stream, pair)
    words = block((pair, pair >> 32, streams, streams >> 32), key)
    return _uniform(words[0], words[1]), _uniform(words[2], words[3])
