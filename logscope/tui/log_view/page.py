"""The main page: header, timeline, log and incident panel. Its keys are handled in `actions`."""

from operator import attrgetter

from rich.style import Style
from rich.text import Text
from textual import events

from logscope.analysis.findings import Incident
from logscope.reports.printable import printable
from logscope.tui.keys import KEYS
from logscope.tui.log_view.actions.groups import ActionGroups
from logscope.tui.log_view.header import draw_filter_and_selection_bars, draw_header
from logscope.tui.log_view.incident_panel import Panel, PanelLine, draw_panel
from logscope.tui.log_view.pane import LogPane
from logscope.tui.state.snapshot import Snapshot
from logscope.tui.widgets.drawing import LastResult, truncate_start
from logscope.tui.widgets.page import Page, Viewer

_SELECTING_HINTS = (("C", "compare"), ("c", "copy"), ("s", "save"), ("a", "note"), ("z", "zoom"), ("esc", "clear"))


class LogPage(Page):
    HINTS = (
        *(("?", "help"), ("q", "quit"), ("]", "next"), ("@", "services"), ("B", "p95"), ("K", "cause")),
        *(("R", "report"), ("/", "search"), ("&", "filter"), ("#", "errors"), (";", "SQL"), ("t", "templates")),
        *(("enter", "detail"), ("e", "error"), ("*", "follow id"), ("a", "note")),
    )

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.pane = LogPane(self.state, self.palette, 80)
        self.groups = ActionGroups(viewer, self.pane, announce=self._announce)
        self.actions = {name: attrgetter(key.action)(self.groups) for key in KEYS for name in key.keys.split()}
        self._timeline_ys = self._log_ys = range(0)
        self._panel, self._tallest_panel = LastResult[Panel](), 0
        self._incident_at: dict[int, Incident | None] = {}

    def _announce(self, text: str, style: Style) -> None:
        """A plain hint does not replace a message that the user may not have read yet."""
        if style != self.palette.plain or self._message is None:
            self.say(text, style)

    def apply_snapshot(self, snapshot: Snapshot) -> None:
        before, self.state.snapshot = self.state.snapshot, snapshot
        if snapshot.extent != before.extent:
            self.pane.advance(snapshot.log)
            self.groups.filters.refresh()
        for lapsed in set(before.notices).difference(snapshot.notices):
            self.clear_message(lapsed.text)
        if fresh := [notice for notice in snapshot.notices if notice not in before.notices]:
            self.say(fresh[-1].text, self.palette.warning)
        self.groups.refresh()

    def draw(self, width: int, height: int) -> list[Text]:
        state, palette = self.state, self.palette
        self.pane.prepare(palette, width)
        self.groups.marks.extend_selection()
        header = draw_header(state, width, palette)
        chart = self.groups.timeline.draw_volume(width, height)
        bars = draw_filter_and_selection_bars(state, width, palette, filtering=self.viewer.jobs.is_running("filter"))
        panel = self._draw_panel(width, min(height * 2 // 5, 14)) if self.groups.display.panel and height >= 12 else []
        self._timeline_ys = range(1, 1 + len(chart) + 2 * bool(chart))
        top = self._timeline_ys.stop + len(bars)
        log = self.pane.draw(width, max(height - top - len(panel), 0))
        self._log_ys = range(top + bool(self.pane.rows.columns), top + len(log))
        self._incident_at = {self._log_ys.stop + y: line.incident for y, line in enumerate(panel)}
        self.groups.incidents.listed = [line.row for line in panel if line.row]
        self.viewer.jobs.when_free("ahead", self._read_ahead)
        axis = self.groups.timeline.draw_axis() if chart else []
        return [header, *chart, *axis, *bars, *log, *(line.text for line in panel)]

    def hints(self) -> tuple[tuple[str, str], ...]:
        return _SELECTING_HINTS if self.state.selection else (*self.groups.hints(), *self.HINTS)

    def draw_status(self) -> Text:
        if waiting := self.viewer.jobs.status:
            return Text.assemble((waiting, self.palette.accent), ("  esc", self.palette.key), " cancels ")
        if status := self.groups.search.status():
            return Text(f"{status} ", self.palette.warning)
        if (record := self.pane.record) is None:
            return Text()
        entry = self.pane.rows.entry(record)
        line = f":{entry.line + self.pane.viewport.cursor.line}" if entry.line else ""
        place = printable(self.state.log.sources[entry.source].name + line)
        return Text(truncate_start(place, max(self.viewer.size.width - 63, 12)) + " ", self.palette.muted)

    def scroll_by(self, rows: int) -> None:
        self.groups.navigation.scroll(rows)

    def _draw_panel(self, width: int, height: int) -> Panel:
        state = self.state
        made_from = (state.snapshot, state.log, state.incident_id, state.display.zone, width, height, self.palette)
        panel = self._panel.get(made_from, lambda: draw_panel(state, width, height, self.palette))
        if len(state.incidents) > 1:  # a steady height, so that the log does not jump
            self._tallest_panel = max(self._tallest_panel, len(panel))
            return panel + [PanelLine(Text())] * (min(height, self._tallest_panel) - len(panel))
        return panel

    def _read_ahead(self) -> None:
        """Reads the neighbouring screens in the background, because reading them on a key press would be too slow."""
        cache, pattern, record = self.pane.rows.cache, self.state.display.pattern, self.pane.record
        reach = min(self.pane.viewport.height, 100)
        if record is None or self.state.following or cache.log is not self.state.log:
            return
        if any(cache.get(each) is None for each in self.state.visible.around(record, 3 * reach).tolist()):
            ids = cache.missing_or_stale(self.state.visible.around(record, 6 * reach))
            self.viewer.jobs.start("ahead", lambda _: cache.read(ids, pattern), cache.store)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.screen_y in self._timeline_ys:
            self.groups.timeline.press(event.screen_x)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.groups.timeline.release(event.screen_x)

    def on_click(self, event: events.Click) -> None:
        if event.screen_y in self._log_ys:
            self.groups.navigation.point(event.screen_y - self._log_ys.start)
            if event.chain > 1:
                self.perform(self.groups.pages.detail)
        elif incident := self._incident_at.get(event.screen_y):
            self.perform(lambda: self.groups.incidents.visit(incident))
        self.viewer.redraw()
