"""What a tail of several services says, and when."""

from contextlib import closing

import pytest

from logscope.config import Settings
from logscope.pipeline import investigate, open_log
from logscope.reports.incidents.tail_events import EventTracker
from logscope.testing import Clock

WORK = {"edge": "INFO routed request {n}", "api": "INFO order {n} accepted", "db": "INFO page {n} written"}
TRACE = "Traceback (most recent call last):\n  File \"app.py\", line 3, in <module>\n    main()\nKeyError: 'user'"


class Stack:
    """The followed logs of three services, on a clock that the test moves."""

    def __init__(self, folder, loader):
        self.folder, self.loader, self.clock, self.tracker = folder, loader, Clock(), EventTracker()
        self.investigation = investigate(loader.log, Settings(timezone="UTC"), lambda: self.clock.now.timestamp())
        self.events, self.requests = [], 0

    def write(self, service, text, stamped=True):
        with (self.folder / f"{service}.log").open("a") as file:
            print(*self.clock.lines(text, every=0.01) if stamped else [text], file=file)

    def run(self, seconds, **instead):
        """Each service logs once a second: its work, or the text given for it, or nothing if that is None."""
        for _ in range(seconds):
            self.requests += 1
            for service, text in (WORK | instead).items():
                if text:
                    self.write(service, text.format(n=self.requests))
            self.clock.advance(1)
        return self.look()

    def look(self):
        """The new events."""
        self.loader.load()
        self.report = self.investigation.update(following=True)
        events = list(self.tracker.changes(self.report, self.clock.now.timestamp()))
        self.events += events
        return events

    @property
    def alerts(self):
        return [each.incident for each in self.events if each.alert]


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.setattr("logscope.isolation.BUDGET_SECONDS", 600)  # on a busy machine no detector is late
    monkeypatch.setattr("logscope.store.loading.merge_queue._PATIENCE_SECONDS", -1)  # nor is any trace's end awaited
    for service in WORK:
        (tmp_path / f"{service}.log").touch()
    with closing(open_log([tmp_path], Settings(timezone="UTC"), follow=True)) as loader:
        yield Stack(tmp_path, loader)


def test_a_tail_learns_for_a_minute_and_a_scan_never_does(stack):
    stack.run(30)
    assert stack.report.learning
    stack.run(40)
    assert not stack.report.learning
    assert not investigate(stack.loader.log, Settings()).update().learning


def test_an_early_exception_that_the_process_survives_raises_no_alert(stack):
    stack.run(4)
    stack.write("api", f"ERROR could not render the basket\n{TRACE}")
    stack.look()
    stack.run(3, api=None)
    stack.run(20)
    assert stack.alerts == []


def test_an_early_exception_alerts_if_the_process_stays_silent(stack):
    stack.run(2)
    stack.write("api", f"ERROR could not render the basket\n{TRACE}")
    stack.look()
    stack.clock.advance(11)
    stack.look()
    assert [(each.severity, each.suspects[0].name) for each in stack.alerts] == [("high", "api")]


@pytest.mark.parametrize("last_words", ["FATAL failed to start: address already in use", TRACE])
def test_a_death_is_reported_at_once_while_learning(stack, last_words):
    stack.run(4)
    if last_words == TRACE:
        stack.write("worker", last_words, stamped=False)
    else:
        stack.write("worker", last_words)
    stack.look()
    assert stack.report.learning
    assert [(each.severity, each.suspects[0].name) for each in stack.alerts] == [("high", "worker")]


def test_a_dead_service_has_recovered_only_once_it_is_back(stack):
    stack.run(90)
    stack.write("db", "FATAL fatal error: out of memory")
    stack.look()
    assert "close" not in [each.kind for each in stack.run(45, db=None)]
    stack.write("db", "INFO ready to accept connections")
    assert "recovered" in [each.change for each in stack.run(5) + stack.run(40)]


def test_an_orderly_restart_raises_no_alert(stack):
    stack.run(90)
    stack.write("api", "INFO shutting down")
    stack.write("edge", "CRITICAL backend api has no server available: connection refused")
    stack.look()
    stack.run(8, api=None)
    stack.write("api", "INFO listening on port 8000")
    stack.run(5)
    stack.run(60)
    assert stack.alerts == []


def test_a_restart_that_never_ends_alerts(stack):
    stack.run(90)
    stack.write("api", "INFO shutting down")
    stack.write("edge", "CRITICAL backend api has no server available: connection refused")
    stack.look()
    stack.run(35, api=None)
    assert stack.alerts[-1].suspects[0].name == "api"


def test_a_front_door_that_stays_shut_is_high_though_nothing_logs_an_error(stack):
    stack.run(90)
    stack.write("edge", "INFO shutting down")
    stack.look()
    stack.run(15, edge=None, api=None, db=None)
    assert "high" not in [each.severity for each in stack.alerts]
    stack.run(6, edge=None, api=None, db=None)
    assert (stack.alerts[-1].severity, stack.alerts[-1].suspects[0].name) == ("high", "edge")


def test_a_system_that_is_shut_down_whole_is_no_standstill(stack):
    stack.run(90)
    for service in WORK:
        stack.write(service, "INFO shutting down")
    stack.look()
    stack.run(25, edge=None, api=None, db=None)
    assert not any("traffic stopped" in each.title for each in stack.report.incidents)


def test_an_outage_after_noise_is_a_new_incident_that_alerts_and_recovers(stack):
    for _ in range(6):
        stack.write("api", "ERROR card declined")
        stack.run(15)
    stack.write("api", "CRITICAL payment failed")
    noise = stack.look()[-1]
    stack.run(20)
    for _ in range(10):
        stack.run(2, api="ERROR cannot reach db: connection refused", db=None)
    stack.run(60)
    outage = [each for each in stack.events if each.incident.id == stack.alerts[0].id]
    assert noise.incident.severity == "low" and noise.incident.id != stack.alerts[0].id
    assert {each.id for each in stack.alerts} == {stack.alerts[0].id}
    assert stack.alerts[-1].severity == "high"
    assert (outage[0].kind, outage[-1].change, outage[-1].incident.recovered) == ("open", "recovered", True)
    assert len(outage) <= 8


def routine(stack):
    """A minute and a half with an error that is always there."""
    for _ in range(6):
        stack.write("api", "ERROR card declined")
        stack.run(15)


def test_a_new_error_that_keeps_coming_becomes_high(stack):
    routine(stack)
    for number in range(8):
        assert number > 2 or "high" not in [each.severity for each in stack.alerts]
        stack.write("api", f"ERROR could not store receipt {number}: permission denied")
        stack.run(5)
    assert (stack.alerts[-1].severity, stack.alerts[-1].suspects[0].name) == ("high", "api")


@pytest.mark.parametrize(("slow", "is_high"), [("6000ms", True), ("400ms", False)])
def test_work_that_stalls_for_seconds_is_high(stack, slow, is_high):
    stack.run(200, db="INFO query {n} took 5ms")
    for _ in range(4):
        stack.run(3, db=f"INFO query {{n}} took {slow}")
    assert ("high" in [each.severity for each in stack.alerts]) == is_high


def test_a_crash_loop_alerts_once_while_learning_and_recovers_with_a_good_start(stack):
    stack.run(5)
    for turn in range(6):
        stack.write("api", "INFO starting api")
        stack.write("api", "FATAL config: missing key")
        stack.run(2, api=None)
        stack.run(3, api=None)
        assert [(each.severity, each.suspects[0].name) for each in stack.alerts] == [("high", "api")], turn
    stack.write("api", "INFO listening on port 8000")
    assert "recovered" in [each.change for each in stack.run(5) + stack.run(35)]


def test_trouble_that_comes_and_goes_stays_one_open_incident(stack):
    stack.run(90)
    for _ in range(5):
        stack.run(5, api="ERROR cannot reach db: connection refused")
        stack.run(20)
        stack.run(25)
    assert [each.change for each in stack.events if each.kind != "update"] == ["new", "recovered", "resumed"]
    assert "recovered" in [each.change for each in stack.run(70)]


def test_a_second_failure_that_joins_the_first_alerts_too(stack):
    stack.run(90)
    stack.run(9, api="ERROR cannot reach db: connection refused")
    stack.run(20)
    for _ in range(5):
        stack.run(3, edge="FATAL cannot write cache: no space left on device")
    assert [each.suspects[0].name for each in stack.alerts] == ["db", "edge"]


def test_recovery_is_not_claimed_until_the_log_goes_on(stack):
    stack.run(90)
    stack.run(9, api="ERROR cannot reach db: connection refused")
    outage = stack.alerts[0].id
    stack.run(2)
    stack.clock.advance(35)
    changes = [each.change for each in stack.look() + stack.run(20) + stack.run(40) if each.incident.id == outage]
    assert changes[-1] == "recovered" and changes.count("recovered") == 1
