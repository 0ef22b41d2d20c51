"""What is usual for a series of durations or statuses, and which of its values depart from that."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logscope_signals.base import MINUTE, ramp
from logscope_signals.values.extraction import Observations
from logscope_signals.values.runs import Run, Runs

LEAST_HISTORY = 16
_MEMORY = 512  # the latest values, which say what is usual
_NEW_NORMAL = 8 * _MEMORY  # values; a run that lasts longer is learnt as usual

_SLOW_CHANCE = 0.05  # a slow value is above the 95th percentile
_SLOW_RATIO, _SLOW_MARGIN_SECONDS = 2.5, 0.005  # and this far above the median
_SPIKE_OVER_MEDIAN, _SPIKE_OVER_MOST, _LEAST_SPIKE_SECONDS = 10, 4, 0.1
_LEAST_EARLY_SPIKE_SECONDS = 5  # for one among the first values, which are judged afterwards by each other
_WARM_UP = 3  # the very first values, which are often slow
_SPIKES_KEPT = 5
_SPIKES_OF_A_HABIT = 3  # after this many equally slow values, such a duration is usual
_SPIKE_MEMORY = 7 * 24 * 60 * MINUTE
_ALIKE = 3  # an earlier spike is like this one if it took at least a third as long

_LEAST_FAILURE = 400
_ROUTINE_SHARE = 0.1  # a failing status that is this common is followed apart, or it would drown the others
_CONSTANT_SHARE = 0.9  # one this common cannot rise: the source states a status only when it fails


class Series:
    """Values are judged in chunks that end at fixed counts, each against those before it."""

    def __init__(self, *runs: Runs) -> None:
        self.memory = np.zeros(0)
        """In ascending order. It is empty until there is enough to judge by."""
        self._runs = runs
        self._count = self._learnt_at = 0
        self._chunk_end = LEAST_HISTORY
        self._latest = self._fresh = self.memory

    def _chunks(self, observations: Observations) -> Iterator[Observations]:
        """Yields each chunk that has enough history to be judged, then adds it to the history."""
        done = 0
        while done < len(observations.ids):
            stop = min(len(observations.ids), done + self._chunk_end - self._count)
            if len(self.memory):
                yield observations.take(slice(done, stop))
            self._fresh = np.concatenate((self._fresh, observations.values[done:stop]))
            self._count += stop - done
            done = stop
            if self._count == self._chunk_end:
                self._end_chunk()

    def _end_chunk(self) -> None:
        # A run is kept out of what is usual, until it has lasted so long that it is the new normal.
        if all(runs.significant_until <= self._count - len(self._fresh) for runs in self._runs):
            self._learnt_at = self._count
        if not 0 < self._count - self._learnt_at <= _NEW_NORMAL:
            self._latest = np.concatenate((self._latest, self._fresh))[-_MEMORY:]
            self.memory = np.sort(self._latest)
            self._learn()
        self._fresh = np.zeros(0)
        self._chunk_end += min(self._count, _MEMORY // 2)

    def _learn(self) -> None:
        raise NotImplementedError


class Spike(NamedTuple):
    record: int
    value: float
    score: float
    usual: float


class Latencies(Series):
    def __init__(self, in_seconds: bool) -> None:
        self.runs = Runs(max_gap=3)
        super().__init__(self.runs)
        self.in_seconds = in_seconds
        self.median = self._high = self._most = 0.0
        self._was_slow = False
        self._spikes: list[tuple[float, int]] = []
        """The slowest so far, with their times."""
        self._early: tuple[float, int, int] | None = None
        """The slowest of the values that came before there was any history, with its record and time."""
        self._early_spikes: list[Spike] = []

    def assume(self, low: float, median: float, high: float, most: float) -> None:
        """Starts from a baseline's figures."""
        self.memory = self._latest = np.repeat([low, median, high, most], [10, 30, 9, 1])
        self.median, self._high, self._most = median, high, most

    def _learn(self) -> None:
        early, self._early = self._early, None
        if early and early[0] <= _SPIKE_OVER_MEDIAN * self.memory.item(-2):
            early = None
        if early:  # kept out of what is usual, where it would hide the next
            self.memory = self._latest = self.memory[:-1]
        size = len(self.memory)
        self.median, self._high = self.memory.item(size // 2), self.memory.item(size * 19 // 20)
        self._most = self.memory.item(-1 - size // 200)
        if early:
            value, record, time = early
            self._early_spikes.append(Spike(record, value, self._spike_score(value, time), self._high))

    def _note_early(self, observations: Observations) -> None:
        start = max(0, _WARM_UP - self._count)
        values = observations.values[start : LEAST_HISTORY - self._count]
        if len(values) and values.max() > (self._early[0] if self._early else _LEAST_EARLY_SPIKE_SECONDS):
            at = start + int(values.argmax())
            self._early = observations.values.item(at), observations.ids.item(at), observations.times.item(at)

    def add(self, observations: Observations) -> Iterator[Run | Spike]:
        if self.in_seconds and not len(self.memory):
            self._note_early(observations)
        for chunk in self._chunks(observations):
            slow = chunk.values > max(_SLOW_RATIO * self.median, self._high, self.median + _SLOW_MARGIN_SECONDS)
            yield from self.runs.add(self._count, slow, chunk, _SLOW_CHANCE, self.median)
            bar = max(_SPIKE_OVER_MEDIAN * self.median, _SPIKE_OVER_MOST * self._most, _LEAST_SPIKE_SECONDS)
            for at in (chunk.values > bar).nonzero()[0].tolist():
                value = chunk.values.item(at)
                # One that follows a slow value belongs to a run, unless it is far beyond that value too.
                follows = slow[at - 1] and chunk.values[at - 1] * _SPIKE_OVER_MEDIAN > value if at else self._was_slow
                if not follows and (score := self._spike_score(value, chunk.times.item(at))):
                    yield Spike(chunk.ids.item(at), value, score, self._high)
            self._was_slow = bool(chunk.values[-1] > bar)
        while self._early_spikes:
            yield self._early_spikes.pop()

    def _spike_score(self, value: float, time: int) -> float:
        """Low, unless the value is both far above the usual and long enough for a person to notice.

        The longer a log, the slower its slowest value by chance alone, so earlier spikes raise the bar.
        """
        earlier = [spike for spike in self._spikes if time - spike[1] < _SPIKE_MEMORY]
        self._spikes = sorted([*earlier, (value, time)], reverse=True)[:_SPIKES_KEPT]
        habit = earlier[_SPIKES_OF_A_HABIT - 1][0] if len(earlier) >= _SPIKES_OF_A_HABIT else 0
        if len(earlier) == _SPIKES_KEPT and value < _SPIKE_OVER_MOST * habit:
            return 0.0
        ratio = value / max(self._most, habit, 0.001)
        score = 0.3 + 0.16 * ramp(ratio, 4, 15) + 0.16 * ramp(ratio, 15, 50) * ramp(value, 0.3, 1)
        alike = sum(slower * _ALIKE >= value for slower, _ in earlier)
        return score * (0.85 + 0.15 * ramp(self._count, LEAST_HISTORY, 4 * LEAST_HISTORY)) / (1 + alike / 2)


class Statuses(Series):
    def __init__(self) -> None:
        self._unusual, self._routine = Runs(max_gap=12), Runs(max_gap=12)
        super().__init__(self._unusual, self._routine)
        self._routine_status = 0.0
        self._routine_count = self._unusual_count = 0

    def _learn(self) -> None:
        failed = self.memory[self.memory.searchsorted(_LEAST_FAILURE) :]
        self._routine_status, self._routine_count = 0.0, 0
        if len(failed) >= _ROUTINE_SHARE * len(self.memory):
            counts = np.bincount(failed.astype(np.int64))
            if counts.max() >= _ROUTINE_SHARE * len(self.memory):
                self._routine_status, self._routine_count = float(counts.argmax()), int(counts.max())
        self._unusual_count = len(failed) - self._routine_count

    def add(self, observations: Observations) -> Iterator[Run]:
        for chunk in self._chunks(observations):
            failed = chunk.values >= _LEAST_FAILURE
            if self._routine_count:
                routine = chunk.values == self._routine_status
                if self._routine_count < _CONSTANT_SHARE * len(self.memory):
                    yield from self._routine.add(self._count, routine, chunk, *self._chances(self._routine_count))
                failed &= ~routine
            yield from self._unusual.add(self._count, failed, chunk, *self._chances(self._unusual_count))

    def _chances(self, count: int) -> tuple[float, float]:
        """The share that chance may reach, allowing for the error of so short a memory, and the usual share."""
        usual = (count + 1) / (len(self.memory) + 2)
        return min(1.5 * usual, (1 + 2 * usual) / 3), usual
