"""Splits bytes into lines and gives each line a shape, which lines that differ only in numbers and ids share."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.cleaning import MARKS, clean

_BLOCK_BYTES = 1 << 18  # the masks of one block stay in the processor's cache
_LF = 10


def split_lines(data: bytes) -> tuple[pl.Series, bool]:
    """The text of LF-ended lines, and whether all of it was UTF-8."""
    # polars takes text that starts like compressed data for compressed data.
    guarded = not data[:2].isascii() or data[:1] in b"x(\x1f"
    try:
        lines, valid = pl.read_lines(b"\n" + data if guarded else data).to_series(), True
    except pl.exceptions.ComputeError:
        lines, valid, guarded = pl.read_lines(b"\n" + data.decode(errors="replace").encode()).to_series(), False, True
    return (lines[1:] if guarded else lines), valid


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


def _shapes(data: bytes) -> NDArray[np.uint64]:
    raw = np.frombuffer(data, np.uint8)
    marked = np.empty(len(raw) + 1, np.uint8)
    marked[0] = _LF
    start = 0
    while start < len(raw):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(raw)
        _blank_out(raw[start:stop], marked[start + 1 : stop + 1])
        start = stop
    series = pl.Series(marked)
    return pl.read_lines(series.filter(series != 0).to_numpy().tobytes()).to_series().hash().to_numpy()[1:]


def joined_bytes(texts: pl.Series) -> bytes:
    """Single-line texts as LF-ended lines."""
    data: bytes = pl.concat([texts, pl.Series([""])]).str.join("\n").cast(pl.Binary).item()
    return data


def shapes_of(texts: pl.Series) -> NDArray[np.uint64]:
    """A hash for each single-line text. It holds for this run only."""
    return _shapes(joined_bytes(texts))


@dataclass(frozen=True)
class Lines:
    """The lines of one chunk: cleaned text, shape, and the byte offset of each line's start and of the chunk's end."""

    texts: pl.Series
    shapes: NDArray[np.uint64]
    offsets: NDArray[np.int64]
    valid: bool = True

    @classmethod
    def of(cls, data: bytes, byte_offset: int) -> "Lines":
        texts, valid = split_lines(data)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _LF)
        offsets = np.concatenate(([byte_offset], ends + (byte_offset + 1)))
        marked = any(mark.encode()[:1] in data for mark in MARKS)
        cleaned = clean(texts) if marked else texts
        return cls(cleaned, _shapes(data) if valid and cleaned is texts else shapes_of(cleaned), offsets, valid)

    def __len__(self) -> int:
        return len(self.shapes)

    def cut(self, start: int, stop: int) -> "Lines":
        return Lines(self.texts[start:stop], self.shapes[start:stop], self.offsets[start : stop + 1], self.valid)

    def followed_by(self, later: "Lines") -> "Lines":
        return Lines(
            pl.concat([self.texts, later.texts]),
            np.concatenate((self.shapes, later.shapes)),
            np.concatenate((self.offsets[:-1], later.offsets)),
            later.valid,
        )
