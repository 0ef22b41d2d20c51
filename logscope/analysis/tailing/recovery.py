"""Decides when an incident's errors have stopped for long enough to call it over."""

from collections.abc import Collection

from logscope.analysis.ranking.parameters import NEAR_US, SECOND_US

_PAUSE_FACTOR = 2  # after a relapse, the next pause must be this many times as long
_LONGEST_WAIT_US = 600 * SECOND_US


class Relapses:
    """Trouble that comes and goes stays one open incident, rather than recovering and alerting at each turn."""

    def __init__(self) -> None:
        self._closed_after: dict[int, int] = {}  # by id, as is the next
        self._wait_us: dict[int, int] = {}

    def is_open(self, incident_id: int, end: int, now: int) -> bool:
        if (pause := end - self._closed_after.pop(incident_id, end)) > NEAR_US:
            self._wait_us[incident_id] = min(_PAUSE_FACTOR * pause, _LONGEST_WAIT_US)
        if now - end <= self._wait_us.get(incident_id, NEAR_US):
            return True
        self._closed_after[incident_id] = end
        return False

    def keep(self, ids: Collection[int]) -> None:
        for known in (self._closed_after, self._wait_us):
            for gone in known.keys() - ids:
                del known[gone]
