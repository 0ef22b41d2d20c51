"""Finds what only the log can show to be wrong with a filter: a misspelt field, a missing unit or a missing `and`.

A check looks at a sample first. It reads the whole log only to be sure before it refuses.
"""

import difflib
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.store.fields import typed
from logscope.store.log import Log
from logscope.store.query.column_filters import COLUMN_NAMES, Test
from logscope.store.query.field_filters import FieldComparison, amounts
from logscope.store.query.filter_syntax import later_comparison, unquoted
from logscope.store.query.search import IdArray, Mask, Pattern

_SAMPLE_RECORDS = 2000
_NAMES_OFFERED = 8
_SEPARATOR = re.compile(r"[\s,;|&*]")
_MISSHAPEN_COMPARISON = re.compile(r'^\(?[\d.]+\w*\s*[<>]=?\s*[A-Za-z_]|^"[\w.@-]+"\s*[<>=]')  # 5<rt, "rt">5


def sampled_fields(log: Log) -> pl.Schema:
    """The fields found in an even sample of the log."""
    return log.fields(_sample(log)).schema


def missing_field(log: Log, comparison: FieldComparison, *, is_alone: bool) -> str | None:
    """A lone `name=value` is also a search for that text, so it is refused only if it looks misspelt."""
    name = comparison.name
    if _present_values(log, comparison) is not None:
        return None
    if name in COLUMN_NAMES:  # only `~` takes one of these for a field
        return f"{name} cannot be matched with ~. Use =, as in level=error or source=*api*."
    names = sampled_fields(log).names()
    close = difflib.get_close_matches(name.lower(), dict.fromkeys([*names, *COLUMN_NAMES]), n=3, cutoff=0.7)
    if comparison.sign == "=" and (
        (is_alone and not close) or _any_passes(log, Pattern.whole_value(f"{name}=").matches)
    ):
        return None
    offered = close or names[:_NAMES_OFFERED]
    advice = f"Try {', '.join(offered)}, or put" if offered else "Put"
    return f'No field named {name}. {advice} "quotes" around literal text.'


def unfit_value(log: Log, comparison: FieldComparison) -> str | None:
    name, value = comparison.name, comparison.value
    if comparison.sign == "~" or (values := _present_values(log, comparison)) is None or values.is_empty():
        return None
    kinds = amounts(values)["kind"]
    if not _any_passes(log, lambda log, ids: _is_comparable(log, ids, comparison)):
        if comparison.kind == "duration" and (kinds == "number").any():
            return f"{name} has no unit in this log, as in {name}={values[0][:30]}. Leave the unit out of `{value}`."
        if comparison.is_ordering:
            return f"{name} holds values such as `{values[0][:30]}`, which cannot be compared with `{value}`."
    if comparison.is_ordering and comparison.kind == "number" and float(value):
        durations = values.filter((kinds == "duration").fill_null(False))
        if len(unclear := durations.filter(~durations.str.contains(r"^[0-9.]+ ?s"))):
            return f"{name} holds durations such as {unclear[0]}. Give `{value}` a unit, as in {value}ms or {value}s."
    may_be_a_list = comparison.sign == "=" and "," in value  # `500,504` also reads as one large number
    if comparison.kind and not may_be_a_list:
        return None
    if not (comparison.is_ordering or _looks_misread(log, comparison, values)):
        return None
    if not kinds.null_count() and (comparison.is_ordering or not _SEPARATOR.search(value)):
        return f"{name} holds numbers, and `{value}` is not one."
    if comparison.is_ordering:
        return None
    return f"No record has {name} equal to `{value}`. Join terms with `and` or `or`, or use ~ for a regex."


def unfit_search(log: Log, text: str, pattern: Pattern) -> str | None:
    """A search that finds nothing and reads like an expression was probably meant as one."""
    problem, later = None, later_comparison(text) if text == unquoted(text) else None
    if _MISSHAPEN_COMPARISON.search(text):
        problem = "Write a comparison with the bare field first, as in rt>5."
    elif re.search(r'"\s+(and|or|&&|\|\|)\s+(not\s+)?"', text, re.IGNORECASE):
        problem = "Without a comparison this is one search. Write a|b for either text, or give two filters for both."
    elif later and later["name"] in (*COLUMN_NAMES, *sampled_fields(log)):
        problem = f'Put `and` or `or` before `{later[0]}`, or "quotes" around literal text.'
    return problem if problem and not _any_passes(log, pattern.matches) else None


def bare_alternative(log: Log, name: str, text: str) -> str | None:
    """Catches `status=500 or 504`, which would search every part of a record for 504."""
    if name in COLUMN_NAMES:
        is_value = name == "level" and text.lower() in (*LEVEL_NAMES, "warn", "fatal")
    else:
        values = _present_values(log, FieldComparison(name, "=", '""'))
        is_value = values is not None and (text in values or (text.isdecimal() and typed(values).dtype.is_numeric()))
    return f'Write {name}={text} to compare the field, or "{text}" to search for it.' if is_value else None


def unfit_source(log: Log, value: str, test: Test) -> str | None:
    """Catches `source=api timeout` and `source=api|db`. A plain name may be that of a source with no records."""
    if value == unquoted(value) and re.search(r"[^,]\s|[|&]", value) and not _any_passes(log, test):
        return f"No source named `{value}`. List sources with commas, and join terms with `and` or `or`."
    return None


def _looks_misread(log: Log, equality: FieldComparison, values: pl.Series) -> bool:
    """Whether no record has the value, and it looks like a mistyped number, a list, a glob or two terms."""
    if separator := None if equality.is_quoted else _SEPARATOR.search(equality.value):
        head = equality.value[: separator.start()].lstrip("([{")
        is_odd = (values.str.starts_with(head) if separator[0] == "*" else values == head).any()
    else:
        is_odd = bool(re.match(r"[1-9]\d{0,2}[^\d]", equality.value)) and not amounts(values)["kind"].null_count()
    return is_odd and not _any_passes(log, equality.test)


def _is_comparable(log: Log, ids: IdArray, comparison: FieldComparison) -> Mask:
    return comparison.compare(comparison.values(log, ids)).is_not_null().to_numpy()


def _present_values(log: Log, comparison: FieldComparison) -> pl.Series | None:
    """Some of the field's values, without the `-` that stands for none; or None if no record has the field."""
    for ids in _sample_then_all(log):
        if len(values := comparison.values(log, ids).drop_nulls()):
            return values.filter(~values.is_in(["", "-"]))
    return None


def _any_passes(log: Log, test: Test) -> bool:
    return any(test(log, ids).any() for ids in _sample_then_all(log))


def _sample_then_all(log: Log) -> Iterator[IdArray]:
    yield _sample(log)
    if len(log) >= _SAMPLE_RECORDS:
        yield from (batch.ids for batch in log.column_batches())


def _sample(log: Log) -> IdArray:
    held = log.ids
    return np.arange(held.start, held.stop, len(held) // _SAMPLE_RECORDS + 1)
