"""How a source's records are laid out, so that their messages and fields can be read again from their text."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.frames import frame_of
from logscope.parsing.envelopes.carriers import MessageColumn
from logscope.parsing.envelopes.catalog import ENVELOPES, SHOWN_BY_FIRST_LINE
from logscope.parsing.envelopes.envelope import Envelope, Evidence
from logscope.parsing.envelopes.recognition import Recogniser
from logscope.parsing.envelopes.unwrapped import Unwrapped
from logscope.parsing.envelopes.unwrapping import Trust, Unwrapper
from logscope.parsing.exceptions.groups import ErrorGroups
from logscope.parsing.formats.multiline import Spans, first_lines_of_cells, quoted_spans
from logscope.parsing.formats.tables import Table
from logscope.parsing.lines.ansi import clean
from logscope.parsing.lines.lines import Lines, first_lines, lines_of
from logscope.parsing.options import ReadOptions
from logscope.parsing.shapes.cache import Shapes
from logscope.parsing.shapes.record_values import RecordValues
from logscope.parsing.templates.table import Templates
from logscope.parsing.time.stamp_reading import Stamps, read_texts

FIRST_COLUMN = r"^[^ \t]*"
ENVELOPE_FIELD = "envelope."
"""Before a field's name, this asks for the envelope's value where the line inside has one too."""
_SYSLOG_FIELDS = ("host", "program", "pid")  # in a message, these are more often about another host or process
_STAMPED_LINE = r"\n[0-9-]{10}T"
_CHANGED = Flag.WRAPPED.value | Flag.JOINED.value


def without_first_column(lines: pl.Series) -> pl.Series:
    return lines.str.replace(rf"{FIRST_COLUMN}[ \t]?", "")


@dataclass(frozen=True)
class Layout:
    """Its methods take the text of whole records, with their flags."""

    shapes: Shapes
    recogniser: Recogniser
    admitted: tuple[Envelope, ...]
    """Envelopes that the source has shown, and that a program's own lines may resemble."""
    table: Table | None
    labelled: bool

    def unwrap(self, found: Unwrapped, trust: Trust, first_line: int = 0, *, final: bool = True) -> int | None:
        """Takes the envelopes off. For a table that has shown none so far, returns the first row to hold a line."""
        table = self.table
        if table and table.quotes:
            found.join(Spans.of(quoted_spans(found.lines.texts, table.delimiter)), final=final)
        if not table or self.admitted:
            Unwrapper(found, self.recogniser, trust, first_line, final).run(self.admitted[0] if table else None)
            return None
        evidence = self.recogniser.recognise(found.lines)[0]["evidence"] if first_line else np.zeros(1, np.int8)
        if (found.flags & Flag.JOINED.value).any():
            found.lines = found.lines.rewritten(first_lines_of_cells(found.lines.texts))
        return next(iter(np.flatnonzero((evidence >= Evidence.LIKELY) & ~found.absorbed).tolist()), None)

    def heads(self, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.Series:
        """Each record's first logical line, cleaned and with its envelopes off."""
        if not (flags & _CHANGED).any():
            return self._unlabelled(first_lines(clean(texts)))
        found, heads = self._reopened(texts, flags)
        return found.lines.take(heads)

    def messages(self, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.Series:
        if not (flags & _CHANGED).any():
            return self.shapes.messages(self.heads(texts, flags))
        found, heads = self._reopened(texts, flags)
        return self.shapes.messages_at(found.lines, heads)

    def inner_texts(self, texts: pl.Series, flags: NDArray[np.uint8]) -> pl.Series:
        """All the lines of each record as the program wrote them: cleaned, with envelopes off and escapes undone."""
        if self.table and not self.admitted:
            return clean(texts)
        if not len(texts) or not (self.labelled or (flags & _CHANGED).any() or texts.str.contains(_STAMPED_LINE).any()):
            return clean(texts)
        found, heads = self._reopened(texts, flags, whole=True)
        record = np.repeat(np.arange(len(heads)), np.diff(heads, append=len(found.lines)))
        # Another container's line may stand between the parts of this one's.
        own = (found.writer == found.writer[heads][record]) | (found.flags & Flag.WRAPPED.value == 0)
        own &= np.arange(len(record)) > (heads + found.extra_lines[heads])[record]
        own[heads] = True
        line = found.lines.texts
        if found.further_lines is not None:
            line = (line + "\n" + found.further_lines).fill_null(line)
        lines = pl.DataFrame({"record": record, "line": line}).filter(own & ~found.absorbed)
        return lines.group_by("record", maintain_order=True).agg(pl.col("line").str.join("\n"))["line"]

    def fields(self, texts: pl.Series, flags: NDArray[np.uint8], names: Collection[str] | None) -> pl.DataFrame:
        """The named values of each record's first line and of its envelopes, as text."""
        if not (flags & Flag.WRAPPED.value).any():
            return self.shapes.splitter.fields(self.heads(texts, flags), names)
        return self.fields_of(*self._reopened(texts, flags), names)

    def fields_of(self, found: Unwrapped, rows: NDArray[np.int64], names: Collection[str] | None) -> pl.DataFrame:
        columns = {column.name: column for column in self.shapes.splitter.fields(found.lines.take(rows), names)}
        outer: dict[str, pl.Series] = {}
        for frame in found.fields(None if names is None else {name.removeprefix(ENVELOPE_FIELD) for name in names}):
            for column in frame if len(rows) == frame.height else frame[rows]:
                outer[column.name] = outer.get(column.name, column).fill_null(column)
        for name in outer if names is None else names:
            given = outer.get(name.removeprefix(ENVELOPE_FIELD))
            if given is not None and given.is_not_null().any():
                inner = columns.get(name, given)
                first, second = (given, inner) if name in _SYSLOG_FIELDS else (inner, given)
                columns[name] = first.fill_null(second).alias(name)
        return frame_of(columns.values(), len(rows))

    def stamps(self, texts: pl.Series, flags: NDArray[np.uint8]) -> Stamps:
        """Only the loader's thread may call this."""
        found, heads = self._reopened(texts, flags)
        return self.stamps_of(found, heads, self.shapes.describe(found.lines)[heads])

    def stamps_of(self, found: Unwrapped, rows: NDArray[np.int64], shapes: NDArray[np.void]) -> Stamps:
        """An envelope's stamp beats the program's, which more often lacks a date or a zone."""
        if found.time is None:
            return RecordValues(found.lines, rows, shapes, self.shapes.splitter).stamps()
        stamps, everyone, times = Stamps.missing(len(rows)), np.arange(len(rows)), found.time.gather(rows)
        read_texts(stamps, everyone, times)
        if not stamps.dating.all():
            stamps = RecordValues(found.lines, rows, shapes, self.shapes.splitter).stamps()
            read_texts(stamps, everyone, times)
        return stamps

    def _unlabelled(self, lines: pl.Series) -> pl.Series:
        return without_first_column(lines) if self.labelled else lines

    def _reopened(
        self, texts: pl.Series, flags: NDArray[np.uint8], *, whole: bool = False
    ) -> tuple[Unwrapped, NDArray[np.int64]]:
        """The records' lines unwrapped as they were when first read, and which of them begin the records."""
        several = np.ones(len(texts), np.bool_) if whole else flags & Flag.JOINED.value > 0
        if several.any():
            split = clean(texts.zip_with(pl.Series(several), first_lines(texts))).str.split("\n")
            lines, counts = split.explode(), split.list.len().to_numpy().astype(np.int64)
        else:
            lines, counts = clean(first_lines(texts)), np.ones(len(texts), np.int64)
        heads = np.cumsum(counts) - counts
        found = Unwrapped(lines_of(self._unlabelled(lines)), np.repeat(np.arange(len(texts), dtype=np.uint64), counts))
        # A stamp on a record's later line is never the program's own.
        found.flags[:] = Flag.RUNTIME_STAMP.value
        found.flags[heads] = flags & Flag.RUNTIME_STAMP.value
        was_wrapped = np.ones(len(lines), np.bool_)
        was_wrapped[heads] = flags & Flag.WRAPPED.value > 0
        self.unwrap(found, Trust(self.admitted, was_wrapped=was_wrapped))
        found.absorbed[heads] = False
        return found, heads


class Layouts:
    """Gives sources that are laid out alike one shape cache."""

    def __init__(self, options: ReadOptions, templates: Templates) -> None:
        self.options, self.templates = options, templates
        self.error_groups = ErrorGroups(templates)
        self._shapes: dict[Table | None, Shapes] = {}
        self._recognisers: dict[Table | None, Recogniser] = {}
        self._layouts: dict[tuple[Table | None, tuple[Envelope, ...]], Layout] = {}

    def of(self, table: Table | None, admitted: tuple[Envelope, ...] = ()) -> Layout:
        if (table, admitted) not in self._layouts:
            own, formats = None if admitted else table, self.options.formats
            if own not in self._shapes:
                self._shapes[own] = Shapes([own] if own else formats, self.templates)
                self._recognisers[own] = Recogniser([MessageColumn(own)] if own else ENVELOPES, formats)
            labelled = self.options.first_column_labels
            layout = Layout(self._shapes[own], self._recognisers[own], admitted, table, labelled)
            self._layouts[table, admitted] = layout
        return self._layouts[table, admitted]

    def note_sorting(self) -> None:
        """Called when a source turns out not to be in order of time."""
        for shapes in self._shapes.values():
            shapes.originals.may_run_backwards = True

    def learn_shapes(self, lines: Lines) -> None:
        """Fills the caches from the lines of several sources, which then share the fixed cost of new shapes.

        What each source's envelopes are is only guessed here. A shape that is missed is learned when it is parsed.
        """
        layout, found = self.of(None), Unwrapped(lines)
        layout.unwrap(found, Trust(layout.admitted), first_line=1)
        layout.shapes.describe(found.lines)

    def opening_with(self, lines: Lines) -> Layout:
        """The layout of a source that begins with these lines and is no table."""
        found = Unwrapped(lines.cut(0, 1))
        first_line = found.lines.texts.item()
        self.of(None).unwrap(found, Trust())
        opened = [layer.envelope for layer in found.layers]
        shown = (each for each, start in SHOWN_BY_FIRST_LINE.items() if each in opened or re.match(start, first_line))
        return self.of(None, tuple(shown))
