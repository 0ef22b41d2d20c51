"""Sorts a window's complaints into error groups: one process's lines of one template, in one stretch."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from logscope.analysis.diagnosis.likelihood import densest_stretch
from logscope.analysis.diagnosis.lives import Lives
from logscope.analysis.diagnosis.phrases import FailedCall
from logscope.analysis.diagnosis.window import Floats, Ints, Window, rows_by
from logscope.analysis.ranking.parameters import NEAR_US, SECOND_US
from logscope.parsing.templates.requests import route_and_class, without_route

LONG_HISTORY_US = 600 * SECOND_US
"""The model learnt from shorter histories. After this long, what is new and what is chronic are plain to see."""
_LATE_GAIN = 4.0  # of log likelihood: one routine error in fifty misses the earlier traffic by chance so clearly
_MAX_KINDS = 400  # the gravest and most frequent
_LEAST_CLOCK_RECORDS = 20  # with fewer ordinary lines, a service's traffic is taken from the whole log
_CLEAR_GAIN = 10.0  # of log likelihood: a stretch that is this much denser than the rest is hardly ever chance
_LEAST_TIMER_US = 300 * SECOND_US  # a shorter log may be mostly outage, which time alone would take for routine
_MOST_TOGETHER = 4  # more lines than this in each second are a flood, and not one request
_MAX_BURSTS = 3  # of one kind; with more, bursts are how it usually comes
_PAUSE_FACTOR = 10  # times its longer pauses; the slow retries of one failure are more even than that

_Stretch = tuple[Ints, float, float]


@dataclass(frozen=True, eq=False)
class ErrorGroup:
    service: str
    template: str
    level: int
    rows: Ints
    call: FailedCall | None
    began: float
    """The log likelihood ratio of "it came in one stretch" to "it is spread over the traffic"."""
    first_seen: float
    """The share of the traffic that came before it."""
    elsewhere: int
    """The records of its kind in the rest of the log."""

    @property
    def late(self) -> float:
        """The log likelihood ratio for "it began": each repeat that misses the earlier traffic adds to it."""
        return -len(self.rows) * math.log(1 - min(self.first_seen, 0.9))

    def is_spread(self, least: int) -> bool:
        """Whether it came at least so often, and neither in a burst nor only late in the log."""
        is_even = self.began < _CLEAR_GAIN and self.late < _LATE_GAIN
        return is_even and len(self.rows) + self.elsewhere >= least


def error_groups(window: Window, lives: Lives) -> list[ErrorGroup]:
    last_words = np.array([death.row for life in lives.of.values() for death in life.deaths], np.int64)
    rows = np.union1d(np.flatnonzero(window.is_complaint), last_words)
    kinds = rows_by(window.template[rows] * len(window.writers) + window.writer[rows], rows).values()
    is_traffic = ~window.is_complaint & ~lives.starting
    if not is_traffic.any():  # with no clock, every error would seem to have been there from the start
        is_traffic = ~window.is_complaint
    turn = np.argsort(np.argsort(window.time, kind="stable"))  # logs joined end to end are not in order of time
    all_traffic = np.sort(turn[is_traffic])
    traffic = {number: np.sort(turn[own[is_traffic[own]]]) for number, own in window.rows_of_writer.items()}
    sampled = np.zeros(len(window.ids), np.bool_)
    sampled[list(window.calls)] = True

    def grouped(unsorted: Ints, call: FailedCall | None, elsewhere: int) -> Iterator[ErrorGroup]:
        own, writer = unsorted[np.argsort(turn[unsorted])], int(window.writer[unsorted[0]])
        clock = traffic[writer] if len(traffic[writer]) >= _LEAST_CLOCK_RECORDS else all_traffic
        places = np.searchsorted(clock, turn[own]) / max(len(clock), 1)
        for part, began, first_seen in _each_outbreak(window, _stretches(window, own, places, len(clock))):
            service, text = window.writers[writer].service, window.templates[window.template[part[0]]]
            level, others = int(window.level[part].max()), len(own) - len(part) + elsewhere
            yield ErrorGroup(service, text, level, part, call, began, first_seen, others)

    groups: list[ErrorGroup] = []
    # A routine error is split among the routes that it strikes, and by chance comes late to some of them.
    by_route: dict[Hashable, list[ErrorGroup]] = {}
    for kind in sorted(kinds, key=lambda own: (-window.level[own].max(), -len(own)))[:_MAX_KINDS]:
        for call, own in _by_callee(window, kind, kind[sampled[kind]]):
            for group in grouped(own, call, int(window.outside[window.template[kind[0]]])):
                if max(group.began, group.late) < _CLEAR_GAIN and all(route_and_class(group.template)):
                    key = window.writer[kind[0]], group.level, without_route(group.template), _callee(call)
                    by_route.setdefault(key, []).append(group)
                else:
                    groups.append(group)
    for first, *rest in by_route.values():
        joined = np.concatenate([each.rows for each in (first, *rest)])
        groups += grouped(joined, first.call, sum(each.elsewhere for each in (first, *rest))) if rest else [first]
    return groups


def _callee(call: FailedCall | None) -> Hashable:
    return call and (call.failure, call.addresses[:1], call.server)


def _by_callee(window: Window, rows: Ints, sampled: Ints) -> list[tuple[FailedCall | None, Ints]]:
    """A template hides the address, so its rows are split by that of the nearest sampled row before each."""
    calls = [window.calls[row] for row in sampled.tolist()]
    keys = list(map(_callee, calls))
    if len(set(keys)) <= 1:
        return [(calls[0] if calls else None, rows)]
    first_alike = np.array([keys.index(key) for key in keys])
    nearest = np.maximum(np.searchsorted(sampled, rows, side="right") - 1, 0)
    return [(calls[index], own) for index, own in rows_by(first_alike[nearest], rows).items()]


def _stretches(window: Window, rows: Ints, places: Floats, ticks: int) -> Iterator[_Stretch]:
    """Each clear burst, and then the rest, with its `began` and `first_seen`.

    `places` count in ordinary lines. Routine errors follow the traffic or a timer, so news must stand out by both.
    """
    span = int(window.elapsed.max())
    for bursts in range(_MAX_BURSTS + 1):
        gain, burst, times = 0.0, slice(len(rows)), window.time[rows]
        if len(rows) > 1 and ticks:
            gain, burst = densest_stretch(places, 1 / ticks)
            if span > _LEAST_TIMER_US and not window.undated[rows[0]]:
                elapsed = window.elapsed[rows] - window.elapsed[rows[0]]
                gain = min(gain, densest_stretch(elapsed / span, SECOND_US / span)[0])
            # One request may log the same error several times, and those are not independent.
            each_second = np.unique(times // SECOND_US, return_counts=True)[1]
            together = float(np.sort(each_second)[len(each_second) // 2]) if len(each_second) > 2 else 1
            gain /= min(together, _MOST_TOGETHER)
        if gain < _CLEAR_GAIN or bursts == _MAX_BURSTS:
            break
        burst = _widened(places, burst)
        if len(rows[burst]) == len(rows):
            break
        yield rows[burst], gain, float(places[burst][0])
        rows, places = np.delete(rows, burst), np.delete(places, burst)
    yield rows, gain, float(places[0])


def _each_outbreak(window: Window, stretches: Iterable[_Stretch]) -> Iterator[_Stretch]:
    """Two failures that share a message may pass for one clear burst. A long pause tells them apart."""
    for rows, began, first_seen in stretches:
        pauses = np.diff(window.time[rows])
        longest = max(2 * NEAR_US, _PAUSE_FACTOR * np.quantile(pauses, 0.8)) if began >= _CLEAR_GAIN else math.inf
        yield from ((part, began, first_seen) for part in np.split(rows, np.flatnonzero(pauses > longest) + 1))


def _widened(places: Floats, burst: slice) -> slice:
    """Takes in each side that is no more than a thinner start or end of the burst, with calm beyond it."""
    start, stop = burst.start, burst.stop
    pace = (places[stop - 1] - places[start]) / (stop - start)
    if start and (places[start] - places[0]) / start < max(places[0] / _CLEAR_GAIN, 3 * pace):
        start = 0
    rest = len(places) - stop
    if rest and (places[-1] - places[stop - 1]) / rest < max(places[start] / (start + 1) / 3, 3 * pace):
        stop = len(places)
    return slice(start, stop)
