"""Decides which lines continue the record before them. Each decision looks only backwards."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.base.levels import Level
from logscope.parsing.formats.free_lines import FreeLines
from logscope.parsing.formats.trace_lines import Trace, among

MAX_RECORD_LINES = 50_000
_CODE_LINES = 8  # source lines that Python may print under one frame
_FREE_PLAIN_LINES, _PLAIN_LINES_PER_STAMP = 20, 4


class Role(IntEnum):
    DETAIL = -1  # more about the message above, under a header of its own
    BLANK = 0
    BARE = 1
    LEVELLED = 2  # a level and no stamp
    HEADED = 3
    WHOLE = 4  # JSON, logfmt or a table's row


_DESCRIBED = ("role", "trace", "level", "implied", "indented")
_ROW = np.dtype([*((name, np.int8) for name in (*_DESCRIBED, "in_block")), ("origin", np.int32)])
_FRAMES = (Trace.FRAME, Trace.PYTHON_FRAME, Trace.FLAT_FRAME, Trace.GO_FRAME, Trace.BLOCK_START)
_CRASHES = (Trace.CRASH, Trace.RUST_PANIC, Trace.RUBY_RAISED, Trace.NODE_PLACE)
# To the line below, these are like any other text.
_LIKE_TEXT = (
    *(Trace.OSLO_LINE, Trace.CARET, Trace.BLOCK_END, Trace.MESSAGE_PART),
    *(Trace.V8_FATAL, Trace.V8_PART, Trace.GO_REGISTER, Trace.ERROR_NOTE),
)


class _Traces(NamedTuple):
    inside: NDArray[np.bool_]
    unannounced: NDArray[np.bool_]
    """Begins a crash that nothing announced."""
    raised: NDArray[np.bool_]
    """The exception that ends a Python traceback."""
    thrown: NDArray[np.bool_]
    """The error under the place that Node prints for an uncaught one."""


def _latest(marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each row, the latest marked row at or before it, or 0."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


class ContinuationTracker:
    """Sees one source's non-blank lines, in order."""

    def __init__(self) -> None:
        self._context = np.zeros(1, _ROW)  # the last few lines; a blank row stands before the first
        self._context["origin"] = -1
        self._stamped = self._plain = 0
        self._in_stamped_record = False
        self._stamped_level, self._stamped_failure = 0, False
        self._record_lines = 0
        self._free = FreeLines()

    def fold(
        self, shapes: NDArray[np.void], apart: NDArray[np.bool_], spilled: NDArray[np.bool_], origin: NDArray[np.int32]
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which lines continue a record, and which of those belong to a stack trace.

        Plain text that is `apart` continues nothing. `spilled` text continues a record that has no stamp of its own.
        """
        count, known = len(shapes), len(self._context)
        ordinary = (shapes["role"] >= Role.HEADED).all() and not shapes["trace"].any() and not shapes["indented"].any()
        ordinary = ordinary and not self._context["trace"].any()
        keep = slice(-_CODE_LINES - 1, None) if ordinary else slice(None)
        rows = np.zeros(len(shapes[keep]), _ROW)
        for name in _DESCRIBED:
            rows[name] = shapes[name][keep]
        rows["origin"] = origin[keep]
        rows = np.concatenate((self._context, rows))
        if ordinary:
            self._context = rows[-_CODE_LINES - 1 :]
            self._stamped += count
            self._free.pass_headers(count)
            self._in_stamped_record, self._record_lines = rows["role"][-1] == Role.HEADED, 1
            self._stamped_level, self._stamped_failure = int(rows["level"][-1]), bool(tells_of_failure(rows)[-1])
            return np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        same_origin = origin == rows["origin"][known - 1 : -1]
        traced, alone, raised, thrown = (decision[known - 1 :] for decision in _traces(rows))
        self._context = rows[-_CODE_LINES - 1 :].copy()
        traced &= same_origin
        role = shapes["role"]
        free, in_report = self._free.find(
            shapes,
            headed=role > Role.BARE,
            unlevelled=(role != Role.WHOLE) & (shapes["level"] == Level.NONE),
            same_writer=same_origin & ~apart,
            raised=raised & traced,
            thrown=thrown & traced,
        )
        reported = traced | free
        folds = reported | self._continuations(shapes, apart, reported, alone | ~same_origin) | (spilled & ~alone)
        return self._capped(folds), (traced | in_report) & (shapes["trace"] != Trace.GAP)

    def _continuations(
        self, shapes: NDArray[np.void], apart: NDArray[np.bool_], traced: NDArray[np.bool_], alone: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Unstamped lines continue a stamped one, but only while the source is mostly stamped: a build's isn't."""
        role, level = shapes["role"], shapes["level"]
        stamped = _latest(np.concatenate(([True], role >= Role.HEADED)))
        above = np.concatenate(([self._stamped_level], level))[stamped]
        failing = np.concatenate(([self._stamped_failure], tells_of_failure(shapes)))[stamped]
        self._stamped_level, self._stamped_failure = int(above[-1]), bool(failing[-1])
        # `Error: ...` under a stamped error is its detail. Under a milder record, folding it would hide it.
        text = (role == Role.BARE) | ((role == Role.LEVELLED) & (level >= Level.WARNING) & (level <= above[1:]))
        alone = alone | ((shapes["trace"] == Trace.PYTHON_START) & ~failing[1:])
        plain = text & ~shapes["indented"] & ~traced
        # The same holds for what a program prints past its logger, such as `httpd: Syntax error on line 4`.
        alone = alone | (plain & (shapes["trace"] == Trace.NONE) & (shapes["implied"] >= Level.ERROR) & ~failing[1:])
        stamps, plains = self._stamped + np.cumsum(role >= Role.HEADED), self._plain + np.cumsum(plain)
        self._stamped, self._plain = int(stamps[-1]), int(plains[-1])
        mostly_stamped = plains <= _FREE_PLAIN_LINES + _PLAIN_LINES_PER_STAMP * stamps
        willing = text & ~alone & ~(plain & (apart | ~mostly_stamped))
        starts = np.concatenate(([True], ~(willing | traced)))
        stamped_start = np.concatenate(([self._in_stamped_record], role == Role.HEADED))
        details = (role == Role.DETAIL) & ~alone
        starts[1:] &= ~details
        inside = stamped_start[_latest(starts)]
        self._in_stamped_record = bool(inside[-1])
        continues: NDArray[np.bool_] = (willing & inside[1:]) | details
        return continues

    def _capped(self, folds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        places = np.arange(len(folds))
        depth = places - np.maximum.accumulate(np.where(folds, -self._record_lines, places))
        self._record_lines = int(depth[-1]) % MAX_RECORD_LINES + 1
        capped: NDArray[np.bool_] = folds & (depth % MAX_RECORD_LINES != 0)
        return capped


def tells_of_failure(rows: NDArray[np.void]) -> NDArray[np.bool_]:
    return np.where(rows["level"] == Level.NONE, rows["implied"], rows["level"]) >= Level.WARNING


def _traces(rows: NDArray[np.void]) -> _Traces:
    """For all rows but the first."""
    in_oslo = _in_oslo_traceback(rows)
    kinds, indented = np.ascontiguousarray(rows["trace"]), rows["indented"].astype(np.bool_)
    meant = np.where(among(kinds, *_LIKE_TEXT), np.int8(Trace.NONE), kinds)
    above = _latest(kinds != Trace.GAP)[:-1]
    role, kind, before, role_before = rows["role"][1:], kinds[1:], meant[above], rows["role"][:-1]
    anchor = _latest(~indented | among(kinds, *_FRAMES))[:-1]
    under_frame = (kinds[anchor] == Trace.PYTHON_FRAME) & (np.arange(len(anchor)) - anchor < _CODE_LINES)
    is_warning = (among(rows["role"], Role.HEADED, Role.LEVELLED) & (rows["level"] >= Level.WARNING))[above]
    announced = is_warning & (before == Trace.NONE)
    after_go = among(before, Trace.GO_FRAME, Trace.GO_START)
    under_place, thrown = _under_source_place(kinds)
    traced = (
        among(kind, *_FRAMES, Trace.CHAIN)
        | (under_frame & (indented[1:] | (role == Role.BARE) | (kind == Trace.EXCEPTION)))
        | (among(kind, Trace.PYTHON_START, Trace.EXCEPTION) & (announced | (before == Trace.CHAIN)))
        | ((kind == Trace.PYTHON_START) & (before == Trace.CRASH))
        | ((kind == Trace.RUBY_RAISED) & (announced | (before == Trace.FRAME)))
        | ((kind == Trace.GO_START) & (after_go | tells_of_failure(rows)[above] | (before == Trace.CRASH)))
        | ((kind == Trace.GO_CALL) & after_go)
        | ((kind == Trace.GO_REGISTER) & among(kinds[above], Trace.GO_FRAME, Trace.GO_REGISTER))
        | ((kind == Trace.GAP) & (announced | (before != Trace.NONE)) & (before != Trace.GO_CALL))
        | _in_block(rows)
        | under_place
    )
    # A line with a full header is a record, unless a panic's message is due. A bare stamp is only a carrier's.
    is_headless = (role != Role.HEADED) | (rows["level"][1:] == Level.NONE) | (kinds[:-1] == Trace.RUST_PANIC)
    traced &= (role != Role.WHOLE) & is_headless
    traced |= in_oslo & (is_warning | (kind != Trace.OSLO_START))
    traced &= (role_before != Role.WHOLE) & (role_before != Role.BLANK)
    # A report with a heading of its own is never the detail of the message above.
    crash = (among(kind, *_CRASHES) & ~announced) | among(kind, Trace.BANNER, Trace.V8_START)
    raised = under_frame & ~indented[1:]
    traceback_ended = np.concatenate(([False], raised[:-1]))
    return _Traces(traced, crash | ((kind == Trace.PYTHON_START) & traceback_ended), raised, thrown)


def _run_from(opens: NDArray[np.bool_], continues: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that open a run, and those that continue one without a break."""
    inside: NDArray[np.bool_] = opens[_latest(opens | ~continues)]
    return inside


def _in_oslo_traceback(rows: NDArray[np.void]) -> NDArray[np.bool_]:
    """For all rows but the first. Notes the answer in `rows`, for the lines that come next."""
    opens = (rows["trace"] == Trace.OSLO_START) | (rows["in_block"] == Trace.OSLO_START)
    inside = _run_from(opens, rows["trace"] == Trace.OSLO_LINE) if opens.any() else opens
    rows["in_block"][inside] = Trace.OSLO_START
    return inside[1:]


def _in_block(rows: NDArray[np.void]) -> NDArray[np.bool_]:
    """Indented lines under a block's start or a Rust panic's message. Notes them in `rows`, as above."""
    kinds = rows["trace"]
    message = np.concatenate(([False], kinds[:-1] == Trace.RUST_PANIC))
    opens = (kinds == Trace.BLOCK_START) | (rows["in_block"] == Trace.BLOCK_START) | message
    if not opens.any():
        return np.zeros(len(rows) - 1, np.bool_)
    inside = _run_from(opens, rows["indented"] > 0)
    rows["in_block"][inside] = Trace.BLOCK_START
    found: NDArray[np.bool_] = inside[1:] | (among(kinds[1:], Trace.BLOCK_END) & (inside | (kinds == Trace.FRAME))[:-1])
    return found


def _under_source_place(kinds: NDArray[np.int8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The source line, carets and exception under a place in the code that has no indentation to go by.

    Also which of those exceptions are Node's.
    """
    is_place = among(kinds, Trace.FLAT_FRAME, Trace.NODE_PLACE)
    if not is_place.any():
        return is_place[1:], is_place[1:]
    counted = np.cumsum(~among(kinds, Trace.CARET, Trace.GAP))
    place = _latest(is_place)
    depth = np.where(is_place[place] & (np.arange(len(kinds)) - place < _CODE_LINES), counted - counted[place], 0)[1:]
    ends = (depth == 2) & (kinds[1:] == Trace.EXCEPTION) & (kinds[:-1] != Trace.EXCEPTION)
    return ((depth == 1) | ends) & (kinds[1:] != Trace.NODE_PLACE), ends & (kinds[place[1:]] == Trace.NODE_PLACE)
