"""Puts back together one logical line that was written over several: JSON, a quoted cell, a runtime's parts."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.keys import names_for
from logscope.parsing.patterns import ascii_only

MAX_JOINED_LINES = 1000
_OPEN_JSON = r'\{(?:\s*"(?:.*[^} \t])?)?\s*'
# java.util.logging writes the time and the method on one line, and the level and the message on the next.
_JAVA_HEADER = r"[A-Z][a-z]+\.? \d\d?, \d{4} \d\d?:\d\d:\d\d [AP]M \S+ \S+"
_JAVA_LEVEL = re.compile(r"(?:SEVERE|WARNING|INFO|CONFIG|FINE|FINER|FINEST): ")
OPENS_LONG_LINE = ascii_only(f"^(?:{_OPEN_JSON}|{_JAVA_HEADER})$")
_NEXT_OBJECT = re.compile(r'\{(?:"|\s*$)')
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Span:
    """Lines `first` to `last` are one. With no `text`, the rest of it has yet to be written."""

    first: int
    last: int
    text: str | None


def _following(texts: pl.Series, row: int) -> Iterator[str]:
    for start in range(row + 1, min(len(texts), row + MAX_JOINED_LINES), 32):
        yield from texts[start : start + 32].to_list()


def _json_span(texts: pl.Series, row: int) -> Span | None:
    parts = [texts[row]]
    for line in _following(texts, row):
        if _NEXT_OBJECT.match(line):
            return None
        parts.append(line)
        if line.rstrip(", ").endswith("}") and not (line[:1].isspace() and parts[0].strip() == "{"):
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


def _java_span(texts: pl.Series, row: int) -> Span | None:
    if row + 1 == len(texts):
        return Span(row, row, None)
    return Span(row, row + 1, f"{texts[row]} {texts[row + 1]}") if _JAVA_LEVEL.match(texts[row + 1]) else None


def opened_spans(texts: pl.Series, openers: NDArray[np.bool_]) -> Iterator[Span]:
    reached = -1
    for row in np.flatnonzero(openers).tolist():
        if row > reached and (span := (_json_span if texts[row][0] == "{" else _java_span)(texts, row)):
            reached = span.last
            yield span


def partial_spans(texts: pl.Series, partial: NDArray[np.bool_]) -> Iterator[Span]:
    edges = np.flatnonzero(np.diff(partial, prepend=False, append=False)).tolist()
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if last - first < MAX_JOINED_LINES:
            yield Span(first, last, "".join(texts[first : last + 1]) if last < len(texts) else None)


def quoted_spans(texts: pl.Series, delimiter: str) -> Iterator[Span]:
    """Rows whose quoted cell holds line breaks. The joined row keeps only that cell's first line."""
    mark = pl.escape_regex(delimiter)
    cell, unclosed = f'(?:"(?:[^"]|"")*"|[^"{mark}][^{mark}]*|)', '"(?:[^"]|"")*$'
    opens = texts.str.contains(f"^(?:{cell}{mark})*{unclosed}")
    reached = -1
    for row in opens.arg_true().to_list():
        if row <= reached:
            continue
        text, last = texts[row], row
        for line in _following(texts, row):
            last += 1
            if closing := re.match(f'(?:[^"]|"")*("(?:{re.escape(delimiter)}.*)?)$', line):
                text += closing[1]
                if line.count('"') % 2:
                    reached = last
                    yield Span(row, last, text)
                    break
        else:
            if last + 1 == len(texts):
                yield Span(row, row, None)
