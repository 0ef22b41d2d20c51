"""Reads, line by line, the values that a shape cannot decide because they live in digits."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.failure_words import ANY_FAILURE, COUNTED_FAILURE
from logscope.parsing.base.http import CLIENT_ERROR, SERVER_ERROR, STATUS_CODE
from logscope.parsing.base.levels import Level, stated_level
from logscope.parsing.formats.splitter import Splitter
from logscope.parsing.lines.lines import Lines
from logscope.parsing.shapes.description import Extraction
from logscope.parsing.time.stamp_patterns import FIRST_CALENDAR, FIRST_COUNTED
from logscope.parsing.time.stamp_reading import WIDEST_STAMP, Stamps, read_columns, read_texts

_PATTERNS = {Extraction.FIRST_CALENDAR: FIRST_CALENDAR, Extraction.FIRST_COUNTED: FIRST_COUNTED}
_IN_A_WORD = np.array([bytes([byte]).isalnum() or byte == ord("_") for byte in range(256)])


def _hundreds(statuses: pl.Series) -> NDArray[np.integer]:
    return (statuses.cast(pl.Int32, strict=False).fill_null(0) // 100).to_numpy()


class RecordValues:
    """The lines that begin records, with their shapes' descriptions."""

    def __init__(self, lines: Lines, rows: NDArray[np.int64], shapes: NDArray[np.void], splitter: Splitter) -> None:
        self._lines, self._rows, self._shapes, self._splitter = lines, rows, shapes, splitter

    def _at(self, records: NDArray[np.intp]) -> pl.Series:
        return self._lines.take(self._rows[records])

    def _values(self, name: str, readings: NDArray[np.int8]) -> Iterator[tuple[NDArray[np.intp], pl.Series]]:
        """One part of the records that have to be parsed for it."""
        if len(rows := np.flatnonzero(readings == Extraction.BY_FORMAT)):
            yield rows, self._splitter.parse(self._at(rows), self._shapes["format"][rows], [name])[name]
        if len(rows := np.flatnonzero(readings == Extraction.BY_SPLITTING)):
            yield rows, self._splitter.split(self._at(rows))[name]

    def stamps(self) -> Stamps:
        """Most stamps lie just where their shape's example has its own. The rest are searched for."""
        stamps, forms = Stamps.missing(len(self._rows)), np.ascontiguousarray(self._shapes["stamp_form"])
        for form in pl.Series(forms).unique().to_list():
            if form:
                length, marks = divmod(form, WIDEST_STAMP)
                rows = np.flatnonzero(forms == form)
                places, moving = self._shapes["stamp_place"][rows], bool(self._shapes["stamp_moves"][rows].any())
                columns = self._lines.windows(self._rows[rows], places, length + 1, moving=moving)
                if not (ends := (columns[-1] - 48) >= 10).all():
                    rows, columns = rows[ends], columns[:, ends]
                if len(rows):
                    read_columns(stamps, rows, columns[:-1], marks)
        if not stamps.dating.all():
            readings = self._shapes["time"] * (stamps.dating == 0)
            for rows, values in self._values("time", readings):
                read_texts(stamps, rows, values.str.strip_chars())
            for reading, pattern in _PATTERNS.items():
                if len(rows := np.flatnonzero(readings == reading)):
                    read_texts(stamps, rows, self._at(rows).str.extract(pattern, 0))
        return stamps

    @cached_property
    def _status_classes(self) -> list[tuple[NDArray[np.intp], NDArray[np.integer]]]:
        """Records whose HTTP status has a known place or field, with the hundreds of it."""
        found = [(rows, _hundreds(values)) for rows, values in self._values("status", self._shapes["outcome"])]
        if len(rows := np.flatnonzero(self._shapes["outcome"] == Extraction.IN_PLACE)):
            text = self._lines.windows(self._rows[rows], self._shapes["status_place"][rows], 4, moving=True)
            found.append((rows, (text[0] - 48) * ((text[1] - 48 < 10) & (text[2] - 48 < 10) & ~_IN_A_WORD[text[3]])))
        return found

    def status_classes(self, wanted: NDArray[np.bool_]) -> NDArray[np.int8]:
        """The hundreds of each record's HTTP status, or 0. Only `wanted` records are searched for theirs."""
        classes = np.zeros(len(self._rows), np.int8)
        for rows, hundreds in self._status_classes:
            classes[rows] = hundreds * ((hundreds >= 1) & (hundreds <= 5))
        if len(rows := np.flatnonzero(wanted & (self._shapes["outcome"] == Extraction.PATTERN))):
            classes[rows] = _hundreds(self._at(rows).str.extract(STATUS_CODE, 0).str.tail(3))
        return classes

    def _may_have_failed(self) -> NDArray[np.intp]:
        """The other records whose status or count tells of a failure."""
        rows = np.flatnonzero(self._shapes["outcome"] == Extraction.PATTERN)
        return rows[self._at(rows).str.contains(ANY_FAILURE).to_numpy()] if len(rows) else rows

    def levels(self) -> tuple[NDArray[np.int8], NDArray[np.int8], NDArray[np.uint8]]:
        """Each line's level, the level that it implies, and its flags. A stated level beats all that is implied."""
        stated, implied = self._shapes["level"].copy(), self._shapes["implied"].copy()
        for rows, values in self._values("level", self._shapes["numeric_level"]):
            stated[rows] = pl.select(stated_level(pl.lit(values))).to_series().to_numpy()
        failed = np.zeros(len(stated), np.bool_)
        for rows, hundreds in self._status_classes:
            failed[rows[hundreds == 5]] = True
            for failing, level in ((rows[hundreds == 5], Level.ERROR), (rows[hundreds == 4], Level.WARNING)):
                implied[failing] = np.maximum(implied[failing], level.value)
        if len(rows := self._may_have_failed()):
            patterns = {"server": SERVER_ERROR, "client": CLIENT_ERROR, "counted": COUNTED_FAILURE}
            tests = {name: pl.col("line").str.contains(pattern) for name, pattern in patterns.items()}
            server, client, counted = (c.to_numpy() for c in self._at(rows).to_frame("line").select(**tests))
            failed[rows] = server
            implied[rows] = np.maximum(
                implied[rows], np.select([server | counted, client], [Level.ERROR, Level.WARNING])
            )
        default = self._shapes["default_level"]
        guess = np.maximum(implied, default)
        # An envelope's `info` says only that nobody chose a level, so a trace may still raise it.
        stated = np.where((stated == Level.NONE) & (default != Level.INFO) & (guess == default), default, stated)
        inferred = (stated == Level.NONE) & (guess > Level.NONE)
        flags = inferred * np.uint8(Flag.INFERRED_LEVEL) | failed * np.uint8(Flag.SERVER_ERROR)
        return np.where(inferred, guess, stated), implied, flags
