"""Numbers hashes in the order that they are added. A hash table in numpy, ten times as quick as a sorted search."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

MISSING = 0


class HashIndex:
    """Numbers start at 1. Collisions probe the next slot, and the table stays under a quarter full."""

    def __init__(self) -> None:
        self._keys = np.zeros(1, np.uint64)
        self._slots = np.zeros(1 << 16, np.int32)

    def __len__(self) -> int:
        return len(self._keys) - 1

    def find(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        mask = len(self._slots) - 1
        places = keys.view(np.int64) & mask
        numbers = self._slots.take(places)
        rows = np.flatnonzero(self._keys.take(numbers) != keys)
        while len(rows := rows[numbers[rows] != MISSING]):
            places[rows] = (places[rows] + 1) & mask
            numbers[rows] = self._slots[places[rows]]
            rows = rows[self._keys[numbers[rows]] != keys[rows]]
        return numbers

    def find_new(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """`find`, and the first row of each distinct key that is MISSING."""
        numbers = self.find(keys)
        unseen = np.flatnonzero(numbers == MISSING)
        return numbers, unseen[pl.Series(keys[unseen]).arg_unique().to_numpy()] if len(unseen) else unseen

    def add(self, keys: NDArray[np.uint64]) -> None:
        """The keys must be distinct and new."""
        first = len(self._keys)
        self._keys = np.concatenate((self._keys, keys))
        if 4 * len(self._keys) > len(self._slots):
            first, self._slots = 1, np.zeros(1 << (8 * len(self._keys)).bit_length() - 1, np.int32)
        mask = len(self._slots) - 1
        numbers = np.arange(first, len(self._keys))
        places = self._keys[numbers].view(np.int64) & mask
        while len(numbers):
            free = self._slots[places] == MISSING
            self._slots[places[free]] = numbers[free]
            lost = self._slots[places] != numbers
            numbers, places = numbers[lost], (places[lost] + 1) & mask
