"""The occurrences of an event, gathered into episodes. The result does not depend on how they were batched."""

from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from logscope.api import Columns
from logscope_signals.common import MINUTE, Ints

_OPENING = 6
_KEPT = 24  # the latest episodes, and as many of the largest


@dataclass
class Episode:
    first: int
    last: int
    start: int
    end: int
    count: int
    flags: int
    opening: list[tuple[int, int]]
    """The id and time of its first few records."""

    def onset(self) -> tuple[int, int]:
        """The first record of its real pace, passing over any stray one that came a little before."""
        usual_gap = (self.end - self.start) / max(1, self.count - 1)
        close = (this for this, following in pairwise(self.opening) if following[1] - this[1] <= 4 * usual_gap)
        return next(close, self.opening[0])


@dataclass
class History:
    count: int = 0
    episode_count: int = 0
    longest_gap: int = 0
    first_seen: int = 0
    episodes: list[Episode] = field(default_factory=list)

    def add(self, columns: Columns, rows: Ints, times: Ints, origin: int) -> None:
        at, ids = times[rows], columns.ids[rows]
        if not self.episodes:
            self.first_seen = int(at[0])
        gaps = at - np.concatenate(([self.episodes[-1].end if self.episodes else at[0]], at[:-1]))
        # What counts as a pause grows with the log: a minute in a young one, a quarter of an hour in a long one.
        pauses = gaps > np.minimum(np.maximum((at - origin) // 30, MINUTE), 15 * MINUTE)
        continues = bool(self.episodes) and not pauses[0]
        pauses[0] = True
        starts = np.flatnonzero(pauses)
        ends = np.append(starts[1:], len(rows)) - 1
        flags = np.bitwise_or.reduceat(columns.flags[rows], starts)
        parts = (ids[starts], ids[ends], at[starts], at[ends], ends - starts + 1, flags)
        fresh = []
        for row, first, last, start, end, count, flag in zip(
            *(each.tolist() for each in (starts, *parts)), strict=True
        ):
            head = slice(row, row + min(count, _OPENING))
            opening = list(zip(ids[head].tolist(), at[head].tolist(), strict=True))
            fresh.append(Episode(first, last, start, end, count, flag, opening))
        if continues:
            going, more = self.episodes[-1], fresh.pop(0)
            going.last, going.end = more.last, more.end
            going.count += more.count
            going.flags |= more.flags
            going.opening = (going.opening + more.opening)[:_OPENING]
        self.count += len(rows)
        self.episode_count += len(fresh)
        self.longest_gap = max(self.longest_gap, int(gaps.max()))
        self.episodes += fresh
        if len(self.episodes) > 2 * _KEPT:
            largest = sorted(self.episodes[:-_KEPT], key=lambda episode: -episode.count)[:_KEPT]
            self.episodes = sorted(largest, key=lambda episode: episode.first) + self.episodes[-_KEPT:]

    def stretches(self, origin: int) -> list[Episode]:
        """Its episodes; or one for them all, if they lie close together compared with the time before them."""
        first, last = self.episodes[0], self.episodes[-1]
        if first is last or last.end - self.first_seen > min((self.first_seen - origin) // 2, 30 * MINUTE):
            return self.episodes
        flags = reduce(or_, (episode.flags for episode in self.episodes))
        return [replace(first, last=last.last, end=last.end, count=self.count, flags=flags, opening=first.opening[:1])]

    def always_there(self, origin: int) -> bool:
        """Its absence before it first appeared is no longer than its later pauses would explain."""
        return self.first_seen - origin < 3 * self.longest_gap
