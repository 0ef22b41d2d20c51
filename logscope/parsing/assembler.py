"""From the lines of a file to the lines that a program wrote: envelopes come off, and parts are joined."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level
from logscope.parsing.envelopes.carriers import MessageColumn
from logscope.parsing.envelopes.unwrapped import Unwrapped
from logscope.parsing.envelopes.unwrapping import Trust
from logscope.parsing.formats.folding import Role
from logscope.parsing.formats.interleaving import gathered_order
from logscope.parsing.formats.table_headers import HeaderFinder
from logscope.parsing.formats.trace_lines import Trace
from logscope.parsing.layouts import Layout, Layouts, without_first_column
from logscope.parsing.lines.lines import Lines, lines_of
from logscope.parsing.lines.moves import Moves
from logscope.parsing.shapes.description import Extraction
from logscope.parsing.time.stamp_reading import Stamps

_MOST_SPILLED_LINES = 20  # not counting indented ones; a build that prints one syslog line keeps the rest apart
_ABOVE = np.dtype([("writer", np.uint64), ("stream", np.uint64), ("spills", np.bool_), ("plain", np.int64)])
_FRAMES = (Trace.FRAME, Trace.PYTHON_FRAME, Trace.FLAT_FRAME, Trace.GO_FRAME)


@dataclass(frozen=True)
class Origin:
    """Where records came from within a source: a container's name, if lines carry one, and their layout."""

    name: str | None
    layout: Layout


@dataclass
class LogicalLines:
    """Described lines. One that was spread over several stands whole in the first one's place; the rest are blank."""

    unwrapped: Unwrapped
    first_line: int
    layout: Layout
    shapes: NDArray[np.void]
    origin: NDArray[np.int32]
    writer: NDArray[np.int32]
    """Lines of different processes never share a record."""
    channel: NDArray[np.int32]
    """Tells apart the writers, and each one's streams. 0 where no envelope names either."""
    changes_stream: NDArray[np.bool_]
    """The line above went to another stream, as stdout is to stderr, so only a trace continues it."""
    spilled: NDArray[np.bool_]
    """The line has no envelope, and may be the rest of a message that has."""

    @property
    def lines(self) -> Lines:
        return self.unwrapped.lines

    @property
    def flags(self) -> NDArray[np.uint8]:
        return self.unwrapped.flags

    @property
    def extra_lines(self) -> NDArray[np.int32]:
        return self.unwrapped.extra_lines

    def is_loose(self) -> NDArray[np.bool_]:
        """The lines that an envelope dates, and that by their look continue a record."""
        if (times := self.unwrapped.time) is None:
            return np.zeros(len(self.shapes), np.bool_)
        role, in_trace = self.shapes["role"], (self.shapes["trace"] != Trace.NONE) | self.shapes["indented"]
        loose: NDArray[np.bool_] = (role == Role.DETAIL) | (np.isin(role, (Role.BARE, Role.LEVELLED)) & in_trace)
        loose &= times.is_not_null().to_numpy()
        return loose

    def gathered_order(self, count: int) -> tuple[NDArray[np.intp], int]:
        """Of the first `count` lines."""
        part, beginnings = slice(count), self.unwrapped.beginnings()
        return gathered_order(
            self.shapes[part], self.channel[part], self.changes_stream[part], self.spilled[part], beginnings[part]
        )

    def stamps(self, rows: NDArray[np.int64], shapes: NDArray[np.void]) -> Stamps:
        return self.layout.stamps_of(self.unwrapped, rows, shapes)

    def fields(self, rows: NDArray[np.int64], names: Collection[str] | None) -> pl.DataFrame:
        return self.layout.fields_of(self.unwrapped, rows, names)


class Assembler:
    """Takes one source's lines in order, and holds back those whose logical line has not ended.

    Where several processes write, it also holds back a failure's lines, and moves the rest of its trace up to them.
    """

    def __init__(self, layouts: Layouts, lines_before: int, *, is_in_order: bool = True) -> None:
        self.origins: list[Origin] = []
        self.lines_read = lines_before
        self.held: Lines | None = None
        self.moves = Moves()
        self.has_loose_lines = False
        """Whether a record seems to be spread over lines that each have an envelope's stamp."""
        self._is_in_order, self._awaits_more = is_in_order, False
        self._layouts, self._layout = layouts, layouts.of(None)
        self._headers = HeaderFinder()
        self._origin_numbers: dict[tuple[str | None, int], int] = {}
        self._trust: Trust | None = None
        self._has_envelopes = False
        self._above = np.zeros(1, _ABOVE)
        """Of the last line that had an envelope or a header, with the count of plain lines since."""

    def feed(self, lines: Lines) -> Iterator[LogicalLines]:
        if self._layouts.options.first_column_labels:
            lines = lines.rewritten(without_first_column(lines.texts))
        if self.held is not None:
            lines, self.held = Lines.joined((self.held, lines)), None
        while header := self._headers.find(lines, self.lines_read):
            yield from self._assemble(lines.cut(0, header.start), final=True)
            self._layout = self._layouts.of(header.table) if header.table else self._layout
            lines = lines.cut(header.stop, len(lines))
            self.lines_read += header.stop - header.start
        if not self._headers.may_begin_header(lines, self.lines_read):
            yield from self._assemble(self._headers.without_repeats(lines), final=False)
            return
        yield from self._assemble(lines.cut(0, len(lines) - 1), final=False)
        last = lines.cut(len(lines) - 1, len(lines))
        self.held = last if self.held is None else Lines.joined((self.held, last))
        self._awaits_more = True

    def flush(self) -> Iterator[LogicalLines]:
        """Gives up waiting for the end of a logical line."""
        if self.held is not None:
            lines, self.held = self.held, None
            yield from self._assemble(lines, final=True)

    def pause(self) -> Iterator[LogicalLines]:
        """Gives up waiting for more of a trace or of a table's header."""
        if self.held is not None and self._awaits_more:
            lines, self.held = self.held, None
            yield from self._assemble(lines, final=False, patient=False)

    def _origin(self, name: str | None) -> int:
        number = self._origin_numbers.setdefault((name, id(self._layout)), len(self.origins))
        if number == len(self.origins):
            self.origins.append(Origin(name, self._layout))
        return number

    def _assemble(self, lines: Lines, final: bool, patient: bool = True) -> Iterator[LogicalLines]:
        if not len(lines):
            return
        if self._trust is None:
            if not self._layout.table:
                self._layout = self._layouts.opening_with(lines)
            self._trust = Trust(self._layout.admitted, is_in_order=self._is_in_order)
        found = Unwrapped(lines)
        row = self._layout.unwrap(found, self._trust, self.lines_read + 1, final=final)
        if row is not None and (table := self._layout.table):
            yield from self._assemble(lines.cut(0, row), final=True)
            self._layout = self._layouts.of(table, (MessageColumn(table),))
            yield from self._assemble(lines.cut(row, len(lines)), final, patient)
            return
        if (count := found.settled()) < len(lines):
            found.absorbed[count:] = True
        above, self._awaits_more = self._above.copy(), False
        logical = self._described(found)
        if count and self._is_in_order and logical.channel.any():
            order, settled = logical.gathered_order(count)
            if patient and not final and settled < count:
                count, self._awaits_more = settled, True
            if (order[:count] != np.arange(count)).any():
                self._above = above
                logical = self._rearranged(lines.cut(0, count), order[:count], self._trust)
            elif self._awaits_more:
                self._above, logical.shapes["role"][count:] = above, Role.BLANK
                self._compare_with_lines_above(logical)
        if count < len(lines):
            self.held = lines.cut(count, len(lines))
        if found.time is not None and not self.has_loose_lines:
            joined = logical.unwrapped.absorbed & (logical.flags & Flag.WRAPPED.value > 0)
            self.has_loose_lines = bool((logical.is_loose() | joined | logical.unwrapped.partial).any())
        self.lines_read += count
        yield logical

    def _rearranged(self, lines: Lines, order: NDArray[np.intp], trust: Trust) -> LogicalLines:
        self.moves.add(lines.offsets, self.lines_read + 1 + np.arange(len(lines) + 1), order)
        found = Unwrapped(lines.rearranged(order))
        self._layout.unwrap(found, trust, self.lines_read + 1)
        return self._described(found)

    def _described(self, found: Unwrapped) -> LogicalLines:
        self._layout.shapes.make_room()
        shapes, count = self._layout.shapes.describe(found.lines), len(found.lines)
        if found.absorbed.any():
            shapes["role"][found.absorbed] = Role.BLANK
        origin = np.full(count, self._origin(None), np.int32)
        if found.origin is not None:
            names = {name: self._origin(name) for name in found.origin.drop_nulls().unique(maintain_order=True)}
            origin = found.origin.replace_strict(names, default=origin[0], return_dtype=pl.Int32).to_numpy()
        unset, unknown = np.zeros(count, np.bool_), np.zeros_like(origin)
        logical = LogicalLines(found, self.lines_read + 1, self._layout, shapes, origin, unknown, unknown, unset, unset)
        if found.layers or self._has_envelopes:
            self._has_envelopes = True
            _apply_levels(found, shapes)
            self._mark_escaped_traces(found)
            self._compare_with_lines_above(logical)
        return logical

    def _mark_escaped_traces(self, found: Unwrapped) -> None:
        if found.further_lines is not None:
            lines = found.further_lines.to_frame("line").with_row_index().drop_nulls()
            if (lines := lines.with_columns(pl.col("line").str.split("\n")).explode("line")).height:
                kinds = self._layout.shapes.describe(lines_of(lines["line"]))["trace"]
                found.flags[lines["index"].to_numpy()[np.isin(kinds, _FRAMES)]] |= Flag.TRACE.value

    def _compare_with_lines_above(self, logical: LogicalLines) -> None:
        found, role = logical.unwrapped, logical.shapes["role"]
        wrapped = found.flags & Flag.WRAPPED.value > 0
        bare = ~wrapped & (role == Role.BARE)
        anchors = ~bare & (role != Role.BLANK)
        latest = np.maximum.accumulate(np.append(0, np.where(anchors, np.arange(1, len(role) + 1), 0)))
        writer, stream, spills = (
            np.append(self._above[name], getattr(found, name))[latest] for name in ("writer", "stream", "spills")
        )
        plain = np.append(0, np.cumsum(bare & ~logical.shapes["indented"] & (logical.shapes["trace"] == Trace.NONE)))
        plain -= np.where(latest == 0, -self._above["plain"], plain[latest])
        self._above[0] = writer[-1], stream[-1], spills[-1], plain[-1]
        logical.spilled = bare & spills[1:] & (plain[1:] <= _MOST_SPILLED_LINES)
        logical.writer = (writer[1:] * (wrapped | logical.spilled)).astype(np.int32)
        logical.channel = np.where(
            wrapped, found.writer ^ found.stream, (writer ^ stream)[1:] * logical.spilled
        ).astype(np.int32)
        logical.changes_stream = wrapped & (stream[1:] != stream[:-1])


def _apply_levels(found: Unwrapped, shapes: NDArray[np.void]) -> None:
    """Any level in the line beats an envelope's default. Only a full header beats one that the program chose."""
    if not found.level.any():
        return
    stated, role, own = found.level_is_stated, shapes["role"], shapes["level"]
    shapes["default_level"] = found.level * ~stated
    if stated.any():
        in_trace = (role == Role.BARE) & ((shapes["trace"] != Trace.NONE) | shapes["indented"])
        has_header = (role >= Role.HEADED) & (own > Level.NONE)
        replaced = stated & ~has_header & (found.level > own)
        own[replaced], shapes["numeric_level"][replaced] = found.level[replaced], Extraction.NONE
        role[stated & ~in_trace & (role > Role.BLANK) & (role < Role.HEADED)] = Role.HEADED
