"""How one line of a record looks: its compact header, its coloured message, and where it wraps."""

import re
from itertools import takewhile

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level
from logscope.parsing.templates.table import SLOT
from logscope.tui.state.record_cache import LONGEST_LINE, CacheEntry, RecordCache, Spans, clipped, find_matches
from logscope.tui.state.view_state import ViewState
from logscope.tui.state.visible_records import VisibleRecords
from logscope.tui.widgets.drawing import LEVEL_LABELS, fit, source_labels, truncate_start, wrapped
from logscope.tui.widgets.highlighting import highlight_style
from logscope.tui.widgets.palette import Palette
from logscope.tuning import KEY_SWITCH_SECONDS, switch_interval

GUTTER = 3
_NEIGHBOURS_READ = 60
_NEIGHBOURS_LIT = 30
_MOST_SEARCHED_LINES = 20_000
_WIDE_SCREEN = 120  # from this width, rows show milliseconds, days and longer source names
_WIDEST_CELL = 24
_LEAD_LINE_ROWS = 3


class RowLayout:
    """Lays out records for one width and set of display options. Make a new one when `is_current` is false."""

    def __init__(self, state: ViewState, cache: RecordCache, palette: Palette, width: int) -> None:
        self._state, self._palette, self._width = state, palette, width
        self._inputs = self._layout_inputs(palette, width)
        self.cache = cache
        self._parts: LRUCache[tuple[CacheEntry, int, bool], list[Text]] = LRUCache(1000)
        log = state.log
        room = 20 if width >= _WIDE_SCREEN else 10
        self._names = source_labels(log.streams, log.stated_services, room) if len(log.streams) > 1 else []
        self._name_width = min(max(map(cell_len, self._names), default=0), room)
        sample = np.arange(log.ids.start, log.ids.stop, len(log) // 200 + 1)
        self._line_width = len(str(log.columns(log.ids[-1:]).line.max(initial=999))) + 1
        stated = log.columns(sample)
        self.shows_days = width >= _WIDE_SCREEN and state.spans_days
        self._seconds_end = len("Jan 01 " * self.shows_days + "00:00:00")
        self._clock_width = self._seconds_end + 4 * bool(width >= _WIDE_SCREEN and (stated.time % 1_000_000).any())
        self._lead_line, self._causes = _lead_line(state), _causes(state)
        self._highlighted: LRUCache[str, list[tuple[Style, Spans]]] = LRUCache(1000)
        self._shows_level = log.has_time or bool(
            (stated.level[stated.flags & Flag.INFERRED_LEVEL.value == 0] > 0).any()
        )
        cells = [each.cells for each in cache.read(sample, None).values()] if self.columns else []
        self._cell_widths = [
            min(max([len(name), *(cell_len(row[index]) for row in cells)]), _WIDEST_CELL)
            for index, name in enumerate(self.columns)
        ]
        self._header_width = self.headings().cell_len
        self.body_width = max(width - GUTTER - self._header_width, 4)

    @property
    def visible(self) -> VisibleRecords:
        return self._state.visible

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self._state.display.raw else self._state.display.columns

    def is_current(self, palette: Palette, width: int) -> bool:
        return self._inputs == self._layout_inputs(palette, width)

    def entry(self, record: int) -> CacheEntry:
        """The record from the cache. If it is missing, as after a jump, it is read here with its neighbours.

        Cached records are not read again even if they have changed, so that none changes while a screen is drawn.
        """
        if self.cache.get(record) is None:
            unread = [
                each for each in self.visible.around(record, _NEIGHBOURS_READ).tolist() if not self.cache.get(each)
            ]
            with switch_interval(KEY_SWITCH_SECONDS):
                self.cache.store(self.cache.read(np.array(unread), self._state.display.pattern))
        return self.cache.use(record)

    def line_count(self, record: int) -> int:
        return len(self.entry(record).raw_lines) if record in self._state.expanded else 1

    def part_count(self, record: int, line: int) -> int:
        return len(self.parts(record, line)) if self.wraps(record, line) else 1

    def wraps(self, record: int, line: int) -> bool:
        """The chosen incident's lead line wraps even with wrapping off, since its end often matters most."""
        if self._state.display.wrap or self._lead_line is None or self._lead_line[0] != record:
            return self._state.display.wrap
        entry = self.entry(record)
        is_cut = bool(line) or self._state.display.raw or cell_len(entry.message[:LONGEST_LINE]) > self.body_width
        return is_cut and line == min(self._lead_line[1] - entry.line, self.line_count(record) - 1)

    def parts(self, record: int, line: int) -> list[Text]:
        """A line's text, as one part or wrapped into several."""
        entry = self.entry(record)
        key = (entry, line, self.wraps(record, line))
        if key not in self._parts:
            text = self._body(record, entry, line)
            parts = wrapped(text, self.body_width) if self.wraps(record, line) else [text]
            if not self._state.display.wrap and len(parts) > _LEAD_LINE_ROWS:
                parts[_LEAD_LINE_ROWS - 1 :] = [Text().join(parts[_LEAD_LINE_ROWS - 1 :])]
            self._parts[key] = parts
        return self._parts[key]

    def first_match(self, record: int) -> tuple[int, int] | None:
        """The line and cell at which the search first shows in a record."""
        entry = self.entry(record)
        pattern = self._state.display.pattern
        lines = [self._plain(entry, 0)[0], *map(clipped, entry.raw_lines[1:_MOST_SEARCHED_LINES])]
        found = enumerate(pattern.spans(lines) if pattern else [])
        return next(((line, cell_len(lines[line][: spans[0][0]])) for line, spans in found if spans), None)

    def headings(self) -> Text:
        cells = [Text(name, self._palette.muted) for name in self.columns]
        return self._join_header(Text(), Text(), Text(), cells)

    def header(self, entry: CacheEntry, line: int, part: int) -> Text:
        if line or part:
            return Text.assemble(("↪ " if part else "│ ").rjust(self._header_width), style=self._palette.faint)[
                : self._header_width
            ]
        palette = self._palette
        name = self._names[entry.stream] if entry.stream < len(self._names) else ""
        source = Text(truncate_start(name, self._name_width))
        source.stylize(palette.source(entry.stream))
        label = LEVEL_LABELS[entry.level]
        level = Text(label.lower() if entry.flags & Flag.INFERRED_LEVEL else label)
        level.stylize(palette.level(entry.level) if entry.level > Level.INFO else palette.muted)
        if (self._state.log.sources[entry.source].name, entry.line) in self._causes:
            level = Text.assemble(("CAUSE", palette.mark + Style(reverse=True)))
        return self._join_header(
            self._stamp(entry), source, level, [Text(cell, palette.accent) for cell in entry.cells]
        )

    def _layout_inputs(self, palette: Palette, width: int) -> object:
        state, log = self._state, self._state.log
        about_log = (log.identity, log.has_time, state.spans_days, len(log.streams), len(log).bit_length())
        return (palette, width, state.display, _lead_line(state), _causes(state), *about_log)

    def _stamp(self, entry: CacheEntry) -> Text:
        if not self._state.log.has_time:
            return Text(str(entry.line or "").rjust(self._line_width), self._palette.muted)
        clock = self._state.local_time(entry.time).strftime("%b %d " * self.shows_days + "%H:%M:%S.%f")[
            : self._clock_width
        ]
        if entry.flags & Flag.WILD_STAMP:
            return Text(re.sub(r"\w", "?", clock), self._palette.warning)
        stamp = Text(clock, self._palette.faint if entry.flags & Flag.NO_STAMP else self._palette.muted)
        stamp.stylize(self._palette.faint, self._seconds_end)
        return stamp

    def _join_header(self, stamp: Text, source: Text, level: Text, cells: list[Text]) -> Text:
        if self._state.display.raw:
            sized = [(source, self._name_width)]
        else:
            stamp_width = self._clock_width if self._state.log.has_time else self._line_width
            sized = [(stamp, stamp_width), (source, self._name_width), (level, 5 * self._shows_level)]
            sized += zip(cells, self._cell_widths, strict=True)
        return Text.assemble(*(Text.assemble(fit(text, width), " ") for text, width in sized if width))

    def _plain(self, entry: CacheEntry, line: int) -> tuple[str, Spans]:
        """A line and the search's matches in it. The raw line is used if the compact one leaves out every match."""
        display = self._state.display
        if line:
            text = clipped(entry.raw_lines[line])
            return text, display.pattern.spans([text])[0] if display.pattern else ()
        find_matches([entry], display.pattern)
        in_compact, in_raw = entry.matches[1:] if display.pattern else ((), ())
        return (entry.first, in_raw) if display.raw or (in_raw and not in_compact) else (entry.compact, in_compact)

    def _body(self, record: int, entry: CacheEntry, line: int) -> Text:
        palette, (plain, matches) = self._palette, self._plain(entry, line)
        base = palette.level(entry.level)
        text = Text.assemble((plain, palette.soft if line else base))
        message = clipped(entry.message)
        if not line and message and (start := plain.find(message)) >= 0:
            text.stylize(palette.muted, 0, start)
            cause = clipped(entry.cause) if plain == entry.compact else ""
            text.stylize(palette.muted, start + len(message) + len(cause))
            slot = palette.strong + base if entry.level > Level.INFO else palette.accent
            for begin, end in _slot_spans(entry.template, message):
                text.stylize(slot, start + begin, start + end)
        for style, spans in [*self._highlights(record, line, plain), (palette.match, matches)]:
            for begin, end in spans:
                text.stylize(style, begin, end)
        return text

    def _highlights(self, record: int, line: int, plain: str) -> list[tuple[Style, Spans]]:
        """A call of the regex engine costs the same for one line as for a screen, so it takes the neighbours too."""
        display = self._state.display
        if display.highlights and plain not in self._highlighted:
            if line:
                lines = self.entry(record).raw_lines[max(line - _NEIGHBOURS_LIT, 1) : line + _NEIGHBOURS_LIT]
                near = list(map(clipped, lines))
            else:
                entries = filter(None, map(self.cache.get, self.visible.around(record, _NEIGHBOURS_LIT).tolist()))
                near = [each.first if display.raw else each.compact for each in entries]
            texts = list({plain, *(each for each in near if each not in self._highlighted)})
            styles = [highlight_style(each.colour, self._palette) for each in display.highlights]
            found = zip(*(each.pattern.spans(texts) for each in display.highlights), strict=True)
            for text, spans in zip(texts, found, strict=True):
                self._highlighted[text] = list(zip(styles, spans, strict=True))
        return self._highlighted.get(plain, [])


def _causes(state: ViewState) -> set[tuple[str, int]]:
    """The source and first line of each record that the user has marked as a cause. Those incidents come first."""
    concluded = takewhile(lambda each: each.is_concluded, state.incidents)
    own = [each for each in concluded if "cause" in each.by_user and each.record in state.log.ids]
    return {(each.source, int(state.log.columns(range(each.record, each.record + 1)).line[0])) for each in own}


def _lead_line(state: ViewState) -> tuple[int, int] | None:
    """The record and line number that the chosen incident says to read first."""
    return (incident.record, incident.line) if (incident := state.incident) else None


def _slot_spans(template: str, message: str) -> list[tuple[int, int]]:
    """Where a message differs from its template's constant words. Empty if the two cannot be lined up."""
    spans, position, after_slot = [], 0, False
    for constant in re.split(SLOT, template):
        for word in constant.split():
            found = message.find(word, position + after_slot)
            if found < 0:
                return []
            if after_slot:
                spans.append((position, found))
            position, after_slot = found + len(word), False
        ends_in_slot, after_slot = after_slot, True
    return [*spans, (position, len(message))] if ends_in_slot else spans
