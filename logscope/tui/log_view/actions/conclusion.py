"""Recording the user's conclusion: the cause, and what is changed about incidents on the conclusion page."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial

import numpy as np
from rich.text import Text

from logscope.analysis.conclusions.dismissals import dismissal_of
from logscope.analysis.conclusions.identity import decide, holds, incident_at, telling_finding
from logscope.analysis.conclusions.reshaping import can_split, split_places
from logscope.analysis.diagnosis.names import bare_name, writer_in
from logscope.analysis.findings import Incident
from logscope.errors import LogscopeError
from logscope.reports.incidents.decisions import describe_decision
from logscope.store.log import Log
from logscope.store.marks.decisions import Decision, Decisions
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.pages.choice import ChoicePage
from logscope.tui.pages.conclusion import ConclusionPage, Leaving
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.record_cache import clipped
from logscope.tui.widgets.drawing import fit, short_names
from logscope.tui.widgets.incident_text import draw_headline
from logscope.tui.widgets.page import Viewer
from logscope.tui.widgets.prompt import Completion, Prompt

_MAX_TEXT = 300  # characters of a title or a reason
_NAME_WIDTH = 12
_POLL_SECONDS = 0.1


class ConclusionActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, leaving: Leaving) -> None:
        super().__init__(viewer, pane)
        self._leaving = leaving

    def hints(self) -> tuple[tuple[str, str], ...]:
        """A short panel has no room to say what is the user's, and a dismissed incident is not in it at all."""
        incident, report = self.state.incident, self.state.snapshot.report
        kinds = [kind for kind in incident.by_user if kind != "dismissal"] if incident else []
        own = [f"your {kinds[0] if len(kinds) == 1 else 'conclusion'}"] if kinds else []
        own += [f"{len(report.dismissed):,} dismissed"] if report and report.dismissed else []
        return (("A", ", ".join(own)),) if own else ()

    def open(self) -> None:
        self._require_report()
        self.viewer.open_page(ConclusionPage(self.viewer, self, self._leaving))

    def toggle_cause(self) -> None:
        self._require_report()
        record, below = self.record, self.pane.viewport.cursor.line
        entry = self.pane.rows.entry(record)
        line = entry.line + below if below else None
        causes = [each for incident in self.state.incidents for each in incident.decisions if each.kind == "cause"]
        self.state.pause()
        if same := [each for each in causes if (each.target, each.line) == (record, line)]:
            self.undo(*same)
            return
        incident, place = (
            self._explained_by(record),
            f"{self.state.log.sources[entry.source].name}:{entry.line + below}",
        )
        message = f"Your cause: {place}. A then t for a title, R to report, K to undo."
        if incident is None:
            self._change(lambda _: Decision("cause", record, target=record, line=line), [], message)
        else:
            old = _of_kind(incident, "cause", "dismissal")
            self._change(lambda log: decide(log, "cause", incident, target=record, line=line), old, message)

    def ask_title(self, incident: Incident) -> None:
        old = _of_kind(incident, "title")

        def submit(typed: str) -> None:
            if title := _checked(typed):
                self._change(lambda log: decide(log, "title", incident, text=title), old, "")
            elif old:
                self.undo(*old)

        hint = "empty for logscope's" if old else "what happened, in your words"
        self.viewer.ask(Prompt("title: ", submit, text=old[-1].text if old else "", hint=hint))

    def ask_suspect(self, incident: Incident) -> None:
        old = _of_kind(incident, "suspect")
        writers = sorted(writer_in(self.state.log, stream).service for stream in self.state.log.opened)
        names = list(dict.fromkeys([*(each.name for each in incident.suspects), *writers]))

        def submit(typed: str) -> None:
            if name := bare_name(_checked(typed)):
                self._change(lambda log: decide(log, "suspect", incident, text=name), old, "")
            elif old:
                self.undo(*old)

        def complete(typed: str) -> Completion:
            return Completion(typed, [name for name in names if name.startswith(typed.lower())])

        self.viewer.ask(Prompt("it began in ", submit, hint="a service or host; tab completes", complete=complete))

    def ask_dismissal(self, incident: Incident) -> None:
        def submit(typed: str) -> None:
            reason = _checked(typed)
            message = "Dismissed. It comes back if it goes on or gets worse; x brings it back now."
            self._change(lambda log: dismissal_of(log, incident, reason), _of_kind(incident, "dismissal"), message)

        self.viewer.ask(Prompt("dismiss it because ", submit, hint="a reason is optional; enter dismisses"))

    def ask_merge(self, incident: Incident) -> None:
        def distance(other: Incident) -> int:
            return max(other.first_record - incident.last_record, incident.first_record - other.last_record, 0)

        def draw(other: Incident, width: int) -> Text:
            return draw_headline(other, self.state, width, self.viewer.palette, False)

        def merge(other: Incident) -> None:
            def decision(log: Log) -> Decision:
                return decide(log, "merge", incident, target=telling_finding(log, other).record)

            self._change(decision, [], "Merged. Backspace undoes that.")

        if not (others := sorted((each for each in self.state.incidents if each.id != incident.id), key=distance)):
            raise LogscopeError("There is no other incident to merge it with.")
        question = f"Which belongs with incident {incident.rank}? The nearest come first"
        self.viewer.open_page(ChoicePage(self.viewer, question, "merge", others, draw, merge))

    def ask_split(self, incident: Incident) -> None:
        if incident.first_record == incident.last_record:
            raise LogscopeError("This incident is one record, so it cannot be split.")
        log, cursor = self.state.log, self.pane.record
        own = {cursor} if cursor is not None and can_split(incident, cursor) else set()

        def work(_: ReportProgress) -> dict[int, str | None]:
            if not (records := sorted(own | split_places(log, incident))):
                raise LogscopeError("Press enter, move to the line where the second incident begins, and come back.")
            return dict(zip(records, log.summaries(np.array(records)), strict=True))

        def show(summaries: dict[int, str | None]) -> None:
            question, records = "At which line does the second incident begin?", list(summaries)
            page = ChoicePage(self.viewer, question, "split here", records, partial(draw, summaries), split)
            page.index = next(map(records.index, own), 0)
            self.viewer.open_page(page)

        def draw(summaries: dict[int, str | None], record: int, width: int) -> Text:
            palette, columns = self.viewer.palette, log.columns(np.array([record]))
            stream = int(columns.stream[0])
            return Text.assemble(
                (f" {self.state.time_label(record)} ", palette.muted),
                fit(Text.assemble((names[stream], palette.source(stream))), name_width),
                (" your cursor" * (record == cursor), palette.mark),
                (f" {clipped(summaries[record] or '')}", palette.level(int(columns.event_level[0]))),
            )

        def split(record: int) -> None:
            message = "Split in two. Backspace undoes that."
            self._change(lambda log: decide(log, "split", incident, target=record), [], message)

        names = short_names(log.streams, _NAME_WIDTH)
        name_width = min(max(map(len, names)), _NAME_WIDTH) if len(names) > 1 else 0
        self.jobs.start("page", work, show, label="reading")

    def undo(self, *decisions: Decision) -> None:
        kind, text = describe_decision(self.state.log, decisions[-1])
        self._change(None, decisions, "It is back." if kind == "dismissed" else f"Undone: {kind} {text}")

    def _require_report(self) -> None:
        if self.state.snapshot.report is None or self.state.in_preview:
            raise LogscopeError("Still looking for incidents. Try again in a moment.")

    def _explained_by(self, record: int) -> Incident | None:
        """The failure that the line lies in, or else the incident on screen, or else the next failure."""
        chosen, report = self.state.incident, self.state.snapshot.report
        incidents = sorted(self.state.incidents, key=lambda each: each is not chosen)
        failures = [each for each in incidents if each.severity != "low"]
        candidates = [
            *(each for each in failures if holds(each, record)),
            *(each for each in incidents[:1] if each.severity != "low" or holds(each, record)),
            *sorted((each for each in failures if each.first_record > record), key=lambda each: each.first_record),
        ]
        return next(iter(candidates), None) or incident_at(record, [*incidents, *(report.dismissed if report else ())])

    def _change(self, make: Callable[[Log], Decision] | None, old: Sequence[Decision], message: str) -> None:
        """Stores a new decision in place of old ones, and then chooses the incident that it is about."""
        log, made = self.state.log, list[Decision]()

        def change(decisions: Decisions) -> None:
            made.extend([make(log)] if make else [])
            try:
                for decision in made:
                    decisions.add(decision)
            finally:  # one that could not be stored still holds for this run
                for decision in old if made or not make else ():
                    decisions.remove(decision)

        outcome = self.state.change_decisions(change)

        def work(report_progress: ReportProgress) -> None:
            while not wait([outcome], _POLL_SECONDS).done:
                report_progress(0)
            outcome.result()

        def done(_: None) -> None:
            about = (each for each in self.state.incidents if made and made[0] in each.decisions)
            if incident := next(about, None):
                self.state.incident_id = incident.id
            if message:
                self.viewer.say(message)

        self.jobs.start("conclusion", work, done, label="saving")


def _of_kind(incident: Incident, *kinds: str) -> list[Decision]:
    return [each for each in incident.decisions if each.kind in kinds]


def _checked(typed: str) -> str:
    if len(text := " ".join(typed.split())) > _MAX_TEXT:
        raise LogscopeError(f"Keep it under {_MAX_TEXT} characters. A note (a in the log) can be any length.")
    return text
