"""Sorts a source's entries before they are folded, for exports that give each line of a trace an entry of its own."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.assembler import Assembler, LogicalLines
from logscope.parsing.base.batch import Flag
from logscope.parsing.formats.folding import Role
from logscope.parsing.lines.lines import Lines
from logscope.parsing.lines.moves import Moves
from logscope.parsing.time.clock import NO_TIME, Clock
from logscope.sources.base.source import CHUNK_BYTES
from logscope.store.loading.reordering import runs_backwards, time_order
from logscope.store.text import SourceText

_Entries = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.int8]]
"""Each entry's offset, line and stamp; and 1 if it looks like the rest of a record, or -1 if it is cut short."""


def read_again(text: SourceText, end: int) -> Iterator[Lines]:
    """The lines before this offset."""
    start, rest = 0, b""
    for offset in range(0, end, CHUNK_BYTES):
        data = rest + text.read(offset, min(CHUNK_BYTES, end - offset))
        whole = data.rfind(b"\n") + 1
        if whole:
            yield Lines.of(data[:whole], start)
        start, rest = start + whole, data[whole:]


def moves_into_time_order(text: SourceText, end: int, assembler: Assembler, clock: Clock) -> Moves | None:
    """None if the text cannot be read again. `assembler` and `clock` are new, and at the source's start."""

    def entries(logical: LogicalLines) -> _Entries:
        is_wrapped = (logical.flags & Flag.WRAPPED.value > 0) & ~logical.unwrapped.absorbed
        rows = np.flatnonzero((logical.shapes["role"] != Role.BLANK) | is_wrapped)
        own = clock.read(logical.stamps(rows, logical.shapes[rows])) if len(rows) else rows
        lateness = np.where(logical.unwrapped.partial, -1, logical.is_loose()).astype(np.int8)
        return logical.lines.offsets[rows], logical.first_line + rows, own, lateness[rows]

    found: list[_Entries] = []
    reached = 0
    for lines in read_again(text, end):
        found += map(entries, assembler.feed(lines))
        reached = int(lines.offsets[-1])
    if reached < end:
        return None
    found += map(entries, assembler.flush())
    offsets, lines_at, own, lateness = map(np.concatenate, zip(*found, strict=True))
    stamped = own != NO_TIME
    times = own[np.maximum.accumulate(np.where(stamped, np.arange(len(own)), stamped.argmax()))]
    ties_reversed = runs_backwards(np.diff(own[stamped])) and not _ties_run_forwards(own[stamped], lateness[stamped])
    order = time_order(times, stamped, ties_reversed=ties_reversed)
    return Moves().add(np.append(offsets, end), np.append(lines_at, assembler.lines_read + 1), order)


def _ties_run_forwards(times: NDArray[np.int64], lateness: NDArray[np.int8]) -> bool:
    """Some stores sort newest first, yet leave equal stamps as they came. Then traces end such runs, not begin them."""
    changes = np.diff(times) != 0
    return bool(lateness[np.append(changes, True)].sum() > lateness[np.append(True, changes)].sum())
