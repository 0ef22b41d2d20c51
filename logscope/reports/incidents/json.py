"""The report as JSON. docs/report.schema.json describes it."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from logscope.analysis.account import Account, Routine, Statement
from logscope.analysis.findings import Incident
from logscope.reports.incidents.content import ReportContent

JSON_VERSION = 1


def render(content: ReportContent) -> str:
    report = {
        "version": JSON_VERSION,
        "records": content.report.records,
        "complete": content.report.complete,
        "sources": content.sources,
        "incidents": [incident_data(incident) for incident in content.report.incidents],
        "dismissed": [_dismissed_data(incident) for incident in content.report.dismissed],
        "ignored": _routine_data(content.report.routine),
        "omitted": content.omitted,
        "notes": [{"place": note.place, "text": note.text, "lines": note.lines} for note in content.notes],
        "notices": [notice.text for notice in content.report.notices],
    }
    return json.dumps(report, indent=2) + "\n"


def incident_data(incident: Incident) -> dict[str, Any]:
    return {
        "id": incident.id,
        "rank": incident.rank,
        "severity": incident.severity,
        "score": round(incident.score, 4),
        "title": incident.title,
        "source": incident.source,
        "line": incident.line,
        "first_line": incident.first_line,
        "last_line": incident.last_line,
        "start": _stamp(incident.start),
        "end": _stamp(incident.end),
        "suspects": [asdict(suspect) for suspect in incident.suspects],
        "reasons": [asdict(reason) for reason in incident.reasons],
        "evidence": list(incident.evidence),
        "context": incident.context,
        "recovered": incident.recovered,
        "account": incident.account and _account_data(incident.account),
        "by_user": list(incident.by_user),
    }


def _dismissed_data(incident: Incident) -> dict[str, Any]:
    data = incident_data(incident)
    kept = {key: data[key] for key in ("severity", "source", "line", "start", "end")}
    return {"headline": incident.headline, **kept, "reason": incident.dismissal_reason}


def _account_data(account: Account) -> dict[str, Any]:
    return {
        "headline": account.headline,
        "cause": account.cause and _statement_data(account.cause),
        "sign": account.sign and _statement_data(account.sign),
        "effects": [_statement_data(each) for each in account.effects],
        "impact": [_statement_data(each) for each in account.impact],
        "ignored": _routine_data(account.ignored),
    }


def _routine_data(routine: Routine | None) -> dict[str, Any] | None:
    return asdict(routine) | {"examples": [_statement_data(each) for each in routine.examples]} if routine else None


def _statement_data(statement: Statement) -> dict[str, Any]:
    data = asdict(statement) | {"time": _stamp(statement.time)}
    del data["record"]  # an id means nothing outside this run
    return data


def _stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z") if moment else None
