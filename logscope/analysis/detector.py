"""The `Detector` protocol, and the view of the log that a detector receives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from logscope.analysis.clock_changes import ClockChange, clock_change
from logscope.analysis.findings import Finding
from logscope.parsing.base.levels import Level
from logscope.store.columns import Columns
from logscope.store.log import Log, Record

if TYPE_CHECKING:
    from logscope.analysis.attribution.diagnoser import Diagnoser
    from logscope.analysis.baseline.profile import Baseline


@dataclass(frozen=True)
class LogView:
    """A read-only view of the log for one call of a detector."""

    log: Log
    new: range
    """The ids that this detector has not been shown before: all of a file, or the latest of a tail."""
    now: int
    """The log's clock in microseconds. In a tail it keeps running while nothing arrives."""
    following: bool = False
    baseline: "Baseline | None" = None
    session: str | None = None
    """The regex or field that the user gave as `--session`."""
    notes: list[str] = field(default_factory=list)
    """Append a line to tell the user something that is not a finding. Each is shown once."""
    diagnoser: "Diagnoser | None" = None
    """For the built-in `services` detector. It is no part of the plugin API."""

    @property
    def columns(self) -> Columns:
        """The columns of the new records."""
        return self.log.columns(self.new)

    def records(self, matching: str | None = None, level: Level = Level.NONE) -> Iterator[Record]:
        """The new records at `level` or above whose text matches a regex."""
        columns = self.columns
        for ids, texts in self.log.text_batches(columns.ids[columns.level >= level]):
            yield from self.log.records(ids if matching is None else ids[texts.str.contains(matching).to_numpy()])

    def clock_change(self, before: int, after: int, longest_gap: Callable[[], int]) -> ClockChange | None:
        """The start or end of summer time, if that explains the jump between two records whose stamps name no zone.

        `longest_gap` gives the most microseconds that may really have passed. It is called only near a clock change.
        """
        return clock_change(self.log, before, after, longest_gap)


class Detector(Protocol):
    """Called once for a file, and repeatedly for a tail. It may keep state between calls."""

    @property
    def name(self) -> str: ...

    def detect(self, view: LogView) -> Iterable[Finding]: ...
