"""The page of error groups: what each says, where and when it came, and whether it is news."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events

from logscope.analysis.overview.errors import ErrorKind, Errors, Verdict, errors_of
from logscope.analysis.overview.survey import Survey
from logscope.parsing.base.levels import LEVEL_NAMES, Level
from logscope.reports.printable import printable
from logscope.store.query.filters import parse_filter
from logscope.store.query.histogram import sparkline
from logscope.tui.pages.base import LogCommands
from logscope.tui.pages.surveying import SurveyPage, Surveys, within_rows
from logscope.tui.pages.trace import TracePage
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.axis import axis_period, joined
from logscope.tui.widgets.drawing import fit, shaded
from logscope.tui.widgets.page import Action, Viewer
from logscope.wording import counted

_LABEL_WIDTH = 9
_WIDE_SCREEN = 110  # from this width, the trend has twice the columns
_TREND_WIDTH = 12
_DETAIL_ROWS = 5
_DAY_US = 86_400_000_000


class ErrorsPage(SurveyPage[Errors]):
    """Each group takes two rows, so that its message has the whole of one."""

    HINTS = (
        *(("enter", "trace"), ("o", "go there"), ("=", "only these"), ("/", "find"), ("x", "expected")),
        *(("q", "back"), ("]", "incident")),
    )

    def __init__(
        self,
        viewer: Viewer,
        commands: LogCommands,
        surveys: Surveys,
        service: str | None = None,
        close_below: Action = lambda: None,
    ) -> None:
        """`close_below` closes the page that opened this one for a `service`, on the way to the log."""
        super().__init__(viewer, commands, surveys)
        self._service, self._close_below = service, close_below
        self._kinds: list[ErrorKind] = []
        self.bind("#", self.close)
        self.bind_row("o", lambda: self._go_to(self._kind.example.record))
        self.bind_row("=", self._only_these)
        self.bind_row("x", lambda: self.commands.toggle_expected_record(self._kind.example.record))

    def options(self) -> Hashable:
        return self._trend_width

    def work(self) -> Callable[[Survey, ReportProgress], Errors]:
        width, expected = self._trend_width, self.state.snapshot.expected
        return lambda survey, report: errors_of(survey, replace(survey.stretch, width=width), expected, report)

    def list_rows(self) -> None:
        if self.result is not None:
            chosen = set(self._kind.templates) if 0 < self.index < len(self._kinds) else set()
            self._kinds = [
                kind
                for kind in self.result.kinds
                if self._service in (None, *kind.services) and self.search_text.lower() in _searched(kind)
            ]
            self.index = next((index for index, kind in enumerate(self._kinds) if chosen & set(kind.templates)), 0)

    def count(self) -> int:
        return len(self._kinds)

    def choose(self) -> None:
        assert self.result
        self.viewer.open_page(TracePage(self.viewer, self.result.survey.log, self._kind, self._go_to))

    def empty_message(self) -> str:
        if self.result is None:
            return ""
        if self.search_text:
            return "No error group holds that. Press / to change it."
        return f"{self._service or 'This log'} has no errors or warnings."

    def draw(self, width: int, height: int) -> list[Text]:
        self.keep_current()
        if not self._kinds:
            return super().draw(width, height)
        self.scroll_by(0)
        details = self.draw_details(width, height) if height >= 16 else []
        room = height - 1 - len(details)
        self._room = max(room // 2, 1)
        self._top = max(min(self._top, self.index, self.count() - self._room), self.index - self._room + 1, 0)
        rows = []
        for index in range(self._top, min(self._top + self._room, self.count())):
            kind, is_chosen = self._kinds[index], index == self.index
            own = [Text.assemble(("›" if is_chosen else " ", self.palette.key), self._draw_message(kind))]
            own.append(self._draw_facts(kind, width))
            rows += [shaded(row, self.palette.cursor, width) for row in own] if is_chosen else own
        return [self._title_bar(width), *rows, *[Text()] * (room - len(rows)), *details]

    def draw_title(self) -> Text:
        palette = self.palette
        if self.result is None:
            return Text("Grouping errors…" if len(self.state.log) else "No records yet", palette.muted)
        verdicts = [kind.verdict for kind in self._kinds]
        scope = f" in {self._service}" * bool(self._service) + f" with “{self.search_text}”" * bool(self.search_text)
        title = Text.assemble((counted(self.count(), "error group") + printable(scope), palette.strong))
        for verdict in filter(verdicts.__contains__, Verdict):
            title.append(f"  {verdicts.count(verdict):,} {verdict.value}", self._style_of(verdict))
        more = f"  and {self.result.omitted:,} rarer" * bool(self.result.omitted)
        period = axis_period(self.result.axis, self.result.survey.log, self.state)
        title.append(more, palette.muted)
        if period and title.cell_len + len(trend := f"  trends {period}") < self.viewer.size.width:
            title.append(trend, palette.muted)
        return title

    def draw_details(self, width: int, height: int) -> list[Text]:
        kind, palette, rows = self._kind, self.palette, _DETAIL_ROWS + max(height - 24, 0) // 6
        frame = within_rows(Text.assemble(("at ", palette.muted), (printable(kind.frame), palette.accent)), width, 2)
        frame = frame if kind.frame else []
        level = LEVEL_NAMES[kind.level] or "trace"
        place = f"{level} in {', '.join(kind.services)} · {kind.example.source}:{kind.example.line}"
        said = within_rows(Text(printable(kind.example.text)), width, rows - len(frame) - 1)
        lines = [*said, *frame, *within_rows(Text(printable(place), palette.muted), width, 2)]
        heading = self.section(f"{kind.verdict.value.capitalize()}: {kind.why}", width)
        return [heading, *[*lines, *[Text()] * rows][:rows]]

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if 0 <= (row := (event.screen_y - 1) // 2) < min(self._room, self.count() - self._top):
            self.index = self._top + row
            if event.chain > 1:
                self.perform(self.choose)
            self.viewer.redraw()

    @property
    def _kind(self) -> ErrorKind:
        return self._kinds[self.index]

    @property
    def _trend_width(self) -> int:
        return _TREND_WIDTH * (2 if self.viewer.size.width >= _WIDE_SCREEN else 1)

    def _style_of(self, verdict: Verdict) -> Style:
        palette = self.palette
        return {Verdict.NEW: palette.error, Verdict.RISING: palette.warning}.get(verdict, palette.muted)

    def _draw_message(self, kind: ErrorKind) -> Text:
        palette = self.palette
        label = (f"{kind.verdict.value:<{_LABEL_WIDTH}}", self._style_of(kind.verdict) + Style(bold=kind.is_news))
        text = Text.assemble((printable(kind.text), palette.plain if kind.is_news else palette.soft))
        if kind.exception:
            text.stylize(palette.strong if kind.is_news else palette.plain, 0, len(text.plain.partition(": ")[0]))
        return Text.assemble(label, text)

    def _draw_facts(self, kind: ErrorKind, width: int) -> Text:
        """Count, trend, first and last seen, services and frame. What would be cut is left to the details."""
        palette = self.palette
        style = palette.level(max(kind.level, Level.WARNING)) if kind.is_news else palette.volume
        trend = joined((bar, style) if bar != " " else ("·", palette.faint) for bar in sparkline(kind.trend))
        if not kind.trend.any():
            trend = fit(Text("off chart" if kind.is_dated else "no times", palette.muted), len(kind.trend))
        when = self._when(kind)
        line = Text.assemble(
            (f"{kind.count:>{_LABEL_WIDTH - 1},}× ", palette.soft), trend, (f" {when:<18} ", palette.muted)
        )
        room, names = width - line.cell_len, [printable(name) for name in kind.services]
        choices = [", ".join(names), f"{names[0]} +{len(names) - 1}" if len(names) > 1 else names[0]]
        frame = f"  {printable(kind.short_frame)}" if kind.frame else ""
        pairs = [*((services, frame) for services in choices), *((services, "") for services in choices)]
        services, frame = next((pair for pair in pairs if cell_len("".join(pair)) <= room), pairs[-1])
        return fit(line.append(services, palette.muted).append(frame, palette.accent), width)

    def _when(self, kind: ErrorKind) -> str:
        """Seconds say more than the date, for a group that lies within a chart of less than a day."""
        assert self.result
        state = self.state
        if not kind.is_dated:
            return "" if state.log.has_time else state.range_label(kind.first, kind.last)
        if kind.trend.sum() < kind.count or self.result.axis.span >= _DAY_US:
            return state.range_label(kind.first, kind.last)
        times = self.result.survey.log.columns(np.array([kind.first, kind.last])).time.tolist()
        return "–".join(dict.fromkeys(f"{state.local_time(time):%H:%M:%S}" for time in times))

    def _go_to(self, record: int) -> None:
        self._leave()
        self.commands.go_to(record)

    def _only_these(self) -> None:
        chosen = parse_filter(f"template={','.join(map(str, self._kind.templates))}")
        self._leave()
        self.commands.add_filter(chosen)

    def _leave(self) -> None:
        self.close()
        self._close_below()


def _searched(kind: ErrorKind) -> str:
    return " ".join([kind.verdict.value, kind.text, kind.example.text, kind.frame, *kind.services]).lower()
