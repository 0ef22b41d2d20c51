"""Chooses the stretch of time that a chart opens on, so that a stale file does not squeeze an outage into a column."""

from collections.abc import Sequence

import numpy as np

from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import SECOND_US, UNTIMED_STEP_US
from logscope.parsing.base.levels import Level
from logscope.parsing.time.zones import to_micros
from logscope.store.log import Log
from logscope.store.query.histogram import Axis

Span = tuple[int, int]
"""The first and the last moment, in microseconds."""

_MINUTE_US = 60 * SECOND_US
_SAMPLE = 50_000  # records; enough to see where a log is busy
_READABLE_US = 30 * _MINUTE_US  # on a chart this short, an outage of a minute has two columns
_SHORTEST_US = 2 * _MINUTE_US
_COLUMNS = 48
_QUIET_FACTOR = 8  # a column with this many times fewer records than the anchor's is quiet
_GAP_COLUMNS = 3  # fewer quiet ones in a row may be a night
_LEAST_GAIN = 4  # a stretch must be this many times shorter than the log, to be worth hiding the rest
_SQUEEZED = 30  # failures that take less than one part in so many have under two columns
_CONTEXT_US, _CONTEXT_FACTOR = 20 * _MINUTE_US, 6  # the least that is shown around them, and in times their length


def span_of(incident: Incident) -> Span:
    """On the clock of a diagnosis, which counts records where a log has no times."""
    if incident.start is None:
        return incident.first_record * UNTIMED_STEP_US, incident.last_record * UNTIMED_STEP_US
    return to_micros(incident.start), to_micros(incident.end or incident.start)


def columns_of(incident: Incident, axis: Axis) -> range:
    """Those of the axis that it lasts for."""
    first, last = axis.columns(span_of(incident) if incident.start else (incident.first_record, incident.last_record))
    return range(max(first, 0), min(last + 1, axis.width))


def stretch_that_matters(
    log: Log, whole: Axis, incidents: Sequence[Incident], chosen: Incident | None, *, at_end: bool = False
) -> Axis:
    """The busy part of `whole` around the chosen incident, or around the log's end. Often that is `whole` itself."""
    if not log.has_time or whole.span <= _READABLE_US:
        return whole
    sample = log.columns(log.ids[:: len(log) // _SAMPLE + 1])
    is_calm = sample.event_level < Level.ERROR  # beside a flood of errors, all else would look quiet
    times = np.sort(sample.time[is_calm] if is_calm.any() else sample.time)
    start, end = whole.start, whole.start + whole.span - 1
    is_failure = chosen is not None and chosen.start is not None and chosen.severity != "low" and not at_end
    if chosen and is_failure:
        first, last = span_of(chosen)
        start, end = _busy_around(times, (start, end), (max(2 * first - last, start), min(last, end)), first)
        failures = [span_of(each) for each in incidents if each.severity != "low" and each.start]
        start, end = _around_failures((start, end), [each for each in failures if start <= each[1] and each[0] <= end])
    else:
        anchor = end if at_end else int(times[len(times) // 2])
        start, end = _busy_around(times, (start, end), (anchor, anchor), anchor)
        if not at_end and np.mean((times >= start) & (times <= end)) <= 0.5:
            return whole
    return Axis(start, end - start + 1, whole.width) if (end - start) * _LEAST_GAIN < whole.span else whole


def around(incident: Incident, within: Axis) -> Axis:
    """A failure with as much of the time before it, and a little of what followed."""
    first, last = span_of(incident)
    length = max(last - first, _SHORTEST_US // 4)
    start, end = max(first - length, within.start), min(last + length // 2, within.start + within.span - 1)
    return Axis(start, end - start + 1, within.width) if incident.start and start < end else within


def _busy_around(times: Ints, whole: Span, kept: Span, anchor: int) -> Span:
    """Cuts off the quiet ends again and again, since each cut shows the rest in finer columns."""
    start, end = whole
    while end - start > _READABLE_US:
        axis = Axis(start, end - start + 1, _COLUMNS)
        edges = times.searchsorted([axis.at(column) for column in range(_COLUMNS + 1)])
        counts, here = np.diff(edges), int(axis.columns(anchor).clip(0, _COLUMNS - 1))
        busy = np.union1d(np.flatnonzero(counts * _QUIET_FACTOR > counts[max(here - 1, 0) : here + 2].max()), [here])
        run = next(each for each in np.split(busy, np.flatnonzero(np.diff(busy) > _GAP_COLUMNS) + 1) if here in each)
        moments = np.append(times[edges[run[0]] : edges[run[-1] + 1]], kept)
        first, last = int(moments.min()), int(moments.max())
        if (last - first) * 2 > end - start:
            break
        start, end = first, last
    return max(min(start, end - _SHORTEST_US), whole[0]), end


def _around_failures(busy: Span, failures: Sequence[Span]) -> Span:
    start, end = busy
    first, last = min((each[0] for each in failures), default=start), max((each[1] for each in failures), default=end)
    length = max(_CONTEXT_FACTOR * (last - first), _CONTEXT_US)
    if (last - first) * _SQUEEZED >= end - start or length * _LEAST_GAIN > end - start:
        return busy
    stop = min(max(last + (length - last + first) // 3, start + length), end)
    return stop - length, stop
