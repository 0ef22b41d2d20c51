"""Logs whose columns are named by a header row: CSV and TSV exports, and the logs of IIS (W3C) and Zeek."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from logscope.parsing.base.quantities import NO_NUMBER, without_thousands_separators
from logscope.parsing.formats.exported_tables import (
    WINDOWS_COLUMNS,
    is_quoted_twice,
    level_columns,
    utc_columns,
    windows_level,
)
from logscope.parsing.formats.field_names import by_role, names_for, roles_needed

_DECIMAL_COMMA = "^([-+]?[0-9]+),([0-9]{1,2}|[0-9]{4,})$"  # three digits after it are a thousands group
NO_VALUE = ["-", "'-", "(empty)"]  # as Kibana writes it


@dataclass(frozen=True)
class Table:
    """The format that one header row declares."""

    name: str
    delimiter: str
    columns: tuple[str, ...]

    @property
    def quotes(self) -> bool:
        return self.name == "csv"

    def recognises(self, lines: pl.Series) -> pl.Series:
        return self._spaced(lines).str.contains(self.delimiter, literal=True)

    def _spaced(self, lines: pl.Series) -> pl.Series:
        """The W3C format allows tabs too."""
        return lines.str.replace_all("\t", " ", literal=True) if self.name == "w3c" else lines

    def cells(self, lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
        """The named columns as fields, in which a column of numbers has no thousands separators."""
        cells = self._cells(lines, names)
        return cells.with_columns(map(_ungrouped, cells)) if self.quotes else cells

    def indented_messages(self, lines: pl.Series) -> pl.Series:
        """Each row's message cell with the space that begins it, which marks a stack frame."""
        names = names_for("message", self.columns) or names_for("line", self.columns)
        cells = self._cells(lines, names, strip=False)
        return pl.select(pl.coalesce(*(cells[name] for name in names), pl.lit(lines.clear(len(lines))))).to_series()

    def _cells(self, lines: pl.Series, names: Collection[str] | None, *, strip: bool = True) -> pl.DataFrame:
        """The text of the named columns. A short row has nulls, and a long row's last cell takes the rest."""
        wanted = {name: place for place, name in enumerate(self.columns) if names is None or name in names}
        if not wanted:
            return pl.DataFrame(height=len(lines))
        lines = self._spaced(lines)
        if lines.str.contains('"', literal=True).any():
            mark = re.escape(self.delimiter).replace("\\ ", " ").replace("\\\t", "\t")
            cell = f'(?:"(?:[^"]|"")*"|[^{mark}]*)'
            groups = [f"({cell})" if place in wanted.values() else cell for place in range(max(wanted.values()) + 1)]
            if len(groups) == len(self.columns):
                groups[-1] = "(.*)"
            pattern = "^" + "".join(f"{group}(?:{mark}|$)" for group in groups)
            cells = lines.str.extract_groups(pattern).struct.unnest()
            inside = pl.all().str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
            cells = cells.select(pl.when(pl.all().str.contains('^".*"$')).then(inside).otherwise(pl.all()).name.keep())
            if is_quoted_twice(self.columns):
                cells = cells.select(pl.all().str.replace('^"([^"]*)"$', "${1}"))
        else:
            cells = lines.str.splitn(self.delimiter, len(self.columns)).struct.unnest()[:, list(wanted.values())]
        text = pl.all().str.strip_chars() if strip else pl.all()
        cells = cells.select(text.replace([""] if self.quotes else ["", "-"], None))
        return pl.DataFrame(dict(zip(wanted, cells, strict=True)))

    def parse(self, lines: pl.Series, names: Collection[str] | None = None) -> pl.DataFrame:
        if names is None:
            return self.cells(lines, None)
        wanted = [name for role in roles_needed(names) for name in names_for(role, self.columns)]
        cells = self._cells(lines, wanted + (level_columns(self.columns) if "level" in names else []))
        cells = cells.with_columns(pl.all().replace(NO_VALUE, None))
        for name in utc_columns(self.columns) & {*cells.columns}:
            cells = cells.with_columns(pl.col(name).str.replace("( [0-9]+:[0-9:.]+(?: [AP]M)?)$", "${1} UTC"))
        if self.name == "w3c" and "time" in cells.columns:  # the W3C format is always in UTC
            cells = cells.with_columns(cells["time"] + "Z")
        parts = by_role(cells, names)
        if "level" in names and WINDOWS_COLUMNS & {*self.columns}:
            return parts.with_columns(cells.with_columns(level=windows_level(self.columns))["level"])
        return parts


def _ungrouped(cells: pl.Series) -> pl.Series:
    plain = without_thousands_separators(cells)
    if plain.str.contains(_DECIMAL_COMMA).any():
        plain = plain.str.replace(_DECIMAL_COMMA, "${1}.${2}")
    elif plain is cells:
        return cells
    return plain if (plain.str.contains("^[-+]?[0-9.]+ ?[A-Za-zµμ%]*$") | plain.is_in(NO_NUMBER)).all() else cells
