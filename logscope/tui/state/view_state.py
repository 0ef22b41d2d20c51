"""The state that all pages share: the latest snapshot, and the user's filters, selection and display options."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from logscope.analysis.findings import Incident
from logscope.config import Settings
from logscope.parsing.time.zones import to_datetime, zone_named
from logscope.store.log import Log
from logscope.store.marks import Mark
from logscope.store.marks.decisions import Decisions
from logscope.store.query.filters import Filter
from logscope.store.query.search import IdArray, Pattern
from logscope.tui.state.highlights import NamedPattern
from logscope.tui.state.snapshot import Snapshot
from logscope.tui.state.visible_records import VisibleRecords

_DAY = 86_400_000_000


@dataclass(frozen=True)
class DisplayOptions:
    """The options that change how a record is drawn."""

    zone: str
    raw: bool = False
    wrap: bool = False
    columns: tuple[str, ...] = ()
    pattern: Pattern | None = None
    highlights: tuple[NamedPattern, ...] = ()


@dataclass
class ViewState:
    snapshot: Snapshot
    visible: VisibleRecords
    display: DisplayOptions
    settings: Settings
    change_decisions: Callable[[Callable[[Decisions], None]], Future[None]]
    """Has the worker make a change. The future is done once a snapshot shows it."""
    filters: tuple[Filter, ...] = ()
    filters_on: bool = True
    context: int = 0
    live: bool = False
    """The input is read as it grows: a tail, or a pipe."""
    tail: bool = False
    """The viewer was opened with `logscope tail`."""
    following: bool = False
    """The view moves to each new record."""
    user_moved: bool = False
    """Once the user has moved, the view never jumps by itself."""
    paused_at: int = 0
    """The id after the last record at the moment when following was paused."""
    incident_id: int | None = None
    selection: tuple[int, int] | None = None
    """The ids of the records at which the selection starts and ends, in either order."""
    selecting: bool = False
    """The end of the selection moves with the cursor."""
    marks: list[Mark] = field(default_factory=list)
    expanded: set[int] = field(default_factory=set)
    """Records that show all their lines."""

    @property
    def log(self) -> Log:
        """The latest copy of the log that the visible records are from."""
        latest = self.snapshot.log
        return latest if latest.identity is self.visible.log.identity else self.visible.log

    @property
    def in_preview(self) -> bool:
        """Whether the ids on screen are a preview's. They still are for a moment after the loaded log's snapshot."""
        return self.snapshot.is_preview or self.log is not self.snapshot.log

    @property
    def incidents(self) -> tuple[Incident, ...]:
        return self.snapshot.report.incidents if self.snapshot.report and not self.in_preview else ()

    @property
    def incident(self) -> Incident | None:
        """The chosen incident, or else the top one."""
        chosen = (each for each in self.incidents if each.id == self.incident_id)
        return next(chosen, next(iter(self.incidents), None))

    @property
    def active_filters(self) -> tuple[Filter, ...]:
        return self.filters if self.filters_on else ()

    def pause(self) -> None:
        """Stops following, because the user has moved."""
        self.user_moved = True
        if self.following:
            self.following, self.paused_at = False, self.snapshot.ids.stop

    def select_between(self, first: int, last: int) -> None:
        self.selecting, self.selection = False, (first, last)

    def clear_selection(self) -> None:
        self.selecting, self.selection = False, None

    def selected_positions(self) -> range:
        if self.selection is None or not len(self.visible):
            return range(0)
        first, last = sorted(self.selection, key=self.visible.position)
        return range(self.visible.position(first), self.visible.run(last).stop)

    def chosen_ids(self) -> range | IdArray:
        """The selected records, or else all the visible ones."""
        positions = self.selected_positions()
        return self.visible.ids[positions.start : positions.stop] if positions else self.visible.ids

    def time_of(self, record: int) -> int:
        return int(self.log.columns(np.array([record])).time[0])

    def local_time(self, microseconds: int) -> datetime:
        return to_datetime(microseconds).astimezone(zone_named(self.display.zone))

    @property
    def spans_days(self) -> bool:
        """Whether the log covers a day or more, so that times need a date."""
        times = self.log.columns().time
        return self.log.has_time and len(times) > 0 and abs(int(times[-1]) - int(times[0])) >= _DAY

    def time_label(self, record: int) -> str:
        """A record's time, or its line in a log that has none."""
        if self.log.has_time:
            return self.local_time(self.time_of(record)).strftime("%b %d %H:%M" if self.spans_days else "%H:%M:%S")
        return f"line {self.log.columns(np.array([record])).line[0]:,}"

    def range_label(self, first: int, last: int) -> str:
        start, end = self.time_label(first), self.time_label(last)
        return start if start == end else f"{start}–{end.removeprefix(start.rpartition(' ')[0] + ' ')}"
