"""The page that compares the selection, or the chosen incident, with the rest of the log or with the baseline."""

import numpy as np
from rich.text import Text

from logscope.analysis.baseline.comparison import Comparison, Difference, compare
from logscope.analysis.baseline.profile import Baseline
from logscope.errors import LogscopeError
from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.reports.printable import printable
from logscope.store.events import event_id
from logscope.store.query.filters import event_filter
from logscope.store.query.search import IdArray
from logscope.tui.pages.base import LogCommands
from logscope.tui.state.extent import Extent, batches_within, extent_of
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.visible_records import VisibleRecords, records_of
from logscope.tui.widgets.drawing import LEVEL_LABELS, bar, paragraph, template_text
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.wording import amount, counted

_SIGNS = {"new": "+", "more": "↑", "shifted": "~", "less": "↓", "gone": "−"}
_LEAST_REFERENCE = 20  # records; against fewer, nearly every message looks new


class ComparePage(ListPage):
    HINTS = (("enter", "go to the first"), ("=", "show only"), ("r", "the rest or the baseline"), ("q", "back"))

    def __init__(self, viewer: Viewer, commands: LogCommands) -> None:
        super().__init__(viewer)
        self._commands = commands
        state, self._log = self.state, self.state.log
        self._comparison: Comparison | None = None
        self._among, self._positions = state.visible, state.selected_positions() or range(len(state.visible))
        self._subject = "The selection" if state.selection else "The log"
        self._extent: Extent | None = None
        if not state.selection and (incident := state.incident):
            self._among, self._subject = VisibleRecords(self._log, self._log.ids), f"Incident {incident.rank}"
            self._extent = extent_of(incident, self._log)
        self._ids: range | IdArray = range(0)
        self._against_baseline = self.state.snapshot.baseline is not None
        self.bind("C", self.close)
        self.bind("r", self._switch)
        self.bind_row("=", self._only)
        self._compare()

    def count(self) -> int:
        return len(self._comparison.changes) if self._comparison else 0

    def choose(self) -> None:
        """Goes to the template's first record in the range. If it has none there, goes to the last one before it."""
        event, log = self._event(), self._log
        earlier = range(log.ids.start, int(self._ids[0]) if len(self._ids) else 0)
        for ids, end in ((self._ids, 0), (earlier, -1), (log.ids, 0)):
            if found := [int(each[end]) for each in records_of(log, ids, event)]:
                self.close()
                self._commands.go_to(found[end])
                return

    def draw_title(self) -> Text:
        title = Text(
            f"{self._subject} against the {'baseline' if self._against_baseline else 'rest'}", self.palette.strong
        )
        if self._comparison is None:
            return Text.assemble(title, ("  comparing…", self.palette.muted))
        sizes = f"{self._comparison.records_after:,} against {counted(self._comparison.records_before, 'record')}"
        return Text.assemble(title, (f"  {sizes}, {counted(self.count(), 'difference')}", self.palette.muted))

    def empty_message(self) -> str:
        return "Nothing sets the two apart." if self._comparison else ""

    def draw_headings(self, width: int) -> list[Text]:
        return [Text(f"{'':10}{'there':>9}{'here':>9} level template", self.palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        change, palette = self._change(index), self.palette
        level = LEVEL_NAMES.index(change.level)
        return Text.assemble(
            (
                f"{_SIGNS[change.kind]} {change.kind:<7}",
                palette.accent if change.kind in ("less", "gone") else palette.warning,
            ),
            (f"{amount(change.before, digits=3):>9}", palette.muted),
            f"{amount(change.after, digits=3):>9} ",
            (f"{LEVEL_LABELS[level]:<6}", palette.level(level)),
            (printable(change.text.rpartition(": ")[0] + "  in ") if change.kind == "shifted" else "", palette.strong),
            template_text(change.template, level, palette),
        )

    def draw_details(self, width: int, height: int) -> list[Text]:
        assert self._comparison
        change, palette = self._change(self.index), self.palette
        sizes = (self._comparison.records_before, self._comparison.records_after)
        shares = [
            value / (1 if change.kind == "shifted" else max(size, 1))
            for value, size in zip((change.before, change.after), sizes, strict=True)
        ]
        lines = [self.section(printable(change.text), width)]
        for name, share, style in zip(("there", "here"), shares, (palette.good, palette.error), strict=True):
            value = amount(share, digits=3) if change.kind == "shifted" else f"{share:.2%} of records"
            chart = bar(abs(share) / (max(map(abs, shares)) or 1), min(24, width // 3), style, palette)
            lines.append(Text.assemble((f" {name:<6}", palette.muted), chart, f" {value}"))
        return [*lines, *paragraph(change.template, width, palette.plain), Text()][:5]

    def on_unmount(self) -> None:
        """Frees the list of ids, since a closed page stays in memory until a full garbage collection."""
        self._among, self._ids = VisibleRecords(self._log, range(0)), range(0)

    def _change(self, index: int) -> Difference:
        assert self._comparison
        return self._comparison.changes[index]

    def _event(self) -> int:
        change = self._change(self.index)
        if change.template_id is None:
            raise LogscopeError("This log has no such record. Only the baseline does.")
        return event_id(change.template_id, LEVEL_NAMES.index(change.level))

    def _only(self) -> None:
        chosen = event_filter(self._event())
        self.close()
        self._commands.add_filter(chosen)

    def _switch(self) -> None:
        if self.state.snapshot.baseline is None:
            raise LogscopeError("There is no baseline. Open the log with --baseline HEALTHY.log.")
        self._against_baseline = not self._against_baseline
        self._compare()

    def _compare(self) -> None:
        log, among, positions, extent = self._log, self._among, self._positions, self._extent
        baseline = self.state.snapshot.baseline if self._against_baseline else None
        self._comparison, self.index = None, 0

        def work(_progress: ReportProgress) -> tuple[range | IdArray, Comparison]:
            if extent:
                inside = np.concatenate([mask for _, mask in batches_within(extent, log, among.ids)])
            else:
                inside = np.zeros(len(among), bool)
                inside[positions.start : positions.stop] = True
            ids = among.only(inside) if extent else among.ids[positions.start : positions.stop]
            if not len(ids):
                raise LogscopeError("There are no records here to compare.")
            if baseline is not None:
                _require_enough(baseline.records, "The baseline")
                return ids, compare(log, ids, baseline)
            if inside.all():
                raise LogscopeError("That is the whole log, so there is no rest to compare it with.")
            _require_enough(len(among) - len(ids), "The rest of the log")
            return ids, compare(log, ids, Baseline.from_log(log, among.only(~inside)))

        def done(outcome: tuple[range | IdArray, Comparison]) -> None:
            self._ids, self._comparison = outcome

        def failed(error: LogscopeError) -> None:
            self.close()
            self.viewer.show_error(str(error))

        self.viewer.jobs.start("page", work, done, label="comparing", failed=failed)


def _require_enough(records: int, reference: str) -> None:
    if records < _LEAST_REFERENCE:
        raise LogscopeError(
            f"{reference} has only {counted(records, 'record')}, too few to show what is usual. "
            "Select less with v, or open the log with a longer --baseline."
        )
