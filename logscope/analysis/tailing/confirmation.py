"""Decides when trouble that is going on is a failure, though no one kind of error has come often enough to show it.

The ranking judges each error group alone, and in light traffic a group takes a minute to grow.
"""

import math
from collections.abc import Collection, Iterable

import numpy as np

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.findings import Finding
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, HIGH_SCORE, LEAST_REPEATS, MEDIUM_SCORE, SECOND_US
from logscope.wording import lasting

_ONE_REQUEST_US = SECOND_US  # errors closer than this may all be one request's, logged by each service on its way
_LATELY_US = 20 * SECOND_US  # a rare routine error seldom comes three times in so short a stretch
_ABSENT_US = 10 * SECOND_US  # a restart that fails requests for so long is an outage
_STALL_SECONDS, _STALL_RATIO = 2, 30  # a busy machine slowed healthy lab stacks to 2.8 s, but by 17 times at most


def is_persistent(diagnosis: Diagnosis, indexes: Collection[int], findings: Iterable[Finding]) -> bool:
    """`indexes` are the incident's error groups, and `findings` its other built-in ones. It takes some history."""
    return any(_keeps_coming(diagnosis, index) for index in _troubled(diagnosis, indexes)) or _is_stalling(findings)


def is_corroborated(diagnosis: Diagnosis, indexes: Collection[int]) -> bool:
    """Whether its errors repeat when counted together, and the services that log them add up to a failure."""
    troubled = _troubled(diagnosis, indexes)
    if len(troubled) < 2:
        return False
    by_service: dict[str, float] = {}
    for index in troubled:
        service = diagnosis.groups[index].service
        by_service[service] = max(by_service.get(service, 0), float(diagnosis.troubles[index]))
    times = diagnosis.window.time[np.concatenate([diagnosis.groups[index].rows for index in troubled])]
    is_repeated = len(times) >= LEAST_REPEATS and int(np.ptp(times)) >= _ONE_REQUEST_US
    return is_repeated and 1 - math.prod(1 - each for each in by_service.values()) >= HIGH_SCORE


def _troubled(diagnosis: Diagnosis, indexes: Collection[int]) -> list[int]:
    return [index for index in indexes if diagnosis.troubles[index] >= CREDIBLE_SCORE]


def _keeps_coming(diagnosis: Diagnosis, index: int) -> bool:
    """Whether an error that the log never had has come often enough of late."""
    group, seen, window = diagnosis.groups[index], diagnosis.evidence[index], diagnosis.window
    if group.elsewhere or seen.in_baseline or not (seen.error or group.call):
        return False
    times = window.time[group.rows]
    enough = _enough_occasions(diagnosis, index)
    return _occasions(times[times >= window.end - _LATELY_US]) >= enough and not group.is_spread(2)


def _enough_occasions(diagnosis: Diagnosis, index: int) -> int:
    """Fewer will do for a failed call that fails requests, and one if its callee has stopped and not come back."""
    window, link = diagnosis.window, diagnosis.links[index]
    is_felt = window.is_request[diagnosis.groups[index].rows].any() or diagnosis.evidence[index].requests_fail > 0
    if link is None or not is_felt or diagnosis.troubles[index] < MEDIUM_SCORE:
        return LEAST_REPEATS
    stops = (life.stop for name, life in diagnosis.lives.of.items() if name in link.callees)
    return 1 if any(stop is not None and window.end - window.time[stop] >= _ABSENT_US for stop in stops) else 2


def _occasions(times: Ints) -> int:
    return len(times) and 1 + int(np.count_nonzero(np.diff(np.sort(times)) >= _ONE_REQUEST_US))


def _is_stalling(findings: Iterable[Finding]) -> bool:
    """Whether work that is usually quick has taken seconds, more than once."""
    stalled: set[int] = set()
    for each in findings:
        seen, usual = each.seen or 0, each.expected or math.inf
        is_slow = each.detector == "values" and seen >= max(_STALL_SECONDS, _STALL_RATIO * usual)
        if is_slow and f"took {lasting(seen)}" in each.reason:  # only the wording shows that it is in seconds
            stalled |= {each.record, each.last or each.record}
    return len(stalled) > 1
