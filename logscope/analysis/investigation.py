"""Runs the detectors on the new records of one log, and keeps the ranked incidents up to date."""

import time
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from logscope.analysis.attribution.diagnoser import Diagnoser
from logscope.analysis.attribution.suspects import suspects_of
from logscope.analysis.attribution.weighing import Weighing
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.detector import Detector, LogView
from logscope.analysis.diagnosis.ranker import shipped_ranker
from logscope.analysis.expected import Expected
from logscope.analysis.findings import Finding, Incident, Report
from logscope.analysis.ranking.changes import Change, ChangeTracker
from logscope.analysis.ranking.explain import describe, span_of
from logscope.analysis.ranking.group import group
from logscope.analysis.ranking.join import JoinedGroups, join
from logscope.analysis.ranking.located import LocatedFinding, locate
from logscope.analysis.ranking.parameters import NEAR_US, UNTIMED_STEP_US
from logscope.analysis.ranking.score import ScoredGroup, discount_repeats
from logscope.analysis.ranking.trim import surplus
from logscope.analysis.runner import Runner
from logscope.analysis.services_detector import Services
from logscope.analysis.tailing.tail import Moment, Tail
from logscope.analysis.telling.teller import Teller
from logscope.errors import Notice
from logscope.parsing.base.levels import Level
from logscope.store.log import Log
from logscope.store.query.search import IdArray, Mask
from logscope.store.query.windows import session_keys
from logscope.wording import counted

MAX_FINDINGS = 5000
"""For the built-in detectors together, and for each plugin's detector."""
_LEAST_SCORE = 0.25  # below this, built-in signals alone make no incident
_LEAST_STANDALONE = 0.05  # below this, a finding only says that its source is a job's log
_RECENT_SECONDS = 86_400  # wide enough for stamps read in the wrong zone
_GROWING_SECONDS = 5
_MAX_DIAGNOSED = 20  # incidents; as many as a report lists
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
        third_party: Collection[str] = (),
        max_backlog_bytes: int | None = None,
        is_wanted: Callable[[Log, IdArray], Mask] | None = None,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        """`third_party` names the detectors that are not built in. `is_wanted` is the test of the user's filters."""
        if session:
            session_keys(log, session, range(0))  # refuses a bad regex now, rather than inside a detector
        self.log = log
        self.baseline = baseline
        self.expected = expected or Expected()
        self.runner = Runner(detectors, third_party, max_backlog_bytes)
        self.report = Report(0, ())
        self._session = session
        self._third_party = third_party
        self._is_wanted = is_wanted
        self._wall_clock = wall_clock
        self._statistical = {detector.name for detector in detectors if getattr(detector, "statistical", False)}
        self._changes = ChangeTracker(log)
        own_ranker = next((each.ranker for each in detectors if isinstance(each, Services)), None)
        self._diagnoser, self._weighing = (
            Diagnoser(log, session, own_ranker or shipped_ranker(), wall_clock),
            Weighing(),
        )
        self._waiting: set[LocatedFinding] = set()  # errors that came after the latest diagnosis
        self._teller = Teller(log, self._statistical.difference(third_party))
        self._tail = Tail(log, self._statistical.difference(third_party), has_baseline=baseline is not None)
        self._kept: dict[Hashable, LocatedFinding] = {}
        self._serials, self._incident_ids = count(), count(1)
        self._scored: dict[tuple[LocatedFinding, ...], ScoredGroup] = {}
        self._described: dict[tuple[ScoredGroup, ...], tuple[Incident, int, int]] = {}
        self._listed: list[tuple[Incident, int, int]] = []  # worst first, each with its start and end
        self._seen = self._latest = self._expected_revision = 0
        self._missed = self._hidden = self._dropped = 0
        self._first_arrival = self._last_arrival = 0.0

    @property
    def changes(self) -> list[Change]:
        return self._changes.all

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
                self._changes.update(new[start : start + _PART_RECORDS])
            self._latest = max(self._latest, int(self.log.columns(new).time[-1]))
            self._last_arrival = self._wall_clock()
            self._first_arrival = self._first_arrival or self._last_arrival
        now = self._now(following)
        baseline = self.baseline and self.baseline.restated(self.log)
        diagnosed = self._diagnoser.update(baseline, following=following, urgent=bool(self._waiting))
        view = LogView(self.log, new, now, following, baseline, self._session, diagnoser=self._diagnoser)
        found = self.runner.run(view, hurry=following) if held else []
        if found:
            self._keep(found)
        weighed = bool(found or diagnosed) and self._weigh(found)
        if regroup := bool(found) or weighed or self._expected_revision != self.expected.revision:
            self._expected_revision = self.expected.revision
            self._regroup(following)
        ranked, moment = self._described.values(), self._moment(now)
        if self._tail.update(ranked, self._diagnoser.latest, moment, following=following, changed=regroup or diagnosed):
            self._list()
        records, routine = len(self.log) + self.log.aged_out, self._teller.routine(self._diagnoser.latest)
        self.report = Report(records, self._ranked(), self._notices(), routine, self._tail.learning)
        return self.report

    def _moment(self, now: int) -> Moment:
        log_end = self._latest if self.log.has_time else self._seen * UNTIMED_STEP_US
        return Moment(log_end, max(now, log_end), int((self._wall_clock() - self._last_arrival) * 1e6))

    def _now(self, following: bool) -> int:
        """The log's own time. It advances only for a log that is being written, so an old log is not called silent."""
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
            self._kept.pop(key, None)
            del latest[key]
        if keys := sorted(latest, key=lambda key: -latest[key].score):
            located = locate(self.log, [latest[key] for key in keys], [self._kept.get(key) for key in keys])
            self._kept |= {key: each for key, each in zip(keys, located, strict=True) if each}

    def _weigh(self, found: Sequence[Finding]) -> bool:
        """Says whether any finding's score changed. Those of plugins and models are left as they are."""
        self._diagnoser.cover(
            each.record for each in sorted(found, key=lambda each: -each.score) if not each.standalone
        )
        names = self._statistical.difference(self._third_party)
        findings = [each for each in self._kept.values() if each.finding.detector in names]
        diagnosed, waited = self._diagnoser.latest.window.ids.stop if self._diagnoser.latest else 0, self._waiting
        self._waiting = {each for each in findings if each.finding.record >= diagnosed and each.level >= Level.WARNING}
        return self._weighing.update(findings, self._diagnoser.around) or waited != self._waiting

    def _list(self) -> None:
        """Orders the incidents and names their suspects. One that no diagnosis covers keeps those that it had."""
        listed = [(self._tail.applied(incident), start, end) for incident, start, end in self._described.values()]
        self._listed = sorted(listed, key=lambda each: (-each[0].score, each[0].record))
        had = {each.id: each.suspects for each in self.report.incidents}
        for place, (incident, start, end) in enumerate(self._listed):
            is_job = any(each.standalone and self._plugin_of(each) is None for each in incident.findings[:1])
            is_told = not is_job and place < _MAX_DIAGNOSED
            diagnosis = self._diagnoser.around(incident.record) if is_told else None
            suspects = (diagnosis is None and had.get(incident.id)) or suspects_of(incident, (start, end), diagnosis)
            if is_told or suspects != incident.suspects or incident.account:
                incident = replace(incident, suspects=suspects)
                account = self._teller.account(incident, (start, end), diagnosis) if is_told else None
                self._listed[place] = replace(incident, account=account), start, end

    def _findings_to_rank(self) -> list[LocatedFinding]:
        findings = [self._weighing.applied(each) for each in self._kept.values() if each not in self._waiting]
        # Statistical findings say little about a job's log, so drop them where a built-in detector recognises a job.
        if jobs := {
            each.source for each in findings if each.finding.standalone and self._plugin_of(each.finding) is None
        }:
            findings = [
                each for each in findings if each.source not in jobs or each.finding.detector not in self._statistical
            ]
        findings = [each for each in findings if each.finding.score >= _LEAST_STANDALONE or not each.finding.standalone]
        if self.baseline and self.baseline.until is not None:
            findings = [each for each in findings if each.end > self.baseline.until]
        before = len(findings)
        if self.expected.list():
            records, templates = [each.finding.record for each in findings], [each.template for each in findings]
            covered = zip(findings, self.expected.covers(self.log, records, templates), strict=True)
            findings = [each for each, is_covered in covered if not is_covered or each.finding.whole_source]
        self._hidden = before - len(findings)
        return findings

    def _plugin_of(self, finding: Finding) -> str | None:
        """The name of its detector, or None if that is built in."""
        return finding.detector if finding.detector in self._third_party else None

    def _regroup(self, following: bool) -> None:
        """Ranks built-in findings and each plugin's separately, so that none displaces another's. Then joins them."""
        to_rank, earlier = self._findings_to_rank(), self._scored
        self._scored, forgotten, by_plugin = {}, set[LocatedFinding](), []
        for plugin in (None, *sorted(self._third_party)):
            own = group(each for each in to_rank if self._plugin_of(each.finding) == plugin)
            scored = [earlier.get(findings) or ScoredGroup.of(findings) for findings in own]
            groups = discount_repeats([each for each in scored if self._is_worth_listing(each)])
            forgotten |= self._surplus(plugin, groups, following)
            self._scored |= {each.findings: each for each in scored if each.lead not in forgotten}
            by_plugin.append([each for each in groups if each.lead not in forgotten])
        if forgotten:
            self._dropped += len(forgotten)
            self._kept = {
                key: each for key, each in self._kept.items() if self._weighing.applied(each) not in forgotten
            }
        self._describe(join(by_plugin[0], by_plugin[1:]), forgotten)

    def _is_worth_listing(self, scored: ScoredGroup) -> bool:
        detectors = (each.finding.detector for each in scored.findings)
        return scored.score >= _LEAST_SCORE or not self._statistical.issuperset(detectors)

    def _surplus(self, plugin: str | None, groups: Sequence[ScoredGroup], following: bool) -> set[LocatedFinding]:
        own = [self._weighing.applied(each) for each in self._kept.values() if self._plugin_of(each.finding) == plugin]
        if len(own) <= MAX_FINDINGS:
            return set()
        records = np.unique([each.finding.record for each in own])
        held = records[records >= self.log.ids.start]
        wanted = set(held[self._is_wanted(self.log, held)].tolist()) if self._is_wanted else set()
        return surplus(own, groups, MAX_FINDINGS, wanted=wanted, following=following)

    def _describe(self, incidents: Sequence[JoinedGroups], forgotten: Collection[LocatedFinding]) -> None:
        """Describes the incidents that have changed. Each keeps the id of the one that it grew from."""
        by_groups = {tuple(each.groups): each for each in incidents}
        replaced = [incident for groups, (incident, *_) in self._described.items() if groups not in by_groups]
        self._described = {groups: each for groups, each in self._described.items() if groups in by_groups}
        for groups, joined in by_groups.items():
            if groups in self._described:
                continue
            incident = describe(joined, self.changes, has_time=self.log.has_time)
            if previous := self._predecessor(groups, replaced):
                replaced.remove(previous)
            findings = tuple(each.finding for scored in groups for each in scored.findings if each not in forgotten)
            incident = replace(incident, id=previous.id if previous else next(self._incident_ids), findings=findings)
            self._described[groups] = incident, *span_of(joined)

    def _predecessor(self, groups: Sequence[ScoredGroup], replaced: Sequence[Incident]) -> Incident | None:
        """The oldest incident that one of these groups grew from, and that began with findings of the same origin."""
        for scored in groups if replaced else ():
            same = [
                each
                for each in replaced
                if self._plugin_of(each.findings[0]) == self._plugin_of(scored.lead.finding)
                and self._tail.continues(scored, each)
            ]
            if same:
                return min(same, key=lambda each: each.id)
        return None

    def _ranked(self) -> tuple[Incident, ...]:
        for rank, (incident, start, end) in enumerate(self._listed, 1):
            outcome = _recovered(start, end, self._latest) if self.log.has_time else None
            outcome = outcome or (None if incident.severity == "low" else outcome)  # nothing broke that could recover
            is_open, outcome = self._tail.course(incident, end, outcome)
            if (rank, is_open, outcome) != (incident.rank, incident.open, incident.recovered):
                self._listed[rank - 1] = replace(incident, rank=rank, open=is_open, recovered=outcome), start, end
        return tuple(incident for incident, _, _ in self._listed)

    def _notices(self) -> tuple[Notice, ...]:
        notices = [*self.log.notices, *self.runner.notices, *map(Notice, self.expected.problems)]
        if self._missed:
            missed = f"{counted(self._missed, 'record')} aged out before any detector saw them. Raise spool_mb."
            notices.append(Notice(missed, unfinished=True))
        texts = []
        if self._hidden:
            hidden = counted(self._hidden, "finding")
            texts.append(f"Left out {hidden} about templates marked as expected. `logscope expect` lists the marks.")
        if self._dropped:
            texts.append(f"Only {MAX_FINDINGS:,} findings are kept; weaker ones were left out.")
        return (*notices, *map(Notice, texts))


def _recovered(start: int, end: int, latest: int) -> bool | None:
    """True if the log goes on well past the incident, False if the incident lasts to its end, else None."""
    if end - start < 1_000_000:
        return None
    if latest - end > max(NEAR_US, (end - start) // 4):
        return True
    return False if latest - end <= (end - start) // 10 else None
