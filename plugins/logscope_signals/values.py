"""Durations that shift or stand out, and status codes that change their mix."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from logscope.api import Columns, Finding, Log, LogView, amount, lasting, percent, quote
from logscope_signals.arrays import Floats, Ints, groups
from logscope_signals.common import SECOND, Signal, ramp, stream_name
from logscope_signals.runs import Hit, Run, Runs
from logscope_signals.sampling import Alike, Sample, Sampler

_MAX_SERIES = 2000
_MEMORY = 512
_LEAST_HISTORY = 16
# A line whose whole point is the time taken, as in the slow-query log of a database.
_SLOW_LOG = re.compile(r"^\W*(duration|query_time)\b|\bslow\b", re.IGNORECASE)


@dataclass
class _Series:
    """Values are judged in chunks that end at fixed counts, each against those before it."""

    runs: Runs
    say: Callable[[float], str] = amount
    count: int = 0
    chunk_end: int = _LEAST_HISTORY
    memory: Floats = field(default_factory=lambda: np.zeros(0))
    fresh: list[Floats] = field(default_factory=list)
    median: float = 0.0
    high: float = 0.0
    most: float = 0.0
    judged: bool = False
    outliers: int = 0
    debut: Finding | None = None

    def chunks(self, values: Floats) -> Iterator[slice]:
        done = 0
        while done < len(values):
            stop = min(len(values), done + self.chunk_end - self.count)
            yield slice(done, stop)
            self.fresh.append(values[done:stop])
            self.count += stop - done
            done = stop
            if self.count == self.chunk_end:
                self._learn()

    def _learn(self) -> None:
        # A run is kept out of what is usual, until it has lasted so long that it is the new normal.
        if not self.runs.ongoing(self.count) or self.runs.current_length > 8 * _MEMORY:
            self.memory = np.concatenate((self.memory, *self.fresh))[-_MEMORY:]
            ordered = np.sort(self.memory)
            self.median, self.high = float(ordered[len(ordered) // 2]), float(ordered[len(ordered) * 19 // 20])
            self.most, self.judged = float(ordered[-1 - len(ordered) // 200]), True
        self.fresh = []
        self.chunk_end += min(self.count, _MEMORY // 2)


class Values(Signal):
    """A latency shift, one very slow operation, or a changed mix of status codes."""

    name = "values"

    def __init__(self) -> None:
        super().__init__()
        self._sampler = Sampler()
        self._latencies: dict[int, _Series] = {}
        self._statuses: dict[int, _Series] = {}
        self._slow: list[tuple[int, Finding]] = []

    def detect(self, view: LogView) -> list[Finding]:
        self._sampler.plan(view.new)
        return super().detect(view)

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterable[Finding]:
        self._sampler.choose(view.log, columns, times)
        return ()

    def judge(self, view: LogView) -> Iterator[Finding]:
        for sample, times in self._sampler.read(view.log):
            yield from self._weigh(view, sample, times)
        yield from self.quoted(view.log, self._slow)
        self._slow.clear()

    def _weigh(self, view: LogView, sample: Sample, at: Ints) -> Iterator[Finding]:
        ids, seconds, in_seconds, statuses = sample
        columns = view.log.columns(ids)
        timed = np.flatnonzero(~np.isnan(seconds))
        for template, part in groups(columns.template[timed]):
            part = timed[part]
            if template not in self._latencies and len(self._latencies) < _MAX_SERIES:
                series = self._latencies[template] = _Series(
                    Runs(max_gap=3), lasting if in_seconds[part[0]] else amount
                )
                if in_seconds[part[0]]:
                    self._meet(view, template, series, int(ids[part[0]]), float(seconds[part[0]]))
            if template in self._latencies:
                yield from self._latency(view, template, ids[part], at[part], seconds[part])
        answered = np.flatnonzero(~np.isnan(statuses))
        for stream, part in groups(columns.stream[answered]):
            part = answered[part]
            yield from self._status(view, stream, ids[part], at[part], statuses[part])

    def _latency(self, view: LogView, template: int, ids: Ints, at: Ints, seconds: Floats) -> Iterator[Finding]:
        series = self._latencies[template]
        for chunk in series.chunks(seconds):
            if not series.judged:
                continue
            if series.debut and series.median * 4 > (series.debut.seen or 0):  # it always takes that long
                self._slow.append((template, replace(series.debut, score=0)))
                series.debut = None
            values = seconds[chunk]
            slow = values > max(2.5 * series.median, series.high, series.median + 0.005)
            for run in series.runs.add(series.count, slow, ids[chunk], at[chunk], values, 0.05, series.median):
                yield self._slowdown(view.log, template, run, series.say)
            bar = max(10 * series.median, 4 * series.most, 0.1)
            for index in np.flatnonzero((values > bar) & ~series.runs.after_hit)[:20].tolist():
                record, value = int(ids[chunk][index]), float(values[index])
                if series.outliers < 5:
                    score = _outlier_score(value, series.most) * (0.85 + 0.15 * ramp(series.count, 16, 64))
                    score /= 1 + series.outliers / 2
                    series.outliers += 1
                    self._slow.append((template, _slow_one(record, value, score, series.high, series.say)))

    def _meet(self, view: LogView, template: int, series: _Series, record: int, seconds: float) -> None:
        """With no past of its own, a template is judged by the baseline, or else by plain slowness."""
        index = view.baseline.match(view.log.templates)[template] if view.baseline else -1
        if view.baseline and index >= 0:
            if usual := view.baseline.usual[index].values.get("duration"):
                series.median, series.high, series.most, series.judged = usual.median, usual.high, usual.most, True
                series.memory = np.repeat([usual.low, usual.median, usual.high, usual.most], [10, 30, 9, 1])
        elif seconds >= 1 and self.timed and _SLOW_LOG.search(view.log.templates.text(template)):
            series.debut = _slow_one(record, seconds, 0.52, None, lasting)
            self._slow.append((template, series.debut))

    def _status(self, view: LogView, stream: int, ids: Ints, at: Ints, statuses: Floats) -> Iterator[Finding]:
        series = self._statuses.setdefault(stream, _Series(Runs(max_gap=12)))
        for chunk in series.chunks(statuses):
            if not series.judged:
                continue
            values = statuses[chunk]
            usual = (np.count_nonzero(series.memory >= 400) + 1) / (len(series.memory) + 2)
            for run in series.runs.add(series.count, values >= 400, ids[chunk], at[chunk], values, 1.5 * usual, usual):
                yield self._changed_mix(view.log, stream, run, series.memory)

    def _slowdown(self, log: Log, template: int, run: Run, say: Callable[[float], str]) -> Finding:
        typical = sorted(hit.value for hit in run.early)[len(run.early) // 2]
        hits = run.onset(lambda seconds: seconds >= typical / 2)
        hits = self._traced(log, run, hits, lambda each: each.template == template, "durations", typical / 2)
        words = quote(log.templates.text(template))
        ratio = typical / max(run.usual, 1e-4)
        score = 0.48 + 0.15 * ramp(ratio, 2.5, 15) + 0.12 * ramp(run.hits, 6, 60) + 0.04 * ramp(typical, 0.5, 5)
        span = self.span(max(run.end - hits[0].time, SECOND))
        reason = f"{words} took {say(typical)} for {span}, usually {say(run.usual)}"
        title = f"{words} slowed to {say(typical)}"
        return _run_finding("latency", run, hits, score, reason, title, run.usual, typical)

    def _changed_mix(self, log: Log, stream: int, run: Run, memory: Floats) -> Finding:
        status, count = Counter(hit.value for hit in run.early).most_common(1)[0]
        hits = run.onset(lambda value: value == status)
        hits = self._traced(log, run, hits, lambda each: each.stream == stream, "statuses", status // 100 * 100)
        share, usual = run.hits / run.length * count / len(run.early), float(np.mean(memory == status))
        weight = ramp(run.hits, 8, 80)
        score = 0.6 + 0.28 * weight if status >= 500 else 0.35 + 0.35 * weight
        title = f"status {status:.0f} for {percent(share)} of requests in {stream_name(log, stream)}"
        reason = f"{title} for {self.span(max(run.end - hits[0].time, SECOND))}, usually {percent(usual)}"
        return _run_finding("status", run, hits, score, reason, title, usual, share)

    def _traced(self, log: Log, run: Run, hits: list[Hit], alike: Alike, kind: str, least_bad: float) -> list[Hit]:
        """Puts in front the hits that a sample passed over, so that the run begins on its true first line."""
        first = hits[0]
        if first.record not in run.unsampled:
            run.unsampled[first.record] = []
            if sample := self._sampler.read_before(log, first.record, alike):
                values = getattr(sample, kind)
                rows = np.flatnonzero(~np.isnan(values))[::-1]
                bad = values[rows] >= least_bad
                # Back for as long as bad values come at least half as thick as in the run.
                gain = np.concatenate(([0], np.cumsum(bad - run.hits / run.length / 2)))
                rows = rows[np.flatnonzero(bad[: int(np.argmax(gain))])][::-1]
                ids = sample.ids[rows]
                found = zip(ids.tolist(), self.times_of(log, ids).tolist(), values[rows].tolist(), strict=True)
                run.unsampled[first.record] = [Hit(first.position, *each) for each in found]
        return run.unsampled[first.record] + hits


def _outlier_score(seconds: float, slowest_before: float) -> float:
    """Worth a look, and more than that only if it is far out and long enough for a person to notice."""
    ratio = seconds / max(slowest_before, 0.001)
    return 0.3 + 0.16 * ramp(ratio, 4, 15) + 0.16 * ramp(ratio, 15, 50) * ramp(seconds, 0.3, 1)


def _run_finding(
    kind: str, run: Run, hits: list[Hit], score: float, reason: str, title: str, usual: float, seen: float
) -> Finding:
    return Finding(
        hits[0].record,
        score / (1 + run.earlier / 3),
        reason,
        last=run.last,
        title=title,
        expected=usual,
        seen=seen,
        start=hits[:3][-1].time + SECOND,  # the first two may be chance, and a cause may be stamped in the same second
        key=(kind, run.early[0].record),
    )


def _slow_one(record: int, seconds: float, score: float, usual: float | None, say: Callable[[float], str]) -> Finding:
    against = "the first of its kind" if usual is None else f"usually under {say(usual)}"
    return Finding(
        record,
        score,
        f"took {say(seconds)}, {against}",
        title=f"one slow operation, {say(seconds)}: ",
        expected=usual,
        seen=seconds,
        key=("slow", record),
    )
