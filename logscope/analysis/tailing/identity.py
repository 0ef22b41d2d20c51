"""Decides whether an incident is an earlier one that has grown, or a new one."""

from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import MEDIUM_SCORE
from logscope.analysis.ranking.score import ScoredGroup


def grew_from(scored: ScoredGroup, earlier: Incident) -> bool:
    """A likely fault may take in the noise that came just before it, but does not continue it."""
    own = scored.findings
    if scored.score >= MEDIUM_SCORE:
        telling = [scored.lead, *(each for each in own if each.is_credible and each.finding.score >= MEDIUM_SCORE)]
        # What raised an alert stays part of the failure for as long as it is believed.
        own = tuple(scored.core if earlier.severity != "low" else telling)
    return earlier.first_record <= max(each.last for each in own) and (
        min(each.first for each in own) <= earlier.last_record
    )
