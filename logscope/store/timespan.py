"""`--since` and `--until`: resolves them against the log, and seeks to them in plain files."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.clock import NO_TIME, Clock
from logscope.parsing.layouts import Layouts
from logscope.parsing.lines import Lines
from logscope.parsing.moments import parse_moment
from logscope.parsing.options import ReadOptions
from logscope.parsing.parser import Parser
from logscope.parsing.stamps import DAY, SECOND
from logscope.parsing.tables import HEADER_WITHIN_LINES, table_declared_by
from logscope.parsing.templates import Templates
from logscope.sources.source import Source

_PROBE_BYTES = 32 << 10
_SEEK_ABOVE_BYTES = 4 << 20
DISORDER = 300 * SECOND
"""How far out of order a file's records may be without `--since` or `--until` missing them."""


@dataclass(frozen=True)
class Timespan:
    since: int = NO_TIME + 1
    until: int = np.iinfo(np.int64).max - DISORDER

    def holds(self, times: NDArray[np.int64]) -> NDArray[np.bool_]:
        """A record that cannot be dated is kept."""
        inside: NDArray[np.bool_] = ((times >= self.since) & (times <= self.until)) | (times == NO_TIME)
        return inside


class Prober:
    """Reads the times at chosen places of plain files, without touching the log's templates."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = replace(options, template_field=None)
        self._layouts = Layouts(self._options, Templates(verbatim=True))

    def times(self, source: Source, byte_offset: int, clock: Clock | None = None) -> NDArray[np.int64]:
        chunk = source.peek(max(0, byte_offset), _PROBE_BYTES)
        if chunk is None or not chunk.data:
            return np.empty(0, np.int64)
        parser = Parser(self._layouts, clock or self._clock(source))
        times = np.concatenate([[NO_TIME], *(b.time for b in parser.feed(Lines.of(chunk.data, chunk.byte_offset)))])
        known: NDArray[np.int64] = times[times != NO_TIME]
        return known

    def _clock(self, source: Source) -> Clock:
        return Clock(self._options.clock_of(source.name), self._options.date_order, source.modified)

    def _survey(self, source: Source, clock: Clock, steps: int) -> list[NDArray[np.int64]]:
        """The times at evenly spaced places, from the start to the end."""
        last = source.progress[1] - _PROBE_BYTES
        return [self.times(source, last * step // steps, clock) for step in range(steps + 1 if last > 0 else 1)]

    def timespan(self, sources: Sequence[Source], following: bool) -> Timespan | None:
        """`15m` and `14:02` count back from the log's end, or from now in a tail. None if the end is unknown."""
        now = int(time.time() * SECOND)
        if following or self.ending_at(now) == self.ending_at(now - 400 * DAY):  # a stamp may lack its year
            return self.ending_at(now)
        ends = [self._survey(source, self._clock(source), 1)[-1] for source in sources]
        return self.ending_at(max(int(times[-1]) for times in ends)) if ends and all(map(len, ends)) else None

    def ending_at(self, end: int) -> Timespan:
        given = {"since": self._options.since, "until": self._options.until}
        return Timespan(
            **{name: parse_moment(text, self._options.timezone, end) for name, text in given.items() if text}
        )

    def seek(self, source: Source, span: Timespan, clock: Clock) -> tuple[int, bool, Clock]:
        """Skips what surely lies before the span.

        Returns the lines skipped, whether the file is in time order, and the clock to read it with. Records that a
        wrong guess at the date order puts outside the span are gone for good, so the order is settled here.
        """
        size = source.progress[1]
        if size < _SEEK_ABOVE_BYTES:
            return 0, False, clock
        scout = self._clock(source)
        survey = self._survey(source, scout, 16)
        if scout.order or scout.revision:
            return 0, False, clock if scout.order_in_doubt else scout.rewound()
        if not all(map(len, survey)) or (np.diff([np.median(times) for times in survey]) < 0).any():
            return 0, False, clock
        head = source.peek(0, _PROBE_BYTES)
        if head and any(map(table_declared_by, Lines.of(head.data, 0).texts[:HEADER_WITHIN_LINES])):
            return 0, True, clock  # the rows need their header
        low, high = 0, size
        while high - low > _SEEK_ABOVE_BYTES // 4:
            middle = (low + high) // 2
            times = self.times(source, middle)
            low, high = (middle, high) if len(times) and int(times.max()) + DISORDER < span.since else (low, middle)
        start = source.peek(low, _PROBE_BYTES) if low else None
        return (source.skip_to(start.byte_offset) if start else 0), True, clock
