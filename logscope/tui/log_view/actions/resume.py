"""Remembering where the user is, and offering to go back there when the same logs are opened again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from logscope.errors import LogscopeError
from logscope.parsing.time.zones import zone_named
from logscope.redaction import mask_secrets
from logscope.store.log import Log
from logscope.store.marks.anchors import anchor_of, find_anchors
from logscope.store.marks.views import StoredFilter, View, load_view, save_view
from logscope.store.query.filters import Filter
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.actions.filters import FilterActions
from logscope.tui.log_view.actions.navigation import NavigationActions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.state.kept_filters import restored_filter, stored_filter
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import DisplayOptions, ViewState
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted

SAVE_SECONDS = 5  # so that little is lost if the process is killed


class _Standing(NamedTuple):
    """How the viewer stands at one moment."""

    place: tuple[int, int] | None
    """The cursor's record and line, unless the viewer put it there."""
    filters: tuple[Filter, ...]
    filters_on: bool
    context: int
    display: DisplayOptions


@dataclass(frozen=True)
class _Offer:
    view: View
    record: int | None
    is_exact: bool
    filters: tuple[Filter, ...]

    @property
    def lost_filters(self) -> int:
        return self.view.left_out + len(self.view.filters) - len(self.filters)


class ResumeActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, filters: FilterActions, navigation: NavigationActions) -> None:
        super().__init__(viewer, pane)
        self._filters, self._navigation = filters, navigation
        self._opening = self._saved = self._standing()
        self._stored: dict[Filter, StoredFilter | None] = {}
        self._offer: _Offer | None = None
        self._has_looked = self._is_offering = False

    def hints(self) -> tuple[tuple[str, str], ...]:
        return ((",", "resume"),) if self._is_offering else ()

    def refresh(self) -> None:
        """Looks for an earlier view once the log has loaded."""
        if self._has_looked or self.state.snapshot.phase is Phase.LOADING:
            return
        self._has_looked, log = True, self.state.log

        def done(offer: _Offer | None) -> None:
            self._offer = offer
            if offer and (parts := self._parts_of(offer)):
                self._is_offering = True
                if not self.state.snapshot.notices:
                    self.viewer.say(f"Press , to go back to where you left: {parts}.", self.viewer.palette.accent)

        self.jobs.start("resume", lambda _: _offer_for(log), done)

    def resume(self) -> None:
        self.require_loaded_log()
        if self.jobs.is_running("resume"):
            self.jobs.when_free("resume", lambda: self.resume() if self._offer else None)
            return
        if (offer := self._offer) is None:
            raise LogscopeError("There is no earlier place in these logs. Yours is remembered when you leave.")
        state, view, self._is_offering = self.state, offer.view, False
        state.display = replace(state.display, columns=view.columns, zone=view.zone, raw=view.raw, wrap=view.wrap)
        state.context = view.context if offer.filters else 0
        replace_filters(state, self._filters, offer.filters)
        if offer.filters and not view.filters_on:
            self._filters.toggle()
        self.jobs.when_free("filter", partial(self._arrive, offer))

    def save_soon(self) -> None:
        if not self.jobs.is_running("save view") and (standing := self._unsaved()):
            self.jobs.start("save view", lambda _: self._save(self.state.log, standing), lambda _: None)

    def save_now(self) -> None:
        if standing := self._unsaved():
            self._save(self.state.log, standing)

    def _arrive(self, offer: _Offer) -> None:
        record, visible = offer.record, self.state.visible
        if record is not None and record in self.state.log.ids and len(visible):
            shown = int(visible.ids[visible.position(record)])
            self._navigation.go(shown, offer.view.line if offer.is_exact and shown == record else 0)
        lost = [f"{counted(offer.lost_filters, 'filter')} could not be kept."] * bool(offer.lost_filters)
        if offer.view.place and not offer.is_exact:
            lost.insert(0, "The line that you left is gone" + ("." if record is None else "; this is the nearest."))
        if lost:
            self.viewer.say(" ".join(lost), self.viewer.palette.warning)

    def _parts_of(self, offer: _Offer) -> str:
        view, display = offer.view, self._opening.display
        parts = [self.state.time_label(offer.record)] if offer.record is not None else []
        if [each.text for each in offer.filters] != [each.text for each in self._opening.filters]:
            parts.append(counted(len(offer.filters), "filter"))
        if view.columns:
            parts.append(counted(len(view.columns), "column"))
        if not parts and (view.zone, view.raw, view.wrap) != (display.zone, display.raw, display.wrap):
            parts.append("your display options")
        return ", ".join(parts)

    def _standing(self) -> _Standing:
        state, record = self.state, self.pane.record
        is_landing = not state.filters and any(record == each.record for each in state.incidents[:1])
        is_own = state.user_moved and not state.following and not is_landing
        place = (record, self.pane.viewport.cursor.line) if is_own and record is not None else None
        return _Standing(place, state.filters, state.filters_on, state.context, replace(state.display, pattern=None))

    def _unsaved(self) -> _Standing | None:
        """A viewer in which nothing was done leaves the earlier view alone."""
        if self.state.in_preview or not self._has_looked or self.jobs.is_running("resume"):
            return None
        return None if (standing := self._standing()) == self._saved else standing

    def _save(self, log: Log, standing: _Standing) -> None:
        """A failure is not worth an interruption, and the next save tries again."""
        (record, line), display = standing.place or (None, 0), standing.display
        near = log.ids.stop - 1 if record is None else record
        with suppress(LogscopeError):
            stored = {
                each: self._stored.get(each) or stored_filter(log, each, near, display.zone)
                for each in standing.filters
            }
            filters = tuple(filter(None, stored.values()))
            is_timed = record is not None and log.has_time
            view = View(
                place=None if record is None else anchor_of(log, record),
                line=line,
                time=int(log.columns(range(near, near + 1)).time[0]) if is_timed else None,
                filters=filters,
                left_out=len(stored) - len(filters),
                filters_on=standing.filters_on,
                context=standing.context,
                columns=tuple(name for name in display.columns if mask_secrets(name) == name),
                zone=display.zone,
                raw=display.raw,
                wrap=display.wrap,
            )
            save_view(log, view)
            self._stored, self._saved = stored, standing


def replace_filters(state: ViewState, actions: FilterActions, filters: tuple[Filter, ...]) -> None:
    """Backspace then removes the last of them."""
    state.filters, state.filters_on = filters[:-1], True
    if filters:
        actions.add(filters[-1])
    else:
        actions.refresh()


def _offer_for(log: Log) -> _Offer | None:
    if (view := load_view(log)) is None:
        return None
    zone_named(view.zone)
    examples = [anchor for each in view.filters for _, anchor in each.examples]
    found, filters = find_anchors(log, [*examples, *filter(None, [view.place])]), []
    for stored in view.filters:
        with suppress(LogscopeError):
            filters.append(restored_filter(log, stored, found, view.zone))
    record = found.get(view.place) if view.place else None
    if record is None and view.time is not None and log.has_time:
        return _Offer(view, _record_at(log, view.time), False, tuple(filters))
    return _Offer(view, record, record is not None, tuple(filters))


def _record_at(log: Log, time: int) -> int | None:
    """None if the log no longer reaches back so far."""
    for columns in log.column_batches():
        if len(later := columns.ids[columns.time >= time]):
            return int(later[0]) if later[0] > log.ids.start else None
    return None
