"""Chooses which windows of a log to diagnose, and keeps those that its incidents need."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from logscope.analysis.attribution.causes import find_causes
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.diagnosis.ranker import Ranker
from logscope.analysis.diagnosis.reading import has_trail, read_window, what_they_say
from logscope.store.log import Log

WINDOW_RECORDS = 40_000
_STEP = WINDOW_RECORDS // 2  # windows overlap by half, so that each record is in the middle half of one
_MAX_KEPT = 4  # earlier windows, for the strongest findings
_MAX_SWEPT = 12  # windows that are held in case they have such a finding; each takes about 5 MB
_REST_FACTOR = 10  # a tail rests this many times as long as a diagnosis took, unless a new finding waits for one
_LONGEST_REST_SECONDS = 3
_FREE_RECORDS = 500  # a window this small is quick enough to need no rest
_TELLING = Says.FATAL | Says.EXIT | Says.FAILED_CALL | Says.STOP


class Diagnoser:
    def __init__(self, log: Log, session: str | None, ranker: Ranker, wall_clock: Callable[[], float]) -> None:
        self._wall_clock = wall_clock
        self._log, self._session, self._ranker = log, session, ranker
        self._baseline: Baseline | None = None
        self.latest: Diagnosis | None = None
        """Of the end of the log."""
        self._earlier: dict[int, Diagnosis] = {}  # by first id
        self._swept: dict[int, Diagnosis] = {}  # the same, until `cover` has chosen among them
        self._lines_read = -1
        self._following = False
        self._ended = self._took = 0.0
        self._totals, self._counted = np.zeros(0, np.int64), 0
        self._usual = np.zeros(0, np.int64)

    def update(self, baseline: Baseline | None, *, following: bool, urgent: bool = False) -> bool:
        """Diagnoses the end of the log again, and says whether it did. A tail does so only when it has rested."""
        log, self._baseline, self._following, began = self._log, baseline, following, time.monotonic()
        seen = self.latest and (self.latest.window.ids.stop, self._lines_read, self.latest.window.following)
        is_current = seen == (log.ids.stop, log.lines_read, following)
        rest = min(self._took * (1 if urgent else _REST_FACTOR), _LONGEST_REST_SECONDS)
        if (
            not log.ids
            or is_current
            or (following and 0 <= self._wall_clock() - self._ended < rest and len(log) > _FREE_RECORDS)
        ):
            return False
        self.latest, self._lines_read = self._diagnose(log.ids[-WINDOW_RECORDS:]), log.lines_read
        self._ended, self._took = self._wall_clock(), time.monotonic() - began
        return True

    def sweep(self, since: int) -> Iterator[tuple[Diagnosis, range]]:
        """The windows between the record `since` and the latest window, each with the records that it speaks for.

        One is passed over if it cannot hold news: it has no request ids, and no rise in deaths or failed calls.
        """
        stop = self.latest_from
        for start in range(_window_start(max(since, self._log.ids.start)), _window_start(stop - 1) + 1, _STEP):
            own = range(max(start + _STEP // 2 if start else 0, since, self._log.ids.start), start + 3 * _STEP // 2)
            own = range(own.start, min(own.stop, stop))
            if own and (self._has_news(own) or has_trail(self._log, own, self._session)):
                diagnosis = self._diagnosis_from(start)
                if len(self._swept) < _MAX_SWEPT:
                    self._swept[start] = diagnosis
                yield diagnosis, own

    def cover(self, records: Iterable[int]) -> None:
        """Diagnoses the windows around the first few of these records that lie before the latest window."""
        kept: dict[int, Diagnosis] = {}
        for record in records:
            if len(kept) == _MAX_KEPT:
                break
            if self._log.ids.start <= record < self.latest_from:
                start = _window_start(record)
                kept[start] = kept.get(start) or self._diagnosis_from(start)
        self._earlier, self._swept = kept or self._earlier, {}

    def around(self, record: int) -> Diagnosis | None:
        return self.latest if record >= self.latest_from else self._earlier.get(_window_start(record))

    @property
    def latest_from(self) -> int:
        """The first record for which the latest window also holds some of what came before."""
        start = self.latest.window.ids.start if self.latest else 0
        return start + (_STEP // 2 if start > self._log.ids.start else 0)

    def _diagnosis_from(self, start: int) -> Diagnosis:
        ids = range(max(start, self._log.ids.start), min(start + WINDOW_RECORDS, self._log.ids.stop))
        return self._earlier.get(start) or self._swept.get(start) or self._diagnose(ids)

    def _has_news(self, ids: range) -> bool:
        """Whether some message of a death or a failed call is far more frequent here than in the stretch before."""
        counts = np.bincount(self._log.columns(ids).template, minlength=len(self._usual))
        usual, self._usual = np.pad(self._usual, (0, len(counts) - len(self._usual))), counts
        risen = np.flatnonzero(counts > 3 * usual).tolist()
        return bool((what_they_say([self._log.templates.text(each) for each in risen]) & int(_TELLING)).any())

    def _diagnose(self, ids: range) -> Diagnosis:
        log = self._log
        for batch in log.column_batches(range(max(self._counted, log.ids.start), log.ids.stop)):
            counts = np.bincount(batch.template, minlength=len(self._totals))
            self._totals = counts + np.pad(self._totals, (0, len(counts) - len(self._totals)))
        self._counted = log.ids.stop
        window = read_window(log, ids, self._baseline, self._session, self._totals)
        diagnosis = Diagnosis.of(replace(window, following=self._following), self._ranker)
        diagnosis.causes.update(find_causes(diagnosis))
        return diagnosis


def _window_start(record: int) -> int:
    return max(0, (record - _STEP // 2) // _STEP * _STEP)
