"""Matches stored templates with a log's when free text is pooled on one side only, or under other frames.

A short log keeps each line of free text as a template, and so did the first release, whatever the log's size.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.levels import Level
from logscope.parsing.templates.free_text import TEXT_SLOTS, Frame, FrameSet
from logscope.parsing.templates.table import REPEATS_TO_LEAVE, WILDCARD, Templates
from logscope.parsing.templates.value_slots import masked_and_implied

OVERFLOW = "<*> (messages past the limit on templates)"  # the first release stored all past 20,000 templates as this
_LEAST_COVERED = 10  # one stored message does not stand for a whole pool


class FreeTextMatcher:
    def __init__(self, stored: Sequence[str]) -> None:
        self._stored = stored
        self._overflow = stored.index(OVERFLOW) if OVERFLOW in stored else -1
        self.pools = {number: parsed for number, text in enumerate(stored) if (parsed := Frame.parse(text))}
        """The frame and gravity of each stored pool, by its index."""
        self._numbers = {parsed: number for number, parsed in self.pools.items()}
        self._frames = {
            gravity: FrameSet(frame for frame, own in self._numbers if own == gravity) for gravity in TEXT_SLOTS
        }

    def find(self, templates: Templates, template_id: int) -> int:
        """For a template that is not stored as such: the index of a stored text that stands for it, or -1."""
        gravity = templates.gravity(template_id)
        frame = self._frames[gravity].find(templates.messages(template_id)[0])
        own = templates.pools()[template_id] if templates.is_free_text(template_id) else None
        # A pool without a frame fits anything, so it vouches for no warning or error, and for nothing that repeats.
        is_chatter = gravity == Level.INFO and (own is not None or templates.is_rare(template_id))
        if frame and (frame != Frame() or is_chatter):
            return self._numbers[frame, gravity]
        if own is None:
            return -1
        fits = FrameSet([own]).find
        covered = [
            number
            for number, text in enumerate(self._stored)
            if fits(text) and (self.pools[number][1] == gravity if number in self.pools else number != self._overflow)
        ]
        if self._overflow >= 0 and (covered or is_chatter):
            return self._overflow
        wide = [n for n in covered if n in self.pools or (WILDCARD in self._stored[n] and own != Frame())]
        return wide[0] if wide else covered[0] if len(covered) >= _LEAST_COVERED else -1

    def recount(
        self, templates: Templates, matches: NDArray[np.int32], stored: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """How often each of the log's templates was stored, by level, and what is left of `stored` outside the log's
        pools. `stored` has a row for each stored text, and a last row of zeros."""
        counts, left = stored[matches], stored.copy()
        # A stored pool may hold a few records of any one message, but no more, or the message would have left it.
        for number in np.flatnonzero(np.isin(matches, list(self.pools))).tolist():
            if not templates.is_free_text(number) and WILDCARD not in templates.text(number):
                counts[number] = counts[number].clip(max=REPEATS_TO_LEAVE)
        pools = {(frame, templates.gravity(n)): n for n, frame in templates.pools().items() if n < len(matches)}
        if not pools:
            return counts, left
        frames = {gravity: FrameSet(frame for frame, own in pools if own == gravity) for gravity in TEXT_SLOTS}
        apart = {match for number, match in enumerate(matches.tolist()) if templates.is_statement(number)}
        apart = (apart - set(self.pools)) | {self._overflow}
        counts[ids := list(pools.values())] = 0
        for number, level in np.argwhere(stored).tolist():
            gravity = Level(max(level, self._gravities[number]))
            if number not in apart and (frame := frames.get(gravity, FrameSet()).find(self._stored[number])):
                counts[pools[frame, gravity], level] += stored[number, level]
                left[number, level] = 0
        for number in ids:  # its frame is narrower than the stored one, or lies wholly in the overflow
            if not counts[number].any():
                counts[number] = stored[matches[number]].clip(max=None if matches[number] in self.pools else 1)
        totals = counts[ids].sum(axis=0)
        counts[ids] += stored[self._overflow] * counts[ids] // totals.clip(min=1)
        left[self._overflow, totals > 0] = 0
        return counts, left

    @cached_property
    def _gravities(self) -> list[int]:
        """Of each stored text, as far as its words tell."""
        implied = masked_and_implied(pl.Series(list(self._stored), dtype=pl.String))[1].clip(min=Level.INFO).tolist()
        return [self.pools[number][1] if number in self.pools else level for number, level in enumerate(implied)]
