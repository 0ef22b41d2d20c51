"""Turns a query's answer into text, ahead of drawing it."""

from dataclasses import dataclass

import polars as pl

from logscope.reports.printable import printable
from logscope.reports.tables.short_query import ShortAnswer
from logscope.reports.tables.text import cell_texts, cell_widths
from logscope.reports.tables.writers import flattened
from logscope.store.log import Log

_NARROWEST_CUT = 24  # cells; rather than cut columns further, the table scrolls sideways
_FLOAT_DIGITS = 6  # significant, though a whole part is never rounded


@dataclass(frozen=True)
class SqlColumn:
    name: str
    cells: list[str]
    width: int
    is_number: bool


@dataclass(frozen=True, eq=False)
class SqlTable:
    log: Log
    columns: list[SqlColumn]
    height: int
    records: list[int | None] | None
    """The record that each row leads to, if the query can be traced."""
    is_cut: bool

    @classmethod
    def of(cls, log: Log, answer: ShortAnswer) -> "SqlTable":
        columns = [_column(values) for values in flattened(answer.table)]
        return cls(log, columns, answer.table.height, answer.records, answer.is_cut)

    def widths(self, first: int, room: int) -> list[int]:
        """Of the columns from `first` on, as many as show. The widest are cut until the rest fit."""
        widths: list[int] = []
        for column in self.columns[first:]:
            if sum(min(each, _NARROWEST_CUT) + 2 for each in widths) >= room:
                break
            widths.append(column.width)
        limit = room
        while limit > _NARROWEST_CUT and sum(min(each, limit) + 2 for each in widths) - 2 > room:
            limit -= 1
        return [min(each, limit) for each in widths]


def _column(values: pl.Series) -> SqlColumn:
    name, is_number = printable(values.name), values.dtype.is_numeric()
    if values.dtype == pl.Datetime:
        has_fraction = (values.dt.microsecond() > 0).any()
        values = values.dt.to_string("%Y-%m-%d %H:%M:%S" + "%.3f" * has_fraction)
        name += " (UTC)"
    elif values.dtype.is_float():
        values = values.round().zip_with(values.abs() >= 10**_FLOAT_DIGITS, values.round_sig_figs(_FLOAT_DIGITS))
    cells = cell_texts(values)
    if values.dtype.is_float() and len(cells):  # so that the points line up
        decimals = cells.str.extract(r"\..*", 0).str.len_chars().fill_null(0).cast(pl.Int64)
        cells = cells.str.pad_end(pl.lit(cells.str.len_chars() - decimals + decimals.max()))
    width = cell_widths(pl.concat([cells, pl.Series([name])])).max()
    assert isinstance(width, int)
    return SqlColumn(name, cells.to_list(), width, is_number)
