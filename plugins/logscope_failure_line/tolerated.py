"""Finds failures that a job was allowed to outlive: a step with `continue-on-error`, a linter that only advises,
and the errors that a passing test logs."""

import numpy as np
import polars as pl

from logscope_failure_line.features import Flags, Groups
from logscope_failure_line.normalise import MARKS, fast

# After a failed step, GitHub Actions and Azure run only steps that ask for it. Those mostly report or tidy up.
_WORK = r"""(?i)(?:^|[\s_:.-])(?:tests?|pytest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|build|compile|make|cmake
    |ninja|cargo|mvnw?|gradlew?|bazel|dotnet|msbuild|go|npm|yarn|pnpm|install|setup|deploy|publish|release|package)
    (?:$|[\s_:.@-])"""
_AFTERMATH = r"""(?i)upload|artifact|report|result|summar|clean|\blogs?\b|dump|debug|diagnos|notif|slack|comment|annotat
    |cover|codecov|\bdown\b|teardown|destroy|stop|kill|finish|finaliz|prune|cache|fail|\bpost|stats|status|tmate
    |^(?:echo|cat|ls|tail|find|cp|mv|rm|zip|tar|cd|mkdir|if|for)\s"""
_STEP = r"^(?:\#\#\[group\]Run|\#\#\[section\]Starting:)\s(.*)"
_JOB_BEGINS, _JOB_ENDS = "Current runner version", "Cleaning up orphan processes"
# GitHub's own actions save their cache only if the job has succeeded. Others, with the same words, always do.
_CACHE_SAVED = r"^Cache (?:saved with (?:the )?key:|hit occurred on the primary key) (.*?)(?:, not saving cache\.)?$"
_SETUP_ACTIONS_KEY = r"^(?:node-cache|dotnet-cache|setup-(?:go|java|python))-"
_ALLOWED = r"--exit-zero|--(?:issues-)?exit-code[=\s]0|\|\|\s(?:true|:|echo|exit\s0)"
_SHRUGGED_OFF = r"^\++\s(?:true|:)$|Error\s\d+\s\(ignored\)$"
_COMPLAINTS = r"(?i)\b1\s(?:\w+\s)?(?:problem|offense|issue|violation|error)"
_TEST_EDGE = r"(?:=== (?:RUN|CONT|NAME|PAUSE)|--- (?:PASS|FAIL|SKIP):|\[ +(?:RUN|OK|FAILED) +\]) +[^ \r]+"  # Go, gtest


def with_passed_output(lines: pl.DataFrame) -> pl.DataFrame:
    """Sets `passed_output` for the lines between a test's start and the word that it passed."""
    edge = pl.col("edge")
    name = edge.str.extract("[^ ]+$", 0)
    opened, passed = (
        pl.when(edge.is_not_null()).then(pl.when(edge.str.contains(kind)).then(name).otherwise(pl.lit(other)))
        for kind, other in (("^(?:=== [RCN]|. +RUN)", " no start"), ("^(?:--- PASS|. +OK)", " no pass"))
    )
    inside = edge.is_null() & (opened.forward_fill() == passed.backward_fill()).fill_null(False)
    edges = lines.with_columns(edge=pl.col("raw").str.extract(_TEST_EDGE, 0))
    return edges.with_columns(pl.col("passed_output") | inside).drop("edge")


def excused_steps(lines: pl.DataFrame) -> Flags:
    """The error annotations of jobs that went on to a step which runs only on success."""
    text = pl.col("text")
    if not lines["annotation"].any():
        return lines["annotation"].to_numpy()
    in_cache_action = text.str.extract(fast(_STEP)).forward_fill().str.starts_with("actions/cache@")
    given_keys = lines.filter(in_cache_action)["text"].str.extract("^key: (.*)").drop_nulls()
    key = text.str.extract(_CACHE_SAVED)
    is_githubs = (key.str.contains(_SETUP_ACTIONS_KEY) | key.is_in(given_keys.implode())).fill_null(False)
    is_tidying = pl.col("cleanup").cum_max()
    excused = pl.col("annotation") & ~is_tidying & (is_githubs & is_tidying).any()
    return lines.select(excused.over(_job())).to_series().to_numpy()


def outlived_steps(lines: pl.DataFrame) -> Flags:
    """The error annotations of steps after which the job went on with its work."""
    text = pl.col("text")
    step = text.str.extract(fast(_STEP))
    program = step.str.replace_all(r"[^ ]*/", "")  # a folder named build says nothing
    is_work = (program.str.contains(fast(_WORK)) & ~step.str.contains(fast(_AFTERMATH))).fill_null(False)
    is_tidying = pl.col("cleanup").cum_max()
    outlived = (pl.col("annotation") & (is_work & ~is_tidying).cum_max(reverse=True)).over(_job())
    return lines.select(outlived).to_series().to_numpy()


def _job() -> pl.Expr:
    """Numbers the jobs of a log. Each job's closing line is still its own."""
    text = pl.col("text")
    return (text.str.starts_with(_JOB_BEGINS) | text.str.starts_with(_JOB_ENDS).shift(fill_value=False)).cum_sum()


def advisory_lint(lines: pl.DataFrame, groups: Groups) -> Flags:
    """The output of each command that only complained of style, and was either allowed to fail or followed by a pass
    with no failed command between or after."""
    lint = groups.marks["lint"] & ~groups.any("compile_error", "test_failed", "exception")
    is_count = groups.marks["tally_failed"] & lines["shape"].str.contains(fast(_COMPLAINTS)).to_numpy()
    if not lint.any():
        return lint
    shrugged = lines["text"].str.contains(fast(_SHRUGGED_OFF))
    command = np.cumsum(groups.any("step", "command", "stage", "step_passed"))
    frame = pl.DataFrame(
        {
            "command": command,
            "lint": lint,
            "worse": (groups.specific & ~lint) | (groups.closing & ~is_count & ~shrugged.to_numpy()),
            "allowed": lines["text"].str.contains(fast(_ALLOWED)),
            "shrugged": shrugged.shift(-1, fill_value=False),
            "passed": groups.marks["step_passed"] & ~groups.closing,
            "ended": groups.ended,
        }
    )

    def anywhere(flags: pl.Expr) -> pl.Expr:
        return flags.any().over("command")

    went_on = pl.col("passed").cum_max(reverse=True) & ~pl.col("ended").cum_max(reverse=True)
    let_pass = anywhere(pl.col("allowed") | pl.col("shrugged")) | went_on
    advisory = frame.select(anywhere(pl.col("lint")) & ~anywhere(pl.col("worse")) & let_pass).to_series().to_numpy()
    return np.asarray(advisory & ~groups.routine)


def unmarked(lines: pl.DataFrame, rows: Flags, marks: tuple[str, ...] = MARKS) -> pl.DataFrame:
    return lines.with_columns(pl.col(marks) & ~pl.lit(pl.Series(rows)))
