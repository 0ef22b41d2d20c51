"""The page with a lane for each service on one time axis, and who blames whom."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from logscope.analysis.overview.chains import Chain, names_in
from logscope.analysis.overview.lanes import MARKS, Lane, Lanes, Tone, lanes_of
from logscope.analysis.overview.stretch import around, columns_of
from logscope.analysis.overview.survey import Survey
from logscope.errors import LogscopeError
from logscope.reports.printable import printable
from logscope.store.query.histogram import Axis
from logscope.tui.pages.base import LogCommands
from logscope.tui.pages.errors import ErrorsPage
from logscope.tui.pages.surveying import SurveyPage, Surveys, within_rows
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.axis import axis_period, joined, ticks
from logscope.tui.widgets.drawing import fit
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted

_ERRORS_WIDTH = 7
_NOTE_WIDTH = len("suspect 93%")
_TICK_COLUMNS = 10
_MAX_CHAINS = 3
_DETAIL_ROWS = 4


class ServicesPage(SurveyPage[Lanes]):
    HINTS = (
        *(("enter", "go there"), ("S", "only this"), ("#", "its errors"), ("z Z", "zoom"), ("/", "find")),
        *(("q", "back"), ("]", "incident")),
    )

    def __init__(self, viewer: Viewer, commands: LogCommands, surveys: Surveys) -> None:
        super().__init__(viewer, commands, surveys)
        self._lanes: list[Lane] = []
        self._zoom = 0
        """1 for the incident, 0 for the stretch that matters, and -1 for the whole log."""
        self._name_width = self._note_width = 0
        self._drawn: dict[Hashable, Text] = {}
        self.bind("@", self.close)
        self.bind("z", lambda: self._change_zoom(1))
        self.bind("Z", lambda: self._change_zoom(-1))
        self.bind_row("S =", self._only_this)
        self.bind_row("#", lambda: viewer.open_page(ErrorsPage(viewer, commands, surveys, self._lane.name, self.close)))

    def options(self) -> Hashable:
        return self.viewer.size.width, self._zoom

    def work(self) -> Callable[[Survey, ReportProgress], Lanes]:
        width, zoom = self.viewer.size.width, self._zoom

        def count(survey: Survey, report_progress: ReportProgress) -> Lanes:
            columns = max(width - sum(_margins(survey, width)) - _ERRORS_WIDTH - 3, 8)
            return lanes_of(survey, replace(_axis_at(zoom, survey), width=columns), report_progress)

        return count

    def list_rows(self) -> None:
        if self.result is not None:
            chosen = self._lanes[self.index].name if 0 < self.index < len(self._lanes) else None
            self._lanes = [lane for lane in self.result.lanes if self.search_text.lower() in lane.name]
            self.index = next((index for index, lane in enumerate(self._lanes) if lane.name == chosen), 0)
            self._name_width, self._note_width = _margins(self.result.survey, self.viewer.size.width)
            self._drawn = {}

    def count(self) -> int:
        return len(self._lanes)

    def choose(self) -> None:
        if (record := self._lane.landing) is None:
            raise LogscopeError(f"{self._lane.name} has no lines here.")
        self.close()
        self.commands.go_to(record)

    def draw(self, width: int, height: int) -> list[Text]:
        self.keep_current()
        return super().draw(width, height)

    def empty_message(self) -> str:
        return "No service has that in its name. Press / to change it." if self.result else ""

    def draw_title(self) -> Text:
        if self.result is None:
            return Text(
                "Counting each service's lines…" if len(self.state.log) else "No records yet", self.palette.muted
            )
        survey, palette = self.result.survey, self.palette
        facts = [axis_period(self.result.axis, survey.log, self.state), self.search_text and f"“{self.search_text}”"]
        title = Text.assemble((counted(self.count(), "service"), palette.strong))
        title.append("".join(f"  {printable(fact)}" for fact in facts if fact), palette.muted)
        if failure := survey.failure:
            title.append("  ").append(f" {failure.rank} ", self._rank_style(failure.severity))
            title.append(f" {printable(failure.headline)}", palette.severity[failure.severity])
        return title

    def draw_headings(self, width: int) -> list[Text]:
        if self.result is None:
            return []
        axis, survey, palette = self.result.axis, self.result.survey, self.palette
        labels, cells = [" "] * axis.width, [("─", palette.faint)] * axis.width
        for column, label in ticks(axis, survey.log, self.state, _TICK_COLUMNS):
            if 0 <= column <= axis.width - len(label):
                labels[column : column + len(label)], cells[column] = label, ("┬", palette.faint)
        if failure := survey.failure:
            for column in columns_of(failure, axis):
                cells[column] = ("━", palette.severity[failure.severity])
        for each in [*survey.failures[8::-1], *filter(None, [failure])]:
            if (columns := columns_of(each, axis)) and each.rank < 10:
                cells[columns.start] = (str(each.rank), self._rank_style(each.severity))
        margin = " " * (self._name_width + 2)
        heading = fit(Text(" service", palette.muted), len(margin))
        return [
            Text(margin + "".join(labels), palette.muted),
            Text.assemble(heading, joined(cells), (f"{'errors':>{_ERRORS_WIDTH}}", palette.muted)),
        ]

    def draw_row(self, index: int, width: int) -> Text:
        if (key := (index, width, self.palette)) not in self._drawn:
            self._drawn[key] = self._draw_lane(self._lanes[index])
        return self._drawn[key]

    def draw_details(self, width: int, height: int) -> list[Text]:
        assert self.result
        lines = [self._draw_legend()]
        if height < 16:
            return lines
        if chains := self.result.chains:
            own = sorted(chains, key=lambda chain: self._lane.name not in names_in(chain))
            shown = own[: _MAX_CHAINS + max(height - 24, 0) // 8]
            more = f", {len(shown)} of {len(chains)} chains" if len(shown) < len(chains) else ""
            lines += [self.section(f"Who blames whom{more}", width), *(self._draw_chain(each, width) for each in shown)]
        lines.append(self.section(printable(self._lane.name), width))
        told = [line for sentence in self._sentences() for line in within_rows(sentence, width, 2)]
        return [*lines, *[*told, *[Text()] * _DETAIL_ROWS][:_DETAIL_ROWS]]

    @property
    def _lane(self) -> Lane:
        return self._lanes[self.index]

    def _rank_style(self, severity: str) -> Style:
        return self.palette.severity[severity] + Style(reverse=True, bold=True)

    def _tones(self) -> dict[Tone, Style]:
        palette, bold = self.palette, Style(bold=True)
        return {
            "calm": palette.volume,
            "warnings": palette.slivers[1],
            "few errors": palette.slivers[0],
            "errors": palette.error,
            "absent": palette.muted,
            "silent": palette.warning,
            "start": palette.accent + bold,
            "stop": palette.warning + bold,
            "crash": palette.error + bold,
        }

    def _draw_lane(self, lane: Lane) -> Text:
        palette, tones = self.palette, self._tones()
        cells = [(sign, tones[tone]) for sign, tone in lane.cells(in_colour=not palette.colourless)]
        style = (
            palette.error + Style(bold=True) if lane.is_culprit else palette.plain if lane.records else palette.muted
        )
        errors = f"{lane.errors:,}" if lane.errors < 100_000 else f"{lane.errors // 1000}k"
        return Text.assemble(
            fit(Text(printable(lane.name), style), self._name_width),
            " ",
            joined(cells),
            (f"{errors if lane.errors else '':>{_ERRORS_WIDTH}} ", palette.soft),
            self._draw_note(lane),
        )

    def _draw_note(self, lane: Lane) -> Text:
        """A name that would be cut is left to the chains below."""
        assert self.result
        if lane.is_culprit or (lane.suspect and not lane.blames):
            return Text(lane.standing, self.palette.error if lane.is_culprit else self.palette.warning)
        if not (callees := [printable(each.callee) for each in lane.blames]):
            return Text()
        notes = [", ".join(callees), f"{callees[0]} +{len(callees) - 1}" if callees[1:] else callees[0]]
        notes += ["suspect"] * any(each.is_culprit and each.name in callees for each in self.result.lanes)
        note = next((note for note in notes if cell_len(f"→ {note}") <= self._note_width), "see below")
        return Text(f"→ {note}", self.palette.soft)

    def _draw_legend(self) -> Text:
        palette, styles = self.palette, self._tones()
        signs = [("▃", palette.volume, "lines"), ("▓" if palette.colourless else "▃", palette.error, "errors")]
        signs += [*((MARKS[kind], styles[kind], kind) for kind in MARKS), ("┄", palette.warning, "silent")]
        parts = (part for sign, style, meaning in signs for part in ((sign, style), (f" {meaning}  ", palette.muted)))
        legend = Text.assemble(*parts)
        return Text.assemble(" " * max(min(self._name_width + 2, self.viewer.size.width - legend.cell_len), 0), legend)

    def _draw_chain(self, chain: Chain, width: int) -> Text:
        assert self.result
        palette, culprits = self.palette, [lane.name for lane in self.result.lanes if lane.is_culprit]
        names = [
            Text(printable(name), palette.error if name in culprits else palette.plain) for name in names_in(chain)
        ]
        arrow = Text(" → ", palette.muted)
        while len(names) > 2 and arrow.join(names).cell_len >= width:  # its end matters most
            names[:2] = [Text("…", palette.muted)] if names[0].plain == "…" else [Text("…", palette.muted), names[1]]
        line, reason = Text.assemble(" ", arrow.join(names)), Text(f"  {printable(chain[-1].reason)} ", palette.muted)
        return line + reason if line.cell_len + reason.cell_len <= width else line

    def _sentences(self) -> list[Text]:
        assert self.result
        lane, palette, sentences = self._lane, self.palette, []
        if lane.suspect:
            style = palette.error if lane.is_culprit else palette.warning
            sentences.append(Text.assemble((lane.standing, style), f": {printable(lane.grounds)}"))
        if lane.records or lane.events or not lane.suspect:
            sentences.append(Text(" · ".join(lane.facts), palette.soft))
        for each in lane.blames:
            sentences.append(Text.assemble(("blames ", palette.muted), printable(f"{each.callee}: {each.reason}")))
        if callers := [each.name for each in self.result.lanes if any(one.callee == lane.name for one in each.blames)]:
            sentences.append(Text.assemble(("blamed by ", palette.muted), printable(", ".join(callers))))
        return sentences

    def _change_zoom(self, step: int) -> None:
        """Passes over a level that shows the same as this one."""
        if self.result is not None:
            survey = self.result.survey
            levels = [zoom for zoom in (self._zoom + step, self._zoom + 2 * step) if abs(zoom) <= 1]
            other = [zoom for zoom in levels if _axis_at(zoom, survey) != _axis_at(self._zoom, survey)]
            if not other:
                raise LogscopeError("This is the whole log." if step < 0 else "There is no closer view of a failure.")
            self._zoom = other[0]

    def _only_this(self) -> None:
        assert self.result
        if not self._lane.records:
            raise LogscopeError(f"{self._lane.name} has no lines here.")
        self.close()
        self.commands.add_filter(self.result.survey.services.filter_for(self._lane.name))


def _margins(survey: Survey, width: int) -> tuple[int, int]:
    """The widths of a lane's name, and of the note after it."""
    name_width = min(max(cell_len(printable(name)) for name in ["service", *survey.names]), width // 3)
    return name_width, max(min(name_width + 2, width // 4 - 6), _NOTE_WIDTH) if survey.failure else 0


def _axis_at(zoom: int, survey: Survey) -> Axis:
    if zoom > 0 and survey.failure:
        return around(survey.failure, survey.stretch)
    return survey.whole if zoom < 0 else survey.stretch
