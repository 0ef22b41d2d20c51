"""Splits bytes into clean lines, each with its shape and its place in the source."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.cleaning import MARKS, clean
from logscope.parsing.hashing import shapes_in

_LF, _CR = 10, 13
_FEW = 6  # fewer than one line in this many are quicker to cut out one by one


def split_lines(data: bytes) -> pl.Series:
    """The text of LF-ended lines. Bytes that are not UTF-8 are replaced."""
    if data[:1] not in b"x(\x1f":  # polars takes text that starts like compressed data for compressed data
        with suppress(pl.exceptions.ComputeError):
            return pl.read_lines(data).to_series()
    return pl.read_lines(b"\n" + data.decode(errors="replace").encode()).to_series()[1:]


def first_lines(texts: pl.Series) -> pl.Series:
    if texts.str.contains("\n", literal=True).any():
        return texts.str.splitn("\n", 2).struct.field("field_0").alias(texts.name)
    return texts


def joined_bytes(texts: pl.Series) -> bytes:
    """Single-line texts as LF-ended lines."""
    data: bytes = pl.concat([texts, pl.Series([""])]).str.join("\n").cast(pl.Binary).item()
    return data


def shapes_of(texts: pl.Series) -> NDArray[np.uint64]:
    """The shape of each single-line text."""
    return shapes_in(joined_bytes(texts))


@dataclass(frozen=True)
class _Piece:
    """Clean UTF-8, with the place of each line's start and of the last one's end."""

    data: bytes
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, data: bytes) -> "_Piece":
        return cls(data, np.concatenate(([0], np.flatnonzero(np.frombuffer(data, np.uint8) == _LF) + 1)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def texts(self) -> pl.Series:
        return split_lines(self.data[self.starts[0] : self.starts[-1]])

    def is_clean(self) -> bool:
        if any(mark[:1] in self.data and mark in self.data for mark in map(str.encode, MARKS)):
            return False
        raw = np.frombuffer(self.data, np.uint8)
        return b"\r" not in self.data or np.count_nonzero(raw == _CR) == np.count_nonzero(
            raw[self.starts[1:] - 2] == _CR
        )

    def windows(self, rows: NDArray[np.int64], start: int, width: int) -> NDArray[np.uint8]:
        raw = np.frombuffer(self.data.ljust(width), np.uint8)
        places = np.minimum(self.starts[rows] + start, len(raw) - width)
        return (
            np.ndarray(len(raw) - width + 1, f"V{width}", raw, strides=(1,))[places].view(np.uint8).reshape(-1, width)
        )


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


@dataclass(frozen=True)
class Lines:
    """Consecutive lines. Their text is made into a column only if something needs all of it."""

    pieces: tuple[_Piece, ...]
    shapes: NDArray[np.uint64]
    offsets: NDArray[np.int64]
    """In the source, of each line's start and of the last one's end."""
    valid: bool = True

    @classmethod
    def of(cls, data: bytes, byte_offset: int) -> "Lines":
        piece, valid = _Piece.of(data), _is_utf8(data)
        offsets = piece.starts + byte_offset
        if not (valid and piece.is_clean()):
            piece = _Piece.of(joined_bytes(clean(piece.texts)))
        return cls((piece,), shapes_in(piece.data), offsets, valid)

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        return cls(
            tuple(piece for part in parts for piece in part.pieces),
            np.concatenate([part.shapes for part in parts]),
            np.concatenate([*(part.offsets[:-1] for part in parts), parts[-1].offsets[-1:]]),
            all(part.valid for part in parts),
        )

    def rewritten(self, texts: pl.Series) -> "Lines":
        """The same lines of the source, with other text."""
        data = joined_bytes(texts)
        return Lines((_Piece.of(data),), shapes_in(data), self.offsets, self.valid)

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def size(self) -> int:
        """In bytes."""
        return int(self.offsets[-1] - self.offsets[0])

    @cached_property
    def texts(self) -> pl.Series:
        return pl.concat([pl.Series(dtype=pl.String), *(piece.texts for piece in self.pieces)], rechunk=False)

    def cut(self, start: int, stop: int) -> "Lines":
        pieces, first = [], 0
        for piece in self.pieces:
            if max(start - first, 0) < min(stop - first, len(piece)):
                pieces.append(_Piece(piece.data, piece.starts[max(start - first, 0) : stop - first + 1]))
            first += len(piece)
        return Lines(tuple(pieces), self.shapes[start:stop], self.offsets[start : stop + 1], self.valid)

    def _by_piece(self, rows: NDArray[np.int64]) -> Iterator[tuple[_Piece, NDArray[np.int64]]]:
        firsts = np.cumsum([0, *map(len, self.pieces)])
        cuts = np.searchsorted(rows, firsts)
        for piece, first, start, stop in zip(self.pieces, firsts, cuts, cuts[1:], strict=False):
            if start < stop:
                yield piece, rows[start:stop] - first

    def take(self, rows: NDArray[np.int64]) -> pl.Series:
        """The text of some ascending, distinct rows."""
        if len(rows) == len(self):
            return self.texts
        if len(rows) * _FEW > len(self) or "texts" in vars(self):
            return self.texts.gather(rows)
        spans = (
            (p.data, zip(p.starts[at].tolist(), p.starts[at + 1].tolist(), strict=True))
            for p, at in self._by_piece(rows)
        )
        texts = [data[start : stop - 1].decode().removesuffix("\r") for data, places in spans for start, stop in places]
        return pl.Series(texts, dtype=pl.String)

    def holding(self, text: bytes, then: range) -> NDArray[np.bool_]:
        """Which lines hold these two bytes, followed by one in a range."""
        found, first = np.zeros(len(self), np.bool_), 0
        for piece in self.pieces:
            raw = np.frombuffer(piece.data, np.uint8)[piece.starts[0] : piece.starts[-1]]
            places = np.flatnonzero((raw[:-2] == text[0]) & (raw[2:] - then.start < len(then)))
            places = places[raw[places + 1] == text[1]] + piece.starts[0]
            found[first + np.searchsorted(piece.starts, places, side="right") - 1] = True
            first += len(piece)
        return found

    def windows(self, rows: NDArray[np.int64], start: int, width: int) -> NDArray[np.uint8]:
        """Bytes at one place in some ascending rows, with one row of the result for each byte."""
        columns, done = np.empty((width, len(rows)), np.uint8), 0
        for piece, at in self._by_piece(rows):
            columns[:, done : done + len(at)] = piece.windows(at, start, width).T
            done += len(at)
        return columns
