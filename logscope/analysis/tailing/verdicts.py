"""Decides whether a tail should alert yet. The ranking judges each error alone, and has seen only a few lines of it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from logscope.analysis.attribution.bounds import can_dismiss
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import (
    CREDIBLE_SCORE,
    HIGH_SCORE,
    LEAST_REPEATS,
    LONE_SCORE,
    NEAR_US,
    SECOND_US,
)
from logscope.analysis.ranking.score import severity_of
from logscope.parsing.base.batch import Flag
from logscope.store.log import Log

_SPEAK_AGAIN_US = 10 * SECOND_US  # a process that has survived an error logs again within this
_RESTART_US = 30 * SECOND_US  # an orderly restart is over within this
_FLOOD_RECORDS = 10  # fewer lines within a second or two may be one event
_ONE_REQUEST_US = SECOND_US  # errors closer than this may all be one request's, logged by each service on its way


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

    def judge(self, incidents: Iterable[tuple[Incident, int]], diagnosis: Diagnosis, *, learning: bool) -> None:
        """Each incident comes with its end. One that the diagnosis does not cover keeps its verdict."""
        before, self._by_id = self._by_id, {}
        for incident, end in incidents:
            verdict = before.get(incident.id)
            is_recent = diagnosis.window.end - end <= NEAR_US
            if incident.last_record in diagnosis.window.ids and incident.first_record in diagnosis.window.ids:
                verdict = self._verdict(incident, diagnosis, learning)
                if not is_recent:  # only trouble that is going on is raised, and it then stays as it was told
                    verdict = replace(verdict, least=before.get(incident.id, _Verdict()).least)
            elif verdict:
                verdict = replace(verdict, down=verdict.down & {*diagnosis.window.unheard, *_down(diagnosis)})
            if verdict and verdict != _Verdict():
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
        window, indexes, others = diagnosis.window, set[int](), [LONE_SCORE]
        for finding in incident.findings:
            is_line = finding.detector in self._signals and finding.start is None and finding.record in window.ids
            index = int(diagnosis.group_of[finding.record - window.ids.start]) if is_line else -1
            if index < 0:
                others.append(finding.score)
            elif finding.score >= CREDIBLE_SCORE and not finding.supporting:
                indexes.add(index)
        down = frozenset(name for name, index in _down(diagnosis).items() if index in indexes)
        if indexes and all(self._is_doubtful(diagnosis, index) for index in indexes):
            until = _held_until(diagnosis, indexes, learning)
            if until >= window.end:
                return _Verdict(most=max(others), until=until, down=down)
        return _Verdict(least=HIGH_SCORE * _is_corroborated(diagnosis, indexes), down=down)

    def _is_doubtful(self, diagnosis: Diagnosis, index: int) -> bool:
        """Whether the group is neither repeated nor a sure death, in a log where errors may be routine."""
        window, rows, seen = diagnosis.window, diagnosis.groups[index].rows, diagnosis.evidence[index]
        is_repeated = len(rows) >= _FLOOD_RECORDS or len(np.unique(window.time[rows] // SECOND_US)) >= LEAST_REPEATS
        if is_repeated or not can_dismiss(diagnosis, index):
            return False
        if not seen.last_words:
            return True
        record = window.ids[rows[-1]]
        # A handled exception goes through the logger, which stamps it. A crash is written by the runtime.
        is_logged = (
            record in self._log.ids and not self._log.columns(range(record, record + 1)).flags[0] & Flag.NO_STAMP.value
        )
        return is_logged and not (seen.deaths or seen.unclean_exit or window.saying(Says.FATAL)[rows].any())


def _down(diagnosis: Diagnosis) -> dict[str, int]:
    """Each service that is down, with the group of its last words."""
    lives = diagnosis.lives.of.items()
    return {name: int(diagnosis.group_of[life.deaths[-1].row]) for name, life in lives if life.is_down}


def _held_until(diagnosis: Diagnosis, indexes: Collection[int], learning: bool) -> float:
    """For errors that are all doubtful. Those of an orderly restart that has ended well are held for good."""
    evidence, time = diagnosis.evidence, diagnosis.window.time
    began = {index: int(time[diagnosis.groups[index].rows[0]]) for index in indexes}
    if in_restart := [index for index in indexes if evidence[index].during_a_restart]:
        is_back = all(evidence[index].ended_with_a_start for index in in_restart)
        return math.inf if is_back else min(began[index] for index in in_restart) + _RESTART_US
    return min(began.values()) + _SPEAK_AGAIN_US if learning else -math.inf


def _is_corroborated(diagnosis: Diagnosis, indexes: Collection[int]) -> bool:
    """Whether its errors repeat when counted together, and the services that log them add up to a failure."""
    troubled = [index for index in indexes if diagnosis.troubles[index] >= CREDIBLE_SCORE]
    by_service: dict[str, float] = {}
    for index in troubled:
        service = diagnosis.groups[index].service
        by_service[service] = max(by_service.get(service, 0), float(diagnosis.troubles[index]))
    if len(troubled) < 2:
        return False
    times = diagnosis.window.time[np.concatenate([diagnosis.groups[index].rows for index in troubled])]
    is_repeated = len(times) >= LEAST_REPEATS and int(np.ptp(times)) >= _ONE_REQUEST_US
    return is_repeated and 1 - math.prod(1 - each for each in by_service.values()) >= HIGH_SCORE
