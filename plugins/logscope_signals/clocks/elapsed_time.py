"""Converts stamps to elapsed time, correcting for clocks that are set back and files that are joined end to end."""

from array import array
from bisect import bisect_left, insort
from dataclasses import dataclass, field

import numpy as np

from logscope.api import Columns, Log, LogView
from logscope_signals.arrays import Ints, Keys, groups, grown, preceding, sort_by
from logscope_signals.clocks.jumps import JITTER, MINUTE, NEIGHBOURS, Surroundings, setbacks, without_strays

_UNSEEN = -(1 << 62)
# Summer time moves clocks by half an hour to two hours.
_LEAST_CLOCK_CHANGE, _MOST_CLOCK_CHANGE = 25 * MINUTE, 180 * MINUTE


@dataclass
class _Setback:
    record: int
    from_stamp: int
    to_stamp: int
    offset_before: int
    same_writer: bool
    records_since: int = 0


@dataclass
class _Jumps:
    """Where one clock has jumped."""

    records: "array[int]" = field(default_factory=lambda: array("q"))
    offsets: "array[int]" = field(default_factory=lambda: array("q", [0]))
    """What is added to the stamps at first, and from each of `records` on. numpy reads an `array` without a copy."""
    ends: list[int] = field(default_factory=list)
    """The sorted stamps at which earlier runs broke off."""
    last: _Setback | None = None

    def ends_near(self, stamp: int) -> bool:
        return bisect_left(self.ends, stamp - JITTER) < bisect_left(self.ends, stamp + JITTER)


class ElapsedTime:
    """Follows one clock for the whole log, or one for each stream.

    Where stamps jump back and stay back, the same writer may go on at the same pace: its clock was set back, and its
    times continue as if it had not been. Otherwise another writer's records follow, as in `kubectl logs -l`, and they
    begin a new *run* of their stream. Times always ascend within a run. With one clock, they ascend throughout.
    """

    def __init__(self, by_stream: bool) -> None:
        self._by_stream = by_stream
        self.runs: Keys = np.zeros(0, np.int32)
        """The run of each record in the last `read`."""
        self.stream_of_run: list[int] = []
        self.run_of_stream = np.zeros(0, np.int32)
        self.jump_times: list[int] = []
        """Sorted. At these times a writer may have begun or ended, so a change of rate there is expected."""
        self.latest = np.zeros(0, np.int64)
        """By clock."""
        self.earliest_restart = -_UNSEEN
        """The earliest stamp at which another writer's records have begun."""
        self.first, self._stamp, self._record, self._offset = np.zeros((4, 0), np.int64)
        self._jumps: dict[int, _Jumps] = {}

    @property
    def has_jumps(self) -> bool:
        return bool(self._jumps)

    def restart_clocks(self) -> None:
        """Forgets the times so far, when the log switches between stamps and record counts."""
        self.latest[:], self._stamp[:], self._offset[:] = _UNSEEN, _UNSEEN, 0
        self._jumps, self.jump_times = {}, []

    def is_current(self, run: int) -> bool:
        return bool(self.run_of_stream[self.stream_of_run[run]] == run)

    def read(self, view: LogView, columns: Columns, stamps: Ints) -> Ints:
        """The times of the next records."""
        self._make_room(len(view.log.streams))
        several = len(view.log.streams) > 1
        self.runs = self.run_of_stream.take(columns.stream) if several else np.full(len(stamps), self.run_of_stream[0])
        if not (self._by_stream and several):
            return self._follow(view, 0, columns, slice(None), stamps)
        order, bounds = sort_by(columns.stream)
        starts, lasts = bounds[:-1], order[bounds[1:] - 1]
        clocks, own = columns.stream[lasts], stamps[order]
        unseen = self._stamp[clocks] == _UNSEEN
        self.first[clocks[unseen]] = own[starts[unseen]]
        steps = own - preceding(own, starts, np.where(unseen, own[starts], self._stamp[clocks]))
        even = (np.minimum.reduceat(steps, starts) >= 0) & (np.maximum.reduceat(steps, starts) < _LEAST_CLOCK_CHANGE)
        even &= (self.latest[clocks] == self._stamp[clocks]) & ~np.isin(clocks, list(self._jumps))
        self.latest[clocks[even]] = self._stamp[clocks[even]] = stamps[lasts[even]]
        self._record[clocks[even]] = columns.ids[lasts[even]]
        times = stamps if even.all() else stamps.copy()
        for index in np.flatnonzero(~even).tolist():
            rows = order[bounds[index] : bounds[index + 1]]
            times[rows] = self._follow(view, int(clocks[index]), columns, rows, stamps[rows])
        return times

    def offsets(self, log: Log, ids: Ints) -> Ints:
        """What was added to the stamps of records that have been read."""
        offsets = np.zeros(len(ids), np.int64)
        if self._jumps:
            one_clock = not self._by_stream or len(log.streams) == 1
            for clock, rows in [(0, slice(None))] if one_clock else groups(log.columns(ids).stream):
                if jumps := self._jumps.get(clock):
                    passed = np.frombuffer(jumps.records, np.int64).searchsorted(ids[rows], "right")
                    offsets[rows] = np.frombuffer(jumps.offsets, np.int64)[passed]
        return offsets

    def _make_room(self, streams: int) -> None:
        if fresh := range(len(self.run_of_stream), streams):
            runs = len(self.stream_of_run) + np.arange(len(fresh), dtype=np.int32)
            self.run_of_stream = np.concatenate((self.run_of_stream, runs))
            self.stream_of_run += fresh
            self.latest, self._stamp = grown(self.latest, streams, _UNSEEN), grown(self._stamp, streams, _UNSEEN)
            self.first, self._record = grown(self.first, streams), grown(self._record, streams)
            self._offset = grown(self._offset, streams)

    def _follow(self, view: LogView, clock: int, columns: Columns, rows: Ints | slice, stamps: Ints) -> Ints:
        """The times of one clock's records."""
        ids = columns.ids[rows]
        if self._stamp[clock] == _UNSEEN:
            self.first[clock] = self._stamp[clock] = stamps[0]
        steps = np.ediff1d(stamps, to_begin=stamps[0] - self._stamp[clock])
        self._stamp[clock], previous = stamps[-1], int(self._record[clock])
        self._record[clock] = ids[-1]
        if clock not in self._jumps and steps.min() >= -JITTER and steps.max() <= _LEAST_CLOCK_CHANGE:
            return self._rising(clock, stamps)
        backs = setbacks(stamps, steps)
        ahead = np.flatnonzero(steps > (JITTER if len(backs) or clock in self._jumps else _LEAST_CLOCK_CHANGE))
        ahead = ahead[(ahead == 0) | (steps[ahead] > 2 * steps[ahead - 1])]  # not just the pace of a slow source
        pieces, renewed, done = [], [], 0
        for row in np.union1d(backs, ahead).tolist():
            before = int(ids[row - 1]) if row else previous
            near = Surroundings(view.log, before, int(ids[row]), self._by_stream)
            if correction := self._correction(view, clock, near, int(stamps[row]), int(steps[row]), row - done):
                pieces.append(self._rising(clock, stamps[done:row]))
                done, (offset, new_run) = row, correction
                self._mark(clock, int(ids[row]), int(stamps[row]), offset, new_run)
                renewed += [row] * new_run
        pieces.append(self._rising(clock, stamps[done:]))
        if renewed:
            self._renew_runs(columns.stream[rows], rows, renewed)
        if (jumps := self._jumps.get(clock)) and jumps.last:
            jumps.last.records_since += len(stamps) - done
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]

    def _correction(
        self, view: LogView, clock: int, near: Surroundings, stamp: int, step: int, records_since: int
    ) -> tuple[int, bool] | None:
        """If a step in the stamps is a jump of the clock: the offset from there on, and whether a new run begins."""
        offset = int(self._offset[clock])
        if _LEAST_CLOCK_CHANGE < abs(step) < _MOST_CLOCK_CHANGE and view.log.has_time:
            change = near.summer_time(view, step)
            if change:
                view.notes.append(change.note)
                return offset - change.shift, False
        if step > 0:
            return self._return_after_setback(clock, stamp, step, records_since)
        jump = near.jump_back(stamp, step, view.following)
        if not jump.lasts:
            # A stray stamp far ahead must not freeze a stream's clock until that time.
            stuck = self._by_stream and not records_since and jump.follows_stray
            return (offset, True) if stuck else None
        jumps = self._jumps.setdefault(clock, _Jumps())
        same_writer = jump.same_writer and not jumps.ends_near(stamp - step)  # pods are printed up to the same moment
        jumps.last = _Setback(near.after, stamp - step, stamp, offset, same_writer)
        insort(jumps.ends, stamp - step)
        if not same_writer:
            self.earliest_restart = min(self.earliest_restart, stamp)
        return (offset - step + jump.usual_gap if same_writer or not self._by_stream else 0), not same_writer

    def _return_after_setback(self, clock: int, stamp: int, step: int, records_since: int) -> tuple[int, bool] | None:
        """A jump ahead is not a pause if it only returns to where the stamps were before they jumped back."""
        jumps = self._jumps.get(clock)
        if not jumps or not (last := jumps.last):
            return None
        brief = last.records_since + records_since <= NEIGHBOURS or stamp - step - last.to_stamp <= MINUTE
        resumes = jumps.ends_near(stamp) and step > MINUTE and not last.same_writer
        if not resumes and not (brief and stamp >= last.from_stamp - JITTER):
            return None
        jumps.last = None if last.same_writer else last
        offset = int(self._offset[clock])
        return max(min(last.offset_before, offset), offset - step), not last.same_writer

    def _mark(self, clock: int, record: int, stamp: int, offset: int, new_run: bool) -> None:
        jumps = self._jumps.setdefault(clock, _Jumps())
        if not jumps.records:
            insort(self.jump_times, int(self.first[clock]))
        jumps.records.append(record)
        jumps.offsets.append(offset)
        for time in (int(self.latest[clock]), stamp + offset):
            insort(self.jump_times, time)
        self._offset[clock] = offset
        if new_run and self._by_stream:
            self.latest[clock] = _UNSEEN

    def _rising(self, clock: int, stamps: Ints) -> Ints:
        if not len(stamps):
            return stamps
        times = stamps + self._offset[clock] if self._offset[clock] else stamps
        if times[0] < self.latest[clock] or (times[1:] < times[:-1]).any():
            times = without_strays(times, int(self.latest[clock]))
        self.latest[clock] = times[-1]
        return times

    def _renew_runs(self, streams: Keys, rows: Ints | slice, starts: list[int]) -> None:
        """The stream of the record at each of `starts` goes on as a new run."""
        runs = self.runs[rows]
        for start, stop in zip(starts, [*starts[1:], len(runs)], strict=True):
            self.run_of_stream[streams[start]] = len(self.stream_of_run)
            self.stream_of_run.append(int(streams[start]))
            runs[start:stop] = self.run_of_stream.take(streams[start:stop])
        self.runs[rows] = runs
