"""Splits bytes into clean lines, each with its shape and its offset in the source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.lines.ansi import MARKS, clean
from logscope.parsing.lines.buffers import before_return, decoded_lines, joined_bytes, slices
from logscope.parsing.lines.outline import UNFIXED, Outline, line_starts, windows

_CR, _SPACE = b"\r "


def first_lines(texts: pl.Series) -> pl.Series:
    if texts.str.contains("\n", literal=True).any():
        return texts.str.splitn("\n", 2).struct.field("field_0").alias(texts.name)
    return texts


def _starts_in(data: bytes) -> NDArray[np.int64]:
    return line_starts(pl.Series(np.frombuffer(data, np.uint8)))


def _is_utf8(data: bytes) -> bool:
    """polars checks several times as quickly as Python decodes."""
    try:
        slices(data, np.array([0]), np.array([len(data)])).cast(pl.String)
    except pl.exceptions.ComputeError:
        return False
    return True


def _is_clean(data: bytes, starts: NDArray[np.int64]) -> bool:
    if any(mark[:1] in data and mark in data for mark in map(str.encode, MARKS)):
        return False
    raw = np.frombuffer(data, np.uint8)
    return b"\r" not in data or np.count_nonzero(raw == _CR) == np.count_nonzero(raw[starts[1:] - 2] == _CR)


@dataclass(frozen=True)
class Block:
    """Lines of clean UTF-8 in one buffer, with the offset of each line's start and of the last line's end."""

    data: bytes
    starts: NDArray[np.int64]
    outline: Outline

    @classmethod
    def of(cls, texts: pl.Series) -> "Block":
        data = joined_bytes(texts)
        return cls(data, _starts_in(data), Outline.of(data))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def cut(self, start: int, stop: int) -> "Block":
        return Block(self.data, self.starts[start : stop + 1], self.outline.cut(start, stop))

    def texts(self, rows: NDArray[np.int64] | slice) -> pl.Series:
        starts, stops = self.starts[:-1][rows], self.starts[1:][rows] - 1
        return slices(self.data, starts, before_return(self.data, starts, stops), utf8=True)

    def places(self, lengths: pl.Series) -> NDArray[np.int64]:
        """Converts a byte offset within each line to a position in its outline. A null gives UNFIXED."""
        places = self.outline.places(self.starts[:-1] + lengths.fill_null(0).to_numpy())
        return np.where(lengths.is_null().to_numpy(), UNFIXED, places)

    def between(self, rows: NDArray[np.int64], places: NDArray[np.int32]) -> pl.Series:
        """The text of some ascending rows, each between a pair of positions in its outline."""
        return slices(self.data, *(self.outline.byte_offsets(rows, edge) for edge in places.T), utf8=True)

    def after(self, rows: NDArray[np.int64], places: NDArray[np.int32]) -> pl.Series:
        starts, stops = self.outline.byte_offsets(rows, places), self.starts[rows + 1] - 1
        return slices(self.data, starts, before_return(self.data, starts, stops), utf8=True)


@dataclass(frozen=True)
class Lines:
    """Consecutive lines."""

    blocks: tuple[Block, ...]
    offsets: NDArray[np.int64]
    """The byte offset in the source of each line's start, and of the last line's end."""
    valid: bool = True

    @classmethod
    def of(cls, data: bytes, byte_offset: int) -> "Lines":
        starts = _starts_in(data)
        plain = (pl.Series(np.frombuffer(data, np.int8)) < _SPACE).sum() == len(starts) - 1  # ASCII, no control but LF
        valid = plain or _is_utf8(data)
        if plain or (valid and _is_clean(data, starts)):
            block = Block(data, starts, Outline.of(data))
        else:
            block = Block.of(clean(decoded_lines(data, starts[:-1], starts[1:] - 1)))
        return cls((block,), starts + byte_offset, valid)

    @classmethod
    def of_each(cls, chunks: Sequence[tuple[bytes, int]]) -> list["Lines"]:
        """As `of` would give for each, with the fixed cost of one."""
        whole = cls.of(b"".join(data for data, _ in chunks), 0)
        starts = np.cumsum([0, *(len(data) for data, _ in chunks)])
        rows, found = np.searchsorted(whole.offsets, starts).tolist(), []
        for (data, byte_offset), start, first, stop in zip(chunks, starts, rows, rows[1:], strict=False):
            own = whole.cut(first, stop)
            found.append(cls(own.blocks, own.offsets + (byte_offset - start), whole.valid or _is_utf8(data)))
        return found

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        return cls(
            tuple(block for part in parts for block in part.blocks),
            np.concatenate([*(part.offsets[:-1] for part in parts), parts[-1].offsets[-1:]]),
            all(part.valid for part in parts),
        )

    def rewritten(self, texts: pl.Series) -> "Lines":
        """The same lines of the source, with other text."""
        return Lines((Block.of(texts),), self.offsets, self.valid)

    def rearranged(self, order: NDArray[np.intp]) -> "Lines":
        """The lines in this order, with the offsets that they would have if the source held them so."""
        offsets = self.offsets[0] + np.append(0, np.cumsum(np.diff(self.offsets)[order]))
        return Lines((Block.of(self.texts.gather(order)),), offsets, self.valid)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        """In bytes."""
        return int(self.offsets[-1] - self.offsets[0])

    @property
    def shapes(self) -> NDArray[np.uint64]:
        return np.concatenate([np.empty(0, np.uint64), *(block.outline.shapes for block in self.blocks)])

    @cached_property
    def texts(self) -> pl.Series:
        return _in_one([block.texts(slice(None)) for block in self.blocks])

    def cut(self, start: int, stop: int) -> "Lines":
        blocks, first = [], 0
        for block in self.blocks:
            if max(start - first, 0) < min(stop - first, len(block)):
                blocks.append(block.cut(max(start - first, 0), stop - first))
            first += len(block)
        return Lines(tuple(blocks), self.offsets[start : stop + 1], self.valid)

    def _by_block(self, rows: NDArray[np.int64]) -> Iterator[tuple[Block, NDArray[np.int64], slice]]:
        """For ascending `rows`: each block, the rows' indices within it, and the slice of `rows` that it holds."""
        firsts = np.cumsum([0, *map(len, self.blocks)])
        cuts = np.searchsorted(rows, firsts)
        for block, first, start, stop in zip(self.blocks, firsts, cuts, cuts[1:], strict=False):
            if start < stop:
                yield block, rows[start:stop] - first, slice(start, stop)

    def take(self, rows: NDArray[np.int64]) -> pl.Series:
        """The text of some ascending, distinct rows."""
        if len(rows) == len(self):
            return self.texts
        return _in_one([block.texts(own) for block, own, _ in self._by_block(rows)])

    def between(self, rows: NDArray[np.int64], places: NDArray[np.int32]) -> pl.Series:
        """The text of some ascending rows, each between a pair of places in its outline."""
        return _in_one([block.between(own, places[which]) for block, own, which in self._by_block(rows)])

    def after(self, rows: NDArray[np.int64], places: NDArray[np.int32]) -> pl.Series:
        """The text of some ascending rows, each from a place in its outline to its end."""
        return _in_one([block.after(own, places[which]) for block, own, which in self._by_block(rows)])

    def windows(
        self, rows: NDArray[np.int64], places: NDArray[np.integer], width: int, *, moving: bool
    ) -> NDArray[np.uint8]:
        """`width` bytes from each of the ascending `rows`, at a position in its outline. The shape is (width, rows).

        `moving` says that a number may come before the positions, so that their byte offsets vary.
        """
        columns = np.empty((width, len(rows)), np.uint8)
        for block, own, which in self._by_block(rows):
            offsets = block.outline.byte_offsets(own, places[which]) if moving else block.starts[own] + places[which]
            columns[:, which] = windows(block.data, offsets, width).T
        return columns


def lines_of(texts: pl.Series) -> Lines:
    return Lines((Block.of(texts),), np.arange(len(texts) + 1))


def _in_one(columns: list[pl.Series]) -> pl.Series:
    if len(columns) == 1:
        return columns[0]
    return pl.concat(columns, rechunk=True) if columns else pl.Series(dtype=pl.String)
