"""The occurrences of an event, gathered into episodes. The result does not depend on how they were batched."""

from dataclasses import dataclass, field

import numpy as np

from logscope.api import Columns, Flag
from logscope_signals.common import MINUTE, Ints

_KEPT = 24  # the latest episodes, and as many of the largest


@dataclass
class Episode:
    first: int
    last: int
    start: int
    end: int
    count: int
    traced: bool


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
        traced = np.bitwise_or.reduceat(columns.flags[rows], starts) & Flag.TRACE.value > 0
        parts = (ids[starts], ids[ends], at[starts], at[ends], ends - starts + 1, traced)
        fresh = [Episode(*values) for values in zip(*(part.tolist() for part in parts), strict=True)]
        if continues:
            going, more = self.episodes[-1], fresh.pop(0)
            going.last, going.end = more.last, more.end
            going.count += more.count
            going.traced |= more.traced
        self.count += len(rows)
        self.episode_count += len(fresh)
        self.longest_gap = max(self.longest_gap, int(gaps.max()))
        self.episodes += fresh
        if len(self.episodes) > 2 * _KEPT:
            largest = sorted(self.episodes[:-_KEPT], key=lambda episode: -episode.count)[:_KEPT]
            self.episodes = sorted(largest, key=lambda episode: episode.first) + self.episodes[-_KEPT:]

    def always_there(self, origin: int) -> bool:
        """Its absence before it first appeared is no longer than its later pauses would explain."""
        return self.first_seen - origin < 3 * self.longest_gap
