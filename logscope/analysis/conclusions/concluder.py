"""Applies the user's decisions to each report of one log."""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_

from logscope.analysis.conclusions.causes import with_cause, with_suspect, with_title
from logscope.analysis.conclusions.dismissals import is_same_run, still_covers
from logscope.analysis.conclusions.identity import incident_at, subject_of
from logscope.analysis.conclusions.reshaping import can_split, merge, own_incident, split
from logscope.analysis.conclusions.reteller import Reteller
from logscope.analysis.findings import Incident, Report
from logscope.store.log import Log
from logscope.store.marks.decisions import Decision

_FIRST_OWN_ID = 1_000_001  # far above any that a tail gives out


class Concluder:
    def __init__(self, log: Log) -> None:
        self._log, self._reteller = log, Reteller(log)
        self._ids: dict[Decision, int] = {}
        self._inputs: tuple[object, ...] = ()
        self._outcome: tuple[tuple[Incident, ...], tuple[Incident, ...]] = (), ()

    def applied(self, report: Report, decisions: Sequence[Decision]) -> Report:
        """The incidents that the user has explained come first, and the dismissed ones are set apart."""
        held = self._log.ids
        decisions = [each for each in decisions if each.record in held and (each.target or held.start) in held]
        if not decisions:
            return report
        inputs = (*report.incidents, *decisions)
        if len(inputs) != len(self._inputs) or not all(map(is_, inputs, self._inputs)):
            self._inputs, self._outcome = inputs, self._conclude(list(report.incidents), decisions)
        return replace(report, incidents=self._outcome[0], dismissed=self._outcome[1])

    def _conclude(
        self, incidents: list[Incident], decisions: Sequence[Decision]
    ) -> tuple[tuple[Incident, ...], tuple[Incident, ...]]:
        for decision in decisions:  # first, so that the user's own incidents can be merged too
            if decision.kind == "cause" and not decision.finding:
                self._subject(incidents, decision)
        for decision in decisions:
            self._reshape(incidents, decision)
        for decision in decisions:
            if decision.kind not in ("split", "merge"):
                self._attach(incidents, decision)
        told = sorted(map(self._told, incidents), key=lambda each: not each.is_concluded)
        dismissed = {each.id for each in told if self._is_dismissed(each)}
        kept = [each for each in told if each.id not in dismissed]
        return (
            tuple(replace(each, rank=rank) for rank, each in enumerate(kept, 1)),
            tuple(replace(each, rank=0) for each in told if each.id in dismissed),
        )

    def _reshape(self, incidents: list[Incident], decision: Decision) -> None:
        """One that no longer changes anything stays on its incident, where it can be undone."""
        if decision.kind not in ("split", "merge") or decision.target is None:
            return
        if (subject := subject_of(decision, incidents)) is None or subject.record not in self._log.ids:
            return
        place, parts = _place(subject, incidents), [subject]
        if decision.kind == "split" and can_split(subject, decision.target) and decision.target - 1 in self._log.ids:
            parts = list(split(self._reteller, subject, decision.target, self._id_for(decision)))
        elif decision.kind == "merge":
            other = incident_at(decision.target, [each for each in incidents if each is not subject])
            if other and other.record in self._log.ids:
                parts = [merge(self._reteller, subject, other)]
                place, later = sorted((place, _place(other, incidents)))
                del incidents[later]
        incidents[place : place + 1] = [replace(each, decisions=(*each.decisions, decision)) for each in parts]

    def _subject(self, incidents: list[Incident], decision: Decision) -> Incident:
        """What the user has said about an incident is kept even if no detector finds that incident."""
        if (subject := subject_of(decision, incidents)) is None:
            incidents.append(subject := own_incident(self._reteller, decision.record, self._id_for(decision)))
        return subject

    def _attach(self, incidents: list[Incident], decision: Decision) -> None:
        if decision.kind == "dismissal" and not (subject_of(decision, incidents) and is_same_run(self._log, decision)):
            return
        subject = self._subject(incidents, decision)
        decisions = sorted((*subject.decisions, decision), key=lambda each: each.made)
        incidents[_place(subject, incidents)] = replace(subject, decisions=tuple(decisions))

    def _told(self, incident: Incident) -> Incident:
        """Of several decisions of one kind, as after a merge or from two viewers, the latest counts."""
        latest = {each.kind: each for each in incident.decisions}
        if (cause := latest.get("cause")) and cause.target is not None:
            incident = with_cause(self._reteller, incident, cause.target, cause.line)
        if suspect := latest.get("suspect"):
            incident = with_suspect(self._reteller, incident, suspect.text)
        if title := latest.get("title"):
            incident = with_title(incident, title.text)
        return incident

    def _is_dismissed(self, incident: Incident) -> bool:
        return any(each.kind == "dismissal" and still_covers(self._log, each, incident) for each in incident.decisions)

    def _id_for(self, decision: Decision) -> int:
        return self._ids.setdefault(decision, _FIRST_OWN_ID + len(self._ids))


def _place(incident: Incident, incidents: Sequence[Incident]) -> int:
    """Not `index`, which would compare every finding."""
    return next(place for place, each in enumerate(incidents) if each is incident)
