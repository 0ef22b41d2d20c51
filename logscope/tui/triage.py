"""Going from incident to incident, hearing of new ones, and setting aside what is expected."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from logscope.analysis.findings import Incident, Report
from logscope.analysis.investigation import Investigation
from logscope.errors import LogscopeError
from logscope.tui.engine import Phase
from logscope.tui.part import Part

if TYPE_CHECKING:
    from logscope.tui.log_page import LogPage


class Triage(Part):
    def __init__(self, page: "LogPage") -> None:
        super().__init__(page)
        self._report: Report | None = None
        self._announced: set[tuple[int, str]] = set()
        self._visited: int | None = None
        self._landed = False
        self.next, self.previous = partial(self._step, 1), partial(self._step, -1)
        self.next_finding, self.previous_finding = partial(self._step_finding, 1), partial(self._step_finding, -1)

    def keep_up(self) -> None:
        desk, snapshot = self.desk, self.desk.snapshot
        if snapshot.report is self._report or (not desk.active_filters and len(desk.listing) < len(snapshot.ids)):
            return
        first, self._report = self._report is None, snapshot.report
        self.page.showing.refold(reconsider=False)
        fresh = [
            each
            for each in desk.incidents
            if each.severity != "low" and (each.id, each.severity) not in self._announced
        ]
        self._announced.update((each.id, severity) for each in fresh for severity in (each.severity, "medium"))
        if snapshot.phase is Phase.DONE and not self.viewer.tail and not self._landed:
            self._landed = True
            if desk.incidents and not desk.moved and not desk.filters:
                self.visit(desk.incidents[0])
            elif desk.following and not desk.moved:
                desk.following = False
                self.pane.viewport.to_start()
            elif fresh:
                self.page.say(f"Press ] for the top incident: {fresh[0].title}")
        elif fresh and not first and snapshot.phase is Phase.FOLLOWING:
            if desk.following:
                desk.incident_id, self._visited = fresh[0].id, None
            style = self.page.palette.severity[fresh[0].severity]
            self.page.say(f"New {fresh[0].severity} incident: {fresh[0].title}", style)

    def visit(self, incident: Incident) -> None:
        self.desk.incident_id = self._visited = incident.id
        self._go(incident.record, incident.line)

    def revisit(self) -> None:
        self.visit(self._chosen())

    def toggle_expected(self, record: int | None = None) -> None:
        self.need_real_log()
        self.expect(self.desk.log.record(self.record if record is None else record).template)

    def is_expected(self, template: str) -> bool:
        investigation = self.viewer.engine.investigation
        return investigation is not None and template in investigation.expected

    def expect(self, template: str) -> None:
        undo = self.is_expected(template)

        def change(investigation: Investigation) -> None:
            (investigation.expected.remove if undo else investigation.expected.add)(template)

        self.viewer.engine.reconsider(change)
        outcome = "No longer expected" if undo else "Expected in this project from now on (x undoes that)"
        self.viewer.page.say(f"{outcome}: {template}")

    def _chosen(self) -> Incident:
        if self.desk.incident is None:
            raise LogscopeError("There are no incidents." if self._report else "Still looking for incidents.")
        return self.desk.incident

    def _step_finding(self, direction: int) -> None:
        """Walks through the incident as it unfolded, from the cause to each symptom."""
        here = self.record
        by_record = {each.record: each for each in sorted(self._chosen().findings, key=lambda each: each.score)}
        records = sorted(by_record)
        ahead = [record for record in records[::direction] if (record - here) * direction > 0]
        if not ahead:
            raise LogscopeError(f"This incident has no {'later' if direction > 0 else 'earlier'} finding.")
        finding = by_record[ahead[0]]
        self._go(finding.record, finding.line)
        self.page.say(f"{records.index(finding.record) + 1} of {len(records)}, {finding.detector}: {finding.reason}")

    def _go(self, record: int, line: int | None) -> None:
        first_line = int(self.desk.log.columns(np.array([record])).line[0])
        self.page.moving.go(record, max(line - first_line, 0) if line else 0)

    def _step(self, direction: int) -> None:
        """The first press goes to the incident that the panel shows, if that has not been visited."""
        chosen, incidents = self._chosen(), self.desk.incidents
        index = incidents.index(chosen) + direction * (chosen.id == self._visited)
        self.visit(incidents[index % len(incidents)])
