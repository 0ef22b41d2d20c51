"""Sources that fall silent and heartbeats that stop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from logscope.api import Columns, Finding, Level, LogView, quote
from logscope_signals.common import LEVELS, SECOND, Ints, Signal, groups, maturity, ramp, sort_by, stream_name

_LEAST_RECORDS = 30
_LEAST_SILENCE = 3 * SECOND
_LONGER = 3  # than the longest earlier pause
_LEAST_BEATS = 8
_MISSED = 3.5  # periods
_MAX_PULSES = 20_000
_HEARTBEAT = re.compile(r"heart.?beat|keep.?alive|\balive\b|health.?check|\bping\b|\blease\b|watchdog|\btick\b", re.I)


@dataclass
class _Pulse:
    """A stream, or one event in a stream, and the pauses between its records."""

    first_time: int
    last_time: int
    last_record: int = 0
    count: int = 0
    longest: int = 0
    """Of the pauses that were not silences."""
    silences: int = 0
    period: int = 0
    steady: int = 0
    """Pauses as long as the one before."""
    last_gap: int = 0
    open: Finding | None = None


class Silence(Signal):
    """A source that falls silent, or a heartbeat that stops."""

    name = "silence"

    def __init__(self) -> None:
        super().__init__()
        self._streams: dict[int, _Pulse] = {}
        self._events: dict[int, _Pulse] = {}
        self._beating: dict[int, _Pulse] = {}
        self._irregular = np.zeros(0, np.int64)

    def take(self, view: LogView) -> Iterator[Finding]:
        if not view.log.has_time:
            return
        if view.new:
            columns = view.columns
            times = self.times(view, columns)
            yield from self._follow_streams(view, columns, times)
            yield from self._follow_events(view, columns, times)
        now = max(view.now, self.latest) if view.following else self.latest
        for stream, pulse in self._streams.items():
            quiet = now - pulse.last_time
            if _is_silence(quiet, pulse.longest, pulse.count, pulse.last_time - pulse.first_time):
                yield from self._still(pulse, self._silent(view, stream, pulse, quiet, None), view.following)
        for key, pulse in self._beating.items():
            if (quiet := now - pulse.last_time) > _MISSED * pulse.period:
                yield from self._still(pulse, self._stopped(view, key, pulse, quiet, None), view.following)

    def _still(self, pulse: _Pulse, finding: Finding, following: bool) -> Iterator[Finding]:
        """Reports a silence that goes on, but in a tail only now and then."""
        told = pulse.open
        if told is None or (finding.end or 0) - (told.end or 0) >= 10 * SECOND or (not following and told != finding):
            yield finding
            pulse.open = finding

    def _resumed(self, pulse: _Pulse) -> Iterator[Finding]:
        """What was said of an open silence is withdrawn, and said again if the stamps bear it out."""
        if pulse.open:
            yield replace(pulse.open, score=0)
            pulse.open = None

    def _follow_streams(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        for stream, rows in groups(columns.stream):
            at = times[rows]
            pulse = self._streams.setdefault(stream, _Pulse(int(at[0]), int(at[0])))
            yield from self._resumed(pulse)
            gaps = np.diff(at, prepend=pulse.last_time)
            count = pulse.count
            # Only a pause longer than all before it matters, and silences do not raise that bar until they are common.
            longer = np.flatnonzero(gaps > pulse.longest)
            while len(longer):
                index = int(longer[0])
                gap = int(gaps[index])
                if index:
                    pulse.last_time, pulse.last_record = int(at[index - 1]), int(columns.ids[rows[index - 1]])
                pulse.count = count + index
                silent = _is_silence(gap, pulse.longest, pulse.count, pulse.last_time - pulse.first_time)
                if silent:
                    yield self._silent(view, stream, pulse, gap, int(columns.ids[rows[index]]))
                    pulse.silences += 1
                if not silent or pulse.silences > 2:
                    pulse.longest = gap
                longer = longer[1:][gaps[longer[1:]] > pulse.longest]
            pulse.count, pulse.last_time, pulse.last_record = count + len(rows), int(at[-1]), int(columns.ids[rows[-1]])

    def _silent(self, view: LogView, stream: int, pulse: _Pulse, quiet: int, resumed: int | None) -> Finding:
        age = pulse.last_time - pulse.first_time
        missing = quiet * pulse.count / age
        # A source whose pauses are a fair part of its life is a fitful one, and one more pause says little.
        steadiness = ramp(age / max(pulse.longest, SECOND), 4, 60)
        score = (0.45 + 0.35 * ramp(quiet / max(pulse.longest, SECOND), _LONGER, 40)) * steadiness
        score /= 1 + pulse.silences / 2
        ended = resumed is None and not view.following  # in a file, it may simply have finished or been copied earlier
        if ended:
            score = min(score, 0.6) * ramp(age / quiet, 0.1, 1) * ramp(pulse.count, 30, 500)
        name = stream_name(view.log, stream)
        length = self.span(quiet) + (" and counting" if resumed is None and view.following else "")
        return Finding(
            pulse.last_record,
            score,
            f"{name} wrote nothing for {'the last ' * ended}{length}; its longest pause before was "
            f"{self.span(pulse.longest)}",
            last=resumed,
            title=f"{name} went silent" + ("" if resumed is None else f" for {length}"),
            expected=missing,
            seen=0,
            start=pulse.last_time + pulse.longest // 2,
            end=pulse.last_time + quiet,
            whole_source=True,
            key=("source", pulse.last_record),
        )

    def _follow_events(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        calm = np.flatnonzero(columns.event % LEVELS <= Level.INFO)  # an error that stops repeating is good news
        events, streams = columns.event[calm].astype(np.int64), columns.stream[calm].astype(np.int64)
        order, starts = sort_by(streams * (int(events.max(initial=0)) + 1) + events)
        keys = streams[order[starts]] << 32 | events[order[starts]]
        bounds = np.append(starts, len(order))
        irregular = []
        for index in np.flatnonzero(~np.isin(keys, self._irregular)).tolist():
            key, rows = int(keys[index]), calm[order[bounds[index] : bounds[index + 1]]]
            if key not in self._events:
                if len(self._events) >= _MAX_PULSES:
                    continue
                self._events[key] = _Pulse(int(times[rows[0]]), int(times[rows[0]]))
            pulse = self._events[key]
            yield from self._resumed(pulse)
            for part in (rows[: max(0, 100 - pulse.count)], rows[max(0, 100 - pulse.count) :]):
                if len(part):
                    yield from self._beat(view, key, pulse, times[part], columns.ids[part])
                if pulse.count == 100 and pulse.steady < 40:  # by now it has shown that it keeps no time
                    irregular.append(key)
                    del self._events[key]
                    break
            if key in self._events and _keeps_time(pulse.steady, pulse.count):
                self._beating[key] = pulse
            else:
                self._beating.pop(key, None)
        if irregular:
            self._irregular = np.append(self._irregular, irregular)

    def _beat(self, view: LogView, key: int, pulse: _Pulse, at: Ints, ids: Ints) -> Iterator[Finding]:
        times = np.concatenate(([pulse.last_time], at))
        gaps = times[1:] - times[:-1]
        before = np.concatenate(([pulse.last_gap], gaps[:-1]))
        even = (np.abs(gaps - before) <= before // 5) & (before >= SECOND // 5)
        count, steady = pulse.count, pulse.steady
        if even.any() or steady:
            steadies = steady + np.cumsum(even)
            latest_even = np.maximum.accumulate(np.where(even, np.arange(len(at)), -1))
            periods = np.where(latest_even >= 0, gaps[latest_even], pulse.period)
            late = (gaps > _MISSED * periods) & (steadies >= _LEAST_BEATS)
            for index in np.flatnonzero(late).tolist():
                if pulse.silences < 5 and _keeps_time(int(steadies[index]), count + index):
                    pulse.last_time, pulse.period = int(times[index]), int(periods[index])
                    pulse.count, pulse.last_record = count + index, int(ids[index - 1]) if index else pulse.last_record
                    yield self._stopped(view, key, pulse, int(gaps[index]), int(ids[index]))
                    pulse.silences += 1
            pulse.steady, pulse.period = int(steadies[-1]), int(periods[-1])
        pulse.count, pulse.last_gap = count + len(at), int(gaps[-1])
        pulse.last_time, pulse.last_record = int(at[-1]), int(ids[-1])

    def _stopped(self, view: LogView, key: int, pulse: _Pulse, quiet: int, resumed: int | None) -> Finding:
        stream, event = divmod(key, 1 << 32)
        text, source = view.log.templates.text(event // LEVELS), self._streams[stream]
        # Progress reports and retries keep time too, but only for a while, and are meant to end.
        lifelong = pulse.first_time - source.first_time < 3 * pulse.period + (pulse.last_time - pulse.first_time) / 10
        named = bool(_HEARTBEAT.search(text))
        score = (0.4 + 0.15 * named + 0.15 * ramp(quiet / pulse.period, _MISSED, 30)) * (
            0.6 + 0.4 * ramp(pulse.count, 8, 40)
        )
        score *= 1 if named else maturity(pulse.last_time - pulse.first_time)
        # If the whole source ends here, that is the finding.
        source_ended = (
            resumed is None and not view.following and source.last_time - pulse.last_time < _MISSED * pulse.period
        )
        doubtful = source_ended or not (lifelong or named)
        outcome = f"stopped for {self.span(quiet)}" if resumed is not None else f"stopped {self.span(quiet)} ago"
        if resumed is None and not view.following:
            outcome = f"stopped {self.span(quiet)} before the log ends"
        return Finding(
            pulse.last_record,
            min(score, 0.2) if doubtful else score / (1 + pulse.silences / 2),
            f"{stream_name(view.log, stream)}'s {quote(text)}, every {self.span(pulse.period)}, {outcome}",
            last=resumed,
            title=f"{quote(text)} stopped",
            expected=quiet // pulse.period,
            seen=0,
            start=pulse.last_time + pulse.period,
            end=pulse.last_time + quiet,
            supporting=doubtful,
            key=("heartbeat", pulse.last_record),
        )


def _is_silence(quiet: int, longest: int, count: int, age: int) -> bool:
    return (
        count >= _LEAST_RECORDS
        and quiet >= max(_LEAST_SILENCE, _LONGER * longest)
        and age > 4 * max(longest, SECOND)
        and quiet * count >= 15 * age
    )


def _keeps_time(steady: int, count: int) -> bool:
    return steady >= max(_LEAST_BEATS, 0.7 * count)
