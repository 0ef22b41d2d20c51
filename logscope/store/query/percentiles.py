"""Percentiles of many groups at once, in bounded memory."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

PERCENTS = (50, 95, 99)

_MOST_ROWS = 400_000  # about 8 MB
_DIGITS = (6, 3, 2, 1)  # significant ones; the next is used each time that the table outgrows its room


class Percentiles:
    """Counts how often each group has each amount. Where there are too many amounts, they are rounded."""

    def __init__(self) -> None:
        # Sorted by group and amount. numpy takes far less memory to merge these than a hash table would.
        self._group, self._amount, self._times = np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.int64)
        self._waiting: list[tuple[NDArray[np.int32], NDArray[np.float64]]] = []
        self._rounding = 0

    def add(self, groups: NDArray[np.int64], amounts: NDArray[np.float64]) -> None:
        self._waiting.append((groups.astype(np.int32), amounts))
        if sum(len(each) for each, _ in self._waiting) > _MOST_ROWS:
            self._merge()
            while len(self._group) > _MOST_ROWS and self._rounding + 1 < len(_DIGITS):
                self._rounding += 1
                self._merge()

    def by_group(self, *, as_one: bool = False) -> pl.DataFrame:
        """The `group`, and for each of PERCENTS the least amount that so many of its amounts do not exceed."""
        if self._waiting:
            self._merge()
        group, amount, times = self._group, self._amount, self._times
        if as_one:
            order = amount.argsort()
            group, amount, times = np.zeros_like(group), amount[order], times[order]
        reached, lasts = times.cumsum(), np.flatnonzero(np.diff(group, append=-1))
        totals = np.diff(reached[lasts], prepend=0)
        ranks = {f"p{percent}": reached[lasts] - totals * (100 - percent) // 100 for percent in PERCENTS}
        return pl.DataFrame(
            {"group": group[lasts]} | {name: amount[reached.searchsorted(at)] for name, at in ranks.items()}
        )

    def _merge(self) -> None:
        group = np.concatenate([self._group, *(each for each, _ in self._waiting)])
        written = np.concatenate([self._amount, *(each for _, each in self._waiting)])
        times = np.pad(self._times, (0, len(group) - len(self._times)), constant_values=1)
        distinct, place = np.unique(written, return_inverse=True)
        amounts, rounded = np.unique(pl.Series(distinct).round_sig_figs(_DIGITS[self._rounding]), return_inverse=True)
        pairs, place = np.unique(group.astype(np.int64) * len(amounts) + rounded[place], return_inverse=True)
        self._group, self._amount = (pairs // len(amounts)).astype(np.int32), amounts[pairs % len(amounts)]
        self._times, self._waiting = np.bincount(place, times).astype(np.int64), []
