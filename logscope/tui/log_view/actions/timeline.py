"""Counts records for the timeline in the background, and handles zooming, clicking and dragging on it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from rich.text import Text

from logscope.analysis.overview.stretch import stretch_that_matters
from logscope.store.query.histogram import Axis, coordinates
from logscope.store.query.search import IdArray
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.actions.navigation import NavigationActions
from logscope.tui.log_view.actions.search import SearchActions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.log_view.timeline import LEFT, RIGHT, draw_axis, draw_volume
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.timeline_counts import Track, Volume, outgrows, score_track
from logscope.tui.widgets.drawing import LastResult
from logscope.tui.widgets.page import Viewer
from logscope.wording import lasting

_ZOOM = 4
_HEADROOM = 0.25  # spare share of the axis for a growing log, so that it is seldom rescaled


class _View(NamedTuple):
    """What decides the axis, apart from the log."""

    width: int
    zoom: tuple[int, int] | None
    shows_whole: bool
    incident_id: int | None
    phase: Phase


class TimelineActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, navigation: NavigationActions, search: SearchActions) -> None:
        super().__init__(viewer, pane)
        self._navigation = navigation
        self._search = search
        self.volume: Volume | None = None
        self._zooms: list[tuple[int, int]] = []
        self._wants_whole = False
        self._stretch: Axis | None = None
        """The part of the log that matters, as last counted, unless that is all of it."""
        self._asked_for: tuple[object, ...] = ()
        self._counted_as: object = None
        self._drawn = LastResult[list[Text]]()
        self._pressed_x: int | None = None
        self.later, self.earlier = partial(self._step, 1), partial(self._step, -1)

    def draw_volume(self, width: int, page_height: int) -> list[Text]:
        height = 0 if page_height < 15 or width < 30 else 2 if page_height < 36 else 3
        if not height or not self.state.snapshot.ids:
            return []
        self._keep_cursor_in_view()
        self._refresh(width - LEFT - RIGHT)
        volume, palette = self.volume, self.viewer.palette
        if volume is None or volume.log.identity is not self.state.log.identity:
            return [Text()] * height
        lines = self._drawn.get((volume, height, palette), partial(draw_volume, volume, height, palette))
        return lines[: page_height // 5]

    def draw_axis(self) -> list[Text]:
        if self.volume is None or self.volume.log.identity is not self.state.log.identity:
            return [Text(), Text()]
        addresses = self.pane.shown_rows
        shown_rows = [address.record for address in (*addresses[:1], *addresses[-1:])]
        needs_day = addresses and self.state.spans_days and not self.pane.rows.shows_days
        day = f" {self.state.local_time(self._cursor_x()):%b %d} " if needs_day else ""
        marks, labels = draw_axis(self.volume, self.state, shown_rows, day, self.viewer.palette)
        palette, whole = self.viewer.palette, self.volume.whole
        if whole:
            labels.append(" Z", palette.key).append(f" {lasting(whole.span / 1e6, digits=1)}", palette.muted)
        return [marks.append(" zoomed" * bool(self._zooms or whole), palette.accent), labels]

    def zoom_in(self) -> None:
        if self.volume is None:
            return
        if self._wants_whole and not self._zooms and not self.state.selection and self._is_in_stretch():
            self._wants_whole = False
            return
        if self.state.selected_positions():
            axis = Axis.over(self.state.log, self.state.chosen_ids(), 1)
            start, span = axis.start, axis.span
        else:
            span = (self._zooms[-1][1] if self._zooms else self.volume.axis.span) // _ZOOM
            start = self._cursor_x() - span // 2
        span = max(span, self.volume.axis.width * (1000 if self.state.log.has_time else 1))
        if not self._zooms or span != self._zooms[-1][1]:
            self._zooms.append((start, span))

    def zoom_out(self) -> None:
        self._wants_whole |= not self._zooms and self._stretch is not None
        del self._zooms[-1:]

    def press(self, screen_x: int) -> None:
        self._pressed_x = screen_x - LEFT

    def release(self, screen_x: int) -> None:
        """A click goes to that time, and a drag selects the range."""
        pressed, self._pressed_x = self._pressed_x, None
        if pressed is None or self.volume is None:
            return
        axis, navigation = self.volume.axis, self._navigation
        left, right = sorted((pressed, screen_x - LEFT))

        def select(first: int, past: int) -> None:
            visible = self.state.visible
            beyond = self._x_of(past) >= axis.at(right + 1)
            last = int(visible.ids[max(visible.position(past) - beyond, visible.position(first))])
            self.state.select_between(first, last)

        def begin(first: int) -> None:
            navigation.go(first)
            if right > left:
                navigation.seek_coordinate(axis.at(right + 1), partial(select, first))

        navigation.seek_coordinate(axis.at(left), begin)

    def _step(self, direction: int) -> None:
        if self.volume is not None:
            axis, visible = self.volume.axis, self.state.visible
            column = int(axis.columns(self._cursor_x()))
            if direction < 0:  # the column before may be empty
                previous = int(visible.ids[max(visible.position(self.record) - 1, 0)])
                column = min(column, int(axis.columns(self._x_of(previous))) + 1)
            self._navigation.seek_coordinate(axis.at(column + direction), self._navigation.go)

    def _x_of(self, record: int) -> int:
        return int(coordinates(self.state.log, self.state.log.columns(np.array([record])))[0])

    def _cursor_x(self) -> int:
        return self._x_of(self.record)

    def _keep_cursor_in_view(self) -> None:
        if self._zooms and self.pane.record is not None:
            start, span = self._zooms[-1]
            if not start <= (x := self._cursor_x()) <= start + span:
                self._zooms[-1] = (x - span // 2, span)

    def _is_in_stretch(self) -> bool:
        """Whether the cursor is. A followed log may have grown past the stretch as it was counted."""
        if self._stretch is None or self.pane.record is None:
            return False
        column = self._stretch.columns(self._cursor_x())
        return bool(column >= 0 and (column < self._stretch.width or self.state.snapshot.phase is Phase.FOLLOWING))

    def _refresh(self, width: int) -> None:
        state, snapshot, zoom = self.state, self.state.snapshot, self._zooms[-1] if self._zooms else None
        has_left = self._stretch is not None and state.user_moved and not self._is_in_stretch()
        # A tail's stretch is always its end, whichever incident is chosen.
        chosen = state.incident.id if state.incident and snapshot.phase is Phase.DONE else None
        view = _View(width, zoom, self._wants_whole or has_left, chosen, snapshot.phase)
        wanted = (view, snapshot.scores, state.visible, self._search.found)
        if wanted != self._asked_for and not state.in_preview:
            self._asked_for = wanted
            self.jobs.when_free("chart", partial(self._count, view))

    def _count(self, view: _View) -> None:
        snapshot, known, stretch = self.state.snapshot, self.volume, self._stretch
        log, ids, incidents, chosen = snapshot.log, snapshot.ids, self.state.incidents, self.state.incident
        growing, following = view.phase in (Phase.LOADING, Phase.FOLLOWING), view.phase is Phase.FOLLOWING
        counted_as = (view, log.identity, log.has_time)
        if counted_as != self._counted_as or (known and ids.start - known.ids.start > len(ids) // 10):
            known = None
        subsets: dict[str, Iterable[range | IdArray]] = {}
        if self.state.active_filters:
            subsets["filtered"] = [self.state.visible.ids]
        if found := self._search.found:
            subsets["matches"] = found.visible.batches_of(found.mask)
        earlier = self.volume if self.volume and self.volume.log is log else None

        def count_afresh() -> tuple[Volume, Axis | None]:
            if view.zoom:
                return Volume.of(log, Axis(*view.zoom, view.width)), stretch
            whole = part = Axis.over(log, ids, view.width)
            if following or view.phase is Phase.DONE:
                part = stretch_that_matters(log, whole, incidents, chosen, at_end=following)
            if part == whole or view.shows_whole:
                axis, hidden = Axis.over(log, ids, view.width, _HEADROOM) if growing else whole, None
            else:
                axis, hidden = replace(part, span=int(part.span * (1 + _HEADROOM * growing))), whole
            volume = earlier if earlier and earlier.axis == axis else Volume.of(log, axis)
            return replace(volume, whole=hidden), None if part == whole else part

        def work(_: ReportProgress) -> tuple[Volume, Axis | None]:
            volume, part = known and known.extended(log), stretch
            if known and volume and not view.zoom:
                is_stale = (
                    outgrows(log, range(known.ids.stop, ids.stop), known.axis) if known.whole else volume.overflows
                )
                volume = None if is_stale else volume
            if volume is None:
                volume, part = count_afresh()
            tracks = [Track(name, volume.axis.totals(log, subset)) for name, subset in subsets.items()]
            tracks += [score_track(each, log, volume.axis) for each in snapshot.scores]
            return replace(volume, tracks=tuple(tracks)), part

        def done(outcome: tuple[Volume, Axis | None]) -> None:
            (self.volume, self._stretch), self._counted_as = outcome, counted_as

        self.jobs.start("chart", work, done)
