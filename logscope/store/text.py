"""Fetches records' text from their sources, by offset."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import Notice
from logscope.parsing.lines import split_lines
from logscope.sources.source import Source

_BRIDGED_GAP_BYTES = 2048  # reading across a gap this small is cheaper than another read


def _single_lines(data: bytes, starts: NDArray[np.int64]) -> pl.Series:
    """The lines of `data` that begin at these offsets."""
    lines = split_lines(data)
    if len(lines) == len(starts):
        return lines
    return lines.gather(np.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == 10), starts))


def read_texts(
    source: Source,
    offset: NDArray[np.int64],
    length: NDArray[np.int64],
    lines: NDArray[np.int32],
    notices: list[Notice],
) -> pl.Series:
    """The text at each of some ascending, distinct offsets, without its last line end. Text that is gone is empty."""
    end = offset + length
    firsts = np.flatnonzero(np.concatenate(([True], offset[1:] - end[:-1] > _BRIDGED_GAP_BYTES)))
    lasts = np.append(firsts[1:], len(offset)) - 1
    sizes = end[lasts] - offset[firsts]
    runs = [source.text(start, size) for start, size in zip(offset[firsts].tolist(), sizes.tolist(), strict=True)]
    for index, size in enumerate(sizes.tolist()):
        if len(runs[index]) != size or runs[index][-1] != 10:
            runs[index] = b"\n" * size
            text = f"Some text of {source.name} is gone: it was truncated or removed after it was read."
            notice = Notice(text, unreadable=True)
            if offset[firsts[index]] >= source.aged_out and notice not in notices:
                notices.append(notice)
    data = b"".join(runs)
    starts = offset + np.repeat(np.cumsum(sizes) - sizes - offset[firsts], lasts - firsts + 1)
    texts = _single_lines(data, starts)
    if len(rows := np.flatnonzero(lines > 1)):
        spans = zip(starts[rows].tolist(), (starts + length - 1)[rows].tolist(), strict=True)
        whole = pl.Series([data[start:stop].decode(errors="replace") for start, stop in spans])
        texts = texts.scatter(rows, whole.str.replace_all("(?m)\r$", "").str.strip_chars_end("\n"))
    return texts
