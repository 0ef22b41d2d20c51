"""Adding and removing filters, and applying them to new records as the log grows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from logscope.analysis.overview.request_path import MAX_RECORDS, Comparison, compare_request
from logscope.errors import FilterError, LogscopeError
from logscope.store.log import Log
from logscope.store.query.filters import (
    Filter,
    check_fields,
    event_filter,
    parse_filter,
    passing,
    source_filter,
    value_filter,
    widen,
)
from logscope.store.query.search import Matches
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.actions.display import DisplayActions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.log_view.viewport import RowAddress
from logscope.tui.pages.request import RequestCommands, RequestPage
from logscope.tui.state.identifiers import identifiers, is_address
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.record_cache import CacheEntry
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.visible_records import VisibleRecords
from logscope.tui.widgets.page import Viewer
from logscope.tui.widgets.prompt import Prompt

_LEVEL_STEPS = ("level>=warning", "level>=error")
_HINT = "text  !text  level>=warn  time>14:02  status>=500 and (rt>5 or timeout)"
_CONTEXT_STEPS = (0, 1, 2, 3, 5, 10, 20, 50)
_PROBED_RECORDS = 10  # one of them must show that a followed value is an id


class FilterActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, display: DisplayActions, on_shown: Callable[[], None]) -> None:
        super().__init__(viewer, pane)
        self._display = display
        self._on_shown = on_shown
        self._history: list[str] = []
        self._earlier: list[tuple[Filter, ...]] = []
        self._checked: set[Filter] = set()
        """The filters that have been checked against the log, for a misspelt field or a missing unit."""
        self._matches: tuple[tuple[Filter, ...], Matches] | None = None
        self._followed: tuple[Filter, str] | None = None
        """The latest filter that follows a value, and that value."""
        self._wants_path = False
        self._anchor: tuple[RowAddress, RowAddress] | None = None
        self.more_context, self.less_context = partial(self._change_context, 1), partial(self._change_context, -1)
        self.only_template, self.hide_template = (partial(self._by_template, hide=hide) for hide in (False, True))

    def ask(self) -> None:
        self.viewer.ask(self._prompt())

    def add(self, new: Filter) -> None:
        self._replace((*(each for each in self.state.active_filters if each.text != new.text), new))

    def follow(self, value: str) -> None:
        """Shows every record that holds the value. This replaces the other filters, which would hide some of them.

        If the value is a request's id, a page then shows its path.
        """
        if self._followed and self.state.filters == self._followed[:1] and self._earlier:
            self.state.filters = self._earlier.pop()  # one backspace leaves, however many values were followed
        self._followed, self._wants_path = (value_filter(value), value), True
        self._replace(self._followed[:1])

    def follow_value(self) -> None:
        """Follows an identifier in the record under the cursor. Pressing again follows the next one in that record."""
        values = identifiers(self.state.log, self.record)
        if not values:
            raise LogscopeError("No id stands out here. Press enter, and * on the value to follow.")
        texts, current = [value_filter(value).text for value in values], [each.text for each in self.state.filters]
        index = texts.index(current[0]) + 1 if len(current) == 1 and current[0] in texts else 0
        self.follow(value := values[index % len(values)])
        if all(map(is_address, values)):
            self.viewer.say(f"This line has no id, so this follows the address {value}.")

    def only_source(self) -> None:
        self.add(source_filter(self.state.log.streams[self.pane.rows.entry(self.record).stream]))

    def cycle_level(self) -> None:
        texts = [each.text for each in self.state.active_filters]
        step = next((index + 1 for index, text in enumerate(_LEVEL_STEPS) if text in texts), 0)
        others = [each for each in self.state.active_filters if each.text not in _LEVEL_STEPS]
        self._replace((*others, *map(parse_filter, _LEVEL_STEPS[step : step + 1])))

    def undo(self) -> None:
        self.state.filters = self._earlier.pop() if self._earlier else self.state.filters[:-1]
        self.state.filters_on = True
        self._rebuild(asked=True)

    def toggle(self) -> None:
        if not self.state.filters:
            raise LogscopeError("There are no filters. Press & to add one.")
        self.state.filters_on = not self.state.filters_on
        self._rebuild(asked=True)

    def cancel(self) -> bool:
        if cancelled := self.jobs.cancel("filter"):
            self.undo()
        return self.jobs.cancel("path") or cancelled

    def refresh(self) -> None:
        self.jobs.when_free("visible", partial(self.jobs.when_free, "filter", self._rebuild))

    def _prompt(self, text: str = "") -> Prompt:
        return Prompt("&", self._submit, text, hint=_HINT, history=self._history, takes_pattern=True)

    def _submit(self, text: str) -> None:
        if text.strip():
            self.add(parse_filter(text, self.state.display.zone))
        else:
            self._replace(())

    def _by_template(self, *, hide: bool) -> None:
        self.require_loaded_log()
        self.add(event_filter(int(self.state.log.columns(np.array([self.record])).event[0]), hide=hide))

    def _change_context(self, step: int) -> None:
        if not self.state.active_filters:
            raise LogscopeError("Context is shown around what passes a filter. Press & to add one.")
        index = _CONTEXT_STEPS.index(self.state.context) + step
        self.state.context = _CONTEXT_STEPS[min(max(index, 0), len(_CONTEXT_STEPS) - 1)]
        self._rebuild(asked=True)

    def _replace(self, filters: tuple[Filter, ...]) -> None:
        self._earlier.append(self.state.filters)
        self.state.filters, self.state.filters_on = filters, True
        self.state.user_moved = True
        self._rebuild(asked=True)

    def _rebuild(self, *, asked: bool = False) -> None:
        snapshot, filters, context = self.state.snapshot, self.state.active_filters, self.state.context
        log, ids = snapshot.log, snapshot.ids if snapshot.order is None else snapshot.order
        self.jobs.cancel("filter")
        self.jobs.cancel("visible")
        if not filters and log is self.state.log and (asked or (isinstance(ids, range) and not self.state.following)):
            self._show(VisibleRecords(log, ids), asked)
            return
        if self._matches is None or self._matches[0] != filters or self._matches[1].log.identity is not log.identity:
            self._matches = filters, Matches(log, partial(passing, filters))
        self._matches[1].log = log
        matches, cache, pattern = self._matches[1], self.pane.cache_for(log), self.state.display.pattern
        cursor, following, reach = self.pane.viewport.cursor.record, self.state.following, self.viewer.size.height
        can_check = snapshot.phase is not Phase.LOADING and len(log)
        unchecked = [each for each in filters if each not in self._checked] if can_check else []

        def work(report_progress: ReportProgress) -> tuple[VisibleRecords, dict[int, CacheEntry]]:
            """Also reads the records that will be on screen, so that the UI thread does not have to."""
            check_fields(log, unchecked)
            whole = VisibleRecords(log, ids)
            visible = _filtered(whole, matches, context, report_progress) if filters else whole
            if not len(visible):
                return visible, {}
            near = visible.around(int(visible.ids[-1]) if following else min(cursor, log.ids.stop - 1), reach)
            return visible, cache.read(cache.missing_or_stale(near), pattern)

        def done(outcome: tuple[VisibleRecords, dict[int, CacheEntry]]) -> None:
            self._checked.update(unchecked)
            cache.store(outcome[1])
            self._show(outcome[0], asked)

        def failed(error: LogscopeError) -> None:
            if isinstance(error, FilterError) and (unfit := [each for each in unchecked if each.text == error.filter]):
                self._refuse(unfit[0], error, just_typed=asked and unfit[0] is filters[-1])
            else:
                self.undo()
                self.viewer.show_error(str(error))

        name, label = ("filter", "filtering") if asked else ("visible", None)
        self.jobs.start(name, work, done, label=label, failed=failed)

    def _refuse(self, unfit: Filter, error: FilterError, *, just_typed: bool) -> None:
        """Removes a filter that does not fit the log. A growing log only gets a warning: the field may yet appear."""
        state = self.state
        if state.live and state.snapshot.phase is not Phase.DONE:
            self._checked.add(unfit)
            self._rebuild(asked=True)
            self.viewer.say(f"The filter does not fit the log so far. {error}", self.viewer.palette.warning)
        elif just_typed and not self.viewer.is_asking:
            self.undo()
            prompt = self._prompt(unfit.text)
            prompt.show_error(error)
            self.viewer.ask(prompt)
        else:
            state.filters = tuple(each for each in state.filters if each is not unfit)
            self._rebuild(asked=True)
            self.viewer.show_error(f"Removed the filter {unfit.text}. {error}")

    def _show(self, visible: VisibleRecords, asked: bool) -> None:
        state, viewport = self.state, self.pane.viewport
        before, state.visible = state.visible, visible
        self.pane.prepare(self.viewer.palette, self.viewer.size.width)
        self._display.refold(decide_again=asked or state.snapshot.phase is not Phase.FOLLOWING)
        if before.log.identity is not visible.log.identity:  # the loaded log has replaced a preview
            if self.state.live and len(before.log) and not state.following:
                viewport.cursor = RowAddress(_same_record(before.log, viewport.cursor.record, visible.log))
            state.selection, state.paused_at, self._anchor = None, state.snapshot.ids.stop, None
            state.expanded.clear()
        elif asked and len(visible):
            # A filter may push the cursor off its record. If the user has not moved since, try to put it back.
            wanted = self._anchor[0] if self._anchor and self._anchor[1] == viewport.cursor else viewport.cursor
            viewport.cursor = wanted
            if visible.holds(wanted.record):
                self._display.reveal(wanted.record)
            viewport.screen_rows()
            self._anchor = wanted, viewport.cursor
        self._on_shown()
        if asked and self._wants_path and (followed := self._followed):
            self._wants_path = False
            if state.active_filters == followed[:1]:
                self._show_path(followed[1], visible)

    def _show_path(self, value: str, visible: VisibleRecords) -> None:
        log, filters, incidents = visible.log, self.state.active_filters, self.state.incidents
        if self.state.in_preview or not 0 < len(visible) <= MAX_RECORDS * (2 * self.state.context + 1):
            return
        records = np.array([each for each in visible.at(slice(None)).tolist() if not visible.is_context(each)])
        if len(records) == 1:
            so_far = "" if self.state.snapshot.phase is Phase.DONE else " so far"
            self.viewer.say(f"No other record holds {value}{so_far}. Backspace goes back.")
            return

        def work(report_progress: ReportProgress) -> Comparison | None:
            is_id = any(value in identifiers(log, record) for record in records[:_PROBED_RECORDS].tolist())
            if not is_id or is_address(value) or len(records) > MAX_RECORDS:
                return None
            return compare_request(log, value, records, incidents, report_progress)

        def done(comparison: Comparison | None) -> None:
            if (
                comparison
                and len(comparison.rows) > 1
                and self.state.active_filters == filters
                and not self.viewer.is_asking
            ):
                commands = RequestCommands(self._point_at, self.follow, self.follow_value, self.undo)
                self.viewer.open_page(RequestPage(self.viewer, commands, comparison, self.pane.record))

        self.jobs.start("path", work, done, label="following")

    def _point_at(self, record: int) -> None:
        self.state.pause()
        self._display.reveal(record)
        self.pane.viewport.jump(RowAddress(record))


def _filtered(whole: VisibleRecords, matches: Matches, context: int, report_progress: ReportProgress) -> VisibleRecords:
    passed = matches.sweep(whole.ids, report_progress)
    shown = widen(passed, context) if context else passed
    return VisibleRecords(whole.log, whole.only(shown), passed[shown] if context else None)


def _same_record(preview: Log, record: int, log: Log) -> int:
    """Finds a preview's record in the loaded log, by its time, its length and its distance from the end."""
    held, old = log.ids, preview.columns(np.array([record]))
    columns, guess = log.columns(held), max(record + held.stop - preview.ids.stop, 0)
    alike = np.flatnonzero((columns.length == old.length[0]) & (columns.time == old.time[0])) + held.start
    return int(alike[np.abs(alike - guess).argmin()]) if len(alike) else guess
