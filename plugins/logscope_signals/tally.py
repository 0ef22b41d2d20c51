"""Counts by subject and stretch of time, in a matrix of bounded size."""

from collections.abc import Iterator

import numpy as np

from logscope_signals.common import SECOND, Ints, grown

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

    def add(self, first_record: int, times: Ints, *subjects: Ints) -> Iterator[None]:
        """Counts each record under each of its subjects (-1 for none). Yields before it forgets the older half."""
        self.first_record += first_record - self.record_at(self.used)  # records may have aged out unseen
        done = 0
        while done < len(times):
            fits = int(np.searchsorted(times, self.origin + BUCKETS * self.width))
            if fits > done:
                self._count((times[done:fits] - self.origin) // self.width, [each[done:fits] for each in subjects])
                done = fits
            elif self.totals.sum() >= _ENOUGH_RECORDS and self.width >= _ENOUGH_WIDTH:
                yield
                self._move_on()
            else:
                self._coarsen()

    def record_at(self, bucket: int) -> int:
        """The id of the first record in or after a bucket."""
        return self.first_record + int(self.totals[:bucket].sum())

    def _count(self, buckets: Ints, subjects: list[Ints]) -> None:
        low, self.used = int(buckets[0]), int(buckets[-1]) + 1
        width, buckets = self.used - low, buckets - low
        self.totals[low : self.used] += np.bincount(buckets)
        for each in subjects:
            rows = self._rows_of(each)
            cells = np.bincount((rows + 1) * width + buckets, minlength=(len(self.subjects) + 1) * width)
            self.counts[: len(self.subjects), low : self.used] += cells.reshape(-1, width)[1:]

    def _rows_of(self, subjects: Ints) -> Ints:
        self._rows = grown(self._rows, int(subjects.max()) + 2, -1)
        rows = self._rows[subjects + 1]
        if len(self.subjects) >= _MAX_ROWS or not (missing := (rows < 0) & (subjects >= 0)).any():
            return rows
        fresh = np.flatnonzero(np.bincount(subjects[missing]))[: _MAX_ROWS - len(self.subjects)]
        self._rows[fresh + 1] = len(self.subjects) + np.arange(len(fresh))
        self.subjects += fresh.tolist()
        if len(self.subjects) > len(self.counts):
            self.counts = np.pad(self.counts, ((0, min(2 * len(self.subjects), _MAX_ROWS) - len(self.counts)), (0, 0)))
        return self._rows[subjects + 1]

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
        self._rows[np.array(self.subjects, np.int64) + 1] = np.arange(len(alive))
