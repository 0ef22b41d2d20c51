"""Keeps what a tail has decided about its incidents, from one step to the next."""

from collections.abc import Collection
from typing import NamedTuple

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import NEAR_US
from logscope.analysis.ranking.score import ScoredGroup
from logscope.analysis.tailing.identity import grew_from
from logscope.analysis.tailing.learning import is_learning
from logscope.analysis.tailing.recovery import Relapses
from logscope.analysis.tailing.verdicts import Verdicts
from logscope.store.log import Log


class Moment(NamedTuple):
    """Where a tail stands on the log's clock."""

    log_end: int
    now: int
    """It runs on past the end only for a log that is being written."""
    idle_us: int
    """How long ago the last record arrived."""


class Tail:
    """It changes nothing while the log is not followed."""

    def __init__(self, log: Log, signals: Collection[str], *, has_baseline: bool) -> None:
        """`signals` names the built-in statistical detectors."""
        self.learning = not has_baseline
        self._log, self._verdicts, self._relapses = log, Verdicts(log, signals), Relapses()
        self._following, self._moment = False, Moment(0, 0, 0)

    def update(
        self,
        ranked: Collection[tuple[Incident, int, int]],
        diagnosis: Diagnosis | None,
        moment: Moment,
        *,
        following: bool,
        changed: bool,
    ) -> bool:
        """Says whether the incidents must be listed again. Each comes with its start and end."""
        was_following, self._following, self._moment = self._following, following, moment
        self.learning = self.learning and following and is_learning(self._log, moment.now)
        if following and changed and diagnosis:
            self._verdicts.judge(((incident, end) for incident, _, end in ranked), diagnosis, learning=self.learning)
            self._relapses.keep({incident.id for incident, _, _ in ranked})
        return self._verdicts.expire(moment.log_end + moment.idle_us) or changed or following != was_following

    def applied(self, incident: Incident) -> Incident:
        """The incident with the score that the tail gives it."""
        return self._verdicts.applied(incident) if self._following else incident

    def continues(self, scored: ScoredGroup, earlier: Incident) -> bool:
        return grew_from(scored, self.applied(earlier))

    def course(self, incident: Incident, end: int, recovered: bool | None) -> tuple[bool, bool | None]:
        """Whether it is open, and whether it has recovered. `recovered` is what a scan would say."""
        if not self._following:
            return False, recovered
        if self._verdicts.is_down(incident):
            return True, False
        if self._relapses.is_open(incident.id, end, self._moment.now):
            return True, False if recovered is False else None
        # A tail cannot wait as long as a scan may look ahead. It reopens an incident that resumes.
        has_gone_on = incident.severity != "low" and self._moment.log_end - end > NEAR_US // 2
        return False, has_gone_on or recovered
