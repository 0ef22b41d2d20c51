"""Writes frames, one after another, as one table."""

import io
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Any, BinaryIO, cast

import polars as pl
import polars.selectors as cs

from logscope.reports.tables.polars_bridge import Stream
from logscope.reports.tables.text import aligned_text

_STAMP = "%Y-%m-%dT%H:%M:%S%.6fZ"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"  # what makes a spreadsheet evaluate a cell
_ROW_GROUP_ROWS = 25_000  # a group is held in memory until it is complete


def write_table(format: str, frames: Iterator[pl.DataFrame], file: BinaryIO, width: int | None) -> None:
    """There is at least one frame, and all have one schema. `width` is the terminal's, for text."""
    if format == "text":
        file.writelines(text.encode() for text in aligned_text(map(flattened, frames), width))
        return
    if format == "parquet":
        _write_parquet(frames, file)
        return
    # Through a buffer, so that a closed pipe or a full disk is Python's ordinary error and not one of polars'.
    for index, frame in enumerate(frames):
        frame = frame.with_columns(cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string(_STAMP))
        buffer = io.BytesIO()
        if format == "jsonl":
            frame.write_ndjson(buffer)
        else:
            _as_cells(frame).write_csv(buffer, include_header=index == 0)
        file.write(buffer.getbuffer())


def _as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    flat = flattened(frame).with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    names = pl.Series(flat.columns, dtype=pl.String).str.replace(_FORMULA, "'$1")
    return flat.with_columns(cs.string().str.replace(_FORMULA, "'$1")).rename(
        dict(zip(flat.columns, names, strict=True))
    )


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, structs and intervals, which a query can make, as text."""
    return frame.with_columns(
        pl.Series(name, [None if value is None else str(value) for value in frame[name].to_list()], pl.String)
        for name, kind in frame.schema.items()
        if kind.is_nested() or kind in (pl.Duration, pl.Binary)
    )


class _Sink(io.RawIOBase):
    """Keeps the file's own error for the stream to raise."""

    def __init__(self, file: BinaryIO, stream: Stream) -> None:
        self._file, self._stream = file, stream

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self._stream.error = error
            raise


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames)
    with closing(Stream()) as stream:
        table, sink = stream.scan(first.schema, lambda _: chain([first], frames)), cast(BinaryIO, _Sink(file, stream))
        stream.wait_for(lambda: table.sink_parquet(sink, row_group_size=_ROW_GROUP_ROWS))
