"""Bitmaps in numpy, worked on 64 bits at once."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
"""Bit n of word w stands for place 64 w + n. The last word is empty, so that shifts have room."""

_LOW_BITS, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_NTH_SET_IN_BYTE = np.argsort(1 - _BITS_OF_BYTE, axis=1, kind="stable")


def shifted(bits: Bits, places: int) -> Bits:
    """Each bit moved this many places later, or earlier if negative. Fewer than 64."""
    if places > 0:
        moved = bits << np.uint64(places)
        moved[1:] |= bits[:-1] >> np.uint64(64 - places)
    else:
        moved = bits >> np.uint64(-places)
        moved[:-1] |= bits[1:] << np.uint64(64 + places)
    return moved


def places_of(bits: Bits) -> NDArray[np.int64]:
    """The place of each set bit. For line ends this is four times as quick as `flatnonzero` of their bytes."""
    words = np.flatnonzero(bits != 0)
    left, firsts = bits[words], words * 64 - 1
    counts = np.bitwise_count(left)
    slots = np.cumsum(counts, dtype=np.int64) - counts
    places = np.empty(int(slots[-1]) + int(counts[-1]) if len(words) else 0, np.int64)
    while len(left):
        below = left - 1
        places[slots] = firsts + np.bitwise_count(left ^ below)
        left &= below
        more = np.flatnonzero(left != 0)
        left, firsts, slots = left[more], firsts[more], slots[more] + 1
    return places


def _set_before_words(bits: Bits) -> NDArray[np.int64]:
    counts = np.bitwise_count(bits)
    return np.cumsum(counts, dtype=np.int64) - counts


def set_before(bits: Bits, places: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """How many bits are set before each place, and whether its own is."""
    words, own = bits[places >> 6], np.uint64(1) << (places & 63).astype(np.uint64)
    return _set_before_words(bits)[places >> 6] + np.bitwise_count(words & (own - 1)), words & own != 0


def nth_set(bits: Bits, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """The place of the set bit that has each of these numbers of set bits before it."""
    before = _set_before_words(bits)
    at = np.searchsorted(before, numbers, side="right") - 1
    words, left = bits[at], (numbers - before[at]).astype(np.uint64)
    # Each byte of `running` counts the bits set up to the end of that byte of the word. One subtraction compares all 8.
    running = np.bitwise_count(words.view(np.uint8)).view(np.uint64) * _LOW_BITS
    skipped = np.bitwise_count(((left * _LOW_BITS | _HIGH_BITS) - running) & _HIGH_BITS) * 8
    left -= running << 8 >> skipped & 255
    places: NDArray[np.int64] = (
        at * 64 + skipped + _NTH_SET_IN_BYTE.take(((words >> skipped & 255) * 8 + left).view(np.int64))
    )
    return places
