"""Finds the rows that declare a table's columns. A header may take two rows, and may come again further down."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logscope.parsing.base.frames import column_name
from logscope.parsing.base.levels import LEVEL_WORDS
from logscope.parsing.formats.exported_tables import with_unnamed_message
from logscope.parsing.formats.field_names import names_for
from logscope.parsing.formats.tables import NO_VALUE, Table
from logscope.parsing.lines.lines import Lines

_HEADER_WITHIN_LINES = 20
_LONGEST_HEADER = 20_000
_DELIMITERS = ",;\t|"
_ROLES = ("time", "level", "message")
_DIRECTIVES = (
    *("#Software: ", "#Version: ", "#Date: ", "sep=", "#TYPE ", "#group,", "#datatype,", "#default,"),
    *("#separator ", "#set_separator\t", "#empty_field\t", "#unset_field\t", "#path\t", "#open\t"),
)
"""How the lines above a header begin."""
_FIELD_DIRECTIVES = {"#Fields: ": "w3c", "#fields\t": "zeek"}
_NAME = re.compile(r"(?:[^\W\d]|[@_#])[\w .@()/:%#{}\[\]-]{0,120}|")
_OTHER_NAMES = {
    "label",
    "eventid",
    "event_id",
    "session",
    "source",
    "_source",
    "host",
    "logger",
    "component",
    "template",
}


@dataclass(frozen=True)
class Header:
    """The rows from `start` up to `stop` are no records, and those after them are in `table`, if in any."""

    start: int
    stop: int
    table: Table | None


class HeaderFinder:
    """Sees one source's lines in order."""

    def __init__(self) -> None:
        self._table: Table | None = None
        self._shape: np.uint64 | None = None
        self._first_row = -1
        """Of a CSV table, counted in the source."""

    def find(self, lines: Lines, lines_before: int) -> Header | None:
        """The first header among these lines."""
        if self._table is None:
            header = self._first(lines, min(len(lines), _HEADER_WITHIN_LINES - lines_before))
        elif not self._table.quotes:
            header = _next_directive(lines, self._table)
        else:
            header = _second_row(lines, self._table) if lines_before == self._first_row and len(lines) else None
        if header and header.table and header.table != self._table:
            self._shape, self._first_row = lines.shapes[header.stop - 1], lines_before + header.stop
            self._table = header.table
        return header

    def may_begin_header(self, lines: Lines, lines_before: int) -> bool:
        """Whether the next line may show that the last of these is the upper row of a header."""
        if self._table or not 0 < len(lines) < _HEADER_WITHIN_LINES - lines_before:
            return False
        return any(_names_in(lines.texts[-1], delimiter) for delimiter in _DELIMITERS)

    def without_repeats(self, lines: Lines) -> Lines:
        """Pages of an export that were put into one file each bring the header again. Those lines become blank."""
        if not self._table or not self._table.quotes or not len(rows := np.flatnonzero(lines.shapes == self._shape)):
            return lines
        return lines.rewritten(lines.texts.clone().scatter(rows, ""))

    def _first(self, lines: Lines, count: int) -> Header | None:
        above = ""
        for row, text in enumerate(lines.take(np.arange(count)) if count > 0 else ()):
            if text.startswith(_DIRECTIVES):
                return Header(row, row + 1, None)
            if table := table_declared_by(text):
                names_groups = len(_names_in(above, table.delimiter)) == len(table.columns)
                return Header(row - names_groups, row + 1, table)
            above = text
        return None


def _next_directive(lines: Lines, table: Table) -> Header | None:
    for row in lines.texts.str.starts_with("#").arg_true().head(1):
        declares = (text := lines.texts[row]).startswith((*_FIELD_DIRECTIVES,))
        return Header(row, row + 1, table_declared_by(text) if declares else table)
    return None


def _second_row(lines: Lines, table: Table) -> Header | None:
    """The columns' own names, if the row above only named groups of them; or their units, types or translations."""
    text = lines.take(np.zeros(1, np.int64)).item()
    if (lower := table_declared_by(text)) and len(_roles(lower.columns)) >= len(_roles(table.columns)):
        return Header(0, 1, lower)
    cells = dict(zip(table.columns, _cells_of(text, table.delimiter), strict=False))
    time, level, message = (
        next(filter(None, (cells.get(name) for name in names_for(role, table.columns))), "") for role in _ROLES
    )
    is_undated = bool(names_for("time", table.columns)) and not re.search(r"\d", time)
    # An undated record has no word in place of its time, and still has a message.
    says_nothing = time.lower() not in ("", "null", "none", "n/a", *NO_VALUE) or message in ("", *NO_VALUE)
    is_whole = len(cells) == len(table.columns) and not text.count('"') % 2
    return (
        Header(0, 1, table) if is_whole and is_undated and says_nothing and level.lower() not in LEVEL_WORDS else None
    )


def _cells_of(line: str, delimiter: str) -> list[str]:
    if delimiter not in line or len(line) >= _LONGEST_HEADER:
        return []
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]


def _names_in(line: str, delimiter: str) -> list[str]:
    """The line's cells, if they all look like names."""
    # Kibana puts an apostrophe before `@timestamp`, lest a spreadsheet take it for a formula.
    names = [cell.removeprefix("'") for cell in _cells_of(line, delimiter)]
    return names if all(map(_NAME.fullmatch, names)) else []


def _roles(names: Sequence[str]) -> list[str]:
    return [role for role in _ROLES if names_for(role, names)]


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(n if n and n not in names[:place] else f"column {place + 1}" for place, n in enumerate(names))


def table_declared_by(line: str) -> Table | None:
    """The table whose header this line is, if it names a time or a message among columns that look like names."""
    for directive, name in _FIELD_DIRECTIVES.items():
        if line.startswith(directive):
            return Table(name, directive[-1], _distinct([column_name(key) for key in line.split()[1:]]))
    for delimiter in _DELIMITERS:
        if not (names := _names_in(line, delimiter)):
            continue
        if len(_roles(names)) + len(_OTHER_NAMES & {name.lower() for name in names}) >= 2 - (len(names) > 3):
            return Table("csv", delimiter, _distinct(with_unnamed_message(names)))
    return None
