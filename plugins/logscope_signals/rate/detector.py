"""Events, and whole sources, that come much more or much less often than they did."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from logscope.api import Baseline, Columns, Finding, Level, Log, LogView, is_request
from logscope_signals.arrays import Ints, grown
from logscope_signals.base import PART_RECORDS, SECOND, Signal, maturity, ramp
from logscope_signals.rate.attribution import culprit
from logscope_signals.rate.bucket_widths import Candidate, WidthSearch
from logscope_signals.rate.change_points import MEMORY, RateChange
from logscope_signals.rate.counts import Cells, as_traffic, coarser, count_cells, renumbered
from logscope_signals.rate.record_lookup import RecordLookup
from logscope_signals.rate.selection import not_periodic, strongest
from logscope_signals.rate.subjects import KINDS, Kind, Subject, members

_WIDTH_BITS = (0, 3, 6, 9, 12)  # buckets of 1 s, 8 s, about a minute, nine minutes and an hour
_MISSED = 6  # a drop has clearly begun once this many records have not come
_EXAMINED = 5000  # of a subject's records on each side of a change's start
_STOPPED_SHARE, _WHOLE_LOG_SHARE = 0.01, 0.9
_LIKE_PAUSE = 0.75  # of a drop's length, which is rounded to buckets
_MOST_ABOVE_BASELINE = 24
_REMEMBERED = 60 * 86_400 * SECOND  # in a tail; longer than the widest buckets' history


class Rates(Signal):
    """A rate that bursts or drops, beyond periodic jobs and overall traffic."""

    name = "rate"
    looks_ahead = True  # a burst is withdrawn once it turns out to be periodic
    clock_by_stream = True

    def __init__(self) -> None:
        super().__init__()
        self._searches: dict[int, WidthSearch] = {}
        self._counted_timed: bool | None = None
        self._start = self._records = 0
        self._unread_from: list[int] = []  # for each part yet to be read: the earliest stamp in it or after it
        self._lookup = RecordLookup(self.times_of)
        self._event_counts = np.zeros(0, np.int64)
        self._candidates: dict[tuple[int, int], list[Candidate]] = {}  # by width and segment
        self._described: dict[tuple[Candidate, int], Finding | None] = {}

    def detect(self, view: LogView) -> list[Finding]:
        parts = (view.new[start : start + PART_RECORDS] for start in range(0, len(view.new), PART_RECORDS))
        earliest = [_earliest(view.log, part) for part in parts]
        self._unread_from = np.minimum.accumulate(np.array(earliest[::-1], np.int64)).tolist()
        return super().detect(view)

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        earliest = self._unread_from.pop()
        if self._counted_timed != self.timed:
            self._begin(min(earliest, int(times[0])))
        self._lookup.add(view.log, view.new, times)
        self._records += len(times)
        if view.baseline:
            counts = np.bincount(columns.event)
            self._event_counts = grown(self._event_counts, len(counts))
            self._event_counts[: len(counts)] += counts
        cells, finer = _cells(columns, (times - self._start) // SECOND), 0
        for bits, search in self._searches.items() if len(cells[0]) else ():
            cells, finer = coarser(cells, bits - finer), bits
            search.buckets.add(cells)
            search.expect(int(times.min()), self.latest, len(times))
            if self._unread_from:  # judge now what no later part can change, to free its counts
                self._look(search, min(self._unread_from[-1], self.latest))
        yield from ()

    def _begin(self, start: int) -> None:
        self._counted_timed, self._start = self.timed, start - start % SECOND
        self._lookup, self._candidates = RecordLookup(self.times_of), {}
        widths = _WIDTH_BITS if self.timed else _WIDTH_BITS[1:]  # a single record has no rate
        self._searches = {bits: WidthSearch(self._start, 1 << bits, bits == widths[-1], self.timed) for bits in widths}

    def judge(self, view: LogView) -> Iterator[Finding]:
        if not (due := [each for each in self._searches.values() if each.pending and self._due(view, each)]):
            return
        for search in due:
            search.judged_at = self.present(view)
            self._look(search, None)
        if view.following:
            self._forget_old()
        by_subject: dict[int, list[Candidate]] = {}
        for candidates in self._candidates.values():
            for each in candidates:
                by_subject.setdefault(each.subject, []).append(each)
        chosen = strongest([pair for candidates in by_subject.values() for pair in not_periodic(candidates)])
        known = self._described
        self._described = {pair: known[pair] if pair in known else self._describe(view.log, *pair) for pair in chosen}
        if view.baseline:
            yield from self.revise("baseline", self._above_baseline(view, view.baseline))
        self._lookup.release()
        yield from self.revise(None, filter(None, self._described.values()))

    def _due(self, view: LogView, search: WidthSearch) -> bool:
        """Judging costs the same however little is new, so a tail does it only when the verdict could change."""
        if not view.following or search.pending >= max(8, self._records // 100):
            return True
        wait = min(max(search.width // 8, SECOND // 2), 8 * SECOND) if search.pending >= 8 else search.width
        return self.present(view) - search.judged_at >= wait

    def _look(self, search: WidthSearch, complete_until: int | None) -> None:
        segments, found = search.judge(complete_until)
        for width, segment in list(self._candidates):
            if width == search.width and segment in segments:
                del self._candidates[width, segment]
        self._candidates |= {(search.width, segment): candidates for segment, candidates in found.items()}

    def _forget_old(self) -> None:
        horizon = self.latest - _REMEMBERED
        if old := [key for key, candidates in self._candidates.items() if all(s.end < horizon for s in candidates)]:
            gone = {each for key in old for each in self._candidates.pop(key)}
            records = [finding.record for (each, _), finding in self._described.items() if finding and each in gone]
            self.settle(None, max(records, default=-1) + 1)

    def _above_baseline(self, view: LogView, baseline: Baseline) -> Iterator[Finding]:
        """Events that are frequent from the first line on, which only a baseline can show to be unusual."""
        events = np.flatnonzero(self._event_counts >= 50)
        events = events[~np.isin(events * KINDS + Kind.EVENT, [each.subject for each, _ in self._described])]
        seen, known = self._event_counts[events], baseline.counts(view.log.templates, events)
        length = max(self.latest - self._start, SECOND)
        scale = (self._records - seen + 1) / (baseline.records - known + 1)
        if self.timed and baseline.seconds:
            scale = np.maximum(scale, length / (baseline.seconds * SECOND))
        usual = known * scale
        rows = np.flatnonzero((known > 0) & (seen >= 5 * (usual + scale)))
        for row in rows[np.argsort(usual[rows] / seen[rows])][:_MOST_ABOVE_BASELINE]:
            subject = Subject(view.log, int(events[row]) * KINDS + Kind.EVENT)
            for record in self._lookup.records(subject, self._start, self.latest + 1, 1).tolist():
                pace, expected, rate = self.pace(seen[row], length, usual[row])
                yield Finding(
                    record,
                    0.35 + 0.25 * ramp(seen[row] / usual[row], 5, 50),
                    f"{subject.name}: {pace} in the baseline",
                    title=f"more than in the baseline: {subject.name}",
                    expected=expected,
                    seen=rate,
                    supporting=True,  # it began before the log did, so it marks no onset
                    key=("baseline", subject.number),
                )

    def _describe(self, log: Log, candidate: Candidate, peers: int) -> Finding | None:
        subject, change, began = Subject(log, candidate.subject), candidate.change, candidate.start
        before = self._lookup.records(subject, began - MEMORY * candidate.width, began, _EXAMINED, last=True)
        during = self._lookup.records(subject, began, candidate.end, _EXAMINED)
        if not len(during if change.rising else before):
            return None
        if self.timed and subject.kind is Kind.EVENT and _source_stopped(change, before):
            return None
        full = candidate.end - began
        if not change.rising and np.count_nonzero(np.diff(self.times_of(log, before)) >= _LIKE_PAUSE * full) > 1:
            return None  # it has often paused as long, as a job does between its runs
        length = min(full, max(self.latest - began, SECOND))
        seen_pace, usual_pace = max(change.seen, 0.5) / length, change.expected / full
        times = self.times_of(log, during)
        if change.rising:
            head = times[: np.searchsorted(times, began + 2 * candidate.width) + 3]
            ending = self._lookup.records(subject, began, candidate.end, _EXAMINED, last=True)[::-1]
            onset = _onset(head, seen_pace, usual_pace, caution=2)
            final = _onset(-self.times_of(log, ending), seen_pace, usual_pace, caution=0)
            record, last = int(during[onset]), int(max(ending[final], during[onset]))
            start = int(times[onset : onset + 3].max())
            length = max(int(np.ptp(self.times_of(log, np.array([record, last])))), SECOND)
        else:  # the line to read is the last that came on time, which may lie inside the first thin bucket
            backwards = np.concatenate((before[-50:], during[times < began + candidate.width]))[::-1]
            record = int(backwards[_onset(-self.times_of(log, backwards), usual_pace, seen_pace, caution=0)])
            last = max(record, self._lookup.last_before(log, candidate.end))
            start = int(self.times_of(log, np.array([record]))[0]) + round(_MISSED / usual_pace)
        if change.rising and self._is_from_new_sources(log, during, began - candidate.width):
            return None
        if self._writer_changed(log, candidate, before, start, round(2 * _MISSED / max(usual_pace, seen_pace))):
            return None

        pace, usual, seen = self.pace(change.seen, length, usual_pace * length)
        reason, title = f"{subject.name}: {pace}, for {self.span(length)}", _title(subject, change)
        score = _score(subject, change) * _established(change)
        if subject.level <= Level.INFO and self.timed:
            score *= maturity((change.start - change.first_seen) * candidate.width)
        of_event = subject.kind is Kind.EVENT
        if of_event and change.rising and subject.level <= Level.INFO and is_request(subject.name):
            return None  # one visitor makes a burst on one route; the source's own rate tells of a real flood
        if subject.kind is Kind.TROUBLE or (not change.rising and is_request(subject.name)):
            score = min(score, 0.48)  # another finding, of one template or of the status mix, will say it better
        elif (
            change.rising
            and subject.level <= Level.WARNING
            and (found := culprit(log, during, before, record, of_event))
        ):
            reason, title = f"{reason}; {found.phrase}", f"{title}, mostly {found.name}"
            score, record, last = min(score + 0.15, 0.75), found.first, max(last, found.first)
        return Finding(
            record,
            score / (1 + peers),
            reason,
            last=last,
            title=title,
            expected=usual,
            seen=seen,
            start=start,
            count=change.seen if of_event else 1,
            whole_source=subject.kind is Kind.STREAM,
            key=(subject.number, change.rising, began),
        )

    def _is_from_new_sources(self, log: Log, ids: Ints, start: int) -> bool:
        """Logs reach back differently far, so the start of one is no rise in what it says."""
        return self.timed and bool((self.elapsed.first[log.columns(ids).stream] >= start).mean() > 0.5)

    def _writer_changed(self, log: Log, candidate: Candidate, before: Ints, start: int, error: int) -> bool:
        """Whether it begins where one writer's records end or another's begin. A source that ends is a silence."""
        margin, jumps = error + 2 * candidate.width, self.elapsed.jump_times
        if bisect_left(jumps, start - margin) < bisect_left(jumps, start + margin):
            return True
        if candidate.change.rising:
            return False
        ended = self.elapsed.latest[log.columns(before).stream] <= start + margin
        return bool(ended.mean() > 0.5 and self.latest > start + margin) or (
            candidate.change.ended and candidate.subject % KINDS == Kind.STREAM
        )


def _source_stopped(change: RateChange, before: Ints) -> bool:
    """A message that was nearly all of the log has stopped. That is a silence, and must not be counted twice."""
    stopped = change.seen <= _STOPPED_SHARE * change.expected
    return stopped and len(before) >= _WHOLE_LOG_SHARE * (int(np.ptp(before)) + 1)


def _earliest(log: Log, ids: range) -> int:
    """The earliest time that two records in a row have reached, since a lone stamp may be a stray."""
    if not log.has_time:
        return ids.start * SECOND
    stamps = log.columns(ids).time
    return int(np.maximum(stamps[1:], stamps[:-1]).min(initial=stamps[-1]))


def _cells(columns: Columns, seconds: Ints) -> Cells:
    """Each record counted under each of its subjects, and as traffic. Those from before the start are left out."""
    early = seconds < 0 if seconds.min() < 0 else None
    pieces = [(np.zeros(0, np.int64), np.zeros(0, np.int32))]
    for kind in Kind:
        rows, indexes = members(columns, kind)
        own = seconds[rows]
        if early is not None:
            own, indexes = own[~early[rows]], indexes[~early[rows]]
        if len(own):
            cells = count_cells(indexes, own)
            pieces.append(renumbered(cells, KINDS, kind))
            if kind is Kind.STREAM:
                pieces.append(as_traffic(cells))
    keys, counts = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(keys, kind="stable")
    return keys[order], counts[order]


def _onset(times: Ints, fast: float, slow: float, caution: float) -> int:
    """Which record begins the fast pace. A higher `caution` skips more early records that may be chance."""
    gain = np.log(fast / slow) * np.arange(len(times), 0, -1) - (fast - slow) * (times[-1] - times)
    best = int(np.argmax(gain))
    return best + int(np.flatnonzero(gain[best:] >= gain[best] - caution)[-1])


def _title(subject: Subject, change: RateChange) -> str:
    rising = change.rising
    if subject.kind is not Kind.STREAM:
        return f"burst of {subject.name}" if rising else f"{subject.name} became rare"
    return f"burst of {change.seen:,} records in {subject.name}" if rising else f"traffic in {subject.name} dropped"


def _score(subject: Subject, change: RateChange) -> float:
    sure = ramp(change.evidence, 10, 200)
    if change.seen < change.expected:
        depth = ramp(
            change.expected / max(change.seen, 1), 2.5, 10
        )  # a message that thins says less than one that stops
        return 0.45 if subject.kind is Kind.STREAM else (0.45 + 0.2 * sure) * (0.75 + 0.25 * depth)
    if subject.kind is Kind.STREAM:
        return 0.25 + 0.2 * sure
    size = ramp(change.seen / change.expected, 2.5, 30)
    if subject.level >= Level.ERROR:
        return 0.5 + 0.2 * sure + 0.2 * size
    return 0.42 + 0.14 * sure + 0.08 * size


def _established(change: RateChange) -> float:
    """Discounts a message that belongs to one phase of a job. Only one present throughout has a usual rate."""
    return 0.4 + 0.6 * min(1, change.presence / 0.6) if change.rising else change.presence**2
