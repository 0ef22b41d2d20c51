"""Picks the finding that an incident lands on: the likely cause, not the loudest effect."""

from collections.abc import Sequence

from logscope.analysis.ranking.located import LocatedFinding
from logscope.analysis.ranking.parameters import (
    CLEAREST_SHARE,
    INSTANT_US,
    LEAST_REPEATS,
    LONGEST_SHIFT_US,
    MEDIUM_SCORE,
    NEAR_US,
    ONSET_ERROR_DIVISOR,
    RIGHT_BEFORE_US,
    SHIFT_ERROR_US,
)


def lead_of(findings: Sequence[LocatedFinding]) -> LocatedFinding:
    """The error that the ranking model takes for the cause, unless some news clearly came before it.

    `findings` are in order of onset. Where no error is likely a fault, it is the earliest credible one.
    """
    credible = [each for each in findings if each.is_credible]
    weighed = [each for each in credible if each.cause]
    if not weighed or not any(
        each.is_line and each.cause is not None and each.finding.score >= MEDIUM_SCORE for each in credible
    ):
        return earliest_credible(findings)
    cause = _best_of_record(max(weighed, key=lambda each: each.cause or 0), weighed)
    shifts = [each.start for each in credible if not each.is_line and each.cause is None]

    def is_tied(other: LocatedFinding) -> bool:
        """A lone line in another log is a bystander's, unless a silence or a shift begins with it."""
        is_more = other.source == cause.source or other.finding.count >= LEAST_REPEATS or not other.is_line
        return is_more or any(abs(start - other.start) <= SHIFT_ERROR_US for start in shifts)

    before = [each for each in credible if each.may_precede and each.start < cause.start - INSTANT_US and is_tied(each)]
    return earliest_credible([*before, cause]) if before else cause


def earliest_credible(findings: Sequence[LocatedFinding]) -> LocatedFinding:
    """A line that says what happened is preferred to a silence or a shift at about the same time in its source."""
    credible = [each for each in findings if each.is_credible]
    if not credible:
        return max(findings, key=lambda each: (not each.finding.supporting, each.finding.score))
    likely = next((each for each in credible if each.finding.score >= MEDIUM_SCORE), credible[0])
    credible = [each for each in credible if each.start >= likely.start - RIGHT_BEFORE_US]
    lines = [each for each in credible if each.is_line]
    estimates = [each for each in credible if not lines or _clearly_precedes(each, lines)]
    return _best_estimate(estimates) if estimates else _best_of_record(lines[0], lines)


def _clearly_precedes(estimate: LocatedFinding, lines: Sequence[LocatedFinding]) -> bool:
    """Whether it is earlier than every line, is likely a fault, and no line of its own source explains it."""
    return (
        estimate.start < lines[0].start - INSTANT_US
        and estimate.finding.score >= MEDIUM_SCORE
        and not any(_within_onset_error(estimate, line) for line in lines)
    )


def _best_estimate(estimates: Sequence[LocatedFinding]) -> LocatedFinding:
    """The strongest of the earliest. A message that became rarer comes last, as that is usually an effect."""
    earliest = (each for each in estimates if _within_onset_error(estimates[0], each))
    return max(earliest, key=lambda each: (each.finding.whole_source or not _is_absence(each), each.finding.score))


def _best_of_record(chosen: LocatedFinding, findings: Sequence[LocatedFinding]) -> LocatedFinding:
    """Of the findings about one record, the one with the best title."""
    same = (each for each in findings if each.finding.record == chosen.finding.record)
    return max(
        same, key=lambda each: (each.finding.title is not None, each.finding.detector != "services", each.finding.score)
    )


def _is_absence(located: LocatedFinding) -> bool:
    finding = located.finding
    return finding.seen is not None and finding.expected is not None and finding.seen < finding.expected


def _within_onset_error(estimate: LocatedFinding, other: LocatedFinding) -> bool:
    """Whether another finding of the same source begins within the error margin of the estimated start."""
    margin = max(NEAR_US, min(estimate.end - estimate.start, LONGEST_SHIFT_US) // ONSET_ERROR_DIVISOR)
    return other.source == estimate.source and other.start - estimate.start <= margin


def is_clearest(score: float, best: float) -> bool:
    """Whether an error is sure enough, beside the surest of its failure, to mark when that began."""
    return score >= CLEAREST_SHARE * best
