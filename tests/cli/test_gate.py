"""`--fail-on` passes only if everything ran, and the clock never decides what built-in code finds."""

from pathlib import Path

import pytest

import logscope
from logscope.plugin_host.registry import registry_of
from logscope.testing import Clock

DETECTOR = """
import itertools, os, time
from logscope.api import Finding, hookimpl

class Mine:
    name = "mine"
    {extra}

    def detect(self, view):
        {body}

@hookimpl
def logscope_detectors():
    return [Mine()]
"""
BROKEN_FORMAT = """
from logscope.api import hookimpl

class Mine:
    name = "mine"
    def recognises(self, lines): return 1 / 0
    def parse(self, lines, names=None): return None

@hookimpl
def logscope_formats():
    return [Mine()]
"""
SLOW = "budget_seconds = 0.05"


def detector(body="return []", extra=""):
    return DETECTOR.format(body=body, extra=extra)


@pytest.fixture(autouse=True)
def fresh_registry():
    registry_of.cache_clear()
    yield
    registry_of.cache_clear()


@pytest.fixture
def healthy(write):
    return write("ok.log", Clock().lines("INFO served request {n}", times=100))


@pytest.fixture
def no_time(monkeypatch):
    """A machine so busy that nothing finishes within any budget."""
    monkeypatch.setattr("logscope.plugin_host.registry.LOAD_BUDGET_SECONDS", 0)
    monkeypatch.setattr("logscope.isolation.BUDGET_SECONDS", 0)
    monkeypatch.setattr("logscope.isolation.BUDGET_SECONDS_PER_RECORD", 0)
    monkeypatch.setattr("logscope.models.inference.detector.ModelDetector.budget_seconds", 0)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(detector("time.sleep(3); return []", SLOW), id="overruns"),
        pytest.param(
            detector("time.sleep(3); return []", f"name = 'severity'; built_in = True; {SLOW}"), id="named so"
        ),
        pytest.param(detector("return 1 / 0"), id="crashes"),
        pytest.param(detector("return [Finding(5, 0.9, 'odd', start='noon')]"), id="bad finding"),
        pytest.param(detector("return itertools.repeat(Finding(5, 0.1, 'x', key=1))"), id="never ends"),
        pytest.param(detector(extra="default = property(lambda self: 1 / 0)"), id="bad attribute"),
        pytest.param(detector().replace("[Mine()]", "[Mine(), Mine()]"), id="one name twice"),
        pytest.param(detector().replace("[Mine()]", "None"), id="bad hook"),
        pytest.param("import no_such_library", id="does not load"),
        pytest.param(BROKEN_FORMAT, id="bad format"),
    ],
)
def test_a_gate_does_not_pass_unless_every_plugin_finished(run, healthy, source, monkeypatch):
    monkeypatch.setattr("logscope.analysis.runner.MAX_FINDINGS", 50)
    Path("logscope.py").write_text(source)
    gate = run("scan", healthy, "--plugin", "logscope.py", "--fail-on", "high")
    assert (gate.status, "--fail-on gives no verdict" in gate.err) == (2, True)
    assert run("scan", healthy, "--plugin", "logscope.py").status == 0
    assert not logscope.scan(healthy, plugin="logscope.py").complete


def test_a_gate_passes_with_a_plugin_that_finished_or_was_left_out(run, healthy):
    Path("good.py").write_text(detector("view.notes.extend(map(str, range(10**4))); return []"))
    Path("bad.py").write_text(detector("return 1 / 0"))
    assert run("scan", healthy, "--plugin", "good.py", "--plugin", "./good.py", "--fail-on", "low").status == 0
    assert run("scan", healthy, "--plugin", "bad.py", "--no-detector", "mine", "--fail-on", "low").status == 0
    report = logscope.scan(healthy, plugin="good.py")
    assert (report.complete, len(report.notices)) == (True, 100)


def test_a_gate_does_not_pass_if_a_built_in_detector_crashed(run, healthy, monkeypatch):
    monkeypatch.setattr("logscope_signals.severity.Severity.detect", lambda self, view: 1 / 0)
    assert run("scan", healthy, "--fail-on", "high").status == 2


def test_the_clock_never_cuts_off_built_in_code(run, write, app_log, no_time):
    job = ["##[group]Run make", "##[endgroup]", *["cc -c a.c"] * 20, "a.c:3:1: error: expected ';'"]
    build = write("build.log", [*job, "##[error]Process completed with exit code 1."])
    for arguments in ([], ["--model", "failure-line"], ["--miner", "drain"]):
        result = run("scan", build, *arguments, "--fail-on", "high")
        assert (result.status, result.err) == (1, "")
    assert [each.line for each in logscope.scan(app_log).incidents] == [201]
    assert run("diff", app_log, build).err == ""


def test_a_short_budget_survives_a_longer_suspension(shell, healthy):
    stop = "os.system('(sleep 1.5; kill -CONT $PPID) & kill -STOP $PPID; wait; sleep 0.1'); return []"
    Path("mine.py").write_text(detector(stop, "budget_seconds = 1"))
    result = shell(f"logscope scan {healthy} --plugin mine.py --fail-on high")
    assert (result.status, result.err) == (0, "")
