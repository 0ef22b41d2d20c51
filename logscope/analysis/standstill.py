"""Finds a busy service that shut down and took the others' traffic with it. No service is left to log an error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.diagnosis.window import Flags, Window
from logscope.analysis.findings import Finding
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.wording import lasting

_LEAST_US = 20 * SECOND_US  # the lab's slowest healthy restart of a proxy held the traffic up for 15 s
_USUAL_US = 60 * SECOND_US  # the stretch before the stop that shows the usual traffic
_DRAIN_US = 3 * SECOND_US  # requests that were under way still finish
_BUSY_SHARE = 1 / 3  # of seconds with a line; a quieter log may pause this long by chance
_LEFT_SHARE = 0.25  # of the usual traffic; timers and health checks go on
_REPORT_EVERY_US = 10 * SECOND_US
_MAX_STOPS = 10  # lines of one service; the latest
_SCORE = 0.85  # a failure, though a death or a line that says why counts for more


@dataclass(frozen=True)
class _Stop:
    service: str
    record: int
    at: int
    pace: float
    """The share of seconds in which the other services logged, before it."""
    seconds_since: int
    """In how many they have logged since."""

    def is_still(self, now: int) -> bool:
        return self.seconds_since <= _LEFT_SHARE * self.pace * (now - self.at - _DRAIN_US) / SECOND_US


class Standstills:
    def __init__(self) -> None:
        self._diagnosis: Diagnosis | None = None
        self._stop: _Stop | None = None
        self._reported: tuple[int, int] = -1, 0  # the record, and when

    def find(self, diagnosis: Diagnosis, now: int) -> Iterator[Finding]:
        """One that has ended stands as it was last reported."""
        if diagnosis is not self._diagnosis:
            self._diagnosis, self._stop = diagnosis, _last_stop(diagnosis.window)
        if (stop := self._stop) is None or now - stop.at < _LEAST_US:
            return
        if stop.is_still(now) and (stop.record != self._reported[0] or now - self._reported[1] >= _REPORT_EVERY_US):
            self._reported, length = (stop.record, now), lasting((now - stop.at) / SECOND_US)
            yield Finding(
                stop.record,
                _SCORE,
                f"{stop.service} shut down, and the other services have been idle for {length}",
                title=f"{stop.service} shut down, and the traffic stopped with it",
                start=stop.at,
                end=now,
                whole_source=True,
                key=("standstill", stop.record),
                entities=(stop.service,),
            )


def _last_stop(window: Window) -> _Stop | None:
    """Of the only busy service that has stopped and not come back. Several stop when a system is shut down."""
    is_stop = window.saying(Says.STOP) & ~window.saying(Says.EXIT) & window.has_time
    stops = [stop for number in np.unique(window.service[is_stop]).tolist() if (stop := _stop(window, number, is_stop))]
    return stops[0] if len(stops) == 1 else None


def _stop(window: Window, service: int, is_stop: Flags) -> _Stop | None:
    is_own, is_traffic = window.service == service, ~window.is_complaint & ~window.undated
    rows = np.flatnonzero(is_own & is_stop)
    # Not every server says that it is ready, so traffic that has resumed also shows a stop to be over.
    for row in rows[rows > np.flatnonzero(is_own & window.saying(Says.READY)).max(initial=-1)][-_MAX_STOPS:].tolist():
        at = int(window.time[row])
        own, others = (
            _seconds(window, is_traffic & each, at - _USUAL_US, at) * SECOND_US / _USUAL_US
            for each in (is_own, ~is_own)
        )
        since = _seconds(window, is_traffic & ~is_own, at + _DRAIN_US, window.end)
        stop = _Stop(window.services[service], window.ids[row], at, others, since)
        if min(own, others) >= _BUSY_SHARE and stop.is_still(max(window.end, at + _LEAST_US)):
            return stop
    return None


def _seconds(window: Window, chosen: Flags, start: int, end: int) -> int:
    """In how many seconds of a stretch some chosen row was logged."""
    return len(np.unique(window.time[chosen & (window.time >= start) & (window.time <= end)] // SECOND_US))
