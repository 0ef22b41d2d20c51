"""SQL over a log. Records stream through the query, so only what it sorts, groups or joins is held."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing

import polars as pl

from logscope.errors import LogscopeError, Notice
from logscope.parsing.exceptions.records import EXCEPTION_FIELDS
from logscope.parsing.formats.json_logfmt import MAX_FIELDS
from logscope.reports.tables.field_store import FieldStore
from logscope.reports.tables.polars_bridge import Stream
from logscope.reports.tables.records import Chosen, batches, record_frame
from logscope.store.log import Log
from logscope.store.query.filters import sampled_fields

_NO_SUCH_COLUMN = (pl.exceptions.ColumnNotFoundError, pl.exceptions.SQLInterfaceError)
_STRING = re.compile(r"'(?:[^']|'')*'")
_NAME = re.compile(r'"([^"]+)"|`([^`]+)`|([^\W\d]\w*)')
_GLANCE = re.compile(r"(?i)\s*select\s+\*\s+from\s+log\s+limit\s+(\d{1,9})[\s;]*")  # the usual first query
_EVERY_COLUMN = re.compile(r"(?i)(?:\bselect|\bdistinct|[,.])\s*\*|\bcolumns\s*\(")
_REPEATED = ("time", "level", "message")  # as fields, these only repeat the columns
_RESULT_ROWS = 5_000  # the first frame sets the widths of a text table


def run_query(log: Log, ids: Chosen, sql: str) -> Generator[pl.DataFrame, None, None]:
    """The result, in at least one frame."""
    if glance := _GLANCE.fullmatch(sql):
        ids = ids[: int(glance[1])]
    code = _STRING.sub("''", sql)
    table = _Table(log, ids, {"".join(groups) for groups in _NAME.findall(code)})
    try:
        with closing(table), closing(Stream()) as stream:
            try:
                result = table.query(sql, None if _EVERY_COLUMN.search(code) else table.common_named, stream)
            except _NO_SUCH_COLUMN:  # any word might be a field too rare for the sample
                result = table.query(sql, table.words_as_fields, stream)
            yield from stream.frames(result, _RESULT_ROWS)
    except pl.exceptions.PolarsError as error:
        cause = re.split(r"\n|; valid columns|\. It's possible", str(error))[0].rstrip(".")
        advice = f" Columns include: {', '.join(table.known_columns)}." if isinstance(error, _NO_SUCH_COLUMN) else ""
        raise LogscopeError(f"Cannot run the query: {cause}.{advice}") from error


class _Table:
    """The table `log`, for a query made of `words`."""

    def __init__(self, log: Log, ids: Chosen, words: set[str]) -> None:
        self._log, self._words = log, words
        self._batches = list(batches(log, ids))
        self._own = record_frame(log, ids[:0], ("message", "text")).schema
        self._common = sampled_fields(log)
        self._fields = FieldStore()
        # A query about exceptions also runs on a log that has none.
        self._kinds = {**dict.fromkeys(EXCEPTION_FIELDS, pl.String()), **self._common}
        self.common_named = [name for name in self._kinds if self._label(name) in words]
        self.words_as_fields = sorted({word.removeprefix("field.") for word in words - {*self._own}})
        self.known_columns = [*self._own, *map(self._label, self._common.names()[:40])]

    def query(self, sql: str, fields: list[str] | None, stream: Stream) -> pl.LazyFrame:
        """Reads these fields, or all, and plans the query."""
        self._fields.close()
        self._fields = FieldStore()
        for batch in self._batches if fields != [] else []:
            self._fields.add(self._log.field_texts(batch, fields))
        kinds = self._fields.schema
        if len(kinds) == MAX_FIELDS:
            self._log.notices.append(Notice(f"* stands for the first {MAX_FIELDS:,} fields. Name any others."))
        kinds |= {name: self._kinds[name] for name in self.common_named if name not in kinds}
        kinds = {name: kind for name, kind in kinds.items() if name not in _REPEATED or f"field.{name}" in self._words}
        own = {name: kind for name, kind in self._own.items() if name != "text" or name in self._words}
        schema = own | {self._label(name): kind for name, kind in kinds.items()}

        def frames_of(columns: list[str]) -> Iterator[pl.DataFrame]:
            wanted = {name: kind for name, kind in kinds.items() if self._label(name) in columns}
            for number, batch in enumerate(self._batches):
                found = self._fields.read(number, wanted, len(batch)) if wanted else []
                labelled = [values.alias(self._label(values.name)) for values in found]
                yield record_frame(self._log, batch, columns).hstack(labelled)

        result = pl.SQLContext(log=stream.scan(schema, frames_of)).execute(sql)
        result.explain()  # finds a column that is missing
        return result

    def close(self) -> None:
        self._fields.close()

    def _label(self, field: str) -> str:
        return f"field.{field}" if field in self._own else field
