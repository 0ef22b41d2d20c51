"""Writes frames, one after another, as one table."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, cast

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source
from rich.cells import cell_len

from logscope.reports.plain import printable
from logscope.reports.text import clip

_STAMP = "%Y-%m-%dT%H:%M:%S%.6fZ"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"  # what makes a spreadsheet evaluate a cell


def write_table(format: str, frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """There is at least one frame, and all have one schema."""
    if format == "parquet":
        _write_parquet(frames, file)
        return
    # Through a buffer, so that a closed pipe or a full disk is Python's ordinary error and not one of polars'.
    for index, frame in enumerate(frames):
        frame = frame.with_columns(cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string(_STAMP))
        text = frame.write_ndjson() if format == "jsonl" else _as_cells(frame).write_csv(include_header=index == 0)
        file.write(text.encode())


def _as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    flat = _flat(frame).with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    names = pl.Series(flat.columns, dtype=pl.String).str.replace(_FORMULA, "'$1")
    return flat.with_columns(cs.string().str.replace(_FORMULA, "'$1")).rename(
        dict(zip(flat.columns, names, strict=True))
    )


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, structs and intervals, which a query can make, as text."""
    return frame.with_columns(
        pl.Series(name, [None if value is None else str(value) for value in frame[name].to_list()], pl.String)
        for name, kind in frame.schema.items()
        if kind.is_nested() or kind in (pl.Duration, pl.Binary)
    )


class _Sink(io.RawIOBase):
    """Keeps the file's own error, which polars would turn into one of its own."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self.file.write(data)
        except OSError as error:
            self.error = error
            raise


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first, sink = next(frames), _Sink(file)
    try:
        register_io_source(lambda *_: chain([first], frames), schema=first.schema).sink_parquet(cast(BinaryIO, sink))
    except pl.exceptions.PolarsError as error:
        raise (sink.error or error) from None


def text_table(frame: pl.DataFrame, width: int | None) -> str:
    """Aligned columns. With a `width`, the widest are clipped until the table fits."""
    columns = [[printable(column.name), *map(_cell, column.to_list())] for column in _flat(frame)]
    widths = [max(map(cell_len, cells)) for cells in columns]
    limit = min(max(widths, default=0), width or 60)
    while width and limit > 12 and sum(min(each, limit) + 2 for each in widths) - 2 > width:
        limit -= 1
    for cells, kind, needed in zip(columns, frame.dtypes, widths, strict=True):
        room = needed if kind.is_numeric() else min(needed, limit)
        for row, cell in enumerate(cells):
            shown = clip(cell, room) if width else cell
            padding = " " * (room - cell_len(shown))
            cells[row] = padding + shown if kind.is_numeric() else shown + padding
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else printable(str(value))
