"""Brings together the lines of a trace, or the parts of a line, that other processes' lines have come between."""

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.formats.folding import ContinuationTracker, Role, tells_of_failure
from logscope.parsing.formats.multiline import MOST_LINES_BETWEEN
from logscope.parsing.formats.trace_lines import Trace

_MOST_HELD_LINES = 5000  # where traces overlap without end, one is split rather than all held back


def gathered_order(
    shapes: NDArray[np.void],
    writer: NDArray[np.int32],
    apart: NDArray[np.bool_],
    spilled: NDArray[np.bool_],
    beginnings: NDArray[np.int64],
) -> tuple[NDArray[np.intp], int]:
    """The order that keeps each failure and each joined line together, and how many lines later ones cannot affect.

    Each stream of a process counts as a writer. A writer of 0 is unknown. Its lines stay where they are.
    """
    count, filled = len(shapes), shapes["role"] != Role.BLANK
    failing = filled & (tells_of_failure(shapes) | (shapes["trace"] != Trace.NONE)) & (writer != 0)
    if not failing.any():
        return np.argsort(beginnings, kind="stable"), count
    # A blank line outside any envelope belongs to the line above.
    writer = writer[np.maximum.accumulate(np.where(filled | (writer != 0), np.arange(count), 0))][beginnings]
    rows = np.flatnonzero(np.isin(writer, np.unique(writer[failing])))
    rows = rows[np.argsort(writer[rows], kind="stable")]
    own, places = writer[rows], np.arange(len(rows))
    goes_on = ~filled[rows]
    lines = rows[filled[rows]]
    goes_on[filled[rows]] = ContinuationTracker().fold(shapes[lines], apart[lines], spilled[lines], writer[lines])[0]
    goes_on &= np.append(False, (np.diff(own) == 0) & (np.diff(rows) <= MOST_LINES_BETWEEN))
    record = np.maximum.accumulate(np.where(goes_on, 0, places))
    is_open = np.maximum.accumulate(np.where(failing[rows], places, -1)) >= record
    goes_on[1:] &= is_open[:-1] | (np.diff(rows) == 1)
    first = np.arange(count)
    first[rows] = rows[np.maximum.accumulate(np.where(goes_on, 0, places))]
    first = first[beginnings]
    may_grow = np.append(np.diff(own) != 0, True) & is_open & (rows >= count - MOST_LINES_BETWEEN)
    may_grow &= shapes["role"][first[rows]] != Role.WHOLE
    settled = int(first[rows[may_grow]].min(initial=count))
    while settled < count and (earlier := int(first[settled:].min())) < settled:
        settled = earlier
    return np.lexsort((beginnings, first)), settled if count - settled <= _MOST_HELD_LINES else count
