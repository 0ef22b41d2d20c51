"""Events, and whole sources, that come much more or much less often than they did."""

from collections.abc import Iterator

import numpy as np

from logscope.api import Baseline, Columns, Finding, Level, LogView
from logscope_signals.arrays import Ints
from logscope_signals.common import LEVELS, SECOND, Signal, maturity, ramp
from logscope_signals.culprits import culprit
from logscope_signals.shifts import MEMORY, Shift, find_shifts
from logscope_signals.subjects import KINDS, Kind, Subject
from logscope_signals.tally import BUCKETS, Tally
from logscope_signals.words import is_request

_LEAST_RECORDS = 12
_MAX_SHIFTS = 24  # in one matrix
_MISSED = 6  # a drop has clearly begun once this many records have not come
_EDGE = 50_000  # records searched for the first and last line of a shift


class Rates(Signal):
    """A rate that bursts or drops, beyond periodic jobs and overall traffic."""

    name = "rate"
    looks_ahead = True  # a burst is withdrawn once it turns out to be periodic

    def __init__(self) -> None:
        super().__init__()
        self._tally: Tally | None = None
        self._tally_timed = False
        self._settled = 0
        self._pending = 0
        self._judged_at = 0
        self._described: dict[tuple[int, ...], Finding | None] = {}

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        if self._tally is None or self._tally_timed != self.timed:
            self._tally, self._tally_timed = Tally(int(times[0])), self.timed
        for _ in self._tally.add(view, times):
            yield from self._shifts(view, self._tally)
            self._settled = self._tally.record_at(BUCKETS // 2 + MEMORY)
            self.settle(None, self._settled)
        self._pending += len(view.new)

    def judge(self, view: LogView) -> Iterator[Finding]:
        if self._tally and self._pending and self._due(view, self._tally):
            self._pending, self._judged_at = 0, self.present(view)
            yield from self._shifts(view, self._tally)

    def _due(self, view: LogView, tally: Tally) -> bool:
        """Judging costs the same however little is new, so a tail does it only when the verdict could change."""
        if not view.following or self._pending >= min(2000, max(8, tally.totals.sum() // 100)):
            return True
        return self.present(view) - self._judged_at >= (SECOND // 2 if self._pending >= 8 else tally.width)

    def _shifts(self, view: LogView, tally: Tally) -> Iterator[Finding]:
        counts = tally.counts[: len(tally.subjects), : tally.used]
        rows = np.flatnonzero(counts.sum(axis=1) >= _LEAST_RECORDS)
        counts, subjects = counts[rows], np.array(tally.subjects, np.int64)[rows]
        events, streams = subjects % KINDS == Kind.EVENT, subjects % KINDS == Kind.STREAM
        can_drop = events & (subjects // KINDS % LEVELS <= Level.INFO) | streams & self.timed
        shifts = find_shifts(counts, tally.totals[: tally.used], ~streams, can_drop, MEMORY if tally.moved else 0)
        described: dict[tuple[int, ...], Finding | None] = {}
        for shift in sorted(shifts, key=lambda shift: -shift.evidence)[:_MAX_SHIFTS]:
            subject = Subject(view.log, int(subjects[shift.row]))
            records = tally.record_at(shift.start), tally.record_at(shift.stop)
            same = subject.number, *records, shift.seen, round(shift.expected), shift.peers
            if same not in self._described:
                self._described[same] = self._describe(view, tally, subject, shift, counts[shift.row])
            described[same] = self._described[same]
        self._described = described
        if view.baseline and not tally.moved:
            steady = events & ~np.isin(subjects, [same[0] for same in described])
            raised = self._above_baseline(view, view.baseline, tally, subjects[steady], counts[steady])
            yield from self.revise("baseline", raised)
        yield from self.revise(None, (each for each in described.values() if each and each.record >= self._settled))

    def _above_baseline(
        self, view: LogView, baseline: Baseline, tally: Tally, subjects: Ints, counts: Ints
    ) -> Iterator[Finding]:
        """A rate that is high from the first line has no past to differ from, but may differ from the baseline."""
        seen, known = counts.sum(axis=1), baseline.counts(view.log.templates, subjects // KINDS)
        length = max(self.latest - tally.origin, SECOND)
        scale = (tally.totals.sum() - seen + 1) / (baseline.records - known + 1)
        if self.timed and baseline.seconds:
            scale = np.maximum(scale, length / (baseline.seconds * SECOND))
        usual = known * scale
        for row in np.flatnonzero((known > 0) & (seen >= 50) & (seen >= 5 * (usual + scale)))[:_MAX_SHIFTS]:
            subject = Subject(view.log, int(subjects[row]))
            ids = subject.records(tally.first_record, tally.first_record + _EDGE)
            if len(ids):
                pace, expected, rate = self.pace(seen[row], length, usual[row])
                yield Finding(
                    int(ids[0]),
                    0.35 + 0.25 * ramp(seen[row] / usual[row], 5, 50),
                    f"{subject.name}: {pace} in the baseline",
                    title=f"more than in the baseline: {subject.name}",
                    expected=expected,
                    seen=rate,
                    supporting=True,  # it began before the log did, so it marks no onset
                    key=("baseline", subject.number),
                )

    def _describe(self, view: LogView, tally: Tally, subject: Subject, shift: Shift, counts: Ints) -> Finding | None:
        first, stop = tally.record_at(shift.start), tally.record_at(shift.stop)
        before = subject.records(max(tally.record_at(max(0, shift.start - MEMORY)), first - _EDGE), first)
        during = subject.records(first, min(stop, first + _EDGE))
        rising = shift.seen > shift.expected
        if not len(during if rising else before) or not counts[: shift.start].any():  # a newcomer has no usual rate
            return None
        if not rising and subject.kind is Kind.STREAM and not counts[shift.start + 1 :].any():  # ended, or silent
            return None
        began, full = tally.origin + shift.start * tally.width, (shift.stop - shift.start) * tally.width
        length = min(full, max(self.latest - began, SECOND))
        seen_pace, usual_pace = max(shift.seen, 0.5) / length, shift.expected / full
        if rising:
            head = during[: counts[shift.start : shift.start + 2].sum() + 3]
            onset = _onset(self.times_of(view.log, head), seen_pace, usual_pace, caution=2)
            record = int(during[onset])
            last = int(subject.records(max(first, stop - _EDGE), stop).max(initial=record))
            start = int(self.times_of(view.log, during[onset : onset + 3]).max())
            length = max(int(np.ptp(self.times_of(view.log, np.array([record, last])))), SECOND)
        else:  # the line to read is the last that came on time, which may lie inside the first thin bucket
            backwards = np.concatenate((before[-50:], during[: counts[shift.start]]))[::-1]
            record = int(backwards[_onset(-self.times_of(view.log, backwards), usual_pace, seen_pace, caution=0)])
            last = min(stop, view.new.stop - 1)
            start = int(self.times_of(view.log, np.array([record]))[0]) + round(_MISSED / usual_pace)

        pace, usual, seen = self.pace(shift.seen, length, usual_pace * length)
        reason, title = f"{subject.name}: {pace}, for {self.span(length)}", _title(subject, shift)
        score = _score(subject, shift) * _established(counts[: shift.start], rising)
        if subject.level <= Level.INFO and self.timed:
            score *= maturity((shift.start - int(np.argmax(counts > 0))) * tally.width)
        of_event = subject.kind is Kind.EVENT
        if subject.kind is Kind.TROUBLE or (not rising and is_request(subject.name)):
            score = min(score, 0.48)  # another finding, of one template or of the status mix, will say it better
        elif rising and subject.level <= Level.WARNING and (found := culprit(view.log, during, before, of_event)):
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
            count=shift.seen if of_event else 1,
            whole_source=subject.kind is Kind.STREAM,
            key=(subject.number, first),
        )


def _onset(times: Ints, fast: float, slow: float, caution: float) -> int:
    """Which record begins the fast pace. `caution` passes over an early one that chance could have put there."""
    gain = np.log(fast / slow) * np.arange(len(times), 0, -1) - (fast - slow) * (times[-1] - times)
    best = int(np.argmax(gain))
    return best + int(np.flatnonzero(gain[best:] >= gain[best] - caution)[-1])


def _title(subject: Subject, shift: Shift) -> str:
    rising = shift.seen > shift.expected
    if subject.kind is not Kind.STREAM:
        return f"burst of {subject.name}" if rising else f"{subject.name} became rare"
    return f"burst of {shift.seen:,} records in {subject.name}" if rising else f"traffic in {subject.name} dropped"


def _score(subject: Subject, shift: Shift) -> float:
    sure = ramp(shift.evidence, 10, 200)
    if shift.seen < shift.expected:
        return 0.45 if subject.kind is Kind.STREAM else 0.45 + 0.2 * sure
    if subject.kind is Kind.STREAM:
        return 0.25 + 0.2 * sure
    size = ramp(shift.seen / shift.expected, 2.5, 30)
    if subject.level >= Level.ERROR:
        return 0.5 + 0.2 * sure + 0.2 * size
    return 0.42 + 0.14 * sure + 0.08 * size


def _established(past: Ints, rising: bool) -> float:
    """A job passes through phases, each with its own messages. Only one that was there all along has a usual rate."""
    parts = [part.any() for part in np.array_split(past, 8)]
    share = sum(parts) / len(parts)
    return float(0.4 + 0.6 * min(1, share / 0.6) if rising else share**2)
