"""Tells the log of a build or other job from that of a service, and gathers a job's lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Baseline, Columns, Flag, Level, Log, change_kind, ragged_range
from logscope_failure_line.normalise import fast, visible
from logscope_failure_line.thinning import END_LINES, MAX_LINES, excerpts
from logscope_failure_line.tolerated import with_passed_output

_MAX_CHARACTERS = 8192
_HELD_LINES = 200_000
_SAMPLE = 150  # records read from each end of a source to see what kind it is
_SETTLED = 2000  # records without a sign of a build, after which a source is taken for a service
_SUMMARY_LINES = 50
_SHORT = 100  # records; a service has not yet had time to repeat itself
_LEAST_SERVICE_RECORDS = 2  # a build's own shutdown may log one
_HINTS = [
    *("error", "err!", "fail", "fatal", "exception", "panic", "traceback", "assert", "not ok", "fault", "kill"),
    *("abort", "denied", "refused", "timed out", "timeout", "cannot", "could not", "unable", "not found", "no such"),
    *("undefined", "✗", "✕", "✖", "●", "exit", "succe", "finished:", "clean", "$ ", "]run ", "endgroup", "passed in"),
]
_RUNNER_SIGNS = r"""
    ^(?:\#\#\[(?:group|section|error|command)\]|::(?:group|error)\b|\[Pipeline\]\s
    |Started\sby\s(?:user|timer|an\sSCM|upstream|GitHub|GitLab|remote)|Finished:\s(?:SUCCESS|FAILURE|UNSTABLE|ABORTED)
    |Running\swith\sgitlab-runner|Job\ssucceeded$|ERROR:\sJob\sfailed|Done\.\sYour\sbuild\sexited|Worker\sinformation
    |The\scommand\s".*"\s(?:failed\sand\s)?exited\swith|CircleCI\sreceived|Exited\swith\scode\sexit|\#!/bin/\w+\s-eo
    |Current\srunner\sversion|(?:Error:\s)?Process\scompleted\swith\sexit|~~~\s(?:Preparing|Running)|\#\#teamcity\[
    |Phase\scomplete:\s)"""
_FOLDS = r"travis_(?:fold|time):(?:start|end):|section_start:[0-9]{9}"
_SUMMARY = r"^(?:(?:\[INFO\]\s)?BUILD\s(?:SUCCESS|FAIL)|=+\s\d+\s(?:passed|failed|error).*\sin\s\d)"
_TOOL_SIGNS = r"""
    ^\s*(?:g?make(?:\[\d+\])?:\s|ninja:\s|npm\s(?:ERR!|error)|=+\stest\ssession\sstarts|Ran\s\d+\stests?\sin|>\sTask\s:
    |(?:ok|FAIL)\s+\S+\s+(?:[\d.]+s|\(cached\)|\[build)|---\s(?:FAIL|PASS):|test\sresult:\s|Test\sSuites:
    |\d+\s(?:passing|failing)|\d+\s(?:examples|runs|tests),\s\d+\s|\[INFO\]\sScanning\sfor|(?:Compiling|Checking)\s\S+\sv\d
    |error(?:\[E\d+\]|\sCommand)|\S+(?::\d+:|\(\d+,\d+\):)\s(?:fatal\s)?(?:error|warning)\b|Step\s\d+/\d+\s:
    |\[internal\]\sload|Cloning\sinto\s|Collecting\s\S+$|\[\s*\d+(?:%|/\d+)\]\s(?:Building|Linking)|TAP\sversion|\++\s[a-z./]
    |checking\s(?:for|whether)\s|Build\s(?:FAILED|succeeded)|PHPUnit\s\d|\*\*\s\w+\s(?:FAILED|SUCCEEDED)
    |\[(?:info|error|success)\]\s(?:Total\stime|(?i:compiling)\s\d)|INFO:\sAnalyzed\s|ERROR:\sfailed\sto\ssolve)"""
_SIGNS = np.dtype([("record", np.int64), ("runner", np.bool_), ("summary", np.bool_), ("tool", np.bool_)])


@dataclass
class Kind:
    """What one source has shown itself to be so far, judged from the records at each end of what arrives."""

    records: int = 0
    sampled: int = 0
    stamped: int = 0
    levelled: int = 0
    stamped_and_levelled: int = 0
    has_runner: bool = False
    ends_in_summary: bool = False
    tool_heard_at: int | None = None
    is_varied: bool = False
    has_served: bool = False
    """Since the last words of a build tool, a server has started, or most records have had a stamp and a level."""

    @property
    def is_job(self) -> bool:
        # A service may be built and started by make or npm, so a tool's words count only while few log records follow.
        has_tool = self.tool_heard_at is not None and self.records - self.tool_heard_at < _SETTLED
        is_built = has_tool and 2 * self.stamped_and_levelled < self.sampled
        is_plain = self.is_varied and 2 * max(self.stamped, self.levelled) < self.sampled
        return self.has_runner or self.ends_in_summary or is_built or is_plain

    @property
    def may_be_service(self) -> bool:
        """Whether its errors could be a service's, so that it cannot be called a job that passed."""
        is_short_and_plain = self.tool_heard_at is None and self.records <= _SHORT
        return not self.has_runner and (self.has_served or is_short_and_plain)

    def count(self, log: Log, ids: NDArray[np.int64], *, whole: bool) -> bool:
        """Takes in the source's next records, and says whether their words could matter."""
        is_service = self.records > _SETTLED and 2 * self.stamped > self.sampled and self.tool_heard_at is None
        if self.has_runner or is_service:
            return False
        spread = log.columns(ids[np.linspace(0, len(ids) - 1, min(len(ids), _SETTLED), dtype=np.int64)])
        stamped = spread.flags & Flag.NO_STAMP.value == 0
        levelled = (spread.level != Level.NONE.value) & (spread.flags & Flag.INFERRED_LEVEL.value == 0)
        self.sampled += len(spread)
        self.stamped += int(np.count_nonzero(stamped))
        self.levelled += int(np.count_nonzero(levelled))
        self.stamped_and_levelled += int(np.count_nonzero(stamped & levelled))
        self.records, earlier = self.records + len(ids), self.records
        if len(ids) > _SETTLED and (stamped & levelled).all():  # a runner's first and last words have no level
            return False
        # A service repeats itself.
        self.is_varied = whole and not earlier and 5 * len(np.unique(spread.template)) > len(spread)
        return True

    def hear(self, log: Log, ids: NDArray[np.int64], signs: NDArray[np.void]) -> None:
        """Takes the `_SIGNS` of each line at both ends of the records that were last counted."""
        self.has_runner = bool(signs["runner"].any())
        self.ends_in_summary = bool(signs["summary"][-_SUMMARY_LINES:].any()) or (
            self.ends_in_summary and len(ids) < _SUMMARY_LINES
        )
        if len(heard := signs["record"][signs["tool"] | signs["summary"]]):
            self.tool_heard_at = self.records - len(ids) + int(np.searchsorted(ids, heard[-1]))
            self.has_served, ids = False, ids[ids > heard[-1]]
        if self.tool_heard_at is not None and not self.has_runner:
            self.has_served = self.has_served or _is_serving(log, ids[:_SAMPLE])


def observe(log: Log, sources: Sequence[tuple[Kind, NDArray[np.int64]]], *, whole: bool) -> None:
    """Gives each kind its source's next records. `whole` says that no more will come.

    Their text is searched together, since each search has a fixed cost that a folder of small files would multiply.
    """
    if not (unsure := [(kind, ids) for kind, ids in sources if kind.count(log, ids, whole=whole)]):
        return
    ends = [np.union1d(ids[:_SAMPLE], ids[-_SAMPLE:]) for _, ids in unsure]
    signs = np.concatenate([_signs(*batch) for batch in log.text_batches(np.sort(np.concatenate(ends)))])
    for (kind, ids), own in zip(unsure, ends, strict=True):
        lines = ragged_range(*(np.searchsorted(signs["record"], own, side) for side in ("left", "right")))
        kind.hear(log, ids, signs[lines])


def _signs(records: NDArray[np.int64], texts: pl.Series) -> NDArray[np.void]:
    lines = pl.DataFrame({"record": records, "raw": texts.str.split("\n")}).explode("raw")
    raw = lines["raw"].fill_null("").str.head(_MAX_CHARACTERS)
    shown, signs = visible(raw), np.empty(len(raw), _SIGNS)
    signs["record"], signs["runner"] = (
        lines["record"],
        shown.str.contains(fast(_RUNNER_SIGNS)) | raw.str.contains(_FOLDS),
    )
    signs["summary"], signs["tool"] = shown.str.contains(fast(_SUMMARY)), shown.str.contains(fast(_TOOL_SIGNS))
    return signs


def _is_serving(log: Log, ids: NDArray[np.int64]) -> bool:
    records = log.columns(ids)
    is_guessed = records.flags & (Flag.NO_STAMP.value | Flag.INFERRED_LEVEL.value) > 0
    logged = int(np.count_nonzero(~is_guessed & (records.level != Level.NONE.value)))
    starts = (change_kind(log.templates.text(each)) == "start" for each in np.unique(records.template).tolist())
    return logged >= max(_LEAST_SERVICE_RECORDS, len(ids) / 2) or any(starts)


def read_lines(log: Log, ids: NDArray[np.int64], baseline: Baseline | None) -> pl.DataFrame:
    """The lines of one source's records: `record`, `line`, `raw`, and whether the baseline holds the like (`known`)."""
    frames = []
    for batch, texts in log.text_batches(ids):
        columns = log.columns(batch)
        known = _known(log, columns, baseline) if baseline else np.zeros(len(batch), bool)
        records = pl.DataFrame({"record": batch, "line": columns.line.astype(np.int64), "known": known, "raw": texts})
        within = pl.int_range(pl.len()) - pl.col("at")
        lines = records.with_columns(pl.col("raw").str.split("\n"))
        lines = lines.with_columns(at=pl.col("raw").list.len().cum_sum().shift(fill_value=0)).explode("raw")
        lines = lines.select(
            "record",
            pl.col("line") + within,
            pl.col("raw").fill_null("").str.head(_MAX_CHARACTERS),
            pl.col("known") & (within == 0),  # a template speaks for a record's first line only
            passed_output=False,
        )
        frames.append(lines)
        if sum(map(len, frames)) > _HELD_LINES:
            frames = [_shortened(pl.concat(frames))]
    return _shortened(pl.concat(frames))


def _known(log: Log, columns: Columns, baseline: Baseline) -> NDArray[np.bool_]:
    """Free text says something different on each line, so the baseline cannot vouch for it."""
    known = baseline.counts(log.templates, columns.event) > 0
    stored = baseline.match(log.templates)[columns.template]
    pools = [number for number in np.unique(stored[known]).tolist() if "<TEXT" in baseline.usual[number].template]
    return np.asarray(known & ~np.isin(stored, pools) & ~np.isin(columns.template, list(log.templates.pools())))


def _shortened(lines: pl.DataFrame) -> pl.DataFrame:
    if len(lines) <= MAX_LINES:
        return lines
    lines = with_passed_output(lines)  # while each test still has both its ends
    return pl.concat([excerpts(lines.head(-END_LINES)), lines.tail(END_LINES)])


def has_hint() -> pl.Expr:
    """A quick test for a line that may change the answer in a tail."""
    return pl.col("raw").str.contains_any(_HINTS, ascii_case_insensitive=True)
