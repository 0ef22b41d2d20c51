"""Counts and measures records by the values of an attribute, in all and over time.

The first pass reads the values and finds the commonest. The second works out exact figures for those alone, so memory
does not grow with the number of records or of values.
"""

import math
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level
from logscope.store.columns import Columns
from logscope.store.log import Log
from logscope.store.query.attributes import Attribute
from logscope.store.query.batches import bounded_batches
from logscope.store.query.frame_spool import FrameSpool
from logscope.store.query.histogram import Axis, coordinates
from logscope.store.query.percentiles import PERCENTS, Percentiles
from logscope.store.query.search import IdArray

MOST_GROUPS = 1000
_MOST_CANDIDATES = 100_000  # values that are counted at once; past this, the rarest so far are forgotten
_RANGES = 12  # about as many as fit on a small screen
_LEAST_STEPS, _MOST_STEPS, _RECORDS_A_STEP = 12, 40, 12  # of time; with fewer records a chart is mostly gaps
_SECOND = 1_000_000
_BATCH_RECORDS, _BATCH_BYTES = 15_000, 2 << 20  # as a query's, so that each finds the other's fields remembered


@dataclass(frozen=True)
class Question:
    by: tuple[Attribute, ...]
    measure: Attribute | None = None
    edges: tuple[float, ...] = ()
    """With no `by`, records are grouped into the ranges of the measure that lie between and beyond these."""
    streams: frozenset[int] = frozenset()
    """If given, only their records set the span of time, so that an unrelated old file does not dilute the rates."""


@dataclass(frozen=True, eq=False)
class Group:
    values: tuple[str, ...]
    """One for each attribute in `by`; or for a range, how many edges lie at or below it."""
    first: int
    """The id of its first record."""
    largest: int | None
    """The id of the record with the greatest amount."""
    figures: dict[str, float]
    """`count` and `errors`; and if any record was measured, `p50`, `p95`, `p99` and `max`."""
    over_time: dict[str, NDArray[np.float64]]
    """`count`, `errors` and the percentiles, for each step of the axis. A step with no amount has NaN."""


@dataclass(frozen=True, eq=False)
class Breakdown:
    question: Question
    groups: list[Group]
    """The commonest first."""
    records: int
    """How many have a value, whether or not their group is listed."""
    distinct: int | None
    """How many values there are. None if they were too many to count."""
    overall: dict[str, float]
    """The percentiles of all the listed groups together."""
    axis: Axis
    span: int
    """How much of the axis the records cover. They may end within its last step."""


def break_down(log: Log, ids: range | IdArray, question: Question, progress: Callable[[float], None]) -> Breakdown:
    with closing(FrameSpool()) as spool:
        candidates = _Candidates()
        read = _reader(log, question)
        done = 0
        for batch in bounded_batches(log, ids, _BATCH_RECORDS, _BATCH_BYTES) if len(ids) else ():
            progress(0.9 * done / len(ids))
            done += len(batch)
            if len(frame := read(log.columns(batch).ids)):
                candidates.add(frame.drop("record", "amount"))
                spool.add(frame.select("record", "key", "amount"))
        steps = min(max(candidates.records // _RECORDS_A_STEP, _LEAST_STEPS), _MOST_STEPS)
        axis, span = _axis(log, ids, question.streams, steps)
        tally = _Tally(log, candidates.commonest(), axis)
        for number in range(len(spool)):
            progress(0.9 + 0.1 * number / len(spool))
            tally.add(spool.read(number))
    return Breakdown(question, tally.groups(), candidates.records, candidates.distinct, tally.overall(), axis, span)


def round_edges(amounts: list[float]) -> tuple[float, ...]:
    """Round numbers that divide these ascending amounts into ranges: even ones, or growing ones for a long tail."""
    positive = [each for each in amounts if each > 0]
    low, high = amounts[0], amounts[-1]
    if low >= 0 and positive and high > 20 * positive[0]:
        powers = range(math.floor(math.log10(positive[0])), math.floor(math.log10(high)) + 2)
        for digits in ((1, 2, 5), (1, 3), (1,)):
            steps = [float(f"{digit}e{power}") for power in powers for digit in digits]
            if sum(positive[0] < each <= high for each in steps) < _RANGES:
                break
        return tuple(filter(math.isfinite, steps[max(sum(each <= positive[0] for each in steps) - 1, 0) :]))
    rough = max((high / _RANGES - low / _RANGES) or abs(high) or 1, sys.float_info.min)
    step = next(each for digit in (1, 2, 5, 10) if (each := digit * 10.0 ** math.floor(math.log10(rough))) >= rough)
    edges = (float(f"{n * step:.12g}") for n in range(math.floor(low / step), math.floor(high / step) + 2))
    return tuple(filter(math.isfinite, dict.fromkeys(edges)))


def _reader(log: Log, question: Question) -> Callable[[IdArray], pl.DataFrame]:
    """Reads the `record`, values, `key` and `amount` of those records that have every value."""
    readers = [each.values(log) for each in question.by]
    measure = question.measure.amounts(log) if question.measure else None

    def read(ids: IdArray) -> pl.DataFrame:
        values = [reader(ids).alias(f"value {number}") for number, reader in enumerate(readers)]
        frame = pl.DataFrame([pl.Series("record", ids), *values]).drop_nulls()
        if not len(frame):
            return frame
        frame = frame.with_columns(amount=measure(frame["record"].to_numpy()) if measure else pl.lit(None, pl.Float64))
        if not readers:
            frame = frame.drop_nulls()
            ranges = np.searchsorted(question.edges, frame["amount"].to_numpy(), side="right")
            frame = frame.with_columns(pl.Series("value 0", ranges).cast(pl.String))
        return frame.with_columns(key=frame.drop("record", "amount").hash_rows())

    return read


def _axis(log: Log, ids: range | IdArray, streams: frozenset[int], most_steps: int) -> tuple[Axis, int]:
    """Steps are whole seconds where stamps are, or some steps would hold more stamps than others."""
    ends, in_whole_seconds = [], False
    for columns in log.column_batches(ids):
        wanted = _is_placed(log, columns) & (np.isin(columns.stream, list(streams)) if streams else True)
        if len(xs := coordinates(log, columns)[wanted]):
            ends += [int(xs.min()), int(xs.max())]
            in_whole_seconds = in_whole_seconds or (log.has_time and np.mean(xs[:1000] % _SECOND == 0) > 0.1)
    start, end = min(ends, default=0), max(ends, default=0)
    grain = _SECOND if in_whole_seconds else 1
    start = start // grain * grain
    grains = (end - start) // grain + 1
    step = math.ceil(grains / most_steps)
    steps = math.ceil(grains / step)
    return Axis(start, steps * step * grain, steps), grains * grain


def _is_placed(log: Log, columns: Columns) -> NDArray[np.bool_]:
    return np.asarray((columns.flags & Flag.NO_STAMP.value == 0) | (not log.has_time))


class _Candidates:
    """Finds the commonest values."""

    def __init__(self) -> None:
        self.records = 0
        self.distinct: int | None = 0
        self._pieces: list[pl.DataFrame] = []

    def add(self, values: pl.DataFrame) -> None:
        self.records += len(values)
        self._pieces.append(values.group_by("key").agg(pl.all().first(), times=pl.len()))
        if sum(map(len, self._pieces)) > 2 * _MOST_CANDIDATES:
            self._merge()

    def commonest(self) -> pl.DataFrame:
        """Their `key` and values."""
        if not self._pieces:
            return pl.DataFrame(schema={"key": pl.UInt64})
        self._merge()
        table = self._pieces[0]
        names = table.drop("key", "times").columns
        return table.top_k(MOST_GROUPS, by=["times", *names], reverse=[False, *[True] * len(names)]).drop("times")

    def _merge(self) -> None:
        table = pl.concat(self._pieces).group_by("key").agg(pl.exclude("times").first(), pl.col("times").sum())
        self.distinct = None if self.distinct is None or len(table) > _MOST_CANDIDATES else len(table)
        self._pieces = [table if self.distinct else table.top_k(_MOST_CANDIDATES, by="times")]


class _Tally:
    """Works out the figures of the chosen values."""

    def __init__(self, log: Log, chosen: pl.DataFrame, axis: Axis) -> None:
        self._log, self._chosen, self._axis = log, chosen.sort("key"), axis
        self._keys, size = self._chosen["key"].to_numpy(), len(chosen)
        # The last column is for records that lie outside the axis, or have no time of their own.
        self._counts, self._errors = np.zeros((2, size, axis.width + 1))
        self._first, self._largest = np.full(size, np.iinfo(np.int64).max), np.full(size, -1)
        self._most = np.full(size, -np.inf)
        self._in_all, self._by_step = Percentiles(), Percentiles()

    def add(self, frame: pl.DataFrame) -> None:
        keys, width = frame["key"].to_numpy(), self._axis.width
        group = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        is_chosen = self._keys[group] == keys
        group, records, amount = (each[is_chosen] for each in (group, *map(np.asarray, frame["record", "amount"])))
        columns = self._log.columns(records)
        step = self._axis.columns(coordinates(self._log, columns))
        cell = group * (width + 1) + np.where(_is_placed(self._log, columns) & (step >= 0), step.clip(max=width), width)
        for counts, cells in ((self._counts, cell), (self._errors, cell[columns.event_level >= Level.ERROR])):
            counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
        np.minimum.at(self._first, group, records)
        if (measured := ~np.isnan(amount)).any():
            group, records, amount, cell = (each[measured] for each in (group, records, amount, cell))
            np.maximum.at(self._most, group, amount)
            leads = amount == self._most[group]
            self._largest[group[leads]] = records[leads]
            self._in_all.add(group, amount)
            self._by_step.add(cell, amount)

    def overall(self) -> dict[str, float]:
        rows = self._in_all.by_group(as_one=True).drop("group").to_dicts()
        return {**rows[0], "max": float(self._most.max())} if rows else {}

    def groups(self) -> list[Group]:
        in_all = self._in_all.by_group().rows_by_key("group", named=True, unique=True)
        by_step, series = self._by_step.by_group(), {"count": self._counts, "errors": self._errors}
        for name in (f"p{percent}" for percent in PERCENTS):
            series[name] = np.full(self._counts.shape, np.nan)
            series[name].flat[by_step["group"].to_numpy()] = by_step[name].to_numpy()
        counts, errors, groups = self._counts.sum(axis=1).tolist(), self._errors.sum(axis=1).tolist(), []
        for row, (_, *values) in enumerate(self._chosen.rows()):
            figures = {"count": counts[row], "errors": errors[row]}
            if row in in_all:  # rounding may have taken a percentile past the greatest amount
                most = float(self._most[row])
                figures |= {name: min(each, most) for name, each in in_all[row].items()} | {"max": most}
            largest = int(self._largest[row]) if row in in_all else None
            over_time = {name: each[row, :-1] for name, each in series.items()}
            groups.append(Group(tuple(values), int(self._first[row]), largest, figures, over_time))
        return sorted(groups, key=lambda each: (-each.figures["count"], each.values))
