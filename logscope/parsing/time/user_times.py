"""Times and durations as people type them."""

import re

import polars as pl

from logscope.errors import LogscopeError
from logscope.parsing.base.quantities import SECONDS_IN
from logscope.parsing.time.clock import NO_TIME, Clock, SourceClock
from logscope.parsing.time.stamp_reading import DAY, SECOND, take_apart
from logscope.parsing.time.zones import to_datetime, to_micros, zone_named

_PART = rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(sorted(SECONDS_IN, key=len, reverse=True))}) ?"
_DURATION = re.compile(f"(?:{_PART})+")


def parse_duration(text: str) -> int:
    """Microseconds in `90s`, `1h30m` or `2 days`."""
    text = text.strip().lower()
    if not _DURATION.fullmatch(text):
        raise LogscopeError(f"Cannot read {text!r} as a duration. Write it like 90s, 15m, 1h30m or 2d.")
    return round(sum(float(number) * SECONDS_IN[unit] for number, unit in re.findall(_PART, text)) * SECOND)


def parse_moment(text: str, zone: str | None, reference_us: int) -> int:
    """A stamp; or a time of day (its last passing), `today`, `yesterday` or `10m`, counted back from the reference."""
    text = text.strip()
    if _DURATION.fullmatch(ago := text.lower().removeprefix("-").removesuffix(" ago")):
        return max(0, reference_us - parse_duration(ago))
    reference = to_datetime(reference_us).astimezone(zone_named(zone))
    midnight = reference.replace(hour=0, minute=0, second=0, microsecond=0)
    if text.lower() in ("today", "yesterday"):
        return to_micros(midnight) - DAY * (text.lower() == "yesterday")
    stamp = re.sub(r"^((?:[A-Za-z]{3} \d\d? )?\d\d?:\d\d)(?![:\d])", r"\1:00", text)
    clock = Clock(SourceClock(zone), None, reference_us / SECOND)
    moment = int(clock.read(take_apart(pl.Series([stamp])))[0]) if "\n" not in stamp else NO_TIME
    if moment == NO_TIME or clock.doubts():
        raise LogscopeError(f"Cannot read {text!r} as one time. Write it like 2025-03-04 14:02, 14:02 or 15m.")
    return moment
