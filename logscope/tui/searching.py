"""`/`, `n` and `N`, and the count of matches."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from logscope.reports.plain import printable
from logscope.store.search import IdArray, Matches, Pattern
from logscope.tui.jobs import Tick
from logscope.tui.listing import Listing
from logscope.tui.part import Part
from logscope.tui.prompt import Prompt

if TYPE_CHECKING:
    from logscope.tui.log_page import LogPage


class Searching(Part):
    def __init__(self, page: "LogPage") -> None:
        super().__init__(page)
        self._text = ""
        self._history: list[str] = []
        self._matches: Matches | None = None
        self._counted: Listing | None = None
        self.found: IdArray | None = None
        """The matches on show, by rising id, once they have been counted."""
        self.next, self.previous = partial(self._seek, 1), partial(self._seek, -1)

    def ask(self) -> None:
        hint = 'a regex, or "literal text" (^r); a capital makes case matter'
        self.page.prompt = Prompt("/", self._search, hint=hint, history=self._history, takes_pattern=True)

    def clear(self) -> None:
        self.jobs.cancel("count")
        self.desk.look = replace(self.desk.look, pattern=None)
        self._matches = self._counted = self.found = None

    def keep_up(self) -> None:
        self.jobs.when_free("count", self._count)

    def status(self) -> str:
        if self._matches is None:
            return ""
        name = printable(f"/{self._text[:16]}{'…' * (len(self._text) > 16)}")
        if self.found is None:
            return f"{name}  counting…"
        record = self.pane.record
        index = int(self.found.searchsorted(-1 if record is None else record))
        if index < len(self.found) and self.found[index] == record:
            return f"{name}  {index + 1:,} of {len(self.found):,}"
        return f"{name}  {len(self.found):,} {'match' if len(self.found) == 1 else 'matches'}"

    def _search(self, text: str) -> None:
        if text := text or self._text:
            self._begin(text)
            self._seek(1, from_here=True)

    def _begin(self, text: str) -> None:
        pattern = Pattern.parse(text)
        self.clear()
        self._text, self._matches = text, Matches(self.desk.log, pattern.matches)
        self.desk.look = replace(self.desk.look, pattern=pattern)
        self._count()

    def _seek(self, direction: int, *, from_here: bool = False) -> None:
        if self._matches is None and self._text:
            self._begin(self._text)
        if self._matches is None:
            self.page.say("Press / to search.")
            return
        scope = " in what the filters show" if self.desk.active_filters else ""
        missing = f"No match for {self._text}{scope}."
        self.page.moving.seek(self._matches.passes, direction, self._show, missing, wrap=True, from_here=from_here)

    def _show(self, record: int) -> None:
        """Opens the trace or scrolls sideways, if that is what it takes to see the match."""
        self.pane.prepare(self.page.palette, self.viewer.size.width)
        place = self.pane.rows.first_match(record)
        line, cell = place or (0, 0)
        self.page.moving.go(record, line)
        if place is None:
            self.page.say("The match lies beyond what can be drawn of this record. Press s to save it whole.")
        elif cell > (room := self.pane.rows.body_width) - min(len(self._text) + 12, room // 2):
            self.pane.shift = cell - room // 2

    def _count(self) -> None:
        listing, pattern = self.desk.listing, self.desk.look.pattern
        if self._matches is None or pattern is None or self._counted is listing:
            return
        if self._matches.log is not listing.log:
            self._matches, self.found = Matches(listing.log, pattern.matches), None
        matches = self._matches

        def work(tick: Tick) -> IdArray:
            return np.sort(listing.at(np.flatnonzero(matches.sweep(listing.ids, tick))), kind="stable")

        def done(found: IdArray) -> None:
            self.found, self._counted = found, listing

        self.jobs.start("count", work, done)
