"""The lines that records have in their file. Those of a JSON document's entry are not the text that the log holds."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.arrays import ragged_range
from logscope.sources.base.source import CHUNK_BYTES, Source
from logscope.store.log import Log

Numbers = NDArray[np.int64]


def in_documents(log: Log, ids: Numbers) -> NDArray[np.bool_]:
    """Which of these records are entries of a JSON document."""
    return np.array([info.is_document for info in log.sources], np.bool_).take(log.columns(ids).source)


class NumberedLines:
    """Reads a file's lines by number. Of pipes and compressed files, only a JSON document's can be read again."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._offsets, self._first_lines = [0], [1]  # of each chunk

    def read(self, numbers: Numbers) -> pl.Series:
        """For ascending numbers. A line that cannot be read is null."""
        pieces, done = [pl.Series(dtype=pl.String)], 0
        while done < len(numbers) and (found := self._chunk_with(int(numbers[done]))):
            _, first, data = found
            lines = pl.Series([data.decode(errors="replace")]).str.split("\n")[0]
            stop = int(np.searchsorted(numbers, first + len(lines) - 1))
            pieces.append(lines.gather(numbers[done:stop] - first))
            done = stop
        return pl.concat(pieces).extend_constant(None, len(numbers) - done)

    def with_offset(self, number: int) -> tuple[int, str] | None:
        """One line, after its byte offset."""
        if not (found := self._chunk_with(number)):
            return None
        offset, first, data = found
        rest = data.split(b"\n", number - first)[-1]
        return offset + len(data) - len(rest), rest.partition(b"\n")[0].decode(errors="replace")

    def _chunk_with(self, number: int) -> tuple[int, int, bytes] | None:
        """Its offset, the number of its first line, and its lines."""
        place = max(bisect_right(self._first_lines, number) - 1, 0)
        while (chunk := self._source.peek(self._offsets[place], CHUNK_BYTES)) and chunk.data:
            offset, first = self._offsets[place], self._first_lines[place]
            if number < (following := first + chunk.data.count(b"\n")):
                return offset, first, chunk.data
            place += 1
            if place == len(self._offsets):
                self._offsets.append(offset + len(chunk.data))
                self._first_lines.append(following)
        return None


class FileLines:
    """For one log."""

    def __init__(self) -> None:
        self._files: dict[Source, NumberedLines] = {}
        self._entry_starts: dict[Source, Numbers] = {}
        self._records = 0

    def of(self, log: Log, ids: Numbers, texts: pl.Series) -> pl.DataFrame:
        """Each `line` of these records, by the `row` of its record. An entry has all lines up to the next entry."""
        lines = pl.DataFrame({"line": texts.str.split("\n")}).with_row_index("row").explode("line")
        entries = list(self._of_entries(log, ids))
        if not entries:
            return lines
        read = pl.concat(entries).drop_nulls()
        return pl.concat([lines.join(read, on="row", how="anti"), read]).sort("row", maintain_order=True)

    def skipped_after(self, log: Log, ids: Numbers) -> Numbers:
        """How many lines lie between each record's last line and the next record of its file."""
        columns, skipped = log.columns(ids), np.zeros(len(ids), np.int64)
        for source in {log.sources[number].handle for number in np.unique(columns.source)}:
            is_own = np.array([info.handle is source for info in log.sources])
            rows = np.flatnonzero(is_own[columns.source])
            starts, end = self._starts(log, source, is_own), columns.line[rows].astype(np.int64) + columns.lines[rows]
            skipped[rows] = starts[np.searchsorted(starts, columns.line[rows], "right").clip(max=len(starts) - 1)] - end
        return skipped.clip(min=0)

    def _of_entries(self, log: Log, ids: Numbers) -> Iterator[pl.DataFrame]:
        columns = log.columns(ids)
        for source in {log.sources[number].handle for number in np.unique(columns.source[in_documents(log, ids)])}:
            is_own = np.array([info.handle is source for info in log.sources])
            rows = np.flatnonzero(is_own[columns.source])
            starts, line = self._starts(log, source, is_own), columns.line[rows].astype(np.int64)
            place = np.searchsorted(starts, line)
            # The first and last entries take the lines that open and close the document, if those are few enough.
            reach = 2 * (int(np.median(np.diff(starts))) if len(starts) > 1 else 1)
            stops = np.append(starts[1:], starts[-1] + reach)[place]
            firsts = np.where((place == 0) & (line <= reach), 1, line)
            numbers, places = np.unique(ragged_range(firsts, stops), return_inverse=True)
            lines = self._files.setdefault(source, NumberedLines(source)).read(numbers).gather(places)
            yield pl.DataFrame({"row": np.repeat(rows, stops - firsts).astype(np.uint32), "line": lines})

    def _starts(self, log: Log, source: Source, is_own: NDArray[np.bool_]) -> Numbers:
        """The lines on which a file's records begin."""
        if self._records != log.ids.stop:
            self._entry_starts, self._records = {}, log.ids.stop
        if source not in self._entry_starts:
            columns = log.columns()
            self._entry_starts[source] = np.unique(columns.line[is_own[columns.source]]).astype(np.int64)
        return self._entry_starts[source]
