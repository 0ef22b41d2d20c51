"""Events, and whole sources, that come much more or much less often than they did."""

from collections.abc import Iterator

import numpy as np

from logscope.api import Baseline, Finding, Level, LogView, counted, quote
from logscope_signals.common import LEVELS, SECOND, Ints, Signal, maturity, ramp, stream_name
from logscope_signals.culprits import culprit
from logscope_signals.shifts import MEMORY, Shift, find_shifts
from logscope_signals.tally import BUCKETS, Tally
from logscope_signals.words import is_request

# A subject is an event, a stream, or the warnings and errors of a stream, numbered `index * 3 + kind`.
_EVENT, _STREAM, _TROUBLE = range(3)
_LEAST_RECORDS = 12
_MAX_SHIFTS = 24  # in one matrix
_EDGE = 50_000  # records searched for the first and last line of a shift


class Rates(Signal):
    """A rate that bursts or drops, beyond periodic jobs and overall traffic."""

    name = "rate"
    looks_ahead = True  # a burst is withdrawn once it turns out to be periodic

    def __init__(self) -> None:
        super().__init__()
        self._tally: Tally | None = None
        self._settled = 0
        self._pending = 0
        self._judged_at = 0
        self._described: dict[tuple[int, ...], Finding | None] = {}

    def take(self, view: LogView) -> Iterator[Finding]:
        if view.new:
            columns = view.columns
            timed = self.timed
            times = self.times(view, columns)
            if self._tally is None or timed != self.timed:
                self._tally = Tally(int(times[0]))
            streams = columns.stream.astype(np.int64) * 3
            trouble = np.where(columns.event % LEVELS >= Level.WARNING, streams + _TROUBLE, -1)
            for _ in self._tally.add(
                view.new.start, times, columns.event.astype(np.int64) * 3, streams + _STREAM, trouble
            ):
                yield from self._judge(view, self._tally)
                self._settled = self._tally.record_at(BUCKETS // 2 + MEMORY)
                self.settle(None, self._settled)
            self._pending += len(view.new)
        if self._tally and self._pending and self._due(view, self._tally):
            self._pending, self._judged_at = 0, max(view.now, self.latest)
            yield from self._judge(view, self._tally)

    def _due(self, view: LogView, tally: Tally) -> bool:
        """Judging costs the same however little is new, so a tail does it only when the verdict could change."""
        if not view.following or self._pending >= min(2000, max(8, tally.totals.sum() // 100)):
            return True
        return max(view.now, self.latest) - self._judged_at >= (SECOND // 2 if self._pending >= 8 else tally.width)

    def _judge(self, view: LogView, tally: Tally) -> Iterator[Finding]:
        counts = tally.counts[: len(tally.subjects), : tally.used]
        rows = np.flatnonzero(counts.sum(axis=1) >= _LEAST_RECORDS)
        counts, subjects = counts[rows], np.array(tally.subjects, np.int64)[rows]
        kinds = subjects % 3
        others = np.where((kinds == _STREAM)[:, None], 0, tally.totals[: tally.used] - counts)
        can_drop = (kinds == _EVENT) & (subjects // 3 % LEVELS <= Level.INFO) | (kinds == _STREAM) & self.timed
        shifts = find_shifts(counts, others, can_drop.astype(np.int64), MEMORY if tally.moved else 0)
        described = {}
        for shift in sorted(shifts, key=lambda shift: -shift.evidence)[:_MAX_SHIFTS]:
            subject = int(subjects[shift.row])
            same = (
                subject,
                tally.record_at(shift.start),
                tally.record_at(shift.stop),
                shift.seen,
                round(shift.expected),
                shift.peers,
            )
            if same not in self._described:
                self._described[same] = self._describe(view, tally, subject, shift, counts[shift.row])
            described[same] = self._described[same]
        self._described = described
        if view.baseline and not tally.moved:
            steady = (kinds == _EVENT) & ~np.isin(subjects, [same[0] for same in described])
            raised = self._above_baseline(view, view.baseline, tally, subjects[steady], counts[steady])
            yield from self.revise("baseline", raised)
        yield from self.revise(None, (each for each in described.values() if each and each.record >= self._settled))

    def _above_baseline(
        self, view: LogView, baseline: Baseline, tally: Tally, subjects: Ints, counts: Ints
    ) -> Iterator[Finding]:
        """A rate that is high from the first line has no past to differ from, but may differ from the baseline."""
        seen, known = counts.sum(axis=1), baseline.counts(view.log.templates, subjects // 3)
        length = max(self.latest - tally.origin, SECOND)
        scale = (tally.totals.sum() - seen + 1) / (baseline.records - known + 1)
        if self.timed and baseline.seconds:
            scale = np.maximum(scale, length / (baseline.seconds * SECOND))
        usual = known * scale
        for row in np.flatnonzero((known > 0) & (seen >= 50) & (seen >= 5 * (usual + scale)))[:_MAX_SHIFTS]:
            subject = int(subjects[row])
            ids = _records(view, subject, tally.first_record, tally.first_record + _EDGE)
            if len(ids):
                name = quote(view.log.templates.text(subject // 3 // LEVELS))
                pace, expected, rate = self.pace(seen[row], length, usual[row])
                yield Finding(
                    int(ids[0]),
                    0.35 + 0.25 * ramp(seen[row] / usual[row], 5, 50),
                    f"{name}: {pace} in the baseline",
                    title=f"more than in the baseline: {name}",
                    expected=expected,
                    seen=rate,
                    supporting=True,  # it began before the log did, so it marks no onset
                    key=("baseline", subject),
                )

    def _describe(self, view: LogView, tally: Tally, subject: int, shift: Shift, counts: Ints) -> Finding | None:
        index, kind = divmod(subject, 3)
        first, stop = tally.record_at(shift.start), tally.record_at(shift.stop)
        before = _records(view, subject, max(tally.record_at(max(0, shift.start - MEMORY)), first - _EDGE), first)
        during = _records(view, subject, first, min(stop, first + _EDGE))
        rising = shift.seen > shift.expected
        if not len(during if rising else before) or not counts[: shift.start].any():  # a newcomer has no usual rate
            return None
        start, end = (tally.origin + bucket * tally.width for bucket in (shift.start, shift.stop))
        began, length = start, min(end, max(self.latest, start + SECOND)) - start
        usually = shift.expected
        if not rising and kind == _STREAM and not counts[shift.start + 1 :].any():  # it ended, or it is silent
            return None
        if rising:
            head = during[: counts[shift.start : shift.start + 2].sum() + 3]
            onset = _onset(self._times_of(view, head), shift.seen / length, shift.expected / length)
            record = int(during[onset])
            last = int(_records(view, subject, max(first, stop - _EDGE), stop).max(initial=record))
            start = int(self._times_of(view, during[onset : onset + 3]).max())
            length = max(int(np.ptp(self._times_of(view, np.array([record, last])))), min(length, SECOND))
            usually = shift.expected * length / (end - began)
        else:
            # The line to read is the last that came on time, which may lie inside the first thin bucket.
            tail = np.concatenate((before[-50:], during[: counts[shift.start]]))
            backwards = -self._times_of(view, tail)[::-1]
            record = int(tail[-1 - _onset(backwards, shift.expected / length, max(shift.seen, 0.5) / length, 0)])
            last = min(stop, view.new.stop - 1)
            start = int(self._times_of(view, np.array([record]))[0]) + round(3 * length / shift.expected)

        level = index % LEVELS if kind == _EVENT else Level.WARNING if kind == _TROUBLE else Level.NONE
        name = quote(view.log.templates.text(index // LEVELS)) if kind == _EVENT else stream_name(view.log, index)
        name = f"warnings and errors in {name}" if kind == _TROUBLE else name
        pace, usual, seen = self.pace(shift.seen, length, usually)
        reason = f"{name}: {pace}, for {self.span(length)}"
        title = f"{name} became rare" if not rising else f"burst of {counted(shift.seen, 'record')} in {name}"
        if rising and kind != _STREAM:
            title = f"burst of {name}"
        if not rising and kind == _STREAM:
            title = f"traffic in {name} dropped"
        score = _score(shift, kind, level) * _established(counts[: shift.start], rising)
        if level <= Level.INFO and self.timed:
            score *= maturity(began - tally.origin - int(np.argmax(counts > 0)) * tally.width)
        if kind == _TROUBLE or (not rising and kind == _EVENT and is_request(view.log.templates.text(index // LEVELS))):
            score = min(score, 0.48)  # another finding, of one template or of the status mix, will say it better
        elif rising and level <= Level.WARNING and (found := culprit(view.log, during, before, kind == _EVENT)):
            reason, title, score = f"{reason}; {found[1]}", f"{title}, mostly {found[0]}", min(score + 0.15, 0.75)
        return Finding(
            record,
            score / (1 + shift.peers),
            reason,
            last=last,
            title=title,
            expected=usual,
            seen=seen,
            start=start,
            count=shift.seen if kind == _EVENT else 1,
            whole_source=kind == _STREAM,
            key=(subject, first),
        )

    def _times_of(self, view: LogView, ids: Ints) -> Ints:
        return view.log.columns(ids).time if self.timed else ids * SECOND


def _onset(times: Ints, fast: float, slow: float, caution: float = 2.0) -> int:
    """Which record begins the fast pace. `caution` passes over an early one that chance could have put there."""
    gain = np.log(fast / slow) * np.arange(len(times), 0, -1) - (fast - slow) * (times[-1] - times)
    best = int(np.argmax(gain))
    return best + int(np.flatnonzero(gain[best:] >= gain[best] - caution)[-1])


def _records(view: LogView, subject: int, start: int, stop: int) -> Ints:
    columns = view.log.columns(range(start, stop))
    index, kind = divmod(subject, 3)
    chosen = columns.event == index if kind == _EVENT else columns.stream == index
    if kind == _TROUBLE:
        chosen &= columns.event % LEVELS >= Level.WARNING
    return np.asarray(columns.ids[chosen], np.int64)


def _score(shift: Shift, kind: int, level: int) -> float:
    sure = ramp(shift.evidence, 10, 200)
    if shift.seen < shift.expected:
        return 0.45 if kind == _STREAM else 0.45 + 0.2 * sure
    if kind == _STREAM:
        return 0.25 + 0.2 * sure
    size = ramp(shift.seen / shift.expected, 2.5, 30)
    if level >= Level.ERROR:
        return 0.5 + 0.2 * sure + 0.2 * size
    return 0.42 + 0.14 * sure + 0.08 * size


def _established(past: Ints, rising: bool) -> float:
    """A job passes through phases, each with its own messages. Only one that was there all along has a usual rate."""
    parts = [part.any() for part in np.array_split(past, 8)]
    share = sum(parts) / len(parts)
    return float(0.4 + 0.6 * min(1, share / 0.6) if rising else share**2)
