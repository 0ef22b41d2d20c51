"""One source's clock: supplies what its stamps leave out, and tells wild stamps from sane ones."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from logscope.errors import LogscopeError
from logscope.parsing.time.stamp_patterns import Dating
from logscope.parsing.time.stamp_reading import DAY, NO_OFFSET, SECOND, Stamps
from logscope.parsing.time.zones import ABBREVIATIONS, AMBIGUOUS, to_datetime, to_micros, to_universal, zone_named

NO_TIME = np.iinfo(np.int64).min
_WILD_JUMP = 300 * DAY
_SLACK = DAY + DAY // 12  # a file's modification time may be in any zone
_ORDERS = {Dating.ANY_ORDER: ("mdy", "dmy", "ymd"), Dating.YEAR_LAST: ("mdy", "dmy"), Dating.DOTTED: ("dmy", "mdy")}
_MONTH_STARTS = np.arange("1900-01", "2300-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)

Numbers = NDArray[np.int32]


@dataclass(frozen=True)
class SourceClock:
    """The zone of a source's stamps, and the seconds to add to them to correct its clock."""

    timezone: str | None = None
    offset_seconds: float = 0


def _days(year: Numbers, month: Numbers, day: Numbers) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Days since 1970, and which of the dates exist."""
    changes = np.flatnonzero(np.diff(day, prepend=-1) | np.diff(month, prepend=-1) | np.diff(year, prepend=-1))
    repeats = np.diff(changes, append=len(day))
    year, month, day = year[changes], month[changes], day[changes]
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    valid = (month >= 1) & (month <= 12) & (year >= 1900) & (year < 2300) & (day >= 1)
    index = ((year - 1900) * 12 + month - 1) * valid
    days = _MONTH_STARTS[index] + day - 1
    return days.repeat(repeats), (valid & (days < _MONTH_STARTS[index + 1])).repeat(repeats)


def _in_order(written: NDArray[np.int32], order: str) -> NDArray[np.int32]:
    return written[[order.index(part) for part in "ymd"]]


class Clock:
    """Turns a source's stamps, in order, into universal times.

    Later stamps can overturn a guess at the date order or the first year. `revision` then rises, and the times given
    earlier should be read again through `rewound()`.
    """

    def __init__(self, setting: SourceClock, date_order: str | None, modified: float) -> None:
        self._setting, self._chosen_order = setting, date_order
        self._zone = zone_named(setting.timezone)
        self.modified = modified
        self.revision = 0
        self.order: str | None = None
        self.guessing = False
        """True from the first stamp whose year, day or date order had to be guessed."""
        self.on_guess: Callable[[Stamps], None] | None = None
        """Is shown all stamps from then on, before they are read."""
        self._dates: dict[tuple[int, ...], None] = {}
        self._rival_orders: list[str] = []
        self._guessed_zones: set[str] = set()
        self._stamp_doubts: dict[str, str] = {}
        self._first_period: dict[Dating, int] = {}  # the year, or the day, of the first stamp that lacks one
        self._last_place: dict[Dating, tuple[int, int]] = {}
        self._recent: list[int] = []
        self._last_sane: int | None = None

    def rewound(self) -> "Clock":
        """A clock at the source's start that knows all that this one has learned."""
        clock = Clock(self._setting, self._chosen_order or self.order, self.modified)
        clock._first_period, clock._stamp_doubts = dict(self._first_period), dict(self._stamp_doubts)
        return clock

    def doubts(self) -> list[str]:
        doubts = [
            f"{name} was read as {AMBIGUOUS[name]}; if it is not, name the zone with --timezone"
            for name in sorted(self._guessed_zones)
        ]
        if self.order and self._rival_orders:
            written = "/".join(f"{part:02}" for part in next(iter(self._dates)))
            rivals = " or ".join(f"--date-order {order}" for order in self._rival_orders)
            spelled = "/".join({"d": "day", "m": "month", "y": "year"}[part] for part in self.order)
            doubts.append(f"dates such as {written} are ambiguous and were read as {spelled}; if not, pass {rivals}")
        return [*doubts, *self._stamp_doubts.values()]

    def read(self, stamps: Stamps) -> NDArray[np.int64]:
        """Each stamp's time, or NO_TIME where it is missing or impossible."""
        self._stamp_doubts = stamps.doubts | self._stamp_doubts
        present = {Dating(dating) for dating in np.flatnonzero(np.bincount(stamps.dating)).tolist()}
        unordered = {dating for dating, orders in _ORDERS.items() if self._chosen_order not in orders}
        self.guessing |= bool(present & {Dating.NO_YEAR, Dating.TIME_ONLY, *unordered})
        if self.guessing and self.on_guess:
            self.on_guess(stamps)
        for dating in present & _ORDERS.keys():
            self._settle_order(stamps, dating)
        if Dating.NO_YEAR in present:
            self._supply_years(stamps)
        days, valid = _days(stamps.year, stamps.month, stamps.day)
        if Dating.TIME_ONLY in present:
            self._supply_days(stamps, days, valid)
        counted = stamps.dating == Dating.EPOCH
        if not valid.all() and (impossible := ~valid & ~counted & (stamps.dating != Dating.NONE)).any():
            date = f"month {stamps.month[impossible][0]}, day {stamps.day[impossible][0]}"
            doubt = f"some dates do not exist, such as {date}, so their records have no time"
            self._stamp_doubts.setdefault("impossible", doubt)
        valid = (valid | counted) & (stamps.dating != Dating.NONE)
        times = days * ~counted * DAY + stamps.micros
        for name in stamps.zone_names & AMBIGUOUS.keys():
            if name in {datetime(2025, month, 1, tzinfo=self._zone).tzname() for month in (1, 7)}:
                stamps.offset_seconds[stamps.offset_seconds == ABBREVIATIONS[name] * 3600] = NO_OFFSET
            else:
                self._guessed_zones.add(name)
        local = stamps.offset_seconds == NO_OFFSET
        times -= (stamps.offset_seconds * ~local).astype(np.int64) * SECOND
        local &= valid
        for region, rows in stamps.regions:
            named = np.arange(len(times))[rows][local[rows]]
            with suppress(LogscopeError):  # a zone that this machine does not know is read as no zone
                times[named], local[named] = to_universal(times[named], zone_named(region), self._last_sane), False
        if local.any():
            times[local] = to_universal(times[local], self._zone, self._last_sane)
        return np.where(valid, times + round(self._setting.offset_seconds * SECOND), NO_TIME)

    def steady(self, times: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Times to place records by, in which a missing or wild stamp takes its neighbour's; and which were wild."""
        wild = np.zeros(len(times), np.bool_)
        if (
            len(times) > 1
            and max([int(times.max()), *self._recent]) - min([int(times.min()), *self._recent]) <= _WILD_JUMP
            and times[0] != NO_TIME
        ):
            self._recent, self._last_sane = times[-2:].tolist(), int(times[-1])
            return times, wild
        stamped = np.flatnonzero(times != NO_TIME)
        if len(stamped):
            own = times[stamped]
            opening = int(np.sort(own[:3])[1]) if len(own) >= 3 else int(own[0])
            run = np.concatenate((self._recent or [opening, opening], own))
            wild[stamped] = (np.abs(own - run[1:-1]) > _WILD_JUMP) & (np.abs(own - run[:-2]) > _WILD_JUMP)
            self._recent = run[-2:].tolist()
        sane = (times != NO_TIME) & ~wild
        if not sane.all():
            if self._last_sane is None and sane.any():
                self._last_sane = int(times[sane.argmax()])
            latest = np.maximum.accumulate(np.where(sane, np.arange(len(times)), -1))
            times = np.where(latest >= 0, times[latest], NO_TIME if self._last_sane is None else self._last_sane)
        if len(times) and times[-1] != NO_TIME:
            self._last_sane = int(times[-1])
        return times, wild

    def _settle_order(self, stamps: Stamps, dating: Dating) -> None:
        rows = stamps.dating == dating
        written = np.stack((stamps.year[rows], stamps.month[rows], stamps.day[rows]))
        order = self._chosen_order if self._chosen_order in _ORDERS[dating] else None
        if order is None:
            changes = np.concatenate(([True], np.diff(written).any(axis=0)))
            self._dates.update(dict.fromkeys(map(tuple, written[:, changes].T.tolist())))
            order = self._likeliest_order(dating)
            self.revision += self.order not in (None, order)
            self.order = order
        stamps.year[rows], stamps.month[rows], stamps.day[rows] = _in_order(written, order)

    def _likeliest_order(self, dating: Dating) -> str:
        """The order with the fewest impossible dates, then the shortest span, then the end nearest the file's."""
        written = np.array(list(self._dates), np.int32).T
        today = int(self.modified * SECOND + _SLACK) // DAY
        merits = {}
        for order in _ORDERS[dating]:
            days, valid = _days(*_in_order(written, order))
            last = int(days[valid].max(initial=days.min()))
            span = int(np.ptp(days[valid])) if valid.any() else 0
            merits[order] = (int((~valid).sum()), span, not 0 <= today - last <= 3, last > today, days.tobytes())
        best = min(merits, key=lambda order: merits[order][:4])
        tied = [order for order in merits if merits[order][:2] == merits[best][:2] and merits[order] != merits[best]]
        tied += [order for order in merits if merits[order][:4] == merits[best][:4] and order != best and not tied]
        self._rival_orders = [o for o in tied if merits[o][4] != merits[best][4] and dating != Dating.DOTTED]
        return best

    def _periods(self, dating: Dating, places: NDArray[np.int64], back: int, ahead: int) -> NDArray[np.int64]:
        """How many times the year, or the day, has turned by each stamp. A straggler turns it back."""
        place, turns = self._last_place.get(dating, (int(places[0]), 0))
        steps = np.diff(places, prepend=place)
        periods = turns + np.cumsum((steps <= -back).astype(np.int64) - (steps >= ahead))
        self._last_place[dating] = (int(places[-1]), int(periods[-1]))
        return periods

    def _anchor(self, dating: Dating, latest_first: int) -> int:
        """No stamp lies after the file's last write, which bounds the first period."""
        first = self._first_period.setdefault(dating, latest_first)
        if latest_first < first:
            self._first_period[dating] = latest_first
            self.revision += 1
        return self._first_period[dating]

    def _supply_years(self, stamps: Stamps) -> None:
        rows = stamps.dating == Dating.NO_YEAR
        month, day = stamps.month[rows], stamps.day[rows]
        turns = self._periods(Dating.NO_YEAR, month.astype(np.int64), back=2, ahead=11)
        end = to_datetime(int(self.modified * SECOND) + _SLACK)
        year = end.year - ((int(month[-1]), int(day[-1])) > (end.month, end.day)) - int(turns[-1])
        leap_days = turns[(month == 2) & (day == 29)]
        year = min(year, self._first_period.get(Dating.NO_YEAR, year))
        year -= (year + int(leap_days[0])) % 4 if len(leap_days) else 0
        stamps.year[rows] = self._anchor(Dating.NO_YEAR, year) + turns

    def _supply_days(self, stamps: Stamps, days: NDArray[np.int64], valid: NDArray[np.bool_]) -> None:
        rows = stamps.dating == Dating.TIME_ONLY
        micros = stamps.micros[rows]
        turns = self._periods(Dating.TIME_ONLY, micros, back=DAY // 2, ahead=DAY - DAY // 24)
        if Dating.TIME_ONLY not in self._first_period and valid.any():  # the log's own dates beat the file's
            self._first_period[Dating.TIME_ONLY] = int(days[valid.argmax()])
        wall = to_datetime(int(self.modified * SECOND)).astimezone(self._zone).replace(tzinfo=zone_named("UTC"))
        latest_first = (to_micros(wall) + DAY // 24 - int(micros[-1])) // DAY - int(turns[-1])
        days[rows] = self._anchor(Dating.TIME_ONLY, latest_first) + turns
        valid |= rows
