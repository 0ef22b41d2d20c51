"""The occurrences of an event, gathered into episodes. The result does not depend on how they were batched."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from logscope.api import Columns, Flag, ragged_range
from logscope_signals.arrays import Ints, Keys, preceding, sort_by
from logscope_signals.base import MINUTE

_TRACE = Flag.TRACE.value
_OPENING = 6
_KEPT = 24  # the latest episodes, and as many again: the first and the largest


@dataclass(slots=True)
class Episode:
    first: int
    last: int
    start: int
    end: int
    count: int
    flags: int
    opening: list[tuple[int, int]]
    """The id and time of its first few records."""

    @property
    def has_trace(self) -> bool:
        return bool(self.flags & _TRACE)

    def onset(self) -> tuple[int, int]:
        """The record at which it really begins, skipping any isolated one that came a little earlier."""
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
    earliest_stamp: int = 1 << 62
    latest_stamp: int = -(1 << 62)
    """These two are the log's own stamps. The other times are corrected for clock jumps."""

    def extend(self, fresh: list[Episode], continues: bool, longest_gap: int) -> None:
        if not self.episodes:
            self.first_seen = fresh[0].start
        self.count += sum(episode.count for episode in fresh)
        if continues:
            going, more = self.episodes[-1], fresh.pop(0)
            going.last, going.end = more.last, more.end
            going.count += more.count
            going.flags |= more.flags
            going.opening = (going.opening + more.opening)[:_OPENING]
        self.episode_count += len(fresh)
        self.longest_gap = max(self.longest_gap, longest_gap)
        self.episodes += fresh
        if len(self.episodes) > 2 * _KEPT:
            largest = sorted(self.episodes[1:-_KEPT], key=lambda episode: -episode.count)[: _KEPT - 1]
            self.episodes[1:-_KEPT] = sorted(largest, key=lambda episode: episode.first)

    def whole(self) -> Episode:
        """All its episodes as one."""
        first, last = self.episodes[0], self.episodes[-1]
        if first is last:
            return first
        flags = reduce(or_, (episode.flags for episode in self.episodes))
        return replace(first, last=last.last, end=last.end, count=self.count, flags=flags, opening=first.opening[:1])

    def stretches(self, origin: int) -> list[Episode]:
        """Its episodes; or one for them all, if they lie close together compared with the time before them."""
        is_spread = self.episodes[-1].end - self.first_seen > min((self.first_seen - origin) // 2, 30 * MINUTE)
        return self.episodes if is_spread else [self.whole()]

    def always_there(self, origin: int) -> bool:
        """Whether the time before its first record is comparable to its later gaps, so that it is not new."""
        return self.first_seen - origin < 3 * self.longest_gap


def add_episodes(
    history_of: Callable[[int], History], columns: Columns, rows: Ints, kinds: Keys, times: Ints, origin: int
) -> Ints:
    """Adds some rows to the histories of their kinds, and gives the place in `rows` of the last of each kind."""
    if not len(rows):
        return rows
    order, bounds = sort_by(kinds)
    rows, firsts = rows[order], bounds[:-1]
    histories = [history_of(kind) for kind in kinds[order[firsts]].tolist()]
    at, ids = times[rows], columns.ids[rows]
    seen = np.array([bool(history.episodes) for history in histories])
    ended = np.array([history.episodes[-1].end if history.episodes else 0 for history in histories])
    gaps = at - preceding(at, firsts, np.where(seen, ended, at[firsts]))
    # What counts as a pause grows with the log: a minute in a young one, a quarter of an hour in a long one.
    pauses = gaps > np.clip((at - origin) // 30, MINUTE, 15 * MINUTE)
    continues = seen & ~pauses[firsts]
    pauses[firsts] = True
    starts = np.flatnonzero(pauses)
    counts = np.diff(starts, append=len(rows))
    ends, flags = starts + counts - 1, np.bitwise_or.reduceat(columns.flags[rows], starts)
    sizes = np.minimum(counts, _OPENING)
    early = ragged_range(starts, starts + sizes)
    pairs = list(zip(ids[early].tolist(), at[early].tolist(), strict=True))
    openings = [pairs[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
    fields = (ids[starts], ids[ends], at[starts], at[ends], counts, flags)
    episodes = list(map(Episode, *(each.tolist() for each in fields), openings))
    spans, longest = pairwise(np.searchsorted(starts, bounds).tolist()), np.maximum.reduceat(gaps, firsts).tolist()
    for history, (start, stop), goes_on, gap in zip(histories, spans, continues.tolist(), longest, strict=True):
        history.extend(episodes[start:stop], goes_on, gap)
    stamps = columns.time[rows]
    lows, highs = np.minimum.reduceat(stamps, firsts).tolist(), np.maximum.reduceat(stamps, firsts).tolist()
    for history, low, high in zip(histories, lows, highs, strict=True):
        history.earliest_stamp, history.latest_stamp = min(history.earliest_stamp, low), max(history.latest_stamp, high)
    return order[bounds[1:] - 1]
