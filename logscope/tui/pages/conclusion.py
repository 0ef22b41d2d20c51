"""The page on which the user retitles, splits, merges and dismisses incidents, and undoes any of that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rich.text import Text

from logscope.analysis.findings import Incident
from logscope.errors import LogscopeError
from logscope.reports.incidents.decisions import describe_decision
from logscope.reports.incidents.rows import account_rows
from logscope.reports.printable import printable
from logscope.store.marks.decisions import Decision
from logscope.tui.widgets.drawing import LastResult, fit, hints, paragraph
from logscope.tui.widgets.incident_text import draw_headline, draw_rows_within
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted

_KIND_WIDTH, _RANK_WIDTH = 10, 3


class Concluding(Protocol):
    """Any of these may raise `LogscopeError`."""

    def ask_title(self, incident: Incident) -> None: ...

    def ask_suspect(self, incident: Incident) -> None: ...

    def ask_split(self, incident: Incident) -> None: ...

    def ask_merge(self, incident: Incident) -> None: ...

    def ask_dismissal(self, incident: Incident) -> None: ...

    def undo(self, *decisions: Decision) -> None: ...


@dataclass(frozen=True)
class Leaving:
    visit: Callable[[Incident], None]
    go_to: Callable[[int], None]
    ask_report: Callable[[], None]
    ask_cases: Callable[[], None]


class _Row(NamedTuple):
    incident: Incident
    decision: Decision | None = None

    @property
    def is_dismissed(self) -> bool:
        return not self.incident.rank


class ConclusionPage(ListPage):
    def __init__(self, viewer: Viewer, concluding: Concluding, leaving: Leaving) -> None:
        super().__init__(viewer)
        self._concluding, self._leaving = concluding, leaving
        self._rows: list[_Row] = []
        self._listed, self._details = LastResult[None](), LastResult[list[Text]]()
        self._chosen_id = self.state.incident_id
        self._refresh()
        self.bind("A", self.close)
        self.bind("R", leaving.ask_report)
        self.bind("e", leaving.ask_cases)
        self.bind_row("t", lambda: concluding.ask_title(self._standing()))
        self.bind_row("w", lambda: concluding.ask_suspect(self._standing()))
        self.bind_row("s", lambda: concluding.ask_split(self._standing()))
        self.bind_row("m", lambda: concluding.ask_merge(self._standing()))
        self.bind_row("x", self._toggle_dismissal)
        self.bind_row("backspace delete", self._undo)
        self.bind_row("K", self._go_for_cause)

    def hints(self) -> tuple[tuple[str, str], ...]:
        if not self._rows:
            return (("q", "back"),)
        row = self._rows[self.index]
        if row.is_dismissed:
            return ("x", "bring it back"), ("enter", "go there"), ("q", "back")
        undo = (("bksp", "undo"),) if row.incident.decisions else ()
        return ("t", "title"), ("w", "where"), ("s", "split"), ("m", "merge"), ("x", "dismiss"), *undo, ("q", "back")

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        row = self._rows[self.index]
        self.close()
        if row.decision and row.decision.target is not None:
            self._leaving.go_to(row.decision.target)
        elif row.is_dismissed:
            self._leaving.go_to(row.incident.record)
        else:
            self._leaving.visit(row.incident)

    def draw(self, width: int, height: int) -> list[Text]:
        self._refresh()
        return super().draw(width, height)

    def draw_title(self) -> Text:
        report = self.state.snapshot.report
        dismissed = len(report.dismissed) if report else 0
        facts = counted(len(self.state.incidents), "incident") + f", {dismissed:,} dismissed" * bool(dismissed)
        return Text.assemble(("Your conclusion", self.palette.strong), (f"  {facts}", self.palette.muted))

    def draw_subtitle(self, width: int) -> list[Text]:
        ways = (("K", "on a line marks it as the cause"), ("R", "report"), ("e", "export for training"))
        return [hints(ways, width, self.palette), Text()] if self._rows else []

    def empty_message(self) -> str:
        return "No incident was found. If something did go wrong, press K on the line that shows why."

    def draw_row(self, index: int, width: int) -> Text:
        row, palette = self._rows[index], self.palette
        if row.decision:
            kind, text = describe_decision(self.state.log, row.decision)
            note = self._note_on(row.incident, row.decision)
            label = fit(Text(kind, palette.mark), _KIND_WIDTH)
            return Text.assemble(("    ✎ ", palette.mark), label, printable(text), (printable(note), palette.muted))
        if row.is_dismissed:
            line = draw_headline(row.incident, self.state, width, palette, False).plain
            return Text(f" × {line[_RANK_WIDTH:]}", palette.muted)
        return draw_headline(row.incident, self.state, width, palette, row.incident is self._rows[self.index].incident)

    def draw_details(self, width: int, height: int) -> list[Text]:
        incident, room = self._rows[self.index].incident, height // 2

        def draw() -> list[Text]:
            title = self.section("Dismissed" if not incident.rank else "As the report will tell it", width)
            lines = [title, *paragraph(incident.headline, width, self.palette.strong)[:2]]
            told = draw_rows_within(account_rows(incident), self.state, width, room - len(lines), self.palette)
            lines += [line for line, _ in told]
            return [*lines, *[Text()] * room][:room]

        return self._details.get((incident, width, room, self.palette), draw)

    def _note_on(self, incident: Incident, decision: Decision) -> str:
        if decision.kind == "dismissal":
            return "  (lapsed)" if incident.rank else ""
        latest = [each for each in incident.decisions if each.kind == decision.kind][-1]
        if decision.kind not in ("split", "merge") and decision is not latest:
            return "  (replaced)"
        cause = incident.account and incident.account.cause
        return f"  {cause.text}" if cause and decision.kind == "cause" else ""

    def _refresh(self) -> None:
        """Lists the latest report. The cursor stays with its incident, unless a change has chosen another."""
        report = self.state.snapshot.report

        def list_rows() -> None:
            before = self._rows[self.index] if self._rows else None
            incidents = (*self.state.incidents, *(report.dismissed if report else ()))
            self._rows = [_Row(each, decision) for each in incidents for decision in (None, *each.decisions)]
            is_moved = before is None or self._chosen_id != self.state.incident_id
            wanted = self.state.incident_id if is_moved or before is None else before.incident.id
            own = [place for place, row in enumerate(self._rows) if row.incident.id == wanted]
            same = [place for place in own if before and self._rows[place].decision is before.decision]
            self.index = next(iter(same or own), min(self.index, max(len(self._rows) - 1, 0)))
            self._chosen_id = self.state.incident_id

        self._listed.get((report, self.state.incident_id), list_rows)

    def _standing(self) -> Incident:
        if (row := self._rows[self.index]).is_dismissed:
            raise LogscopeError("You dismissed this one. Press x to bring it back first.")
        return row.incident

    def _toggle_dismissal(self) -> None:
        if (row := self._rows[self.index]).is_dismissed:
            self._concluding.undo(*(each for each in row.incident.decisions if each.kind == "dismissal"))
        else:
            self._concluding.ask_dismissal(row.incident)

    def _undo(self) -> None:
        row = self._rows[self.index]
        if not row.incident.decisions:
            raise LogscopeError("You have changed nothing about this incident.")
        self._concluding.undo(row.decision or row.incident.decisions[-1])

    def _go_for_cause(self) -> None:
        incident = self._standing()
        self.close()
        self._leaving.visit(incident)
        self.viewer.say("Move to the line that is the cause, and press K.")
