"""Sources that fall silent and heartbeats that stop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from logscope.api import Columns, Finding, LogView, quote
from logscope_signals.arrays import Ints, groups
from logscope_signals.beats import MISSED, Beats, Stop
from logscope_signals.common import LEVELS, SECOND, Signal, maturity, ramp, stream_name

_LEAST_RECORDS = 30
_LEAST_SILENCE = 3 * SECOND
_LONGER = 3  # than the longest earlier pause
_HEARTBEAT = re.compile(r"heart.?beat|keep.?alive|\balive\b|health.?check|\bping\b|\blease\b|watchdog|\btick\b", re.I)


@dataclass
class _Stream:
    """A stream, and the pauses between its records."""

    first_time: int
    last_time: int
    last_record: int = 0
    count: int = 0
    longest: int = 0
    """Of the pauses that were not silences."""
    silences: int = 0


class Silence(Signal):
    """A source that falls silent, or a heartbeat that stops."""

    name = "silence"

    def __init__(self) -> None:
        super().__init__()
        self._streams: dict[int, _Stream] = {}
        self._beats = Beats()
        # Pauses that still go on, by stream and by a pulse's key.
        self._open_streams: dict[int, Finding] = {}
        self._open_beats: dict[int, Finding] = {}

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        if not self.timed:
            return
        yield from self._follow_streams(view, columns, times)
        keys, stops = self._beats.add(columns, times, len(view.log.streams))
        if self._open_beats:
            for key in sorted(self._open_beats.keys() & keys.tolist()):
                yield from _resumed(self._open_beats, key)
        yield from (self._stopped(view, stop) for stop in stops)

    def judge(self, view: LogView) -> Iterator[Finding]:
        if not self.timed:
            return
        now = self.present(view)
        for stream, pulse in self._streams.items():
            quiet = now - pulse.last_time
            if _is_silence(quiet, pulse):
                finding = self._silent(view, stream, pulse, quiet, None)
                yield from _still(self._open_streams, stream, finding, view.following)
        for stop in self._beats.overdue(now):
            yield from _still(self._open_beats, stop.key, self._stopped(view, stop), view.following)

    def _follow_streams(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        for stream, rows in groups(columns.stream):
            at = times if len(rows) == len(times) else times[rows]
            pulse = self._streams.setdefault(stream, _Stream(int(at[0]), int(at[0])))
            yield from _resumed(self._open_streams, stream)
            gaps = np.ediff1d(at, to_begin=at[0] - pulse.last_time)
            count = pulse.count
            # Only a pause longer than all before it matters, and silences do not raise that bar until they are common.
            longer = np.flatnonzero(gaps > pulse.longest)
            while len(longer):
                index = int(longer[0])
                gap = int(gaps[index])
                if index:
                    pulse.last_time, pulse.last_record = int(at[index - 1]), view.new[rows[index - 1]]
                pulse.count = count + index
                silent = _is_silence(gap, pulse)
                if silent:
                    yield self._silent(view, stream, pulse, gap, view.new[rows[index]])
                    pulse.silences += 1
                if not silent or pulse.silences > 2:
                    pulse.longest = gap
                longer = longer[1:][gaps[longer[1:]] > pulse.longest]
            pulse.count, pulse.last_time, pulse.last_record = count + len(rows), int(at[-1]), view.new[rows[-1]]

    def _silent(self, view: LogView, stream: int, pulse: _Stream, quiet: int, resumed: int | None) -> Finding:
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

    def _stopped(self, view: LogView, stop: Stop) -> Finding:
        stream, event = divmod(stop.key, 1 << 32)
        quiet, resumed = stop.quiet, stop.resumed
        text, source = view.log.templates.text(event // LEVELS), self._streams[stream]
        # Progress reports and retries keep time too, but only for a while, and are meant to end.
        lifelong = stop.first_time - source.first_time < 3 * stop.period + (stop.last_time - stop.first_time) / 10
        named = bool(_HEARTBEAT.search(text))
        score = (0.4 + 0.15 * named + 0.15 * ramp(quiet / stop.period, MISSED, 30)) * (
            0.6 + 0.4 * ramp(stop.count_before, 8, 40)
        )
        score *= 1 if named else maturity(stop.last_time - stop.first_time)
        # If the whole source ends here, that is the finding.
        source_ended = (
            resumed is None and not view.following and source.last_time - stop.last_time < MISSED * stop.period
        )
        doubtful = source_ended or not (lifelong or named)
        outcome = f"stopped for {self.span(quiet)}" if resumed is not None else f"stopped {self.span(quiet)} ago"
        if resumed is None and not view.following:
            outcome = f"stopped {self.span(quiet)} before the log ends"
        return Finding(
            stop.last_record,
            min(score, 0.2) if doubtful else score / (1 + stop.earlier_stops / 2),
            f"{stream_name(view.log, stream)}'s {quote(text)}, every {self.span(stop.period)}, {outcome}",
            last=resumed,
            title=f"{quote(text)} stopped",
            expected=quiet // stop.period,
            seen=0,
            start=stop.last_time + stop.period,
            end=stop.last_time + quiet,
            supporting=doubtful,
            key=("heartbeat", stop.last_record),
        )


def _is_silence(quiet: int, pulse: _Stream) -> bool:
    age = pulse.last_time - pulse.first_time
    return (
        pulse.count >= _LEAST_RECORDS
        and quiet >= max(_LEAST_SILENCE, _LONGER * pulse.longest)
        and age > 4 * max(pulse.longest, SECOND)
        and quiet * pulse.count >= 15 * age
    )


def _still(told: dict[int, Finding], key: int, finding: Finding, following: bool) -> Iterator[Finding]:
    """Reports a pause that goes on, but in a tail only now and then."""
    last = told.get(key)
    if last is None or (finding.end or 0) - (last.end or 0) >= 10 * SECOND or (not following and last != finding):
        told[key] = finding
        yield finding


def _resumed(told: dict[int, Finding], key: int) -> Iterator[Finding]:
    """What was said of an open pause is withdrawn, to be said again if the stamps bear it out."""
    if key in told:
        yield replace(told.pop(key), score=0)
