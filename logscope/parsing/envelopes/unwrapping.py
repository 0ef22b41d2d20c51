"""Takes envelopes off layer by layer, and joins what was spread over several lines."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level, stated_level
from logscope.parsing.envelopes.catalog import MESSAGE_FIELD, RUNTIME_STAMP
from logscope.parsing.envelopes.envelope import Contents, Envelope, Evidence, no_places
from logscope.parsing.envelopes.journal import entry_spans
from logscope.parsing.envelopes.parts import lines_in_parts
from logscope.parsing.envelopes.recognition import Recogniser
from logscope.parsing.envelopes.unwrapped import Layer, Rows, Unwrapped, put_rows
from logscope.parsing.formats.multiline import opened_spans, spans_by_writer
from logscope.parsing.lines.ansi import clean

MAX_DEPTH = 6
_NEVER = np.iinfo(np.int64).max
_FRACTION_AT, _NANOSECOND_DIGITS = len("2025-03-04T10:00:00."), 9
_MIXER = np.uint64(1_000_003)


@dataclass
class Trust:
    """What a source has shown about envelopes that a program's own lines may resemble."""

    admitted: Collection[Envelope] | None = None
    """Those that its first line showed. None while that line is being looked at."""
    stamped_from: Rows = field(default_factory=lambda: np.full(MAX_DEPTH, _NEVER))
    """For each depth, the line from which stamps there are known to be a runtime's."""
    lines_in_entries_from: int = _NEVER
    """The first line that was a JSON entry with a log line for its message."""
    was_wrapped: NDArray[np.bool_] | None = None
    """For lines that are read again, those that were in an envelope the first time."""
    is_in_order: bool = True
    """False if the line below a header, a `{` or a partial line may have been written before it."""


def _overlaid(below: pl.Series | None, above: pl.Series | None) -> pl.Series | None:
    return below if above is None else above if below is None else above.fill_null(below)


class Unwrapper:
    """Works on one batch of lines. Decisions look only backwards, so it does not matter where a batch ends."""

    def __init__(self, found: Unwrapped, recogniser: Recogniser, trust: Trust, first_line: int, final: bool) -> None:
        self._found, self._recogniser, self._trust = found, recogniser, trust
        self._first_line, self._final = first_line, final
        self._depth = np.zeros(len(found.lines), np.int8)
        self._opened: dict[int, NDArray[np.bool_]] = {}

    def run(self, outermost: Envelope | None) -> None:
        """`outermost` is an envelope that all the lines are known to be in."""
        found, examined = self._found, np.zeros(len(self._found.lines), np.bool_)
        if outermost and len(rows := np.flatnonzero(~found.absorbed)):
            self._take_off([(outermost, rows, no_places(0))])
        while True:
            shapes, places = self._recogniser.recognise(found.lines)
            if (openers := shapes["opens_entry"] & ~found.absorbed).any():
                rows = np.flatnonzero(~found.absorbed)
                if found.join(entry_spans(found.lines.take(rows), openers[rows]), rows, final=self._final):
                    is_blank = (found.lines.texts == "").to_numpy()
                    found.absorbed[1:] |= is_blank[1:] & found.absorbed[:-1]  # the line that ends an entry
                    continue
            if shapes["evidence"].any() and self._take_off_layer(shapes, places):
                continue
            openers = shapes["opens"] & ~found.absorbed & ~examined
            examined |= openers
            if not (openers.any() and self._trust.is_in_order and self._join_opened(openers)):
                return

    def _take_off_layer(self, shapes: NDArray[np.void], places: NDArray[np.int32]) -> bool:
        candidates = (shapes["evidence"] > Evidence.NONE) & ~self._found.absorbed & (self._depth < MAX_DEPTH)
        groups = []
        for number in np.flatnonzero(np.bincount(shapes["envelope"][candidates])).tolist():
            rows = np.flatnonzero(candidates & (shapes["envelope"] == number))
            if len(rows := self._believed(number, rows, shapes["evidence"][rows])):
                groups.append((self._recogniser.envelopes[number], rows, places.take(shapes["layout"][rows], axis=0)))
        if groups:
            self._take_off(groups)
        return bool(groups)

    def _take_off(self, groups: list[tuple[Envelope, Rows, NDArray[np.int32]]]) -> None:
        found, lines = self._found, self._found.lines
        texts = None if len(groups[0][1]) == len(lines) else lines.texts
        for envelope, rows, places in groups:
            found.layers.append(Layer(envelope, lines, rows))
            texts = put_rows(texts, rows, self._take(envelope, rows, envelope.open(lines, rows, places)), len(lines))
        if texts is not None:
            found.lines = lines.rewritten(texts.fill_null(lines.texts) if texts.has_nulls() else texts)

    def _believed(self, number: int, rows: Rows, evidence: NDArray[np.int8]) -> Rows:
        """Those of the rows that are in the envelope. One that is in doubt comes off a line only once."""
        envelope, admitted, certain = (
            self._recogniser.envelopes[number],
            self._trust.admitted,
            evidence == Evidence.CERTAIN,
        )
        opened = self._opened.setdefault(number, np.zeros(len(self._depth), np.bool_))
        if envelope is RUNTIME_STAMP:
            trusted = self._stamped_by_runtime(rows, evidence) & ~opened[rows]
            self._found.flags[rows[trusted]] |= Flag.RUNTIME_STAMP.value
        else:
            trusted = (evidence >= Evidence.LIKELY if admitted is None else envelope in admitted) & ~opened[rows]
        if envelope is MESSAGE_FIELD:
            trusted |= self._entries_hold_lines(rows, certain)
        believed: Rows = rows[certain | trusted]
        opened[believed] = True
        return believed

    def _entries_hold_lines(self, rows: Rows, certain: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Once one of a source's entries has held a log line, the plain messages of later ones are lines too."""
        trust, outermost, line = self._trust, self._depth[rows] == 0, rows + self._first_line
        if trust.was_wrapped is None:
            trust.lines_in_entries_from = int(line[outermost & certain].min(initial=trust.lines_in_entries_from))
        trusted: NDArray[np.bool_] = outermost & (
            line >= trust.lines_in_entries_from if trust.was_wrapped is None else trust.was_wrapped[rows]
        )
        return trusted

    def _stamped_by_runtime(self, rows: Rows, evidence: NDArray[np.int8]) -> NDArray[np.bool_]:
        """Runtimes write nanoseconds, and so do some programs. The stamps are a runtime's from the first one that
        stands before what no program puts after its own, such as another header or a stack frame."""
        flagged, stamped_from = self._found.flags[rows] & Flag.RUNTIME_STAMP.value > 0, self._trust.stamped_from
        if flagged.all() or (not (telling := evidence >= Evidence.LIKELY).any() and (stamped_from == _NEVER).all()):
            return flagged
        start = np.full(len(rows), _FRACTION_AT)
        precise = (self._found.lines.windows(rows, start, _NANOSECOND_DIGITS, moving=False) - 48 < 10).all(axis=0)
        depth, line = self._depth[rows], rows + self._first_line
        if self._first_line:
            telling &= precise & (line < stamped_from[depth])
            np.minimum.at(stamped_from, depth[telling], line[telling])
        trusted: NDArray[np.bool_] = flagged | (precise & (line >= stamped_from[depth]))
        return trusted

    def _take(self, envelope: Envelope, rows: Rows, contents: Contents) -> pl.Series:
        """Notes what the envelope says of its lines, and returns the first line of each one's text."""
        found, count, text = self._found, len(self._depth), contents.text
        self._depth[rows] += 1
        if text.has_nulls():
            self._depth[rows[text.is_null().to_numpy()]] = MAX_DEPTH
        found.flags[rows] |= Flag.WRAPPED.value
        found.spills[rows] = envelope.spills
        if contents.time is not None:  # the outermost stamp is the likeliest to have a year and a zone
            found.time = _overlaid(put_rows(None, rows, contents.time, count), found.time)
        if contents.origin is not None:
            found.origin = _overlaid(found.origin, put_rows(None, rows, contents.origin, count))
        for keys, names in ((found.writer, contents.writer), (found.stream, contents.stream)):
            if names is not None:
                keys[rows] = keys[rows] * _MIXER + names.hash().to_numpy()
        if contents.level is not None:
            spellings = contents.level.drop_nulls().unique()
            levels = pl.select(stated_level(pl.lit(spellings))).to_series()
            level = contents.level.replace_strict(spellings, levels, default=0, return_dtype=pl.Int8).to_numpy()
            given = level > Level.NONE
            found.level[rows[given]] = level[given]
            found.level_is_stated[rows[given]] = (given & contents.level_is_stated)[given]
        text = self._join_parts(rows, contents)
        return self._first_lines(rows, clean(text)) if contents.escaped else text

    def _streams(self, rows: Rows) -> NDArray[np.uint64]:
        """Tells apart the writers, and each one's streams."""
        return self._found.writer[rows] * _MIXER + self._found.stream[rows]

    def _join_parts(self, rows: Rows, contents: Contents) -> pl.Series:
        found, text, partial = self._found, contents.text, contents.partial
        if partial is None and contents.appended is None:
            return text
        streams = self._streams(rows)
        if contents.appended is not None:
            place = np.cumsum(~found.absorbed)
            follows = contents.appended[1:] & (np.diff(streams) == 0) & (np.diff(place[rows]) == 1)
            partial = np.append(follows, place[rows[-1]] == place[-1] and not self._final)
        if partial is None or not partial.any():
            return text
        found.partial[rows[partial]] = True
        if not self._trust.is_in_order:
            return text
        whole = lines_in_parts(rows, text, streams, partial, len(found.lines))
        first, parts = whole["rows"].list.first().to_numpy(), whole["rows"].explode().to_numpy()
        into = np.repeat(first, whole["rows"].list.len().to_numpy())
        found.absorb(parts[parts != into], into[parts != into])
        found.flags[first] |= Flag.JOINED.value
        if not self._final and whole["unfinished"].any():
            found.wait_from(int(first[whole["unfinished"].to_numpy()].min()))
        return text.scatter(np.searchsorted(rows, first), whole["text"])

    def _first_lines(self, rows: Rows, texts: pl.Series) -> pl.Series:
        if not len(long := texts.str.contains("\n", literal=True).arg_true().to_numpy()):
            return texts
        found, split = self._found, texts.gather(long).str.replace(r"^\s*\n", "").str.splitn("\n", 2).struct.unnest()
        further = split["field_1"]
        if found.further_lines is not None:
            outer = found.further_lines.gather(rows[long])
            further = pl.select(pl.concat_str(further, outer, separator="\n", ignore_nulls=True)).to_series()
        found.further_lines = put_rows(found.further_lines, rows[long], further, len(found.lines))
        return texts.scatter(long, split["field_0"])

    def _join_opened(self, openers: NDArray[np.bool_]) -> bool:
        """Pretty-printed JSON and lone headers, whether the rest is in the next lines or in the same field."""
        found, changed = self._found, False
        if found.further_lines is not None:
            within = np.flatnonzero(openers & found.further_lines.is_not_null().to_numpy())
            openers[within], changed = False, self._join_within(within, found.further_lines)
        rows = np.flatnonzero(~found.absorbed)
        order, spans = spans_by_writer(found.lines.take(rows), openers[rows], self._streams(rows))
        return found.join(spans, rows[order], final=self._final) or changed

    def _join_within(self, rows: Rows, further_lines: pl.Series) -> bool:
        if not len(rows):
            return False
        found, heads, rests = self._found, [], []
        for head, rest in zip(found.lines.take(rows), further_lines.gather(rows), strict=True):
            lines = [head, *rest.split("\n")]
            span = next(opened_spans(pl.Series(lines), np.ones(1, np.bool_)), None)
            heads.append(span.text if span and span.text else head)
            rests.append("\n".join(lines[span.last + 1 :]) or None if span else rest)
        found.further_lines = put_rows(further_lines, rows, pl.Series(rests, dtype=pl.String))
        found.lines = found.lines.rewritten(put_rows(found.lines.texts, rows, pl.Series(heads)))
        return True
