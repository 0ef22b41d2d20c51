"""Adds what plugins found to what the built-in detectors found, without letting one undo another's result.

Each plugin's detector has been grouped and scored alone. An incident takes at most one group from each, so no plugin
can merge two failures, and joining only ever raises a score.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from logscope.analysis.ranking.group import onset_order, reach_of
from logscope.analysis.ranking.lead import earliest_credible
from logscope.analysis.ranking.parameters import HIGH_SCORE, NEAR_US
from logscope.analysis.ranking.score import ScoredGroup


class JoinedGroups:
    """The groups of one incident."""

    def __init__(self, first: ScoredGroup, *, is_built_in: bool) -> None:
        self.groups = [first]
        self._is_built_in = is_built_in

    @property
    def onset(self) -> int:
        return self.groups[0].lead.start

    @cached_property
    def _reach(self) -> int:
        """A plugin's window may be of any width, so only a built-in group draws in what begins while it lasts."""
        return max(map(reach_of, self.groups[0].core)) if self._is_built_in else self.onset + NEAR_US

    def admits(self, group: ScoredGroup) -> bool:
        return self.onset - NEAR_US <= group.lead.start <= self._reach

    def deciding(self) -> list[ScoredGroup]:
        """The groups that set where the incident lands and how far it extends, with the one that it lands on first.

        A plugin's group is among them only if it claims a failure, or no other lead is stronger than its own.
        """
        if len(self.groups) == 1:
            return self.groups
        scores = [0 if each.lead.finding.supporting else each.lead.finding.score for each in self.groups]
        least = min(HIGH_SCORE, max(scores))
        deciding = [
            each
            for number, (each, score) in enumerate(zip(self.groups, scores, strict=True))
            if score >= least or (self._is_built_in and number == 0)
        ]
        lead = earliest_credible(sorted((each.lead for each in deciding), key=onset_order))
        return sorted(deciding, key=lambda each: each.lead is not lead)


def join(built_in: Sequence[ScoredGroup], plugins: Iterable[Sequence[ScoredGroup]]) -> list[JoinedGroups]:
    incidents = [JoinedGroups(group, is_built_in=True) for group in built_in]
    for groups in plugins:
        hosts = sorted(
            (each for each in incidents if not each.groups[0].lead.finding.standalone), key=lambda each: each.onset
        )
        onsets, offered = [each.onset for each in hosts], set[JoinedGroups]()
        for group in groups:
            after = bisect_right(onsets, group.lead.start)
            neighbours = [] if group.lead.finding.standalone else hosts[max(after - 1, 0) : after + 1]
            if host := next((each for each in neighbours if each not in offered and each.admits(group)), None):
                host.groups.append(group)
                offered.add(host)
            else:
                incidents.append(JoinedGroups(group, is_built_in=False))
    return incidents
