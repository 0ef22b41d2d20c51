"""Stepping through incidents, announcing new ones, and marking templates as expected."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from rich.style import Style

from logscope.analysis.findings import Incident, Report
from logscope.errors import LogscopeError
from logscope.reports.incidents.rows import Row, account_rows, gist
from logscope.reports.incidents.tail_events import Event, EventTracker
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.actions.display import DisplayActions
from logscope.tui.log_view.actions.navigation import NavigationActions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.state.snapshot import Phase
from logscope.tui.widgets.page import Viewer


class IncidentActions(Actions):
    def __init__(
        self,
        viewer: Viewer,
        pane: LogPane,
        display: DisplayActions,
        navigation: NavigationActions,
        announce: Callable[[str, Style], None],
    ) -> None:
        super().__init__(viewer, pane)
        self._display = display
        self._navigation = navigation
        self._announce = announce
        self._report: Report | None = None
        self._events, self._has_marked = EventTracker(), False
        self._visited: int | None = None
        self._landed = False
        self.listed: list[Row] = []
        """The rows that the panel has room for."""
        self.next, self.previous = partial(self._step, 1), partial(self._step, -1)
        self.next_finding, self.previous_finding = partial(self._step_finding, 1), partial(self._step_finding, -1)

    def refresh(self) -> None:
        state, snapshot = self.state, self.state.snapshot
        if snapshot.report is self._report or (not state.active_filters and len(state.visible) < len(snapshot.ids)):
            return
        first, self._report = self._report is None, snapshot.report
        self._display.refold(decide_again=False)
        events = list(self._events.changes(Report(0, state.incidents), time.monotonic()))
        fresh = sorted((each.incident for each in events if each.alert), key=lambda each: each.rank)
        if snapshot.phase is Phase.DONE and not self.state.tail and not self._landed:
            self._landed = True
            if state.incidents and not state.user_moved and not state.filters:
                self.visit(state.incidents[0])
            elif state.following and not state.user_moved:
                state.following = False
                self.pane.viewport.to_start()
            elif fresh:
                self._announce(f"Press ] for the top incident: {gist(fresh[0])}", self.viewer.palette.plain)
        elif fresh and not first and snapshot.phase is Phase.FOLLOWING:
            if state.following:
                state.incident_id, self._visited = fresh[0].id, None
            style = self.viewer.palette.severity[fresh[0].severity]
            self._announce(f"New {fresh[0].severity} incident: {gist(fresh[0])}", style)
        elif not first and snapshot.phase is Phase.FOLLOWING:
            self._announce_outcomes(events)
        going = next((each for each in state.incidents if each.open and each.severity != "low"), None)
        if going and state.following and state.incident and not state.incident.open:  # the present comes first
            state.incident_id, self._visited = going.id, None

    def _announce_outcomes(self, events: list[Event]) -> None:
        """Says what has become of an incident that was announced."""
        for event in events:
            if event.change == "withdrawn" and self._has_marked:  # the user did that, and has been told
                self._has_marked = False
            elif event.outcome and event.peak != "low" and event.change != "merged":
                style = self.viewer.palette.good if event.change == "recovered" else self.viewer.palette.muted
                self._announce(f"Incident {event.outcome} · {gist(event.incident)}", style)

    def visit(self, incident: Incident) -> None:
        self.state.incident_id = self._visited = incident.id
        self._go(incident.record, incident.line)

    def revisit(self) -> None:
        self.visit(self._chosen())

    def toggle_expected(self, record: int | None = None) -> None:
        self.require_loaded_log()
        self.toggle_expected_template(self.state.log.record(self.record if record is None else record).template)

    def toggle_expected_template(self, template: str) -> None:
        undo = template in self.state.snapshot.expected
        self._has_marked = True
        self.viewer.set_expected(template, expected=not undo)
        outcome = "No longer expected" if undo else "Expected in this project from now on (x undoes that)"
        self.viewer.say(f"{outcome}: {template}")

    def _chosen(self) -> Incident:
        if self.state.incident is None:
            raise LogscopeError("There are no incidents." if self._report else "Still looking for incidents.")
        return self.state.incident

    def _step_finding(self, direction: int) -> None:
        """Goes to the next or previous of the lines that the panel lists, in log order."""
        here, incident = self.record, self._chosen()
        by_record: dict[int, tuple[int | None, Row]] = {}
        for row in self.listed or account_rows(incident):
            if (place := _place_of(row, incident)) and place[0] in self.state.log.ids:
                by_record.setdefault(place[0], (place[1], row))
        records = sorted(by_record)
        ahead = [record for record in records[::direction] if (record - here) * direction > 0]
        if not ahead:
            raise LogscopeError(f"This incident has no {'later' if direction > 0 else 'earlier'} finding.")
        line, row = by_record[ahead[0]]
        self._go(ahead[0], line)
        self.viewer.say(f"{records.index(ahead[0]) + 1} of {len(records)}: {row.label}")

    def _go(self, record: int, line: int | None) -> None:
        first_line = int(self.state.log.columns(np.array([record])).line[0])
        self._navigation.go(record, max(line - first_line, 0) if line else 0)

    def _step(self, direction: int) -> None:
        """The first press goes to the incident that the panel shows, if that has not been visited."""
        chosen, incidents = self._chosen(), self.state.incidents
        index = incidents.index(chosen) + direction * (chosen.id == self._visited)
        self.visit(incidents[index % len(incidents)])


def _place_of(row: Row, incident: Incident) -> tuple[int, int | None] | None:
    """The record and the line that a row is about. A reason ends with its finding's own words."""
    if row.at:
        return None if row.label == "ignored" else (row.at.record, row.at.line)
    told = (each for each in incident.findings if row.label == "why" and each.reason.rpartition(": ")[2] in row.text)
    return next(((each.record, each.line) for each in told), None)
