"""A program that starts again and again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logscope.api import Columns, Finding, Level, LogView, marker_kind, quote
from logscope_signals.arrays import Ints, distinct, groups, grown
from logscope_signals.common import MINUTE, SECOND, Signal, ramp, stream_name

_SAME_START = SECOND // 2  # workers announce themselves together
_LONGEST_LIFE = 15 * MINUTE
_LEAST_STARTS = 3
# Among a log's first lines, a short one with a much weaker hint will do.
_OPENING_RECORDS = 5
_BEGINNING = re.compile(r"start(ing|ed|up)|boot|initiali[sz]|launch|version|load(ing|ed) config", re.IGNORECASE)


@dataclass
class _Loop:
    first: int
    start: int
    end: int
    stable: int
    """How long the program had run before."""
    earlier: int
    last: int = 0
    starts: int = 1


class Restarts(Signal):
    """A restart loop."""

    name = "restarts"

    def __init__(self) -> None:
        super().__init__()
        self._is_start = np.zeros(0, np.int8)  # by template; -1 until it is seen
        self._loops: dict[tuple[int, int], _Loop] = {}

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        if not self.timed:
            return
        opening = set(columns.template[: max(0, _OPENING_RECORDS - view.new.start)].tolist())
        self._is_start = grown(self._is_start, int(columns.template.max()) + 1, -1)
        starts = np.flatnonzero(self._is_start.take(columns.template) != 0)
        templates = columns.template[starts]
        present = distinct(templates)
        for template in present[self._is_start[present] < 0].tolist():
            text = view.log.templates.text(template)
            opens_log = template in opening and len(text.split()) <= 8 and _BEGINNING.search(text[:200])
            self._is_start[template] = bool(opens_log) or marker_kind(text) == "start"
        starts = starts[self._is_start.take(templates) > 0]
        starts = starts[columns.level[starts] <= Level.WARNING]
        streams = len(view.log.streams)
        for key, rows in groups(columns.template[starts].astype(np.int64) * streams + columns.stream[starts]):
            template, stream = divmod(key, streams)
            rows = starts[rows]
            # One start can announce many ports, over several seconds.
            same_start = 10 * SECOND if "listening" in view.log.templates.text(template).lower() else _SAME_START
            ids, at = columns.ids[rows].tolist(), times[rows].tolist()
            for loop in self._extend((stream, template), ids, at, same_start):
                yield self._finding(view, stream, template, loop)

    def _extend(self, key: tuple[int, int], ids: list[int], times: list[int], same_start: int) -> Iterator[_Loop]:
        changed = {}
        for record, time in zip(ids, times, strict=True):
            loop = self._loops.get(key)
            gap = time - loop.end if loop else time - self.origin
            if loop and gap < same_start:
                continue
            # A start after a long run begins a loop, and one that comes much sooner than the last does too.
            pace = (loop.end - loop.start) / (loop.starts - 1) if loop and loop.starts > 1 else None
            if loop and loop.starts == 2 and pace and gap * 5 < pace:
                loop = self._loops[key] = _Loop(loop.last, loop.end, loop.end, int(pace), loop.earlier)
            if loop is None or gap > _LONGEST_LIFE or (pace and gap > max(5 * pace, MINUTE)):
                earlier = loop.earlier + (loop.starts >= _LEAST_STARTS) if loop else 0
                self._loops[key] = _Loop(record, time, time, gap, earlier)
                continue
            loop.last, loop.end, loop.starts = record, time, loop.starts + 1
            if loop.starts >= _LEAST_STARTS and loop.earlier < 10:
                changed[loop.first] = loop
        yield from changed.values()

    def _finding(self, view: LogView, stream: int, template: int, loop: _Loop) -> Finding:
        life = (loop.end - loop.start) / (loop.starts - 1)
        score = 0.5 + 0.32 * ramp(loop.starts, _LEAST_STARTS, 6)
        stable = loop.stable > 3 * life
        if not stable:  # it has always done this, as a job run by cron does, or a line that only sounds like a start
            announced = marker_kind(view.log.templates.text(template)) == "start"
            score = 0.55 if announced and life < MINUTE and loop.starts < 200 else 0.0
        name = stream_name(view.log, stream)
        message = quote(view.log.templates.text(template))
        reason = f"{message}: {loop.starts:,} starts, about {self.span(life)} apart"
        return Finding(
            loop.first,
            score / (1 + loop.earlier),
            f"{reason}, after {self.span(loop.stable)} with none" if stable else reason,
            last=loop.last,
            title=f"restart loop in {name}: {loop.starts:,} starts in {self.span(loop.end - loop.start)}",
            expected=1,
            seen=loop.starts,
            count=loop.starts,
            key=(template, loop.first),
        )
