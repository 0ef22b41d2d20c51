"""The rows of the log. Only those on screen are read and drawn."""

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache

from logscope.analysis.findings import Incident
from logscope.reports.printable import printable
from logscope.store.log import Log
from logscope.store.query.histogram import coordinates
from logscope.tui.log_view.rows import GUTTER, RowLayout
from logscope.tui.log_view.viewport import RowAddress, Viewport
from logscope.tui.state.extent import extent_of
from logscope.tui.state.record_cache import CacheEntry, RecordCache, clipped, find_matches
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import fit, left_and_right
from logscope.tui.widgets.palette import Palette
from logscope.wording import counted

_FLAGS = {"high": "▌", "medium": "▎", "low": "▏"}


class LogPane:
    def __init__(self, state: ViewState, palette: Palette, width: int) -> None:
        self._state = state
        self._palette = palette
        self._cache = RecordCache(state.log, state.display.columns)
        self.rows = RowLayout(state, self._cache, palette, width)
        self.viewport = Viewport(self.rows)
        self.shift = 0
        """Cells scrolled sideways."""
        self.shown_rows: list[RowAddress] = []
        self._drawn: LRUCache[object, Text] = LRUCache(500)

    @property
    def record(self) -> int | None:
        """The record under the cursor."""
        visible = self._state.visible
        return visible.head(self.viewport.cursor.record) if len(visible) else None

    def cache_for(self, log: Log) -> RecordCache:
        if (self._cache.log.identity, self._cache.field_names) != (log.identity, self._state.display.columns):
            self._cache = RecordCache(log, self._state.display.columns)
        return self._cache

    def advance(self, log: Log) -> None:
        """The rows on screen keep a preview's cache until the loaded log's is filled, so there may be two."""
        for cache in {self._cache, self.rows.cache}:
            cache.advance(log)

    def prepare(self, palette: Palette, width: int) -> None:
        if not self.rows.is_current(palette, width):
            self._palette = palette
            self.rows = self.viewport.layout = RowLayout(self._state, self.cache_for(self._state.log), palette, width)
            self._drawn.clear()

    def draw(self, width: int, height: int) -> list[Text]:
        state, palette = self._state, self._palette
        head = [Text.assemble(" " * GUTTER, self.rows.headings())] if self.rows.columns else []
        pending = state.snapshot.pending[:3] if state.following else ()
        tail = [Text(f"{'':{GUTTER}}{clipped(line)}…", palette.muted) for line in pending]
        self.viewport.height = height - len(head) - len(tail)
        if state.following:
            self.viewport.to_end()
        self.shown_rows = self.viewport.screen_rows()
        records = [address.record for address in self.shown_rows]
        find_matches([self.rows.entry(record) for record in records], state.display.pattern)
        touching, selected = self._incidents_at(records), state.selected_positions()
        body = [self._row(address, touching.get(address.record, []), selected, width) for address in self.shown_rows]
        lines = [*head, *body, *tail] if body or tail else [Text(), Text(f"   {self._empty_message()}", palette.muted)]
        return [*lines, *[Text()] * (height - len(lines))][:height]

    def _incidents_at(self, records: list[int]) -> dict[int, list[Incident]]:
        """By record, those that it lies within or is the lead line of."""
        log, found = self._state.log, dict[int, list[Incident]]()
        columns = log.columns(np.array(sorted(set(records)), np.int64))
        places = dict(zip(columns.ids.tolist(), coordinates(log, columns).tolist(), strict=True))
        for incident in self._state.incidents:
            if incident.record in places or self._has_bar(incident):
                first, last = extent_of(incident, log)
                for record, place in places.items():
                    if first <= place <= last or record == incident.record:
                        found.setdefault(record, []).append(incident)
        return found

    def _has_bar(self, incident: Incident) -> bool:
        return incident.severity != "low" or incident.id == self._state.incident_id

    def _empty_message(self) -> str:
        if len(self._state.log):
            return "No record passes the filters. Backspace undoes the last."
        return "The log is empty." if self._state.snapshot.phase is Phase.DONE else "Waiting for the first line…"

    def _row(self, address: RowAddress, incidents: list[Incident], selected: range, width: int) -> Text:
        state, palette = self._state, self._palette
        entry, run = self.rows.entry(address.record), state.visible.run(address.record)
        flag, flag_style, is_lead_line = self._flag(address, entry, incidents)
        is_cursor = address[:2] == self.viewport.cursor[:2]
        is_context = state.visible.is_context(address.record)
        is_selected = run.start in selected
        shade = palette.flagged if is_lead_line else Style()
        shade = palette.cursor if is_cursor else palette.selected if is_selected else shade
        lead = "›" if address == self.viewport.cursor else "┃" if is_selected else "·" if is_context else " "
        mark, note = self._mark(address)
        ends_head = not address.line and address.part + 1 == self.rows.part_count(address.record, 0)
        note, badges = (note, self._badges(address.record, entry, run.stop - run.start)) if ends_head else ("", "")
        shift = 0 if state.display.wrap or self.rows.part_count(*address[:2]) > 1 else self.shift
        key = (
            address,
            entry,
            shift,
            self.rows.wraps(*address[:2]),
            lead,
            flag,
            flag_style,
            shade,
            is_context,
            mark,
            note,
            badges,
        )
        if key not in self._drawn:
            body = self.rows.parts(address.record, address.line)[address.part]
            right = Text.assemble((f" ✎ {note}"[: width // 3] if note else "", palette.mark), (badges, palette.key))
            if state.display.wrap and body.cell_len + right.cell_len > self.rows.body_width:
                # A wrapped line is never cut to make room for badges.
                right, mark = Text(), "▸" if badges and mark == " " else mark
            content = Text.assemble(self.rows.header(entry, address.line, address.part), _shifted(body, shift))
            if is_context:
                content.stylize(palette.muted)
            gutter = Text.assemble((lead, palette.key), (flag, flag_style), (mark, palette.mark))
            row = self._drawn[key] = fit(left_and_right(gutter + content, right, width), width)
            row.stylize_before(shade)
        return self._drawn[key]

    def _flag(self, address: RowAddress, entry: CacheEntry, incidents: list[Incident]) -> tuple[str, Style, bool]:
        """The gutter's sign, its style, and whether to shade the row.

        An incident's lead line, the one to read first, shows its rank. Its other records show a bar.
        """
        last_line = self.rows.line_count(address.record) - 1
        for incident in incidents:
            if (incident.record, min(incident.line - entry.line, last_line), 0) == address:
                style = self._palette.severity[incident.severity] + Style(reverse=True, bold=True)
                return str(incident.rank) if incident.rank < 10 else "+", style, incident.severity != "low"
        if barred := next(filter(self._has_bar, incidents), None):
            return _FLAGS[barred.severity], self._palette.severity[barred.severity], False
        return " ", Style(), False

    def _mark(self, address: RowAddress) -> tuple[str, str]:
        marks = [mark for mark in self._state.marks if mark.first <= address.record <= mark.last]
        starting = [mark for mark in marks if address[:2] == (mark.first, 0)]
        if starting:
            return " " if address.part else "◆", printable(" ".join(mark.note for mark in starting).strip())
        return "┊" if any(mark.first != mark.last for mark in marks) else " ", ""

    def _badges(self, record: int, entry: CacheEntry, repeats: int) -> str:
        sources, more = self._state.log.sources, len(entry.raw_lines) - 1
        badges = []
        if entry.line == 1 and any(each.stream == sources[entry.source].stream for each in sources[: entry.source]):
            badges.append("↻ new file")
        if more and record not in self._state.expanded:
            badges.append(f"▸ {counted(more, 'line')}")
        if repeats > 1:
            badges.append(f"×{repeats:,}")
        return f" {'  '.join(badges)} " if badges else ""


def _shifted(text: Text, cells: int) -> Text:
    """The text without its first `cells` cells. A wide character that is cut in half becomes a space."""
    if not cells:
        return text
    head = set_cell_size(text.plain[: 4 * cells], cells)
    cut_in_two = not text.plain.startswith(head) and cell_len(text.plain) > cells
    return Text.assemble(" " * cut_in_two, text[len(head) :])
