"""A batch of lines as their envelopes come off: what each envelope said, and which lines have been joined."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.arrays import ragged_range
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.frames import spread
from logscope.parsing.envelopes.envelope import Envelope
from logscope.parsing.formats.multiline import Spans
from logscope.parsing.lines.lines import Lines

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Layer:
    envelope: Envelope
    lines: Lines
    rows: Rows


class Unwrapped:
    """A program's own lines. One that was spread over several stands whole in the first one's place."""

    def __init__(self, lines: Lines, writer: NDArray[np.uint64] | None = None) -> None:
        count = len(lines)
        self.lines = lines
        self.flags = np.zeros(count, np.uint8)
        self.extra_lines = np.zeros(count, np.int32)
        self.absorbed = np.zeros(count, np.bool_)
        """The line is now part of an earlier one, or its end has yet to be written."""
        self.unfinished = count
        """The first line whose end has yet to be written."""
        self.layers: list[Layer] = []
        self.writer = np.zeros(count, np.uint64) if writer is None else writer
        self.stream = np.zeros(count, np.uint64)
        self.level = np.zeros(count, np.int8)
        self.level_is_stated = np.zeros(count, np.bool_)
        self.spills = np.zeros(count, np.bool_)
        self.time: pl.Series | None = None
        self.origin: pl.Series | None = None
        self.further_lines: pl.Series | None = None
        """The rest of a text that held line breaks."""
        self.partial = np.zeros(count, np.bool_)
        """A runtime cut the line here, and wrote the rest in another."""
        self._absorptions: list[tuple[Rows, Rows]] = []

    def fields(self, names: Collection[str] | None) -> list[pl.DataFrame]:
        """The envelopes' own fields, innermost first."""
        found = ((each.rows, each.envelope.fields(each.lines.take(each.rows), names)) for each in self.layers[::-1])
        return [spread([piece], len(self.lines)) for piece in found if piece[1].width]

    def join(self, spans: Spans, rows: Rows | None = None, *, final: bool) -> bool:
        """Joins spans of these rows, or of all. Returns whether any was joined."""
        rows = np.arange(len(self.lines)) if rows is None else rows
        if spans.unfinished is not None and not final:
            self.wait_from(int(rows[spans.unfinished]))
        changes = np.append(0, np.cumsum(np.diff(self.writer[rows]) != 0))
        if not (whole := (changes[spans.first] == changes[spans.last]) & (rows[spans.first] < self.unfinished)).any():
            return False
        first, last = spans.first[whole], spans.last[whole]
        self.absorb(rows[ragged_range(first + 1, last + 1)], np.repeat(rows[first], last - first))
        self.flags[rows[first]] |= Flag.JOINED.value
        self.lines = self.lines.rewritten(put_rows(self.lines.texts, rows[first], spans.texts.filter(whole)))
        return True

    def absorb(self, rows: Rows, into: Rows) -> None:
        """Makes each of the rows part of an earlier one."""
        self.absorbed[rows] = True
        np.maximum.at(self.extra_lines, into, (rows + self.extra_lines[rows] - into).astype(np.int32))
        self._absorptions.append((rows, into))

    def beginnings(self) -> Rows:
        """For each row, the row on which its logical line begins."""
        found = np.arange(len(self.lines))
        for rows, into in reversed(self._absorptions):
            found[rows] = found[into]
        return found

    def wait_from(self, row: int) -> None:
        self.unfinished = min(self.unfinished, row)
        self.absorbed[row:] = True

    def settled(self) -> int:
        """How many lines are done with. A line that reaches past an unfinished one waits with it."""
        count = self.unfinished
        while count < len(self.lines):
            if not len(reaching := np.flatnonzero(np.arange(count) + self.extra_lines[:count] >= count)):
                break
            count = int(reaching[0])
        return count


def put_rows(column: pl.Series | None, rows: Rows, values: pl.Series, count: int = 0) -> pl.Series:
    """The column with these values in these rows. Without a column, the other rows of `count` are null."""
    if len(rows) == (count if column is None else len(column)):
        return values
    return (pl.Series(dtype=pl.String).clear(count) if column is None else column.clone()).scatter(rows, values)
