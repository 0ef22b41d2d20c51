"""The stack of filters, and keeping the listing true to it as the log grows."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from logscope.errors import LogscopeError
from logscope.store.filters import Filter, check_fields, event_filter, parse_filter, passing, value_filter, widen
from logscope.store.log import Log
from logscope.store.search import Matches
from logscope.tui.engine import Phase
from logscope.tui.entries import Entry
from logscope.tui.identifiers import identifiers
from logscope.tui.jobs import Tick
from logscope.tui.listing import Listing
from logscope.tui.part import Part
from logscope.tui.prompt import Prompt
from logscope.tui.viewport import Spot

if TYPE_CHECKING:
    from logscope.tui.log_page import LogPage

_LEVEL_STEPS = ("level>=warning", "level>=error")
_CONTEXT_STEPS = (0, 1, 2, 3, 5, 10, 20, 50)


class Filtering(Part):
    def __init__(self, page: "LogPage") -> None:
        super().__init__(page)
        self._history: list[str] = []
        self._earlier: list[tuple[Filter, ...]] = []
        self._matches: tuple[tuple[Filter, ...], Matches] | None = None
        self._anchor: tuple[Spot, Spot] | None = None
        self.more_context, self.less_context = partial(self._change_context, 1), partial(self._change_context, -1)
        self.only_template, self.hide_template = (partial(self._by_template, hide=hide) for hide in (False, True))

    def ask(self) -> None:
        hint = "text  !text  level>=warn  source=api  time>14:02  status>=500"
        self.page.prompt = Prompt("&", self._submit, hint=hint, history=self._history, takes_pattern=True)

    def add(self, new: Filter) -> None:
        self._replace((*(each for each in self.desk.active_filters if each.text != new.text), new))

    def follow(self, value: str) -> None:
        """Other filters would hide part of the value's story, so this one replaces them."""
        self._replace((value_filter(value),))

    def follow_value(self) -> None:
        """Each press takes the record's next id."""
        values = identifiers(self.desk.log, self.record)
        if not values:
            raise LogscopeError("No id stands out here. Press enter, and * on the value to follow.")
        texts, current = [value_filter(value).text for value in values], [each.text for each in self.desk.filters]
        index = texts.index(current[0]) + 1 if len(current) == 1 and current[0] in texts else 0
        self.follow(values[index % len(values)])

    def only_source(self) -> None:
        self.add(parse_filter(f"source={self.desk.log.streams[self.pane.rows.entry(self.record).stream]}"))

    def cycle_level(self) -> None:
        texts = [each.text for each in self.desk.active_filters]
        step = next((index + 1 for index, text in enumerate(_LEVEL_STEPS) if text in texts), 0)
        others = [each for each in self.desk.active_filters if each.text not in _LEVEL_STEPS]
        self._replace((*others, *map(parse_filter, _LEVEL_STEPS[step : step + 1])))

    def undo(self) -> None:
        self.desk.filters = self._earlier.pop() if self._earlier else self.desk.filters[:-1]
        self.desk.filters_on = True
        self._rebuild(asked=True)

    def toggle(self) -> None:
        if not self.desk.filters:
            raise LogscopeError("There are no filters. Press & to add one.")
        self.desk.filters_on = not self.desk.filters_on
        self._rebuild(asked=True)

    def cancel(self) -> bool:
        if cancelled := self.jobs.cancel("filter"):
            self.undo()
        return cancelled

    def keep_up(self) -> None:
        self.jobs.when_free("listing", partial(self.jobs.when_free, "filter", self._rebuild))

    def _submit(self, text: str) -> None:
        if text.strip():
            self.add(parse_filter(text, self.desk.look.zone))
        else:
            self._replace(())

    def _by_template(self, *, hide: bool) -> None:
        self.need_real_log()
        self.add(event_filter(int(self.desk.log.columns(np.array([self.record])).event[0]), hide=hide))

    def _change_context(self, step: int) -> None:
        if not self.desk.active_filters:
            raise LogscopeError("Context is shown around what passes a filter. Press & to add one.")
        index = _CONTEXT_STEPS.index(self.desk.context) + step
        self.desk.context = _CONTEXT_STEPS[min(max(index, 0), len(_CONTEXT_STEPS) - 1)]
        self._rebuild(asked=True)

    def _replace(self, filters: tuple[Filter, ...]) -> None:
        self._earlier.append(self.desk.filters)
        self.desk.filters, self.desk.filters_on = filters, True
        self.desk.moved = True
        self._rebuild(asked=True)

    def _rebuild(self, *, asked: bool = False) -> None:
        snapshot, filters, context = self.desk.snapshot, self.desk.active_filters, self.desk.context
        log, ids = snapshot.log, snapshot.ids if snapshot.order is None else snapshot.order
        self.jobs.cancel("filter")
        self.jobs.cancel("listing")
        if not filters and log is self.desk.log and (asked or (isinstance(ids, range) and not self.desk.following)):
            self._show(Listing(log, ids), asked)
            return
        if self._matches is None or self._matches[0] != filters or self._matches[1].log is not log:
            self._matches = filters, Matches(log, partial(passing, filters))
        matches, entries, pattern = self._matches[1], self.pane.entries_for(log), self.desk.look.pattern
        cursor, following, reach = self.pane.viewport.cursor.record, self.desk.following, self.viewer.size.height

        def work(tick: Tick) -> tuple[Listing, dict[int, Entry]]:
            """The rows that will come into sight are read here too, off the keyboard's thread."""
            listing = _narrowed(Listing(log, ids), matches, context, tick) if filters else Listing(log, ids)
            if not len(listing):
                check_fields(log, filters if asked else ())
                return listing, {}
            near = listing.around(int(listing.ids[-1]) if following else min(cursor, log.ids.stop - 1), reach)
            return listing, entries.read(entries.lacking(near), pattern)

        def done(outcome: tuple[Listing, dict[int, Entry]]) -> None:
            entries.keep(outcome[1])
            self._show(outcome[0], asked)

        def failed(cause: str) -> None:
            self.undo()
            self.page.complain(cause)

        name, label = ("filter", "filtering") if asked else ("listing", None)
        self.jobs.start(name, work, done, label=label, failed=failed)

    def _show(self, listing: Listing, asked: bool) -> None:
        desk, viewport = self.desk, self.pane.viewport
        before, desk.listing = desk.listing, listing
        self.pane.prepare(self.page.palette, self.viewer.size.width)
        self.page.showing.refold(reconsider=asked or desk.snapshot.phase is not Phase.FOLLOWING)
        if before.log is not listing.log:  # a preview has given way
            if self.viewer.engine.live and len(before.log) and not desk.following:
                viewport.cursor = Spot(_same_record(before.log, viewport.cursor.record, listing.log))
            desk.selection, desk.seen, self._anchor = None, desk.snapshot.ids.stop, None
            desk.opened.clear()
        elif asked and len(listing):
            # If the cursor has not moved since a filter pushed it off its record, it goes back there.
            wanted = self._anchor[0] if self._anchor and self._anchor[1] == viewport.cursor else viewport.cursor
            viewport.cursor = wanted
            if listing.holds(wanted.record):
                self.page.showing.reveal(wanted.record)
            viewport.visible()
            self._anchor = wanted, viewport.cursor
        self.page.catch_up()


def _narrowed(whole: Listing, matches: Matches, context: int, tick: Tick) -> Listing:
    passed = matches.sweep(whole.ids, tick)
    shown = widen(passed, context) if context else passed
    return Listing(whole.log, whole.only(shown), passed[shown] if context else None)


def _same_record(preview: Log, record: int, log: Log) -> int:
    """The record with the same time and length that lies nearest to the same distance from the end."""
    held, old = log.ids, preview.columns(np.array([record]))
    columns, guess = log.columns(held), max(record + held.stop - preview.ids.stop, 0)
    alike = np.flatnonzero((columns.length == old.length[0]) & (columns.time == old.time[0])) + held.start
    return int(alike[np.abs(alike - guess).argmin()]) if len(alike) else guess
