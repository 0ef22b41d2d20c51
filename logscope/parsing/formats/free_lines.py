"""Finds the free text in a failure's report: the rest of an exception's message, or what stands under a banner.

Such a line has no look of its own. It is known by the line that opened its passage.
"""

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.base.levels import Level
from logscope.parsing.formats.trace_lines import Trace, among

Mask = NDArray[np.bool_]

# Nothing marks the end of a passage, so these bound what a mistake can hide.
_MESSAGE_LINES = 50
_BANNER_LINES = 3  # Redis gives the place, the setting and the complaint
_REPORT_LINES = 200  # V8 prints up to 100 native frames, and its older versions JavaScript's too

_OPENS_MESSAGE = (Trace.EXCEPTION, Trace.CRASH, Trace.RUBY_RAISED)
_OPENS_PASSAGE = (*_OPENS_MESSAGE, Trace.BANNER, Trace.V8_START, Trace.V8_FATAL)
_IN_MESSAGE = (Trace.MESSAGE_PART, Trace.CARET, Trace.GAP)
_MAY_BE_PROSE = (Trace.NONE, Trace.GO_CALL, Trace.BLOCK_END, Trace.OSLO_LINE, *_IN_MESSAGE)


class _Passage:
    """The lines that follow an opening one without a break. It may go on in the next read."""

    def __init__(self, most_lines: int) -> None:
        self._most_lines = most_lines
        self.lines_left = 0

    def lines(self, opens: Mask, fits: Mask, is_last: Mask | bool = False) -> Mask:
        """Leaves out the opening lines."""
        if not self.lines_left and not opens.any():
            return opens
        places = np.arange(len(opens) + 1)
        anchor = np.maximum.accumulate(np.where(np.append(True, opens | ~fits | is_last), places, 0))
        left = np.append(self.lines_left, opens * self._most_lines)[anchor] - (places - anchor)
        self.lines_left = max(int(left[-1]), 0)
        inside: Mask = fits & (left[:-1] > 0)
        return inside


class FreeLines:
    """Sees one source's non-blank lines, in order."""

    def __init__(self) -> None:
        self._known, self._any, self._uncaught = (_Passage(_MESSAGE_LINES) for _ in range(3))
        self._banner = _Passage(_BANNER_LINES)
        self._collections, self._native = _Passage(_REPORT_LINES), _Passage(_REPORT_LINES)
        self._passages = (self._known, self._any, self._uncaught, self._banner, self._collections, self._native)
        self._lead = 0
        """By how many the lines with a header outnumber the plain ones."""

    def pass_headers(self, count: int) -> None:
        self._lead += count
        for passage in self._passages:
            passage.lines_left = 0

    def find(
        self, shapes: NDArray[np.void], *, headed: Mask, unlevelled: Mask, same_writer: Mask, raised: Mask, thrown: Mask
    ) -> tuple[Mask, Mask]:
        """Which lines continue a report, and which of those are its stack trace.

        `raised` lines end a Python traceback, and `thrown` ones name an error that Node did not catch.
        """
        kinds, indented = np.ascontiguousarray(shapes["trace"]), shapes["indented"]
        is_prose = ~headed & among(kinds, *_MAY_BE_PROSE) & ~raised
        is_plain = is_prose & ~indented
        if not (raised | among(kinds, *_OPENS_PASSAGE)).any() and not any(each.lines_left for each in self._passages):
            self._lead += int(np.count_nonzero(headed) - np.count_nonzero(is_plain))
            return raised, raised
        unlevelled, prose = unlevelled & same_writer, is_prose & same_writer
        opens = raised | among(kinds, *_OPENS_MESSAGE)
        is_known = unlevelled & among(kinds, *_IN_MESSAGE)
        message = self._known.lines(opens, is_known | (prose & indented))
        # Where a program puts a header on what it logs, plain text under an exception can only be more of it.
        is_mild = shapes["implied"] < Level.CRITICAL  # a shell's "Segmentation fault" is news of its own
        guessed = self._any.lines(opens, is_known | (prose & is_mild) | (same_writer & (kinds == Trace.GO_START)))
        lead = self._lead + np.cumsum(headed) - np.cumsum(is_plain & ~guessed)
        self._lead = int(lead[-1])
        message = message | (guessed & (lead > 0))
        message |= self._uncaught.lines(thrown, prose)  # its frames always follow
        message |= self._banner.lines(kinds == Trace.BANNER, prose)
        is_fatal, is_part = kinds == Trace.V8_FATAL, unlevelled & among(kinds, Trace.V8_PART, Trace.GAP)
        report = self._collections.lines(kinds == Trace.V8_START, prose | is_part | (is_fatal & same_writer), is_fatal)
        report = report | self._native.lines(is_fatal, is_part)
        return message | report, report
