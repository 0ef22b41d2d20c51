"""Keeps, for each incident of a tail, whether it is held low or raised, and whose death keeps it open."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.findings import Finding, Incident
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, HIGH_SCORE, LONE_SCORE, NEAR_US
from logscope.analysis.ranking.score import severity_of
from logscope.analysis.tailing.confirmation import is_corroborated, is_persistent
from logscope.analysis.tailing.doubt import has_blown_over, held_until
from logscope.store.log import Log


@dataclass(frozen=True)
class _Verdict:
    least: float = 0
    most: float = 1
    until: float = math.inf
    """On the log's clock."""
    down: frozenset[str] = frozenset()
    """The services that died in it, and have not come back."""


class Verdicts:
    def __init__(self, log: Log, signals: Collection[str]) -> None:
        """`signals` names the built-in statistical detectors. What any other finds is never held."""
        self._log, self._signals = log, signals
        self._by_id: dict[int, _Verdict] = {}
        self._held: set[int] = set()  # the first record of each error group that has been held low

    def judge(self, incidents: Iterable[tuple[Incident, int]], diagnosis: Diagnosis, *, learning: bool) -> None:
        """Each incident comes with its end. One that the diagnosis does not cover keeps its verdict."""
        before, self._by_id, window = self._by_id, {}, diagnosis.window
        self._held = {record for record in self._held if record in window.ids}
        for incident, end in incidents:
            verdict = known = before.get(incident.id, _Verdict())
            if incident.last_record in window.ids and incident.first_record in window.ids:
                verdict = self._verdict(incident, diagnosis, learning)
                if window.end - end > NEAR_US:  # only trouble that is going on is raised
                    verdict = replace(verdict, least=0)
                if known.least and verdict.most == 1:  # and it then stays as it was told
                    verdict = replace(verdict, least=known.least)
            else:
                verdict = replace(known, down=known.down & {*window.unheard, *_down(diagnosis)})
            if verdict != _Verdict():
                self._by_id[incident.id] = verdict

    def expire(self, now: float) -> bool:
        """Ends the holds that have run out, and says whether there were any."""
        over = {key: _Verdict(down=each.down) for key, each in self._by_id.items() if each.until < now}
        self._by_id |= over
        return bool(over)

    def applied(self, incident: Incident) -> Incident:
        if (verdict := self._by_id.get(incident.id)) is None:
            return incident
        score = min(max(incident.score, verdict.least), verdict.most)
        return replace(incident, score=score, severity=severity_of(score))

    def is_down(self, incident: Incident) -> bool:
        """Whether a process died in it and has not come back. The errors may stop, but it has not recovered."""
        return incident.severity != "low" and incident.id in self._by_id and bool(self._by_id[incident.id].down)

    def _verdict(self, incident: Incident, diagnosis: Diagnosis, learning: bool) -> _Verdict:
        scores, others = self._sorted(incident, diagnosis)
        down = frozenset(name for name, index in _down(diagnosis).items() if index in scores)
        signals = (each for each in others if each.detector in self._signals)
        if not learning and is_persistent(diagnosis, scores, signals):
            return _Verdict(least=HIGH_SCORE, down=down)
        most = max([LONE_SCORE, *(each.score for each in others)])
        firsts = {index: diagnosis.window.ids[diagnosis.groups[index].rows[0]] for index in scores}
        going = [index for index in scores if not (firsts[index] in self._held and has_blown_over(diagnosis, index))]
        if (until := held_until(self._log, diagnosis, going, learning=learning)) >= diagnosis.window.end:
            self._held.update(firsts.values())
            return _Verdict(most=most, until=until, down=down)
        if is_corroborated(diagnosis, going):
            return _Verdict(least=HIGH_SCORE, down=down)
        self._held.difference_update(firsts[index] for index in going)
        return _Verdict(most=max([most, *map(scores.__getitem__, going)]) if len(going) < len(scores) else 1, down=down)

    def _sorted(self, incident: Incident, diagnosis: Diagnosis) -> tuple[dict[int, float], list[Finding]]:
        """The best score of each credible error group, by its index, and the findings that are about no group."""
        ids, scores, others = diagnosis.window.ids, dict[int, float](), list[Finding]()
        for finding in incident.findings:
            is_line = finding.start is None or finding.detector == "severity"
            is_grouped = finding.detector in self._signals and is_line and finding.record in ids
            index = int(diagnosis.group_of[finding.record - ids.start]) if is_grouped else -1
            if index < 0:
                others.append(finding)
            elif finding.score >= CREDIBLE_SCORE and not finding.supporting:
                scores[index] = max(finding.score, scores.get(index, 0))
        return scores, others


def _down(diagnosis: Diagnosis) -> dict[str, int]:
    """Each service that is down, with the group of its last words."""
    lives = diagnosis.lives.of.items()
    return {name: int(diagnosis.group_of[life.deaths[-1].row]) for name, life in lives if life.is_down}
