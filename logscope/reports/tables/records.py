"""A log as a table, a few megabytes at a time."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.store.log import Log
from logscope.store.query.batches import bounded_batches

Chosen = range | NDArray[np.int64]

_BATCH_RECORDS = 15_000
_BATCH_BYTES = 2 << 20


def batches(log: Log, ids: Chosen) -> Iterator[Chosen]:
    """At least one batch, each bounded in records and in bytes."""
    return bounded_batches(log, ids, _BATCH_RECORDS, _BATCH_BYTES)


def record_frame(log: Log, ids: Chosen, from_disk: Collection[str]) -> pl.DataFrame:
    """The public columns. `message` and `text` cost a read, so each is there only if `from_disk` names it."""
    frame = log.to_frame(ids, message="message" in from_disk)
    return frame.with_columns(text=log.texts(ids)) if "text" in from_disk else frame
