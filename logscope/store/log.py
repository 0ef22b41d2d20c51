"""The Log: every record's columns, with text, messages and fields fetched when asked for."""

import copy
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import Notice
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.frames import column_name, spread
from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.parsing.exceptions.records import EXCEPTION_FIELDS, failure_columns
from logscope.parsing.formats.error_fields import MAY_HOLD_ERROR
from logscope.parsing.layouts import FIRST_COLUMN, Layout
from logscope.parsing.templates.causes import CAUSE_SEPARATOR
from logscope.parsing.templates.table import Templates
from logscope.sources.base.source import CHUNK_BYTES, Source
from logscope.store.columns import ColumnBuffers, Columns, Ids, Ordering
from logscope.store.fields import slot_values, typed
from logscope.store.text import SourceText, read_texts

_STAMPED_SHARE = 0.2  # below this, stamps are a few lines that a build happened to print
BATCH_RECORDS = 1 << 16  # each costs tens of bytes while it is worked on
_Reader = Callable[[Layout, pl.Series, NDArray[np.uint8]], pl.DataFrame]
"""Reads columns from the text and flags of records of one layout."""


@dataclass(frozen=True)
class SourceInfo:
    name: str
    stream: str
    """The name that rotated siblings share."""
    text: SourceText
    layout: Layout
    is_document: bool = False
    """Whether its records are the entries of a JSON document, rewritten as one line each."""

    @property
    def handle(self) -> Source:
        return self.text.source


@dataclass(frozen=True)
class Record:
    id: int
    source: str
    line: int
    lines: int
    time: datetime | None
    level: str | None
    template_id: int
    template: str
    message: str
    level_inferred: bool
    text: str


class Log:
    """Records in merged order. It changes while its loader runs, so other threads read a `frozen` copy."""

    def __init__(self, templates: Templates, timezone: str) -> None:
        self.templates, self.timezone = templates, timezone
        self.notices: list[Notice] = []
        self.sources: list[SourceInfo] = []
        self.streams: list[str] = []
        self.opened: dict[str, None] = {}
        """The stream of each source that was opened, in order, even if it is empty."""
        self.stated_services: dict[str, str] = {}
        """By stream, the service that its connector says it belongs to."""
        self.lines_read = 0
        """Every line read is in a record, is blank or a table's header, or lies outside `--since` and `--until`."""
        self.identity = object()
        """The same for a log and all its frozen copies, in which an id means the same record."""
        # The rest is the loader's to write.
        self.held = ColumnBuffers.empty()
        self.stream_of = np.empty(0, np.int32)
        self.stamped = 0
        self.wild_stamps: dict[tuple[int, int], int] = {}
        self.out_of_order = False
        self.ordering = Ordering()
        self._frozen: tuple[object, Log] | None = None

    def frozen(self) -> "Log":
        """A copy that never changes, and shares this log's memory. It is the same object until the log changes.

        Call it on the loader's thread, between steps, so that template ids and their table belong together.
        Text stays on disk, so what has left the spool reads as empty. `notices` is shared, for readers to add to.
        """
        if self._frozen is None or self._frozen[0] != self._revision():
            self.order()  # here it extends the last ordering; each copy would start from an older one
            self._frozen = None
            frozen = copy.copy(self)
            frozen.templates = self.templates.frozen()
            frozen.sources, frozen.streams = list(self.sources), list(self.streams)
            self.held = self.held.shared()
            self._frozen = self._revision(), frozen
        return self._frozen[1]

    def _revision(self) -> object:
        templates = self.templates
        return self.held, templates, templates.revision, len(self.sources), self.lines_read, self.out_of_order

    def __len__(self) -> int:
        return len(self.held.ids)

    @property
    def ids(self) -> range:
        return self.held.ids

    @property
    def aged_out(self) -> int:
        """Records of live input that have left the spool."""
        return self.held.ids.start

    @property
    def has_time(self) -> bool:
        return self.stamped > _STAMPED_SHARE * self.held.ids.stop

    def columns(self, ids: Ids = None) -> Columns:
        held = self.held
        return Columns(held, held.rows(ids), self.stream_of)

    def column_batches(self, ids: Ids = None) -> Iterator[Columns]:
        """`columns` a batch at a time, so that counting takes no memory in proportion to the log. None is empty."""
        ids = self.ids if ids is None else ids
        return filter(len, (self.columns(ids[at : at + BATCH_RECORDS]) for at in range(0, len(ids), BATCH_RECORDS)))

    def order(self) -> NDArray[np.int64] | None:
        """The ids by time, each source in its own order; or None if that is simply their order."""
        if not self.out_of_order:
            return None
        ids, known = self.ids, self.ordering
        if known.covered != ids:
            known = self.ordering = known.extended(ids, self.columns(range(known.covered.stop, ids.stop)))
        return known.ids

    def texts(self, ids: Ids = None) -> pl.Series:
        """The raw text of whole records."""
        return self._gather(ids, lambda batch: self._read(batch).to_frame("text"), "text")["text"]

    def text_batches(self, ids: Ids = None) -> Iterator[tuple[NDArray[np.int64], pl.Series]]:
        """Ids with their text, a few megabytes at a time."""
        for batch in self._batches(ids):
            yield batch, self.texts(batch)

    def has_left_spool(self, ids: Ids) -> bool:
        """Whether the text of any of these records has aged out, as it may have since a copy was frozen."""
        columns, gone = self.columns(ids), np.array([info.text.aged_out for info in self.sources], np.int64)
        return bool((columns.offset < gone[columns.source]).any())

    def messages(self, ids: Ids = None) -> pl.Series:
        """What each record's first line says after its header."""
        found = self._from_layouts(ids, lambda layout, *records: layout.messages(*records).to_frame(), "message")
        return found["message"]

    def causes(self, ids: Ids = None) -> pl.Series:
        """For each record of an error group, its root exception, error field or line under a banner, as written."""
        columns = self.columns(ids)
        groups = [each for each in np.unique(columns.template).tolist() if self.templates.header_of(each) != each]
        rows = np.flatnonzero(np.isin(columns.template, groups))
        causes = pl.Series("cause", dtype=pl.String).clear(len(columns))
        if not len(rows):
            return causes
        return causes.scatter(rows, self._from_layouts(columns.ids[rows], _failures, "cause")["cause"])

    def summaries(self, ids: Ids = None) -> pl.Series:
        """`messages`, each followed by ` ⇒ ` and its cause if it has one."""
        messages = self.messages(ids)
        return (messages.fill_null("") + CAUSE_SEPARATOR + self.causes(ids)).fill_null(messages)

    def exceptions(self, ids: Ids = None) -> pl.DataFrame:
        """Each record's root exception, or nulls: its `type` and `message`, the application's innermost `frame`,
        and the `chain` of types from the outermost exception to the root, joined by ` > `."""
        found = self._from_layouts(ids, _exceptions, *EXCEPTION_FIELDS)
        return found.select(pl.col(name).alias(name.removeprefix("exception.")) for name in EXCEPTION_FIELDS)

    def fields(self, ids: Ids = None, names: Collection[str] | None = None) -> pl.DataFrame:
        """JSON keys, `key=value` pairs and a format's named groups. Durations are in seconds, and sizes in bytes."""
        found = self.field_texts(ids, names)
        if not found.width:
            return pl.DataFrame(height=len(self.columns(ids)))
        return pl.DataFrame([typed(found[name]) for name in map(column_name, names or found.columns)])

    def field_texts(self, ids: Ids, names: Collection[str] | None) -> pl.DataFrame:
        """`fields`, as they were written."""
        names = None if names is None else [column_name(name) for name in names]

        def read(layout: Layout, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.DataFrame:
            own = layout.fields(texts, flags, names)
            wanted = [name for name in EXCEPTION_FIELDS if names is None or name in names]
            found = _exceptions(layout, texts, flags) if wanted else own
            derived = [found[name] for name in wanted if name in found.columns and found[name].count()]
            return own.with_columns(own.get_column(each.name, default=each).fill_null(each) for each in derived)

        return self._from_layouts(ids, read, *names or ())

    def slots(self, template_id: int, ids: Ids = None) -> pl.DataFrame:
        """The text in a template's slots, for records of that template."""
        if ids is None:
            columns = self.columns()
            ids = columns.ids[columns.template == template_id]
        return slot_values(self.templates.text(self.templates.header_of(template_id)), self.messages(ids))

    def first_column(self, ids: Ids = None) -> pl.Series:
        pieces = [texts.str.extract(FIRST_COLUMN, 0).cast(pl.Categorical) for _, texts in self.text_batches(ids)]
        return pl.concat(pieces).cast(pl.String) if pieces else pl.Series(dtype=pl.String)

    def record(self, record_id: int) -> Record:
        return self.records(np.array([record_id]))[0]

    def records(self, ids: Ids = None) -> list[Record]:
        columns = self.columns(ids)
        inferred = (columns.flags & Flag.INFERRED_LEVEL.value) > 0
        frame = self.to_frame(columns.ids).with_columns(
            id=columns.ids, level_inferred=inferred, text=self.texts(columns.ids)
        )
        return [Record(**row) for row in frame.to_dicts()]

    def to_frame(self, ids: Ids = None, *, message: bool = True) -> pl.DataFrame:
        """One row a record: source, line, lines, time, level, template_id, template and, from disk, message."""
        ids = self.order() if ids is None else ids
        columns = self.columns(ids)
        time = columns.time.copy()
        for row in np.flatnonzero(columns.flags & Flag.WILD_STAMP.value):
            time[row] = self.wild_stamps[int(columns.source[row]), int(columns.line[row])]
        stamps = pl.Series(time).set(pl.Series(columns.flags & Flag.NO_STAMP.value > 0), None)
        used = np.bincount(columns.template) > 0
        templates = [self.templates.text(number) for number in np.flatnonzero(used).tolist()]
        return pl.DataFrame(
            {
                "source": pl.Series([info.name for info in self.sources], dtype=pl.String).gather(columns.source),
                "line": columns.line.astype(np.int64),
                "lines": columns.lines.astype(np.int64),
                "time": stamps.cast(pl.Datetime("us", "UTC")),
                "level": pl.Series(LEVEL_NAMES, dtype=pl.String).gather(columns.level),
                "template_id": columns.template.astype(np.int64),
                "template": pl.Series(templates, dtype=pl.String).gather((used.cumsum() - 1)[columns.template]),
                **({"message": self.messages(columns.ids)} if message else {}),
            }
        )

    def _batches(self, ids: Ids) -> Iterator[NDArray[np.int64]]:
        for columns in self.column_batches(ids):
            cuts = np.flatnonzero(np.diff(np.cumsum(columns.length, dtype=np.int64) // CHUNK_BYTES)) + 1
            yield from (batch for batch in np.split(columns.ids, cuts) if len(batch))

    def _read(self, batch: NDArray[np.int64]) -> pl.Series:
        records = self.columns(batch)
        return read_texts([info.text for info in self.sources], records, self.notices)

    def _from_layouts(self, ids: Ids, read: _Reader, *names: str) -> pl.DataFrame:
        def fetch(batch: NDArray[np.int64]) -> pl.DataFrame:
            texts, records = self._read(batch), self.columns(batch)
            numbers: dict[Layout, int] = {}
            layout_of = np.array([numbers.setdefault(info.layout, len(numbers)) for info in self.sources])
            pieces = []
            for layout, number in numbers.items():
                if len(rows := np.flatnonzero(layout_of[records.source] == number)):
                    own = texts if len(rows) == len(texts) else texts.gather(rows)
                    pieces.append((rows, read(layout, own, records.flags[rows])))
            return spread(pieces, len(batch))

        return self._gather(ids, fetch, *names)

    def _gather(self, ids: Ids, fetch: Callable[[NDArray[np.int64]], pl.DataFrame], *names: str) -> pl.DataFrame:
        """Calls `fetch` on batches of ascending, distinct ids, then restores the order. `names` are always columns."""
        distinct, order = self.columns(ids).ids, None
        if (distinct[1:] <= distinct[:-1]).any():
            distinct, order = np.unique(distinct, return_inverse=True)
        frames = [pl.DataFrame(schema={"": pl.Boolean} | dict.fromkeys(names, pl.String))]
        for batch in self._batches(distinct):
            frame = fetch(batch)
            frames.append(frame if frame.width else frames[0].clear(len(batch)))
        frame = pl.concat(frames, how="diagonal").drop("")
        return frame if order is None or not frame.width else frame[order]


def _failures(layout: Layout, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.DataFrame:
    below = layout.inner_texts(texts, flags).str.splitn("\n", 2).struct.field("field_1").fill_null("")
    return failure_columns(layout.heads(texts, flags), below, layout.shapes)


def _exceptions(layout: Layout, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.DataFrame:
    """Reads only the records that may hold one."""
    rows = np.flatnonzero((flags & Flag.TRACE.value > 0) | texts.str.contains(MAY_HOLD_ERROR).to_numpy())
    if not len(rows):
        return pl.DataFrame(height=len(texts))
    return spread([(rows, _failures(layout, texts.gather(rows), flags[rows]))], len(texts))
