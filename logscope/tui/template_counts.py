"""Counts of each template at each level: how many, when, and how much that changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.store.fields import typed
from logscope.store.log import BATCH_RECORDS, Log
from logscope.store.search import IdArray
from logscope.tui.jobs import Tick
from logscope.tui.volume import Axis, coordinates

SPARK_WIDTH = 12
_SLOT_SAMPLE = 2000


@dataclass(frozen=True)
class EventCounts:
    """Parallel arrays, one row an event."""

    event: IdArray
    count: IdArray
    first: IdArray
    last: IdArray
    spark: NDArray[np.int64]
    change: NDArray[np.float64]
    """How unlikely its share after the pivot is, given its share before: a log-likelihood ratio."""


@dataclass(frozen=True)
class SlotValues:
    slot: str
    top: list[tuple[str, float]]
    """The commonest values with their shares."""
    distinct: int
    numbers: NDArray[Any] | None


def count_events(log: Log, ids: range | IdArray, pivot: int, tick: Tick) -> EventCounts:
    size = 8 * len(log.templates)
    axis = Axis.over(log, ids, SPARK_WIDTH)
    spark, after = np.zeros(size * SPARK_WIDTH, np.int64), np.zeros(size, np.int64)
    first, last = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)
    for batch, columns in enumerate(log.column_batches(ids)):
        tick(batch * BATCH_RECORDS / len(ids))
        event = columns.event.astype(np.int64)
        column = axis.columns(coordinates(log, columns)).clip(0, SPARK_WIDTH - 1)
        np.add.at(spark, event * SPARK_WIDTH + column, 1)
        np.add.at(after, event[columns.ids >= pivot], 1)
        np.minimum.at(first, event, columns.ids)
        np.maximum.at(last, event, columns.ids)
    sparks = spark.reshape(size, SPARK_WIDTH)
    present = np.flatnonzero(sparks.any(axis=1))
    count = sparks[present].sum(axis=1)
    seen = np.stack([count - after[present], after[present]])
    expected = count * seen.sum(axis=1, keepdims=True) / max(len(ids), 1)
    change = (seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9))).sum(axis=0)
    return EventCounts(present, count, first[present], last[present], sparks[present], change)


def records_of(log: Log, ids: range | IdArray, event: int) -> Iterator[IdArray]:
    """In batches, none of them empty."""
    return (found for each in log.column_batches(ids) if len(found := each.ids[each.event == event]))


def slot_values(log: Log, ids: range | IdArray, event: int, count: int) -> list[SlotValues]:
    """From an even sample of the event's `count` records."""
    step, seen, sample = count // _SLOT_SAMPLE + 1, 0, [np.zeros(0, np.int64)]
    for records in records_of(log, ids, event):
        sample.append(records[-seen % step :: step].copy())
        seen += len(records)
    slots = log.slots(event // 8, np.concatenate(sample))
    return [_summary(values) for column in slots if len(values := column.drop_nulls())]


def _summary(values: pl.Series) -> SlotValues:
    counts = values.rename("value").value_counts(normalize=True).sort(["proportion", "value"], descending=[True, False])
    numbers = typed(values).drop_nulls()
    is_spread = numbers.dtype.is_numeric() and len(counts) > 5
    return SlotValues(values.name, counts.head(5).rows(), len(counts), numbers.to_numpy() if is_spread else None)
