import pytest

import logscope

WORK = [f"Compiling unit_{name}" for name in "abcdefghijklmnopqrstuvwxyz"]
EXIT = "##[error]Process completed with exit code 1."
END = ["Post job cleanup.", "Cleaning up orphan processes"]


def step(command, *output):
    return [f"##[group]Run {command}", command, "##[endgroup]", *output]


AUDIT = step("./audit", *WORK, "error: the chart is out of date", EXIT)
TESTS = step("npm test", *WORK, "12 passing")


@pytest.fixture
def scan(tmp_path):
    def incidents(lines):
        (tmp_path / "job.log").write_text("\n".join(lines) + "\n")
        return logscope.scan(tmp_path / "job.log").incidents

    return incidents


def test_a_failed_step_stays_high_with_a_hint_if_the_job_went_on_with_its_work(scan):
    found = scan([*AUDIT, *TESTS, *END])
    assert found[0].severity == "high"
    assert "out of date" in found[0].title
    assert "does not say whether that step was allowed to fail" in found[0].reasons[0].text


CACHE = ["##[group]Run actions/cache@v4", "with:", "  path: deps", "  key: linux-deps", "##[endgroup]"]
SAVED = "Cache saved with key: linux-deps"


@pytest.mark.parametrize(
    "saved",
    [
        SAVED,
        "Cache hit occurred on the primary key linux-deps, not saving cache.",
        "Cache saved with the key: node-cache-Linux-x64-npm-0a1b",
        "Cache hit occurred on the primary key setup-go-Linux-0a1b, not saving cache.",
    ],
)
@pytest.mark.parametrize("later", [TESTS, []])
def test_a_failed_step_is_no_incident_if_a_step_ran_that_needs_success(scan, later, saved):
    assert scan([*CACHE, *AUDIT, *later, END[0], saved, END[1]]) == ()


@pytest.mark.parametrize(
    "lines",
    [
        [*AUDIT, END[0], SAVED, END[1]],
        [*CACHE, *AUDIT, END[0], "Cache saved with key: golangci-lint.cache-Linux", END[1]],
        [*CACHE, *AUDIT, *step("actions/cache/save@v4", SAVED), *END],
        [*AUDIT, *END, *CACHE, *TESTS, END[0], SAVED, END[1]],
        [*CACHE, *TESTS, END[0], SAVED, END[0], "##[error]cannot remove the key: permission denied", END[1]],
    ],
    ids=["unknown action", "another action", "a step of its own", "the next job", "while tidying"],
)
def test_other_saved_caches_excuse_no_failure(scan, lines):
    assert scan(lines)[0].severity == "high"


@pytest.mark.parametrize(
    "command",
    ["actions/upload-artifact@v4", "docker compose down", "./build/tidy.sh", "cat test.log", "npm run report"],
)
def test_steps_that_report_or_tidy_up_leave_a_failure_high(scan, command):
    assert scan([*AUDIT, *step(command, "done"), *END])[0].severity == "high"


def test_the_next_job_in_the_log_does_not_excuse_a_failure(scan):
    assert scan([*AUDIT, *END, "Current runner version: '2.3'", *TESTS, *END])[0].severity == "high"


def test_the_step_that_ended_the_job_beats_one_that_was_allowed_to_fail(scan):
    cause = "moon.c:31:12: error: expected ';' before 'return'"
    lines = [*AUDIT, *step("make", *WORK, cause, EXIT), *END]
    top = scan(lines)[0]
    assert (top.line, top.severity) == (lines.index(cause) + 1, "high")


FLAKE8 = ["tide.py:3:1: E302 expected 2 blank lines, found 1", "tide.py:9:80: E501 line too long (91 > 79 characters)"]
RUBOCOP = ["buoy.rb:3:1: C: Style/Not: use ! instead", "9 files inspected, 1 offense detected"]
ESLINT = ["  3:1  error  Unexpected console statement  no-console", "✖ 1 problem (1 error, 0 warnings)"]
LINTED = {
    "told to exit 0": (["+ flake8 --exit-zero", *FLAKE8], False),
    "shrugged off by the shell": (["+ rubocop", *RUBOCOP, "+ true"], False),
    "ignored by make": (["flake8", *FLAKE8, "make: [Makefile:3: lint] Error 1 (ignored)"], False),
    "followed by tests that pass": (["+ eslint .", *ESLINT, "+ pytest", "==== 4 passed in 0.1s ===="], False),
    "followed by a build that passes": (["+ ./gradlew", *RUBOCOP, "BUILD SUCCESSFUL in 3s"], False),
    "followed by a failure": (["+ eslint .", *ESLINT, "4 passed", "make: *** [Makefile:3: all] Error 1"], True),
    "the last word": (["+ eslint .", *ESLINT], True),
}


@pytest.mark.parametrize("case", LINTED)
def test_a_complaint_that_was_let_pass_is_no_failure(scan, case):
    ending, failed = LINTED[case]
    found = scan(["+ ./configure", *WORK, *ending])
    assert [each.severity for each in found[:1]] == ["high"] * failed
