"""Gives each built-in finding about an error group the ranking model's verdict on that group."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from logscope.analysis.attribution.bounds import can_dismiss, group_score, has_long_history
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.ranking.located import LocatedFinding
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, HIGH_SCORE, LONE_SCORE, SECOND_US
from logscope.parsing.base.levels import Level

_NOISE_FACTOR = 0.9 * CREDIBLE_SCORE  # the gravest noise is still listed, but neither leads nor prolongs an incident
_FELT_SECONDS, _STALL_SECONDS = 0.25, 5
_BRIEF_US = 20 * SECOND_US


class Weighing:
    def __init__(self) -> None:
        self._weighed: dict[LocatedFinding, LocatedFinding] = {}

    def update(self, findings: Iterable[LocatedFinding], around: Callable[[int], Diagnosis | None]) -> bool:
        """Says whether any verdict changed. A finding that no diagnosis covers any longer keeps its last one."""
        before, self._weighed = self._weighed, {}
        for each in findings:
            diagnosis, known = around(each.finding.record), before.get(each)
            if diagnosis and each.finding.record in diagnosis.window.ids:
                weighed = _weighed(each, diagnosis)
                known = known if known and vars(known) == vars(weighed) else weighed
            if known:
                self._weighed[each] = known
        return before != self._weighed

    def applied(self, finding: LocatedFinding) -> LocatedFinding:
        return self._weighed.get(finding, finding)


def _weighed(located: LocatedFinding, diagnosis: Diagnosis) -> LocatedFinding:
    """The model only lowers a detector's score. Where it sees more than the detectors, `services` reports that."""
    finding, window = located.finding, diagnosis.window
    row = finding.record - window.ids.start
    index = int(diagnosis.group_of[row])
    is_chatter = diagnosis.lives.starting[row] or window.says[row] & int(Says.START | Says.READY | Says.STOP)
    if index < 0 or finding.whole_source or not (located.is_line or finding.detector == "severity"):
        if located.is_line and is_chatter and finding.detector == "new":  # every start says things for the first time
            return replace(located, finding=replace(finding, score=_NOISE_FACTOR * finding.score, supporting=True))
        if window.is_job and finding.detector in ("rate", "silence"):  # a job's phases come and go
            return replace(located, finding=replace(finding, score=_NOISE_FACTOR * finding.score, supporting=True))
        if has_long_history(diagnosis, row):
            return replace(located, may_precede=True)
        if _is_jitter(located):
            return replace(located, finding=replace(finding, score=min(finding.score, LONE_SCORE)), cause=0)
        return located
    if can_dismiss(diagnosis, index):
        most = group_score(diagnosis, index)
        score = min(finding.score, max(most, _NOISE_FACTOR * finding.score))
        finding = replace(finding, score=score, supporting=finding.supporting or most < CREDIBLE_SCORE)
    cause, is_symptom = diagnosis.causes.get(index), diagnosis.groups[index].call or window.is_request[row]
    weighed = replace(
        located,
        finding=finding,
        cause=round(cause.probability + cause.is_likeliest, 2) if cause else 0,
        may_precede=has_long_history(diagnosis, row) and not (is_symptom or is_chatter),
    )
    if window.undated[row]:
        start, end = window.time[[row, min(located.last - window.ids.start, len(window.ids) - 1)]].tolist()
        return replace(weighed, start=start, end=max(start, end))
    return weighed


def _is_jitter(located: LocatedFinding) -> bool:
    """A slowdown that is brief, or too slight to feel. A short history cannot show that those are usual."""
    finding = located.finding
    is_slowdown = finding.detector == "values" and located.level < Level.WARNING and finding.score < HIGH_SCORE
    if not is_slowdown or finding.seen is None or finding.seen >= _STALL_SECONDS:
        return False
    return finding.seen < _FELT_SECONDS or located.end - located.start < _BRIEF_US
