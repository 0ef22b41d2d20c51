import json
from pathlib import Path

import jsonschema
import pytest

from logscope.analysis.account import Account, Impact
from logscope.api import Finding, Report
from logscope.reports.incidents.tail_events import Event, EventTracker, event_data
from logscope.reports.incidents.tail_text import event_text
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


@pytest.fixture
def changes():
    tracker = EventTracker()
    return lambda now, *incidents: [(event.change, event.alert) for event in tracker.changes(Report(9, incidents), now)]


def test_an_incident_alerts_once_for_each_severity_that_it_reaches(changes, incident):
    assert changes(0, incident()) == [("new", False)]
    assert changes(1, incident(severity="medium")) == [("raised", True)]
    assert changes(2, incident(severity="high")) == [("raised", True)]
    assert changes(3, incident(severity="high", line=5)) == [("revised", False)]
    assert changes(4, incident(severity="high", line=5, open=False, recovered=True)) == [("recovered", False)]


def test_a_wavering_score_is_silent_and_a_lasting_drop_is_told(changes, incident):
    changes(0, incident(severity="high"))

    assert not any(changes(now, incident(severity=("high", "medium")[now % 2])) for now in range(1, 30))
    assert changes(40, incident(severity="medium")) == [("lowered", False)]
    assert changes(41, incident(severity="high")) == [("raised", False)]
    assert changes(42, incident(severity="medium")) == changes(60, incident(severity="medium")) == []
    assert changes(90, incident(severity="medium")) == [("lowered", False)]


def test_an_incident_that_closed_in_silence_recovers_when_the_log_goes_on(changes, incident):
    changes(0, incident(severity="high"))

    assert changes(31, incident(severity="high", open=False)) == [("silent", False)]
    assert changes(60, incident(severity="high", open=False, recovered=True)) == [("recovered", False)]
    assert changes(61, incident(severity="high", open=False, recovered=True)) == []


def test_a_wavering_line_is_told_ever_more_seldom(changes, incident):
    told = [now for now in range(120) if changes(now, incident(severity="high", line=now + 1))]

    assert told == [0, 1, 2, 3, 13, 33, 63, 103]


@pytest.mark.parametrize("is_open", [True, False])
def test_an_alert_that_is_taken_back_says_so_and_is_no_longer_high(incident, is_open):
    tracker = EventTracker()
    list(tracker.changes(Report(9, (incident(severity="high", open=is_open),)), 0))

    [event] = tracker.changes(Report(9, ()), 1)

    assert (event.kind, event.change, event.incident.severity) == ("close", "withdrawn", "low")
    assert "#1  withdrawn" in event_text(event, make_log(["ERROR failed"]), mask=True, width=80)


def test_an_incident_that_another_takes_in_is_not_withdrawn(incident):
    tracker = EventTracker()
    list(tracker.changes(Report(9, (incident(severity="high"),)), 0))

    opened, merged = tracker.changes(Report(9, (incident(id=2, findings=(Finding(0, 0.9, "why"),)),)), 1)

    assert (opened.kind, merged.change, merged.into) == ("open", "merged", 2)


def test_an_event_follows_the_published_schema(incident):
    data = event_data(Event("open", incident()), mask=True, backlog=False)

    jsonschema.validate(json.loads(json.dumps(data)), {"$ref": "#/$defs/event", "$defs": SCHEMA["$defs"]})
