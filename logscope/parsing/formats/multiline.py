"""Puts back together one logical line that was written over several: JSON, a lone header, a quoted cell."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.regex import ascii_only
from logscope.parsing.formats.field_names import names_for

MAX_JSON_LINES = 100_000
MAX_JOINED_LINES = 5000
"""For a quoted cell or a runtime's parts. A stray quote holds back this many lines in a tail."""
MOST_LINES_BETWEEN = 200
"""Of other writers, within one record. compose and stern take turns among containers, a buffer of lines each."""
LINE_BREAK = "\ufdd0"
"""Stands for one in a joined row. Unicode keeps this character for such internal use."""
_SHORT_JSON_LINES = 1000  # up to here, decoding at every closing brace is cheap
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')  # possessive, or it keeps 100 bytes for each character
_OPEN_JSON = r'\{(?:\s*"(?:.*[^} \t])?)?\s*'
# Headers that have a line to themselves, each with how the next line must begin.
_LONE_HEADERS = {
    # java.util.logging
    r"[A-Z][a-z]+\.? \d\d?, \d{4} \d\d?:\d\d:\d\d [AP]M \S+ \S+": r"(?:SEVERE|WARNING|INFO|CONFIG|FINE|FINER|FINEST): ",
    r"(?:\[?\d[0-9TZ:./ +-]*\]? )?(?:trce|dbug|info|warn|fail|crit): \S+\[\d+\]": r" {6}",  # .NET
    r"=[A-Z]+ REPORT==== \S+ ===": r"[^=]",  # Erlang
    # Oracle
    r"[0-9-]{10}T[0-9:.]+[+-]\d\d:\d\d|[A-Z]\w\w [A-Z]\w\w +\d+ [0-9:]{8} \d{4}": r"(?!\w{3} \w{3} +\d+ \d\d:)[A-Za-z]",
}
_TWO_LINES = re.compile("|".join(f"(?:{header})\n{message}" for header, message in _LONE_HEADERS.items()))
_SLOW_QUERY = r"# (?:Time: \d|User@Host: ).*"
_ABOUT_A_QUERY = re.compile(r"#(?! Time: | User@Host: )|use \S+;$|SET \S*timestamp=\d")
OPENS_LONG_LINE = ascii_only(f"^(?:{'|'.join((_OPEN_JSON, _SLOW_QUERY, *_LONE_HEADERS))})$")
_NEXT_OBJECT = re.compile(r'\{(?:"|\s*$)')
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Span:
    """Lines `first` to `last` are one. With no `text`, the rest of it has yet to be written."""

    first: int
    last: int
    text: str | None


@dataclass(frozen=True)
class Spans:
    """Finished spans as columns, and the first line of the first unfinished one."""

    first: NDArray[np.int64]
    last: NDArray[np.int64]
    texts: pl.Series
    unfinished: int | None

    @classmethod
    def of(cls, spans: Iterable[Span]) -> "Spans":
        spans = list(spans)
        whole = [span for span in spans if span.text is not None]
        return cls(
            np.array([span.first for span in whole], np.int64),
            np.array([span.last for span in whole], np.int64),
            pl.Series([span.text for span in whole], dtype=pl.String),
            next((span.first for span in spans if span.text is None), None),
        )


def _following(texts: pl.Series, row: int, most_lines: int = MAX_JOINED_LINES) -> Iterator[str]:
    stop = min(len(texts), row + most_lines)
    for start in range(row + 1, stop, 32):
        yield from texts[start : min(start + 32, stop)].to_list()


def _braces_opened(line: str) -> int:
    bare = _JSON_STRING.sub("", line) if "{" in line or "}" in line else ""
    return bare.count("{") - bare.count("}")


def _json_span(texts: pl.Series, row: int) -> Span | None:
    parts, depth, next_check = [texts[row]], _braces_opened(texts[row]), _SHORT_JSON_LINES
    for line in _following(texts, row, MAX_JSON_LINES):
        if _NEXT_OBJECT.match(line):
            return None
        parts.append(line)
        depth += _braces_opened(line)
        is_inner = (line[:1].isspace() and parts[0].strip() == "{") or (len(parts) > _SHORT_JSON_LINES and depth > 0)
        if len(parts) == next_check:  # at each doubling, give up on what is no longer the start of an object
            next_check *= 2
        elif is_inner or not line.rstrip(", ").endswith("}"):
            continue
        text = " ".join(parts).rstrip(", ")
        try:
            value, end = _DECODER.raw_decode(text)
        except json.JSONDecodeError as error:
            if error.pos < len(text):
                return None
        except (RecursionError, ValueError):
            return None
        else:
            is_record = end == len(text) and names_for("time", value) and len(value) > 1
            return Span(row, row + len(parts) - 1, text) if is_record else None
    return Span(row, row, None) if row + len(parts) == len(texts) else None


def _header_span(texts: pl.Series, row: int) -> Span | None:
    if row + 1 == len(texts):
        return Span(row, row, None)
    lines = texts[row], texts[row + 1]
    return Span(row, row + 1, " ".join(lines)) if _TWO_LINES.match("\n".join(lines)) else None


def _query_span(texts: pl.Series, row: int) -> Span | None:
    """MySQL's slow log: the comments about a query, and its first line."""
    parts = [texts[row]]
    for line in _following(texts, row):
        parts.append(line)
        if not (_ABOUT_A_QUERY.match(line) or (line.startswith("# User@Host: ") and parts[-2].startswith("# Time"))):
            return None if line.startswith("#") else Span(row, row + len(parts) - 1, " ".join(parts))
    return Span(row, row, None) if row + len(parts) == len(texts) else None


_SPAN_FINDERS = {"{": _json_span, "#": _query_span}


def opened_spans(texts: pl.Series, openers: NDArray[np.bool_]) -> Iterator[Span]:
    reached = -1
    for row in np.flatnonzero(openers).tolist():
        if row > reached and (span := _SPAN_FINDERS.get(texts[row][0], _header_span)(texts, row)):
            reached = span.last
            yield span


def spans_by_writer(
    texts: pl.Series, openers: NDArray[np.bool_], writers: NDArray[np.uint64]
) -> tuple[NDArray[np.intp], Spans]:
    """An order of the lines in which each writer's stand together, and the spans as rows of that order."""
    order = np.argsort(writers, kind="stable")
    breaks = (np.diff(writers[order]) != 0) | (np.diff(order) > MOST_LINES_BETWEEN)
    bounds = np.concatenate(([0], np.flatnonzero(breaks) + 1, [len(order)]))
    texts, openers, spans = texts.gather(order), openers[order], []
    for run in np.unique(np.searchsorted(bounds, np.flatnonzero(openers), side="right")).tolist():
        start, stop = bounds[run - 1 : run + 1].tolist()
        may_go_on = len(order) - order[stop - 1] <= MOST_LINES_BETWEEN
        found = (span for span in opened_spans(texts[start:stop], openers[start:stop]) if span.text or may_go_on)
        spans += [Span(start + span.first, start + span.last, span.text) for span in found]
    return order, Spans.of(sorted(spans, key=lambda span: order.item(span.first)))


def first_lines_of_cells(rows: pl.Series) -> pl.Series:
    return rows.str.replace_all(f'{LINE_BREAK}(?:[^"]|"")*', "")


def quoted_spans(texts: pl.Series, delimiter: str) -> Iterator[Span]:
    """Rows whose quoted cell holds line breaks."""
    mark = pl.escape_regex(delimiter)
    cell, unclosed = f'(?:"(?:[^"]|"")*"|[^"{mark}][^{mark}]*|)', '"(?:[^"]|"")*$'
    opens = texts.str.contains(f"^(?:{cell}{mark})*{unclosed}")
    reached = -1
    for row in opens.arg_true().to_list():
        if row <= reached:
            continue
        parts = [texts[row]]
        for line in _following(texts, row):
            parts.append(line)
            if re.match(f'(?:[^"]|"")*"(?:{re.escape(delimiter)}.*)?$', line):
                if line.count('"') % 2:
                    reached = row + len(parts) - 1
                    yield Span(row, reached, LINE_BREAK.join(parts))
                    break
            elif line.count('"') % 2:  # the quote was a stray, and this is another row
                break
        else:
            if row + len(parts) == len(texts):
                yield Span(row, row, None)
