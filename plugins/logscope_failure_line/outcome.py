"""Whether a job failed at all, in the words of its runner or else of its tools."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logscope_failure_line.features import Flags, Groups
from logscope_failure_line.tolerated import advisory_lint, excused_steps, outlived_steps, unmarked, with_passed_output

_LAST_WORDS = 3
_CLOSING_LINES = 30  # what tools print after their verdict: timings, coverage totals, hints
_TIDIED = "^Cleaning up orphan processes|Finishing: Finalize Job"
_STEP_FAILURE = ("annotation", "job_failed", "step_failed")
_FAILURES = (
    r"(?i)1 (?:\w+ )?(?:fail|error)|(?:fail|error)\w*(?:\s?[:=]?\s+1|!)|: failed"  # in a shape, 1 is any count but 0
)


@dataclass(frozen=True)
class Verdict:
    failed: bool
    row: int
    """The line that says so."""
    is_final: bool
    """The runner said it, not a tool whose failure a script may have allowed."""
    went_on: bool = False
    """A step failed, and the job did more work afterwards."""


def weigh(lines: pl.DataFrame) -> tuple[pl.DataFrame, Groups, Verdict | None]:
    """The described lines without the marks of failures that were tolerated, their groups, and the verdict."""
    lines = unmarked(lines, with_passed_output(lines)["passed_output"].to_numpy())
    lines = unmarked(lines, excused_steps(lines), _STEP_FAILURE)
    outlived = outlived_steps(lines)
    # If every failed step was outlived, those steps are still the place to look.
    is_doubtful = bool(outlived.any()) and not (lines["annotation"].to_numpy() & ~outlived).any()
    if not is_doubtful:
        lines = unmarked(lines, outlived, _STEP_FAILURE)
    groups = Groups(lines)
    verdict = _find_verdict(lines, groups)
    if verdict and verdict.is_final:
        return lines, groups, replace(verdict, went_on=is_doubtful)
    if (advisory := advisory_lint(lines, groups)).any():
        groups = Groups(lines := unmarked(lines, advisory))
        verdict = _find_verdict(lines, groups)
    return lines, groups, verdict


def _find_verdict(lines: pl.DataFrame, groups: Groups) -> Verdict | None:
    marks = groups.marks
    passed = _last(marks["job_passed"])
    # GitHub Actions and Azure Pipelines give no verdict: they annotate a failure, and otherwise just tidy up.
    for failures in (marks["job_failed"], marks["annotation"]):
        if len(rows := np.flatnonzero(failures[passed + 1 :])):
            return Verdict(True, passed + 1 + int(rows[0]), True)
    if passed >= 0:
        return Verdict(False, passed, True)
    if (tidied := _last(lines["text"].str.contains(_TIDIED).to_numpy())) >= 0:
        return Verdict(False, tidied, True)
    return _tools_verdict(lines, groups)


def _tools_verdict(lines: pl.DataFrame, groups: Groups) -> Verdict | None:
    marks = groups.marks
    failed = _last(groups.closing & ~groups.known & ~_counts_warnings(lines, groups))
    passed = _last(marks["step_passed"] & ~groups.closing)
    thrown = _last(groups.specific & groups.any("exception", "trace_start", "crash", "error_lead"))
    if thrown > max(failed, passed) and np.count_nonzero(~marks["frame"][thrown:]) <= _LAST_WORDS:
        return Verdict(True, thrown, False)  # it ends in a crash
    last = max(failed, passed)
    went_on = np.count_nonzero(~groups.any("frame", "boilerplate", "error_tag", "test_failed")[last:])
    if last < 0 or went_on > _CLOSING_LINES:
        return None
    if failed > passed:
        return Verdict(True, failed, False)
    # One suite's pass does not undo another's failure, nor vouch for what came after it.
    return None if groups.specific[passed:].any() or failed >= 0 else Verdict(False, passed, False)


def _counts_warnings(lines: pl.DataFrame, groups: Groups) -> Flags:
    """Counts of problems or violations in a log that names no error. A linter may well let those pass."""
    counts_failures: Flags = lines["shape"].str.contains(_FAILURES).to_numpy()
    return ~(groups.ended | counts_failures | groups.specific.any())


def _last(flags: Flags) -> int:
    return int(np.flatnonzero(flags).max(initial=-1))
