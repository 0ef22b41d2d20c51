"""Turns a tail's successive reports into events: an incident opens, is updated, and closes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from click import style

from logscope.analysis.findings import Finding, Incident, Report
from logscope.analysis.telling.real_words import account_of_finding
from logscope.reports.incidents.content import describe
from logscope.reports.incidents.json import JSON_VERSION, incident_data
from logscope.reports.incidents.text import clip, draw_rows, incident_block, wrap
from logscope.reports.sanitize import shareable_incident
from logscope.store.log import Log

GROWTH_SECONDS = 10.0  # an incident that only grows is announced no more often than this


@dataclass(frozen=True)
class Event:
    kind: Literal["open", "update", "close"]
    incident: Incident
    notable: bool = True
    """False when the incident's severity, line and first suspect are as they were."""
    joined: Finding | None = None
    """A strong finding of a kind that the incident did not have."""
    impact: bool = False
    """Requests have begun to suffer."""


@dataclass(frozen=True)
class _Announced:
    incident: Incident
    at: float
    closed: bool
    had_impact: bool


class EventTracker:
    def __init__(self) -> None:
        self._announced: dict[int, _Announced] = {}

    def changes(self, report: Report, now: float, final: bool = False) -> Iterator[Event]:
        """Every `open` is followed by one `close`: when it ends, joins another incident, or the input is `final`."""
        current = {incident.id for incident in report.incidents}
        for key in [key for key in self._announced if key not in current]:
            if not (gone := self._announced.pop(key)).closed:
                yield Event("close", gone.incident)
        for incident in sorted(report.incidents, key=lambda incident: incident.record):
            announced, closed = self._announced.get(incident.id), final or not incident.open
            if announced is None or (
                announced.closed and (not closed or _became_more_severe(announced.incident, incident))
            ):
                yield Event("open", incident)
            elif announced.closed:
                continue
            elif _headline(incident) != _headline(announced.incident):
                yield Event("update", incident)
            elif _has_impact(incident) and not announced.had_impact:
                yield Event("update", incident, notable=False, impact=True)
            elif joined := _joined(announced.incident, incident):
                yield Event("update", incident, notable=False, joined=joined)
            elif not closed:
                if now - announced.at < GROWTH_SECONDS or _extent(incident) == _extent(announced.incident):
                    continue
                yield Event("update", incident, notable=False)
            if closed:
                yield Event("close", incident)
            had_impact = _has_impact(incident) or bool(announced and not announced.closed and announced.had_impact)
            self._announced[incident.id] = _Announced(incident, now, closed, had_impact)


def _has_impact(incident: Incident) -> bool:
    return bool(incident.account and incident.account.impact)


def _became_more_severe(before: Incident, after: Incident) -> bool:
    return after.severity != before.severity and after.score > before.score


def _joined(before: Incident, after: Incident) -> Finding | None:
    def strong(incident: Incident) -> dict[object, Finding]:
        return {(each.detector, each.key or each.title): each for each in incident.findings if each.score >= 0.5}

    known = strong(before)
    fresh = [finding for kind, finding in strong(after).items() if kind not in known]
    return max(fresh, key=lambda finding: finding.score, default=None)


def _headline(incident: Incident) -> object:
    return (
        incident.severity,
        incident.source,
        incident.line,
        [(each.name, each.is_likely) for each in incident.suspects[:1]],
    )


def _extent(incident: Incident) -> object:
    return incident.last_record, incident.title, incident.reasons


def event_data(event: Event, mask: bool, backlog: bool, log: Log | None = None) -> dict[str, Any]:
    incident = incident_data(shareable_incident(event.incident, mask, log))
    return {"version": JSON_VERSION, "event": event.kind, "backlog": backlog, **incident}


def event_text(event: Event, log: Log, mask: bool, width: int, verbose: bool = False) -> str:
    label = f"#{event.incident.id}"
    if event.joined:
        alone = replace(event.incident, account=account_of_finding(log, event.joined))
        text = shareable_incident(alone, mask, log).headline
        return "\n    ".join(wrap(f"{label:<3} also  {text}", width - 4, 3)) + "\n\n"
    if not (event.notable or event.impact):
        return ""
    entry = describe(log, replace(event.incident, open=False), mask)
    impact = draw_rows([row for row in entry.rows if row.label == "impact"], width, None)
    if event.kind == "close":
        lines = [style(clip(" · ".join([f"{label:<3} closed", *entry.facts]), width), dim=True), *impact]
    elif event.impact:
        lines = ["\n    ".join(wrap(f"{label} now  {entry.incident.headline}", width - 4, 3)), *impact]
    else:
        lines = incident_block(entry, label if event.kind == "open" else f"{label} now", width, verbose=verbose)
    return "\n".join(lines) + "\n\n"
