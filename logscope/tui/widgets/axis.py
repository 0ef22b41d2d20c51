"""What the timeline and the lanes share: the labels of an axis, and rows of coloured cells."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import groupby

from rich.style import Style
from rich.text import Text

from logscope.store.log import Log
from logscope.store.query.histogram import Axis
from logscope.tui.state.view_state import ViewState

_SECOND = 1_000_000
_TICK_SECONDS: tuple[int, ...] = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_TICK_SECONDS += tuple(86400 * days for days in (1, 2, 4, 7, 14))
_MONTH_SECONDS = 30 * 86400
_TICK_COLUMNS = 14  # at least, from one label to the next


def joined(cells: Iterable[tuple[str, Style]]) -> Text:
    runs = groupby(cells, key=lambda cell: cell[1])
    return Text.assemble(*(("".join(symbol for symbol, _ in run), style) for style, run in runs))


def axis_period(axis: Axis, log: Log, state: ViewState) -> str:
    """From when to when. Nothing for a log without times."""
    if not log.has_time:
        return ""
    start, end = state.local_time(axis.start), state.local_time(axis.start + axis.span - 1)
    if start.date() != end.date():
        return f"{start:%b %d %H:%M} – {end:%b %d %H:%M}"
    return f"{start:{'%b %d ' * state.spans_days}%H:%M}" + f"–{end:%H:%M}".removesuffix(f"–{start:%H:%M}")


def ticks(axis: Axis, log: Log, state: ViewState, apart: int = _TICK_COLUMNS) -> list[tuple[int, str]]:
    """Round times or line numbers, each with its column."""
    least = axis.span * apart / axis.width
    found = _time_ticks(axis, least, state) if log.has_time else _line_ticks(axis, least, log)
    return [(int(axis.columns(x)), label) for x, label in found]


def _line_ticks(axis: Axis, least: float, log: Log) -> list[tuple[int, str]]:
    """Ticks at round line numbers for one file, or at evenly spaced records for several."""
    step = next(size * 10**power for power in range(12) for size in (1, 2, 5) if size * 10**power >= least)
    held = log.ids
    lines, start, stop = log.columns(held).line, max(axis.start, held.start), min(axis.start + axis.span, held.stop)
    if start >= stop:
        return []
    if len(log.sources) > 1:
        return [(x, f"{lines[x - held.start]:,}") for x in range(start + step - start % step, stop, step)]
    first, last = int(lines[start - held.start]), int(lines[stop - 1 - held.start])
    step *= max(round((last - first) / (stop - start)), 1)
    return [(held.start + bisect_left(lines, n), f"{n:,}") for n in range(first + step - first % step, last, step)]


def _time_ticks(axis: Axis, least: float, state: ViewState) -> list[tuple[int, str]]:
    start, end = state.local_time(axis.start), axis.start + axis.span
    seconds = next((each for each in _TICK_SECONDS if each * _SECOND >= least), None)
    if seconds is None:
        wanted = least / _SECOND / _MONTH_SECONDS
        step = next((each for each in (1, 2, 3, 6) if each >= wanted), 12 * math.ceil(wanted / 12))
        first, last = (12 * moment.year + moment.month - 1 for moment in (start, state.local_time(end)))
        months = range(first + step - first % step, last + 1, step)
        days = (datetime(month // 12, month % 12 + 1, 1, tzinfo=start.tzinfo) for month in months)
        return [(int(day.timestamp()) * _SECOND, day.strftime("%Y" if day.month == 1 else "%b")) for day in days]
    shape = "%H:%M:%S" if seconds < 60 else "%H:%M" if seconds < 86400 else "%b %d"
    offset, step = (start.utcoffset() or timedelta()) // timedelta(microseconds=1), seconds * _SECOND
    moments = [(x, state.local_time(x)) for x in range(axis.start + -(axis.start + offset) % step, end, step)]
    return [
        (x, moment.strftime("%b %d" if shape == "%H:%M" and f"{moment:%H%M}" == "0000" else shape))
        for x, moment in moments
    ]
