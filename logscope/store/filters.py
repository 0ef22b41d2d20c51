"""Filters as people type them: `timeout`, `!level<warn`, `source=api`, `time>=14:02`, `status>=500`."""

import difflib
import operator
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from logscope.errors import LogscopeError
from logscope.parsing.levels import LEVEL_NAMES
from logscope.parsing.moments import parse_moment
from logscope.store.fields import typed
from logscope.store.log import Log
from logscope.store.search import IdArray, Mask, Pattern

Test = Callable[[Log, IdArray], Mask]

_COMPARISON = re.compile(r"([A-Za-z_@][\w.@-]*)\s*(>=|<=|!=|==?|>|<|~)\s*(\S.*)")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_SAMPLE_RECORDS = 2000


@dataclass(frozen=True)
class Filter:
    text: str
    test: Test
    negated: bool = False
    reads_text: bool = False
    """Reading text costs far more than reading a column, so these filters run last."""
    field: str | None = None
    """A field that the log must have for the filter to make sense."""


def parse_filter(text: str, zone: str | None = None) -> Filter:
    """Times are read in `zone`, or else in the log's own."""
    negated = text.startswith("!")
    body = text.removeprefix("!")
    if not body.strip():
        raise LogscopeError("The filter is empty. Try some text, level>=warn or status>=500.")
    comparison = _COMPARISON.fullmatch(body.strip())
    if comparison is None:
        return Filter(text, Pattern.parse(body).matches, negated, reads_text=True)
    name, sign, value = comparison.groups()
    if sign in ("!=", "=="):
        sign, negated = "=", negated != (sign == "!=")
    if sign != "~" and name == "time":
        return Filter(text, _time_test(sign, value.strip('"'), zone), negated)
    if sign != "~" and name in _COLUMN_TESTS:
        return Filter(text, _COLUMN_TESTS[name](sign, value.strip('"')), negated)
    return Filter(text, _field_test(name, sign, value), negated, reads_text=True, field=None if sign == "=" else name)


def event_filter(event: int, *, hide: bool = False) -> Filter:
    """One template at one level."""
    template, level = divmod(event, 8)
    return parse_filter(f"template{'!=' if hide else '='}{template}:{LEVEL_NAMES[level] or 'none'}")


def value_filter(value: str) -> Filter:
    """Records that hold this value anywhere, whole."""
    return Filter(f'"{value}"', Pattern.whole_value(value).matches, reads_text=True)


def passing(filters: Sequence[Filter], log: Log, ids: IdArray) -> Mask:
    """Which of `ids` pass every filter."""
    passed = np.ones(len(ids), bool)
    for each in sorted(filters, key=lambda each: each.reads_text):
        if passed.any():
            passed[passed] = each.test(log, ids[passed]) != each.negated
    return passed


def select(log: Log, filters: Sequence[Filter]) -> IdArray:
    """The records that pass every filter, in the order of display."""
    found = [np.empty(0, np.int64)]
    found += (batch.ids[passing(filters, log, batch.ids)] for batch in log.column_batches(log.order()))
    if not any(map(len, found)):
        check_fields(log, filters)
    return np.concatenate(found)


def widen(passed: Mask, context: int) -> Mask:
    """The mask with `context` neighbours added on each side of what passed."""
    wide, reach = passed.copy(), 0
    while reach < min(context, len(passed)):
        step = min(reach + 1, context - reach)
        wide[step:] |= wide[:-step]
        wide[:-step] |= wide[step:]
        reach += step
    return wide


def sampled_fields(log: Log) -> pl.Schema:
    """The fields found in an even sample of the log."""
    held = log.ids
    return log.fields(np.arange(held.start, held.stop, len(held) // _SAMPLE_RECORDS + 1)).schema


def check_fields(log: Log, filters: Sequence[Filter]) -> None:
    """Explain an empty result that comes from a misspelt field."""
    for name in (each.field for each in filters if each.field and len(log)):
        names = sampled_fields(log).names()
        if name not in names:
            close = difflib.get_close_matches(name, names, n=3) or names[:8]
            advice = f"Try {', '.join(close)}, or put" if close else "Put"
            raise LogscopeError(f'No field named {name}. {advice} "quotes" around literal text.')


def moment_in(log: Log, text: str, zone: str | None) -> int:
    """A typed time. A bare clock time means the day on which the log holds it."""
    if not log.has_time:
        raise LogscopeError("This log has no times.")
    times = log.columns(log.ids).time
    start, end = int(times[0]), int(times[-1])
    moments = [parse_moment(text, zone or log.timezone, reference) for reference in (end, start)]
    return min(moments, key=lambda moment: max(start - moment, moment - end, 0))


def _level(word: str) -> int:
    start = word.strip().lower().replace("fatal", "critical")
    for number, name in enumerate(LEVEL_NAMES):
        if start and (name or "none").startswith(start):
            return number
    raise LogscopeError(f"No level named {word}. Choose from: {', '.join(filter(None, LEVEL_NAMES))}.")


def _level_test(sign: str, value: str) -> Test:
    wanted = [_level(word) for word in value.split(",")]
    accepted = np.array([any(_OPERATORS[sign](have, want) for want in wanted) for have in range(len(LEVEL_NAMES))])
    accepted[0] = 0 in wanted  # a record with no level is neither above nor below any
    return lambda log, ids: accepted[log.columns(ids).level]


def _source_test(sign: str, value: str) -> Test:
    if sign != "=":
        raise LogscopeError("A source is chosen with = or !=, as in source=api.log.")
    globs = [glob.strip() for glob in value.split(",")]

    def is_wanted(name: str) -> bool:
        path = PurePath(name)
        spellings = (name, path.name, path.name.partition(".")[0])
        return any(spelling == glob or fnmatch(spelling, glob) for spelling in spellings for glob in globs)

    def test(log: Log, ids: IdArray) -> Mask:
        columns = log.columns(ids)
        sources = np.array([is_wanted(source.name) for source in log.sources])
        streams = np.array([is_wanted(stream) for stream in log.streams])
        return np.asarray(sources[columns.source] | streams[columns.stream])

    return test


def _template_test(sign: str, value: str) -> Test:
    if sign != "=" or not all(re.fullmatch(r"\d{1,8}(:\w+)?", each) for each in value.split(",")):
        raise LogscopeError("A template is chosen by its id, as in template=12, template=12:error or template!=3,4.")
    events = [
        int(number) * 8 + level
        for number, _, word in (each.partition(":") for each in value.split(","))
        for level in ([_level(word)] if word else range(8))
    ]
    return lambda log, ids: np.isin(log.columns(ids).event, events)


def _time_test(sign: str, value: str, zone: str | None) -> Test:
    if sign == "=":
        raise LogscopeError("A time is compared with < or >, as in time>=14:02.")
    parse_moment(value, None, time.time_ns() // 1000)  # a bad time is refused now, not when the filter first runs
    return lambda log, ids: np.asarray(_OPERATORS[sign](log.columns(ids).time, moment_in(log, value, zone)))


_COLUMN_TESTS = {"level": _level_test, "source": _source_test, "template": _template_test}


def _field_test(name: str, sign: str, value: str) -> Test:
    regex = Pattern.parse(value).regex if sign == "~" else None
    value = value.strip('"')
    quantity = typed(pl.Series([value]))
    as_written = Pattern.whole_value(f"{name}={value}")

    def compare(column: pl.Series) -> pl.Series:
        if regex is not None:
            return column.cast(pl.String).str.contains(regex)
        if not quantity.dtype.is_numeric():
            return pl.Series(_OPERATORS[sign](column.cast(pl.String), value))
        if not column.dtype.is_numeric():  # numbers among words, such as `-` for none
            column = column.cast(pl.String)
            column = typed(column.set(~column.str.contains(r"^-?\.?\d").fill_null(False), None))
        if not column.dtype.is_numeric():
            column = column.cast(pl.Float64, strict=False)
        return pl.Series(_OPERATORS[sign](column, quantity[0]))

    def test(log: Log, ids: IdArray) -> Mask:
        fields = log.fields(ids, [name])
        column = fields[name] if name in fields.columns else pl.Series([None] * len(ids), dtype=pl.String)
        passed = compare(column).fill_null(False).to_numpy(writable=True)
        if sign == "=":  # `user=bob` is also ordinary text, in records where it is not a field
            absent = column.is_null().to_numpy()
            passed[absent] = as_written.matches(log, ids[absent])
        return passed

    return test
