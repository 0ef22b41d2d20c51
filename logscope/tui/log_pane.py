"""The log itself: only the rows in sight are read and drawn."""

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache

from logscope.analysis.findings import Incident
from logscope.analysis.wording import counted
from logscope.reports.plain import printable
from logscope.store.log import Log
from logscope.tui.desk import Desk
from logscope.tui.drawing import fit, spread
from logscope.tui.engine import Phase
from logscope.tui.entries import Entries, Entry, clipped, find_matches
from logscope.tui.palette import Palette
from logscope.tui.rows import GUTTER, Rows
from logscope.tui.viewport import Spot, Viewport

_FLAGS = {"high": "▌", "medium": "▎", "low": "▏"}


class LogPane:
    def __init__(self, desk: Desk, palette: Palette, width: int) -> None:
        self._desk = desk
        self._palette = palette
        self._entries = Entries(desk.log, desk.look.columns)
        self.rows = Rows(desk, self._entries, palette, width)
        self.viewport = Viewport(self.rows)
        self.shift = 0
        """Cells scrolled sideways."""
        self.in_sight: list[Spot] = []
        self._drawn: LRUCache[object, Text] = LRUCache(500)

    @property
    def record(self) -> int | None:
        """The record under the cursor."""
        listing = self._desk.listing
        return listing.head(self.viewport.cursor.record) if len(listing) else None

    def entries_for(self, log: Log) -> Entries:
        if (self._entries.log, self._entries.field_names) != (log, self._desk.look.columns):
            self._entries = Entries(log, self._desk.look.columns)
        return self._entries

    def prepare(self, palette: Palette, width: int) -> None:
        if not self.rows.fits(palette, width):
            self._palette = palette
            self.rows = self.viewport.shapes = Rows(self._desk, self.entries_for(self._desk.log), palette, width)
            self._drawn.clear()

    def draw(self, width: int, height: int) -> list[Text]:
        desk, palette = self._desk, self._palette
        head = [Text.assemble(" " * GUTTER, self.rows.headings())] if self.rows.columns else []
        pending = desk.snapshot.pending[:3] if desk.following else ()
        tail = [Text(f"{'':{GUTTER}}{clipped(line)}…", palette.muted) for line in pending]
        self.viewport.height = height - len(head) - len(tail)
        if desk.following:
            self.viewport.to_end()
        self.in_sight = self.viewport.visible()
        records = [spot.record for spot in self.in_sight]
        find_matches([self.rows.entry(record) for record in records], desk.look.pattern)
        low, high = min(records, default=0), max(records, default=0)
        near = [each for each in desk.incidents if each.first_record <= high and low <= each.last_record]
        selected = desk.selected_positions()
        body = [self._row(spot, near, selected, width) for spot in self.in_sight]
        lines = [*head, *body, *tail] if body or tail else [Text(), Text(f"   {self._why_empty()}", palette.muted)]
        return [*lines, *[Text()] * (height - len(lines))][:height]

    def _why_empty(self) -> str:
        if len(self._desk.log):
            return "No record passes the filters. Backspace undoes the last."
        return "The log is empty." if self._desk.snapshot.phase is Phase.DONE else "Waiting for the first line…"

    def _row(self, spot: Spot, incidents: list[Incident], selected: range, width: int) -> Text:
        desk, palette = self._desk, self._palette
        entry, run = self.rows.entry(spot.record), desk.listing.run(spot.record)
        flag, flag_style, lands = self._flag(spot, entry, incidents)
        is_cursor = spot[:2] == self.viewport.cursor[:2]
        is_context = desk.listing.is_context(spot.record)
        is_selected = run.start in selected
        shade = palette.flagged if lands else Style()
        shade = palette.cursor if is_cursor else palette.selected if is_selected else shade
        lead = "›" if spot == self.viewport.cursor else "┃" if is_selected else "·" if is_context else " "
        mark, note = self._mark(spot)
        ends_head = not spot.line and spot.part + 1 == self.rows.part_count(spot.record, 0)
        note, badges = (note, self._badges(spot.record, entry, run.stop - run.start)) if ends_head else ("", "")
        shift = 0 if desk.look.wrap or self.rows.part_count(*spot[:2]) > 1 else self.shift
        key = (
            spot,
            entry,
            shift,
            self.rows.wraps(*spot[:2]),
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
            body = self.rows.parts(spot.record, spot.line)[spot.part]
            right = Text.assemble((f" ✎ {note}"[: width // 3] if note else "", palette.mark), (badges, palette.key))
            if desk.look.wrap and body.cell_len + right.cell_len > self.rows.body_width:
                right, mark = Text(), "▸" if badges and mark == " " else mark  # wrapping never hides text
            content = Text.assemble(self.rows.header(entry, spot.line, spot.part), _shifted(body, shift))
            if is_context:
                content.stylize(palette.muted)
            gutter = Text.assemble((lead, palette.key), (flag, flag_style), (mark, palette.mark))
            row = self._drawn[key] = fit(spread(gutter + content, right, width), width)
            row.stylize_before(shade)
        return self._drawn[key]

    def _flag(self, spot: Spot, entry: Entry, incidents: list[Incident]) -> tuple[str, Style, bool]:
        """An incident's rank on the line to read first, and a bar beside the rest of its window."""
        last_line = self.rows.line_count(spot.record) - 1
        for incident in incidents:
            if (incident.record, min(incident.line - entry.line, last_line), 0) == spot:
                style = self._palette.severity[incident.severity] + Style(reverse=True, bold=True)
                return str(incident.rank) if incident.rank < 10 else "+", style, incident.severity != "low"
        for incident in incidents:
            matters = incident.severity != "low" or incident.id == self._desk.incident_id
            if matters and incident.first_record <= spot.record <= incident.last_record:
                return _FLAGS[incident.severity], self._palette.severity[incident.severity], False
        return " ", Style(), False

    def _mark(self, spot: Spot) -> tuple[str, str]:
        marks = [mark for mark in self._desk.marks if mark.first <= spot.record <= mark.last]
        starting = [mark for mark in marks if spot[:2] == (mark.first, 0)]
        if starting:
            return " " if spot.part else "◆", printable(" ".join(mark.note for mark in starting).strip())
        return "┊" if any(mark.first != mark.last for mark in marks) else " ", ""

    def _badges(self, record: int, entry: Entry, repeats: int) -> str:
        sources, more = self._desk.log.sources, len(entry.raw_lines) - 1
        badges = []
        if entry.line == 1 and any(each.stream == sources[entry.source].stream for each in sources[: entry.source]):
            badges.append("↻ new file")
        if more and record not in self._desk.opened:
            badges.append(f"▸ {counted(more, 'line')}")
        if repeats > 1:
            badges.append(f"×{repeats:,}")
        return f" {'  '.join(badges)} " if badges else ""


def _shifted(text: Text, cells: int) -> Text:
    """Without its first `cells` cells. Half of a wide character becomes a space."""
    if not cells:
        return text
    head = set_cell_size(text.plain[: 4 * cells], cells)
    cut_in_two = not text.plain.startswith(head) and cell_len(text.plain) > cells
    return Text.assemble(" " * cut_in_two, text[len(head) :])
