"""Runs the stages on one window, and holds what they found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from logscope.analysis.diagnosis.blame import Link, links_of
from logscope.analysis.diagnosis.evidence import GroupEvidence
from logscope.analysis.diagnosis.group_evidence import group_evidence
from logscope.analysis.diagnosis.groups import CLEAR_GAIN, ErrorGroup, error_groups
from logscope.analysis.diagnosis.lives import Lives, lives_in
from logscope.analysis.diagnosis.ranker import Ranker
from logscope.analysis.diagnosis.requests import RequestChange, request_changes
from logscope.analysis.diagnosis.window import Floats, Ints, Window
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, LEAST_REPEATS, LONE_SCORE, MEDIUM_SCORE, SECOND_US

# For two kinds of noise that the model has never seen: a mesh's proxy, which complains whenever anything is slow to
# start, and an error that a log has lived with for long.
_UNTAUGHT_LOGIT = -3.0
_DOWN_SCORE = 0.9
# The model learnt from shorter histories. After this long, that a message is new says more than it can know.
_LONG_HISTORY_US = 600 * SECOND_US
_MOST_CHRONIC_SHARE = 0.3  # of a process's lines; an error that makes up more is no background
_FLOOD_GAIN = 60.0  # of log likelihood; the model cannot tell a clearer burst from this one
_MOST_MISSED = 4  # lines that an even spread would have put before the first one
_SEVERAL_SERVICES = 3  # among so many, routine errors are to be expected before any has been seen
_DIGITS = 3  # a tail regroups only when a score changes by this much


class Cause(NamedTuple):
    probability: float
    """That this group, among those of its failure, says what is wrong."""
    is_likeliest: bool


@dataclass(frozen=True, eq=False)
class Diagnosis:
    window: Window
    lives: Lives
    groups: list[ErrorGroup]
    links: list[Link | None]
    """One for each group, as are `evidence` and `troubles`."""
    evidence: list[GroupEvidence]
    ranker: Ranker
    causes: dict[int, Cause] = field(default_factory=dict)
    """By the index of the group. The last stage, `causes`, fills it in."""

    @classmethod
    def of(cls, window: Window, ranker: Ranker) -> Self:
        lives = lives_in(window)
        groups = error_groups(window, lives)
        links = links_of(groups, lives, window)
        return cls(window, lives, groups, links, group_evidence(window, lives, groups, links), ranker)

    @cached_property
    def troubles(self) -> Floats:
        """The probability that it is part of a failure."""
        window = self.window
        from_sidecar = np.array([window.writers[window.writer[group.rows[0]]].is_sidecar for group in self.groups])
        is_chronic = np.array([self._is_chronic(index) for index in range(len(self.groups))])
        logits = self.ranker.logits("trouble", self.evidence) + _UNTAUGHT_LOGIT * (from_sidecar + 0 + is_chronic)
        return np.asarray(1 / (1 + np.exp(-logits)))

    @cached_property
    def changes(self) -> list[RequestChange]:
        # A request whose failed call names the callee has told its story, and would only point to the caller.
        blaming = [group.rows for group, link in zip(self.groups, self.links, strict=True) if link]
        return request_changes(self.window, np.concatenate([np.zeros(0, np.int64), *blaming]))

    @cached_property
    def group_of(self) -> Ints:
        """For each row, the index of its group, or -1."""
        indexes = np.full(len(self.window.ids), -1)
        for index, group in enumerate(self.groups):
            indexes[group.rows] = index
        return indexes

    def credence(self, index: int) -> float:
        """The score of a group. The cause of a failure may look harmless alone, and a death needs no second sign."""
        seen, cause = self.evidence[index], self.causes.get(index)
        least = _DOWN_SCORE if seen.is_down else LONE_SCORE if cause and cause.is_likeliest else 0
        return round(max(float(self.troubles[index]), least), _DIGITS)

    def has_long_history(self, row: int) -> bool:
        """In its own process's log, since logs that were fetched together may reach back very differently."""
        window = self.window
        earlier = window.rows_of_writer[int(window.writer[row])][0]
        return bool(window.ids.start or window.time[row] - window.time[earlier] >= _LONG_HISTORY_US)

    def can_dismiss(self, index: int) -> bool:
        """Whether the log gives any ground to call a group harmless. If not, its detector's score stands."""
        group, seen, window = self.groups[index], self.evidence[index], self.window
        if (
            max(seen.while_starting, seen.during_a_restart, seen.ended_with_a_start) > MEDIUM_SCORE
            and not seen.last_words
        ):
            return len(window.ids) > len(group.rows)
        is_flood = seen.error and not seen.refused_request and group.began >= _FLOOD_GAIN
        if is_flood or (self.has_long_history(int(group.rows[0])) and not group.elsewhere):
            return False
        is_one_of_many = bool(self._routine - {index}) and not seen.critical
        return len(window.services) >= _SEVERAL_SERVICES or is_one_of_many or _is_spread(group, LEAST_REPEATS)

    def _is_chronic(self, index: int) -> bool:
        group, seen = self.groups[index], self.evidence[index]
        first, last = self.window.time[group.rows[[0, -1]]].tolist()
        is_background = _is_spread(group, LEAST_REPEATS) and seen.share_of_lines < _MOST_CHRONIC_SHARE
        is_grave = seen.unreachable or seen.never_routine or seen.last_words
        return is_background and not is_grave and last - first >= _LONG_HISTORY_US

    @cached_property
    def _routine(self) -> set[int]:
        """The errors that this log lives with."""
        harmless = np.flatnonzero(self.troubles < CREDIBLE_SCORE).tolist()
        errors = (
            index for index in harmless if self.evidence[index].error and not self.evidence[index].refused_request
        )
        return {index for index in errors if _is_spread(self.groups[index], 2)}


def _is_spread(group: ErrorGroup, least: int) -> bool:
    """Whether it came at least so often, and neither in a burst nor only late in the log."""
    is_even = group.began < CLEAR_GAIN and len(group.rows) * group.first_seen < _MOST_MISSED
    return is_even and len(group.rows) + group.elsewhere >= least
