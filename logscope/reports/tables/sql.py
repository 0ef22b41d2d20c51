"""SQL over a log. Records stream through the query, so only what it sorts, groups or joins is held."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np
import polars as pl

from logscope.errors import LogscopeError, Notice
from logscope.parsing.exceptions.records import EXCEPTION_FIELDS
from logscope.parsing.formats.json_logfmt import MAX_FIELDS
from logscope.reports.tables.field_store import FieldStore
from logscope.reports.tables.polars_bridge import Stream
from logscope.reports.tables.records import Chosen, batches, record_frame
from logscope.reports.tables.statement import Statement
from logscope.store.log import Log
from logscope.store.query.attributes import DURATION, ROUTE
from logscope.store.query.field_cache import remembered_fields
from logscope.store.query.filters import sampled_fields

RECORD = "(record)"
"""The column of record ids in the result of an interactive query."""

_DERIVED = {"route": (ROUTE.values, pl.String()), "duration_s": (DURATION.amounts, pl.Float64())}
_NO_SUCH_COLUMN = (pl.exceptions.ColumnNotFoundError, pl.exceptions.SQLInterfaceError)
_NO_SUCH_TABLE = re.compile("relation ('.*') was not found")
_GLANCE = re.compile(r"(?i)\s*select\s+\*\s+from\s+log(?:\s+limit\s+(\d{1,9}))?[\s;]*")  # the usual first query
_REPEATED = ("time", "level", "message")  # as fields, these only repeat the columns
_RESULT_ROWS = 5_000  # the first frame sets the widths of a text table
_SAMPLE_RUNS, _RUN_RECORDS = 100, 20  # each run costs a read of the file
_FIELDS_OFFERED = 40
_FIELDS_SHARE = 0.85  # of the time that a query takes, where it reads fields


def run_query(
    log: Log,
    ids: Chosen,
    sql: str,
    *,
    most_rows: int | None = None,
    interactive: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> Generator[pl.DataFrame, None, None]:
    """The result, in at least one frame. `progress` may raise, to stop the query.

    An `interactive` query remembers its fields for the next one. Where each of its rows comes from one record or one
    group, `RECORD` has that record or the group's first.
    """
    if glance := _GLANCE.fullmatch(sql):
        ids = ids[: int(glance[1]) if glance[1] else None][:most_rows]
    statement = Statement(sql)
    table = _Table(log, ids, statement, interactive, progress)
    try:
        with closing(table), closing(Stream()) as stream:
            try:
                result = table.query(None if statement.has_star else table.common_named, stream)
            except _NO_SUCH_COLUMN:  # any word might be a field too rare for the sample
                result = table.query(table.words_as_fields, stream)
            yield from stream.frames(result if most_rows is None else result.head(most_rows), _RESULT_ROWS)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = re.split(r"\n|; valid columns|\. It's possible", str(error))[0].rstrip(".")
        if missing := _NO_SUCH_TABLE.search(cause):
            raise LogscopeError(f"There is no table {missing[1]}. The table is called log.") from error
        known = columns_of(log, sampled_fields(log).names()[:_FIELDS_OFFERED]) if _names_a_column(error) else []
        advice = f" Columns include: {', '.join(known)}." if known else ""
        raise LogscopeError(f"Cannot run the query: {cause}.{advice}") from error


def columns_of(log: Log, fields: list[str]) -> list[str]:
    """What a query calls each column of a log with these fields."""
    own = _own_columns(log)
    labels = [f"field.{name}" if name in own else name for name in fields if name not in _REPEATED]
    return list(dict.fromkeys([*own, *_DERIVED, *labels]))


def _own_columns(log: Log) -> pl.Schema:
    return record_frame(log, log.ids[:0], ("message", "text")).schema


def _sampled(log: Log, names: set[str]) -> dict[str, pl.DataType]:
    """Those of these fields that an even sample of the log has."""
    held = log.ids
    starts = np.arange(held.start, held.stop, max(len(held) // _SAMPLE_RUNS, _RUN_RECORDS))
    sample = (starts[:, None] + np.arange(_RUN_RECORDS)).ravel()
    sample = sample[sample < held.stop]
    return {each.name: each.dtype for each in log.fields(sample, sorted(names)) if each.count()} if names else {}


def _names_a_column(error: BaseException) -> bool:
    return isinstance(error, _NO_SUCH_COLUMN) and not re.search("unsupported function|parser error|at Line", str(error))


class _Table:
    """The table `log`, for one statement."""

    def __init__(
        self, log: Log, ids: Chosen, statement: Statement, interactive: bool, progress: Callable[[float], None]
    ) -> None:
        self._log, self._statement, self._progress = log, statement, progress
        self._remembers, self._traced = interactive, interactive and statement.can_be_traced
        self._batches = list(batches(log, ids))
        self._own, words = dict(_own_columns(log)), statement.names
        common = _sampled(log, {word.removeprefix("field.") for word in statement.likely_columns - {*self._own}})
        # A log's own field of such a name is what the name means.
        self._derived = {name: each for name, each in _DERIVED.items() if name in words and name not in common}
        self._own |= {name: kind for name, (_, kind) in self._derived.items()}
        self._fields = FieldStore()
        # A query about exceptions also runs on a log that has none.
        self._kinds = {**dict.fromkeys(EXCEPTION_FIELDS, pl.String()), **common}
        self.common_named = [name for name in self._kinds if self._label(name) in words]
        self.words_as_fields = sorted({word.removeprefix("field.") for word in words - {*self._own}})

    def query(self, fields: list[str] | None, stream: Stream) -> pl.LazyFrame:
        """Reads these fields, or all, and plans the query."""
        log, words, done = self._log, self._statement.names, _FIELDS_SHARE * (fields != [])
        self._fields.close()
        self._fields = FieldStore()
        for number, batch in enumerate(self._batches if fields != [] else []):
            self._progress(done * number / len(self._batches))
            remembers = fields and self._remembers
            self._fields.add(
                remembered_fields(log, batch, fields or ()) if remembers else log.field_texts(batch, fields)
            )
        kinds = self._fields.schema
        if len(kinds) == MAX_FIELDS:
            log.notices.append(Notice(f"* stands for the first {MAX_FIELDS:,} fields. Name any others."))
        kinds |= {name: self._kinds[name] for name in self.common_named if name not in kinds}
        kinds = {name: kind for name, kind in kinds.items() if name not in _REPEATED or f"field.{name}" in words}
        own = {name: kind for name, kind in self._own.items() if name != "text" or name in words}
        schema = own | {self._label(name): kind for name, kind in kinds.items()}
        schema |= {RECORD: pl.Int64()} if self._traced else {}
        readers = {name: reader_for(log) for name, (reader_for, _) in self._derived.items()} | {"text": log.texts}

        def frames_of(columns: list[str]) -> Iterator[pl.DataFrame]:
            wanted = {name: kind for name, kind in kinds.items() if self._label(name) in columns}
            for number, batch in enumerate(self._batches):
                self._progress(done + (1 - done) * number / len(self._batches))
                ids = log.columns(batch).ids
                found = self._fields.read(number, wanted, len(batch)) if wanted else []
                added = [values.alias(self._label(values.name)) for values in found]
                added += [read(ids).alias(name) for name, read in readers.items() if name in columns]
                if any(name in self._own and name not in readers for name in columns):
                    added += record_frame(log, batch, {*columns} - {"text"}).get_columns()
                yield pl.DataFrame([*(each for each in added if each.name != RECORD), pl.Series(RECORD, ids)])

        result = pl.SQLContext(log=stream.scan(schema, frames_of)).execute(self._sql(schema))
        result.explain()  # finds a column that is missing
        given = [name for name in result.collect_schema() if name != RECORD]
        return result.rename(dict(zip(given, self._statement.column_names(given), strict=True)))

    def close(self) -> None:
        self._fields.close()

    def _sql(self, schema: dict[str, pl.DataType]) -> str:
        statement = self._statement
        if not self._traced or statement.selects_every_column:
            return statement.sql
        # Only an aggregate, such as `select count(*)`, makes a row out of no records.
        empty = pl.SQLContext(log=pl.LazyFrame(schema=schema))
        is_aggregate = statement.is_grouped or empty.execute(statement.without_clauses(), eager=True).height > 0
        return statement.with_column(f'min("{RECORD}") as "{RECORD}"' if is_aggregate else f'"{RECORD}"')

    def _label(self, field: str) -> str:
        return f"field.{field}" if field in self._own else field
