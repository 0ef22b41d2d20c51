"""Decides how bad an incident is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from logscope.analysis.findings import Severity
from logscope.analysis.ranking.lead import lead_of
from logscope.analysis.ranking.located import LocatedFinding
from logscope.analysis.ranking.parameters import (
    AGREEMENT_WEIGHT,
    HIGH_SCORE,
    MAX_SCORED_TEMPLATES,
    MEDIUM_SCORE,
    ROUTINE_FACTOR,
    ROUTINE_REPEATS,
)
from logscope.parsing.base.levels import Level


@dataclass(frozen=True)
class ScoredGroup:
    """The findings about one failure, either of the built-in detectors together or of one plugin's detector."""

    findings: tuple[LocatedFinding, ...]
    lead: LocatedFinding
    score: float
    repeats: int = 0
    """If its score was lowered as routine, how many groups begin as it does."""

    @classmethod
    def of(cls, findings: tuple[LocatedFinding, ...]) -> Self:
        return cls(findings, lead_of(findings), _score_of(findings))

    @property
    def core(self) -> list[LocatedFinding]:
        """The findings that decide where it begins and ends."""
        return [self.lead, *(each for each in self.findings if each.is_credible)]


def severity_of(score: float) -> Severity:
    return "high" if score >= HIGH_SCORE else "medium" if score >= MEDIUM_SCORE else "low"


def joint_score(groups: Sequence[ScoredGroup]) -> float:
    """The strongest group's score, raised by the others. It is never lower than that of any one."""
    best, *rest = sorted(groups, key=lambda each: -each.score)
    score = best.score
    for each in rest:
        if len(each.findings) > 1 or not _repeats_the_line(each.lead, best.lead):
            score += (1 - score) * AGREEMENT_WEIGHT * each.score
    return score


def discount_repeats(groups: Sequence[ScoredGroup]) -> list[ScoredGroup]:
    """Where many groups begin with one event, a medium one becomes low if stronger ones hold all its templates."""
    alike: dict[tuple[int, Level], list[int]] = {}
    for index, lead in enumerate(each.lead for each in groups):
        if not (lead.finding.standalone or lead.finding.whole_source or lead.level == Level.CRITICAL):
            alike.setdefault((lead.template, lead.level), []).append(index)
    discounted = list(groups)
    for repeats in (indexes for indexes in alike.values() if len(indexes) >= ROUTINE_REPEATS):
        reported: set[int] = set()
        for index in sorted(repeats, key=lambda index: -groups[index].score):
            group = groups[index]
            templates = {each.template for each in group.findings if each.is_credible}
            if severity_of(group.score) == "medium" and reported and templates <= reported:
                discounted[index] = replace(group, score=group.score * ROUTINE_FACTOR, repeats=len(repeats))
            reported |= templates
    return discounted


def _score_of(findings: Sequence[LocatedFinding]) -> float:
    """The strongest finding, raised by other detectors that agree and by other templates in trouble."""
    best, *rest = sorted(findings, key=lambda each: -each.finding.score)
    doubt = 1 - best.finding.score
    detectors, templates = {best.finding.detector}, {best.template}
    for each in rest:
        if _repeats_the_line(each, best) or _was_weighed_with(each, best):
            continue
        is_new_trouble = each.template not in templates and each.level >= Level.WARNING and each.is_credible
        if each.finding.detector not in detectors or (is_new_trouble and len(templates) < MAX_SCORED_TEMPLATES):
            doubt *= 1 - AGREEMENT_WEIGHT * each.finding.score
            detectors.add(each.finding.detector)
            templates.add(each.template)
    return 1 - doubt if rest else best.finding.score


def _repeats_the_line(located: LocatedFinding, other: LocatedFinding) -> bool:
    """That one line is both severe and new is a single fact, not a second opinion."""
    return located.finding.count == 1 and located.finding.record == other.finding.record and located.is_line


def _was_weighed_with(located: LocatedFinding, best: LocatedFinding) -> bool:
    """The ranking model has already seen all the errors, so only a credible finding of another kind adds to one."""
    judged = [each.cause is not None for each in (located, best)]
    return all(judged) or (any(judged) and not located.is_credible)
