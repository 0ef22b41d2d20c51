"""The stretch of the log that an incident lasts for: the same in the gutter, on the timeline and on each page."""

from collections.abc import Iterator

import numpy as np

from logscope.analysis.findings import Incident
from logscope.store.log import Log
from logscope.store.query.histogram import coordinates
from logscope.store.query.search import IdArray, Mask

Extent = tuple[int, int]
"""The first and the last microsecond or, in a log without times, record."""

_SECOND = 1_000_000


def extent_of(incident: Incident, log: Log) -> Extent:
    """In whole seconds, since that is all that many access logs state.

    Its first and last records count only where it has no times: a weak finding may lie long before it began.
    """
    if not log.has_time or not len(log):
        return incident.first_record, incident.last_record
    if incident.start and incident.end:
        return int(incident.start.timestamp()) * _SECOND, (int(incident.end.timestamp()) + 1) * _SECOND - 1
    ends = np.array([incident.first_record, incident.last_record]).clip(log.ids[0], log.ids[-1])
    first, last = log.columns(ends).time.tolist()
    return first, last


def batches_within(extent: Extent, log: Log, among: range | IdArray) -> Iterator[tuple[IdArray, Mask]]:
    """The ids, and which of them lie within it. Too slow for the UI thread."""
    for columns in log.column_batches(among):
        xs = coordinates(log, columns)
        yield columns.ids, (xs >= extent[0]) & (xs <= extent[1])
