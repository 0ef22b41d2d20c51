"""The page that lists every incident, with the account, reasons and evidence of the chosen one."""

from rich.text import Text

from logscope.reports.incidents.rows import account_rows
from logscope.reports.printable import printable
from logscope.tui.pages.base import LogCommands
from logscope.tui.state.record_cache import clipped
from logscope.tui.widgets.drawing import (
    paragraph,
)
from logscope.tui.widgets.incident_text import draw_headline, draw_no_incidents, draw_reasons, draw_rows, with_legend
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted


class IncidentsPage(ListPage):
    HINTS = (("enter", "go there"), ("J K", "scroll below"), ("x", "mark as expected"), ("q", "back"))

    def __init__(self, viewer: Viewer, commands: LogCommands) -> None:
        super().__init__(viewer)
        self._commands = commands
        self.index = self.state.incidents.index(self.state.incident) if self.state.incident else 0
        self._scrolled = (self.index, 0)
        self.bind("i", self.close)
        self.bind("J", lambda: self._scroll_more(3))
        self.bind("K", lambda: self._scroll_more(-3))
        self.bind_row("x", lambda: self._commands.toggle_expected_record(self.state.incidents[self.index].record))

    def count(self) -> int:
        return len(self.state.incidents)

    def choose(self) -> None:
        self.close()
        self._commands.visit_incident(self.state.incidents[self.index])

    def draw_title(self) -> Text:
        if not self.count():
            return draw_no_incidents(self.state, self.palette)
        return Text(counted(self.count(), "incident"), self.palette.strong)

    def draw_row(self, index: int, width: int) -> Text:
        return draw_headline(self.state.incidents[index], self.state, width, self.palette, index == self.index)

    def draw_details(self, width: int, height: int) -> list[Text]:
        incident, palette = self.state.incidents[self.index], self.palette
        place = self.section(printable(f"{incident.source}:{incident.line}"), width)
        told = draw_rows(account_rows(incident), self.state, width, palette) if incident.account else []
        lines = [place, *paragraph(incident.headline, width, palette.strong), *(line for row in told for line in row)]
        lines += [Text(), with_legend(self.section("Reasons, by detector", width), incident, width, palette)]
        lines += draw_reasons(incident, width, palette)
        if incident.evidence:
            lines += [Text(), self.section("Evidence", width)]
            lines += [Text(" " + clipped(text.partition("\n")[0]), palette.soft) for text in incident.evidence]
        room = height - 1 - min(self.count(), max(height // 4, 2))
        top = min(self._scrolled[1], max(len(lines) - room, 0)) if self._scrolled[0] == self.index else 0
        self._scrolled = (self.index, top)
        shown = [lines[0], *lines[top + 1 :]]
        if len(shown) > room:
            shown[room - 1 :] = [Text(f" … {len(shown) - room + 1} more lines (J)", palette.muted)]
        return [*shown, *[Text()] * room][:room]

    def _scroll_more(self, lines: int) -> None:
        self._scrolled = (self.index, max(self._scrolled[1] + lines, 0))
