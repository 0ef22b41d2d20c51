"""Ties a decision to an incident. Its id, rank and first line all change as a log grows; its findings stay."""

from collections.abc import Sequence
from typing import Any

from logscope.analysis.findings import Finding, Incident
from logscope.errors import LogscopeError
from logscope.store.log import Log
from logscope.store.marks.decisions import Decision, Kind


def decide(log: Log, kind: Kind, incident: Incident, **particulars: Any) -> Decision:
    finding = telling_finding(log, incident)
    return Decision(kind, finding.record, _label(finding), **particulars)


def telling_finding(log: Log, incident: Incident) -> Finding:
    """The strongest within its extent, and the earliest of equals."""
    held = [each for each in incident.findings if each.record in log.ids]
    if not held:
        raise LogscopeError("This incident's records have aged out of the log.")
    return max(held, key=lambda each: (holds(incident, each.record), each.score, -each.record))


def holds(incident: Incident, record: int) -> bool:
    return incident.first_record <= record <= incident.last_record


def has_finding_of(incident: Incident, decision: Decision) -> bool:
    return any((each.record, _label(each)) == (decision.record, decision.finding) for each in incident.findings)


def subject_of(decision: Decision, incidents: Sequence[Incident]) -> Incident | None:
    exact = (each for each in incidents if has_finding_of(each, decision))
    return next(exact, None) or incident_at(decision.record, incidents)


def incident_at(record: int, incidents: Sequence[Incident]) -> Incident | None:
    """The first that has a finding on the record, or else the first that spans it."""
    flagging = (each for each in incidents if any(finding.record == record for finding in each.findings))
    return next(flagging, None) or next((each for each in incidents if holds(each, record)), None)


def _label(finding: Finding) -> str:
    return f"{finding.detector}:{finding.line or ''}"
