"""Cuts messages into words, and hashes each word's n-grams, for the model in `word_model.py` and its trainer.

The shipped model stores these hashes, so a change to any of them needs a new VERSION and a new model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

_LONGEST_MESSAGE = 1000  # characters: room for a template's header and its cause
_WIDTH = 8  # bytes in one uint64, which holds the start or the end of a word
_STEM, _ENDING = 4, 5  # the "fail" of "failures", and the "error" of "ioerror"
_MIX = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WIDTH + 1)], np.uint64)


@dataclass(frozen=True)
class WordFeatures:
    """The words of some messages, in order."""

    VERSION: ClassVar[int] = 1

    hashes: NDArray[np.uint32]
    """A row for each word: the word, its stem, its ending, and its pairs with the words before and after it."""
    message: NDArray[np.int64]
    """The index of each word's message."""

    @classmethod
    def of(cls, messages: Sequence[str]) -> "WordFeatures":
        encoded = [message[:_LONGEST_MESSAGE].encode("ascii", "replace") for message in messages]
        margin = b" " * _WIDTH
        text = margin + b" ".join(encoded) + margin
        starts, ends = _word_spans(np.frombuffer(text, np.uint8))
        message = np.searchsorted(_WIDTH + np.cumsum([len(each) + 1 for each in encoded]), starts, side="right")

        bytes_from = np.ndarray(len(text) - _WIDTH + 1, "<u8", text.lower(), strides=(1,))
        lengths = ends - starts

        def read(offsets: NDArray[np.int64], count: int) -> NDArray[np.uint64]:
            return np.asarray(bytes_from[offsets] & _LOW_BYTES[np.minimum(lengths, count)])

        word = _mix(_mix(read(starts, _WIDTH)) + read(np.maximum(starts, ends - _WIDTH), _WIDTH))
        before, after = np.zeros_like(word), np.zeros_like(word)
        adjacent = message[1:] == message[:-1]
        before[1:], after[:-1] = word[:-1] * adjacent, word[1:] * adjacent
        stem, ending = read(starts, _STEM), read(np.maximum(starts, ends - _ENDING), _ENDING)
        columns = np.stack([word, stem, ending, _mix(before) + word, _mix(word) + after], axis=1)
        salted = _mix(columns) + np.arange(columns.shape[1], dtype=np.uint64)
        return cls(_mix(salted).astype(np.uint32), message)

    def rows(self, known: NDArray[np.uint32]) -> NDArray[np.int64]:
        """Each hash's place among the sorted `known` ones, counted from 1. An unknown hash gets 0."""
        places = np.searchsorted(known, self.hashes, side="right")
        return np.where(known[places - 1] == self.hashes, places, 0)


def _word_spans(text: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Runs of letters and digits, split as in `OSReadError`. A `<slot>` or a `key=` says nothing, so it is cut."""
    lower, upper = (text >= ord("a")) & (text <= ord("z")), (text >= ord("A")) & (text <= ord("Z"))
    inside = lower | upper | (text >= ord("0")) & (text <= ord("9"))
    hump = upper[1:-1] & (lower[:-2] | lower[2:])
    starts = 1 + np.flatnonzero(inside[1:-1] & (~inside[:-2] | hump))
    ends = 1 + np.flatnonzero(inside[:-2] & (~inside[1:-1] | hump))
    is_slot = (text[starts - 1] == ord("<")) & (text[ends] == ord(">"))
    kept = ~is_slot & (text[ends] != ord("="))
    return starts[kept], ends[kept]


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product = values * _MIX
    product ^= product >> np.uint64(32)
    return product
