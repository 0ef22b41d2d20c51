"""A log as a table: in batches for export, or whole for SQL."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import LogscopeError, Notice
from logscope.parsing.structured import MAX_FIELDS
from logscope.store.filters import field_names
from logscope.store.log import Log

Chosen = range | NDArray[np.int64]

_BATCH_RECORDS = 100_000
_BATCH_BYTES = 4 << 20
_NO_SUCH_COLUMN = (pl.exceptions.ColumnNotFoundError, pl.exceptions.SQLInterfaceError)
_STRING = re.compile(r"'(?:[^']|'')*'")
_NAME = re.compile(r'"([^"]+)"|`([^`]+)`|([^\W\d]\w*)')
_GLANCE = re.compile(r"(?i)\s*select\s+\*\s+from\s+log\s+limit\s+(\d{1,9})[\s;]*")  # the usual first query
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


def record_frames(log: Log, ids: Chosen, *, text: bool, message: bool = True) -> Iterator[pl.DataFrame]:
    for batch in batches(log, ids):
        frame = log.to_frame(batch, message=message)
        yield frame.with_columns(text=log.texts(batch)) if text else frame


def run_query(log: Log, ids: Chosen, sql: str) -> pl.DataFrame:
    """Of the columns and fields, only those that the query names are kept in memory."""
    if glance := _GLANCE.fullmatch(sql):
        ids = ids[: int(glance[1])]
    code = _STRING.sub("''", sql)
    words = {"".join(groups) for groups in _NAME.findall(code)}
    everything = bool(_EVERY_COLUMN.search(code))
    own = [*log.to_frame(ids[:0]).columns, "text"]
    kept = [name for name in own if name in words or name == "line" or (everything and name != "text")]
    frames = record_frames(log, ids, text="text" in kept, message="message" in kept)
    records = pl.concat(frame.select(kept) for frame in frames)

    def label(field: str) -> str:
        return f"field.{field}" if field in own else field

    def execute(names: list[str] | None) -> pl.DataFrame:
        fields = log.fields(ids, names).get_columns() if names != [] else []
        if names is None and len(fields) >= MAX_FIELDS:
            log.notices.append(Notice(f"* stands for about the first {MAX_FIELDS} fields. Name any others."))
        repeats = {name for name in ("time", "level", "message") if label(name) not in words}
        present = [field for field in fields if field.name not in repeats and (field.name in common or field.count())]
        found = [field.alias(label(field.name)) for field in present]
        return pl.SQLContext(log=records.with_columns(found)).execute(sql, eager=True)

    common = field_names(log)
    try:
        with suppress(*_NO_SUCH_COLUMN):
            return execute(None if everything else [name for name in common if label(name) in words])
        # Any word might be a field too rare for the sample.
        return execute(sorted({word.removeprefix("field.") for word in words - {*own}}))
    except pl.exceptions.PolarsError as error:
        cause = re.split(r"\n|; valid columns|\. It's possible", str(error))[0].rstrip(".")
        known = ", ".join([*own, *map(label, common[:40])])
        advice = f" Columns include: {known}." if isinstance(error, _NO_SUCH_COLUMN) else ""
        raise LogscopeError(f"Cannot run the query: {cause}.{advice}") from error
