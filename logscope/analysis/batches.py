"""Goes through records a batch at a time, so that counting them takes no memory in proportion to the log."""

from collections.abc import Iterator

from logscope.store.columns import Columns, Ids
from logscope.store.log import Log

BATCH = 1 << 16  # records; each costs tens of bytes while it is counted


def in_batches(log: Log, ids: Ids) -> Iterator[Columns]:
    """None is empty."""
    ids = log.ids if ids is None else ids
    return filter(len, (log.columns(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)))
