"""A finding with its time, place and text, so that an incident can be told after its records have aged out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from logscope.analysis.findings import Finding
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, UNTIMED_STEP_US
from logscope.parsing.base.levels import Level
from logscope.store.log import Log
from logscope.wording import clipped

_EVIDENCE_CHARACTERS = 2000


@dataclass(frozen=True, eq=False)
class LocatedFinding:
    finding: Finding
    first: int
    last: int
    """The ids of the first and last record of its window."""
    start: int
    end: int
    """On the log's clock, in microseconds."""
    source: str
    line: int
    first_line: int
    last_line: int
    template: int
    level: Level
    text: str
    cause: float | None = None
    """If the ranking model weighed it: higher for a line that is likelier to say what is wrong."""
    may_precede: bool = False
    """It is news after a long history, and no mere symptom, so coming first makes it the likely cause."""

    @property
    def is_credible(self) -> bool:
        """Whether it may lead an incident and keep one going."""
        return self.finding.score >= CREDIBLE_SCORE and not self.finding.supporting

    @property
    def is_line(self) -> bool:
        """Whether a line itself shows it, so that its start is exact and not an estimate."""
        return self.finding.start is None


def locate(
    log: Log, findings: Sequence[Finding], earlier: Sequence[LocatedFinding | None]
) -> Iterator[LocatedFinding | None]:
    """Locates each finding. If its record has aged out, the place is taken from the `earlier` one that it replaces."""
    held = log.ids
    wanted = np.array([(each.record, *_window(each)) for each in findings], np.int64).clip(held.start, held.stop - 1)
    ids = np.array(sorted(set(wanted.ravel().tolist())), np.int64)
    rows = np.searchsorted(ids, wanted).tolist()
    columns = log.columns(ids)
    times = (columns.time if log.has_time else ids * UNTIMED_STEP_US).tolist()
    texts = log.texts(ids)
    for finding, before, (row, first_row, last_row) in zip(findings, earlier, rows, strict=True):
        first, last = _window(finding)
        end = max(times[first_row], times[last_row], (finding.end or 0) if log.has_time else 0)
        if finding.record < held.start:
            yield before and replace(before, finding=finding, last=last, end=end)
            continue
        source, top = columns.source[row], int(columns.line[row])
        bottom = top + int(columns.lines[row]) - 1
        line = top if finding.line is None else min(max(finding.line, top), bottom)
        start = finding.start if finding.start is not None and log.has_time else times[row]
        ends = [each for each in (row, first_row, last_row) if columns.source[each] == source]  # in any order of lines
        yield LocatedFinding(
            finding,
            first,
            last,
            start,
            max(start, end),
            log.sources[source].name,
            line,
            min(int(columns.line[each]) for each in ends),
            max(int(columns.line[each] + columns.lines[each]) - 1 for each in ends),
            int(columns.template[row]),
            Level(columns.event_level[row]),
            clipped(texts[row].split("\n", line - top + 1)[: line - top + 1][-1], _EVIDENCE_CHARACTERS),
        )


def _window(finding: Finding) -> tuple[int, int]:
    ids = [each for each in (finding.record, finding.first, finding.last) if each is not None]
    return min(ids), max(ids)
