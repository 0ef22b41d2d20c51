"""One record's lines as its program wrote them, with the application's own frames marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from logscope.parsing.exceptions.frames import Frame, Owner
from logscope.parsing.exceptions.records import in_lines
from logscope.parsing.exceptions.traces import bare_lines, read_trace
from logscope.store.log import Log

_MAX_LINES = 2000
_NEIGHBOURS, _NEARBY_RECORDS = 4, 2000
_MAX_OWN_FRAMES = 60  # the innermost; the trace is read again for each
_PACKAGE = re.compile(r"(?:site|dist)-packages[/\\]([^/\\.]+)|$")
_FRAME_LINE = re.compile(
    r"\s+(?!Caused by|Suppressed|\[cause\]|--->|[\w.$]*(?:Error|Exception)\b(?:: |$))\S|at |#\d+ |from |File \""
)
_GO_PLACE = re.compile(r"\s+\S+\.(?:go|s):\d+")
_LIBRARY_PLACE = "/vendor/gems/library:0"  # a dependency's, both to PHP's reader and to Ruby's

Role = Literal["text", "exception", "own frame", "other frame", "neighbour"]


@dataclass(frozen=True)
class TraceLine:
    text: str
    role: Role


def trace_of(log: Log, record: int) -> list[TraceLine]:
    """A record without a stack trace is given with its neighbours instead."""
    header, lines = _header_and_trace(log, record)
    chain = read_trace("\n".join(lines))
    if chain is None:
        before, after = _neighbours(log, record)
        return [*before, *(TraceLine(line, "exception") for line in _written_lines(log, record)), *after]
    own, traced = set(_own_rows(lines)), [TraceLine(line, "text") for line in header]
    for row, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        is_frame = bool(_FRAME_LINE.match(line) or _GO_PLACE.match(following))
        if not is_frame and any(each.message in line and (each.message or each.type in line) for each in chain.links):
            traced.append(TraceLine(line, "exception"))
        else:
            traced.append(TraceLine(line, "own frame" if row in own else "other frame" if is_frame else "text"))
    return traced


def _neighbours(log: Log, record: int) -> tuple[list[TraceLine], list[TraceLine]]:
    """The first lines of the records just before and after it in its source."""
    near = log.columns(range(record - _NEARBY_RECORDS, record + _NEARBY_RECORDS))
    own = near.ids[near.source == near.source[near.ids == record]].tolist()
    place = own.index(record)
    parts = own[max(place - _NEIGHBOURS, 0) : place], own[place + 1 : place + 1 + _NEIGHBOURS]
    before, after = ([TraceLine(_written_lines(log, each)[0], "neighbour") for each in part] for part in parts)
    return before, after


def _written_lines(log: Log, record: int) -> list[str]:
    """Without envelopes."""
    ids = np.array([record])
    columns = log.columns(ids)
    text = log.sources[columns.source[0]].layout.inner_texts(log.texts(ids), columns.flags)[0] or ""
    return bare_lines(text).split("\n")[:_MAX_LINES]


def _header_and_trace(log: Log, record: int) -> tuple[list[str], list[str]]:
    """A structured record has its trace in a field, which may leave the exception itself to other fields."""
    ids, lines = np.array([record]), _written_lines(log, record)
    values = (in_lines(value or "") for row in log.field_texts(ids, None).rows() for value in row)
    if len(lines) > 1 or "\n" not in (trace := max(values, key=lambda value: value.count("\n"), default="")):
        return [], lines
    if not read_trace(trace := bare_lines(trace)):
        thrown = log.exceptions(ids).row(0, named=True)
        trace = f"{thrown['type'] or 'Error'}: {thrown['message'] or ''}\n{trace}"
    return [log.messages(ids)[0] or ""], trace.split("\n")[:_MAX_LINES]


def _own_rows(written: list[str]) -> Iterator[int]:
    """The reader names only the innermost frame of the application. So each is taken out in turn, to find the next."""
    lines, first = list(written), None
    for _ in range(_MAX_OWN_FRAMES):
        chain = read_trace("\n".join(lines))
        frame = chain.frame if chain else None
        if chain is None or frame is None or not (rows := _rows_of(frame, lines)):
            return
        if first and (frame.owner != Owner.APPLICATION or _package(frame) != _package(first)):
            return
        first = first or frame
        for row in rows:
            yield from _with_neighbours(row, frame, written)
            is_exception = any(each.message and each.message in lines[row] for each in chain.links)
            lines[row] = lines[row].replace(frame.place, _LIBRARY_PLACE) if is_exception and frame.place else ""


def _rows_of(frame: Frame, lines: list[str]) -> list[int]:
    """Runtimes put different words between a file and its line's number."""
    file, _, number = frame.place.rpartition(":")
    if not number.isdecimal():
        return [row for row, line in enumerate(lines) if frame.function and frame.function + "(" in line]
    place = re.compile(rf"{re.escape(file)}\W{{1,3}}(?:line )?{number}\b")
    return [row for row, line in enumerate(lines) if place.search(line)]


def _with_neighbours(row: int, frame: Frame, lines: list[str]) -> Iterator[int]:
    """Go and Rust name the function on the line above its place, and Python quotes the source below."""
    yield row
    if row and frame.function and frame.function not in lines[row] and frame.function in lines[row - 1]:
        yield row - 1
    indent = len(lines[row]) - len(lines[row].lstrip())
    while 'File "' in lines[row] and (row := row + 1) < len(lines) and lines[row].startswith(" " * (indent + 1)):
        yield row


def _package(frame: Frame) -> str | None:
    found = _PACKAGE.search(frame.place)
    return found[1] if found else None
