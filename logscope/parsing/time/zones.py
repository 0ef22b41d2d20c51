"""Time zones by name, and wall-clock times made universal."""

import os
import re
import time
import warnings
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import LogscopeError

# Hours ahead of UTC.
ABBREVIATIONS = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "MEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "MET": 1,
    "WAT": 1,
    "CAT": 2,
    "SAST": 2,
    "EAT": 3,
    "IDT": 3,
    "IST": 5.5,
    "PKT": 5,
    "WIB": 7,
    "WITA": 8,
    "WIT": 9,
    "ChST": 10,
    "NDT": -2.5,
    "NST": -3.5,
    "ADT": -3,
    "AST": -4,
    "HDT": -9,
    "SST": -11,
    "SGT": 8,
    "HKT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "BRT": -3,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
}
AMBIGUOUS = {"CST": "US Central Time", "IST": "India Standard Time", "AST": "Atlantic Time", "SST": "Samoa Time"}
_NAMELESS = "local"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
QUARTER_HOUR = 900_000_000  # no zone changes its offset between quarter hours


def _system_zone_name() -> str:
    """The name in the system's settings, unless the clock disagrees: a container may be given only the host's rules."""
    if not time.timezone and not time.daylight:
        return "UTC"
    import tzlocal

    with warnings.catch_warnings(action="ignore"):
        zone = ZoneInfo(tzlocal.get_localzone_name() or _NAMELESS)
    seasons = (datetime(datetime.now(UTC).year, month, 1, tzinfo=UTC) for month in (1, 7))
    agrees = all(moment.astimezone(zone).utcoffset() == moment.astimezone().utcoffset() for moment in seasons)
    return zone.key if agrees else _NAMELESS


def local_zone_name() -> str:
    """The machine's zone, or `local` where it has rules and no name, as with `TZ=CET-1CEST`."""
    try:
        name = os.environ.get("TZ", "").removeprefix(":").rpartition("zoneinfo/")[2] or _system_zone_name()
        return "UTC" if name in ("UTC", "Etc/UTC") else ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        return _NAMELESS


def zone_named(name: str | None) -> tzinfo:
    """The zone for a name such as `Europe/Oslo`, `UTC` or `+02:00`. None and `local` are the machine's."""
    name = local_zone_name() if name in (None, _NAMELESS) else str(name)
    if name == _NAMELESS:
        from dateutil import tz

        return tz.tzlocal()
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?", name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(offset[1] + "1"))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if name.upper() in ABBREVIATIONS:
            return timezone(timedelta(hours=ABBREVIATIONS[name.upper()]))
        raise LogscopeError(f"No time zone named {name!r}. Use a name such as Europe/Oslo or UTC, or +02:00.") from None


def to_datetime(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(micros))


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def to_universal(wall: NDArray[np.int64], zone: tzinfo, previous: int | None) -> NDArray[np.int64]:
    """In the hour that repeats when summer time ends, a clock that has just gone back is in the second pass."""
    if zone is UTC:
        return wall
    quarters = pl.Series(wall // QUARTER_HOUR).unique().sort().to_numpy()
    index = np.searchsorted(quarters * QUARTER_HOUR, wall, side="right") - 1
    moments = [to_datetime(quarter * QUARTER_HOUR).replace(tzinfo=zone) for quarter in quarters]
    offsets = [[(m.replace(fold=fold).utcoffset() or timedelta()).total_seconds() for m in moments] for fold in (0, 1)]
    first, second = wall - (np.array(offsets) * 1e6).astype(np.int64).take(index, axis=1)
    times: NDArray[np.int64] = first
    for row in np.flatnonzero(second > first):
        before = times[row - 1] if row else previous
        if before is not None and abs(second[row] - before) < abs(first[row] - before) and first[row] < before:
            times[row] = second[row]
    return times
