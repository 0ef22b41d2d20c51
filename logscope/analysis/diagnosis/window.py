"""A stretch of the log as plain data: what every stage reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.baseline.trail import Trail
from logscope.analysis.diagnosis.names import Writer
from logscope.analysis.diagnosis.phrases import Address, Exit, FailedCall, Says
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.parsing.base.levels import Level

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_COLUMNS = "time undated line template level says has_trace is_request is_refused in_baseline".split()  # noqa: SIM905
_LONGEST_PAUSE_US = 1800 * SECOND_US  # a log that is being written seldom pauses for longer
_BY_ROW = "calls", "exits", "listening"


@dataclass(frozen=True)
class Window:
    """Each array has a row for each record, and the dicts are keyed by row unless they say otherwise."""

    ids: range
    writers: list[Writer]
    writer: Ints
    time: Ints
    """A source without stamps among others that have them is spread evenly over their span."""
    has_time: bool
    undated: Flags
    line: Ints
    template: Ints
    level: Ints
    says: Ints
    has_trace: Flags
    is_request: Flags
    """It is a line of an access log that reports a 5xx."""
    is_refused: Flags
    """The same for a 4xx."""
    in_baseline: Flags | None
    trail: Trail | None
    usual_trail: Trail | None
    """The baseline's, with this log's template ids."""
    templates: dict[int, str]
    """By template id, as is the next."""
    outside: Ints
    """How many records the rest of the log has."""
    calls: dict[int, FailedCall | None]
    """Only for a sample of each template's records."""
    exits: dict[int, Exit]
    listening: dict[int, list[Address]]
    named: list[Address]
    unheard: tuple[str, ...] = ()
    """The services that have a log, but no line in this stretch."""
    is_job: bool = False
    """Its services are the workers of a batch job."""
    following: bool = False

    @cached_property
    def services(self) -> list[str]:
        return list(dict.fromkeys(writer.service for writer in self.writers))

    @cached_property
    def service(self) -> Ints:
        """An index into `services`."""
        numbers = {name: number for number, name in enumerate(self.services)}
        return np.array([numbers[writer.service] for writer in self.writers], np.int64)[self.writer]

    @cached_property
    def rows_of_writer(self) -> dict[int, Ints]:
        return rows_by(self.writer)

    @cached_property
    def times_of_writer(self) -> dict[int, Ints]:
        """In ascending order."""
        return {number: np.sort(self.time[rows]) for number, rows in self.rows_of_writer.items()}

    @cached_property
    def end(self) -> int:
        """A previous container's log has no say, since it often lacks the zone that the others state."""
        present = ~np.array([writer.is_previous for writer in self.writers])[self.writer]
        return int(self.time[present].max() if present.any() else self.time.max())

    @cached_property
    def elapsed(self) -> Ints:
        """For each row, for how long the log had been written. The gap between two runs or files does not count."""
        order, elapsed = np.argsort(self.time, kind="stable"), np.zeros(len(self.time), np.int64)
        pauses = np.diff(self.time[order])
        elapsed[order[1:]] = np.where(pauses > _LONGEST_PAUSE_US, 0, pauses).cumsum()
        return elapsed

    @cached_property
    def is_complaint(self) -> Flags:
        """Whether it tells of something that went wrong or ended, by its level or in its words."""
        says = Says.FAILED_CALL | Says.COMPLAINT | Says.FATAL | Says.EXIT | Says.STOP | Says.LOST_MEMBER
        return (self.level >= Level.WARNING) | self.saying(says)

    def only(self, rows: Ints) -> "Window":
        """As if the log held just these rows, in this order."""
        place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        used, writer = np.unique(self.writer[rows], return_inverse=True)
        columns = {name: value[rows] for name in _COLUMNS if (value := getattr(self, name)) is not None}
        by_row = {
            name: {place[row]: value for row, value in getattr(self, name).items() if row in place} for name in _BY_ROW
        }
        changes: dict[str, Any] = columns | by_row
        writers = [self.writers[number] for number in used.tolist()]
        trail = self.trail and self.trail.only(rows)
        return replace(self, ids=range(len(rows)), writers=writers, writer=writer, trail=trail, **changes)

    def service_at(self, row: int) -> str:
        return self.writers[int(self.writer[row])].service

    def saying(self, what: Says) -> Flags:
        return np.asarray(self.says & int(what) > 0)


def rows_by(keys: Ints, rows: Ints | None = None) -> dict[int, Ints]:
    """For each key, the rows that have it, in order. `keys` has one entry for each of `rows`."""
    if not len(keys):
        return {}
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=keys[order[0]] - 1))
    parts = np.split(order if rows is None else rows[order], starts[1:])
    return dict(zip(keys[order[starts]].tolist(), parts, strict=True))


def spread_over(rows: Ints, most: int) -> Ints:
    """At most so many of the rows, evenly spaced, with the first and the last."""
    return rows if len(rows) <= most else rows[np.arange(most) * (len(rows) - 1) // (most - 1)]
