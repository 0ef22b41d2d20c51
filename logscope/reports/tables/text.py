"""A table as aligned text. Python sees only the cells that are not plain ASCII, or that must be clipped."""

from collections.abc import Callable, Iterator
from itertools import chain

import polars as pl
from rich.cells import cell_len

from logscope.reports.incidents.text import clip
from logscope.reports.printable import printable

_NOT_PLAIN = "[^ -~]"
_WIDEST_ALIGNED = 60
_NARROWEST_CLIPPED = 12


def aligned_text(frames: Iterator[pl.DataFrame], width: int | None) -> Iterator[str]:
    """The first frame decides the columns' widths. With a `width`, the widest are clipped until the table fits."""
    first = next(frames)
    if not first.width:
        return
    needed = [max([cell_len(printable(column.name)), *cell_widths(cell_texts(column))]) for column in first]
    numeric = [kind.is_numeric() for kind in first.dtypes]
    limit = width or _WIDEST_ALIGNED
    while width and limit > _NARROWEST_CLIPPED and sum(min(each, limit) + 2 for each in needed) - 2 > width:
        limit -= 1

    def aligned(column: pl.Series, is_number: bool, widest: int) -> pl.Series:
        cells = cell_texts(column)
        if width and not is_number:
            cells = _map_where(cells, cell_widths(cells) > limit, lambda cell: clip(cell, limit))
        room = widest if is_number else min(widest, limit)
        length = pl.lit((room - cell_widths(cells) + cells.str.len_chars()).clip(0))
        return cells.str.pad_start(length) if is_number else cells.str.pad_end(length)

    for frame in chain([pl.DataFrame({name: [name] for name in first.columns}), first], frames):
        columns = pl.DataFrame(list(map(aligned, frame, numeric, needed)))
        yield columns.select((pl.concat_str(pl.all(), separator="  ").str.strip_chars_end() + "\n").str.join()).item()


def cell_texts(column: pl.Series) -> pl.Series:
    """Safe to show, and empty for null."""
    if column.dtype.is_float():
        return column.round_sig_figs(12).cast(pl.String).str.strip_suffix(".0").fill_null("")
    cells = column.cast(pl.String).fill_null("")
    return _map_where(cells, cells.str.contains(_NOT_PLAIN), printable)


def cell_widths(cells: pl.Series) -> pl.Series:
    """In terminal cells."""
    widths = cells.str.len_bytes().cast(pl.Int64)
    wide = widths != cells.str.len_chars()
    return widths.scatter(wide.arg_true(), [cell_len(cell) for cell in cells.filter(wide)]) if wide.any() else widths


def _map_where(cells: pl.Series, odd: pl.Series, change: Callable[[str], str]) -> pl.Series:
    return cells.clone().scatter(odd.arg_true(), [change(cell) for cell in cells.filter(odd)]) if odd.any() else cells
