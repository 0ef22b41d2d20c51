import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logscope
from logscope.testing import Clock, run_detector
from logscope_failure_line.detector import FailureLineDetector

SETUP = ["Unpacking libgpg-error0 (1.46) ...", "rm: cannot remove 'stale.lock': No such file or directory"]
WORK = [f"Compiling unit_{name}" for name in "abcdefghijklmnopqrstuvwxyz"]
# Each is (what comes before, the cause, what follows).
FAILURES = {
    "gcc": (
        ["tide.c:4:7: warning: unused variable 'ebb' [-Wunused-variable]", *WORK],
        "moon.c:31:12: error: expected ';' before 'return'",
        ["   31 |   phase = 2", *WORK[:8], "make: *** [Makefile:9: moon.o] Error 1"],
    ),
    "go": (
        ["ok  \tharbour/dock\t0.21s"] * 9,
        "--- FAIL: TestBerth (0.01s)",
        ["    berth_test.go:40: got 3, want 4", "FAIL", *["ok  \tharbour/crane\t0.02s"] * 9, "FAIL"],
    ),
    "python": (
        [*WORK, "Traceback (most recent call last):", *['  File "tides.py", line 8, in walk', "    walk(rest)"] * 6],
        "ZeroDivisionError: division by zero",
        [],
    ),
    "maven": (
        ["[INFO] Scanning for projects...", *[f"[INFO] {line}" for line in WORK]],
        "[ERROR] /w/Buoy.java:[12,8] cannot find symbol",
        [*["[INFO] ------"] * 8, "[INFO] BUILD FAILURE", "[ERROR] Re-run Maven using the -X switch."],
    ),
}
# Each is (how a step opens, what follows a failure, what follows a pass).
RUNNERS = {
    "plain": ("+ {}", [], None),
    "travis": (
        "$ {}",
        ['The command "./check" exited with 2.', "Done. Your build exited with 1."],
        ['The command "./check" exited with 0.', "Done. Your build exited with 0."],
    ),
    "actions": (
        '##[group]Run {}\ntest -f x || echo "error: x is missing"\n##[endgroup]',
        ["##[error]Process completed with exit code 2.", "Post job cleanup.", "Cleaning up orphan processes"],
        ["Post job cleanup.", "Cleaning up orphan processes"],
    ),
    "gitlab": (
        "$ {}",
        ["Running after_script", "$ ./logs", *WORK, "Error: No such container: db", "ERROR: Job failed: exit code 1"],
        ["Running after_script", "Error: No such container: db", "Job succeeded"],
    ),
    "jenkins": (
        "[Pipeline] sh\n+ {}",
        ["ERROR: script returned exit code 2", "Finished: FAILURE"],
        ["Finished: SUCCESS"],
    ),
}
DRESSES = {
    "bare": "{}",
    "stamped": "2025-03-04T10:00:01.1234567Z {}\r",
    "bracketed": "[10:00:01] {}",
    "coloured": "\x1b[0K\x1b[1m{}\x1b[0m",
    "buildkite": "\x1b_bk;t=1741082401000\x07{}",
}


def job(runner, *output, ending=1):
    step = RUNNERS[runner][0]
    lines = [step.format("./prepare"), *SETUP, *WORK, step.format("./check"), *output, *RUNNERS[runner][ending]]
    return "\n".join(lines).split("\n")


def failing_job(runner, tool):
    before, cause, after = FAILURES[tool]
    lines = job(runner, *before, cause, *after)
    return lines, lines.index(cause) + 1


@pytest.fixture
def scan(tmp_path):
    def save(name, lines):
        (tmp_path / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
        return tmp_path / name

    def incidents(lines, baseline=None):
        return logscope.scan(save("job.log", lines), baseline=baseline and save("good.log", baseline)).incidents

    return incidents


@pytest.mark.parametrize("tool", FAILURES)
@pytest.mark.parametrize("runner", RUNNERS)
def test_lands_on_the_cause_with_one_high_incident(scan, runner, tool):
    lines, cause = failing_job(runner, tool)
    top, *others = scan(lines)
    assert (top.line, top.severity) == (cause, "high")
    assert all(other.severity == "low" and abs(other.line - cause) > 3 for other in others)


@pytest.mark.parametrize("dress", DRESSES)
def test_stamps_and_colour_change_nothing(scan, dress):
    lines, cause = failing_job("actions", "gcc")
    top = scan([DRESSES[dress].format(line) for line in lines])[0]
    assert (top.line, top.title) == (cause, f'"{FAILURES["gcc"][1]}"')


def test_the_reason_names_the_kind_of_line_and_the_verdict(scan):
    lines, _ = failing_job("travis", "gcc")
    assert scan(lines)[0].reasons[0].text == (
        f'the only compiler error in the step that failed; line {len(lines) - 1} says "{lines[-2]}"'
    )


@pytest.mark.parametrize("runner", [name for name in RUNNERS if name != "plain"])
def test_a_job_that_passed_has_no_incident_whatever_it_printed(scan, runner):
    assert scan(job(runner, "ERROR: simulated outage", "ValueError: on purpose", *WORK, ending=2)) == ()


def test_a_real_pytest_run(tmp_path):
    (tmp_path / "test_tide.py").write_text(
        "import logging\ndef test_noisy(): logging.error('failed to connect')\ndef test_height(): {}['metres']\n"
    )

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-v", "-o", "log_cli=1", *arguments]
        environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        (tmp_path / "out.log").write_bytes(subprocess.run(command, cwd=tmp_path, env=environment, stdout=-1).stdout)
        return logscope.scan(tmp_path / "out.log").incidents

    top = run()[0]
    assert top.severity == "high"
    assert "test_height" in top.title
    assert "KeyError: 'metres'" in top.title
    assert run("-k", "noisy") == ()


def test_the_baseline_discounts_what_it_also_holds(scan):
    routine, cause = "error: cannot open the optics cache", "error: manifest lists a missing chart"
    good = job("travis", routine, *WORK, ending=2)
    for first, second in ((routine, cause), (cause, routine)):
        lines = job("travis", first, *WORK, second)
        top = scan(lines, baseline=good)[0]
        assert top.line == lines.index(cause) + 1
        assert "not in the baseline" in top.reasons[0].text


def test_a_cause_far_from_the_end_of_a_long_job_is_found(scan):
    passing = [f"ok  \tharbour/pier{number}\t0.1s" for number in range(30_000)]
    lines = job("travis", *passing, FAILURES["go"][1], *FAILURES["go"][2][:2], *passing, "FAIL")
    assert scan(lines)[0].line == lines.index(FAILURES["go"][1]) + 1


def test_each_job_in_a_folder_is_judged_alone(tmp_path):
    lines, cause = failing_job("jenkins", "maven")
    (tmp_path / "bad.log").write_text("\n".join(lines))
    (tmp_path / "good.log").write_text("\n".join(job("jenkins", *WORK, ending=2)))
    high = [(each.source, each.line) for each in logscope.scan(tmp_path).incidents if each.severity == "high"]
    assert high == [("bad.log", cause)]


@pytest.mark.parametrize("batch", [7, 40])
def test_a_tail_ends_where_a_scan_does(batch):
    lines, cause = failing_job("travis", "gcc")
    top = max(run_detector(FailureLineDetector(), lines, batch=batch), key=lambda finding: finding.score)
    assert top.line == cause
    assert top.score >= 0.8


def test_a_tail_withdraws_its_suspicion_when_the_job_passes():
    lines = job("jenkins", "ValueError: on purpose", *WORK, ending=2)
    assert max(each.score for each in run_detector(FailureLineDetector(), lines, batch=20)) < 0.05


@pytest.mark.parametrize("batch", [None, 500])
@pytest.mark.parametrize("banner", [[], ["make: Entering directory '/srv'", "BUILD SUCCESSFUL in 3s"]])
def test_a_service_is_left_to_the_signals_even_if_a_build_started_it(banner, batch):
    service = Clock().lines("INFO job_start: order {n} packed", "ERROR payment {n} failed: timed out", times=1500)
    assert run_detector(FailureLineDetector(), [*banner, *service], batch=batch) == []


def test_a_log_with_nothing_to_judge_does_not_load_onnxruntime(tmp_path):
    (tmp_path / "app.log").write_text("\n".join(Clock().lines("INFO packed {n}", times=100)))
    code = "import logscope, sys; logscope.scan('app.log'); print('onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


PIECES = [*SETUP, *(cause for _, cause, _ in FAILURES.values()), *RUNNERS["actions"][1], "", "Failures:", "$ x"]


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text("ab :\t\r\x1b[✗", max_size=12), max_size=12))
def test_any_scrap_of_a_job_gives_at_most_three_distinct_places(lines):
    findings = run_detector(FailureLineDetector(), ["##[group]Job", *lines])
    assert 1 <= len(findings) <= 3
    assert len({finding.line for finding in findings}) == len(findings)


DIAGNOSTICS = {
    "a linter that fails on its warnings": (
        WORK,
        "Sources/Buoy.swift:12:5: warning: Shorthand Violation: prefer += (shorthand_operator)",
        [*WORK, "Done linting! Found 1 violation, 0 serious in 9 files."],
    ),
    "a sanitizer's report": (
        ["AddressSanitizer:DEADLYSIGNAL", *WORK[:8]],
        "==71==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008",
        ["    #0 0x4f2a in berth dock.c:9", *WORK[:8]],
    ),
    "a Go subtest far below its parent": (
        ["--- FAIL: TestBerth (0.01s)", *[f"    --- PASS: TestBerth/pier_{n} (0.00s)" for n in range(30)]],
        "    --- FAIL: TestBerth/low_tide (0.00s)",
        ["        berth_test.go:40: got 3, want 4", "FAIL"],
    ),
    "a coverage threshold": (WORK, "Coverage for lines (71%) does not meet global threshold (80%)", WORK[:8]),
}


@pytest.mark.parametrize("case", DIAGNOSTICS)
def test_lands_on_the_diagnostic_rather_than_its_banner_or_count(scan, case):
    before, cause, after = DIAGNOSTICS[case]
    lines = job("travis", *before, cause, *after)
    assert scan(lines)[0].line == lines.index(cause) + 1


LINTED = {
    "Found 1 violation": False,
    "Sources/Buoy.swift:12:5: warning: Shorthand Violation: prefer += (shorthand_operator)\nFound 1 violation": False,
    "  3:1  warning  Unexpected console statement  no-console\n✖ 1 problem (0 errors, 1 warning)": False,
    "Sources/Buoy.swift:12:5: error: Force Cast Violation: avoid it (force_cast)\nFound 1 violation": True,
    "buoy.rb:3:1: C: Style/Not: use ! instead\n9 files inspected, 1 offense detected": True,
    "✖ 2 problems (1 error, 1 warning)": True,
    "Tests run: 9, Failures: 2": True,
}


@pytest.mark.parametrize(("ending", "failed"), LINTED.items())
def test_with_no_runner_a_count_of_complaints_is_a_failure_only_beside_an_error(scan, ending, failed):
    incidents = scan(["+ ./lint", *WORK, *ending.splitlines()])
    assert any(incident.severity == "high" for incident in incidents) == failed


def test_warnings_alone_are_no_failure(scan):
    assert scan(["$ make", "make: Entering directory '/w'", *FAILURES["gcc"][0]]) == ()


@pytest.mark.parametrize(
    "lines",
    [
        ["basket saved", "receipt sent", "ERROR pool empty"],
        ["basket saved", "ERROR pool empty", "receipt sent", "OK"],
        ["+ exec node server.js", "Listening on port 3000", "ERROR pool empty", "basket saved", "receipt sent"],
        ["BUILD SUCCESSFUL in 3s", "2025-03-04 10:00:02 INFO basket saved", "2025-03-04 10:00:03 ERROR pool empty"],
    ],
)
def test_a_short_service_log_is_not_taken_for_a_job_that_passed(scan, lines):
    assert [lines[each.line - 1][-10:] for each in scan(lines)] == ["pool empty"]
