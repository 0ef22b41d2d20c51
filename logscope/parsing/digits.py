"""Reads, line by line, the values that a shape cannot decide because they live in digits."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.levels import CLIENT_ERROR, COUNTED_FAILURE, SERVER_ERROR, Level, stated_level
from logscope.parsing.records import Flag
from logscope.parsing.shapes import Reading
from logscope.parsing.splitting import Splitter
from logscope.parsing.stamps import FIRST_CALENDAR, FIRST_COUNTED

_PATTERNS = {Reading.FIRST_CALENDAR: FIRST_CALENDAR, Reading.FIRST_COUNTED: FIRST_COUNTED}
_PARSED = {"time": "time", "level": "numeric_level", "status": "outcome"}


class Digits:
    """The lines that begin records, with their shapes' descriptions."""

    def __init__(self, texts: pl.Series, shapes: NDArray[np.void], splitter: Splitter) -> None:
        self._texts, self._shapes = texts, shapes
        self._parsed: list[tuple[NDArray[np.intp], pl.DataFrame]] = []
        for reading in (Reading.BY_FORMAT, Reading.BY_SPLITTING):
            needs = {name: shapes[column] == reading for name, column in _PARSED.items()}
            if names := [name for name, rows in needs.items() if rows.any()]:
                rows = np.flatnonzero(np.logical_or.reduce([needs[name] for name in names]))
                if reading == Reading.BY_FORMAT:
                    values = splitter.parse(self._at(rows), shapes["format"][rows], names)
                else:
                    values = splitter.split(self._at(rows))
                kept = (pl.when(pl.lit(needs[name][rows])).then(name).alias(name) for name in names)
                self._parsed.append((rows, values.select(kept)))

    def _at(self, rows: NDArray[np.intp]) -> pl.Series:
        return self._texts if len(rows) == len(self._texts) else self._texts.gather(rows)

    def _values(self, name: str) -> Iterator[tuple[NDArray[np.intp], pl.Series]]:
        for rows, values in self._parsed:
            if name in values.columns:
                yield rows[values[name].is_not_null().to_numpy()], values[name].drop_nulls()

    def stamps(self) -> pl.Series:
        """The text of each line's stamp, or null."""
        pieces = [(rows, values.str.strip_chars()) for rows, values in self._values("time")]
        for reading, pattern in _PATTERNS.items():
            if len(rows := np.flatnonzero(self._shapes["time"] == reading)):
                pieces.append((rows, self._at(rows).str.extract(pattern, 0)))
        if len(pieces) == 1 and len(pieces[0][0]) == len(self._texts):
            return pieces[0][1]
        stamps = pl.repeat(None, len(self._texts), dtype=pl.String, eager=True)
        for rows, values in pieces:
            stamps = stamps.scatter(rows, values)
        return stamps

    def levels(self) -> tuple[NDArray[np.int8], NDArray[np.uint8]]:
        """Each line's level, and its flags. A stated level beats all that is implied."""
        stated, implied = self._shapes["level"].copy(), self._shapes["implied"].copy()
        for rows, values in self._values("level"):
            stated[rows] = pl.select(stated_level(pl.lit(values))).to_series().to_numpy()
        failed = np.zeros(len(stated), np.bool_)
        for rows, values in self._values("status"):
            hundreds = values.cast(pl.Int32, strict=False).fill_null(0).to_numpy() // 100
            failed[rows] = hundreds == 5
            implied[rows] = np.select([hundreds == 5, hundreds == 4], [Level.ERROR, Level.WARNING], implied[rows])
        if len(rows := np.flatnonzero(self._shapes["outcome"] == Reading.PATTERN)):
            patterns = {"server": SERVER_ERROR, "client": CLIENT_ERROR, "counted": COUNTED_FAILURE}
            tests = {name: pl.col("line").str.contains(pattern) for name, pattern in patterns.items()}
            server, client, counted = (c.to_numpy() for c in self._at(rows).to_frame("line").select(**tests))
            failed[rows] = server
            implied[rows] = np.maximum(
                implied[rows], np.select([server | counted, client], [Level.ERROR, Level.WARNING])
            )
        inferred = (stated == Level.NONE) & (implied > Level.NONE)
        flags = inferred * np.uint8(Flag.INFERRED_LEVEL) | failed * np.uint8(Flag.SERVER_ERROR)
        return np.where(inferred, implied, stated), flags
