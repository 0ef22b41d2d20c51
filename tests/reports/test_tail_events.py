import json
from pathlib import Path

import jsonschema
import pytest

from logscope.analysis.account import Account, Impact
from logscope.api import Finding, Report
from logscope.reports.incidents.tail_events import Event, EventTracker, event_data
from logscope.testing import Clock, make_log

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


@pytest.fixture
def incident(incident_at):
    log = make_log(Clock().lines("ERROR failed", times=9))
    return lambda **changes: incident_at(log, 0, **{"open": True, "severity": "low", "score": 0.3} | changes)


@pytest.fixture
def events():
    tracker = EventTracker()
    return lambda now, *incidents, final=False: [
        event.kind for event in tracker.changes(Report(9, incidents), now, final)
    ]


def test_an_incident_opens_worsens_and_closes_once_each(events, incident):
    assert events(0, incident()) == ["open"]
    assert events(1, incident()) == []
    assert events(2, incident(severity="high")) == ["update"]
    assert events(3, incident(severity="high", open=False)) == ["close"]
    assert events(4, incident(severity="high", open=False), final=True) == []


def test_mere_growth_is_told_at_intervals(events, incident):
    events(0, incident())

    assert events(1, incident(last_record=3)) == []
    assert events(11, incident(last_record=4)) == ["update"]
    assert events(99, incident(last_record=4)) == []


def test_a_strong_finding_of_a_new_kind_is_told_at_once(events, incident):
    first, again, other = (Finding(n, 0.9, "why", title=title) for n, title in enumerate(["disk", "disk", "fan"]))
    events(0, incident(findings=(first,)))

    assert events(1, incident(findings=(first, again))) == []
    assert events(2, incident(findings=(first, again, other))) == ["update"]


def test_the_first_impact_is_told_at_once_and_only_once(events, incident):
    failed = Impact("all failed", 0, "web.log", 1, None, kind="failed", route="GET /", requests=9)
    harmless, harmful = (incident(account=Account("db went down", impact=impact)) for impact in ((), (failed,)))
    events(0, harmless)

    assert [events(now, each) for now, each in enumerate([harmful, harmless, harmful], 1)] == [["update"], [], []]


def test_an_incident_that_is_merged_away_or_cut_off_is_closed(events, incident):
    events(0, incident(), incident(id=2))

    assert events(1, incident()) == ["close"]
    assert events(2, incident(), final=True) == ["close"]


def test_a_closed_incident_opens_again_if_it_resumes_or_worsens(events, incident):
    assert events(0, incident(open=False)) == ["open", "close"]
    assert events(1, incident(open=False, severity="high", score=0.9)) == ["open", "close"]
    assert events(2, incident()) == ["open"]


def test_an_event_follows_the_published_schema(incident):
    data = event_data(Event("open", incident()), mask=True, backlog=False)

    jsonschema.validate(json.loads(json.dumps(data)), {"$ref": "#/$defs/event", "$defs": SCHEMA["$defs"]})
