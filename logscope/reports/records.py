"""A log as a table: in batches for export, or whole for SQL."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import LogscopeError
from logscope.store.log import Log

Chosen = range | NDArray[np.int64]

_BATCH_RECORDS = 100_000
_BATCH_BYTES = 16 << 20
_STRING = re.compile(r"'(?:[^']|'')*'")
_NAME = re.compile(r'"([^"]+)"|`([^`]+)`|([^\W\d]\w*)')
_EVERY_COLUMN = re.compile(r"(?i)(?:\bselect|\bdistinct|[,.])\s*\*|\bcolumns\s*\(")


def batches(log: Log, ids: Chosen) -> Iterator[Chosen]:
    """At least one, each bounded in records and in bytes."""
    start = 0
    while True:
        sizes = np.cumsum(log.columns(ids[start : start + _BATCH_RECORDS]).length, dtype=np.int64)
        stop = start + max(1, int(np.searchsorted(sizes, _BATCH_BYTES)))
        yield ids[start:stop]
        if (start := stop) >= len(ids):
            return


def record_frames(log: Log, ids: Chosen, *, text: bool) -> Iterator[pl.DataFrame]:
    for batch in batches(log, ids):
        frame = log.to_frame(batch)
        yield frame.with_columns(text=log.texts(batch)) if text else frame


def run_query(log: Log, ids: Chosen, sql: str) -> pl.DataFrame:
    """Only what the query names is read from disk or kept."""
    code = _STRING.sub("''", sql)
    names = None if _EVERY_COLUMN.search(code) else {"".join(groups) for groups in _NAME.findall(code)}
    table = pl.concat(
        (_columns(log, batch, names, "text" in code) for batch in batches(log, ids)), how="diagonal_relaxed"
    )
    try:
        return pl.SQLContext(log=table).execute(sql, eager=True)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise LogscopeError(f"Cannot run the query: {cause}") from error


def _columns(log: Log, ids: Chosen, names: set[str] | None, text: bool) -> pl.DataFrame:
    frame = log.to_frame(ids)
    return frame
