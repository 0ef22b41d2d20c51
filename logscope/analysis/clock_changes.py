"""Tells whether a jump between two stamps that name no zone is the start or end of summer time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from logscope.parsing.time.stamp_patterns import BEFORE_STAMP, FIRST_CALENDAR
from logscope.parsing.time.stamp_reading import DAY, NO_OFFSET, SECOND, take_apart
from logscope.parsing.time.zones import QUARTER_HOUR, to_datetime, zone_named
from logscope.store.log import Log
from logscope.wording import lasting

_PERIOD = 14 * DAY  # no zone changes its clocks twice in so short a time
_JITTER = 10 * SECOND  # how far out of order neighbouring stamps may be


@dataclass(frozen=True)
class ClockChange:
    shift: int
    """The part of the jump, in microseconds, in which no real time passed. Negative where an hour repeats."""
    note: str
    """What to tell the user."""


def clock_change(log: Log, before: int, after: int, longest_gap: Callable[[], int]) -> ClockChange | None:
    """The clock change, in any zone, that explains the jump between two records. None if there is none."""
    start, end = log.columns(np.array([before, after])).time.tolist()
    if before not in log.ids or not (changes := _changes_around(start)):
        return None
    elapsed, usual_gap = end - start, longest_gap()
    # Reading a record's text is slow, so the size of the jump is checked first.
    if not any(-_JITTER <= elapsed - sign * shift <= usual_gap for _, shift in changes for sign in (1, -1)):
        return None
    if (earlier := _wall_time(log, before)) is None or (later := _wall_time(log, after)) is None:
        return None
    if -_JITTER <= later - earlier <= usual_gap:
        # The written stamps do not jump, so the jump comes from the zone that they were read in.
        shift = elapsed - (later - earlier)
        night = f"{to_datetime(later):%Y-%m-%d}"
        note = f"The stamps name no zone, and ignore the clock change of {night} in the zone that they were read in."
        return ClockChange(shift, f"{note} Name their own with --timezone.") if shift else None
    if elapsed != later - earlier:  # the zone that they were read in has already allowed for it
        return None
    for wall, shift in changes:
        if earlier <= wall + _JITTER and later >= wall + shift - _JITTER and -_JITTER <= elapsed - shift <= usual_gap:
            jump = f"{lasting(abs(shift) / SECOND)} {'ahead' if shift > 0 else 'back'}"
            note = f"The stamps name no zone, and jump {jump} at {to_datetime(wall):%Y-%m-%d %H:%M}"
            return ClockChange(shift, f"{note}, as some zones' clocks did. Name theirs with --timezone.")
    return None


def _wall_time(log: Log, record: int) -> int | None:
    """The record's stamp as it was written, in microseconds since 1970. None if it has none, or names its zone."""
    ids = range(record, record + 1)
    time = int(log.columns(ids).time[0])
    found = log.texts(ids).str.extract(r"^.*", 0).str.extract_all(FIRST_CALENDAR)[0]
    if not len(found):
        return None
    stamps = take_apart(found.str.replace(f"^{BEFORE_STAMP}", ""))
    # A line may quote other times. Its own stamps, a runtime's and a program's, differ from its time only by a zone.
    own = (stamps.micros - time + _JITTER) % QUARTER_HOUR < 2 * _JITTER
    if not own.any() or stamps.regions or (stamps.offset_seconds[own] != NO_OFFSET).any():
        return None
    local = time + _offset(zone_named(log.timezone), time)
    return local + (int(stamps.micros[own][0]) - local + DAY // 2) % DAY - DAY // 2


def _offset(zone: tzinfo, time: int) -> int:
    return (to_datetime(time).astimezone(zone).utcoffset() or timedelta()) // timedelta(microseconds=1)


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


def _changes_around(time: int) -> list[tuple[int, int]]:
    """Each clock change of any zone within a day of this time: what the clocks showed, and how far they moved."""
    periods = {(time - DAY) // _PERIOD, (time + DAY) // _PERIOD}
    return [change for period in periods for change in _changes_in(period) if abs(change[0] - time) <= DAY]


@cache
def _changes_in(period: int) -> list[tuple[int, int]]:
    changes = set()
    for zone in _zones():
        low, high = period * _PERIOD - DAY, (period + 1) * _PERIOD + DAY
        before, after = _offset(zone, low), _offset(zone, high)
        if before != after:
            while high - low > QUARTER_HOUR:
                middle = low + (high - low) // QUARTER_HOUR // 2 * QUARTER_HOUR
                low, high = (middle, high) if _offset(zone, middle) == before else (low, middle)
            changes.add((high + before, after - before))
    return sorted(changes)
