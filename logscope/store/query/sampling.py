"""Samples records so that a quiet source is seen as well as a busy one."""

import numpy as np

from logscope.store.log import Log
from logscope.store.query.search import IdArray

_RECORDS = 1500
_LEAST_OF_STREAM = 30


def sample_by_stream(log: Log, ids: range | IdArray) -> IdArray:
    """Evenly spaced records of each stream, in the order of their ids."""
    sizes = np.zeros(len(log.streams), np.int64)
    for columns in log.column_batches(ids):
        sizes += np.bincount(columns.stream, minlength=len(sizes))
    steps = sizes // max(_RECORDS // max(int(np.count_nonzero(sizes)), 1), _LEAST_OF_STREAM) + 1
    seen, chosen = np.zeros_like(sizes), [np.zeros(0, np.int64)]
    for columns in log.column_batches(ids):
        counts = np.bincount(columns.stream, minlength=len(sizes))
        grouped, starts = columns.ids[np.argsort(columns.stream, kind="stable")], counts.cumsum() - counts
        skipped = -seen % steps
        for stream in np.flatnonzero(skipped < counts).tolist():
            own = grouped[starts[stream] : starts[stream] + counts[stream]]
            chosen.append(own[skipped[stream] :: steps[stream]].copy())
        seen += counts
    return np.sort(np.concatenate(chosen))
