"""`--since` and `--until`: works out the span that they mean, and holds records back until it can be applied.

Every stamp is read. Any part of a file can hold any time (`kubectl logs -l`, files joined end to end, a clock that was
set back), so no sample of it, nor its modification time, proves that the rest can be skipped.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logscope.errors import LogscopeError
from logscope.parsing.base.batch import Batch, Flag
from logscope.parsing.options import ReadOptions
from logscope.parsing.time.clock import NO_TIME, Clock
from logscope.parsing.time.stamp_reading import DAY, SECOND, Stamps
from logscope.parsing.time.user_times import parse_moment

_OVER_A_YEAR = 400 * DAY
_STRAY_LEAD = DAY  # a lone stamp this far ahead of both its neighbours is a mistake, not the log's end


@dataclass(frozen=True)
class Timespan:
    since: int = NO_TIME + 1
    until: int = np.iinfo(np.int64).max

    def holds(self, times: NDArray[np.int64]) -> NDArray[np.bool_]:
        """A record that cannot be dated is kept."""
        inside: NDArray[np.bool_] = ((times >= self.since) & (times <= self.until)) | (times == NO_TIME)
        return inside


class TimeRange:
    """What the user asked for. `15m` and `14:02` count back from the log's latest time, or from now in a tail."""

    def __init__(self, options: ReadOptions, following: bool) -> None:
        self._options, self.following = options, following
        self.span: Timespan | None = None
        """None while it depends on a part of the log that has not been read."""
        self.latest = 0
        now = int(time.time() * SECOND)
        if following or self.ending_at(now) == self.ending_at(now - _OVER_A_YEAR):  # a stamp may lack its year
            self.latest = now
            self.resolve()

    def ending_at(self, end: int) -> Timespan:
        given = {"since": self._options.since, "until": self._options.until}
        return Timespan(
            **{name: parse_moment(text, self._options.timezone, end) for name, text in given.items() if text}
        )

    def notice(self, times: NDArray[np.int64]) -> None:
        """Takes these times into account in finding the log's end."""
        if len(times := times[times != NO_TIME]):
            padded = np.pad(times, 1, "edge")
            stray = times - np.maximum(padded[:-2], padded[2:]) > _STRAY_LEAD
            self.latest = max(self.latest, int(times[~stray].max()))

    def resolve(self) -> None:
        self.span = self.ending_at(self.latest)
        if self.span.since > self.span.until:
            raise LogscopeError(f"--since {self._options.since} is after --until {self._options.until}.")


class Gate:
    """Holds one source's batches while the span, or the dates of their stamps, may still change."""

    def __init__(self, time_range: TimeRange, clock: Clock, backlog_bytes: int) -> None:
        self.time_range, self._clock, self._backlog_bytes = time_range, clock, backlog_bytes
        self._dated: deque[Batch] = deque()
        self._guessed: list[Batch] = []
        self._stamps: list[Stamps] = []
        self.revision = 0
        """The revision of the clock that the batches were dated by."""
        self._settled = self._dropped_last = False
        clock.on_guess = lambda stamps: self._stamps.append(deepcopy(stamps))

    @property
    def holding(self) -> bool:
        return bool(self._dated or self._guessed)

    def add(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            if self._settled or not self._clock.guessing:
                self._add_dated(batch)
                continue
            if not self._guessed:
                self.revision = self._clock.revision
            self._guessed.append(batch)
            if self.time_range.following and len(batch) and batch.offset[-1] >= self._backlog_bytes:
                self.settle()  # a busy source may never pause

    def settle(self) -> None:
        """Takes the clock's guesses as final, since it has seen all that there is for now."""
        if self._stamps:
            self._settled, self._clock.on_guess = True, None
        guessed, stamps, self._guessed, self._stamps = self._guessed, self._stamps, [], []
        if guessed and self._clock.revision != self.revision:
            clock, self.revision = self._clock.rewound(), self._clock.revision
            guessed = list(dated_again(guessed, clock, stamps))
        for batch in guessed:
            self._add_dated(batch)

    def released(self) -> Iterator[Batch]:
        while self._dated and self.time_range.span:
            yield self._dated.popleft()

    def _add_dated(self, batch: Batch) -> None:
        if self.time_range.span is None:
            # The log's end can only move later, and `since` with it, so what is too early now need not be held.
            self.time_range.notice(batch.time)
            batch = replace(batch, growth=None) if self._dropped_last else batch
            if len(batch):
                so_far = Timespan(since=self.time_range.ending_at(self.time_range.latest).since)
                self._dropped_last = not so_far.holds(batch.time).any()
            if self._dropped_last:
                return
        self._dated.append(batch)


def dated_again(batches: list[Batch], clock: Clock, stamps: list[Stamps]) -> Iterator[Batch]:
    """`stamps` are those of the last reads, each of which gave one batch and perhaps some sequels."""
    reads = [place for place, batch in enumerate(batches) if not batch.is_sequel]
    first = reads[-len(stamps)] if stamps else len(batches)
    yield from batches[:first]
    readings = [(own := clock.read(each), *clock.steady(own)) for each in stamps]
    columns, done = [np.concatenate(column) for column in zip(*readings, strict=True)], 0
    for batch in batches[first:]:
        own, times, wild = (column[done : done + len(batch)] for column in columns)
        done += len(batch)
        flags = batch.flags & ~np.uint8(Flag.WILD_STAMP | Flag.NO_STAMP)
        flags |= (own == NO_TIME) * np.uint8(Flag.NO_STAMP) | wild * np.uint8(Flag.WILD_STAMP)
        wild_stamps = dict(zip(batch.line[wild].tolist(), own[wild].tolist(), strict=True))
        yield replace(batch, time=times, flags=flags, wild_stamps=wild_stamps)
