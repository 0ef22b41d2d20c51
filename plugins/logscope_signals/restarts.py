"""A program that starts again and again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from logscope.api import Columns, Finding, Level, Log, LogView, change_kind, quote
from logscope_signals.arrays import Ints, distinct, groups, grown, sort_by
from logscope_signals.base import MINUTE, SECOND, Signal, ramp, stream_name

_SAME_START = SECOND // 2  # workers announce themselves together
_LONGEST_LIFE = 15 * MINUTE
_LEAST_STARTS = 3
_LEAST_FIRST_RUN = 2 * MINUTE
_TOO_MANY_STARTS = 200  # for a loop, unless the runs end in errors
_FORGIVEN_LOOPS = 2  # this many earlier loops do not lower a loop's score
_HABIT_LOOPS = 10  # after this many similar loops, another is routine
_CHECKED_STARTS = 10  # enough to tell whether a loop's runs end in errors
_NEAREST = 3  # records before a start in which to look for the error that caused it
_SEARCHED = 2000  # records of all streams, in which to look for one stream's neighbours
# Among a source's first few records, any short line that matches `_BEGINNING` counts as a start.
_OPENING_RECORDS = 5
_BEGINNING = re.compile(r"start(ing|ed|up)|boot|initiali[sz]|launch|\bversion|load(ing|ed) config", re.IGNORECASE)


@dataclass
class _Loop:
    first: int
    start: int
    end: int
    stable: int
    """How long the program had run before."""
    earlier: list[int] = field(default_factory=list)
    """The starts in each of the latest earlier loops."""
    last: int = 0
    starts: int = 1
    deaths: int = 0
    """How many of its first starts came right after an error."""
    offset: int = 0
    """The correction for clock jumps that applies to the stamp of its latest start."""

    @property
    def peers(self) -> int:
        return sum(2 * starts >= self.starts for starts in self.earlier)


class Restarts(Signal):
    """A restart loop."""

    name = "restarts"

    def __init__(self) -> None:
        super().__init__()
        self._is_start = np.zeros(0, np.int8)  # by template; -1 until it is seen
        self._records = np.zeros(0, np.int64)  # by run, counted only through its opening
        self._first_record, self._first_template = np.zeros((2, 0), np.int64)  # by run; -1 if not a start banner
        self._first_time = np.zeros(0, np.int64)  # by run
        self._loops: dict[tuple[int, int], _Loop] = {}

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        if not self.timed:
            return
        runs = self.elapsed.runs
        is_start = self._announce_start(view.log, columns, times)
        if self._first_template.max() >= 0:
            is_start |= self._first_template.take(runs) == columns.template
        starts = np.flatnonzero(is_start)
        starts = starts[columns.level[starts] <= Level.WARNING]
        run_count = len(self.elapsed.stream_of_run)
        for key, rows in groups(columns.template[starts].astype(np.int64) * run_count + runs[starts]):
            template, run = divmod(key, run_count)
            rows = starts[rows]
            if not self._is_start[template]:
                rows = rows[: self._banners(view.log, run, columns.ids[rows])]
            # One start can announce many ports, over several seconds.
            same_start = 10 * SECOND if "listening" in view.log.templates.text(template).lower() else _SAME_START
            ids, at = columns.ids[rows].tolist(), times[rows].tolist()
            for loop in self._extend(view.log, (run, template), ids, at, same_start):
                if not self._is_start[template] and loop.first == self._first_record[run]:
                    self._first_template[run] = -1  # it has come at this pace all along, as a periodic message does
                    break
                yield self._finding(view, self.elapsed.stream_of_run[run], template, loop)

    def _announce_start(self, log: Log, columns: Columns, times: Ints) -> NDArray[np.bool_]:
        self._is_start = grown(self._is_start, int(columns.template.max()) + 1, -1)
        present = distinct(columns.template)
        for template in present[self._is_start[present] < 0].tolist():
            self._is_start[template] = change_kind(log.templates.text(template)) == "start"
        for template in np.unique(columns.template[self._opening_rows(columns, times)]).tolist():
            text = log.templates.text(template)
            self._is_start[template] |= len(text.split()) <= 8 and bool(_BEGINNING.search(text[:200]))
        return self._is_start.take(columns.template) > 0

    def _opening_rows(self, columns: Columns, times: Ints) -> Ints:
        """The rows among the first few of their runs. Notes how each new run begins."""
        runs, count = self.elapsed.runs, len(self.elapsed.stream_of_run)
        self._records, self._first_record = grown(self._records, count), grown(self._first_record, count)
        self._first_template, self._first_time = grown(self._first_template, count, -1), grown(self._first_time, count)
        if self._records[:count].min() >= _OPENING_RECORDS:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero(self._records.take(runs) < _OPENING_RECORDS)
        order, bounds = sort_by(runs[rows])
        rows, sizes = rows[order], np.diff(bounds)
        positions = np.arange(len(rows)) - np.repeat(bounds[:-1], sizes) + self._records[runs[rows]]
        firsts = rows[positions == 0]
        self._first_record[runs[firsts]], self._first_template[runs[firsts]] = (
            columns.ids[firsts],
            columns.template[firsts],
        )
        self._first_time[runs[firsts]] = times[firsts]
        self._records[runs[rows[bounds[:-1]]]] += sizes
        opening: Ints = rows[positions < _OPENING_RECORDS]
        return opening

    def _banners(self, log: Log, run: int, ids: Ints) -> int:
        """How many of these repeats of a source's first line look like starts, whatever the line says.

        Each must come well after the first, and either follow an error or be followed by the source's second line.
        The first repeat that does not proves the line ordinary.
        """
        first, template = int(self._first_record[run]), int(self._first_template[run])
        second = _neighbours(log, first, 1).template[:1].tolist() if first in log.ids else []
        for count, record in enumerate(ids.tolist()):
            if record == first:
                continue
            following = _neighbours(log, record, 1).template[:1].tolist()
            goes_on_alike = following in (second, []) and second != [template]
            if not self._ran_long(log, first, record) or not (goes_on_alike or _after_error(log, record)):
                self._first_template[run] = -1
                return count
        return len(ids)

    def _ran_long(self, log: Log, first: int, record: int) -> bool:
        start, end = self.times_of(log, np.array([first, record]))
        return bool(end - start >= _LEAST_FIRST_RUN)

    def _extend(
        self, log: Log, key: tuple[int, int], ids: list[int], times: list[int], same_start: int
    ) -> Iterator[_Loop]:
        changed = {}
        offsets = self.elapsed.offsets(log, np.array(ids, np.int64)).tolist()
        for record, time, offset in zip(ids, times, offsets, strict=True):
            loop = self._loops.get(key)
            if loop and offset > loop.offset and not _after_error(log, record):
                # The stamps went back, so this is another program's start, as in pods printed one after another.
                self._loops[key] = _Loop(record, time, time, 0, loop.earlier, offset=offset)
                continue
            gap = time - (loop.end if loop else int(self._first_time[key[0]]))
            if loop and gap < same_start:
                continue
            # A start after a long run begins a loop, and one that comes much sooner than the last does too.
            pace = (loop.end - loop.start) / (loop.starts - 1) if loop and loop.starts > 1 else None
            if loop and loop.starts == 2 and pace and gap * 5 < pace:
                loop = self._loops[key] = _Loop(loop.last, loop.end, loop.end, int(pace), loop.earlier)
            if loop is None or gap > _LONGEST_LIFE or (pace and gap > max(5 * pace, MINUTE)):
                earlier = [*loop.earlier, *[loop.starts] * (loop.starts >= _LEAST_STARTS)] if loop else []
                self._loops[key] = _Loop(record, time, time, gap, earlier[-_HABIT_LOOPS:], offset=offset)
                continue
            loop.last, loop.end, loop.starts, loop.offset = record, time, loop.starts + 1, offset
            if len(loop.earlier) < _HABIT_LOOPS or loop.peers < _HABIT_LOOPS:
                loop.deaths += loop.starts <= _CHECKED_STARTS and _after_error(log, record)
                if loop.starts >= _LEAST_STARTS:
                    changed[loop.first] = loop
        yield from changed.values()

    def _finding(self, view: LogView, stream: int, template: int, loop: _Loop) -> Finding:
        life = (loop.end - loop.start) / (loop.starts - 1)
        score = 0.5 + 0.32 * ramp(loop.starts, _LEAST_STARTS, 6)
        stable = loop.stable > 3 * life
        if not stable:  # it has always done this, as a job run by cron does, or a line that only sounds like a start
            announced = change_kind(view.log.templates.text(template)) == "start"
            dies = loop.deaths >= 0.75 * (min(loop.starts, _CHECKED_STARTS) - 1)
            score = 0.55 if announced and (dies or (life < MINUTE and loop.starts < _TOO_MANY_STARTS)) else 0.0
        name = stream_name(view.log, stream)
        message = quote(view.log.templates.text(template))
        reason = f"{message}: {loop.starts:,} starts, about {self.span(life)} apart"
        return Finding(
            loop.first,
            score / (1 + max(0, loop.peers - _FORGIVEN_LOOPS)),
            f"{reason}, after {self.span(loop.stable)} with none" if stable else reason,
            last=loop.last,
            title=f"restart loop in {name}: {loop.starts:,} starts in {self.span(loop.end - loop.start)}",
            expected=1,
            seen=loop.starts,
            count=loop.starts,
            key=(template, loop.first),
        )


def _neighbours(log: Log, record: int, direction: int) -> Columns:
    """The nearest few records of the same stream, after this one or before it."""
    reach = _SEARCHED if len(log.streams) > 1 else _NEAREST
    near = log.columns(range(record, record + reach + 1) if direction > 0 else range(record - reach, record + 1))
    ids, streams = near.ids[::direction], near.stream[::direction]
    return log.columns(ids[streams == streams[0]][1 : 1 + _NEAREST])


def _after_error(log: Log, record: int) -> bool:
    return bool((_neighbours(log, record, -1).level >= Level.ERROR).any())
