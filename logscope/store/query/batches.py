"""Divides records into batches whose text fits in a few megabytes."""

from collections.abc import Iterator

import numpy as np

from logscope.store.log import Log
from logscope.store.query.search import IdArray


def bounded_batches(log: Log, ids: range | IdArray, most_records: int, most_bytes: int) -> Iterator[range | IdArray]:
    """At least one batch, which is empty only if `ids` is."""
    start = 0
    while True:
        sizes = np.cumsum(log.columns(ids[start : start + most_records]).length, dtype=np.int64)
        stop = start + max(1, int(np.searchsorted(sizes, most_bytes)))
        yield ids[start:stop]
        if (start := stop) >= len(ids):
            return
