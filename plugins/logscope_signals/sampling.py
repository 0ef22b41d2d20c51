"""Chooses the records whose text is worth reading for durations and statuses, and reads them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Columns, Log, durations
from logscope_signals.arrays import Floats, Ints, groups, grown, ragged, sort_by

_FIRST_BUDGET, _LEAST_BUDGET = 30_000, 3000  # records whose text one call reads
_LEAST_SHARE = 1 / 40
_BLOCK = 64  # neighbours come in one read
_PROBES = 3  # an event is read on only if one of its first few records holds a value
_RARE, _LONGEST = 50, 20
_STATUS = (
    r'HTTP/[0-9.]+\\?"? (?:status: )?[1-5][0-9]{2}\b|\b(?:GET|POST|PUT|DELETE|PATCH|HEAD) /\S* (?:-> )?[1-5][0-9]{2}\b'
    r'|\b(?:status|status_?[cC]ode|http_status|response_code)"?[=:] ?"?[1-5][0-9]{2}\b'
).replace(r"\b", r"(?-u:\b)")


class Sample(NamedTuple):
    """NaN stands where a record holds no such value."""

    ids: Ints
    times: Ints
    durations: Floats
    in_seconds: NDArray[np.bool_]
    statuses: Floats


class Sampler:
    def __init__(self) -> None:
        self._misses = np.zeros(0, np.int8)  # by event: the probes that held no value, or -1 once one did
        self._share = 1.0
        self._chosen: list[tuple[Ints, Ints]] = []

    def plan(self, new: range) -> None:
        """Spreads one call's budget evenly over its new records."""
        self._share = max(_LEAST_SHARE, (_LEAST_BUDGET if new.start else _FIRST_BUDGET) / max(1, len(new)))

    def choose(self, log: Log, columns: Columns, times: Ints) -> None:
        """Notes the records of events that hold values, thinned evenly where there are too many."""
        budget = max(_LEAST_BUDGET, round(self._share * len(columns)))
        self._misses = grown(self._misses, int(columns.event.max()) + 1)
        rows = np.flatnonzero((self._misses < _PROBES).take(columns.event))
        events = columns.event[rows]
        if len(undecided := rows[self._misses.take(events) >= 0]):
            self._probe(log, columns, undecided, budget)
            rows = rows[self._misses.take(events) < 0]
        if len(rows) > budget:
            rows = _thinned(columns, rows, budget)
        self._chosen.append((columns.ids[rows], times[rows]))

    def read(self, log: Log) -> Iterator[Sample]:
        if not self._chosen:
            return
        ids, times = (np.concatenate(parts) for parts in zip(*self._chosen, strict=True))
        self._chosen.clear()
        for batch, texts in log.text_batches(ids):
            yield Sample(batch, times[np.searchsorted(ids, batch)], *_values(texts))

    def _probe(self, log: Log, columns: Columns, rows: Ints, budget: int) -> None:
        order, bounds = sort_by(columns.event[rows])
        wanted = _PROBES - self._misses[columns.event[rows[order[bounds[:-1]]]]]
        probes = np.sort(rows[order[ragged(bounds[:-1], np.minimum(np.diff(bounds), wanted))]][:budget])
        seconds, _, statuses = _values(log.texts(columns.ids[probes]))
        np.add.at(self._misses, columns.event[probes], 1)
        self._misses[columns.event[probes[~(np.isnan(seconds) & np.isnan(statuses))]]] = -1


def _thinned(columns: Columns, rows: Ints, budget: int) -> Ints:
    stride = len(rows) // budget + 1
    blocks = columns.ids[rows] // _BLOCK
    chosen = [rows[blocks // stride * stride == blocks]]
    lengths = columns.length[rows]
    for _, part in groups(columns.event[rows]):
        # Rare events are read whole. Of the rest, a value with more digits makes a longer record.
        chosen.append(rows[part if len(part) <= _RARE else part[np.argpartition(lengths[part], -_LONGEST)[-_LONGEST:]]])
    wanted = np.zeros(len(columns), bool)
    wanted[np.concatenate(chosen)[: 2 * budget]] = True
    return np.flatnonzero(wanted)


def _values(texts: pl.Series) -> tuple[Floats, NDArray[np.bool_], Floats]:
    statuses = texts.str.slice(0, 2000).str.extract(_STATUS, 0).str.slice(-3).cast(pl.Float64).fill_null(np.nan)
    return *durations(texts), statuses.to_numpy()
