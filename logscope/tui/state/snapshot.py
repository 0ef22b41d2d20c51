"""What the worker thread hands to the UI."""

from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.findings import Report
from logscope.errors import Notice
from logscope.store.log import Log
from logscope.store.query.search import IdArray


class Phase(Enum):
    LOADING = auto()
    ANALYSING = auto()
    FOLLOWING = auto()
    DONE = auto()


@dataclass(frozen=True, eq=False)
class ModelScores:
    """A copy of the scores that a detector offers for the timeline."""

    name: str
    ids: IdArray
    values: NDArray[np.float64]
    failed: bool = False

    @classmethod
    def copied_from(cls, detector: Any, log: Log) -> Self:
        try:
            ids, values = detector.timeline()
            ids = np.asarray(ids, np.int64)[: len(values)]
            held = np.flatnonzero((ids >= log.ids.start) & (ids < log.ids.stop))
            return cls(detector.name, ids[held], np.nan_to_num(np.asarray(values, float)[held]))
        except Exception:  # a faulty plugin must not stop the viewer
            return cls(detector.name, np.empty(0, np.int64), np.empty(0), failed=True)

    def equals(self, other: "ModelScores") -> bool:
        same_points = np.array_equal(self.ids, other.ids) and np.array_equal(self.values, other.values)
        return same_points and (self.name, self.failed) == (other.name, other.failed)


@dataclass(frozen=True)
class Snapshot:
    """The state of reading and analysis at one moment. Nothing in it changes afterwards."""

    log: Log
    """A frozen copy of the log, or a preview of one end of it while `is_preview`."""
    ids: range
    order: IdArray | None = field(default=None, compare=False)
    """The ids in time order, if that differs from id order because a source's records arrived late."""
    phase: Phase = Phase.LOADING
    is_preview: bool = False
    progress: float | None = None
    fetching: str = ""
    """How far connectors have come with the logs' histories."""
    report: Report | None = None
    restarts: tuple[int, ...] = ()
    """The ids of the records that report a restart or a deploy."""
    scores: tuple[ModelScores, ...] = ()
    baseline: Baseline | None = None
    expected: Container[str] = ()
    """The templates that are marked as expected."""
    notices: tuple[Notice, ...] = ()
    pending: tuple[str, ...] = ()
    lines_read: int = 0
    """Increases even when new lines only extend the last record."""
    failure: Exception | None = None

    @property
    def extent(self) -> object:
        return self.log, self.ids, self.lines_read, self.phase

    @property
    def nothing_readable(self) -> bool:
        return self.phase is Phase.DONE and not self.ids and any(notice.unreadable for notice in self.notices)
