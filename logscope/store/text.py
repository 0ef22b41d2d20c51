"""Fetches records' text from their sources, by offset."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import Notice
from logscope.parsing.buffers import texts_at
from logscope.sources.source import Source

_BRIDGED_GAP_BYTES = 32 << 10  # reading across a gap this small is cheaper than another read
_LARGEST_READ = 4 << 20


def _read_stretches(source: Source, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Iterator[bytes]:
    """The bytes of each stretch, or fewer if they are gone. Neighbours are fetched together."""
    apart = (starts[1:] - ends[:-1] > _BRIDGED_GAP_BYTES) | (np.diff(starts // _LARGEST_READ) > 0)
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    for first, stop in pairwise([0, *(np.flatnonzero(apart) + 1).tolist(), len(spans)]):
        base = min(max(spans[first][0], source.aged_out), spans[stop - 1][1])
        data = source.text(base, spans[stop - 1][1] - base)
        for start, end in spans[first:stop]:
            yield data[start - base : end - base] if start >= base else b""


def read_texts(
    source: Source,
    offset: NDArray[np.int64],
    length: NDArray[np.int64],
    lines: NDArray[np.int32],
    notices: list[Notice],
) -> pl.Series:
    """The text at each of some ascending, distinct offsets, without its last line end. Text that is gone is empty."""
    end = offset + length
    firsts = np.flatnonzero(np.concatenate(([True], offset[1:] > end[:-1])))
    ends = end[np.append(firsts[1:], len(offset)) - 1]
    sizes = ends - offset[firsts]
    runs = list(_read_stretches(source, offset[firsts], ends))
    for index, size in enumerate(sizes.tolist()):
        if len(runs[index]) != size or runs[index][-1] != 10:
            runs[index] = b"\n" * size
            text = f"Some text of {source.name} is gone: it was truncated or removed after it was read."
            notice = Notice(text, unreadable=True)
            if offset[firsts[index]] >= source.aged_out and notice not in notices:
                notices.append(notice)
    data = b"".join(runs)
    starts = np.cumsum(length) - length
    gone = np.frombuffer(data, np.uint8)[starts] == ord("\n")  # no record begins with a blank line
    texts = texts_at(data, starts, np.where(gone, starts, starts + length - 1))
    if (lines > 1).any() and b"\r" in data:
        texts = texts.str.replace_all("\r\n", "\n", literal=True)
    return texts
