"""One log under study: runs the detectors on what is new and keeps the ranked incidents up to date."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import count

from logscope.analysis.baseline import Baseline
from logscope.analysis.clues import UNTIMED_STEP_US, Clue, locate
from logscope.analysis.expected import Expected
from logscope.analysis.findings import Finding, Incident, Report
from logscope.analysis.incidents import NEAR_US, describe, discount_repeats, group, lead_of, span_of
from logscope.analysis.markers import Marker, Markers
from logscope.analysis.runner import Runner
from logscope.analysis.view import Detector, LogView
from logscope.analysis.wording import counted
from logscope.errors import Notice
from logscope.store.log import Log
from logscope.store.windows import session_keys

MAX_FINDINGS = 5000
_LEAST_SCORE = 0.25  # below this, built-in signals alone make no incident
_LEAST_STANDALONE = 0.05  # below this, a finding only says that its source is a job's log
_RECENT_SECONDS = 86_400  # wide enough for stamps read in the wrong zone
_GROWING_SECONDS = 5
_PART_RECORDS = 1 << 20


class Investigation:
    def __init__(
        self,
        log: Log,
        detectors: Sequence[Detector],
        *,
        baseline: Baseline | None = None,
        expected: Expected | None = None,
        session: str | None = None,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        if session:
            session_keys(log, session, range(0))  # refuses a bad regex now, rather than inside a detector
        self.log = log
        self.baseline = baseline
        self.expected = expected or Expected()
        self.runner = Runner(detectors)
        self.report = Report(0, ())
        self._session = session
        self._wall_clock = wall_clock
        self._statistical = {detector.name for detector in detectors if getattr(detector, "statistical", False)}
        self._markers = Markers(log)
        self._clues: dict[Hashable, Clue] = {}
        self._serials, self._incident_ids = count(), count(1)
        self._described: dict[tuple[Clue, ...], tuple[Incident, Clue]] = {}
        self._listed: list[tuple[Incident, int, int]] = []  # worst first, each with its start and end
        self._seen = self._latest = self._expected_revision = 0
        self._missed = self._hidden = self._dropped = 0
        self._first_arrival = self._last_arrival = 0.0

    @property
    def markers(self) -> list[Marker]:
        return self._markers.all

    def update(self, *, following: bool = False) -> Report:
        """Call once for a file; in a tail, after each read and also while nothing arrives.

        A tail does not wait long for a slow detector, whose findings then come with a later call.
        """
        held = self.log.ids
        new = range(max(self._seen, held.start), held.stop)
        self._missed += new.start - self._seen
        self._seen = held.stop
        if new:
            for start in range(0, len(new), _PART_RECORDS):
                self._markers.update(new[start : start + _PART_RECORDS])
            self._latest = max(self._latest, int(self.log.columns(new).time[-1]))
            self._last_arrival = self._wall_clock()
            self._first_arrival = self._first_arrival or self._last_arrival
        now = self._now(following)
        view = LogView(self.log, new, now, following, self.baseline, self._session)
        found = self.runner.run(view, hurry=following) if held else []
        if found:
            self._keep(found)
        if found or self._expected_revision != self.expected.revision:
            self._expected_revision = self.expected.revision
            self._regroup()
        self.report = Report(len(self.log) + self.log.aged_out, self._ranked(now, following), self._notices())
        return self.report

    def _now(self, following: bool) -> int:
        """The log's own time. It runs on only for a log that is being written: an old one has not fallen silent."""
        wall = self._wall_clock()
        live = (
            abs(wall - self._latest / 1e6) < _RECENT_SECONDS
            or self._last_arrival - self._first_arrival > _GROWING_SECONDS
        )
        if following and live and self.log.has_time:
            return self._latest + int((wall - self._last_arrival) * 1e6)
        return self._latest

    def _keep(self, found: list[Finding]) -> None:
        latest: dict[Hashable, Finding] = {
            next(self._serials) if each.key is None else (each.detector, each.key): each for each in found
        }
        for key in [key for key, finding in latest.items() if not finding.score]:
            self._clues.pop(key, None)
            del latest[key]
        keys = sorted(latest, key=lambda key: -latest[key].score)
        self._dropped += len(keys[MAX_FINDINGS:])
        del keys[MAX_FINDINGS:]
        if keys:
            clues = locate(self.log, [latest[key] for key in keys], [self._clues.get(key) for key in keys])
            self._clues |= {key: clue for key, clue in zip(keys, clues, strict=True) if clue}
        if len(self._clues) > MAX_FINDINGS:
            # The latest stay whatever their score, or a long tail would in the end show nothing new.
            by_age = sorted(self._clues, key=lambda key: self._clues[key].last)
            older = sorted(by_age[: -MAX_FINDINGS // 10], key=lambda key: self._clues[key].finding.score)
            for key in older[: len(self._clues) - MAX_FINDINGS]:
                del self._clues[key]
                self._dropped += 1

    def _ranking_clues(self) -> list[Clue]:
        clues = list(self._clues.values())
        if jobs := {clue.source for clue in clues if clue.finding.standalone}:
            clues = [
                each for each in clues if each.source not in jobs or each.finding.detector not in self._statistical
            ]
        clues = [each for each in clues if each.finding.score >= _LEAST_STANDALONE or not each.finding.standalone]
        if self.baseline and self.baseline.until is not None:
            clues = [clue for clue in clues if clue.end > self.baseline.until]
        before = len(clues)
        if self.expected.list():
            marks = self.expected.match(self.log.templates)
            clues = [clue for clue in clues if marks[clue.template] < 0 or clue.finding.whole_source]
        self._hidden = before - len(clues)
        return clues

    def _regroup(self) -> None:
        groups = [tuple(clues) for clues in group(self._ranking_clues())]
        unchanged = {clues: self._described.pop(clues) for clues in groups if clues in self._described}
        vacant = [incident for incident, _ in self._described.values()]
        self._described = unchanged
        for clues in groups:
            if clues in unchanged:
                continue
            lead = lead_of(clues)
            incident = describe(clues, lead, self.markers, has_time=self.log.has_time)
            if incident.score < _LEAST_SCORE and all(clue.finding.detector in self._statistical for clue in clues):
                continue
            first, last = min(clue.first for clue in clues), max(clue.last for clue in clues)
            same = [each for each in vacant if each.first_record <= last and first <= each.last_record]
            if same:
                vacant.remove(previous := min(same, key=lambda each: each.id))
            incident = replace(incident, id=previous.id if same else next(self._incident_ids))
            self._described[clues] = incident, lead
        spans = {incident.id: span_of(clues, lead) for clues, (incident, lead) in self._described.items()}
        incidents = discount_repeats((incident, clues, lead) for clues, (incident, lead) in self._described.items())
        by_score = sorted(incidents, key=lambda incident: (-incident.score, incident.record))
        self._listed = [(incident, *spans[incident.id]) for incident in by_score]

    def _ranked(self, now: int, following: bool) -> tuple[Incident, ...]:
        latest = self._latest if self.log.has_time else self._seen * UNTIMED_STEP_US
        present = max(now, latest)
        for rank, (incident, start, end) in enumerate(self._listed, 1):
            is_open = following and present - end <= NEAR_US
            recovered = _recovered(start, end, latest) if self.log.has_time else None
            if (rank, is_open, recovered) != (incident.rank, incident.open, incident.recovered):
                self._listed[rank - 1] = replace(incident, rank=rank, open=is_open, recovered=recovered), start, end
        return tuple(incident for incident, _, _ in self._listed)

    def _notices(self) -> tuple[Notice, ...]:
        texts = [*self.expected.problems]
        if self._missed:
            texts.append(f"{counted(self._missed, 'record')} aged out before any detector saw them. Raise spool_mb.")
        if self._hidden:
            hidden = counted(self._hidden, "finding")
            texts.append(f"Left out {hidden} about templates marked as expected. `logscope expect` lists the marks.")
        if self._dropped:
            texts.append(f"Only {MAX_FINDINGS:,} findings are kept; weaker ones were left out.")
        return (*self.log.notices, *self.runner.notices, *map(Notice, texts))


def _recovered(start: int, end: int, latest: int) -> bool | None:
    """Yes if the log goes on well past the trouble, no if the trouble lasts to its end. One moment says neither."""
    if end - start < 1_000_000:
        return None
    if latest - end > max(NEAR_US, (end - start) // 4):
        return True
    return False if latest - end <= (end - start) // 10 else None
