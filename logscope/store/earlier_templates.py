"""Finds the template that each record had under masking version 1, among those that were stored then.

Such a template is a masked stretch of the record's first line: the message, or more of the line where a header was
left on. So it is looked for in the record's own text, whatever route, cause or level the record has gained since.
Version 1 also made a record of each line of an export, a journal entry and many traces. Those are a record's parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level
from logscope.parsing.lines.ansi import clean
from logscope.parsing.lines.lines import first_lines
from logscope.parsing.templates.free_text import Frame
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import WILDCARD, masked_and_implied
from logscope.store.earlier_lines import IN_HEADER, LONGEST_LINE, UNREAD, EarlierLines
from logscope.store.events import LEVELS_PER_TEMPLATE, event_level, event_template, split_event
from logscope.store.file_lines import FileLines, in_documents
from logscope.store.log import Log

_SAMPLE = 20_000  # records, besides the first of each event
_REPLAYED = 50_000  # records; few templates still widen after so many
_MOST_BLANK_LINES = 10  # in a row; a longer gap was left by a time range
_MESSAGE_START = r"\pL[\pL\d ]{0,30}"  # no format escapes these characters
_UNSTAMPED_TRACE = (Flag.TRACE | Flag.NO_STAMP).value

Numbers = NDArray[np.int64]


class Link(NamedTuple):
    """About this many records of an event were stored under one text and level."""

    template: int
    level: int
    stored: int
    stored_level: int
    records: float


@dataclass(frozen=True)
class Links:
    links: list[Link]
    absorbed: set[int]
    """Stored texts without a link that the log still holds, such as the lines of a trace that now folds."""
    stand_ins: dict[int, int]
    """For a stored text without a link whose records fit another text better, that text."""


class Parts(NamedTuple):
    """The records of version 1 that make up some of today's, in order."""

    record: Numbers
    stored: Numbers
    """-1 for the part that holds the record's message, which `find` looks up."""
    level: Numbers


class EarlierTemplates:
    def __init__(self, stored: Sequence[str], counts: NDArray[Any] | None = None) -> None:
        """`counts` has a row for each text and a column for each level. Without it, a text has every level."""
        self._stored = stored
        self._counts = np.ones((len(stored), LEVELS_PER_TEMPLATE)) if counts is None else counts
        self._lines = EarlierLines(stored)
        self._start(None)

    def _start(self, templates: Templates | None) -> None:
        self._templates, self._file_lines = templates, FileLines()
        self._lines.forget()
        self._matcher, self._replayed = TemplateMatcher(self._stored, masking=1), 0
        self._changed = np.zeros(0, np.bool_)
        self._links, self._linked_events = Links([], set(), {}), set[int]()
        self._linked = self._looked_at = 0
        self._linked_moves = self._changed_revision = -1

    def _turn_to(self, templates: Templates) -> None:
        """Forgets what was found in another log."""
        if templates is not self._templates:
            self._start(templates)

    def changed(self, templates: Templates) -> NDArray[np.bool_]:
        """For each template id, whether its records may have had other templates than one with its very text."""
        self._turn_to(templates)
        if self._changed_revision != (revision := templates.revision):
            texts, is_pooled = templates.texts(), self._pooled(templates)
            changed = [text not in self._unambiguous for text in texts]
            self._changed, self._changed_revision = np.array(changed, np.bool_) & ~is_pooled[: len(texts)], revision
        return self._changed

    def _pooled(self, templates: Templates) -> NDArray[np.bool_]:
        """Free text that `TemplateMatcher` finds is left to it."""
        matches = self._matcher.match(templates)
        is_pooled = np.isin(matches, self._stored_pools)
        is_pooled[[pool for pool in templates.pools() if pool < len(matches)]] = True
        return is_pooled & (matches >= 0)

    def find(self, log: Log, ids: Numbers) -> tuple[Numbers, Numbers]:
        """For each record, its index among the stored texts or -1, and the level that it was stored with."""
        self._turn_to(log.templates)
        if not len(ids) or not self._stored:
            return np.full(len(ids), -1), np.zeros(len(ids), np.int64)
        self._replay(log)
        ids, places = np.unique(ids, return_inverse=True)
        stored, readings = self._look_up(log, ids)
        columns = log.columns(ids)
        levels = event_level(columns.event).astype(np.int64)
        # A trace without a stamp was folded into the line above, and made an error of it.
        loose = (stored < 0) & (columns.flags & _UNSTAMPED_TRACE == _UNSTAMPED_TRACE) & (ids > log.ids.start)
        if loose.any() and not self._counts.all():
            above = self._look_up(log, ids[loose] - 1)[0]
            stored[loose] = np.where(self._counts[above, Level.ERROR] > 0, above, -1)
        counts = self._counts[stored]
        unread = (readings == UNREAD) & (counts[np.arange(len(ids)), self._implied[stored]] > 0)
        levels[unread] = self._implied[stored[unread]]
        usual, is_stated = counts.argmax(axis=1), columns.flags & Flag.INFERRED_LEVEL.value == 0
        was_unstated = (counts[:, Level.NONE] > 0) | (counts[np.arange(len(ids)), self._implied[stored]] > 0)
        is_request = np.isin(columns.template, [n for n in np.unique(columns.template) if log.templates.is_request(n)])
        was_missed = (readings == IN_HEADER) | (is_stated & was_unstated) | ((levels < usual) & ~is_request)
        levels = np.where((counts[np.arange(len(ids)), levels] == 0) & was_missed, usual, levels)
        return np.where(counts[np.arange(len(ids)), levels] > 0, stored, -1)[places], levels[places]

    def missed(self) -> list[int]:
        """See `EarlierLines.missed`."""
        return self._lines.missed()

    def links(self, log: Log) -> Links:
        """From a sample. It is the same object until the log has a new event, or twice the records."""
        self._turn_to(log.templates)
        held = log.ids
        new = log.column_batches(range(max(self._looked_at, held.start), held.stop))
        self._looked_at = held.stop
        is_current = held.stop <= 2 * self._linked and self._linked_moves == log.templates.moves
        if is_current and all(self._linked_events.issuperset(np.unique(each.event).tolist()) for each in new):
            return self._links
        self._linked, self._linked_moves = held.stop, log.templates.moves
        ids, sizes = _sample(log, held)
        self._linked_events = set(np.flatnonzero(sizes).tolist())
        events = log.columns(ids).event
        ids = ids[~self._pooled(log.templates)[event_template(events)]]
        events = log.columns(ids).event
        found = np.stack((events, *self.find(log, ids)), axis=1)
        rows, counts = np.unique(found[found[:, 1] >= 0], axis=0, return_counts=True)
        records = counts * sizes[rows[:, 0]] / np.bincount(events)[rows[:, 0]]
        links = [
            Link(*split_event(event), stored, level, size)
            for (event, stored, level), size in zip(rows.tolist(), records.tolist(), strict=True)
        ]
        linked = {link.stored for link in links}
        folded = self._in_folded_lines(log, ids) - linked
        stand_ins = {text: best for text, best in self._lines.runners_up.items() if text not in linked}
        self._links = Links(links, folded | set(stand_ins), stand_ins)
        return self._links

    def parts(self, log: Log, ids: Numbers) -> Parts:
        """For those of these ascending, distinct records that version 1 read as several."""
        self._turn_to(log.templates)
        found, blank = [], self._blank_parts(log, ids)
        is_several = (log.columns(ids).lines > 1) | in_documents(log, ids) | np.isin(ids, blank[0])
        for batch, texts in log.text_batches(ids[is_several]):
            lines = self._lines_of(log, batch, texts)
            record, is_further = batch[lines["row"].to_numpy()], ~lines["has_message"].to_numpy()
            stored = np.full(len(record), -1)
            stored[is_further] = self._look_up_alone(log, record[is_further], lines["line"].filter(is_further))[:, 0]
            # The level that its words imply, or else its record's, or else the one that it mostly had.
            counts, level = self._counts[stored], self._counts[stored].argmax(axis=1)
            for guess in (log.columns(record).level, self._implied[stored]):
                level = np.where((guess > 0) & (counts[np.arange(len(record)), guess] > 0), guess, level)
            found.append(np.stack((record, stored, level))[:, ~is_further | (stored >= 0)])
        parts = np.concatenate([*found, blank], axis=1)
        return Parts(*parts[:, np.argsort(parts[0], kind="stable")])

    def _blank_parts(self, log: Log, ids: Numbers) -> Numbers:
        """A blank line behind a runtime's stamp was a record, unless it ended a trace. It now belongs to no record."""
        if "" not in self._stored:
            return np.zeros((3, 0), np.int64)
        stamped = ids[log.columns(ids).flags & (Flag.RUNTIME_STAMP | Flag.TRACE).value == Flag.RUNTIME_STAMP.value]
        text = self._stored.index("")
        skipped = self._file_lines.skipped_after(log, stamped)
        record = np.repeat(stamped, skipped * (skipped <= _MOST_BLANK_LINES))
        return np.stack(np.broadcast_arrays(record, text, self._counts[text].argmax()))

    def _replay(self, log: Log) -> None:
        """A template depends on the messages that came before it, so the start of the log is looked up first."""
        if len(ids := np.arange(max(self._replayed, log.ids.start), min(log.ids.stop, _REPLAYED))):
            self._replayed = log.ids.stop
            self._look_up(log, ids)

    def _look_up(self, log: Log, ids: Numbers) -> tuple[Numbers, Numbers]:
        """For ascending ids: each one's index or -1, and what version 1 made of its level."""
        results = []
        for batch, texts in log.text_batches(ids):
            messages, flags = log.messages(batch), log.columns(batch).flags
            found = self._lines.look_up(messages, first_lines(clean(texts)), flags)
            if len(rows := np.flatnonzero(_is_reassembled(log, batch))):
                lines = self._lines_of(log, batch[rows], texts.gather(rows)).filter("has_message")["line"]
                in_file = self._lines.look_up(messages.gather(rows), lines, flags[rows])
                found[rows] = np.where(in_file[:, :1] >= 0, in_file, found[rows])
                # A long line of a document was stored by its start, which vouches for no warning or error further on.
                is_grave = log.columns(batch[rows]).level >= Level.WARNING
                missing = (found[rows, 0] < 0) & ~(is_grave & in_documents(log, batch[rows]))
                found[rows[missing]] = self._look_up_alone(log, batch[rows[missing]], lines.filter(missing))
                found[rows[missing], 1] = IN_HEADER  # its level is on another line
            results.append(found)
        stored, readings = np.concatenate(results).T
        return stored, readings

    def _look_up_alone(self, log: Log, records: Numbers, lines: pl.Series) -> Numbers:
        """As `EarlierLines.look_up`, with each line of these records read as a record of its own."""
        columns, messages = log.columns(records), lines.clone()
        flags = np.where(_is_reassembled(log, records), 0, columns.flags).astype(np.uint8)
        for source in np.unique(columns.source).tolist():
            rows = np.flatnonzero(columns.source == source)
            messages = messages.scatter(rows, log.sources[source].layout.messages(lines.gather(rows), flags[rows]))
        return self._lines.look_up(messages, lines, flags)

    def _lines_of(self, log: Log, ids: Numbers, texts: pl.Series) -> pl.DataFrame:
        """`FileLines.of`, less the lines that version 1 never took for records. One of each record `has_message`."""
        lines = self._file_lines.of(log, ids, texts)
        row, line = lines["row"], clean(lines["line"].str.head(LONGEST_LINE))
        is_reassembled = pl.Series(_is_reassembled(log, ids)).gather(row)
        start = log.messages(ids).str.extract(_MESSAGE_START, 0).fill_null("").gather(row)
        lines = lines.with_columns(
            line=line, fits=pl.lit(is_reassembled) & pl.lit(line).str.contains(pl.lit(start), literal=True)
        )
        has_message = (pl.int_range(pl.len()) == pl.col("fits").cast(pl.Int8).arg_max()).over("row")
        is_record = line.str.contains(r"^\S") | (is_reassembled & line.str.contains(r"\S"))
        return lines.with_columns(has_message=has_message).filter(pl.col("has_message") | is_record)

    def _in_folded_lines(self, log: Log, ids: Numbers) -> set[int]:
        found: set[int] = set()
        for batch, texts in log.text_batches(ids[(log.columns(ids).lines > 1) | in_documents(log, ids)]):
            found |= self._lines.within(clean(self._file_lines.of(log, batch, texts)["line"]))
        return found

    @cached_property
    def _unambiguous(self) -> set[str]:
        """Stored texts that have no wildcard, have one level, and are not also stored behind a header."""
        joined, has_one_level = "\n".join(self._stored), np.count_nonzero(self._counts, axis=1) == 1
        plain = (text for text, one in zip(self._stored, has_one_level, strict=True) if one and WILDCARD not in text)
        return {text for text in plain if joined.count(text) == 1}

    @cached_property
    def _stored_pools(self) -> list[int]:
        return [number for number, text in enumerate(self._stored) if Frame.parse(text)]

    @cached_property
    def _implied(self) -> NDArray[np.int8]:
        return masked_and_implied(pl.Series(list(self._stored), dtype=pl.String))[1]


def _is_reassembled(log: Log, ids: Numbers) -> NDArray[np.bool_]:
    """Whether a record's message may lie on another line of the file than its first, or was rewritten."""
    return np.asarray((log.columns(ids).flags & Flag.JOINED.value > 0) | in_documents(log, ids))


def _sample(log: Log, held: range) -> tuple[Numbers, Numbers]:
    """Records spread over the log, with some of every event; and the number of each event's records."""
    sizes = np.zeros(len(log.templates) * LEVELS_PER_TEMPLATE, np.int64)
    step = len(held) // _SAMPLE + 1
    # At random within each step, since logs repeat themselves in cycles.
    spread = np.arange(held.start, held.stop, step)
    picked = [np.minimum(spread + np.random.default_rng(0).integers(step, size=len(spread)), held.stop - 1)]
    for columns in log.column_batches(held):
        events, firsts, counts = np.unique(columns.event, return_index=True, return_counts=True)
        picked.append(columns.ids[firsts[sizes[events] < _SAMPLE // 100]])
        sizes[events] += counts
    return np.unique(np.concatenate(picked)), sizes
