"""Turns a tail's successive reports into events: an incident opens, is updated, and closes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from logscope.analysis.findings import Finding, Incident, Report, Severity
from logscope.analysis.ranking.parameters import MEDIUM_SCORE
from logscope.reports.incidents.json import JSON_VERSION, incident_data
from logscope.reports.sanitize import shareable_incident
from logscope.store.log import Log

GROWTH_SECONDS = 10.0  # an incident that only grows is announced no more often than this
SETTLE_SECONDS = 10.0  # a score may waver about a threshold, so a lower severity is told only once it has lasted
_SETTLE_FACTOR = 4  # and each further drop must last this many times as long
_PROMPT_REVISIONS = 3  # the first lines of a failure change its story quickly; later changes wait ever longer
_LONGEST_WAIT_SECONDS = 60.0
_RETRACTION_SECONDS = 600.0  # an older incident that leaves the report has made room for others, and was not wrong

Kind = Literal["open", "update", "close"]
Change = Literal[
    "new", "resumed", "raised", "lowered", "revised", "impact", "joined", "grew",
    "recovered", "silent", "ended", "merged", "withdrawn",
]  # fmt: skip


@dataclass(frozen=True)
class Event:
    kind: Kind
    incident: Incident
    change: Change = "new"
    alert: bool = False
    """It is medium or high and has not been as severe since it opened, or it is high and has a new likely suspect."""
    joined: Finding | None = None
    """A strong finding of a kind that the incident did not have."""
    into: int | None = None
    """The id of the incident that it was merged into."""
    peak: Severity = "low"
    """The worst severity that has been told of it."""

    @property
    def outcome(self) -> str:
        """The words for a change that takes an incident back or ends it. Empty for any other."""
        return {
            "lowered": f"lowered to {self.incident.severity}",
            "withdrawn": "withdrawn: not a failure after all",
            "merged": f"is part of #{self.into}",
            "recovered": "recovered: the errors have stopped",
            "silent": "closed: the errors have stopped, but so has the log",
        }.get(self.change, "")


@dataclass
class _Told:
    incident: Incident
    """As it was last announced."""
    at: float
    change: Change = "new"
    peak: Severity = "low"
    closed: bool = False
    had_impact: bool = False
    revisions: int = 0
    drops: int = 0
    lower_since: float | None = None
    blamed: set[str] = field(default_factory=set)
    """The likely suspects that it has had while high."""

    def event(self, kind: Kind, incident: Incident, change: Change, now: float, **details: Any) -> Event:
        blamed = {each.name for each in incident.suspects[:1] if each.is_likely and incident.severity == "high"}
        # A second failure may join the incident of the first. Whoever was told of one service must hear of the other.
        is_another = kind != "close" and bool(self.blamed) and not blamed <= self.blamed
        alert = _is_worse(incident.severity, self.peak) or is_another
        self.blamed |= blamed
        self.incident, self.at, self.closed, self.lower_since = incident, now, kind == "close", None
        self.change, self.peak = change, incident.severity if alert else self.peak
        self.had_impact |= _has_impact(incident)
        self.revisions += change in ("revised", "joined")
        self.drops += change == "lowered"
        return Event(kind, incident, change, alert, peak=self.peak, **details)


class EventTracker:
    def __init__(self) -> None:
        self._told: dict[int, _Told] = {}

    def changes(self, report: Report, now: float, final: bool = False) -> Iterator[Event]:
        """Every `open` is followed by a `close`: when it ends, leaves the report, or the input is `final`."""
        current = {incident.id for incident in report.incidents}
        gone = [self._told.pop(key) for key in list(self._told) if key not in current]
        for incident in sorted(report.incidents, key=lambda incident: incident.record):
            told, is_over = self._told.get(incident.id), final or not incident.open
            if told is None or (told.closed and (not is_over or _is_worse(incident.severity, told.incident.severity))):
                change: Change = "new" if told is None else "raised" if is_over else "resumed"
                told = self._told[incident.id] = _Told(incident, now)
                yield told.event("open", incident, change, now)
            elif told.closed:
                if _is_worse(told.incident.severity, incident.severity) and now - told.at < _RETRACTION_SECONDS:
                    yield told.event("close", incident, "lowered", now)
                elif told.change == "silent" and incident.recovered:
                    yield told.event("close", incident, "recovered", now)
                continue
            elif event := _update(told, incident, now, is_over):
                yield event
            if is_over:
                yield told.event("close", incident, _ending(incident, final), now)
        for told in gone:
            yield from _farewell(told, report, now)


def _update(told: _Told, incident: Incident, now: float, is_over: bool) -> Event | None:
    before, waited = told.incident, now - told.at
    if _is_worse(incident.severity, before.severity):
        return told.event("update", incident, "raised", now)
    if _is_worse(before.severity, incident.severity):
        told.lower_since = now if told.lower_since is None else told.lower_since
        has_settled = is_over or now - told.lower_since >= SETTLE_SECONDS * _SETTLE_FACTOR**told.drops
        return told.event("update", incident, "lowered", now) if has_settled else None
    told.lower_since = None
    is_revised, joined = _story(incident) != _story(before), _joined(before, incident)
    if is_revised or joined:
        excess = told.revisions - _PROMPT_REVISIONS
        if not is_over and excess >= 0 and waited < min(GROWTH_SECONDS * (excess + 1), _LONGEST_WAIT_SECONDS):
            return None
        if is_revised:
            return told.event("update", incident, "revised", now)
    if _has_impact(incident) and not told.had_impact:
        return told.event("update", incident, "impact", now)
    if joined:
        return told.event("update", incident, "joined", now, joined=joined)
    if not is_over and waited >= GROWTH_SECONDS and _extent(incident) != _extent(before):
        return told.event("update", incident, "grew", now)
    return None


def _ending(incident: Incident, final: bool) -> Change:
    if incident.severity == "low":
        return "ended"
    return "recovered" if incident.recovered else "ended" if final else "silent"


def _farewell(told: _Told, report: Report, now: float) -> Iterator[Event]:
    """For an incident that has left the report. If it had alerted, that is taken back even after it has closed."""
    record = told.incident.record
    heirs = (each for each in report.incidents if any(finding.record == record for finding in each.findings))
    if heir := next(heirs, None):
        if not told.closed:
            yield told.event("close", told.incident, "merged", now, into=heir.id)
    elif not told.closed or (told.incident.severity != "low" and now - told.at < _RETRACTION_SECONDS):
        yield told.event("close", replace(told.incident, severity="low", score=0), "withdrawn", now)


def _is_worse(severity: Severity, other: Severity) -> bool:
    order = get_args(Severity)
    return order.index(severity) > order.index(other)


def _has_impact(incident: Incident) -> bool:
    return bool(incident.account and incident.account.impact)


def _joined(before: Incident, after: Incident) -> Finding | None:
    def strong(incident: Incident) -> dict[object, Finding]:
        findings = incident.findings
        return {(each.detector, each.key or each.title): each for each in findings if each.score >= MEDIUM_SCORE}

    known = strong(before)
    fresh = [finding for kind, finding in strong(after).items() if kind not in known]
    return max(fresh, key=lambda finding: finding.score, default=None)


def _story(incident: Incident) -> object:
    """A low incident's suspects are only guesses, and change with each line."""
    suspects = [(each.name, each.is_likely) for each in incident.suspects[:1] if incident.severity != "low"]
    return incident.source, incident.line, suspects


def _extent(incident: Incident) -> object:
    return incident.last_record, incident.title, incident.reasons


def event_data(
    event: Event, mask: bool, backlog: bool, log: Log | None = None, *, learning: bool = False
) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "event": event.kind,
        "change": event.change,
        "alert": event.alert,
        "merged_into": event.into,
        "backlog": backlog,
        "learning": learning,
        **incident_data(shareable_incident(event.incident, mask, log)),
    }
