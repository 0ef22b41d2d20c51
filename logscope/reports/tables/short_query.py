"""A query whose answer is held in memory to be looked at, as the viewer's is.

It runs as `logscope query` would, within limits that keep a mistyped or pasted query from ending the whole program.
"""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars.selectors as cs

from logscope.errors import LogscopeError
from logscope.reports.tables.records import Chosen
from logscope.reports.tables.sql import RECORD, run_query
from logscope.reports.tables.statement import Statement
from logscope.store.log import Log

MOST_ROWS = 10_000
_MOST_CELLS = 400_000
_LONGEST_CELL = 1000  # characters
_MOST_JOINED = 5000  # records; polars cannot stop a join, and aborts the process if the pairs do not fit in memory
# Sought in strings and comments too, so that no way of quoting hides one. `like '%read_csv%'` is no call.
_READS_A_FILE = re.compile(r"(?i)\bread_(?:(?:csv|parquet|ipc|json)\b(?!%)|\w+[\"`]?\s*\((?!%))")


@dataclass(frozen=True)
class ShortAnswer:
    table: pl.DataFrame
    records: list[int | None] | None
    """The id of each row's record, or of the first in its group. None if the result does not show that."""
    is_cut: bool
    """There were more rows."""


def short_query(log: Log, ids: Chosen, sql: str, progress: Callable[[float], None]) -> ShortAnswer:
    if _READS_A_FILE.search(sql):
        raise LogscopeError("Here SQL reads only the table log. To read other files, use `logscope query`.")
    if len(ids) > _MOST_JOINED and Statement(sql).has_join:
        raise LogscopeError(
            f"Here a join takes at most {_MOST_JOINED:,} records. "
            "Filter the log first, write `in (select …)`, or use `logscope query`."
        )
    with closing(run_query(log, ids, sql, most_rows=MOST_ROWS + 1, interactive=True, progress=progress)) as frames:
        table = pl.concat(frame.with_columns(cs.string().str.slice(0, _LONGEST_CELL)) for frame in frames)
    kept = table.head(min(MOST_ROWS, _MOST_CELLS // max(table.width, 1)))
    records = kept[RECORD].to_list() if RECORD in kept.columns else _by_place(log, ids, kept)
    return ShortAnswer(kept.drop(RECORD, strict=False), records, len(kept) < len(table))


def _by_place(log: Log, ids: Chosen, table: pl.DataFrame) -> list[int | None] | None:
    """The records that the columns `source` and `line` name."""
    if table.schema.get("source") != pl.String or not table.schema.get("line", pl.Null()).is_integer():
        return None
    lines = table["line"].drop_nulls().to_numpy()
    found: dict[object, int] = {}
    for columns in log.column_batches(ids):
        near = log.columns(columns.ids[np.isin(columns.line, lines)])
        names = (log.sources[source].name for source in near.source.tolist())
        found.update(zip(zip(names, near.line.tolist(), strict=True), near.ids.tolist(), strict=True))
    return [found.get(place) for place in table.select("source", "line").rows()]
