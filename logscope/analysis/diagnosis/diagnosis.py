"""Runs the stages on one window, and holds what they found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from logscope.analysis.diagnosis.blame import Link, links_of
from logscope.analysis.diagnosis.evidence import GroupEvidence
from logscope.analysis.diagnosis.group_evidence import group_evidence
from logscope.analysis.diagnosis.groups import LONG_HISTORY_US, ErrorGroup, error_groups
from logscope.analysis.diagnosis.lives import Lives, lives_in
from logscope.analysis.diagnosis.ranker import Ranker
from logscope.analysis.diagnosis.requests import RequestChange, request_changes
from logscope.analysis.diagnosis.window import Flags, Floats, Ints, Window
from logscope.analysis.ranking.parameters import LEAST_REPEATS, WORTH_SHOWING_SCORE

# For two kinds of noise that the model has never seen: a mesh's proxy, which complains whenever anything is slow to
# start, and an error that a log has lived with for long.
_UNTAUGHT_LOGIT = -4.0
_MOST_CHRONIC_SHARE = 0.3  # of a process's lines; an error that makes up more is no background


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
    """By the index of the group. `attribution.causes` fills it in."""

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
        chronic = np.array([self.is_chronic(index) for index in range(len(self.groups))], np.bool_)
        logits = self.ranker.logits("trouble", self.evidence)
        logits += _UNTAUGHT_LOGIT * np.logical_or(from_sidecar, chronic)
        is_bearable = chronic & np.array([not seen.never_routine for seen in self.evidence], np.bool_)
        return np.asarray(np.minimum(1 / (1 + np.exp(-logits)), np.where(is_bearable, WORTH_SHOWING_SCORE, 1)))

    @cached_property
    def is_reminder(self) -> Flags:
        """For each group, whether a supervisor only says in it that a known death still holds."""
        rows = {row for life in self.lives.of.values() for row in life.reminders}
        return np.array([group.rows[0] in rows for group in self.groups], np.bool_)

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

    def is_likeliest_cause(self, index: int) -> bool:
        return index in self.causes and self.causes[index].is_likeliest

    def is_chronic(self, index: int) -> bool:
        group, seen = self.groups[index], self.evidence[index]
        first, last = self.window.time[group.rows[[0, -1]]].tolist()
        is_background = group.is_spread(LEAST_REPEATS) and seen.share_of_lines < _MOST_CHRONIC_SHARE
        return is_background and not seen.last_words and last - first >= LONG_HISTORY_US
