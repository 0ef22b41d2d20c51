"""Gives each line a shape: a hash that lines share when they differ only in numbers and ids."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BLOCK_BYTES = 1 << 18  # the masks of one block stay in the processor's cache
_LF, _CR, _QUOTE = b'\n\r"'
_AFTER_REQUEST = np.frombuffer(b'\1" \1 \1 "', np.uint64)[0]  # as in HTTP/1.1" 200 512 "
_WIDTHS = (32, 256, 1024)  # lines are hashed with others of like length, so that little padding is read
_WIDEST = _WIDTHS[-1]
_FIRST_BYTES = (np.tri(_WIDEST + 1, _WIDEST, -1, np.uint8) * 255).view(np.uint64)
_WEIGHTS = np.array([pow(0x9E3779B97F4A7C15, n + 1, 1 << 64) for n in range(_WIDEST // 8)], np.uint64)


def _blank_out(block: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
    """Writes 1 where a number or an id starts, and 0 over the rest of it. An id is 8 or more of `0-9a-fA-F-`."""
    varying = (block - 48) < 10
    run = ((block | 32) - 97) < 6
    run |= varying
    run |= block == 45
    for step in (1, 2, 4):
        run = run[step:] & run[:-step]
    if len(run):
        covered = np.zeros(len(block) + 7, np.bool_)
        covered[7 : 7 + len(run)] = run
        for step in (1, 2, 4):
            covered = covered[step:] | covered[:-step]
        varying |= covered
    np.multiply(block, (~varying).view(np.uint8), out=out)
    out[0] |= varying[0]
    out[1:] |= (varying[1:] > varying[:-1]).view(np.uint8)


def _windows(text: NDArray[np.uint8], width: int) -> NDArray[np.void]:
    """The `width` bytes at each place."""
    return np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))


def _drop_agents(text: NDArray[np.uint8], starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> None:
    """Ends each access log line before its referrer and user agent, which would multiply shapes and decide nothing."""
    places = np.flatnonzero((text[:-1] == 1) & (text[1:] == _QUOTE))
    places = places[_windows(text, 8)[places].view(np.uint64) == _AFTER_REQUEST]
    rows = np.searchsorted(starts, places, side="right") - 1
    nothing_follows = np.isin(text[starts[rows] + lengths[rows] - 1], (_QUOTE, 1, _CR))
    lengths[rows[nothing_follows]] = (places + 8 - starts[rows])[nothing_follows]


def _line_hashes(text: NDArray[np.uint8], has_quotes: bool) -> NDArray[np.uint64]:
    """For the lines between LFs. Padding of `_WIDEST` bytes must follow the last."""
    ends = np.flatnonzero(text == _LF)
    starts, lengths = ends[:-1] + 1, np.diff(ends) - 1
    if has_quotes:
        _drop_agents(text, starts, lengths)
    hashes = np.zeros(len(starts), np.uint64)
    for shorter, width in pairwise((0, *_WIDTHS)):
        if len(rows := np.flatnonzero((lengths > shorter) & (lengths <= width))):
            count = (int(lengths[rows].max()) + 7) // 8
            words = _windows(text, 8 * count)[starts[rows]].view(np.uint64).reshape(-1, count)
            words &= np.ascontiguousarray(_FIRST_BYTES[: 8 * count + 1, :count]).take(lengths[rows], axis=0)
            words ^= words >> 29  # else a difference in a word's high bytes would reach only the sum's high bits
            hashes[rows] = words @ _WEIGHTS[:count]
    for row in np.flatnonzero(lengths > _WIDEST).tolist():
        hashes[row] = hash(text[starts[row] : starts[row] + lengths[row]].tobytes()) % (1 << 64)
    return (hashes ^ (hashes >> 32)) + 1  # an empty line must not hash to 0, which marks a free slot


def shapes_in(data: bytes) -> NDArray[np.uint64]:
    """The shape of each LF-ended line. It holds for this run only."""
    raw = np.frombuffer(data, np.uint8)
    marked = np.empty(1 + len(raw) + _WIDEST, np.uint8)
    marked[0], marked[-_WIDEST:] = _LF, 1
    start = 0
    while start < len(raw):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(raw)
        _blank_out(raw[start:stop], marked[start + 1 : stop + 1])
        start = stop
    series = pl.Series(marked)
    return _line_hashes(series.filter(series != 0).to_numpy(), b'"' in data)  # far quicker than numpy's mask
