"""Counts by subject and stretch of time, in a matrix of bounded size."""

from collections.abc import Iterator

import numpy as np

from logscope.api import Columns, LogView
from logscope_signals.arrays import Ints, distinct, grown
from logscope_signals.common import SECOND
from logscope_signals.subjects import KINDS, Kind, members

BUCKETS = 512
_MAX_ROWS = 2048
_ENOUGH_RECORDS = 100_000  # a matrix that holds this many moves on, rather than grow coarser
_ENOUGH_WIDTH = 4 * SECOND


class Tally:
    """Buckets start a second wide and double as the log grows, so the resolution suits the log's own pace."""

    def __init__(self, origin: int) -> None:
        self.origin, self.width = origin - origin % SECOND, SECOND
        self.counts = np.zeros((16, BUCKETS), np.int64)
        self.totals = np.zeros(BUCKETS, np.int64)
        self.subjects: list[int] = []
        self.first_record = 0
        self.used = 0
        self.moved = False
        self._rows = np.zeros(0, np.int64)

    def add(self, view: LogView, times: Ints) -> Iterator[None]:
        """Counts each record under each of its subjects. Yields before it forgets the older half."""
        self.first_record += view.new.start - self.record_at(self.used)  # records may have aged out unseen
        done = 0
        while done < len(times):
            fits = int(np.searchsorted(times, self.origin + BUCKETS * self.width))
            if fits > done:
                self._count(view.log.columns(view.new[done:fits]), times[done:fits])
                done = fits
            elif self.totals.sum() >= _ENOUGH_RECORDS and self.width >= _ENOUGH_WIDTH:
                yield
                self._move_on()
            else:
                self._coarsen()

    def record_at(self, bucket: int) -> int:
        """The id of the first record in or after a bucket."""
        return self.first_record + int(self.totals[:bucket].sum())

    def _count(self, columns: Columns, times: Ints) -> None:
        low, self.used = (int(times[0]) - self.origin) // self.width, (int(times[-1]) - self.origin) // self.width + 1
        totals = np.diff(np.searchsorted(times, self.origin + np.arange(low, self.used + 1) * self.width))
        self.totals[low : self.used] += totals
        buckets = np.repeat(np.arange(len(totals)), totals)
        for kind in Kind:
            records, indexes = members(columns, kind)
            present = distinct(indexes)
            if not len(present):
                continue
            rows = self._rows_of(present * KINDS + kind)
            present, rows = present[rows >= 0], rows[rows >= 0]
            if len(present) == 1 and kind is Kind.STREAM and len(self.subjects) < _MAX_ROWS:
                self.counts[rows, low : self.used] += totals
                continue
            offsets = np.zeros(int(indexes.max()) + 1, np.int64)  # subjects that found no room share the first cells
            offsets[present] = np.arange(1, len(present) + 1) * len(totals)
            cells = offsets.take(indexes)
            cells += buckets[records]
            counts = np.bincount(cells, minlength=(len(present) + 1) * len(totals))
            self.counts[rows, low : self.used] += counts.reshape(-1, len(totals))[1:]

    def _rows_of(self, subjects: Ints) -> Ints:
        """The row of each of some distinct subjects, or -1 if there is no room for it."""
        self._rows = grown(self._rows, int(subjects.max()) + 1, -1)
        fresh = subjects[self._rows[subjects] < 0][: _MAX_ROWS - len(self.subjects)]
        self._rows[fresh] = len(self.subjects) + np.arange(len(fresh))
        self.subjects += fresh.tolist()
        if len(self.subjects) > len(self.counts):
            self.counts = np.pad(self.counts, ((0, min(2 * len(self.subjects), _MAX_ROWS) - len(self.counts)), (0, 0)))
        return self._rows[subjects]

    def _coarsen(self) -> None:
        for array in (self.counts, self.totals):
            array[..., : BUCKETS // 2] = array[..., ::2] + array[..., 1::2]
            array[..., BUCKETS // 2 :] = 0
        self.width *= 2
        self.used = (self.used + 1) // 2

    def _move_on(self) -> None:
        half = BUCKETS // 2
        self.first_record = self.record_at(half)
        for array in (self.counts, self.totals):
            array[..., :half] = array[..., half:]
            array[..., half:] = 0
        self.origin += half * self.width
        self.used = max(1, self.used - half)
        self.moved = True
        alive = np.flatnonzero(self.counts[: len(self.subjects)].any(axis=1))
        self.subjects = [self.subjects[row] for row in alive]
        self.counts = self.counts[alive]
        self._rows[:] = -1
        self._rows[np.array(self.subjects, np.int64)] = np.arange(len(alive))
