"""Chooses the records whose text is worth reading for durations and statuses, and reads them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Columns, Log, durations
from logscope_signals.arrays import Floats, Ints, grown, ragged, sort_by

_FIRST_BUDGET, _LEAST_BUDGET = 30_000, 3000  # records whose text one call reads
_LEAST_SHARE = 1 / 40
_LEAST_BLOCK, _LEAST_PERIOD = 64, 1024  # a block of neighbours comes in one read, once in each period
_PROBES = 3  # an event is read on only if one of its first few records holds a value
_RARE, _LONGEST = 50, 20
_STATUS = (
    r'HTTP/[0-9.]+\\?"? (?:status: )?[1-5][0-9]{2}\b|\b(?:GET|POST|PUT|DELETE|PATCH|HEAD) /\S* (?:-> )?[1-5][0-9]{2}\b'
    r'|\b(?:status|status_?[cC]ode|http_status|response_code)"?[=:] ?"?[1-5][0-9]{2}\b'
).replace(r"\b", r"(?-u:\b)")

Alike = Callable[[Columns], NDArray[np.bool_]]


class Sample(NamedTuple):
    """NaN stands where a record holds no such value."""

    ids: Ints
    durations: Floats
    in_seconds: NDArray[np.bool_]
    statuses: Floats


class Sampler:
    def __init__(self) -> None:
        self._misses = np.zeros(0, np.int8)  # by event: the probes that held no value, or -1 once one did
        self._share = 1.0
        self._skipped = 0  # the most records in a row that this call passed over
        self._chosen: list[tuple[Ints, Ints, NDArray[np.bool_]]] = []

    def plan(self, new: range) -> None:
        """Spreads one call's budget evenly over its new records."""
        self._share = max(_LEAST_SHARE, (_LEAST_BUDGET if new.start else _FIRST_BUDGET) / max(1, len(new)))
        self._skipped = 0

    def choose(self, log: Log, columns: Columns, times: Ints) -> None:
        """Notes the records of events that hold values, thinned evenly where there are too many."""
        budget = max(_LEAST_BUDGET, round(self._share * len(columns)))
        self._misses = grown(self._misses, int(columns.event.max()) + 1)
        rows = np.flatnonzero((self._misses < _PROBES).take(columns.event))
        events = columns.event[rows]
        if len(undecided := rows[self._misses.take(events) >= 0]):
            self._probe(log, columns, undecided, budget)
            rows = rows[self._misses.take(events) < 0]
        even = np.ones(len(rows), bool)
        if len(rows) > budget:
            stride = len(rows) // budget + 1
            block = max(_LEAST_BLOCK, _LEAST_PERIOD // stride)
            self._skipped = max(self._skipped, stride * block)
            blocks = (rows + int(columns.ids[0])) // block
            even = blocks // stride * stride == blocks
            wanted = np.flatnonzero(even | _unusual(columns, rows, budget))
            rows, even = rows[wanted], even[wanted]
        self._chosen.append((columns.ids[rows], times[rows], even))

    def read(self, log: Log) -> Iterator[tuple[Sample, Ints]]:
        """What was chosen since the last time, a batch at a time, with the records' times."""
        if not self._chosen:
            return
        ids, times, even = (np.concatenate(parts) for parts in zip(*self._chosen, strict=True))
        self._chosen.clear()
        for batch, texts in log.text_batches(ids):
            rows = np.searchsorted(ids, batch)
            seconds, in_seconds, statuses = _values(texts)
            # Records picked for being unusual would make failed requests look more common than they are.
            yield Sample(batch, seconds, in_seconds, np.where(even[rows], statuses, np.nan)), times[rows]

    def read_before(self, log: Log, record: int, alike: Alike) -> Sample | None:
        """The records that thinning may have passed over on the way to this one, of those that are `alike`."""
        columns = log.columns(range(record - self._skipped, record))
        ids = columns.ids[alike(columns)]
        return Sample(ids, *_values(log.texts(ids))) if len(ids) else None

    def _probe(self, log: Log, columns: Columns, rows: Ints, budget: int) -> None:
        order, bounds = sort_by(columns.event[rows])
        wanted = _PROBES - self._misses[columns.event[rows[order[bounds[:-1]]]]]
        probes = np.sort(rows[order[ragged(bounds[:-1], np.minimum(np.diff(bounds), wanted))]][:budget])
        seconds, _, statuses = _values(log.texts(columns.ids[probes]))
        np.add.at(self._misses, columns.event[probes], 1)
        self._misses[columns.event[probes[~(np.isnan(seconds) & np.isnan(statuses))]]] = -1


def _unusual(columns: Columns, rows: Ints, budget: int) -> NDArray[np.bool_]:
    """All of a rare event, and the longest of the rest, since a value with more digits makes a longer record."""
    events, lengths = columns.event[rows], columns.length[rows]
    by_length = np.sort(events.astype(np.int64) << 32 | lengths)
    counts = np.bincount(events)
    ordinary = np.zeros(len(counts), lengths.dtype)
    ordinary[counts > _RARE] = by_length[np.cumsum(counts)[counts > _RARE] - 1 - _LONGEST] & 0xFFFFFFFF
    unusual = np.flatnonzero(lengths > ordinary.take(events))
    wanted = np.zeros(len(rows), bool)
    wanted[unusual[:: len(unusual) // budget + 1]] = True
    return wanted


def _values(texts: pl.Series) -> tuple[Floats, NDArray[np.bool_], Floats]:
    statuses = texts.str.slice(0, 2000).str.extract(_STATUS, 0).str.slice(-3).cast(pl.Float64).fill_null(np.nan)
    return *durations(texts), statuses.to_numpy()
