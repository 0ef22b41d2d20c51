"""Turns one source's lines into batches of records. How the input was split into reads makes no difference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.clock import NO_TIME, Clock
from logscope.parsing.digits import Digits
from logscope.parsing.folding import Folder, Role
from logscope.parsing.joining import Span, opened_spans, partial_spans, quoted_spans
from logscope.parsing.layouts import Layout, Layouts, without_first_column
from logscope.parsing.levels import Level
from logscope.parsing.lines import Lines, shapes_of
from logscope.parsing.records import Batch, Flag, Growth
from logscope.parsing.splitting import INFERRED
from logscope.parsing.tables import W3C_HEADER, table_declared_by
from logscope.parsing.wrappers import opens_compose_output, unwrap

_HEADER_WITHIN_LINES = 20


@dataclass(frozen=True)
class Origin:
    """Where records came from within a source: a container's name, if lines carry one, and their layout."""

    name: str | None
    layout: Layout


@dataclass
class _Logical:
    """Lines without their wrappers. A line that was spread over several stands whole in the first one's place."""

    texts: pl.Series
    shapes: NDArray[np.void]
    flags: NDArray[np.uint8]
    origin: NDArray[np.int32]
    extra_lines: NDArray[np.int64]
    outer_stamps: pl.Series | None = None


class Parser:
    def __init__(self, layouts: Layouts, clock: Clock, lines_before: int = 0) -> None:
        self.clock = clock
        self.origins: list[Origin] = []
        self.format_name = "text"
        self.lines_read = lines_before
        self.layout = layouts.of(None)
        self._layouts = layouts
        self._folder = Folder()
        self._held: Lines | None = None
        self._may_declare_table = True
        self._any_service: bool | None = None

    @property
    def holds_lines(self) -> bool:
        """Whether the last lines are the start of a logical line whose end has not come."""
        return self._held is not None

    def feed(self, lines: Lines) -> Iterator[Batch]:
        if self._layouts.options.first_column_labels:
            texts = without_first_column(lines.texts)
            lines = replace(lines, texts=texts, shapes=shapes_of(texts))
        if self._held is not None:
            lines, self._held = self._held.followed_by(lines), None
        while (header := self._next_header(lines)) is not None:
            row, layout = header
            yield from self._parse(lines.cut(0, row), final=True)
            self.layout, lines = layout, lines.cut(row + 1, len(lines))
            self.lines_read += 1
        yield from self._parse(lines, final=False)

    def flush(self) -> Iterator[Batch]:
        """Gives up waiting for the end of a logical line."""
        if self._held is not None:
            lines, self._held = self._held, None
            yield from self._parse(lines, final=True)

    def _next_header(self, lines: Lines) -> tuple[int, Layout] | None:
        """The first line that names columns, or is a directive, and the layout from there on."""
        table = self.layout.table
        if table and table.name == "w3c":
            for row in lines.texts.str.starts_with("#").arg_true().head(1):
                return row, self._layouts.of(
                    table_declared_by(lines.texts[row]) if lines.texts[row].startswith(W3C_HEADER) else table
                )
        elif self._may_declare_table:
            for row, text in enumerate(lines.texts[: max(0, _HEADER_WITHIN_LINES - self.lines_read)].to_list()):
                if text.startswith(("#Software: ", "#Version: ", "#Date: ", "sep=")):
                    return row, self.layout
                if declared := table_declared_by(text):
                    self._may_declare_table = False
                    return row, self._layouts.of(declared)
        return None

    def _origin(self, name: str | None) -> int:
        if (origin := Origin(name, self.layout)) not in self.origins:
            self.origins.append(origin)
        return self.origins.index(origin)

    def _logical(self, lines: Lines, final: bool) -> _Logical:
        cache, count = self.layout.shapes, len(lines)
        cache.make_room()
        shapes = cache.describe(lines.texts, lines.shapes)
        origin = np.full(count, self._origin(None), np.int32)
        logical = _Logical(lines.texts, shapes, np.zeros(count, np.uint8), origin, np.zeros(count, np.int64))
        if self._any_service is None:
            first = lines.texts[0]
            self._any_service = (" |" in first or first.startswith("Attaching")) and opens_compose_output(first)
        spans: list[Span] = []
        if self.layout.table:
            spans += quoted_spans(lines.texts, self.layout.table.delimiter) if self.layout.table.quotes else ()
        else:
            if shapes["may_be_wrapped"].any():
                spans += self._unwrap(logical)
            spans = spans or list(opened_spans(logical.texts, logical.shapes["opens"]))
        unfinished = None if final else next((span.first for span in spans if span.text is None), None)
        self._join(logical, [span for span in spans if span.text is not None])
        if unfinished is not None:
            self._held = lines.cut(unfinished, count)
            logical.shapes["role"][unfinished:] = Role.BLANK
        return logical

    def _unwrap(self, logical: _Logical) -> list[Span]:
        parts = unwrap(logical.texts, bool(self._any_service))
        logical.texts, logical.outer_stamps = parts["text"], parts["time"]
        logical.shapes = self.layout.shapes.describe(logical.texts, shapes_of(logical.texts))
        logical.flags |= parts["wrapped"].to_numpy() * np.uint8(Flag.WRAPPED)
        if names := {name: self._origin(name) for name in parts["origin"].drop_nulls().unique(maintain_order=True)}:
            logical.origin = (
                parts["origin"].replace_strict(names, default=self._origin(None), return_dtype=pl.Int32).to_numpy()
            )
        return list(partial_spans(logical.texts, parts["partial"].to_numpy()))

    def _join(self, logical: _Logical, spans: list[Span]) -> None:
        if spans:
            rows, texts = np.array([span.first for span in spans]), pl.Series([span.text for span in spans])
            for span in spans:
                logical.shapes["role"][span.first + 1 : span.last + 1] = Role.BLANK
                logical.extra_lines[span.first] = span.last - span.first
            logical.texts = logical.texts.clone().scatter(rows, texts)
            logical.shapes[rows] = self.layout.shapes.describe(texts, shapes_of(texts))
            logical.flags[rows] |= Flag.JOINED.value

    def _parse(self, lines: Lines, final: bool) -> Iterator[Batch]:
        if not len(lines):
            return
        logical = self._logical(lines, final)
        first_line = self.lines_read + 1
        self.lines_read += len(lines) - (len(self._held) if self._held and not final else 0)
        rows = np.flatnonzero(logical.shapes["role"] != Role.BLANK)
        if not len(rows):
            return
        filled = slice(None) if len(rows) == len(lines) else rows
        wrapped = (logical.flags[filled] & Flag.WRAPPED.value) > 0
        folds, traced = self._folder.fold(logical.shapes[filled], wrapped, logical.origin[filled])
        starts = np.flatnonzero(~folds)
        # Piece 0 continues the last batch's record, and piece n is this batch's record n - 1.
        bounds = np.concatenate(([0], starts, [len(rows)]))
        last = (rows + logical.extra_lines[filled])[bounds[1:] - 1]
        has_trace = np.diff(np.concatenate(([0], np.cumsum(traced)))[bounds]) > 0
        growth = (
            Growth(int(lines.offsets[last[0] + 1]), first_line + int(last[0]), bool(has_trace[0])) if folds[0] else None
        )
        rows, last, has_trace = rows[starts], last[1:], has_trace[1:]
        batch = self._records(logical, rows, has_trace)
        offset = lines.offsets[rows]
        yield replace(
            batch,
            offset=offset,
            length=lines.offsets[last + 1] - offset,
            line=first_line + rows,
            lines=last - rows + 1,
            wild_stamps={first_line + row: stamp for row, stamp in batch.wild_stamps.items()},
            growth=growth,
        )

    def _records(self, logical: _Logical, rows: NDArray[np.int64], has_trace: NDArray[np.bool_]) -> Batch:
        """All but the records' places, which are given as rows."""
        every = len(rows) == len(logical.shapes)
        texts, shapes = (logical.texts, logical.shapes) if every else (logical.texts.gather(rows), logical.shapes[rows])
        splitter = self.layout.shapes.splitter
        digits = Digits(texts, shapes, splitter)
        stamps = (
            digits.stamps()
            if logical.outer_stamps is None
            else logical.outer_stamps.gather(rows).fill_null(digits.stamps())
        )
        own = self.clock.read(stamps)
        times, wild = self.clock.steady(own)
        level, flags = digits.levels()
        implied = has_trace & ((level == Level.NONE) | (flags & Flag.INFERRED_LEVEL.value > 0))
        level = np.maximum(level, implied * np.int8(Level.ERROR))
        marks = {
            Flag.NO_STAMP: own == NO_TIME,
            Flag.WILD_STAMP: wild,
            Flag.TRACE: has_trace,
            Flag.INFERRED_LEVEL: implied,
        }
        for flag, marked in marks.items():
            flags |= marked * np.uint8(flag)
        if (
            self.format_name == "text"
            and len(rows)
            and (commonest := np.bincount(shapes["format"] + 1).argmax() - 1) != INFERRED
        ):
            self.format_name = splitter.formats[commonest].name
        wild_stamps = dict(zip(rows[wild].tolist(), own[wild].tolist(), strict=True))
        template = self._template_ids(texts, shapes["message"])
        return Batch(
            rows,
            rows,
            rows,
            rows,
            times,
            level,
            flags | logical.flags[rows],
            template,
            logical.origin[rows],
            wild_stamps,
        )

    def _template_ids(self, texts: pl.Series, messages: NDArray[np.int32]) -> NDArray[np.int32]:
        cache, field = self.layout.shapes, self._layouts.options.template_field
        if field is None or not (values := cache.splitter.fields(texts, [field])).width:
            return cache.template_ids(messages)
        named = {
            text: self._layouts.templates.named(text) for text in values[field].drop_nulls().unique(maintain_order=True)
        }
        ids = values[field].replace_strict(named, default=-1, return_dtype=pl.Int32).to_numpy(writable=True)
        ids[ids < 0] = cache.template_ids(messages[ids < 0])
        return ids
