"""Puts a source in order of time if it was not written in that order: newest first, or sorted by something else.

A log that a program wrote keeps its order, even where its clock jumps, since that order is evidence.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.base.batch import Batch, Flag
from logscope.parsing.templates.assignment import SETTLED
from logscope.parsing.time.clock import Clock
from logscope.parsing.time.stamp_reading import SECOND, Stamps
from logscope.store.loading.time_range import dated_again

_JUDGED_RECORDS = 5000  # a busy service writes hundreds within one stamp
_JUDGED_IN_A_TAIL = 100  # there, the text of held records could age out before detectors saw them
_LEAST_STEPS_BACK = 3  # fewer may be a clock that was set back
_STEPS_BACK_PER_STEP_AHEAD = 4  # threads and two interleaved clocks give about one
_JITTER = 60 * SECOND  # a request that is logged with its start time is seldom later than this
_SHUFFLED_SHARE = 0.2  # of steps go back by more than the jitter; in a random order, nearly half do
_EXPORT_WAIT_SECONDS = 2.0  # in a tail, for the rest of a piped export; it may be a live one that never ends
_PAGE_WAIT_SECONDS = 10.0  # for the next page of a newest-first pipe, which cannot be live
_UNPLACED = Flag.NO_STAMP.value | Flag.WILD_STAMP.value


class Writing(Enum):
    """How a source is written, which tells how far its order can be trusted."""

    TEXT = auto()
    JSON_LINES = auto()
    EXPORT = auto()
    """A table or a JSON document, which has the order that some query gave it."""


class Reordering:
    """Holds a source's first records to judge their order, and all its records if they have to be sorted."""

    def __init__(self, clock: Clock, writing: Callable[[], Writing], following: bool) -> None:
        self._clock, self._writing, self._following = clock, writing, following
        self._held: list[Batch] = []
        self._is_passing = self._must_sort = False
        self._began_at = self._added_at = 0.0
        self.has_sorted = False
        self._revision = 0
        self._stamps: list[Stamps] = []
        if clock.on_guess is None:  # otherwise a time range sees to it that the dates are final
            clock.on_guess = self._keep_stamps

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def add(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Gives the batches that need not wait."""
        for batch in batches:
            if self._is_passing:
                yield batch
                continue
            self._added_at = time.monotonic()
            if not self._held:
                self._began_at, self._revision = self._added_at, self._clock.revision
            if batch.growth and (last := next(filter(len, reversed(self._held)), None)):
                batch.growth.apply(vars(last), -1)
            self._held.append(replace(batch, growth=None))
            if not self._must_sort and self._is_in_own_order():
                yield from self._release()

    def settle(self, *, may_go_on: bool) -> Iterator[Batch]:
        """Called when the source has ended or paused. A pipe that has paused `may_go_on` with the same export."""
        if not any(map(len, self._held)):
            if not may_go_on:
                self._held, self._stamps = [], []
            return
        self._must_sort = self._must_sort or self._judge()
        if self._must_sort and may_go_on:
            now, steps = time.monotonic(), _steps(self._held)
            if runs_backwards(steps):
                if now - self._added_at < _PAGE_WAIT_SECONDS:
                    return
            elif (steps < 0).any() and now - self._began_at < _EXPORT_WAIT_SECONDS:
                return
        yield from self._release()

    def moved_last_record(self, batch: Batch) -> bool:
        """Whether a batch that it gave ends on another record than the one that later lines would continue."""
        return self.has_sorted and bool(batch.offset[-1] != batch.offset.max())

    def _is_in_own_order(self) -> bool:
        """False while that is not known."""
        count = sum(map(len, self._held))
        if count < (_JUDGED_IN_A_TAIL if self._following else _JUDGED_RECORDS):
            return False
        self._must_sort = self._judge()
        if self._must_sort and self._following and (_steps(self._held) >= 0).all():
            self._must_sort = False  # an export that is in order so far may be a live one
            return count >= _JUDGED_RECORDS
        return not self._must_sort

    def _keep_stamps(self, stamps: Stamps) -> None:
        self._stamps.append(deepcopy(stamps))

    def _judge(self) -> bool:
        first = [batch.rows(slice(_JUDGED_RECORDS)) for batch in self._held if len(batch)]
        head = _joined(first).rows(slice(_JUDGED_RECORDS))
        steps = _steps([head])
        if 2 * (len(steps) + 1) < len(head):  # a build that prints some dates, as `git log` does
            return False
        if np.count_nonzero(steps < 0) >= _LEAST_STEPS_BACK and runs_backwards(steps):
            return True
        writing, jumps_back = self._writing(), np.count_nonzero(steps < -_JITTER)
        if writing is Writing.JSON_LINES:
            return bool(jumps_back >= max(_LEAST_STEPS_BACK, _SHUFFLED_SHARE * len(steps)))
        return writing is Writing.EXPORT

    def _release(self) -> Iterator[Batch]:
        held, stamps, self._held, self._stamps, self._is_passing = self._held, self._stamps, [], [], True
        if self._clock.on_guess == self._keep_stamps:
            self._clock.on_guess = None
        if stamps and self._clock.revision != self._revision:
            held = list(dated_again(held, self._clock.rewound(), stamps))
        steps = _steps(held) if self._must_sort else np.empty(0, np.int64)
        if not (steps < 0).any():
            yield from held
            return
        whole = _joined(held)
        held.clear()
        order = time_order(whole.time, whole.flags & Flag.NO_STAMP.value == 0, ties_reversed=runs_backwards(steps))
        self.has_sorted = True
        yield replace(whole, **{name: column[order] for name, column in _columns(whole).items()})


def _steps(batches: list[Batch]) -> NDArray[np.int64]:
    """From each sane stamp to the next."""
    return np.diff(np.concatenate([batch.time[batch.flags & _UNPLACED == 0] for batch in batches]))


def runs_backwards(steps: NDArray[np.int64]) -> bool:
    return bool(np.count_nonzero(steps < 0) > _STEPS_BACK_PER_STEP_AHEAD * np.count_nonzero(steps > 0))


def time_order(times: NDArray[np.int64], stamped: NDArray[np.bool_], *, ties_reversed: bool) -> NDArray[np.intp]:
    """What has no stamp of its own stays after the one before it."""
    stamps_so_far = np.cumsum(stamped, dtype=np.int64)
    return np.lexsort((-stamps_so_far if ties_reversed else stamps_so_far, times))


def _columns(batch: Batch) -> dict[str, Any]:
    return {name: column for name, column in vars(batch).items() if isinstance(column, np.ndarray)}


def _joined(batches: list[Batch]) -> Batch:
    if any(batch.ticket is not None for batch in batches):
        batches = [replace(b, ticket=np.full(len(b), SETTLED)) if b.ticket is None else b for b in batches]
    columns: dict[str, Any] = {n: np.concatenate([getattr(b, n) for b in batches]) for n in _columns(batches[0])}
    wild_stamps = {line: stamp for batch in batches for line, stamp in batch.wild_stamps.items()}
    return replace(batches[0], wild_stamps=wild_stamps, **columns)
